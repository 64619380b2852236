"""k8s_scale, against the real workload controllers and the KubeVirt stand-ins."""

import uuid

import pytest
from support.clock import gives_up, times_out
from support.runs import apply_step, fail, succeed, watched
from support.standins import SETS, VMIS, VMS, guest, replica_set
from support.waiting import eventually

from vmflow.flows import k8s_scale
from vmflow.sandbox.faults import Reply


def pods(name):
    spec = {"containers": [{"name": "main", "image": "example/web:1"}]}
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def workload(kind, name="web", replicas=0):
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pods(name)}
    match kind:
        case "StatefulSet":
            spec["podManagementPolicy"] = "Parallel"
        case "ReplicationController":
            spec["selector"] = {"app": name}
        case "Job":
            spec = {"parallelism": replicas, "completions": 10, "template": pods(name)}
            spec["template"]["spec"]["restartPolicy"] = "Never"
        case "VirtualMachineInstanceReplicaSet":
            return replica_set(replicas)
        case "VirtualMachinePool":
            vm = {"runStrategy": "Always", "template": {"spec": guest()}}
            spec["virtualMachineTemplate"] = {"metadata": spec.pop("template")["metadata"], "spec": vm}
    return {"metadata": {"name": name, "labels": {"tier": "front"}}, "spec": spec}


def scale(kube, replicas, kind="Deployment", **options):
    return {"kind": kind, "name": "web", "namespace": kube.namespace, "replicas": replicas, **options}


def replicas_of(kube, name="web"):
    return kube.get("deployments", name)["spec"]["replicas"]


@pytest.mark.parametrize(
    ("kind", "members"),
    [
        ("Deployment", "pods"),
        ("StatefulSet", "pods"),
        pytest.param("ReplicaSet", "pods", marks=pytest.mark.slow),
        pytest.param("ReplicationController", "pods", marks=pytest.mark.slow),
        ("Job", "pods"),
        ("VirtualMachineInstanceReplicaSet", VMIS),
        ("VirtualMachinePool", VMS),
    ],
)
async def test_each_kind_scales_up_and_is_down_only_when_the_surplus_is_gone(kube, kind, members):
    kube.create(f"{kind.lower()}s", workload(kind))

    up = await succeed(k8s_scale, scale(kube, 3, kind.upper()))
    if kind == "Job":
        kube.wait_until("jobs", "web", lambda job: job["status"]["ready"] == 3)
    else:
        assert up.outputs["ready_replicas"] == len(kube.list(members)) == 3

    kube.forget_requests()
    assert (await apply_step("k8s_scale", scale(kube, 3, kind))).status == "unchanged"
    assert kube.writes() == []

    for count in (1, 0):
        kube.tune(hold_termination=True)
        spec = scale(kube, count, kind)
        going = "left" if kind == "Job" else "still to go"
        async with watched(succeed(k8s_scale, spec)) as (run, listener):
            await listener.hears(going, run)
            await times_out(going, apply_step("k8s_scale", spec))
            kube.tune(hold_termination=False)
            assert (await run).status == "changed"
        assert len([each for each in kube.list(members) if each["status"].get("phase") != "Failed"]) == count


async def test_any_kind_with_a_scale_subresource_can_be_scaled(kube, cluster_client):
    kind = f"Herd{uuid.uuid4().hex[:8]}"
    group = f"{kind.lower()}.example.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    subresources = {"scale": {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": subresources}
    names = {"plural": "herds", "kind": kind}
    definition = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    kube.create("customresourcedefinitions", {"metadata": {"name": f"herds.{group}"}, "spec": definition})
    herds = f"/apis/{group}/v1/namespaces/{kube.namespace}/herds"
    herd = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "web"}, "spec": {"size": 1}}
    eventually(lambda: group in cluster_client.get("/apis").text and cluster_client.post(herds, json=herd).is_success)

    async with watched(succeed(k8s_scale, scale(kube, 4, kind.lower(), wait_sleep=0.1))) as (run, listener):
        await listener.hears("0 of 4 ready", run)
        merge = {"Content-Type": "application/merge-patch+json"}
        assert (
            cluster_client.patch(f"{herds}/web", json={"status": {"size": 4}}, headers=merge).json()["spec"]["size"]
            == 4
        )
        assert (await run).outputs["ready_replicas"] == 4

    herd = {**herd, "metadata": {"name": "uncounted", "labels": {"a": "b"}}, "spec": {}}
    cluster_client.post(herds, json=herd)
    spec = {**scale(kube, 1, kind, api_version=f"{group}/v1"), "name": None, "label_selectors": ["a=b"]}
    assert "no count" in (await apply_step("k8s_scale", spec)).error
    assert "uncounted was passed over" in (await apply_step("k8s_scale", {**spec, "continue_on_error": True})).notes[1]
    kube.delete("customresourcedefinitions", f"herds.{group}")


@pytest.mark.main_scenario
async def test_a_precondition_is_a_true_compare_and_set(kube, proxy):
    kube.create("deployments", workload("Deployment", replicas=1))
    connection = {"kubeconfig": str(proxy.kubeconfig)}

    def somebody_gets_in_first(_):
        kube.patch("deployments", "web", {"spec": {"replicas": 2}})

    proxy.inject(Reply(500), "PATCH", when=somebody_gets_in_first)
    step = await apply_step("k8s_scale", scale(kube, 0, current_replicas=1), connection)
    assert (step.status, replicas_of(kube), "current_replicas" in step.notes[0]) == ("unchanged", 2, True)

    assert (await apply_step("k8s_scale", scale(kube, 0, current_replicas=2))).status == "changed"


async def test_label_selectors_scale_every_match(kube):
    for name in ("a", "b", "c"):
        kube.create("deployments", workload("Deployment", name))
    kube.patch("deployments", "c", {"metadata": {"labels": {"tier": "back"}}})

    step = await succeed(k8s_scale, {**scale(kube, 1), "name": None, "label_selectors": ["tier in (front)", "!x"]})

    assert [(each["name"], each["ready_replicas"]) for each in step.outputs["results"]] == [("a", 1), ("b", 1)]
    assert replicas_of(kube, "c") == 0


async def test_a_manifest_names_the_object_from_a_file_or_inline(kube, tmp_path):
    live = kube.create("deployments", workload("Deployment"))
    path = tmp_path / "web.yaml"
    path.write_text(
        f"apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web, namespace: {kube.namespace}}}\n---\n"
    )

    await apply_step("k8s_scale", {"src": str(path), "replicas": 1, "wait": False})
    assert replicas_of(kube) == 1
    await apply_step("k8s_scale", {"definition": live, "replicas": 2, "wait": False})
    assert replicas_of(kube) == 2


async def test_kubevirts_stock_roles_are_enough_though_they_lack_the_scale_subresource(kube):
    kube.create(SETS, replica_set(0))
    rule = {"apiGroups": ["kubevirt.io"], "resources": [SETS, VMIS], "verbs": ["get", "list", "watch", "patch"]}
    connection = {"kubeconfig": str(kube.service_account_kubeconfig([rule]))}

    step = await apply_step("k8s_scale", scale(kube, 1, "VirtualMachineInstanceReplicaSet"), connection)

    assert step.outputs["ready_replicas"] == 1


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
async def test_pods_that_a_quota_refuses_fail_with_its_text(kube, kind):
    kube.create("resourcequotas", {"metadata": {"name": "few"}, "spec": {"hard": {"pods": "0"}}})
    kube.wait_until("resourcequotas", "few", lambda quota: quota["status"]["used"])
    kube.create(f"{kind.lower()}s", workload(kind))

    await gives_up("exceeded quota: few", apply_step("k8s_scale", scale(kube, 1, kind)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "there is no Deployment"),
        ({"kind": "Deploymnet"}, "did you mean deployment?"),
        ({"kind": "ControllerRevision"}, "has no replicas to scale"),
        ({"api_version": "extensions/v1beta1"}, "write apps/v1, or leave it out"),
    ],
)
async def test_what_cannot_be_scaled_is_refused_with_the_remedy(kube, options, message):
    assert message in (await fail(k8s_scale, {**scale(kube, 1), **options})).error
    assert kube.writes() == []
