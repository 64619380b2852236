"""From each state of a guest, how it gets off the node `old`."""

import pytest
from support.scene import thing, vm
from support.standins import guest
from support.states import going

from vmflow.kube.effects.writes import Delete, PowerCall
from vmflow.kube.objects import MIGRATIONS, VMI_SETS, VMIS, VOLUMES
from vmflow.operations.evacuate.plan import EvacuationSpec, SeenGuest, plan_evacuation

DB, ONCE, WEB = vm("db", strategy="Always"), vm("db", strategy="Once"), thing(VMI_SETS, "web")
STUCK = {"conditions": [{"type": "LiveMigratable", "status": "False", "reason": "DisksNotLiveMigratable"}]}
MOVE = ["apply", "wait_for_move"]


def on(node="old", spec=None, **status):
    return thing(VMIS, "db", guest(**spec or {}), {"phase": "Running", "nodeName": node, **status})


def only_on(*nodes):
    rule = {"key": "kubernetes.io/hostname", "operator": "In"}
    return {"nodeSelectorTerms": [{"matchExpressions": [rule | {"values": [node]}]} for node in nodes]}


def volume(*nodes):
    return thing(VOLUMES, "pv", {"claimRef": {"name": "local"}, "nodeAffinity": {"required": only_on(*nodes)}})


def planned(seen, is_cordoned=True):
    return plan_evacuation(EvacuationSpec(namespace="vms", name="db", node="old", is_cordoned=is_cordoned), seen)


@pytest.mark.parametrize(
    ("seen", "stages", "migrates", "restart"),
    [
        (SeenGuest(on(), DB), MOVE, True, None),
        (SeenGuest(on()), MOVE, True, None),
        (SeenGuest(on(), DB, thing(MIGRATIONS, "theirs")), MOVE[1:], False, None),
        (SeenGuest(going(on()), DB), MOVE[1:], False, None),
        (SeenGuest(on("new"), DB), [], False, None),
        (SeenGuest(on(phase="Succeeded"), DB), [], False, None),
        (SeenGuest(None, DB), [], False, None),
        (SeenGuest(on(**STUCK), DB), MOVE, False, PowerCall(DB, "restart")),
        (SeenGuest(on(**STUCK), DB, volumes=[volume("old", "new")]), MOVE, False, PowerCall(DB, "restart")),
        (SeenGuest(on(**STUCK), ONCE), MOVE, False, Delete(on(**STUCK), is_restart=True)),
        (SeenGuest(on(**STUCK), WEB), MOVE, False, Delete(on(**STUCK), is_restart=True)),
    ],
)
def test_transition(seen, stages, migrates, restart):
    plan = planned(seen)
    assert (plan.stages, bool(plan.migration), plan.restart, plan.blocked) == (stages, migrates, restart, None)
    assert plan.needs_restart == bool(restart)


PINNED = {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": only_on("old")}}}


@pytest.mark.parametrize(
    ("seen", "is_cordoned", "why"),
    [
        (SeenGuest(on(**STUCK)), True, "no VM or replica set that would start it again"),
        (SeenGuest(on(**STUCK), DB, volumes=[volume("old")]), True, "the disk local is on this node's own storage"),
        (
            SeenGuest(on(spec={"nodeSelector": {"kubernetes.io/hostname": "old"}}, **STUCK), DB),
            True,
            "its node selector names this node",
        ),
        (SeenGuest(on(spec=PINNED, **STUCK), DB), True, "its affinity names this node"),
        (SeenGuest(on(**STUCK), DB), False, "cordon the node first"),
    ],
)
def test_a_restart_that_has_no_chance_is_not_made(seen, is_cordoned, why):
    plan = planned(seen, is_cordoned)
    assert (plan.blocked.startswith("it cannot migrate"), plan.blocked.endswith(why), plan.restart) == (
        True,
        True,
        None,
    )
