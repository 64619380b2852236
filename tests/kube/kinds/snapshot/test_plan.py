"""From each state of a snapshot and its VM, what each wish leads to."""

import pytest
from support.snapshots import CONTENT, DB, PARTIAL, TPM_STATE, taken
from support.states import going

from vmflow.core.errors import InvalidInput, MissingDependency
from vmflow.kube.kinds.snapshot.plan import SeenSnapshot, plan_snapshot
from vmflow.kube.kinds.snapshot.spec import KubevirtSnapshotSpec

WAIT = "wait_for_snapshot"
LATER_DB = DB | {"metadata": DB["metadata"] | {"uid": "vm-2"}}
ON_FIXED_STORAGE = DB | {"status": {"volumeSnapshotStatuses": [{"name": "disk1", "reason": "No VolumeSnapshotClass"}]}}
FAILED = taken(phase="Failed", readyToUse=False)
LENIENT = {"allow_partial": True}


def planned(seen, **options):
    spec = KubevirtSnapshotSpec.parse({"name": "before", "namespace": "vms", "vm": "db", **options})
    return plan_snapshot(spec, seen, 300)


@pytest.mark.parametrize(
    ("seen", "wish", "action", "stages"),
    [
        (SeenSnapshot(vm=DB), {}, "create", ["apply", WAIT]),
        (SeenSnapshot(vm=DB), {"wait": False}, "create", ["apply"]),
        (SeenSnapshot(going(taken()), vm=DB), {}, "create", ["apply", WAIT]),
        (SeenSnapshot(taken(), CONTENT, DB), {}, "none", []),
        (SeenSnapshot(taken(), CONTENT), {}, "none", []),
        (SeenSnapshot(taken(readyToUse=False), CONTENT, DB), {}, "none", [WAIT]),
        (SeenSnapshot(taken(readyToUse=False), CONTENT, DB), {"wait": False}, "none", []),
        (SeenSnapshot(FAILED, vm=DB), {}, "replace", ["apply", WAIT]),
        (SeenSnapshot(PARTIAL, CONTENT, DB), LENIENT, "none", []),
        (SeenSnapshot(vm=ON_FIXED_STORAGE), LENIENT, "create", ["apply", WAIT]),
        (SeenSnapshot(vm=DB, state=[TPM_STATE]), LENIENT, "create", ["apply", WAIT]),
        (SeenSnapshot(taken(), CONTENT, DB), {"state": "absent"}, "delete", ["apply", "wait_for_deletion"]),
        (SeenSnapshot(going(taken())), {"state": "absent"}, "none", ["wait_for_deletion"]),
        (SeenSnapshot(), {"state": "absent"}, "none", []),
    ],
)
def test_transition(seen, wish, action, stages):
    plan = planned(seen, **wish)
    assert (plan.action, plan.stages, plan.blocked) == (action, stages, None)
    assert bool(plan.delete and plan.delete.is_empty) == (action == "replace")


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        (SeenSnapshot(vm=ON_FIXED_STORAGE), "the disk logs cannot be snapshotted (No VolumeSnapshotClass"),
        (SeenSnapshot(vm=DB, state=[TPM_STATE]), "(persistent-state-for-db-abcde) out of a snapshot"),
        (SeenSnapshot(taken(), CONTENT, DB, [TPM_STATE]), "(persistent-state-for-db-abcde) out of a snapshot"),
    ],
)
def test_what_would_be_partial_is_blocked(seen, words):
    blocked = planned(seen).blocked
    assert words in blocked and blocked.endswith("allow_partial accepts that")


def test_one_of_an_earlier_vm_is_blocked_and_one_that_lacks_a_disk_has_failed():
    assert "of an earlier VM named db" in planned(SeenSnapshot(taken(), CONTENT, LATER_DB)).blocked
    verdict = planned(SeenSnapshot(PARTIAL, CONTENT, DB)).verdict
    assert (verdict.state, verdict.reason.startswith("it lacks the disk logs")) == ("failed", True)


@pytest.mark.parametrize(
    ("seen", "error", "words"),
    [
        (SeenSnapshot(), MissingDependency, "there is no VM vms/other"),
        (SeenSnapshot(vm=going(DB)), MissingDependency, "there is no VM vms/other"),
        (SeenSnapshot(taken()), InvalidInput, "before is a snapshot of the VM db"),
    ],
)
def test_another_vm_is_refused(seen, error, words):
    with pytest.raises(error, match=words):
        planned(seen, vm="other")
