"""From each state of a replica set, what each wish leads to."""

import pytest
from support.runs import container_disk, web_set
from support.standins import guest, replica_set
from support.states import counted_set, live, member

from vmflow.core.marks import TEMPLATE_HASH
from vmflow.kube.kinds.replicaset.plan import plan_replica_set
from vmflow.kube.kinds.replicaset.resource import ReplicaSet
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec
from vmflow.kube.kinds.replicaset.status import batch_verdict
from vmflow.kube.kinds.workload.status import Fleet
from vmflow.kube.objects import VMI_SETS

WAIT = "wait_for_replicas"
SETTLED = Fleet(counted_set(1), [member()])
BEHIND = Fleet(counted_set(1), [member(**{TEMPLATE_HASH: "old"})])


def planned(fleet, secret_is_missing=False, **options):
    spec = KubevirtRsSpec.parse(web_set("vms", **options))
    return plan_replica_set(
        spec, ReplicaSet.build(spec, fleet.owner)[0], fleet, {}, secret_is_missing=secret_is_missing
    )


def plan_set(existing, **options):
    return planned(Fleet(live(VMI_SETS, existing)), **options)


@pytest.mark.parametrize(
    ("fleet", "wish", "action", "stages", "needs_restart"),
    [
        (Fleet(None), {}, "create", ["apply", WAIT], False),
        (SETTLED, {}, "none", [], False),
        (SETTLED, {"headless": False}, "none", [], False),
        (SETTLED, {"secret_is_missing": True}, "update", ["apply", WAIT], False),
        (SETTLED, {"replicas": 2, "allow_restart": True}, "update", ["apply", WAIT], False),
        (SETTLED, {"replicas": 0, "wait": False}, "update", ["apply"], False),
        (SETTLED, {"memory": "1Gi"}, "update", ["apply", WAIT], True),
        (SETTLED, {"memory": "1Gi", "allow_restart": True}, "update", ["apply", "roll", WAIT], True),
        (SETTLED, {"memory": "1Gi", "replicas": 0}, "update", ["apply", WAIT], False),
        (BEHIND, {}, "none", [], True),
        (BEHIND, {"allow_restart": True}, "update", ["roll", WAIT], True),
        (Fleet(counted_set(1)), {}, "none", [WAIT], False),
        (Fleet(counted_set(0), [member()]), {"replicas": 0}, "none", [WAIT], False),
    ],
)
def test_transition(fleet, wish, action, stages, needs_restart):
    plan = planned(fleet, **wish)
    assert (plan.action, plan.stages, plan.needs_restart) == (action, stages, needs_restart)
    assert bool(plan.pending) == (needs_restart and "roll" not in stages)


def test_scaling_a_set_that_another_tool_made_does_not_stamp_its_template():
    plan = planned(SETTLED, replicas=2, allow_restart=True)
    assert [change.field for change in plan.changes] == ["replicas"]
    assert plan.desired["spec"]["template"]["metadata"]["labels"] == {"app": "web"}


def test_an_annotation_that_holds_cloud_init_is_hidden_in_a_diff():
    key = "kubectl.kubernetes.io/last-applied-configuration"
    existing = replica_set()
    existing["metadata"]["annotations"] = {key: '{"userData": "password: tuna"}', "a": "b"}

    (change,) = plan_set(existing, definition={"metadata": {"annotations": {key: None}}}).changes

    assert change.before == "(hidden)"


def test_no_guest_of_a_paused_set_goes_in_a_roll():
    paused = live(VMI_SETS, replica_set(1, paused=True))
    paused["spec"]["template"]["metadata"]["labels"]["vmflow.io/template-hash"] = "new"

    verdict = batch_verdict(Fleet(paused, [member()]), 1)

    assert (verdict.state, "paused" in verdict.reason) == ("failed", True)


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
