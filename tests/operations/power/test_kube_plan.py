"""From each state of a VM or a replica set, what the evening and the morning do."""

import json

import pytest
from support.states import READY, counted_set, member, vm, vmi

from vmflow.core.errors import NotReady
from vmflow.core.marks import OFFICE_HOURS_MARK, OPT_OUT, RESTORING, RUN_STRATEGY
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.kinds.vm.status import SeenVm
from vmflow.kube.kinds.workload.status import Fleet
from vmflow.kube.objects import annotations_of
from vmflow.operations.power.kube_plan import plan_fleet, plan_machine
from vmflow.operations.power.rules import BEING_RESTORED, EXEMPT, GONE, NOT_OURS, NOT_RUNNING, PAUSED_BY_SOMEBODY
from vmflow.specs import KubevirtVmSpec

STARTED_SINCE = "it has been started since it was stopped"
PAUSED = {"type": "Paused", "status": "True"}


def marked(obj, labels=None, annotations=None, **remembered):
    mark = {OFFICE_HOURS_MARK: json.dumps({"version": 1, **remembered})} if remembered else {}
    return overlaid(obj, {"metadata": {"labels": labels or {}, "annotations": mark | (annotations or {})}})


def remembered_by(obj, key):
    return json.loads(annotations_of(obj).get(OFFICE_HOURS_MARK, "{}")).get(key)


def fleet(count, left=None, **marks):
    return Fleet(marked(counted_set(count), **marks), [member(f"web{n}") for n in range(left or count)])


@pytest.mark.parametrize(
    ("action", "before", "stages", "after", "note"),
    [
        ("stop", fleet(3), ["apply", "wait_for_replicas"], (0, 3), None),
        ("stop", fleet(1, replicas=3), ["apply", "wait_for_replicas"], (0, 1), None),
        ("stop", fleet(0, replicas=3), [], (0, 3), None),
        ("stop", fleet(0, left=1, replicas=3), ["wait_for_replicas"], (0, 3), None),
        ("stop", fleet(0), [], (0, None), NOT_RUNNING),
        ("stop", fleet(1, labels={OPT_OUT: ""}), [], (1, None), EXEMPT),
        ("stop", fleet(1, labels={OPT_OUT: "false"}), ["apply", "wait_for_replicas"], (0, 1), None),
        ("start", fleet(0, replicas=3), ["apply", "wait_for_replicas", "clear_mark"], (3, 3), None),
        (
            "start",
            fleet(0, labels={OPT_OUT: "true"}, replicas=2),
            ["apply", "wait_for_replicas", "clear_mark"],
            (2, 2),
            None,
        ),
        ("start", fleet(1, replicas=2), ["wait_for_replicas", "clear_mark"], (1, 2), "keeps the 1"),
        ("start", fleet(0), [], (0, None), NOT_OURS),
        ("start", fleet(1), [], (1, None), None),
    ],
)
def test_a_replica_set(action, before, stages, after, note):
    """`after` is the count, and the count in the mark, once it is written."""
    plan = plan_fleet(action, before)
    stored = plan.desired or before.owner
    assert (plan.stages, (stored["spec"]["replicas"], remembered_by(stored, "replicas"))) == (stages, after)
    assert [note in each for each in plan.notes] == [True] * bool(note)


def up(strategy, *conditions, **marks):
    return SeenVm(marked(vm(strategy, ready=True, runStrategy=strategy), **marks), vmi("Running", READY, *conditions))


def down(strategy, **marks):
    return SeenVm(marked(vm(strategy, runStrategy=strategy), **marks))


def planned(state, seen):
    return plan_machine(KubevirtVmSpec.parse({"name": "db", "namespace": "vms", "state": state}), seen)


AFTER_A_START_CALL = up("Always", runStrategy="Once", annotations={RUN_STRATEGY: "Once"})


@pytest.mark.parametrize(
    ("state", "before", "call", "after", "note"),
    [
        ("stopped", up("Always"), None, ("Halted", "Always"), None),
        ("stopped", up("Once"), None, ("Halted", "Once"), None),
        ("stopped", up("Manual"), "stop", ("Manual", "Manual"), None),
        ("stopped", up("RerunOnFailure"), "stop", ("RerunOnFailure", "RerunOnFailure"), None),
        ("stopped", AFTER_A_START_CALL, None, ("Halted", "Once"), None),
        ("started", down("Halted", runStrategy="Always"), None, ("Always", "Always"), None),
        ("started", down("Halted", runStrategy="Once"), None, ("Once", "Once"), None),
        ("started", down("Manual", runStrategy="Manual"), "start", ("Manual", "Manual"), None),
        ("started", AFTER_A_START_CALL, None, ("Once", "Once"), STARTED_SINCE),
        ("started", up("RerunOnFailure", runStrategy="Always"), None, ("RerunOnFailure", "Always"), STARTED_SINCE),
    ],
)
def test_a_vm_that_is_switched(state, before, call, after, note):
    """`after` is the strategy, and the strategy in the mark, once it is written."""
    plan = planned(state, before)
    stored = plan.desired or before.vm
    assert (plan.call, (stored["spec"]["runStrategy"], remembered_by(stored, "runStrategy"))) == (call, after)
    assert (plan.notes, plan.stages[-1]) == ([note] * bool(note), "clear_mark" if state == "started" else "wait_for_vm")


@pytest.mark.parametrize(
    ("state", "before", "note"),
    [
        ("stopped", down("Halted"), NOT_RUNNING),
        ("stopped", down("Manual"), NOT_RUNNING),
        ("stopped", down("Halted", runStrategy="Always"), None),
        ("stopped", up("Always", labels={OPT_OUT: "true"}), EXEMPT),
        ("stopped", up("Always", PAUSED), PAUSED_BY_SOMEBODY),
        ("stopped", SeenVm(), GONE),
        ("started", down("Halted"), NOT_OURS),
        ("started", down("Manual"), NOT_OURS),
        ("started", up("Always"), None),
        ("started", down("Halted", runStrategy="Always", annotations={RESTORING: "{}"}), BEING_RESTORED),
    ],
)
def test_a_vm_that_is_left_alone(state, before, note):
    plan = planned(state, before)
    assert (plan.action, plan.stages, plan.notes) == ("none", [], [note] * bool(note))


@pytest.mark.parametrize("mark", ['{"version": 2, "replicas": 3}', '{"version": 1, "replicas": 0}', "3", "{"])
def test_a_mark_that_cannot_be_read_is_not_guessed_at(mark):
    with pytest.raises(NotReady, match="cannot read"):
        plan_fleet("stop", fleet(0, annotations={OFFICE_HOURS_MARK: mark}))
