"""The shipped roles, enforced by the real API server."""

from importlib.resources import files

import pytest
from ruamel.yaml import YAML
from support.disk_world import template, vm
from support.nodes import Nodes
from support.power import add_machine, add_pool, add_set, switch, wait_until_up
from support.snapshots import CONSENT, restore, snapshot

from vmflow.engine.run import Run
from vmflow.engine.sessions import Vault
from vmflow.operations.doctor.connections import examine
from vmflow.pipeline.load import load_pipeline

ROLES = {
    path.name.removesuffix(".yaml"): YAML(typ="safe").load(path.read_text())
    for path in (files("vmflow.deployments") / "rbac").iterdir()
}
GUEST = {"memory": "64Mi", "disks": [{"name": "root", "volume": {"containerDisk": {"image": "example/web:1"}}}]}
PODS = {"metadata": {"labels": {"app": "pods"}}, "spec": {"containers": [{"name": "app", "image": "example/app:1"}]}}
LONG_CLOUD_INIT = {"userData": "#cloud-config\n" + "# filler\n" * 400}


def account(kube, role):
    return kube.service_account_kubeconfig(ROLES[role]["rules"], ROLES["cluster"]["rules"], name=role)


async def run(kubeconfig, kube, steps, *, dry_run=False, **flags):
    document = {
        "connections": {"kubernetes": {"kubeconfig": str(kubeconfig)}},
        "defaults": {"namespace": kube.namespace},
    }
    async with Run(load_pipeline(document | {"steps": steps}), **flags) as opened:
        return await (opened.plan() if dry_run else opened.apply())


def everything(library, image, changed=False):
    """Every kind. Once `changed`, each step has an update to make."""
    note = {"labels": {"round": "2" if changed else "1"}}
    guest = GUEST | {"memory": "96Mi" if changed else "64Mi", "cloud_init_nocloud": LONG_CLOUD_INIT}
    web = {"name": "web", "labels": {"app": "web"}, "selector": {"matchLabels": {"app": "web"}}}
    clone = {"pvc": {"namespace": library.namespace, "name": "golden"}}
    return {
        "claim": {"kubevirt_pvc": {"name": "claim", "size": "1Gi", "force": True, **note}},
        "clone": {"kubevirt_dv": {"name": "clone", "size": "2Gi", "cdi_source": clone, **note}},
        "upload": {
            "kubevirt_dv": {"name": "up", "size": "1Gi", "cdi_source": {"upload": {"path": str(image)}}, **note}
        },
        "web": {"kubevirt_rs": web | guest},
        "db": {"kubevirt_vm": {"name": "db", "run_strategy": "Manual", "state": "started", **guest}},
        "pods": {"k8s_scale": {"kind": "Deployment", "name": "pods", "replicas": 0 if changed else 1}},
    }


@pytest.fixture
async def library(kube, new_kube):
    """Another namespace, with a disk that the account `apply` may clone."""
    library = new_kube()
    golden = {"kubevirt_dv": {"name": "golden", "size": "1Gi", "cdi_source": {"blank": True}}}
    assert (await run(library.kubeconfig(), library, {"golden": golden})).ok
    role = library.create("roles", ROLES["clone-source"])["metadata"]["name"]
    subject = {"kind": "ServiceAccount", "name": "apply", "namespace": kube.namespace}
    binding = {"metadata": {"name": role}, "roleRef": {"kind": "Role", "name": role}, "subjects": [subject]}
    library.create("rolebindings", binding)
    spec = {"replicas": 0, "selector": {"matchLabels": {"app": "pods"}}, "template": PODS}
    kube.create("deployments", {"metadata": {"name": "pods"}, "spec": spec})
    return library


async def test_one_role_plans_and_cannot_apply_and_the_other_applies_and_destroys(kube, library, tmp_path):
    image = tmp_path / "disk.img"
    image.write_bytes(bytes(4096))
    planner, applier = account(kube, "plan"), account(kube, "apply")
    steps = everything(library, image)

    plan = await run(planner, kube, steps, dry_run=True)
    assert {step.status for step in plan.steps.values()} == {"changed"}
    refused = await run(planner, kube, steps)
    assert [key for key, step in refused.steps.items() if "denied the request" not in (step.error or "")] == []

    kube.forget_requests()
    for change in (steps, everything(library, image, changed=True)):
        result = await run(applier, kube, change, allow_restart=True)
        assert {key: step.error or step.status for key, step in result.steps.items()} == dict.fromkeys(steps, "changed")
    stopped = await run(applier, kube, {"db": {"kubevirt_vm": {"name": "db", "state": "stopped"}}})
    assert (stopped.ok, stopped.changed) == (True, True)
    assert [request for request in kube.requests() if request.code == 403] == []

    plan = await run(planner, kube, change, dry_run=True)
    assert [key for key, step in plan.steps.items() if step.status != "unchanged"] == ["db"]

    assert (await run(applier, kube, steps, destroy=True, allow_data_loss=True)).ok
    assert (
        kube.names("persistentvolumeclaims")
        == kube.names("virtualmachines")
        == kube.names("virtualmachineinstances")
        == []
    )


async def test_the_applying_role_keeps_office_hours_and_scales_a_pool(kube, monkeypatch):
    add_machine(kube, "db")
    add_set(kube, "web", 1)
    add_pool(kube, "workers", 1)
    wait_until_up(kube, 3)
    applier = account(kube, "apply")
    monkeypatch.setenv("KUBECONFIG", str(applier))

    for action, guests in (("stop", 0), ("start", 3)):
        result = await switch(action, namespaces=[kube.namespace], selector="env=dev")
        assert [step.error or step.status for step in result.steps.values()] == ["changed"] * 3
        assert len(kube.names("virtualmachineinstances")) == guests
    scaled = await run(
        applier, kube, {"pool": {"k8s_scale": {"kind": "VirtualMachinePool", "name": "workers", "replicas": 2}}}
    )
    assert (scaled.ok, len(kube.names("virtualmachines"))) == (True, 3)


def test_the_applying_role_holds_all_of_the_planning_one_which_only_reads():
    assert all(rule in ROLES["apply"]["rules"] for rule in ROLES["plan"]["rules"])
    for rule in [*ROLES["plan"]["rules"], *ROLES["cluster"]["rules"]]:
        assert set(rule["verbs"]) <= {"get", "list", "watch"}
        assert "secrets" not in rule["resources"]
    assert "*" not in str(ROLES)


async def test_a_login_that_may_not_restore_begins_no_change_that_counts_on_a_rollback(kube):
    options = {"data_volume_templates": [template("root")], "wait_for": "agent"}
    rules = [
        rule | {"resources": [each for each in rule["resources"] if each != "virtualmachinerestores"] or ["none"]}
        for rule in ROLES["apply"]["rules"]
    ]
    reading = {
        "apiGroups": ["snapshot.kubevirt.io"],
        "resources": ["virtualmachinerestores"],
        "verbs": ["get", "list", "watch"],
    }
    login = kube.service_account_kubeconfig(cluster_rules=[*rules, reading])
    assert (await run(login, kube, {"db": vm("db", "root", **options)})).ok
    kube.forget_requests()

    guarded = vm("db", "root", **options, memory="128Mi", snapshot_before_change=True, rollback_on_failure=True)
    step = (await run(login, kube, {"db": guarded}, **CONSENT)).steps["db"]

    assert ("virtualmachinerestores" in step.error, kube.names("virtualmachinesnapshots")) == (True, [])


async def test_the_roles_and_the_doctor_cover_snapshots_restores_and_an_evacuation(kube, monkeypatch):
    applier = account(kube, "apply")
    machine = vm(
        "db",
        "root",
        data_volume_templates=[template("root")],
        snapshot_before_change=True,
        rollback_on_failure=True,
        wait_for="agent",
    )
    steps = {"db": machine, "before": snapshot(), "undo": restore()}
    assert (await run(applier, kube, steps, **CONSENT)).ok
    planner = account(kube, "plan")
    assert not (await run(planner, kube, steps, dry_run=True)).changed
    for login, lacks in ((applier, False), (planner, True)):
        monkeypatch.setenv("KUBECONFIG", str(login))
        findings = await examine(
            load_pipeline({"defaults": {"namespace": kube.namespace}, "steps": steps}), Vault(), 60
        )
        failures = " ".join(each.detail for each in findings if each.status == "failed")
        assert ("create, delete virtualmachinerestores" in failures, bool(failures)) == (lacks, lacks)

    nodes = Nodes(kube)
    add_machine(kube, "movable")
    wait_until_up(kube, 2)
    monkeypatch.setenv("KUBECONFIG", str(kube.service_account_kubeconfig(cluster_rules=ROLES["evacuate"]["rules"])))
    assert ((await nodes.evacuate())["movable"].error, nodes.guests_on(nodes.new)) == (None, ["movable"])
    assert [request for request in kube.requests() if request.code == 403] == []
