"""How far the replacement of a set's VMIs has come, and which go next. No I/O."""

from collections.abc import Mapping
from dataclasses import replace

from vmflow.core.marks import TEMPLATE_HASH
from vmflow.core.waiting import READY, Verdict, failed, waiting
from vmflow.kube.kinds.guest.status import addresses_of, has_reached, level_verdict
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec
from vmflow.kube.kinds.workload.status import Fleet, fleet_verdict, wanted_count
from vmflow.kube.objects import Object, dig, is_terminating, is_up, name_of, uid_of

Said = Mapping[str | None, Verdict]
"""What the guests have said through the tunnel, by their UIDs."""


def outdated(fleet: Fleet) -> list[Object]:
    """The running VMIs that came from an earlier template."""
    current = dig(fleet.owner, "spec.template.metadata.labels", {}).get(TEMPLATE_HASH)
    running = (vmi for vmi in fleet.members if not is_terminating(vmi))
    return [vmi for vmi in running if dig(vmi, "metadata.labels", {}).get(TEMPLATE_HASH) != current]


def batch_verdict(fleet: Fleet, wanted: int) -> Verdict:
    """Ready once the next batch may go: the set is complete, and every VMI of the new template is up."""
    old = outdated(fleet)
    if old and dig(fleet.owner, "spec.paused"):
        return failed("it is paused, so its controller would not replace a VMI; unpause it first")
    new = [vmi for vmi in fleet.members if vmi not in old]
    if fleet.owner and len(fleet.members) == wanted == wanted_count(fleet.owner) and all(map(is_up, new)):
        return READY
    # An old VMI that is in trouble is a reason to go on, not to halt.
    verdict = fleet_verdict(Fleet(fleet.owner, [*new, *filter(is_up, old)]), wanted)
    progress = f"{len(old)} of {wanted} still on the old template"
    return waiting(progress) if verdict.ready else Verdict(verdict.state, f"{progress}; {verdict.reason}")


def next_batch(fleet: Fleet, spec: KubevirtRsSpec, said: Said) -> list[Object]:
    """Those that are down anyway go first, and no healthy one goes beside them."""
    old = outdated(fleet)
    good = [vmi for vmi in old if is_up(vmi) and has_reached(vmi, spec.level, spec.interface, said.get(uid_of(vmi)))]
    down = [vmi for vmi in old if vmi not in good]
    return (down or old)[: spec.max_unavailable]


def guests_verdict(fleet: Fleet, spec: KubevirtRsSpec, said: Said, *, only_current: bool = False) -> Verdict:
    """Whether the guests that are up have reached `wait_for`."""
    old = outdated(fleet) if only_current else []
    verdicts = [
        replace(verdict, reason=f"{name_of(vmi)}: {verdict.reason}")
        for vmi in sorted(fleet.ready, key=name_of)
        if vmi not in old
        and not (verdict := level_verdict(vmi, spec.level, spec.interface, said.get(uid_of(vmi)))).ready
    ]
    # One that can end as pending must not stand for those that are still to be waited for.
    urgency = ["failed", "fault", "waiting"]
    return min(
        verdicts, key=lambda each: (bool(each.remedy), urgency.index(each.state), each.has_lasted), default=READY
    )


def without_address(fleet: Fleet, interface: str | None) -> list[Object]:
    connected = (vmi for vmi in fleet.ready if dig(vmi, "spec.domain.devices.interfaces"))
    return [vmi for vmi in connected if not addresses_of(vmi, interface)]
