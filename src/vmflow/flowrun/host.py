"""What Prefect gives a run: blocks, task runs, locks that all machines share, approvals and a history."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from prefect import get_run_logger
from prefect.client.base import ServerType
from prefect.client.orchestration import PrefectClient
from prefect.runtime import flow_run

from vmflow.core.result import Result
from vmflow.core.settings import settings
from vmflow.engine.markdown import diagram, markdown
from vmflow.engine.report import one_line, remarks
from vmflow.engine.run import Run
from vmflow.execution.host import Host
from vmflow.execution.locks.lock import Lock
from vmflow.runtime import approval, artifacts, events, heading, lateness
from vmflow.runtime.composition import TaskRunner
from vmflow.runtime.run_log import RunLog
from vmflow.runtime.server_lock import ServerLock
from vmflow.vault import PrefectVault


class PrefectHost(Host):
    def __init__(self, client: PrefectClient, parameters: Mapping[str, Any] | None) -> None:
        self._parameters = parameters
        self._client = client
        self.vault = PrefectVault()
        self.runner = TaskRunner()
        self.logger = get_run_logger()
        self.listeners = [RunLog()]
        self.identity = {"flow": flow_run.flow_name, "flow_run_id": flow_run.id}

    def new_lock(self, name: str) -> Lock:
        if self._client.server_type is ServerType.EPHEMERAL:
            return super().new_lock(name)
        return ServerLock(name, self._client, settings().lock_lease)

    async def approve(self, run: Run, plan: Result, seconds: int) -> None:
        await approval.ask(plan, markdown(plan, planned=True) + diagram(plan, run.pipeline.steps), seconds)

    def unless_too_late(self, max_lateness: float | None) -> contextlib.AbstractAsyncContextManager[None]:
        return lateness.unless_too_late(max_lateness)

    async def record_name(self, title: str) -> None:
        await heading.name_run(self._client, title, self._parameters)

    async def record_target(self, run: Run, *, destroy: bool, dry_run: bool) -> None:
        await heading.log_target(run, destroy=destroy, dry_run=dry_run)

    def record_remarks(self, plan: Result) -> None:
        for remark in remarks(plan):
            self.logger.warning("%s", one_line(remark))

    async def record_result(self, result: Result, report: Callable[[], str]) -> None:
        await artifacts.publish(result, report())

    def announce(self, event: str, pipeline: str, payload: dict[str, Any]) -> None:
        events.announce(event, pipeline, payload)
