"""The `take_snapshots` flow, on both platforms."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from support.clock import past_the_deadline
from support.decort import Lab
from support.disk_world import World, blank, template, vm
from support.snapshots import SNAPSHOTS, snapshot

from vmflow import flows
from vmflow.core.errors import InvalidInput, RunFailed
from vmflow.core.retention import stamp
from vmflow.deployments.catalogue import catalogue
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.flowrun.schedules import DEFAULTS
from vmflow.operations.snapshots.decort import label_for
from vmflow.operations.snapshots.request import SnapshotsRequest, snapshots_pipeline
from vmflow.sandbox.decort.model import Snapshot

PROD = {"env": "prod"}
TAGGED = {"tags": PROD, "account_name": "demo"}


async def rotate(meanwhile=lambda: None, **request):
    async with Sessions() as sessions:
        pipeline = await snapshots_pipeline(SnapshotsRequest.parse(request), sessions, datetime.now(UTC))
        meanwhile()
        async with Run(pipeline, sessions=sessions) as run:
            return await run.apply()


async def test_only_its_own_old_ones_go_and_one_failing_vm_holds_up_no_other(kube, cli):
    world, matching = World(kube), {"namespaces": [kube.namespace], "selector": "env=prod", "keep_last": 1}
    await world.make(
        logs=blank("logs", storage_class_name="fixed"),
        bad=vm("bad", "logs", labels=PROD),
        db=vm("db", "root", data_volume_templates=[template("root")], labels=PROD),
        other=vm("other"),
        by_hand=snapshot("db-nightly-20200101-000000-000"),
    )
    await rotate(**matching, policy="weekly")
    others = kube.names(SNAPSHOTS)
    first = (await rotate(**matching)).steps[f"snapshot[{kube.namespace}/db]"].outputs["name"]

    kube.tune(snapshot_error="the pool is full")
    with past_the_deadline("the pool is full"):
        result = await rotate(**matching)
    assert [step.status for step in result.steps.values()] == ["failed", "failed", "skipped"]
    kube.tune(snapshot_error="")

    plan = cli("snapshots", "-n", kube.namespace, "-l", "env=prod", "--keep-last", "1", "--dry-run", "--json")
    assert first in json.dumps([step["effects"] for step in json.loads(plan.stdout)["steps"].values()])
    with pytest.raises(RunFailed, match="the disk logs cannot be snapshotted") as raised:
        await flows.take_snapshots(**matching, max_parallel=1)
    newest = raised.value.result.steps[f"snapshot[{kube.namespace}/db]"].outputs["name"]
    assert kube.names(SNAPSHOTS) == sorted([*others, newest])


async def test_on_decort_days_and_weeks_are_kept_and_a_vm_that_has_gone_is_no_obstacle():
    lab, now = Lab(), datetime.now(UTC)
    db, gone = (lab.state.add_compute(name, tags=PROD) for name in ("db", "gone"))
    lab.state.add_compute("untagged")
    disks = {disk.id: disk.data for disk in lab.state.disks_of(db)}
    for at in (now - timedelta(days=days) for days in range(30, 0, -1)):
        db.snapshots.append(
            Snapshot(label=label_for(db.id, "nightly", stamp(at)), data=disks, timestamp=int(at.timestamp()))
        )
    strangers = [label_for(gone.id, "nightly", stamp(now)), label_for(db.id, "weekly", stamp(now)), "nightly-1"]
    db.snapshots += [Snapshot(label=label, data=disks, timestamp=0) for label in strangers]
    with lab.plugged_in():
        result = await rotate(lambda: setattr(gone, "status", "DESTROYED"), **TAGGED, keep_daily=3)
    assert (result.ok, len(db.snapshots), [each.label for each in db.snapshots[2:5]]) == (True, 6, strangers)
    assert lab.writes == ["compute/snapshotCreate", *["compute/snapshotDelete"] * 28]


async def test_an_old_one_stays_if_the_new_one_has_gone_again():
    lab = Lab()
    db = lab.state.add_compute("db", tags=PROD)
    with lab.plugged_in():
        await rotate(**TAGGED, keep_last=1)
        deliver, looks = lab.wire.handle_async_request, []

        async def lose_the_new_one(request):
            looks.extend([request] * (len(db.snapshots) == 2))
            del db.snapshots[1 if len(looks) == 2 else 2 :]
            return await deliver(request)

        lab.wire.handle_async_request = lose_the_new_one
        *_, removal = (await rotate(**TAGGED, keep_last=1)).steps.values()
    assert (removal.notes, len(db.snapshots)) == (["kept: the new snapshot is no longer ready to use"], 1)


def test_the_shipped_schedule_is_valid_and_bad_input_is_refused():
    (entry,) = (entry for entry in catalogue() if entry.flow == "take_snapshots")
    assert SnapshotsRequest.parse(DEFAULTS[entry.flow, entry.schedules[0].slug]).keep_daily == 7
    with pytest.raises(InvalidInput) as refusal:
        SnapshotsRequest.parse({**TAGGED, "keep_last": -1, "policy": "Every Night"})
    assert [problem.path for problem in refusal.value.problems] == [("policy",), ("keep_last",)]
