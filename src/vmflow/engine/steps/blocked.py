"""Nothing is stopped or deleted on behalf of a step that cannot run."""

from collections import defaultdict
from collections.abc import Mapping

from vmflow.core.plan import Demand
from vmflow.engine.steps.planned import Planned
from vmflow.pipeline.model import Step


def check_quotas(steps: Mapping[str, Step], planned: Mapping[str, Planned], clusters: Mapping[str, str]) -> None:
    """The steps draw on the same quotas. Where the run may free some room, only the platform can tell."""
    makes_room = any(map(_may_make_room, planned.values()))
    taken: dict[tuple[str, str], float] = defaultdict(float)
    for key, step in steps.items():
        if not (resource := planned[key].resource) or resource.plan.blocked:
            continue
        demands: dict[tuple[str, str], Demand] = {}
        for each in resource.plan.demands:
            earlier = demands.get(quota := (clusters[step.connection], each.quota))
            demands[quota] = each._replace(amount=each.amount + earlier.amount) if earlier else each
        refusal = next(filter(None, (each.refusal(taken[quota]) for quota, each in demands.items())), None)
        for quota, each in () if refusal else demands.items():
            taken[quota] += each.amount
        if refusal and makes_room:
            planned[key].result.notes.append(f"unless another step makes room, it will fail: {refusal}")
        elif refusal:
            resource.plan.blocked, planned[key].cannot_run = refusal, True
            planned[key].result.notes.append(refusal)


def _may_make_room(planned: Planned) -> bool:
    """An update may stop or shrink something, or raise the quota itself."""
    return planned.result.action not in ("none", "create") and not (planned.resource and planned.resource.plan.demands)


def hold_back(steps: Mapping[str, Step], planned: Mapping[str, Planned], clusters: Mapping[str, str]) -> None:
    """Mark the steps that cannot run, and the earlier ones that would only clear the way for them."""
    for key in steps:
        planned[key].cannot_run |= _is_blocked_for_good(steps, planned, clusters, key)
        for each in (planned[each] for each in all_needs(steps, key)) if planned[key].cannot_run else ():
            if _stops_or_deletes(each) and not (each.cannot_run or each.held_for):
                each.held_for = key
                each.result.notes.append(f"it will not be begun, because {key} cannot run")


def _is_blocked_for_good(
    steps: Mapping[str, Step], planned: Mapping[str, Planned], clusters: Mapping[str, str], key: str
) -> bool:
    resource = planned[key].resource
    if not (resource and resource.plan.blocked and (resource.gate.missing_consent or resource.gate.is_refused)):
        return False
    cluster, identities = clusters[steps[key].connection], set(resource.identities())
    earlier = [planned[each] for each in all_needs(steps, key) if clusters[steps[each].connection] == cluster]
    lacks_rights = any(effect.unseen for effect in resource.plan.effects)
    if lacks_rights and any(each.writes and each.resource and each.resource.grants_rights for each in earlier):
        return False
    same_object = [each for each in earlier if each.resource and identities.intersection(each.resource.identities())]
    # Once an earlier step has removed the object there is nothing to lose, and a stopped guest needs no restart.
    excuses = ("delete", "update") if resource.gate.missing_consent == "allow_restart" else ("delete",)
    return not any(each.result.action in excuses for each in same_object)


def all_needs(steps: Mapping[str, Step], key: str) -> set[str]:
    found, queue = set[str](), [key]
    for each in queue:
        new = steps[each].needs - found
        found |= new
        queue += new
    return found


def _stops_or_deletes(planned: Planned) -> bool:
    return planned.result.action in ("delete", "replace") or bool(planned.resource and planned.resource.plan.effects)
