"""What a pipeline owns and its file no longer names, and the steps that prune it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from vmflow.core.errors import InvalidInput, Problem, VmflowError
from vmflow.core.listing import Layer, LiveObject, Search
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Session
from vmflow.core.spec import Spec
from vmflow.engine.listing import Leftover, find_all, removal_steps
from vmflow.kinds import KINDS
from vmflow.pipeline.model import Pipeline, Step
from vmflow.report.text import some


@dataclass
class Orphans:
    found: list[Leftover] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    in_the_way: dict[Ref, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The VMs that hold a disk which is to go to another, as after a rename. Each with the steps that wait for it."""


async def find_orphans(
    pipeline: Pipeline,
    specs: Mapping[str, Spec],
    sessions: Mapping[str, Session],
    clusters: Mapping[str, str],
    *,
    must_answer: bool,
    is_thorough: bool,
) -> Orphans:
    """`specs` are those of the steps whose objects are known. `clusters` says which connections lead to the same."""
    assert pipeline.owner
    scopes: dict[str, set[Ref]] = defaultdict(set)
    for idle in pipeline.idle_scopes:
        scopes[idle.connection.name].add(idle.scope)
    for key, spec in specs.items():
        scopes[pipeline.steps[key].connection].update(pipeline.steps[key].kind.scopes(spec))

    named = {step.kind.kind for step in pipeline.steps.values()}
    left_out = {name for name, kind in KINDS.items() if kind.is_slow_to_find and not (is_thorough or name in named)}
    orphans = Orphans()
    accounted_for = {
        (clusters[step.connection], ref)
        for key, spec in specs.items()
        if (step := pipeline.steps[key])
        for ref in (step.kind.ref(spec), *step.kind.also_makes(spec))
    }
    for name in (name for name in sessions if scopes[name]):
        search = Search(frozenset(scopes[name]), only_marked=True, pipeline=pipeline.owner)
        try:
            everything = await find_all(sessions[name], pipeline.connections[name].platform, search, left_out)
        except VmflowError as error:
            if must_answer:
                raise
            orphans.warnings.append(f"orphans on {name} could not be looked for: {error}")
            continue
        # A namespace or a resource group is searched only because the file still names it.
        owned = [each for each in everything if each.belongs_to(pipeline.owner) and each.layer != Layer.SCOPES]
        found = [each for each in owned if accounted_for.isdisjoint((clusters[name], ref) for ref in each.refs)]
        accounted_for.update((clusters[name], each.refs[-1]) for each in found)
        if not found:
            continue
        neighbours = [step for step in pipeline.steps.values() if clusters[step.connection] == clusters[name]]
        if unknown := [step.key for step in neighbours if step.key not in specs]:
            why = f"which objects {some(unknown)} will name is not known yet; run it again afterwards"
            orphans.warnings.append(f"it cannot be told what on {name} is an orphan: {why}")
            continue
        users = {use.ref: step.key for step in neighbours for use in _uses(step, specs[step.key])}
        mounters = {
            use.ref: step.key for step in neighbours for use in _uses(step, specs[step.key]) if use.role == "mount"
        }
        for each in found:
            user = next((users[ref] for ref in each.refs if ref in users), None)
            orphans.found.append(Leftover(name, each, user and f"kept: the step {user} still uses it"))
            for disk in mounters.keys() & each.holds:
                orphans.in_the_way[each.refs[0]].add(mounters[disk])
        if outliving := [each.description for each in found if _outlives(each, pipeline.expires_after)]:
            orphans.warnings.append(
                f"the pipeline will not expire on time, because of the older marks on {some(outliving)}"
            )
    return orphans


def _outlives(orphan: LiveObject, expires_after: int | None) -> bool:
    """Only what a step names gets the new mark."""
    if expires_after is None or orphan.mark is None or not orphan.mark_can_change:
        return False
    return orphan.mark.expires_after is None or orphan.mark.expires_after > expires_after


def _uses(step: Step, spec: Spec) -> list[Use]:
    return [] if spec.removes else step.kind.uses(spec)


def with_pruning(pipeline: Pipeline, orphans: Orphans, most: int, *, destroy: bool, allow_data_loss: bool) -> Pipeline:
    """An apply prunes last, once all else has succeeded, but for what is in a step's way.

    A destroy prunes first, so that groups end up empty.
    """
    assert pipeline.owner
    needs = frozenset() if destroy else frozenset(pipeline.steps)
    early = [each for each in orphans.found if each.found.refs[0] in orphans.in_the_way and not destroy]
    late = [each for each in orphans.found if each not in early]
    # Its successor does not exist yet, so such a VM loses no data, whatever the consent.
    making_way = removal_steps("prune", pipeline.owner, early, frozenset(), allow_data_loss=False)
    pruning = removal_steps("prune", pipeline.owner, late, needs, allow_data_loss=allow_data_loss)
    if len(going := [step.description or key for key, step in (making_way | pruning).items() if not step.kept]) > most:
        message = f"{len(going)} objects would be pruned ({some(going)}), and the limit is {most}"
        raise InvalidInput(Problem(f"{message}; check the file, or raise it", ("max_prune",)))
    if not destroy:
        steps = dict(pipeline.steps)
        for key, step in making_way.items():
            for waiting in orphans.in_the_way[step.ref] if step.ref else ():
                steps[waiting] = replace(steps[waiting], needs=steps[waiting].needs | {key})
        return replace(pipeline, steps=making_way | steps | pruning)
    first = frozenset(pruning)
    rest = {key: replace(step, needs=step.needs or first) for key, step in pipeline.steps.items()}
    return replace(pipeline, steps=pruning | rest)
