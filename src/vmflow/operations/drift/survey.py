"""How what exists differs from a pipeline, and the part of that which may be put right with nobody watching."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from vmflow.core.errors import NotReady
from vmflow.core.plan import Plan
from vmflow.core.resource import AnyResource
from vmflow.core.result import Result, StepResult
from vmflow.core.waiting import Waiter
from vmflow.engine.run import Run
from vmflow.engine.steps.planned import Planned
from vmflow.pipeline.model import Binding, Outputs, Pipeline, Secrets, Step

__all__ = ["Drift", "for_survey", "survey"]

_GRACE = 2
"""Seconds for which an object that is not ready is watched, to learn why."""


@dataclass
class Drift:
    result: Result
    """In the form of a plan: a step that has drifted is `changed`."""
    repairs: Pipeline
    """The steps that a repair may run. There may be none."""
    not_ready: list[str] = field(default_factory=list)
    """The steps whose objects are as the pipeline says, and do not work."""

    def after(self, repairs: dict[str, StepResult]) -> Result:
        """In the form of an apply: a repaired step is `changed`, and one that still differs is `skipped`."""
        steps = {
            key: repairs.get(key)
            or (step.model_copy(update={"status": "skipped"}) if step.status == "changed" else step)
            for key, step in self.result.steps.items()
        }
        statuses = {step.status for step in steps.values()}
        update = {"ok": "failed" not in statuses, "changed": "changed" in statuses, "steps": steps}
        return self.result.model_copy(update=update)


def for_survey(pipeline: Pipeline) -> Pipeline:
    # `wait: false` spares an apply the waiting, but whether the object is ready is still worth telling.
    return replace(pipeline, steps={key: _unattended(step, {}, wait=True) for key, step in pipeline.steps.items()})


async def survey(pipeline: Pipeline, run: Run) -> Drift:
    """Compare a pipeline with what exists, through an open run of `for_survey(pipeline)`. Never writes."""
    await run.plan()
    last = _last_steps(run)
    results = {key: _judged(run.planned[key], None if last[key] == key else last[key]) for key in pipeline.steps}
    unsettled = {
        key: resource
        for key, result in results.items()
        if last[key] == key and result.status == "unchanged"
        if (resource := run.planned[key].resource) and resource.plan.stages and not resource.held_by
    }
    reasons = dict(zip(unsettled, await asyncio.gather(*map(_why_not_ready, unsettled.values())), strict=True))
    not_ready = [key for key, reason in reasons.items() if reason]
    for key in not_ready:
        results[key].notes.append(f"not ready: {reasons[key]}")
    chained = {key for earlier, key in last.items() if earlier != key}
    return Drift(run.summarise(results, planned=True), _repairs(pipeline, run, results, chained), not_ready)


def _unattended(step: Step, known: Outputs, **options: Any) -> Step:
    """The step without the file's consents, which were given for an apply, and without its wish for a restart."""

    def bind(outputs: Outputs, secrets: Secrets) -> Binding:
        binding = step.bind({**known, **outputs} if known else outputs, secrets)
        if (spec := binding.spec) is None:
            return binding
        return replace(binding, spec=spec.unattended().model_copy(update=options))

    return replace(step, bind=bind)


def _last_steps(run: Run) -> dict[str, str]:
    """For each step, the last one that acts on the same object."""
    by_name: dict[Hashable, str] = {}
    last, places = {}, run.clusters
    for key, step in reversed(list(run.pipeline.steps.items())):
        resource = run.planned[key].resource
        identities = resource.identities() if resource else list(filter(None, [step.ref]))
        names = [(places[step.connection], identity) for identity in identities]
        last[key] = next((by_name[name] for name in names if name in by_name), key)
        by_name.update(dict.fromkeys(names, last[key]))
    return last


def _judged(planned: Planned, superseded_by: str | None) -> StepResult:
    """The step against the object as it is now, whatever earlier steps would do to that object first."""
    result, resource = planned.result, planned.resource
    # More changes than the resource itself found are options that wait for the outputs of something missing.
    if resource and len(result.changes) == len(resource.result().changes):
        result = resource.result()
    if superseded_by:
        note = f"judged by {superseded_by}, the last step on this object"
    elif resource and resource.held_by:
        note = f"left alone: {resource.held_by}"
    else:
        return result
    return StepResult(kind=result.kind, status="unchanged", outputs=result.outputs, notes=[note], target=result.target)


async def _why_not_ready(resource: AnyResource) -> str | None:
    """Only waits are run, since they only read."""
    resource.waiter = Waiter(resource.label, _GRACE, resource.spec.fail_after, resource.report)
    for stage in resource.plan.stages:
        if stage not in resource.read_only_stages:
            return f"it still needs the stage {stage}; an apply will finish it"
        try:
            await resource.perform(stage)
        except NotReady as error:
            return error.reason
    return None


def _repairs(pipeline: Pipeline, run: Run, results: dict[str, StepResult], chained: set[str]) -> Pipeline:
    """Choose the steps to repair with, and note on the other drifted ones why they are left to a person."""
    known = {key: result.outputs for key, result in results.items()}
    steps: dict[str, Step] = {}
    after: dict[str, frozenset[str]] = {}
    missing: dict[str, str] = {}
    for key, step in pipeline.steps.items():
        result, resource = results[key], run.planned[key].resource
        lacks = next((missing[need] for need in sorted(step.needs) if need in missing), None)
        needs = after[key] = frozenset().union(*(after[need] for need in step.needs))
        if result.status == "changed":
            reason = _objection(resource.plan) if resource else None
            if lacks:
                reason = f"it needs {lacks}, which is not repaired"
            elif key in chained and (resource is None or result.action == "create"):
                reason = "it takes several steps in order to make this object"
            if reason is None:
                steps[key] = replace(_unattended(step, known), veto=_veto, needs=needs)
                after[key] = frozenset({key})
                continue
            result.notes.append(f"not for an automatic repair: {reason}")
        if lacks or result.status == "failed" or result.action == "create":
            missing[key] = lacks or key
    return replace(pipeline, steps=steps, is_whole=False, is_repair=True)


def _objection(plan: Plan) -> str | None:
    if plan.loses_data or plan.action in ("replace", "delete"):
        return "it would delete something"
    if any(effect.detaches for effect in plan.effects):
        return "it would detach something"
    if plan.needs_restart:
        return "it needs a restart"
    return plan.blocked


def _veto(resource: AnyResource) -> str | None:
    """A repair looks anew once it has its locks, and much can happen before then."""
    return f"left alone: {resource.held_by}" if resource.held_by else _objection(resource.plan)
