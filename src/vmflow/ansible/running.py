"""One task of a playbook, as a direct run."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from vmflow.ansible import returns
from vmflow.ansible.arguments import PIPELINE, PipelineOptions, Reporting, models_of
from vmflow.core.errors import InvalidInput, RunFailed, describe, shown
from vmflow.core.result import Result, StepResult
from vmflow.engine.execution import Execution
from vmflow.engine.host import Host
from vmflow.engine.run import Run
from vmflow.pipeline.load import connection_from, load_pipeline, single_step
from vmflow.pipeline.model import Connection, Pipeline
from vmflow.pipeline.playbooks.modules import own_module
from vmflow.pipeline.tree import Verbatim

_UNCHECKED = "it cannot be checked, and counts as a change"


def run_task(module: str, parameters: Mapping[str, Any], *, check_mode: bool, diff: bool) -> dict[str, Any]:
    """What the module returns. A failure is among that, and is not raised."""
    given = {name: verbatim(value) for name, value in parameters.items() if value is not None}
    try:
        reporting = Reporting.parse(_taken(given, Reporting.model_fields)).model_dump() | {"dry_run": check_mode}
        if module == PIPELINE:
            options = PipelineOptions.parse(given).model_dump()
            pipeline = _with_connections(load_pipeline(options["src"], given.get("vars")), given)
            execution = _execution(pipeline, options | reporting, destroy=options["state"] == "absent")
            result, failure = asyncio.run(_outcome(execution))
            returned = returns.of_pipeline(result, check_mode=check_mode, show_secrets=reporting["show_secrets"])
        else:
            result, failure = _run_step(module, given, reporting)
            returned = returns.of_kind(
                module, result, given, check_mode=check_mode, show_secrets=reporting["show_secrets"]
            )
    except Exception as error:
        return {"failed": True, "changed": False, "msg": describe(error)}
    returned |= {"changed": result.changed, "warnings": returns.warnings(result)}
    return (
        returned
        | ({"diff": returns.diff(result)} if diff else {})
        | ({"failed": True, "msg": failure} if failure else {})
    )


def _run_step(kind: str, options: dict[str, Any], reporting: Mapping[str, Any]) -> tuple[Result, str | None]:
    own_module(kind).adapt(options, dict(options).get)
    try:
        pipeline = single_step(kind, options, _taken(options, models_of(kind)[1].model_fields))
    except InvalidInput as error:
        if not (reporting["dry_run"] and _has_id_of_nothing(options)):
            raise
        step = StepResult(kind=kind, status="changed", action="update")
        warning = f"{_UNCHECKED}, as an id is 0: {error}"
        return Result(pipeline=kind, ok=True, changed=True, steps={kind: step}, warnings=[warning]), None
    return asyncio.run(_outcome(_execution(pipeline, reporting)))


def _has_id_of_nothing(value: Any, key: str = "") -> bool:
    """In check mode, that is the id of what an earlier task would have created."""
    if isinstance(value, dict):
        return any(_has_id_of_nothing(item, name) for name, item in value.items())
    if isinstance(value, list):
        return any(_has_id_of_nothing(item, key) for item in value)
    return str(value) == "0" and (key in ("id", "data_disks") or key.endswith("_id"))


def _with_connections(pipeline: Pipeline, options: Mapping[str, Any]) -> Pipeline:
    def completed(own: Connection) -> Connection:
        if own.name != own.platform or own.block or own.secret_names or own.bind({}).model_fields_set:
            return own
        return connection_from(own.platform, options.get(own.platform))

    connections = {name: completed(each) for name, each in pipeline.connections.items()}
    idle = frozenset(each._replace(connection=completed(each.connection)) for each in pipeline.idle_scopes)
    return replace(pipeline, connections=connections, idle_scopes=idle)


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

    async def work(self) -> None:
        self.result = _hopeful(await self.plan(), self.engine)


def _hopeful(plan: Result, run: Run) -> Result:
    for key, step in plan.steps.items():
        if (resource := run.planned[key].resource) and (obj := resource.as_planned(step.outputs.get("object"))):
            step.outputs = step.outputs | {"object": obj}
        if run.planned[key].lacks_dependency:
            plan.warnings.append(f"{_UNCHECKED}: {step.error}")
            step.status, step.action, step.error = "changed", "update", None
            plan.changed = True
        elif resource and resource.plan.blocked:
            plan.warnings.append(shown(f"as things stand, a real run fails: {step.target}: {resource.plan.blocked}"))
    plan.ok = not any(step.error for step in plan.steps.values())
    return plan


def _execution(pipeline: Pipeline, options: Mapping[str, Any], *, destroy: bool = False) -> Execution:
    return (_Check if options["dry_run"] else Execution)(lambda _: pipeline, options, destroy=destroy)


async def _outcome(execution: Execution) -> tuple[Result, str | None]:
    """With why it failed, if it did."""
    try:
        return await execution.run(Host()), None
    except RunFailed as error:
        errors = [step.error for step in error.result.steps.values()]
        return error.result, (errors[0] if len(errors) == 1 else None) or str(error)
