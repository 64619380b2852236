"""Snapshots, restores and migrations as the real controllers left them, and what vmflow makes of each."""

import pytest
from support.recordings import recorded

from vmflow.kube.kinds.snapshot.status import consistency_of, snapshot_verdict, unsupported_disks
from vmflow.kube.kinds.vm.restore_plan import restore_verdict
from vmflow.operations.evacuate.plan import migration_verdict

JUDGES = {
    "snap": lambda snapshot: snapshot_verdict(snapshot, None, allow_partial=False),
    "restore": restore_verdict,
    "mig": lambda migration: migration_verdict(migration, []),
}


@pytest.mark.parametrize(
    ("case", "state", "words"),
    [
        ("snapshot-db", "ready", ""),
        ("snapshot-nos", "failed", "it lacks the disk root"),
        ("snapshot-err", "failed", "played driver error"),
        ("snapshot-ghost", "failed", "snapshot deadline exceeded"),
        ("restore-ip", "ready", ""),
        ("restore-nosnap", "fault", "VMSnapshot s3/ghost2 does not exist"),
        ("restore-other", "fault", "restore source and restore target are different"),
        ("restore-wait", "fault", "Waiting for target VM to be powered off"),
        ("restore-now", "failed", "must be powered off"),
        ("migration-ok", "ready", ""),
        ("migration-failed", "failed", "played failure"),
    ],
)
def test_the_verdict_on_a_recording(case, state, words):
    ((short_name, obj),) = recorded(case).items()
    verdict = JUDGES[short_name](obj)
    assert (verdict.state, words in verdict.reason) == (state, True), verdict


@pytest.mark.parametrize(
    ("indications", "consistency"),
    [
        ([], "stopped"),
        (["Online", "GuestAgent"], "quiesced"),
        (["Online", "NoGuestAgent"], "crash"),
        (["Online", "GuestAgent", "QuiesceTimeout"], "crash"),
        (["Online", "Paused"], "crash"),
    ],
)
def test_only_a_freeze_that_worked_counts_as_quiesced(indications, consistency):
    assert consistency_of({"status": {"indications": indications}}) == consistency


def test_what_has_no_claim_is_no_missing_disk_and_the_claim_of_a_tpm_is_one():
    volumes = [{"name": "init", "cloudInitNoCloud": {}}, {"name": "late", "dataVolume": {"name": "late"}}]
    statuses = [{"name": "init", "reason": "not supported"}, {"name": "late", "reason": "PVC not found"}]
    vm = {"spec": {"template": {"spec": {"volumes": volumes}}}, "status": {"volumeSnapshotStatuses": statuses}}
    assert unsupported_disks(vm) is None
    statuses.append({"name": "persistent-state-for-db", "reason": "No VolumeSnapshotClass"})
    assert unsupported_disks(vm) == "the disk persistent-state-for-db cannot be snapshotted (No VolumeSnapshotClass)"
