"""The kubelet and KubeVirt's controllers do what the real ones were seen to do."""

import httpx
import pytest
from starlette.applications import Starlette
from support.standins import SETS, VMIS, VMS, condition, data_volume, guest, in_phase, machine, replica_set, with_reason
from support.waiting import eventually

from vmflow.sandbox.proxy import Reply
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.guests.power import Power


def ready(count):
    return lambda obj: obj["status"]["readyReplicas"] == count


def shows(status):
    return lambda vm: vm["status"]["printableStatus"] == status


def power_path(kube, action):
    return f"/apis/subresources.kubevirt.io/v1/namespaces/{kube.namespace}/virtualmachines/db/{action}"


def power(kube, action):
    return kube.http.put(power_path(kube, action)).status_code


def settled(kube, status):
    return kube.wait_until(VMS, "db", lambda vm: shows(status)(vm) and "stateChangeRequests" not in vm["status"])


@pytest.mark.parametrize("plural", ["deployments", "statefulsets", "jobs"])
def test_pods_become_ready_and_linger_while_termination_is_held(kube, plural):
    kube.tune(hold_termination=True)
    labels, is_job = {"app": "web"}, plural == "jobs"
    pod = {"containers": [{"name": "web", "image": "web"}], "restartPolicy": "Never" if is_job else "Always"}
    size, counter = ("parallelism", "ready") if is_job else ("replicas", "readyReplicas")
    spec = {size: 2, "template": {"metadata": {"labels": labels}, "spec": pod}}
    kube.create(
        plural, {"metadata": {"name": "web"}, "spec": spec if is_job else spec | {"selector": {"matchLabels": labels}}}
    )
    kube.wait_until(plural, "web", lambda workload: workload["status"][counter] == 2)
    kube.patch(plural, "web", {"spec": {size: 1}})
    eventually(lambda: any("deletionTimestamp" in each["metadata"] for each in kube.list("pods")), "a terminating pod")
    kube.tune(hold_termination=False)
    eventually(lambda: len(kube.names("pods")) == 1, "the surplus pod to go")


def test_a_replica_set_is_normalised_and_stops_counting_guests_that_still_exist(kube):
    kube.tune(hold_termination=True)
    kube.create(SETS, replica_set(3, guest(domain={"resources": {"requests": {"memory": "1024Mi", "cpu": "1000m"}}})))
    stored = kube.wait_until(SETS, "web", ready(3))
    assert stored["spec"]["template"]["spec"]["domain"]["resources"]["requests"] == {"memory": "1Gi", "cpu": "1"}
    assert (stored["metadata"]["generation"], len(stored["metadata"]["annotations"])) == (2, 2)
    kube.patch(SETS, "web", {"spec": {"replicas": 1}}, "scale")
    kube.wait_until(SETS, "web", ready(1))
    assert sorted("deletionTimestamp" in vmi["metadata"] for vmi in kube.list(VMIS)) == [False, True, True]
    kube.patch(SETS, "web", {"spec": {"replicas": 0}})
    kube.wait_until(SETS, "web", lambda each: each["status"] == {"labelSelector": "app=web"})
    assert len(kube.names(VMIS)) == 3
    kube.tune(hold_termination=False)
    eventually(lambda: not kube.names(VMIS), "the guests to go")


def test_a_quota_shows_as_a_replica_failure_until_it_is_lifted(kube):
    hard = {"count/virtualmachineinstances.kubevirt.io": "1"}
    kube.create("resourcequotas", {"metadata": {"name": "guests"}, "spec": {"hard": hard}})
    kube.wait_until("resourcequotas", "guests", lambda quota: quota["status"]["used"])
    kube.create(SETS, replica_set(2))
    failing = kube.wait_until(SETS, "web", lambda each: ready(1)(each) and condition(each, "ReplicaFailure"))
    assert "exceeded quota: guests" in condition(failing, "ReplicaFailure")["message"]
    kube.delete("resourcequotas", "guests")
    assert "conditions" not in kube.wait_until(SETS, "web", ready(2))["status"]


def test_a_paused_set_adopts_but_creates_nothing_and_later_replaces_an_ended_guest(kube):
    kube.create(VMIS, {"metadata": {"name": "stray", "labels": {"app": "web"}}, "spec": guest()})
    kube.create(SETS, replica_set(2, paused=True))
    assert condition(kube.wait_until(SETS, "web", ready(1)), "ReplicaPaused")["reason"] == "Paused"
    assert kube.names(VMIS) == ["stray"]
    kube.patch(VMIS, "stray", {"status": {"phase": "Failed"}})
    kube.patch(SETS, "web", {"spec": {"paused": False}})
    kube.wait_until_gone(VMIS, "stray")
    kube.wait_until(SETS, "web", ready(2))


def test_a_guest_that_cannot_start_says_why(kube):
    kube.create(VMIS, {"metadata": {"name": "image"}, "spec": guest({"containerDisk": {"image": "missing"}})})
    kube.create(
        VMIS, {"metadata": {"name": "claim"}, "spec": guest({"persistentVolumeClaim": {"claimName": "absent"}})}
    )
    settings = {"sandbox.vmflow.io/settings": '{"unschedulable": true}'}
    kube.create(VMIS, {"metadata": {"name": "node", "annotations": settings}, "spec": guest()})
    kube.wait_until(VMIS, "image", with_reason("Synchronized", "ImagePullBackOff"))
    kube.wait_until(VMIS, "claim", with_reason("Synchronized", "FailedPvcNotFound"))
    kube.wait_until(VMIS, "node", with_reason("PodScheduled", "Unschedulable"))


def test_a_guest_has_a_link_local_address_before_a_usable_one(kube):
    kube.tune(address_seconds=None)
    kube.create(VMIS, {"metadata": {"name": "db"}, "spec": guest()})
    kube.wait_until(VMIS, "db", lambda vmi: vmi["status"]["interfaces"][0]["ipAddress"].startswith("fe80:"))
    kube.tune(address_seconds=0)
    kube.wait_until(VMIS, "db", lambda vmi: vmi["status"]["interfaces"][0]["ipAddress"].startswith("10."))
    kube.wait_until(VMIS, "db", lambda vmi: condition(vmi, "AgentConnected"))


def test_no_hold_keeps_a_deleted_namespace_s_guests(kube):
    kube.tune(hold_termination=True, hold_controller=True)
    kube.create(VMIS, {"metadata": {"name": "db"}, "spec": guest()})
    kube.delete(VMIS, "db")
    kube.delete("namespaces", kube.namespace)
    kube.wait_until_gone(VMIS, "db")


def test_a_machine_is_the_first_consumer_of_its_disk_and_takes_it_along_when_deleted(kube):
    kube.tune(hold_import=True)
    disks = [data_volume("root", storageClassName="local")]
    kube.create(VMS, machine(spec=guest({"dataVolume": {"name": "root"}}), dataVolumeTemplates=disks))
    kube.wait_until("datavolumes", "root", in_phase("ImportInProgress"))
    kube.wait_until(VMS, "db", shows("Provisioning"))
    assert kube.get(VMIS, "db")["status"]["phase"] == "Pending"
    kube.tune(hold_import=False)
    kube.wait_until(VMS, "db", lambda vm: vm["status"]["ready"])
    kube.delete(VMS, "db")
    kube.wait_until_gone(VMS, "db")
    kube.wait_until_gone("datavolumes", "root")


def test_a_template_change_waits_for_a_restart(kube):
    created = kube.create(VMS, machine())
    assert created["spec"]["template"]["spec"]["domain"]["firmware"].keys() == {"uuid", "serial"}
    settled(kube, "Running")
    first = kube.get(VMIS, "db")["metadata"]["uid"]
    changed = kube.patch(VMS, "db", {"spec": {"template": {"spec": {"domain": {"cpu": {"cores": 2}}}}}})
    status = kube.wait_until(VMS, "db", lambda vm: condition(vm, "RestartRequired"))["status"]
    assert status["observedGeneration"] < status["desiredGeneration"] == changed["metadata"]["generation"]
    kube.tune(hold_termination=True)
    assert [power(kube, "restart"), power(kube, "restart")] == [202, 500]
    kube.tune(hold_termination=False)
    status = settled(kube, "Running")["status"]
    assert kube.get(VMIS, "db")["metadata"]["uid"] != first
    assert status["observedGeneration"] == status["desiredGeneration"]
    assert "RestartRequired" not in [each["type"] for each in status["conditions"]]


@pytest.mark.parametrize(
    ("strategy", "stopped"), [("Always", "Halted"), ("Manual", "Manual"), ("RerunOnFailure", "RerunOnFailure")]
)
def test_stop_and_start_follow_the_run_strategy(kube, strategy, stopped):
    kube.create(VMS, machine(strategy))
    if strategy == "Manual":
        assert power(kube, "start") == 202
    settled(kube, "Running")
    assert [power(kube, "start"), power(kube, "stop")] == [409, 202]
    vm = settled(kube, "Stopped")
    assert (vm["spec"]["runStrategy"], condition(vm, "Ready")["reason"]) == (stopped, "VMINotExists")
    assert [power(kube, "stop"), power(kube, "restart"), power(kube, "start")] == [409, 409, 202]
    assert settled(kube, "Running")["spec"]["runStrategy"] == strategy


@pytest.mark.parametrize(("action", "option"), [("stop", "gracePeriod"), ("restart", "gracePeriodSeconds")])
async def test_a_guest_that_goes_while_its_grace_period_is_shortened_is_an_internal_error(kube, proxy, action, option):
    kube.create(VMS, machine())
    settled(kube, "Running")
    proxy.inject(Reply.kubernetes(404), "PATCH", f"/{VMIS}/db$")
    transport = httpx.ASGITransport(Starlette(routes=Power(Cluster(proxy.kubeconfig)).routes))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as virt_api:
        replies = [await virt_api.put(power_path(kube, action), json={option: 0}) for _ in range(2)]
    assert [reply.status_code for reply in replies] == [500, 202]


@pytest.mark.parametrize("strategy", ["Always", "RerunOnFailure"])
def test_a_guest_that_crashes_on_start_is_retried_with_back_off(kube, strategy):
    kube.tune(guest_crashes=True, crash_backoff_seconds=0)
    kube.create(VMS, machine(strategy))
    kube.wait_until(VMS, "db", lambda vm: vm["status"]["startFailure"]["consecutiveFailCount"] >= 2)
    kube.tune(crash_backoff_seconds=300)
    kube.wait_until(VMS, "db", lambda vm: shows("CrashLoopBackOff")(vm) and "created" not in vm["status"])


def test_a_pool_numbers_its_machines_and_scales(kube):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": machine()["spec"]}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "virtualMachineTemplate": template}
    kube.create("virtualmachinepools", {"metadata": {"name": "web"}, "spec": spec})
    kube.wait_until("virtualmachinepools", "web", ready(2))
    assert kube.names(VMS) == ["web-0", "web-1"]
    kube.patch("virtualmachinepools", "web", {"spec": {"replicas": 0}}, "scale")
    kube.wait_until("virtualmachinepools", "web", lambda pool: pool["status"] == {"labelSelector": "app=web"})
    assert kube.names(VMS) == []
