"""Waits, scripts and endpoints on DECORT, through the simulator's proxy."""

import pytest
from support.decort import EXTNET, IN_DEMO, VINS, WEB, Lab
from support.guests import BROKEN, PRIVATE_KEY, PUBLIC_KEY, SSH

from vmflow.core.marks import HOST_KEY
from vmflow.operations.inventory import inventory
from vmflow.pipeline.load import load_pipeline

SHORT = WEB | {"image": "ubuntu-22.04", "disk_size": "20Gi", "cpu": 2, "ram": 2048, "ssh": SSH}
PUBLIC = SHORT | {"networks": [EXTNET]}
FORWARDED = SHORT | {"networks": [VINS], "port_forwards": [{"ext_port": 2222, "int_port": 22}]}


@pytest.fixture
def lab():
    lab = Lab()
    with lab.sim:
        lab.env["VMFLOW_SSH_PROXY"] = lab.sim.ssh_proxy
        yield lab


@pytest.mark.parametrize(("spec", "port"), [(PUBLIC, 22), (FORWARDED, 2222)])
async def test_a_vm_is_reached_where_its_outputs_and_the_inventory_say(lab, spec, port):
    ssh = {"user": "ops", "private_key": PRIVATE_KEY}
    steps = {"web": {"decort_kvmvm": spec | {"ssh": ssh}}, "hello": {"guest_script": {"vm": "web", "script": "true"}}}
    result = await lab.run(steps)
    [vm], outputs = lab.live("computes", "web"), result.steps["web"].outputs
    assert [(each.status, each.error) for each in result.steps.values()] == [("changed", None)] * 2
    assert vm.userdata["users"][1]["ssh_authorized_keys"] == [PUBLIC_KEY]
    assert vm.tags[HOST_KEY] == lab.sim.guests.disks[vm.id].host_key.get_fingerprint()

    address = outputs["nat_ip"] or outputs["public_ips"][0]
    host = inventory(load_pipeline({"steps": steps}), result)["all"]["children"]["web"]["hosts"]["web"]
    assert (outputs["ssh_address"], outputs["ssh_port"], outputs["disk_size"]) == (address, port, 20)
    assert (host["ansible_host"], host.get("ansible_port", 22), host["ansible_user"]) == (address, port, "ops")
    assert ((await lab.run(steps)).changed, lab.writes) == (False, [])


async def test_a_guest_that_could_never_be_reached_is_refused_before_it_is_made(lab):
    assert "no public address, and no port forward" in (await lab.vm(SHORT | {"networks": [VINS]})).error
    assert lab.writes == []


async def test_an_invented_address_is_never_dialled():
    assert "is an address for examples, which is never dialled" in (await Lab().vm(PUBLIC)).error


async def test_a_failed_cloud_init_is_red_in_every_run(lab):
    for _ in range(2):
        assert "which runs runcmd" in (await lab.vm(PUBLIC | {"user_data": BROKEN})).error
    assert (await lab.vm(PUBLIC | {"state": "poweredoff"})).error is None


async def test_a_roll_halts_at_a_guest_that_does_not_come_back(lab):
    def fleet(**options):
        return {"web": {"count": 3, "decort_kvmvm": PUBLIC | {"name": "web-${{ item }}", **options}}}

    assert (await lab.run(fleet())).ok
    assert (await lab.run(fleet(state="restarted"))).ok
    lab.live("computes", "web-2")[0].userdata |= BROKEN
    result = await lab.run(fleet(state="restarted"))
    assert [each.status for each in result.steps.values()] == ["skipped", "failed", "skipped"]


async def test_a_restore_waits_for_the_guest_and_so_does_its_rerun(lab):
    await lab.vm(PUBLIC)
    await lab.one("decort_snapshot", {"vm": "web", "name": "good", **IN_DEMO})
    restore = {"vm": "web", "snapshot": "good", **IN_DEMO, "ssh": SSH, "allow_restart": True, "allow_data_loss": True}
    [vm] = lab.live("computes", "web")
    good, vm.userdata = vm.userdata, vm.userdata | BROKEN
    for _ in range(2):
        assert "which runs runcmd" in (await lab.one("decort_restore", restore)).error
    vm.userdata = good
    assert ((await lab.one("decort_restore", restore)).status, vm.rollbacks) == ("unchanged", 1)


async def test_a_fan_out_of_scripts_obeys_max_parallel(lab):
    lab.sim.guests.scripts["work"] = {"seconds": 0.3}
    steps = {
        "web": {"count": 3, "decort_kvmvm": PUBLIC | {"name": "web-${{ item }}"}},
        "work": {"count": 3, "max_parallel": 1, "guest_script": {"vm": "web-${{ item }}", "script": "work"}},
    }
    assert (await lab.run(steps)).ok
    first, second, third = sorted(job.began for disk in lab.sim.guests.disks.values() for job in disk.jobs.values())
    assert min(second - first, third - second) >= 0.3
