"""From each state of a VM, its snapshot and its restores, what a restore does."""

import pytest
from support.snapshots import CONTENT, DB, PARTIAL, TPM_STATE, taken
from support.states import READY, going, live, vmi

from vmflow.core.errors import InvalidInput, MissingDependency
from vmflow.core.marks import MANAGED
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.kinds.vm.restore_plan import SeenRestore, Wish, owed_power, plan_restore, with_power_back
from vmflow.kube.kinds.vm.spec import policy_of
from vmflow.kube.kinds.vm.status import SeenVm
from vmflow.kube.objects import RESTORES

WISH = Wish("vms", "db", "before", name="ours")
FINISH = ["wait_for_restore", "start_vm", "wait_for_vm"]
WHOLE = ["stop_vm", "apply", *FINISH]
NOT_OFF = {"type": "Failure", "status": "True", "reason": "Restore target VMI must be powered off"}


def under(strategy, runs):
    machine = overlaid(DB, {"spec": {"runStrategy": strategy}, "status": {"ready": runs, "runStrategy": strategy}})
    return SeenVm(machine, vmi("Running", READY) if runs else None)


RUNNING, HALTED = under("Always", True), under("Halted", False)


def restore(name="ours", snapshot="before", **status):
    metadata = {"name": name, "creationTimestamp": "", "annotations": {MANAGED: "true"} if name == "ours" else {}}
    spec = {"target": {"name": "db"}, "virtualMachineSnapshotName": snapshot}
    return live(RESTORES, {"metadata": metadata, "spec": spec}, **status)


def seen(machine=RUNNING, *restores, snapshot=None):
    return SeenRestore(machine, snapshot or taken(), CONTENT, restores)


def annotated(machine, annotations):
    return SeenVm(overlaid(machine.vm, {"metadata": {"annotations": annotations}}), machine.vmi)


STOPPED_FOR_IT = SeenVm(plan_restore(WISH, seen()).halted)
REMEMBERS = annotated(RUNNING, {"restore.kubevirt.io/lastRestoreUID": f"ours-{'0' * 36}"})


@pytest.mark.parametrize(
    ("before", "action", "stages", "consent"),
    [
        (seen(), "update", WHOLE, "allow_data_loss and allow_restart"),
        (seen(HALTED), "update", WHOLE, "allow_data_loss"),
        (seen(SeenVm()), "create", WHOLE, "allow_data_loss"),
        (seen(STOPPED_FOR_IT), "update", WHOLE, "allow_data_loss"),
        (seen(STOPPED_FOR_IT, restore(restores=[{}])), "update", FINISH, None),
        (seen(STOPPED_FOR_IT, restore(complete=True)), "update", FINISH, None),
        (seen(RUNNING, restore(conditions=[NOT_OFF])), "update", WHOLE, "allow_data_loss and allow_restart"),
        (seen(RUNNING, restore("theirs", complete=True)), "update", WHOLE, "allow_data_loss and allow_restart"),
        (seen(RUNNING, restore(complete=True)), "none", [], None),
        (seen(under("Always", False), restore(complete=True)), "none", ["wait_for_vm"], None),
        (seen(REMEMBERS), "none", [], None),
    ],
)
def test_transition(before, action, stages, consent):
    plan = plan_restore(WISH, before)
    asked = plan.without_consent and plan.without_consent.partition("consent with ")[2]
    assert (plan.action, plan.stages, asked, plan.blocked) == (action, stages, consent, None)


@pytest.mark.parametrize(
    ("before", "words"),
    [
        (
            seen(RUNNING, restore("theirs", conditions=[NOT_OFF])),
            "while theirs is unfinished (Restore target VMI must be powered off); delete it first",
        ),
        (seen(RUNNING, restore("theirs")), "while theirs is unfinished (not begun); wait for it"),
        (seen(snapshot=taken(sourceUID="vm-0")), "of an earlier VM named db"),
        (seen(snapshot=PARTIAL), "it lacks the disk logs"),
        (seen(snapshot=taken(readyToUse=False, error={"message": "a copy is missing"})), "a copy is missing"),
        (seen(SeenVm(DB, state=[TPM_STATE])), "cannot be restored whole"),
        (seen()._replace(content=None), "is gone, or this login may not read it"),
        (seen(SeenVm(going(DB))), "the VM is being deleted"),
    ],
)
def test_what_stands_in_the_way_is_named(before, words):
    assert words in plan_restore(WISH, before).blocked


@pytest.mark.parametrize(
    ("wish", "before", "error", "words"),
    [
        (WISH, SeenRestore(RUNNING), MissingDependency, "there is no snapshot vms/before"),
        (WISH._replace(vm="other"), seen(), InvalidInput, "before is a snapshot of the VM db"),
        (WISH, seen(RUNNING, restore(snapshot="older")), InvalidInput, "ours is a restore of something else"),
    ],
)
def test_what_cannot_be_meant_is_refused(wish, before, error, words):
    with pytest.raises(error, match=words):
        plan_restore(wish, before)


def test_a_partial_snapshot_that_is_accepted_leaves_the_other_disk():
    plan = plan_restore(WISH._replace(allow_partial=True), seen(snapshot=PARTIAL))
    assert (plan.blocked, plan.notes) == (None, ["the disk logs stays as it is"])


@pytest.mark.parametrize(
    ("strategy", "runs", "meanwhile"),
    [
        *((each, True, "Halted") for each in ("Always", "Manual", "RerunOnFailure", "Once")),
        *((each, False, "Halted") for each in ("Halted", "Manual")),
        ("RerunOnFailure", False, "RerunOnFailure"),
    ],
)
def test_the_write_that_stops_a_vm_notes_the_power_that_it_gets_back(strategy, runs, meanwhile):
    halted = plan_restore(WISH, seen(under(strategy, runs))).halted
    owed = owed_power(halted)
    assert (policy_of(halted), owed.runs) == ({"runStrategy": meanwhile}, runs)
    assert policy_of(with_power_back(halted, owed)) == {"runStrategy": strategy}
