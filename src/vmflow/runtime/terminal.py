"""A flow run for the command line, which has read the pipeline itself and on its operator's word."""

from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State

from vmflow.core.result import Result
from vmflow.core.secrets import HIDDEN
from vmflow.document.model import Pipeline
from vmflow.engine.run import Run
from vmflow.engine.runner import Listener
from vmflow.runtime.cancelling import unless_cancelled
from vmflow.runtime.execution import Execution, unless_failed
from vmflow.runtime.heading import log_target
from vmflow.runtime.parameters import RunOptions


class _Confirmed(Execution):
    """Carries out the plan that the operator has said yes to, on the connections that it was made on."""

    shown: tuple[Run, Result]

    async def work(self, pipeline: Pipeline) -> Result:
        run, plan = self.shown
        await log_target(run, destroy=True, dry_run=False)
        return unless_failed(await self.apply(run, plan, is_approved=True), run)


async def run_for_terminal(
    pipeline: Pipeline,
    file: Path,
    variables: Iterable[str],
    options: RunOptions,
    display: Listener,
    *,
    destroy: bool,
    shown: tuple[Run, Result] | None = None,
) -> None:
    """The result goes to `display`. Raises `RunFailed` if a step failed, and `CancelledRun` after an interruption."""

    async def work() -> State[Any]:
        execution = Execution(options, destroy, display)
        if shown:
            execution = _Confirmed(options, destroy, display)
            execution.shown = shown
        return await unless_cancelled(execution.final_state(lambda _: pipeline))

    @flow(name="destroy-pipeline" if destroy else "run-pipeline", validate_parameters=False, persist_result=False)
    async def recorded(
        pipeline: str,
        vars: Any,
        allow_restart: bool,
        allow_data_loss: bool,
        clean_up_on_failure: bool,
        workflow_callback: str | None,
        workflow_context: str | None,
        adopt: bool,
        prune: bool,
        only: Sequence[str] | None,
    ) -> State[Any]:
        return await work()

    # The parameters are only a record. Prefect stores them, so the variables' values stay out.
    await recorded(
        str(file.resolve()),
        dict.fromkeys(variables, HIDDEN) or None,
        options.allow_restart,
        options.allow_data_loss,
        options.clean_up_on_failure,
        options.workflow_callback,
        options.workflow_context,
        options.adopt,
        options.prune,
        options.only,
    )


async def operate_for_terminal(
    name: str, request: Mapping[str, Any], work: Callable[[], Coroutine[Any, Any, State[Any]]]
) -> None:
    """A run of an operational flow. `request` is what Prefect records of it."""

    @flow(name=name, validate_parameters=False, persist_result=False)
    async def recorded(request: dict[str, Any]) -> State[Any]:
        return await unless_cancelled(work())

    await recorded(dict(request))
