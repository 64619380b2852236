"""Planning and readiness, on states that real clusters reach and the stand-ins do not."""

from support.runs import container_disk, web_set
from support.standins import CDI, claim, data_volume, guest, replica_set

from vmflow.kube.kinds.disk.manifest import build_disk
from vmflow.kube.kinds.disk.plan import plan_disk
from vmflow.kube.kinds.disk.spec import KubevirtPvcSpec
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict
from vmflow.kube.kinds.replicaset.plan import plan_replica_set
from vmflow.kube.kinds.replicaset.resource import ReplicaSet
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec
from vmflow.kube.kinds.replicaset.status import batch_verdict
from vmflow.kube.kinds.workload.status import Fleet, fleet_verdict
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES, VM_POOLS, VMI_SETS

BOUND = {"phase": "Bound", "capacity": {"storage": "1Gi"}}


def live(api, manifest, **status):
    metadata = {**manifest["metadata"], "namespace": "vms", "uid": api.plural}
    return {**manifest, "apiVersion": api.version, "kind": api.kind, "metadata": metadata, "status": status}


def vmi(name="web1", condition=None):
    conditions = [condition or {"type": "Ready", "status": "True"}]
    return {"metadata": {"name": name, "labels": {"app": "web"}}, "status": {"conditions": conditions}}


def plan_claim(existing, **options):
    spec = KubevirtPvcSpec.parse({"name": "disk", "namespace": "vms", **options})
    return plan_disk(spec, build_disk(spec), SeenDisk(existing), bind_now=False)


def plan_set(existing, **options):
    spec, owner = KubevirtRsSpec.parse(web_set("vms", **options)), live(VMI_SETS, existing)
    return plan_replica_set(spec, ReplicaSet.build(spec, owner)[0], Fleet(owner), {}, secret_is_missing=False)


def test_an_annotation_that_holds_cloud_init_is_hidden_in_a_diff():
    key = "kubectl.kubernetes.io/last-applied-configuration"
    existing = replica_set()
    existing["metadata"]["annotations"] = {key: '{"userData": "password: tuna"}', "a": "b"}

    (change,) = plan_set(existing, definition={"metadata": {"annotations": {key: None}}}).changes

    assert change.before == "(hidden)"


def test_no_guest_of_a_paused_set_goes_in_a_roll():
    paused = live(VMI_SETS, replica_set(1, paused=True))
    paused["spec"]["template"]["metadata"]["labels"]["vmflow.io/template-hash"] = "new"

    verdict = batch_verdict(Fleet(paused, [vmi()]), 1)

    assert (verdict.state, "paused" in verdict.reason) == ("failed", True)


def test_a_size_that_no_volume_could_meet_can_be_lowered():
    plan = plan_claim(live(CLAIMS, claim("disk", {"vmflow.io/managed": "true"}, "10Ti"), phase="Pending"), size="10Gi")
    assert (plan.action, plan.loses_data) == ("replace", False)


def test_a_bound_claim_without_a_class_is_what_an_empty_class_asks_for():
    assert plan_claim(live(CLAIMS, claim("disk", volumeName="pv"), **BOUND), storage_class_name="").action == "none"


def test_the_order_of_volumes_is_no_difference():
    disks = [{"name": f"disk{n}", "disk": {}} for n in (1, 0)]
    image = container_disk("web:1")[0]["volume"]
    existing = replica_set(spec=guest(image, image, domain={"devices": {"disks": disks}}))
    assert plan_set(existing, disks=[{**disk, "volume": image} for disk in disks]).changes == []


def test_an_interface_that_was_left_to_the_clusters_binding_stays_so():
    spec = guest(domain={"devices": {"interfaces": [{"name": "a"}]}}, networks=[{"name": "a", "pod": {}}])
    assert plan_set(replica_set(spec=spec), interfaces=[{"name": "a", "network": {"pod": {}}}]).changes == []


def test_zero_values_that_kubevirt_drops_are_no_difference():
    probe, toleration = {"tcpSocket": {"port": 22}}, {"key": "gpu"}
    existing = replica_set(spec=guest(readinessProbe=probe, tolerations=[toleration]))
    given = {"readinessProbe": {**probe, "initialDelaySeconds": 0}, "tolerations": [{**toleration, "value": ""}]}
    given |= {"nodeSelector": {}, "domain": {"resources": {"limits": {}}}}
    assert plan_set(existing, definition={"spec": {"template": {"spec": given}}}).changes == []


def test_a_finished_data_volume_without_its_claim_is_not_ready():
    seen = SeenDisk(volume=live(DATA_VOLUMES, data_volume("disk"), phase="Succeeded", claimName="disk"))
    assert not disk_verdict(seen, Attempts()).ready


def test_a_bare_clone_from_another_namespace_fails_at_once():
    hung = claim("disk", {"k8s.io/CloneRequest": "images/golden", f"{CDI}pod.phase": "Running"})
    verdict = disk_verdict(SeenDisk(live(CLAIMS, hung, **BOUND)), Attempts())
    assert (verdict.state, "another namespace" in verdict.reason) == ("failed", True)


def test_whatever_keeps_kubevirt_from_synchronising_a_guest_is_a_fault():
    stuck = vmi(condition={"type": "Synchronized", "status": "False", "reason": "Other", "message": "no disk.img"})
    verdict = fleet_verdict(Fleet(live(VMI_SETS, replica_set(1)), [stuck]), 1)
    assert (verdict.state, verdict.reason) == ("fault", "0 of 1 ready: web1: Other: no disk.img")


def test_a_pool_that_removes_no_running_vm_says_so():
    pool = live(VM_POOLS, {"metadata": {"name": "web"}, "spec": {"replicas": 0, "scaleInStrategy": {"unmanaged": {}}}})
    verdict = fleet_verdict(Fleet(pool, [vmi()]), 0)
    assert (verdict.state, "scaleInStrategy" in verdict.reason) == ("fault", True)
