"""There is no way round the gate."""

import ast

import pytest
from support.checkout import ROOT
from support.decort import WEB, Lab
from support.disk_world import World, blank

from vmflow.decort.kinds.kvmvm.resource import Kvmvm
from vmflow.engine.run import Run
from vmflow.kube.kinds.disk.resource import DataVolume
from vmflow.pipeline.load import load_pipeline

SOURCE = ROOT / "src" / "vmflow"


def requests_that_could_write(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            receiver, method = ast.unparse(node.func.value).rpartition(".")[2].lstrip("_"), node.func.attr
            is_read = method == "request" and ast.unparse(node.args[0]) == "'GET'"
            sends = method in ("request", "write", "create", "patch", "replace", "delete", "_send", "_call")
            if sends and not is_read and receiver in ("client", "session", "cluster", "cloud"):
                yield node


def test_only_the_two_base_classes_write_and_only_through_the_gate():
    # The doctor's reviews and an upload's token are sent by POST, and store nothing.
    asks_only = {"operations/doctor/kube.py": 2, "kube/kinds/disk/upload.py": 1}
    # These alter nothing but vmflow's own marks.
    marks_only = {"kube/marking.py": 1, "kube/busy.py": 2, "decort/kinds/kvmvm/resource.py": 1, "decort/guest.py": 1}
    outside = {}
    for path in (
        path for path in SOURCE.rglob("*.py") if not {"api", "auth", "sandbox"} & set(path.relative_to(SOURCE).parts)
    ):
        blocks = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.AsyncWith))
        gated = [node for node in blocks if ast.unparse(node.items[0]).startswith("self._sending(")]
        lines = {line for node in gated for line in range(node.lineno, node.end_lineno + 1)}
        if found := [node for node in requests_that_could_write(path) if node.lineno not in lines]:
            outside[str(path.relative_to(SOURCE))] = len(found)
    assert outside == asks_only | marks_only


async def test_a_kind_that_leaves_a_deletion_out_of_its_plan_cannot_send_it(kube, monkeypatch):
    world = World(kube)
    await world.make(data=blank("data"))
    monkeypatch.setattr(DataVolume, "planned_writes", lambda self: [])
    monkeypatch.setattr("vmflow.kube.api.retry.request_delay", lambda _: 0)
    step = await world.one({"retries": 0, "kubevirt_dv": {"name": "data", "state": "absent"}})
    assert ("which its plan did not say" in step.error, world.writes()) == (True, [])


@pytest.mark.parametrize(
    ("call", "form", "message"),
    [
        ("compute/stop", {"force": True}, "which its plan did not say"),
        ("compute/delete", {"permanently": True, "detachDisks": False}, "would take other things along"),
        ("compute/diskDel", {"permanently": True}, "nobody has said what compute/diskDel destroys"),
    ],
)
async def test_nor_can_a_decort_kind_send_a_call_that_it_did_not_plan(monkeypatch, call, form, message):
    lab = Lab()
    vm = lab.state.add_compute("web", tech_status="STARTED")
    monkeypatch.setattr(Kvmvm, "placement", lambda self: self.tracker.write(call, {"computeId": vm.id, **form}))
    step = await lab.vm({**WEB, "tags": {"role": "web"}}, allow_restart=True, allow_data_loss=True)
    assert (message in step.error, lab.writes) == (True, [])


async def test_a_yes_does_not_reach_a_namesake_that_turns_up_later():
    lab = Lab()
    shown = lab.state.add_disk("data")
    steps = {"it": {"decort_disk": {"name": "data", "account_name": "demo", "state": "absent"}}}
    with lab.plugged_in():
        async with Run(load_pipeline({"steps": steps})) as run:
            await run.plan()
            run.approve()
            shown.name = "renamed"
            lab.state.add_disk("data")
            await run.plan()
            step = (await run.apply()).steps["it"]
    assert ("which the approved plan did not say" in step.error, lab.writes) == (True, [])


async def test_a_yes_to_what_is_known_after_apply_loses_no_data_unseen(kube):
    world = World(kube)
    await world.make(data=blank("data"))
    before = world.claims()["data"]
    source = {"http": {"url": "https://images.example/${{ steps.first.outputs.uid }}.qcow2"}}
    document = world.document({"first": blank("first"), "data": blank("data", cdi_source=source)})
    for is_shown in (False, True):
        async with Run(load_pipeline(document), allow_data_loss=True) as run:
            assert (await run.plan()).steps["data"].loses_data is is_shown
            run.approve()
            step = (await run.apply()).steps["data"]
        assert ("which the approved plan did not say" in (step.error or "")) is not is_shown
        assert (world.claims()["data"] == before) is not is_shown


async def test_a_step_that_was_approved_with_nothing_to_do_writes_nothing_when_it_is_planned_again():
    lab = Lab()
    vm = lab.state.add_compute("web", tags={"role": "web"})
    with lab.plugged_in():
        async with Run(load_pipeline({"steps": {"it": {"decort_kvmvm": WEB | {"tags": {"role": "web"}}}}})) as run:
            await run.plan()
            run.approve()
            vm.tags["role"] = "db"
            await run.forget()
            await run.plan()
            step = (await run.apply()).steps["it"]
    assert ("it now has work to do, which the approved plan lacked" in step.error, lab.writes) == (True, [])
