"""Nothing is stopped or deleted on behalf of a step that cannot run."""

from collections.abc import Mapping

from vmflow.document.model import Step
from vmflow.engine.planned import Planned


def hold_back(steps: Mapping[str, Step], planned: Mapping[str, Planned]) -> None:
    """Mark the steps that cannot run, and the earlier ones that would only clear the way for them."""
    for key in steps:
        resource = planned[key].resource
        if not (
            resource and resource.plan.blocked and (resource.gate.missing_consent or resource.gate.lacks_prerequisite)
        ):
            continue
        earlier = _all_needs(steps, key)
        same_object = [planned[each] for each in earlier if _share_an_object(steps, planned, each, key)]
        # Once an earlier step has removed the object there is nothing to lose, and a stopped guest needs no restart.
        excuses = ("delete", "update") if resource.gate.missing_consent == "allow_restart" else ("delete",)
        if any(each.result.action in excuses for each in same_object):
            continue
        planned[key].cannot_run = True
        for each in (planned[each] for each in earlier):
            if _stops_or_deletes(each) and not (each.cannot_run or each.held_for):
                each.held_for = key
                each.result.notes.append(f"it will not be begun, because {key} cannot run")


def _all_needs(steps: Mapping[str, Step], key: str) -> set[str]:
    found, queue = set[str](), [key]
    for each in queue:
        new = steps[each].needs - found
        found |= new
        queue += new
    return found


def _share_an_object(steps: Mapping[str, Step], planned: Mapping[str, Planned], first: str, second: str) -> bool:
    one, other = (
        set(resource.identities()) if (resource := planned[key].resource) else set() for key in (first, second)
    )
    return steps[first].connection == steps[second].connection and bool(one & other)


def _stops_or_deletes(planned: Planned) -> bool:
    return planned.result.action in ("delete", "replace") or bool(planned.resource and planned.resource.plan.effects)
