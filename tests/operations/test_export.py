"""Status and export, among objects that vmflow did not make."""

import asyncio

import pytest
from support.decort import Lab, environment
from support.objects import actions, vm
from support.runs import apply_document, plan_document, web_set
from support.safety import disk
from support.standins import VMIS, VMS

from vmflow.cli import main
from vmflow.core.selectors import LabelSelector
from vmflow.engine.sessions import Sessions
from vmflow.operations.export import export
from vmflow.operations.scope import Scope
from vmflow.operations.status import status_of_scope

CLOUD_INIT = "#cloud-config\npassword: hunter22\nrun: echo ${{ x }}\n"


async def exported(selector=None, **where):
    async with Sessions() as sessions:
        return await export(Scope.parse(where), selector and LabelSelector.parse(selector), "taken", sessions)


async def status(**where):
    async with Sessions() as sessions:
        return {line.target: line for line in (await status_of_scope(Scope.parse(where), sessions)).objects}


async def populate(kube, **steps):
    result = await apply_document({"defaults": {"namespace": kube.namespace}, "steps": steps})
    assert result.ok, result.to_json()


async def test_an_export_plans_empty_holds_no_secret_and_is_adopted_without_touching_a_guest(kube, monkeypatch):
    kube.create("secrets", {"metadata": {"name": "blob"}, "data": {"key": "/wD+", "text": "aHVudGVyMjI="}})
    kube.create("secrets", {"metadata": {"name": "unrelated"}, "stringData": {"a": "b"}})
    service = {"type": "NodePort", "selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}
    kube.create("services", {"metadata": {"name": "web"}, "spec": service})
    blank = {"source": {"blank": {}}, "storage": {"resources": {"requests": {"storage": "1Gi"}}}}
    volumes = {
        "a": {"dataVolume": {"name": "signed"}},
        "b": {"dataVolume": {"name": "own"}},
        "c": {"secret": {"secretName": "blob"}},
    }
    await populate(
        kube,
        signed=disk(
            "signed", cdi_source={"http": {"url": "https://images.example/a?X-Amz-Signature=hunter22hunter22"}}
        ),
        claim={"kubevirt_pvc": {"name": "claim", "size": "1Gi", "cdi_source": {"blank": True}}},
        vm=vm(
            "web",
            disks=[{"name": name, "volume": volume} for name, volume in volumes.items()],
            data_volume_templates=[{"metadata": {"name": "own"}, "spec": blank}],
            cloud_init_nocloud={"userData": CLOUD_INIT.replace("${{", "$${{")},
            annotations={"note": "$${{ vars.x }}"},
            labels={"version": "1.10", "on": "no"},
            cpu_cores=2,
            bootloader="efi",
            wait_for="address",
        ),
        long=vm("long", run_strategy="Halted", cloud_init_nocloud={"userData": "#cloud-config\n#" + "x" * 3000}),
        set={"kubevirt_rs": web_set(kube.namespace, name="set", replicas=2)},
    )
    guests = {each["metadata"]["uid"] for each in kube.list(VMIS)}

    result = await exported(namespaces=[kube.namespace])

    assert (result.warnings, CLOUD_INIT in result.secrets.values()) == ([], True)
    assert not [
        word
        for word in ("hunter22", "unrelated", "uid", "status", "q35", "clusterIP", "vmflow.io")
        if word in result.text
    ]
    assert "cpu_cores: 2" in result.text
    for name, value in result.secrets.items():
        monkeypatch.setenv(f"VMFLOW_SECRET_{name}", value)
    plan = await plan_document(result.text)
    assert (plan.ok, plan.changed) == (True, False)
    assert {key.partition("-cloudinit")[0] for key in plan.steps} == {
        "blob",
        "signed",
        "claim",
        "web",
        "web-service",
        "web-virtualmachine",
        "long",
        "set",
    }

    adopted = await apply_document(result.text, adopt=True)
    assert {change.field for step in adopted.steps.values() for change in step.changes} == {"owner"}
    assert {each["metadata"]["uid"] for each in kube.list(VMIS)} == guests
    lines = await status(namespaces=[kube.namespace])
    line = lines[f"VirtualMachine {kube.namespace}/web"]
    assert (line.pipeline, line.ready, line.state, len(line.addresses)) == ("taken", True, "Running", 1)
    assert lines[f"DataVolume {kube.namespace}/own"].manager == "the VirtualMachine web"
    assert not lines[f"VirtualMachine {kube.namespace}/long"].ready


async def test_a_selector_takes_what_matches_and_what_that_uses(kube):
    mounted = [{"name": "root", "volume": {"dataVolume": {"name": "used"}}}]
    await populate(kube, a=vm("a", labels={"env": "dev"}, disks=mounted), b=vm("b"), c=disk("used"), d=disk("spare"))
    assert set((await plan_document((await exported("env=dev", namespaces=[kube.namespace])).text)).steps) == {
        "a",
        "used",
    }


@pytest.mark.parametrize("look", [status, exported])
async def test_requests_do_not_grow_with_the_number_of_vms(kube, look):
    counts = []
    for count in (2, 12):
        await populate(kube, vm=vm("v-${{ item }}", run_strategy="Halted") | {"count": count})
        kube.forget_requests()
        await look(namespaces=[kube.namespace])
        counts.append(sum(request.resource in (VMS, VMIS) and request.verb != "watch" for request in kube.requests()))
    assert 0 < counts[1] <= counts[0]


@pytest.mark.parametrize("version", ["3.8.6", "4.6"])
async def test_a_decort_account_is_exported_and_its_vms_are_adopted(version):
    lab = Lab(version)
    with lab.plugged_in():
        await apply_document({"steps": environment()})
        result = await exported(account_name="empty", rg_name="shop")
        plan = await plan_document(result.text)
        assert (result.warnings, plan.ok, plan.changed, len(plan.steps)) == ([], True, False, 4)
        assert result.text.count(".outputs.id }}") == 2
        lab.sim.requests.clear()
        assert actions(await apply_document(result.text, adopt=True)) == {"db": "update"}
        assert lab.writes == ["compute/update"]
        line = (await status(account_name="empty"))["VM empty/shop/db"]
    assert (line.pipeline, line.ready, bool(line.addresses), bool(line.created)) == ("taken", True, True, True)


async def test_two_exports_of_one_namespace_do_not_take_each_other_s_objects_for_orphans(kube, capsys):
    await populate(kube, **{app: vm(app, labels={"app": app}, run_strategy="Halted") for app in ("web", "db")})
    files = []
    for app in ("web", "db"):
        assert await asyncio.to_thread(main, ["export", "-n", kube.namespace, "-l", f"app={app}"]) == 0
        files.append(capsys.readouterr().out)
    for file in files:
        assert (await apply_document(file, adopt=True)).changed
    assert not (await apply_document(files[0], prune=True)).changed
