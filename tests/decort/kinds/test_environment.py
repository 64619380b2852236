"""Disks, private networks and resource groups, alone and together."""

import pytest
from support.decort import IN_DEMO, NEW, WEB, Lab, environment

from vmflow.kinds import kind_named
from vmflow.sandbox.decort import VERSIONS

DISK = {"name": "data", "account_name": "demo"}
GROUP = {"name": "shop", "account_name": "demo"}
NET = {"name": "net", **IN_DEMO}


@pytest.mark.parametrize("version", VERSIONS)
async def test_one_pipeline_builds_and_destroys_an_environment(version, guesses):
    lab = Lab(version, guesses)
    planned = await lab.run(environment(), dry_run=True)
    assert ({step.action for step in planned.steps.values()}, lab.writes) == ({"create"}, [])

    built = await lab.run(environment())
    assert [step.error for step in built.steps.values()] == [None] * 4
    for step in built.steps.values():
        assert step.outputs.keys() == kind_named(step.kind).output_names
    assert built.steps["db"].outputs["nat_ip"] == lab.live("vinses", "net")[0].ext_ip
    assert not (await lab.run(environment())).changed and lab.writes == []

    destroyed = await lab.run(environment(), destroy=True, allow_data_loss=True)
    assert [(step.action, step.error) for step in destroyed.steps.values()] == [("delete", None)] * 4
    tables = (lab.state.groups, lab.state.vinses, lab.state.disks, lab.state.computes)
    assert {item.status for table in tables for item in table.values() if item.account_id == 8} == {"DESTROYED"}
    again = await lab.run(environment(), destroy=True, allow_data_loss=True)
    assert (again.ok, again.changed, lab.writes) == (True, False, [])


async def test_destroy_without_consent_loses_nothing_and_apply_brings_it_all_back(lab):
    await lab.run(environment())
    vm, [disk], [group] = lab.state.compute("db"), lab.live("disks", "data"), lab.live("groups", "shop")

    destroyed = await lab.run(environment(), destroy=True)
    assert destroyed.ok and not any(step.loses_data for step in destroyed.steps.values())
    assert (vm.status, disk.status, group.status) == ("DELETED", "CREATED", "CREATED")
    assert "in the recycle bin" in destroyed.steps["group"].notes[0]
    again = await lab.run(environment(), destroy=True)
    assert (again.ok, lab.writes) == (True, [])

    assert (await lab.run(environment())).ok
    assert (vm.tech_status, disk.compute_id, vm.interfaces[0].ip) == ("STARTED", vm.id, "10.7.0.10")

    await lab.run(environment(), destroy=True)
    assert (await lab.run(environment(), destroy=True, allow_data_loss=True)).ok
    assert {vm.status, disk.status, group.status} == {"DESTROYED"}


async def test_a_group_and_a_size_can_come_from_earlier_steps(lab):
    steps = {
        "group": {"decort_rg": GROUP},
        "data": {"decort_disk": {**DISK, "size": 30}},
        "copy": {"decort_disk": {**DISK, "name": "copy", "size": "${{ steps.data.outputs.size }}"}},
        "vm": {"decort_kvmvm": {**NEW, "rg_name": None, "rg_id": "${{ steps.group.outputs.id }}"}},
    }
    assert (await lab.run(steps)).ok
    vm, [group], [copy] = lab.state.compute("web"), lab.live("groups", "shop"), lab.live("disks", "copy")
    assert (vm.rg_id, copy.size) == (group.id, 30)
    assert (await lab.run(steps, destroy=True, allow_data_loss=True)).ok
    assert {vm.status, group.status, copy.status} == {"DESTROYED"}


async def test_destroy_spares_what_the_file_could_not_have_created(lab):
    by_id, _, _ = (lab.state.add_compute(name, tech_status="STARTED") for name in ("a", "web", "c"))
    lab.state.add_disk("data")
    steps = {
        "by_id": {"decort_kvmvm": {**NEW, "id": by_id.id}},
        "power": {"decort_kvmvm": {**WEB, "state": "poweredoff"}},
        "check": {"decort_kvmvm": {**NEW, "name": "c", "state": "check"}},
        "lookup": {"decort_disk": DISK},
    }
    result = await lab.run(steps, destroy=True, allow_data_loss=True)
    assert (result.ok, lab.writes) == (True, [])


async def test_a_disk_is_created_grows_never_shrinks_and_is_deleted(lab):
    await lab.converge({**DISK, "size": 10}, "decort_disk")
    [disk] = lab.live("disks", "data")
    await lab.converge({**DISK, "size": 20}, "decort_disk")
    shrunk = await lab.one("decort_disk", {**DISK, "size": 5}, allow_data_loss=True)
    assert "has 20 GB and cannot shrink" in shrunk.error
    assert (disk.size, lab.writes) == (20, [])
    assert (await lab.converge({**DISK, "state": "absent"}, "decort_disk", allow_data_loss=True)).loses_data
    assert disk.status == "DESTROYED"


async def test_a_disk_goes_to_the_recycle_bin_comes_back_from_it_and_can_be_destroyed_there(lab):
    await lab.converge({**DISK, "size": 10}, "decort_disk")
    [disk] = lab.live("disks", "data")
    assert not (await lab.converge({**DISK, "state": "absent"}, "decort_disk")).loses_data
    assert disk.status == "DELETED"
    back = await lab.converge({**DISK, "size": 20}, "decort_disk")
    assert (lab.live("disks", "data"), disk.size, back.outputs["id"]) == ([disk], 20, disk.id)
    await lab.converge({**DISK, "state": "absent"}, "decort_disk")
    assert (await lab.converge({**DISK, "state": "absent", "permanently": True}, "decort_disk")).loses_data
    assert disk.status == "DESTROYED"


async def test_growth_that_the_guest_cannot_see_yet_is_pending(lab, guesses):
    lab.state.add_disk("data", compute_id=lab.state.add_compute("web", tech_status="STARTED").id)
    result = await lab.converge({**DISK, "size": 20}, "decort_disk")
    assert bool(result.pending) == (guesses.hot_disk_resize_status == 202)


async def test_two_disks_of_one_name_are_an_error(lab):
    for _ in range(2):
        lab.state.add_disk("data")
    assert "ambiguous" in (await lab.one("decort_disk", {**DISK, "state": "absent"})).error
    assert lab.writes == []


@pytest.mark.parametrize(
    ("kind", "spec"),
    [("decort_disk", DISK), ("decort_vins", {**NET, "name": "demo"}), ("decort_rg", {**GROUP, "name": "demo"})],
)
async def test_what_is_in_use_is_not_deleted(lab, kind, spec):
    vm = lab.state.add_compute("web", networks=[("VINS", 20)])
    lab.state.add_disk("data", compute_id=vm.id)
    result = await lab.one(kind, {**spec, "state": "absent"}, allow_data_loss=True)
    assert f"used by VM web (id {vm.id})" in result.error
    assert lab.writes == []


async def test_a_group_is_not_deleted_over_a_vm_in_the_recycle_bin(lab):
    lab.state.add_compute("web", rg_id=lab.state.add_group("shop").id, status="DELETED")
    assert "in the recycle bin" in (await lab.one("decort_rg", {**GROUP, "state": "absent"})).error
    assert lab.writes == []


async def test_a_group_gets_its_quotas_and_no_network(lab):
    await lab.converge({**GROUP, "quotas": {"cpu": 8, "ram": 16384}}, "decort_rg")
    [group] = lab.live("groups", "shop")
    assert (group.limits["CU_C"], group.limits["CU_M"], group.def_net_type) == (8, 16384, "NONE")
    result = await lab.one("decort_rg", {**GROUP, "quotas": {"cpu": 16, "ram": 16384}})
    assert [each.reason.split()[0] for each in result.pending] == ["quotas.cpu"]


async def test_a_group_comes_back_from_the_recycle_bin(lab):
    group = lab.state.add_group("shop", status="DELETED")
    assert (await lab.converge(GROUP, "decort_rg")).outputs["id"] == group.id
    assert group.status == "CREATED"


@pytest.mark.parametrize(("ext_net_id", "has_gateway"), [(None, False), (-1, False), (0, True), (3, True)])
async def test_a_vins_is_isolated_unless_asked(lab, ext_net_id, has_gateway):
    result = await lab.converge({**NET, "ext_net_id": ext_net_id}, "decort_vins")
    assert bool(result.outputs["nat_ip"]) == has_gateway


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"name": "demo", "ipcidr": "10.0.0.0/24"}, "ipcidr: is 192.168.5.0/24"),
        ({"name": "demo", "ext_net_id": -1}, "ext_net_id: is 3"),
        ({"ext_net_id": 9}, "unknown external network 9"),
        ({"ext_net_id": 3, "ext_ip_addr": "10.0.0.1"}, "outside EXTNET 3"),
    ],
)
async def test_a_vins_that_cannot_be_had_is_refused(lab, options, said):
    assert said in (await lab.one("decort_vins", {**NET, **options})).error
    assert lab.writes == []


async def test_creating_a_group_locks_out_those_who_would_create_in_it(lab):
    await lab.one("decort_rg", GROUP)
    for_the_group = lab.locks[1:]
    await lab.vm({**NEW, "rg_id": lab.live("groups", "shop")[0].id})
    [for_the_vm] = lab.locks[1:]
    assert for_the_vm in for_the_group
