"""The child runs of a rollout. Prefect gives each to whichever worker is free."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal
from uuid import UUID, uuid4

import httpx
from prefect import get_run_logger
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.deployments.flow_runs import arun_deployment
from prefect.runtime import flow_run
from prefect.states import Cancelled, Cancelling

from vmflow.core.errors import InvalidInput, NotApplied, PlatformError
from vmflow.core.result import Result
from vmflow.core.retry import request_delay, retry
from vmflow.flowrun.attempt import OF_A_ROLLOUT, RunJournal, this_attempt
from vmflow.flowrun.outcome import latest_result
from vmflow.flowrun.terminal import TERMINAL
from vmflow.flowrun.watching import seconds_between_looks
from vmflow.operations.rollout import without_steps

Purpose = Literal["plan", "apply"]

_SECONDS_TO_RERUN = 120
_SECONDS_FOR_A_WORKER = 120
_SECONDS_OF_SERVER_AWAY = 600
_PAGE = 200


class Children:
    def __init__(self, client: PrefectClient, deployment: str, targets: Mapping[str, Mapping[str, Any]]) -> None:
        self.runs: dict[tuple[Purpose, str], FlowRun] = {}
        self._client = client
        self._deployment = deployment
        self._targets = targets
        self._id, attempt = UUID(flow_run.id), this_attempt()
        self._round = attempt.round or uuid4().hex
        self.journal = RunJournal(client, self._id, attempt.round, {})
        """Children read their approvals here, also those of a rollout that has no next attempt."""

    def key(self, purpose: Purpose, target: str) -> str:
        """Under it, a later attempt finds the child again."""
        return f"{OF_A_ROLLOUT} {self._id} {self._round} {purpose} {target}"

    def say(self, news: str) -> None:
        get_run_logger().info("%s", news)
        if terminal := TERMINAL.get():
            terminal.display.run_waits(news)

    async def run(
        self, purpose: Purpose, targets: Sequence[str], is_enough: Callable[[Mapping[str, Result]], bool] | None = None
    ) -> dict[str, Result]:
        """Once it `is_enough`, those that no worker has taken are withdrawn, and have no result."""
        for target in targets:
            self.runs[purpose, target] = await self._patiently(lambda target=target: self._start(purpose, target))
        results: dict[str, Result] = {}
        waiting, crashed_at = {self.runs[purpose, target].id: target for target in targets}, dict[UUID, float]()
        pause, untaken = seconds_between_looks(self._client) / 4, 0.0
        while waiting:
            await asyncio.sleep(pause)
            found = {run.id: run for run in await self._patiently(lambda: self._read([*waiting]))}
            untaken = untaken + pause if {run.state_type for run in found.values()} == {StateType.SCHEDULED} else 0
            if untaken > _SECONDS_FOR_A_WORKER:
                untaken = 0
                await self._require_a_worker([*found.values()])
            for run_id, target in [*waiting.items()]:
                state = found[run_id].state if run_id in found else Cancelled(message="Somebody has deleted its run.")
                now = time.monotonic()
                if state and state.is_crashed() and now - crashed_at.setdefault(state.id, now) < _SECONDS_TO_RERUN:
                    continue  # An automation or a worker is about to run it again.
                if state and state.is_final():
                    results[target] = await self._patiently(lambda run_id=run_id, state=state: _result(run_id, state))
                    self.say(f"{target}: {state.name}: {state.message}")
                    del waiting[run_id]
            for run in found.values() if is_enough and is_enough(results) else ():
                if run.id in waiting and run.start_time is None and run.state and run.state.is_scheduled():
                    await self._cancel(run)
                    del waiting[run.id]
        return results

    @contextlib.asynccontextmanager
    async def cancelled_with_the_rollout(self) -> AsyncIterator[None]:
        """A rollout that has only crashed leaves them running, and its next attempt waits for them."""
        try:
            yield
        except (asyncio.CancelledError, KeyboardInterrupt):
            with contextlib.suppress(httpx.HTTPError):
                state = (await self._client.read_flow_run(self._id)).state
                if this_attempt().run is None or (state and (state.is_cancelling() or state.is_cancelled())):
                    for run in await self._read([run.id for run in self.runs.values()]):
                        await self._cancel(run)
            raise

    async def _require_a_worker(self, untaken: Sequence[FlowRun]) -> None:
        """One that is busy will come to them, unless it is busy with rollouts, which only wait."""
        pool = untaken[0].work_pool_name
        at_work = partial(
            self._client.read_flow_runs,
            flow_run_filter=FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}),
            work_pool_filter=WorkPoolFilter.model_validate({"name": {"any_": [pool]}} if pool else {}),
        )
        own = await self._patiently(partial(self._client.read_flow_run, self._id))
        if any(run.flow_id != own.flow_id for run in await self._patiently(at_work)):
            return
        why = (
            f"no worker of the pool {pool} has taken it for {_SECONDS_FOR_A_WORKER} s; start one, or raise its"
            " --limit, of which each rollout takes one for itself"
        )
        for run in untaken:
            await self._patiently(partial(self._client.set_flow_run_state, run.id, Cancelled(message=why)))

    async def _cancel(self, run: FlowRun) -> None:
        if run.state and not (run.state.is_final() and not run.state.is_crashed()):
            has_process = run.state.is_running() or run.state.is_pending()
            with contextlib.suppress(httpx.HTTPError):
                await self._client.set_flow_run_state(run.id, (Cancelling if has_process else Cancelled)())

    async def _start(self, purpose: Purpose, target: str) -> FlowRun:
        variables = {"vars": self._targets[target]} if self._targets[target] else {}
        try:
            return await arun_deployment(
                self._deployment,
                self._client,
                parameters=variables | {"dry_run": purpose == "plan"},
                flow_run_name=f"{purpose} {target}: {self._deployment}",
                idempotency_key=self.key(purpose, target),
                timeout=0,
            )
        except httpx.HTTPStatusError as error:
            if error.response.status_code not in (409, 422):
                raise
            raise InvalidInput(f"targets.{target}: {error.response.json().get('detail', 'refused')}") from None

    async def _read(self, ids: Sequence[UUID]) -> list[FlowRun]:
        pages = (FlowRunFilter(id=FlowRunFilterId(any_=[*ids[at : at + _PAGE]])) for at in range(0, len(ids), _PAGE))
        return [run for page in pages for run in await self._client.read_flow_runs(flow_run_filter=page, limit=_PAGE)]

    async def _patiently(self, request: Callable[..., Any]) -> Any:
        """A server that restarts is no reason to leave the children to themselves."""
        give_up = time.monotonic() + _SECONDS_OF_SERVER_AWAY

        def may_pass(error: httpx.HTTPError) -> bool:
            is_refusal = isinstance(error, httpx.HTTPStatusError) and error.response.is_client_error
            return not is_refusal and time.monotonic() < give_up

        try:
            return await retry(
                request, on=httpx.HTTPError, when=may_pass, delay=lambda _, pauses: request_delay(pauses)
            )
        except httpx.HTTPError as error:
            raise PlatformError(f"cannot follow the child runs on the Prefect server: {error}") from None


async def _result(run_id: UUID, state: Any) -> Result:
    """A run can also be red as a whole, as when its plan is no longer the approved one."""
    with contextlib.suppress(NotApplied, InvalidInput):
        result = await asyncio.to_thread(latest_result, run_id)
        if state.is_completed() or any(step.error for step in result.steps.values()):
            return result
    return without_steps("", error=f"{state.name}: {state.message or 'its run has no result'}")
