"""What readiness and planning make of objects that the real controllers left."""

import pytest
from support.recordings import recorded

from vmflow.kube.causes.choosing import best_cause
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.kinds.disk.manifest import build_disk
from vmflow.kube.kinds.disk.plan import plan_disk
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict
from vmflow.kube.kinds.replicaset.plan import plan_replica_set
from vmflow.kube.kinds.replicaset.resource import ReplicaSet
from vmflow.kube.kinds.vm.live_changes import volumes_verdict
from vmflow.kube.kinds.vm.plan import plan_vm
from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.kube.kinds.vm.status import SeenVm, vm_verdict
from vmflow.kube.kinds.workload.status import Fleet
from vmflow.specs import KubevirtDvSpec, KubevirtRsSpec, KubevirtVmSpec

ROOT_DISK = {"name": "root", "disk": {"bus": "virtio"}, "volume": {"containerDisk": {"image": "registry.test/web:1"}}}
PLUGGED = {"name": "hp", "disk": {"bus": "scsi"}, "volume": {"dataVolume": {"name": "hp", "hotpluggable": True}}}
IMAGE = {"http": {"url": "http://127.0.0.1:1/a.img"}}


def named_as(obj):
    return {key: obj["metadata"][key] for key in ("name", "namespace")}


def seen_disk(case):
    return SeenDisk(recorded(case).get("pvc"), recorded(case).get("dv"))


def seen_vm(case):
    return SeenVm(recorded(case)["vm"], recorded(case).get("vmi"))


@pytest.mark.parametrize(
    ("case", "state", "words"),
    [
        ("xsnap", "fault", "CloneValidationFailed: The clone doesn't meet the validation requirements: target"),
        ("fail-clone-arch", "fault", "Source contentType (kubevirt) and target contentType (archive) do not match"),
        ("fail-cqprime", "fault", "ErrCreatingPVCPrime: persistentvolumeclaims"),
        ("fail-inuse", "fault", "CloneSourceInUse: pod f1/virt-launcher-busy-mv7hv using PersistentVolumeClaim"),
        ("fail-cinuse", "fault", "CloneSourceInUse: pod f1/virt-launcher-busy-mv7hv using PersistentVolumeClaim"),
        ("orphaned-csi-clone", "ready", ""),
        ("after-inplace", "ready", ""),
    ],
)
def test_how_a_disk_stands(case, state, words):
    disk = seen_disk(case)
    verdict, suspect = disk_verdict(disk, Attempts()), disk.related()
    found = verdict.state, verdict.reason
    if verdict.state == "waiting":
        cause = best_cause(suspect, suspect.objects, recorded(case)["events"])
        found = "fault" if cause.is_fault else "waiting", cause.text
    assert found[0] == state and words in found[1]


@pytest.mark.parametrize("case", ["fail-inuse", "fail-cinuse"])
def test_the_warnings_of_any_healthy_clone_are_no_cause(case):
    suspect = seen_disk(case).related()
    events = [each for each in recorded(case)["events"] if each["reason"] != "CloneSourceInUse"]
    assert any(each["type"] == "Warning" for each in events)
    assert best_cause(suspect, suspect.objects, events) is None


@pytest.mark.parametrize(
    ("case", "state", "words", "restart"),
    [
        ("restart-cores", "ready", "", None),
        ("restart-itdown", "ready", "", None),
        ("restart-pref", "ready", "", None),
        ("restart-addtpl", "ready", "", "a non-live-updatable field"),
        ("restart-swap", "ready", "", "a non-live-updatable field"),
        ("live-sock-up", "fault", "has 2 of its 4 CPUs; that takes a live migration, and none has begun", None),
        ("live-sock-rwo", "ready", "", "has 2 of its 4 CPUs, and cannot migrate to get that (DisksNotLiveMigratable"),
        ("live-hot", "waiting", "volume hp is not in the guest yet: Bound: PVCNotReady", None),
        ("template-cross-clone", "fault", "it is the VM's service account that clones", None),
    ],
)
def test_how_a_vm_stands(case, state, words, restart):
    seen = seen_vm(case)
    verdict = vm_verdict(seen, "running")
    assert verdict.state == state and words in verdict.reason
    assert restart in seen.why_restart if restart else seen.why_restart is None


@pytest.mark.parametrize("case", ["restart-addtpl", "restart-swap"])
def test_a_new_disk_needs_a_restart_before_kubevirt_has_said_so(case):
    seen = seen_vm(case)
    seen.vm["status"]["conditions"].pop()
    assert "does not have the disk" in seen.why_restart


def test_a_volume_that_is_ready_in_the_guest_is_in_effect():
    vmi = recorded("hotplug")["vmi"]
    assert volumes_verdict({"spec": {"template": vmi}}, vmi, (), awaits_restart=False).ready


def domain(**fields):
    return {"spec": {"domain": fields}}


def before_its_edit(case, **fields):
    """The VM of a case of live change, at the size that its guest has."""
    vm, vmi = (recorded(case)[key] for key in ("vm", "vmi"))
    settled = {"status": {"observedGeneration": 2, "conditions": vmi["status"]["conditions"][:-1]}}
    vm = overlaid(overlaid(vm, settled), {"spec": {"template": domain(cpu={"sockets": 2})}})
    return SeenVm(vm, overlaid(overlaid(vmi, settled), domain(cpu={"sockets": 2})), **fields)


@pytest.mark.parametrize(
    ("case", "options", "needs_restart"),
    [
        ("live-sock-up", domain(cpu={"sockets": 4}), False),
        ("live-sock-up", domain(memory={"guest": "4Gi"}), False),
        ("live-sock-up", {"spec": {"nodeSelector": {"zone": "a"}}}, False),
        ("live-sock-up", {"disks": [ROOT_DISK, PLUGGED]}, False),
        ("live-sock-up", domain(cpu={"sockets": 1}), True),
        ("live-sock-up", domain(cpu={"sockets": 9}), True),
        ("live-sock-up", domain(memory={"guest": "1Gi"}), True),
        ("live-sock-up", domain(memory={"guest": "9Gi"}), True),
        ("live-sock-up", {"cpu_cores": 2}, True),
        ("live-sock-up", {"memory": "3Gi"}, False),
        ("live-sock-up", {"cloud_init_nocloud": {"userData": "#cloud-config"}}, True),
        ("live-sock-up", {"disks": [ROOT_DISK, {**PLUGGED, "volume": {"dataVolume": {"name": "hp"}}}]}, True),
        ("live-sock-rwo", domain(cpu={"sockets": 4}), True),
        ("live-sock-rwo", domain(memory={"guest": "4Gi"}), True),
        ("live-sock-rwo", {"spec": {"nodeSelector": {"zone": "a"}}}, False),
    ],
)
def test_which_edits_take_a_restart(case, options, needs_restart):
    seen = before_its_edit(case)
    spec = KubevirtVmSpec.parse({**named_as(seen.vm), **options})
    plan = plan_vm(spec, VirtualMachine.build(spec, seen.vm)[0], seen)
    assert (plan.action, plan.needs_restart) == ("update", needs_restart)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("orphaned-csi-clone", {"cdi_source": {"pvc": {"name": "gold"}}}),
        ("after-inplace", {"cdi_source": IMAGE, "storage_class_name": "csi"}),
    ],
)
def test_a_filled_disk_is_unchanged(case, options):
    disk = seen_disk(case)
    spec = KubevirtDvSpec.parse({**named_as(disk.main), "size": "1Gi", **options})
    assert plan_disk(spec, build_disk(spec), disk, bind_now=False).stages == []


MANY_OPTIONS = {
    "memory": "1024Mi",
    "memory_limit": "2Gi",
    "cpu_cores": 2,
    "cpu_shares": "1000m",
    "cpu_model": "Haswell",
    "bootloader": "efi",
    "headless": True,
    "hugepage_size": "2Mi",
    "tablets": [{"name": "t"}],
    "interfaces": [{"name": "default", "masquerade": {}, "network": {"pod": {}}}],
    "node_affinity": {"hard": [{"term": {"match_expressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}}]},
}


def test_the_defaults_of_the_webhooks_are_no_difference():
    vm, replica_set = recorded("vm-all")["vm"], recorded("rs-all")["rs"]
    spec = KubevirtVmSpec.parse({**named_as(vm), **MANY_OPTIONS})
    assert plan_vm(spec, VirtualMachine.build(spec, vm)[0], SeenVm(vm)).changes == []
    spec = KubevirtRsSpec.parse({**named_as(replica_set), **MANY_OPTIONS})
    wanted = ReplicaSet.build(spec, replica_set)[0]
    assert plan_replica_set(spec, wanted, Fleet(replica_set), {}, secret_is_missing=False).changes == []
