"""From each state of a disk, what each wish leads to."""

from dataclasses import replace

import pytest
from support.standins import claim
from support.states import BOUND, CLASSES, OURS, URL, bare_claim, failing, going, imported_claim, imported_volume, live

from vmflow.errors import InvalidInput
from vmflow.kube.kinds.disk.manifest import build_disk
from vmflow.kube.kinds.disk.plan import plan_disk
from vmflow.kube.kinds.disk.status import DEFERRED, SeenDisk
from vmflow.kube.objects import CLAIMS
from vmflow.specs import KubevirtDvSpec, KubevirtPvcSpec

SPECS = {"claim": KubevirtPvcSpec, "volume": KubevirtDvSpec}
SAME, OTHER = ({"cdi_source": {"http": {"url": url}}} for url in (URL, f"{URL}?v=2"))
NOTHING = SeenDisk(classes=CLASSES)
FILLS = ["apply", "wait_for_bound", "wait_for_import"]


def state(kind, name):
    crashing = {"pod.restarts": "2", "condition.running": "false", "condition.running.reason": "Error"}
    late = {"phase": "Pending", "storageClassName": "local"}
    claim, volume = {
        "missing": (NOTHING, NOTHING),
        "filled": (imported_claim(), imported_volume()),
        "filled, on fixed": (imported_claim(storageClassName="fixed"), imported_volume(storage_class="fixed")),
        "filling": (imported_claim("Running"), imported_volume("ImportInProgress")),
        "failing": (imported_claim("Running", notes=crashing), imported_volume(**failing())),
        "failing, not ours": (
            imported_claim("Running", marks={}, notes=crashing),
            imported_volume(marks={}, **failing()),
        ),
        "deferred": (imported_claim(None, **late), imported_volume("WaitForFirstConsumer", storage_class="local")),
        "deferred, by a populator": (
            imported_claim(None, notes={"usePopulator": "true"}, **late),
            imported_volume("PendingPopulation", storage_class="local"),
        ),
    }[name]
    return claim if kind == "claim" else volume


def planned(kind, seen, bind_now=False, **options):
    spec = SPECS[kind].parse({"name": "disk", "namespace": "vms", "size": "1Gi", **options})
    return plan_disk(spec, build_disk(spec), seen, bind_now=bind_now)


def loses_data(plan):
    return any(not each.is_empty for each in plan.delete)


@pytest.mark.parametrize("kind", SPECS)
@pytest.mark.parametrize(
    ("before", "wish", "action", "stages", "loses"),
    [
        ("missing", SAME, "create", FILLS, False),
        ("missing", SAME | {"wait": False}, "create", ["apply"], False),
        ("missing", {"state": "absent"}, "none", [], False),
        ("filled", SAME, "none", [], False),
        ("filled", SAME | {"size": "1024Mi"}, "none", [], False),
        ("filled", {"cdi_source": {"http": {"url": f"{URL}?X-Amz-Signature=2"}}}, "none", [], False),
        ("filled", SAME | {"labels": {"tier": "gold"}}, "update", ["apply"], False),
        ("filled", SAME | {"size": "2Gi"}, "update", ["apply", "wait_for_bound"], False),
        ("filled", OTHER, "replace", FILLS, True),
        ("filled", OTHER | {"keep_source": True}, "none", [], False),
        ("filled", SAME | {"access_modes": ["ReadWriteMany"]}, "replace", FILLS, True),
        ("filled", {"state": "absent"}, "delete", ["apply", "wait_for_deletion"], True),
        ("filling", SAME, "none", FILLS[1:], False),
        ("failing", SAME, "none", FILLS[1:], False),
        ("failing", OTHER, "replace", FILLS, False),
        ("failing", OTHER | {"keep_source": True}, "replace", FILLS, False),
        ("failing", SAME | {"size": "5Gi"}, "replace", FILLS, False),
        ("failing", {"state": "absent"}, "delete", ["apply", "wait_for_deletion"], False),
        ("failing, not ours", OTHER, "replace", FILLS, True),
        ("deferred", SAME, "none", [], False),
        ("deferred", SAME | {"bind_now": True}, "update", FILLS, False),
        ("deferred, by a populator", SAME, "none", [], False),
        ("deferred, by a populator", SAME | {"bind_now": True}, "update", FILLS, False),
    ],
)
def test_transition(kind, before, wish, action, stages, loses):
    plan = planned(kind, state(kind, before), **wish)
    assert (plan.action, plan.stages, loses_data(plan)) == (action, stages, loses)
    assert plan.by_spare == (action == "replace" and loses)
    assert not plan.by_spare or "allow_data_loss" in plan.without_consent
    assert (plan.verdict is DEFERRED) == (before.startswith("deferred") and action == "none")


@pytest.mark.parametrize("kind", SPECS)
@pytest.mark.parametrize(
    ("before", "wish", "complaint"),
    [
        ("filled", {"size": "512Mi"}, "size: disk is 1Gi, and a disk cannot shrink to 512Mi; write 1Gi or more"),
        ("filled, on fixed", {"size": "2Gi"}, "fixed does not let volumes grow"),
        ("filled", {"access_modes": ["ReadWriteMany"]}, "replacing the disk needs its cdi_source too"),
        ("missing", SAME | {"size": None}, "size: is required to create disk"),
    ],
)
def test_what_cannot_be_done_is_refused_before_there_is_a_plan(kind, before, wish, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        planned(kind, state(kind, before), **wish)


@pytest.mark.parametrize("kind", SPECS)
@pytest.mark.parametrize(
    ("seen", "wish", "cause"),
    [
        (NOTHING, SAME | {"storage_class_name": "gold"}, "the storage class gold does not exist"),
        (SeenDisk(classes={}), SAME, "there is no default storage class"),
        (replace(NOTHING, source_is_missing=True), {"cdi_source": {"pvc": {"name": "no"}}}, "vms/no, does not exist"),
        (
            replace(NOTHING, missing_certificates=frozenset({"ac"})),
            {"cdi_source": {"http": {"url": URL, "certConfigMap": "ac"}}},
            "the certConfigMap ac does not exist",
        ),
    ],
)
def test_what_the_cluster_lacks_is_a_fault_of_the_plan(kind, seen, wish, cause):
    plan = planned(kind, seen, **wish)
    assert (plan.action, plan.verdict.state, cause in plan.verdict.reason) == ("create", "fault", True)


def test_a_claim_of_unknown_content_is_not_imported_over():
    plan = planned("claim", bare_claim(), **SAME)
    assert loses_data(plan) and "keep_source" in plan.without_consent


def test_a_claim_that_is_being_deleted_must_be_gone_before_the_new_one_is_made():
    old = going(bare_claim().claim)
    plan = planned("claim", SeenDisk(old))
    assert (plan.action, plan.must_be_gone, plan.delete) == ("create", [old], [])


def test_a_size_that_no_volume_could_meet_can_be_lowered():
    plan = planned("claim", bare_claim(OURS, "10Ti", "Pending"), size="10Gi")
    assert (plan.action, loses_data(plan)) == ("replace", False)


def test_a_bound_claim_without_a_class_is_what_an_empty_class_asks_for():
    seen = SeenDisk(live(CLAIMS, claim("disk", volumeName="pv"), **BOUND))
    assert planned("claim", seen, storage_class_name="").action == "none"
