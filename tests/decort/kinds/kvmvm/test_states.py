"""Every cell of the table of states, and the states around it."""

import pytest
from support.clock import past_the_deadline
from support.decort import NEW, VINS, WEB, Lab, description

BEFORE = {
    "missing": None,
    "destroyed": {"status": "DESTROYED"},
    "deleted": {"status": "DELETED"},
    "running": {"tech_status": "STARTED"},
    "paused": {"tech_status": "PAUSED"},
    "stopped": {"tech_status": "STOPPED"},
}
ERROR, UNTOUCHED = "error", "untouched"
TABLE = {
    "present": ["STARTED", "STARTED", "STARTED", "STARTED", "PAUSED", "STOPPED"],
    "poweredon": ["STARTED", "STARTED", "STARTED", "STARTED", "STARTED", "STARTED"],
    "poweredoff": ["STOPPED", "STOPPED", ERROR, "STOPPED", "STOPPED", "STOPPED"],
    "halted": ["STOPPED", "STOPPED", ERROR, "STOPPED", "STOPPED", "STOPPED"],
    "paused": [ERROR, ERROR, ERROR, "PAUSED", "PAUSED", "STOPPED"],
    "restarted": [ERROR, ERROR, ERROR, "STARTED", ERROR, "STARTED"],
    "absent": [UNTOUCHED, UNTOUCHED, UNTOUCHED, "DESTROYED", "DESTROYED", "DESTROYED"],
    "check": [ERROR, UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED],
}
CELLS = [(state, before, after) for state, row in TABLE.items() for before, after in zip(BEFORE, row, strict=True)]


@pytest.mark.parametrize(("state", "before", "after"), CELLS)
async def test_cell(lab, guesses, state, before, after):
    old = lab.state.add_compute("web", cpu=2, ram=2048, **BEFORE[before]) if BEFORE[before] else None
    spec = {**NEW, "state": state, "tags": {"role": "web"}}
    if (state, before) == ("check", "destroyed") and not guesses.destroyed_in_lists:
        spec["id"] = old.id  # Its name leads nowhere any more.

    if after == ERROR:
        result = await lab.vm(spec)
        assert (result.status, lab.writes) == ("failed", [])
        assert ("no VM" if before in ("missing", "destroyed") else before.upper()) in result.error
    elif after == UNTOUCHED:
        result = await lab.vm(spec)
        assert (result.status, lab.writes) == ("unchanged", [])
        if state == "check":
            assert (result.outputs["id"], result.outputs["state"]) == (old.id, old.status)
    elif after == "DESTROYED":
        result = await lab.converge(spec, allow_data_loss=True)
        assert (old.status, result.action, result.loses_data) == ("DESTROYED", "delete", True)
    else:
        boots = old.boots if old else 0
        result = await (lab.vm(spec) if state == "restarted" else lab.converge(spec))
        vm = lab.state.compute("web")
        assert (vm.status, vm.tech_status, vm.tags) == ("ENABLED", after, {"role": "web"})
        assert (result.status, result.outputs["tech_status"]) == ("changed", after)
        assert (vm is old) == (before not in ("missing", "destroyed"))
        assert "[vmflow" not in description(vm)
        if state == "restarted":
            assert vm.boots == boots + 1
        if (state, before) == ("paused", "stopped"):
            assert "stays stopped" in result.pending[0].reason


async def test_the_recycle_bin_is_used_and_emptied_only_on_request(lab):
    vm = lab.state.add_compute("web", tech_status="STARTED")
    data = lab.state.add_disk("data", compute_id=vm.id)

    binned = await lab.converge({**WEB, "state": "absent", "permanently": False})
    assert (vm.status, binned.loses_data) == ("DELETED", False)
    purged = await lab.converge({**WEB, "state": "absent", "permanently": True})
    assert (vm.status, purged.loses_data, data.status) == ("DESTROYED", True, "CREATED")


async def test_absent_in_a_missing_group_succeeds(lab):
    assert (await lab.vm({**WEB, "rg_name": "nowhere", "state": "absent"})).status == "unchanged"


async def test_a_disabled_vm_can_be_deleted(lab):
    vm = lab.state.add_compute("web", status="DISABLED")
    await lab.converge({**WEB, "state": "absent"})
    assert vm.status == "DELETED"


@pytest.mark.parametrize(
    "fields",
    [{"status": s} for s in ("DISABLED", "ERROR", "MODELED", "CREATED", "FROZEN")]
    + [{"tech_status": "DOWN"}, {"tech_status": "NAPPING"}, {"arch": "ARM64"}],
    ids=str,
)
async def test_other_states_are_errors_that_name_the_state(fields):
    lab = Lab()
    vars(lab.state.add_compute("web")).update(fields)
    result = await lab.vm({**WEB, "tags": {"a": "b"}})
    assert next(iter(fields.values())) in result.error
    assert lab.writes == []


async def test_a_passing_state_is_waited_out():
    lab = Lab()
    vm = lab.state.add_compute("web", tech_status="MIGRATING")
    answer = lab.wire.handle_async_request

    async def end_migration_on_the_third_look(request):
        if lab.calls.count("compute/get") == 2:
            vm.tech_status = "STARTED"
        return await answer(request)

    lab.wire.handle_async_request = end_migration_on_the_third_look
    result = await lab.vm({**WEB, "state": "poweredoff"})
    assert (result.error, vm.tech_status) == (None, "STOPPED")


async def test_a_timeout_quotes_the_state():
    lab = Lab(passing_seconds=60)
    lab.state.add_compute("web", networks=[("VINS", 20)])
    with past_the_deadline("it is STARTING"):
        result = await lab.vm({**WEB, "state": "poweredon", "wait_timeout": 30})
    assert "timed out after 30 s: it is STARTING" in result.error


async def test_power_changes_are_waited_for_and_stops_are_graceful(guesses):
    lab = Lab(guesses=guesses, passing_seconds=0.05)
    await lab.converge({**NEW, "networks": [VINS]})
    result = await lab.vm({**WEB, "state": "poweredoff"})
    assert result.outputs["tech_status"] == lab.state.compute("web").tech_status == "STOPPED"
    assert lab.sim.writes[0].params["force"] == "false"
