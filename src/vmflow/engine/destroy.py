"""The pipeline that undoes another."""

from collections.abc import Mapping
from dataclasses import replace

from vmflow.core.refs import Ref
from vmflow.core.resource import Kept
from vmflow.core.spec import Spec
from vmflow.pipeline.model import Binding, Pipeline, Step


def reversed_for_destroy(pipeline: Pipeline, bindings: Mapping[str, Binding]) -> Pipeline:
    """The steps in reverse, each removing what it could create."""
    dependants: dict[str, set[str]] = {key: set() for key in pipeline.steps}
    for step in pipeline.steps.values():
        for need in step.needs:
            dependants[need].add(step.key)

    steps: dict[str, Step] = {}
    removers: dict[tuple[str, Ref], str] = {}
    for key, step in pipeline.steps.items():
        removal = _removal(step, bindings[key])
        if isinstance(removal, Spec) and step.ref:
            remover = removers.setdefault((step.connection, step.ref), key)
            removal = removal if remover == key else Kept(f"the step {remover} removes it")
        steps[key] = removing(replace(step, needs=frozenset(dependants[key]), used_as=frozenset()), removal)
    return replace(pipeline, steps=dict(reversed(steps.items())))


def _removal(step: Step, binding: Binding) -> Spec | Kept:
    if binding.spec is None:
        return Kept(f"left alone: which object it means depends on {', '.join(binding.unknown.values())}, now unknown")
    if binding.spec.removes:
        return Kept("left alone: this step creates nothing")
    removal: Spec | Kept = step.kind.for_destroy(binding.spec, binding.unknown)
    return removal


def removing(step: Step, removal: Spec | Kept) -> Step:
    spec, kept = (None, removal.reason) if isinstance(removal, Kept) else (removal, None)
    return replace(step, bind=lambda outputs, secrets: Binding(spec), kept=kept)
