"""What each state of a disk means for a step that waits for it."""

from dataclasses import replace

import pytest
from support.standins import CDI, claim, data_volume
from support.states import BOUND, bare_claim, failing, going, imported_claim, imported_volume, live

from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, bound_verdict, disk_verdict
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES

TOO_SMALL = "Virtual image size is larger than available: too small to contain image"


def growing(*conditions, is_mounted=False):
    return SeenDisk(live(CLAIMS, claim("disk", size="2Gi"), **BOUND, conditions=conditions), is_mounted=is_mounted)


def crashing(message, reason="Error", restarts=1):
    running = {"": "false", ".reason": reason, ".message": message}
    notes = {f"condition.running{part}": value for part, value in running.items()}
    return imported_claim("Running", notes=notes | {"pod.restarts": str(restarts)})


@pytest.mark.parametrize(
    ("seen", "state", "reason"),
    [
        (SeenDisk(), "failed", "somebody deleted it"),
        (SeenDisk(going(bare_claim().claim)), "failed", "somebody deleted it"),
        (bare_claim(), "ready", ""),
        (bare_claim(phase="Lost"), "failed", "its volume is lost"),
        (bare_claim(phase="Pending"), "waiting", "waiting for a volume"),
        (bare_claim(phase="Pending", storageClassName="gold"), "fault", "the storage class gold does not exist"),
        (bare_claim(phase="Pending", storageClassName="local"), "ready", "binds it only when a VM first uses it"),
        (imported_claim(None), "waiting", "bound, and waiting for CDI to fill it"),
        (imported_claim("Running"), "waiting", "being filled"),
        (imported_claim(), "ready", ""),
        (crashing("404"), "fault", "404"),
        (crashing("404", restarts=3), "failed", "the importer failed 3 times: 404"),
        (crashing(TOO_SMALL), "failed", "too small to contain image; raise size above 1Gi"),
        (imported_volume("Pending"), "waiting", "Pending"),
        (imported_volume("ImportInProgress"), "waiting", "ImportInProgress"),
        (imported_volume("Failed"), "fault", "CDI marked it Failed"),
        (imported_volume(), "ready", ""),
        (imported_volume(**failing(message="connection reset", restarts=2)), "fault", "connection reset"),
        (imported_volume(restartCount=2), "ready", ""),
        (imported_volume(**failing(restarts=3)), "failed", "the importer failed 3 times: 404"),
        (imported_volume(**failing(message=TOO_SMALL)), "failed", "raise size above 1Gi"),
        (imported_volume(**failing("ChecksumError")), "failed", "correct the checksum"),
        (imported_volume("UploadReady", {"upload": {}}), "ready", "it holds no image yet"),
        (
            replace(imported_volume("Pending", {"pvc": {"name": "no", "namespace": "vms"}}), source_is_missing=True),
            "fault",
            "vms/no, does not exist",
        ),
        (growing(), "waiting", "growing to 2Gi"),
        (growing({"type": "ControllerResizeError", "status": "True", "message": "full"}), "fault", "cannot grow: full"),
        (growing({"type": "FileSystemResizePending", "status": "True"}), "ready", "its filesystem has not"),
        (growing({"type": "FileSystemResizePending", "status": "True"}, is_mounted=True), "waiting", "its node is"),
    ],
)
def test_readiness(seen, state, reason):
    verdict = disk_verdict(seen, Attempts())
    assert (verdict.state, reason in verdict.reason) == (state, True), verdict


@pytest.mark.parametrize(
    "seen",
    [
        imported_claim(None, phase="Pending", storageClassName="local"),
        imported_volume("WaitForFirstConsumer", storage_class="local"),
        imported_volume("PendingPopulation", storage_class="local"),
    ],
)
def test_an_import_that_waits_for_its_first_consumer_is_pending_with_the_remedy(seen):
    verdict = disk_verdict(seen, Attempts())
    assert verdict.ready and "bind_immediately" in verdict.remedy


def test_a_disk_counts_as_bound_once_its_import_has_begun():
    verdicts = [bound_verdict(imported_volume(phase), Attempts()) for phase in ("Pending", "ImportInProgress")]
    assert [each.ready for each in verdicts] == [False, True]


def test_only_the_restarts_that_this_wait_has_seen_count():
    attempts = Attempts().after(imported_volume(**failing(restarts=7)))
    states = [disk_verdict(imported_volume(**failing(restarts=count)), attempts).state for count in (9, 10)]
    assert states == ["fault", "failed"]


def test_a_finished_data_volume_without_its_claim_is_not_ready():
    seen = SeenDisk(volume=live(DATA_VOLUMES, data_volume("disk"), phase="Succeeded", claimName="disk"))
    assert not disk_verdict(seen, Attempts()).ready


def test_a_bare_clone_from_another_namespace_fails_at_once():
    hung = claim("disk", {"k8s.io/CloneRequest": "images/golden", f"{CDI}pod.phase": "Running"})
    verdict = disk_verdict(SeenDisk(live(CLAIMS, hung, **BOUND)), Attempts())
    assert (verdict.state, "another namespace" in verdict.reason) == ("failed", True)
