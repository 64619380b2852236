"""Waits and scripts on KubeVirt, against the stand-in guests."""

import pytest
from support.clock import gives_up
from support.guests import BROKEN, IMAGE, PRIVATE_KEY, SHORT, SSH, new_key
from support.runs import apply_document, apply_step, plan_document, web_set
from support.standins import VMIS, VMS
from support.vms import Steps

from vmflow.kube.kinds.guest import inside

CONTAINER = {"memory": "64Mi", "disks": [{"name": "root", "volume": {"containerDisk": {"image": "os"}}}], "ssh": SSH}


@pytest.fixture
def vm(kube):
    return Steps("kubevirt_vm", kube, "web")


def guests(kube):
    return {each["metadata"]["name"]: each["metadata"]["uid"] for each in kube.list(VMIS)}


async def test_a_vm_in_a_few_lines_and_its_scripts(kube, monkeypatch):
    monkeypatch.setenv("VMFLOW_SECRET_OPS_KEY", PRIVATE_KEY)
    kube.tune(scripts={"hostname": {"stdout": "web\n"}, "command -v nginx": {}})
    ssh = {"user": "ops", "private_key": "${{ secrets.OPS_KEY }}"}
    document = {
        "name": "shop",
        "defaults": {"namespace": kube.namespace},
        "outputs": {"address": "${{ steps.web.outputs.addresses[0] }}", "host": "${{ steps.name.outputs.stdout }}"},
        "steps": {
            "name": {"guest_script": {"vm": "web", "script": "hostname"}},
            "nginx": {"guest_script": {"vm": "web", "script": "install", "unless": "command -v nginx"}},
            "web": {
                "kubevirt_vm": {"name": "web", **SHORT, "cpu": 2, "ssh": ssh, "cloud_init_nocloud": {"timezone": "UTC"}}
            },
        },
    }
    plan = await plan_document(document)
    assert [(key, each.action) for key, each in plan.steps.items()] == [
        (key, "create") for key in ("web", "name", "nginx")
    ]

    result = await apply_document(document)
    assert [each.status for each in result.steps.values()] == ["changed", "changed", "unchanged"], result.steps
    assert result.outputs == {"address": result.steps["web"].outputs["addresses"][0], "host": "web"}
    assert PRIVATE_KEY.splitlines()[2] not in result.to_json() + str(kube.get(VMS, "web"))

    kube.forget_requests()
    for again in (await plan_document(document), await apply_document(document)):
        assert (again.ok, again.changed, again.outputs, kube.writes()) == (True, False, result.outputs, [])

    await apply_step("kubevirt_vm", {"name": "web", "namespace": kube.namespace, "state": "stopped"})
    assert (
        "is not running, so nothing tells whether the script has run"
        in (await apply_document(document)).steps["name"].error
    )
    assert (await apply_document(document, destroy=True, allow_data_loss=True)).ok
    assert kube.names(VMS) == kube.names("datavolumes") == []


async def test_cpus_and_memory_of_the_short_form_grow_without_a_restart(kube, vm):
    options = {"image": "docker://images.example/os", "memory": "1Gi", "cpu": 1}
    sets = Steps("kubevirt_rs", kube, "many")
    await sets(**web_set(kube.namespace, name="many", **options))
    template = kube.get("virtualmachineinstancereplicasets", "many")["spec"]["template"]["spec"]
    await vm(
        spec={
            "volumes": template["volumes"],
            "domain": {"devices": template["domain"]["devices"]},
            "networks": template["networks"],
        },
        memory="1Gi",
        cpu=1,
    )
    before = guests(kube)
    step = await vm(memory="2Gi", cpu=2)
    assert ({each.field for each in step.changes}, step.pending, guests(kube)) == ({"cpu", "memory"}, [], before)
    status = kube.get(VMIS, "web")["status"]
    assert (status["currentCPUTopology"]["sockets"], status["memory"]["guestCurrent"]) == (2, "2Gi")


async def test_a_failed_cloud_init_is_red_in_every_run_and_ssh_alone_does_not_see_it(vm):
    for _ in range(2):
        assert "in the module scripts_user, which runs runcmd" in await vm.error(**CONTAINER, cloud_init_nocloud=BROKEN)
    await vm.writes_nothing(**CONTAINER, cloud_init_nocloud=BROKEN, wait_for="ssh")


async def test_a_refused_key_is_the_cause(vm):
    stranger = CONTAINER | {"ssh": SSH | {"private_key": new_key()[0]}}
    await gives_up("the guest refuses the key SHA256:", vm.attempt(**stranger))


async def test_a_guest_that_never_answers_is_known_by_its_console(kube, vm, monkeypatch):
    monkeypatch.setenv("VMFLOW_SECRET_DB", "hunter2-hunter2")
    monkeypatch.setattr(inside, "_SECONDS_TO_BOOT_QUIETLY", 0)
    kube.tune(ssh_seconds=None, console="set hunter2-hunter2\nKernel panic - not syncing: no root\n")
    error = await gives_up(
        "it has not booted", vm.attempt(**CONTAINER, cloud_init_nocloud={"runcmd": ["set ${{ secrets.DB }}"]})
    )
    assert "it has not booted; its serial console ends: set (hidden) | Kernel panic - not syncing: no root" in error
    assert "hunter2" not in str(kube.get(VMS, "web"))

    kube.tune(console="Booting from Hard Disk...\n")
    error = await vm.error(**CONTAINER, wait_timeout=3, cloud_init_nocloud={"runcmd": ["set ${{ secrets.DB }}"]})
    assert "timed out after 3 s: running, and nothing answers on port 22 (connection refused)" in error
    assert error.endswith("the serial console of web ends: Booting from Hard Disk...")


async def test_an_ssh_server_vouches_for_an_address(kube, vm):
    kube.tune(agent_seconds=None)
    step = await vm(memory="64Mi", wait_for="address")
    assert (bool(step.outputs["addresses"]), step.pending) == (True, [])


async def test_finished_waits_until_the_guest_has_powered_itself_off(kube, vm):
    task = await vm.begin("has not powered itself off", memory="64Mi", wait_for="finished")
    kube.tune(guest_run_seconds=0)
    assert ((await task).outputs["run_strategy"], kube.get(VMIS, "web")["status"]["phase"]) == ("Once", "Succeeded")
    await vm.writes_nothing(memory="64Mi", wait_for="finished")


async def test_a_failed_cloud_init_halts_the_roll_of_a_set_and_of_a_fan_out(kube):
    def document(**options):
        steps = {
            "set": {"kubevirt_rs": web_set(kube.namespace, replicas=3, **CONTAINER, **options)},
            "vms": {
                "count": 3,
                "kubevirt_vm": {"name": "vm-${{ item }}", "namespace": kube.namespace, **CONTAINER, **options},
            },
        }
        return {"steps": steps}

    assert (await apply_document(document())).ok
    before = set(guests(kube).values())
    for _ in range(2):
        result = await apply_document(document(cloud_init_nocloud=BROKEN), allow_restart=True)
        assert ["runcmd" in result.steps[key].error for key in ("set", "vms[1]")] == [True, True]
        assert len(before & set(guests(kube).values())) == 4


async def test_a_failed_cloud_init_is_rolled_back_and_a_restore_waits_for_it(kube, vm):
    options = {"image": IMAGE, **SHORT, "ssh": SSH}
    await vm(**options)
    guarded = dict.fromkeys(("snapshot_before_change", "rollback_on_failure", "allow_restart", "allow_data_loss"), True)
    step = await vm.attempt(**options, **guarded, cloud_init_nocloud=BROKEN)
    assert ("which runs runcmd" in step.error, step.error.endswith("and runs as before")) == (True, True), step.error
    await vm.writes_nothing(**options)

    restore = {"namespace": kube.namespace, "vm": "web", "snapshot": step.outputs["snapshot"], "name": "again"}
    restore |= {"allow_restart": True, "allow_data_loss": True}
    for _ in range(2):
        await gives_up("refuses the key", apply_step("kubevirt_restore", restore | {"ssh": SSH | {"user": "nobody"}}))
    assert (await apply_step("kubevirt_restore", restore | {"ssh": SSH})).status == "unchanged"


async def test_a_login_without_the_right_to_the_tunnel_is_red_at_once(kube, vm):
    await vm(**CONTAINER)
    rules = [
        {"apiGroups": ["", "kubevirt.io", "cdi.kubevirt.io"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    ]
    vm.connection = {"kubeconfig": str(kube.service_account_kubeconfig(rules))}
    assert "virtualmachineinstances/portforward" in await vm.error(**CONTAINER)
