"""What Prefect gives a run: blocks, task runs, locks that all machines share, approvals and a history."""

import contextlib
from collections.abc import Callable
from typing import Any

from prefect import get_run_logger
from prefect.client.orchestration import PrefectClient
from prefect.runtime import flow_run

from vmflow.core.escapes import one_line
from vmflow.core.result import Result
from vmflow.engine.approved import ASKED, PLANNED, ShownPlan
from vmflow.engine.host import Host
from vmflow.engine.locks.lock import Lock
from vmflow.engine.run import Run
from vmflow.engine.steps.runner import Runner
from vmflow.engine.terminal import Terminal
from vmflow.flowrun import approval, artifacts, events, lateness, run_name
from vmflow.flowrun.attempt import this_attempt
from vmflow.flowrun.events import INTENDED, ObjectEvents
from vmflow.flowrun.run_log import RunLog
from vmflow.flowrun.server_lock import lock_for
from vmflow.flowrun.vault import PrefectVault
from vmflow.report.markdown import diagram, markdown
from vmflow.report.text import remarks


class PrefectHost(Host):
    def __init__(self, client: PrefectClient, runner: Runner, terminal: Terminal | None) -> None:
        self.terminal = terminal
        self._client = client
        self.vault = PrefectVault()
        self.runner = runner
        self.logger = get_run_logger()
        self.listeners = [RunLog(), ObjectEvents()]
        self.journal = this_attempt().journal
        self.identity = {"flow": flow_run.flow_name, "flow_run_id": flow_run.id}

    def new_lock(self, name: str) -> Lock:
        return lock_for(name, self._client)

    async def approve(self, run: Run, plan: Result, seconds: int) -> None:
        if (asked := self.journal.get(ASKED)) and await approval.answered(plan):
            await ShownPlan.model_validate(asked).require_same(run, plan)
            return
        in_full = markdown(plan, planned=True) + diagram(plan, run.pipeline.steps)
        await approval.ask(plan, in_full, seconds, lambda: self._note(ASKED, run, plan))

    async def record_plan(self, run: Run, plan: Result, *, dry_run: bool) -> None:
        if dry_run and this_attempt().is_of_a_rollout:
            await self._note(PLANNED, run, plan)
        elif not dry_run and run.writes and self.journal.get(INTENDED) is None:
            certain = (
                key for key, each in run.planned.items() if not each.is_tentative or each.result.action == "create"
            )
            changed = (key for key in certain if plan.steps[key].status == "changed")
            await self.journal.put(INTENDED, {key: plan.steps[key].action for key in changed})

    async def _note(self, name: str, run: Run, plan: Result) -> None:
        await self.journal.put(name, (await ShownPlan.of(run, plan)).model_dump(mode="json"))

    def unless_too_late(self, max_lateness: float | None) -> contextlib.AbstractAsyncContextManager[None]:
        return lateness.unless_too_late(max_lateness)

    async def record_name(self, title: str) -> None:
        await run_name.name_run(self._client, title)

    async def record_destinations(self, run: Run, *, destroy: bool, dry_run: bool) -> None:
        await run_name.log_destinations(run, destroy=destroy, dry_run=dry_run)

    def record_remarks(self, plan: Result) -> None:
        for remark in remarks(plan):
            self.logger.warning("%s", one_line(remark))

    async def record_result(self, result: Result, report: Callable[[], str]) -> None:
        await artifacts.publish(result, report())

    def announce(self, event: str, pipeline: str, payload: dict[str, Any]) -> None:
        events.announce(event, pipeline, payload)
