"""What to do about a replica set, given its spec and what was observed. No I/O."""

from dataclasses import dataclass

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.marks import TEMPLATE_HASH
from vmflow.core.plan import Plan
from vmflow.core.result import Pending, change
from vmflow.core.selectors import LabelSelector
from vmflow.kube.diff.merge import differences, merged
from vmflow.kube.diff.quantity import in_mebibytes
from vmflow.kube.fields import Selector
from vmflow.kube.kinds.guest.manifest import digest, has_memory, option_names
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec
from vmflow.kube.kinds.replicaset.status import Said, guests_verdict, outdated
from vmflow.kube.kinds.workload.status import Fleet, fleet_verdict, wanted_count
from vmflow.kube.objects import Object, dig, is_terminating

_OPTIONS = {"spec.replicas": "replicas", "spec.selector": "selector"}


@dataclass(kw_only=True)
class ReplicaSetPlan(Plan):
    desired: Object | None = None
    """What the object is to become."""
    empties_first: bool = False
    """Its guests do not match the new selector, and would run on for ever with no owner."""


def plan_replica_set(
    spec: KubevirtRsSpec, wanted: Object, fleet: Fleet, said: Said, *, secret_is_missing: bool
) -> ReplicaSetPlan:
    """`fleet` has no owner if there is no set, or only one that is being deleted."""
    live = fleet.owner
    desired = merged(live or {"spec": {"replicas": 1}}, _stamped(wanted, dig(live, "spec.template", {})), GUEST_RULES)
    plan = ReplicaSetPlan(changes=differences(live, desired, _OPTIONS | option_names(spec), GUEST_RULES))
    if live is None or desired["spec"]["template"] != live["spec"]["template"]:
        if problems := lacking_for_guests(spec, desired):
            raise InvalidInput(*problems)
        desired = _stamped(desired, {"metadata": {"labels": {TEMPLATE_HASH: _fingerprint(desired)}}})
        plan.notes += filter(None, [spec.memory and in_mebibytes(spec.memory)])
    _check_selector(spec, desired)
    plan.desired = desired
    if secret_is_missing and not plan.changes:
        plan.changes.append(change("cloud_init_nocloud", "its Secret is missing", "Secret written"))
    if plan.changes:
        plan.action, plan.stages = "update" if live else "create", ["apply"]
        plan.notes += spec.update_notes() if live else []

    running = [vmi for vmi in fleet.members if not is_terminating(vmi)]
    kept = [
        vmi for vmi in running if LabelSelector.of(desired["spec"]["selector"]).matches(dig(vmi, "metadata.labels", {}))
    ]
    if len(kept) < len(running):
        _plan_emptying(plan, wanted, len(running) - len(kept))
        kept = []
    count = wanted_count(desired)
    if old := min(len(outdated(Fleet(desired, kept))), count):
        plan.needs_restart = True
        if spec.allow_restart:
            plan.action = "update"
            plan.changes.append(change("VMIs on the old template", old, 0))
            plan.stages.append("roll")
        else:
            reason = f"{old} of {count} still on the old template"
            plan.pending.append(Pending(reason=reason, remedy="allow_restart replaces them"))
    if spec.wait and (
        plan.stages or not (fleet_verdict(fleet, count).ready and guests_verdict(fleet, spec, said).ready)
    ):
        plan.stages.append("wait_for_replicas")
    return plan


def _plan_emptying(plan: ReplicaSetPlan, wanted: Object, stranded: int) -> None:
    why = f"{stranded} running VMIs do not match the new selector, so all are stopped and then replaced"
    if dig(wanted, "spec.replicas") is None:
        raise InvalidInput(
            Problem(f"is required: {why}, and a rerun could not tell how many there were", ("replicas",))
        )
    plan.empties_first = plan.needs_restart = True
    plan.without_consent = f"{why}; consent with allow_restart"


def _stamped(manifest: Object, like: Object) -> Object:
    """The manifest with the template hash of `like`, or with none: the hash is never a difference."""
    stamp = dig(like, "metadata.labels", {}).get(TEMPLATE_HASH)
    labels = dig(manifest, "spec.template.metadata.labels", {})
    if stamp == labels.get(TEMPLATE_HASH):
        return manifest
    template = manifest["spec"]["template"]
    metadata = {**(template.get("metadata") or {}), "labels": {**labels, TEMPLATE_HASH: stamp}}
    return {**manifest, "spec": {**manifest["spec"], "template": {**template, "metadata": metadata}}}


def _fingerprint(manifest: Object) -> str:
    """Never the hash that is there now: undoing another tool's edit would otherwise pass its VMIs off as current."""
    template = manifest["spec"]["template"]
    fingerprint = digest(merged(template, {"metadata": {"labels": {TEMPLATE_HASH: None}}}, GUEST_RULES))
    return digest(template) if fingerprint == dig(template, "metadata.labels", {}).get(TEMPLATE_HASH) else fingerprint


def lacking_for_guests(spec: KubevirtRsSpec, desired: Object) -> list[Problem]:
    problems = []
    if not dig(desired, "spec.template.metadata.labels"):
        problems.append(Problem(f"are required; write, for example, labels: {{app: {spec.name}}}", ("labels",)))
    if not any(dig(desired, "spec.selector", {}).values()):
        problems.append(Problem(f"is required; write selector: {{matchLabels: {{app: {spec.name}}}}}", ("selector",)))
    if not has_memory(desired):
        # The cluster would accept the set, and then refuse each of its VMIs.
        problems.append(Problem("is required; write, for example, memory: 512Mi", ("memory",)))
    return problems


def _check_selector(spec: KubevirtRsSpec, desired: Object) -> None:
    selector = dig(desired, "spec.selector", {})
    if selector.keys() - Selector.model_fields.keys():
        raise InvalidInput(Problem("a flat selector would match everything; put it under matchLabels", ("selector",)))
    if not LabelSelector.of(selector).matches(dig(desired, "spec.template.metadata.labels", {})):
        raise InvalidInput(Problem("does not match the template's labels; make the two agree", ("selector",)))
