"""A worker's look for dead runs. The automations go by events, and a server that restarts loses some of those."""

import asyncio
import contextlib
import time
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.logging import get_logger

from vmflow.deployments.catalogue import TAG
from vmflow.flowrun.attempt import GIVEN_UP, MOST_RERUNS, RERUN, Attempt
from vmflow.flowrun.watching import HEARTBEAT
from vmflow.server.recovery import SILENCE, TO_FINISH

_SECONDS_BETWEEN = 10
_PAGE = 200
_UNFINISHED = FlowRunFilter.model_validate(
    {"tags": {"all_": [TAG]}, "state": {"type": {"any_": [StateType.PENDING, StateType.RUNNING, StateType.CRASHED]}}}
)


class Sweep:
    """It takes only runs with a heartbeat among their labels. Others may be alive, or have died months ago."""

    def __init__(self, client: PrefectClient, silence: float = SILENCE + _SECONDS_BETWEEN) -> None:
        """The automations have the first go."""
        self._client = client
        self._silence = silence
        self._since: dict[tuple[UUID | None, object], float] = {}

    async def look(self) -> None:
        # A look that fails starts every count anew, since no run could be heard then either.
        before, self._since = self._since, {}
        runs, now = await self._unfinished(), time.monotonic()
        for run in runs:
            sign = run.state_id, run.labels[HEARTBEAT]
            self._since[sign] = before.get(sign, now)
            with contextlib.suppress(ObjectNotFound):
                if run.state_type is StateType.CRASHED and sign in before:
                    await self._run_again(run)
                elif now - self._since[sign] >= self._silence:
                    await self._move(run, StateType.CRASHED, f"No heartbeat for {self._silence:g} s.")

    async def _unfinished(self) -> list[FlowRun]:
        found: list[FlowRun] = []
        while True:
            page = await self._client.read_flow_runs(
                flow_run_filter=_UNFINISHED, sort=FlowRunSort.EXPECTED_START_TIME_DESC, limit=_PAGE, offset=len(found)
            )
            found += page
            if len(page) < _PAGE or not any(HEARTBEAT in run.labels for run in page):
                return [run for run in found if HEARTBEAT in run.labels]

    async def _run_again(self, run: FlowRun) -> None:
        if (await Attempt.of(self._client, run)).reruns < MOST_RERUNS:
            await self._move(run, StateType.SCHEDULED, TO_FINISH, RERUN)
        else:
            await self._move(run, StateType.FAILED, GIVEN_UP)

    async def _move(self, run: FlowRun, to: StateType, message: str, name: str | None = None) -> None:
        """Unless another worker has been quicker."""
        if (await self._client.read_flow_run(run.id)).state_id == run.state_id:
            await self._client.set_flow_run_state(run.id, State[None](type=to, name=name, message=message))


async def sweep_for_ever() -> None:
    async with get_client() as client:
        sweep = Sweep(client)
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN)
            try:
                await sweep.look()
            except httpx.HTTPError:
                continue  # The worker reports a server that is away.
            except Exception:
                get_logger("vmflow.sweep").exception("The look for dead runs has failed. It will be tried again.")
