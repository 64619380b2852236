"""One task of a playbook, as a direct run."""

import asyncio
from collections.abc import Mapping
from typing import Any

from vmflow.ansible import returns
from vmflow.ansible.arguments import PIPELINE, PipelineOptions, Reporting, models_of
from vmflow.core.errors import RunFailed, describe
from vmflow.core.result import Result
from vmflow.document.ansible.modules import own_module
from vmflow.document.load import load_pipeline, single_step
from vmflow.document.model import Pipeline
from vmflow.document.tree import Verbatim
from vmflow.engine.run import Run
from vmflow.execution.execution import Execution, unless_failed
from vmflow.execution.host import Host
from vmflow.execution.options import RunOptions


def run_task(module: str, parameters: Mapping[str, Any], *, check_mode: bool, diff: bool) -> dict[str, Any]:
    """What the module returns. A failure is among that, and is not raised."""
    given = {name: verbatim(value) for name, value in parameters.items() if value is not None}
    try:
        reporting = Reporting.parse(_taken(given, Reporting.model_fields)).model_dump() | {"dry_run": check_mode}
        if module == PIPELINE:
            options = PipelineOptions.parse(given)
            pipeline = load_pipeline(options.src, given.get("vars"))
            execution = _execution(pipeline, options.model_dump() | reporting, destroy=options.state == "absent")
            result, failure = asyncio.run(_outcome(execution))
            returned = returns.of_pipeline(result, show_secrets=options.show_secrets)
        else:
            own_module(module).adapt(given, dict(given).get)
            pipeline = single_step(module, given, _taken(given, models_of(module)[1].model_fields))
            result, failure = asyncio.run(_outcome(_execution(pipeline, reporting)))
            returned = returns.of_kind(module, result, given, check_mode=check_mode)
    except Exception as error:
        return {"failed": True, "changed": False, "msg": describe(error)}
    returned |= {"changed": result.changed, "warnings": returns.warnings(result)}
    return (
        returned
        | ({"diff": returns.diff(result)} if diff else {})
        | ({"failed": True, "msg": failure} if failure else {})
    )


def verbatim(value: Any) -> Any:
    """Ansible has done the templating, so what still looks like a reference is text."""
    if isinstance(value, Mapping):
        return {key: verbatim(item) for key, item in value.items()}
    if isinstance(value, list):
        return [verbatim(item) for item in value]
    return Verbatim(value) if isinstance(value, str) else value


def _taken(options: dict[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


class _Check(Execution):
    """Check mode. The tasks before this one were not carried out, so what it needs may be missing for that alone."""

    async def work(self, pipeline: Pipeline) -> Result:
        async with self.new_run(pipeline, self.sessions) as run:
            self.result = _hopeful(await run.plan(), run)
        return unless_failed(self.result, run)


def _hopeful(plan: Result, run: Run) -> Result:
    for key, step in plan.steps.items():
        if run.planned[key].lacks_dependency:
            plan.warnings.append(f"it cannot be checked, and counts as a change: {step.error}")
            step.status, step.action, step.error = "changed", "create", None
            plan.changed = True
    plan.ok = not any(step.error for step in plan.steps.values())
    return plan


def _execution(pipeline: Pipeline, options: Mapping[str, Any], *, destroy: bool = False) -> Execution:
    return (_Check if options["dry_run"] else Execution)(lambda _: pipeline, RunOptions.among(options), destroy=destroy)


async def _outcome(execution: Execution) -> tuple[Result, str | None]:
    """With why it failed, if it did."""
    try:
        return await execution.run(Host()), None
    except RunFailed as error:
        errors = [step.error for step in error.result.steps.values()]
        return error.result, (errors[0] if len(errors) == 1 else None) or str(error)
