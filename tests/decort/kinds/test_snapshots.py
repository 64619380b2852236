"""`decort_snapshot` and `decort_restore`, whichever way the simulator's guesses fall."""

import itertools

import pytest
from support.decort import IN_DEMO, Killed, Lab
from support.runs import succeed
from support.snapshots import CONSENT

from vmflow import flows
from vmflow.core.marks import RESTORED

SNAPSHOT = {"name": "before", "vm": "db", **IN_DEMO}
RESTORE = {"snapshot": "before", "vm": "db", **IN_DEMO}


def machine(lab, power="STARTED"):
    vm = lab.state.add_compute("db", tech_status=power, networks=[("VINS", 20)])
    lab.state.add_disk("data", compute_id=vm.id)
    return vm


def data_on(lab, vm):
    return [disk.data for disk in lab.state.disks_of(vm)]


def write_to(lab, vm):
    for disk in lab.state.disks_of(vm):
        disk.data += "+"
    return data_on(lab, vm)


async def with_snapshot(lab, power="STARTED"):
    """The VM, and what it held at the snapshot."""
    vm = machine(lab, power)
    then = data_on(lab, vm)
    await lab.converge(SNAPSHOT, "decort_snapshot")
    write_to(lab, vm)
    return vm, then


async def test_through_the_flows(sandbox):
    lab = Lab()
    vm = machine(lab)
    then = data_on(lab, vm)
    with lab.plugged_in():
        step = await succeed(flows.decort_snapshot, SNAPSHOT)
        write_to(lab, vm)
        await succeed(flows.decort_restore, RESTORE, **CONSENT)
    assert (data_on(lab, vm), "does not say whether the guest was quiesced" in step.notes[0]) == (then, True)


async def test_a_snapshot_is_taken_once_whatever_becomes_of_the_reply_and_goes_only_with_consent(lab):
    vm = machine(lab)
    lab.sim.add_fault("compute/snapshotCreate", status=504, when="after")
    await lab.converge(SNAPSHOT, "decort_snapshot")
    assert (len(vm.snapshots), lab.first_writes) == (1, ["compute/snapshotCreate"])
    assert ((await lab.one("decort_snapshot", SNAPSHOT, destroy=True)).status, lab.writes) == ("unchanged", [])

    late = lab.state.add_disk("late", compute_id=vm.id)
    assert f"it lacks the disk late (id {late.id})" in (await lab.one("decort_snapshot", SNAPSHOT)).error
    assert (await lab.one("decort_snapshot", SNAPSHOT | {"allow_partial": True})).status == "unchanged"
    assert ((await lab.converge(SNAPSHOT | {"state": "absent"}, "decort_snapshot")).loses_data, vm.snapshots) == (
        True,
        [],
    )
    assert "there is no VM demo/demo/typo" in (await lab.one("decort_snapshot", SNAPSHOT | {"vm": "typo"})).error


@pytest.mark.parametrize("power", ["STARTED", "STOPPED", "PAUSED"])
async def test_a_restore_takes_consent_happens_once_and_leaves_the_power_as_it_was(lab, power):
    vm, then = await with_snapshot(lab, power)
    assert ("allow_data_loss" in (await lab.one("decort_restore", RESTORE, allow_restart=True)).error, lab.writes) == (
        True,
        [],
    )
    step = await lab.one("decort_restore", RESTORE, allow_data_loss=True)
    assert (step.error is None, bool(lab.writes)) == (power == "STOPPED",) * 2
    await lab.converge(RESTORE, "decort_restore", **CONSENT)
    assert (data_on(lab, vm), vm.tech_status, vm.rollbacks) == (then, power, 1)
    assert [key.startswith(RESTORED) for key in vm.tags] == [True]

    write_to(lab, vm)
    await lab.converge(RESTORE | {"name": "again"}, "decort_restore", **CONSENT)
    assert data_on(lab, vm) == then
    vm.snapshots.clear()
    assert (await lab.one("decort_restore", RESTORE, **CONSENT)).status == "unchanged"


async def test_a_rerun_after_a_kill_at_any_write_loses_nothing_new_and_sends_no_second_rollback(guesses):
    for writes in itertools.count(1):
        lab = Lab(guesses=guesses)
        vm, then = await with_snapshot(lab)
        lab.wire.die_after = writes
        try:
            await lab.one("decort_restore", RESTORE, **CONSENT)
        except* Killed:
            lab.state.advance(60)
        else:
            break
        if is_back := vm.rollbacks and vm.tech_status == "STARTED":
            then = write_to(lab, vm)
        step = await lab.one("decort_restore", RESTORE, **CONSENT)
        assert vm.rollbacks <= 1
        if step.error:
            assert ("nothing shows whether it took place" in step.error, lab.writes) == (True, [])
        if step.error and not is_back:
            assert (await lab.one("decort_restore", RESTORE | {"name": "again"}, **CONSENT)).error is None
        assert (data_on(lab, vm), vm.tech_status) == (then, "STARTED")
    assert writes > 6


async def test_what_the_platform_might_do_to_other_disks_and_snapshots_is_said_or_refused(lab):
    vm, _ = await with_snapshot(lab)
    await lab.converge(SNAPSHOT | {"name": "later"}, "decort_snapshot")
    plan = await lab.one("decort_restore", RESTORE, dry_run=True, **CONSENT)
    assert "snapshot later of VM db" in [effect.target for effect in plan.effects]
    assert "did you mean before?" in (await lab.one("decort_restore", RESTORE | {"snapshot": "befor"})).error

    lab.state.add_disk("late", compute_id=vm.id)
    assert "it lacks the disk late" in (await lab.one("decort_restore", RESTORE, **CONSENT)).error
    lab.live("disks", "data")[0].compute_id = lab.state.add_compute("other").id
    step = await lab.one("decort_restore", RESTORE | {"allow_partial": True}, **CONSENT)
    assert ("may be in use elsewhere" in step.error, lab.writes) == (True, [])


async def test_a_refused_rollback_does_not_leave_the_vm_stopped(lab):
    vm, then = await with_snapshot(lab)
    lab.sim.add_fault("compute/snapshotRollback", status=400, body="the pool is busy")
    step = await lab.one("decort_restore", RESTORE, **CONSENT)
    assert ("the pool is busy" in step.error, vm.tech_status, vm.tags) == (True, "STARTED", {})
    await lab.converge(RESTORE, "decort_restore", **CONSENT)
    assert data_on(lab, vm) == then
