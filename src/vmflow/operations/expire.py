"""Removing the environments whose time is up. It reads no file: the marks say it all."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.listing import expires_at
from vmflow.core.result import Result
from vmflow.core.values import Integer
from vmflow.engine.execution import Execution
from vmflow.engine.listing import Leftover, removal_steps
from vmflow.engine.options import RunOptions
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.operations.matching import MAX_TARGETS
from vmflow.operations.scope import Scope
from vmflow.pipeline.model import Pipeline, Step
from vmflow.report.text import some


class ExpiryRequest(Scope):
    max_targets: Annotated[Integer, Field(ge=1)] = MAX_TARGETS

    def pipeline(self) -> Pipeline:
        """Its steps come with the plan."""
        return Pipeline(f"expire {self}", {}, self.connections, title=f"expire {self}")


class ExpiryRun(Run):
    """Each plan looks anew, since an apply that held a pipeline's lock until now may have extended its life."""

    def __init__(self, request: ExpiryRequest, sessions: Sessions, *, allow_data_loss: bool) -> None:
        super().__init__(request.pipeline(), allow_data_loss=allow_data_loss, sessions=sessions)
        self._request = request
        self._sessions = sessions
        self._allow_data_loss = allow_data_loss

    async def plan(self) -> Result:
        await self.forget()
        owned: dict[str, list[Leftover]] = defaultdict(list)
        for connection, objects in (await self._request.find(self._sessions, only_marked=True)).items():
            for found in objects:
                if found.mark and found.manager is None:
                    owned[found.mark.pipeline].append(Leftover(connection, found))
        steps: dict[str, Step] = {}
        for owner, leftovers in sorted(owned.items()):
            if (end := expires_at(each.found for each in leftovers)) and end <= self.now():
                steps |= removal_steps(owner, owner, leftovers, frozenset(), allow_data_loss=self._allow_data_loss)
        going = [step for step in steps.values() if not step.kept]
        if len(going) > self._request.max_targets:
            names = some(sorted({step.group for step in going}))
            message = f"{len(going)} objects have expired (of {names}), and the limit is {self._request.max_targets}"
            raise InvalidInput(Problem(f"{message}; look in fewer places, or raise it", ("max_targets",)))
        self.pipeline = replace(self.pipeline, steps=steps)
        await self._plan_steps()
        return self.summarise({key: planned.result for key, planned in self.planned.items()}, planned=True)

    def now(self) -> datetime:
        return datetime.now(UTC)


class Expiry(Execution):
    def __init__(self, options: RunOptions, **request: object) -> None:
        super().__init__(lambda _: self._read(request), options)

    def _read(self, request: Mapping[str, Any]) -> Pipeline:
        self._request = ExpiryRequest.parse(request)
        return self._request.pipeline()

    def new_run(self) -> Run:
        return ExpiryRun(self._request, self.sessions, allow_data_loss=self.options["allow_data_loss"])
