"""How the steps of a pipeline take their turns, and what the run says of them."""

import asyncio
import json

import pytest
from prefect import flow
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from support.runs import apply_document, container_disk, plan_document, watched, web_set
from support.standins import CDI, CLAIMS, SETS, VMIS, claim, data_volume, in_phase, replica_set

from vmflow import tasks
from vmflow.errors import InvalidInput, RunFailed
from vmflow.flows import run_pipeline
from vmflow.sandbox.faults import Reply
from vmflow.specs import KubevirtDvSpec

HOLD = {"sandbox.vmflow.io/settings": '{"hold_import": true}'}


def pipeline(kube, **steps):
    return {"name": kube.namespace, "defaults": {"namespace": kube.namespace}, "steps": steps}


def blank(name, **options):
    return {"kubevirt_dv": {"name": name, "size": "1Gi", "cdi_source": {"blank": True}, **options}}


def guests(kube, name, volume):
    labels = {"app": name}
    spec = web_set(kube.namespace, name=name, labels=labels, selector={"matchLabels": labels})
    return {"kubevirt_rs": {**spec, "disks": [{"name": "root", "volume": volume}]}}


def statuses(result):
    return {key: step.status for key, step in result.steps.items()}


async def run_record(name):
    """The latest flow run of a pipeline."""
    async with get_client() as client:
        runs = await client.read_flow_runs(flow_run_filter=FlowRunFilter(name={"like_": name}))
    return max(runs, key=lambda run: run.created)


async def task_runs(run_id, count):
    """Task runs reach the server as events, a moment after the flow run has ended."""
    async with get_client() as client, asyncio.timeout(120):
        while len(runs := await client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run_id]}))) < count:
            await asyncio.sleep(0.2)
    return {run.name: run for run in runs}


async def test_a_failed_step_skips_its_dependants_and_a_rerun_adds_only_what_was_missing(kube, images):
    def document(image):
        source = {"http": {"url": images.url(image)}}
        return pipeline(
            kube,
            image=blank("image", cdi_source=source),
            copy=blank("copy", cdi_source={"pvc": {"name": "image"}}),
            later={**blank("later"), "needs": ["copy"]},
            other=blank("other"),
        )

    with pytest.raises(RunFailed) as raised:
        await run_pipeline(document("missing.img"))

    assert statuses(raised.value.result) == {
        "image": "failed",
        "copy": "skipped",
        "later": "skipped",
        "other": "changed",
    }
    record = await run_record(kube.namespace)
    assert record.state.is_failed()
    assert "404" in record.state.message
    async with get_client() as client:
        artifacts = await client.read_artifacts(artifact_filter=ArtifactFilter(flow_run_id={"any_": [record.id]}))
    report = next(each.data for each in artifacts if each.key == "vmflow-report")
    assert f"- **copy**, DataVolume {kube.namespace}/copy: skipped" in report

    fixed = await run_pipeline(document("disk.img"))
    assert statuses(fixed) == {"image": "changed", "copy": "changed", "later": "changed", "other": "unchanged"}


async def test_bad_input_in_one_step_keeps_all_the_others_from_writing(kube):
    await apply_document(pipeline(kube, big=blank("big", size="2Gi")))
    kube.forget_requests()
    # Part of the shrinking step is not known yet, and the shrink is wrong whatever that turns out to be.
    shrunk = blank("big", labels={"after": "${{ steps.new.outputs.uid }}"})

    result = await apply_document(pipeline(kube, new=blank("new"), big=shrunk))

    assert statuses(result) == {"new": "skipped", "big": "failed"}
    assert kube.writes() == []


async def test_a_rerun_waits_for_an_output_that_an_earlier_run_left_unready(kube):
    kube.tune(hold_binding=True)
    await apply_document(pipeline(kube, first=blank("first", wait=False)))
    second = blank("second", labels={"like": "${{ steps.first.outputs.capacity }}"})
    document = pipeline(kube, first=blank("first"), second=second)

    async with watched(lambda listener: apply_document(document, [listener])) as (run, listener):
        await listener.hears("first: wait for bound", run)
        kube.tune(hold_binding=False)
        assert statuses(await run) == {"first": "unchanged", "second": "changed"}


async def test_a_guest_waits_for_its_own_disk_and_not_for_the_others(kube):
    items = [{"name": "quick", "annotations": {}}, {"name": "slow", "annotations": HOLD}]
    disk = {"name": "${{ item.name }}", "size": "1Gi", "annotations": "${{ item.annotations }}"}
    document = pipeline(
        kube,
        disk={"for_each": items, "kubevirt_pvc": {**disk, "cdi_source": {"blank": True}}},
        vm={
            "for_each": ["quick", "slow"],
            **guests(kube, "${{ item }}", {"persistentVolumeClaim": {"claimName": "${{ item }}"}}),
        },
    )

    async with watched(lambda listener: apply_document(document, [listener])) as (run, listener):
        await listener.sees_end("vm[quick]", run)
        kube.wait_until(CLAIMS, "slow", in_phase("Bound"))
        assert kube.names(SETS) == ["quick"]
        kube.patch(CLAIMS, "slow", {"metadata": {"annotations": dict.fromkeys(HOLD)}})
        assert (await run).ok


@pytest.mark.parametrize("kind", ["kubevirt_pvc", "kubevirt_dv"])
async def test_a_disk_on_late_binding_storage_does_not_deadlock_with_its_guest(kube, kind):
    disk = blank("root", storage_class_name="local")["kubevirt_dv"]
    volume = (
        {"dataVolume": {"name": "root"}} if kind == "kubevirt_dv" else {"persistentVolumeClaim": {"claimName": "root"}}
    )

    result = await apply_document(pipeline(kube, vm=guests(kube, "web", volume), disk={kind: disk}))

    assert (result.ok, result.steps["disk"].notes) == (True, [])
    assert kube.get(CLAIMS, "root")["metadata"]["annotations"][f"{CDI}pod.phase"] == "Succeeded"


async def test_an_import_that_its_guest_started_fails_that_guest_with_the_cause(kube, images):
    disk = blank("root", storage_class_name="local", cdi_source={"http": {"url": images.url("missing.img")}})
    result = await apply_document(pipeline(kube, disk=disk, vm=guests(kube, "web", {"dataVolume": {"name": "root"}})))
    assert "disk root: the importer failed" in result.steps["vm"].error


async def test_ordered_steps_on_one_object_run_as_written(kube):
    await apply_document(pipeline(kube, web={"kubevirt_rs": web_set(kube.namespace, disks=container_disk("web:1"))}))
    scale = {"kind": "VirtualMachineInstanceReplicaSet", "name": "web"}
    document = pipeline(
        kube,
        down={"k8s_scale": {**scale, "replicas": 0}},
        change={"needs": ["down"], "kubevirt_rs": {"name": "web", "disks": container_disk("web:2")}},
        up={"needs": ["change"], "k8s_scale": {**scale, "replicas": 1}},
    )

    assert (await plan_document(document)).steps["up"].notes[0].startswith("known after apply")
    result = await apply_document(document)

    assert (result.ok, result.steps["change"].needs_restart) == (True, False)
    assert [vmi["spec"]["volumes"][0]["containerDisk"]["image"] for vmi in kube.list(VMIS)] == ["web:2"]


async def test_max_parallel_holds_back_the_other_items(kube):
    kube.tune(hold_import=True)
    document = pipeline(kube, disk={"count": 5, "max_parallel": 2, **blank("disk-${{ item }}")})

    async with watched(lambda listener: apply_document(document, [listener])) as (run, listener):
        for key in ("disk[1]", "disk[2]"):
            await listener.hears(f"{key}: ImportInProgress", run)
        assert kube.names("datavolumes") == ["disk-1", "disk-2"]
        kube.tune(hold_import=False)
        assert (await run).ok


async def test_a_steps_retries_bound_its_attempts(kube, proxy):
    rule = proxy.inject(Reply.kubernetes(503), "POST", times=None)
    document = pipeline(kube, disk={**blank("disk"), "retries": 1})

    with pytest.raises(RunFailed, match="is in trouble"):
        await run_pipeline(through(proxy, document))

    assert rule.hits == 2


def through(proxy, document):
    path = proxy.kubeconfig.with_name("pipeline.json")
    path.write_text(json.dumps({**document, "connections": {"kubernetes": {"kubeconfig": str(proxy.kubeconfig)}}}))
    return str(path)


async def test_what_another_tool_made_gives_an_empty_plan(kube):
    kube.create(CLAIMS, claim("plain", size="1024Mi"))
    kube.create("datavolumes", data_volume("blank"))
    kube.create(SETS, replica_set(1))
    plain = {"name": "plain", "size": "1Gi", "access_modes": ["ReadWriteOnce"], "storage_class_name": "standard"}

    plan = await plan_document(
        pipeline(
            kube, plain={"kubevirt_pvc": plain}, blank=blank("blank"), web={"kubevirt_rs": web_set(kube.namespace)}
        )
    )

    assert (plan.ok, plan.changed) == (True, False)


async def test_destroy_leaves_alone_what_the_file_could_not_have_created(kube):
    kube.create(SETS, replica_set(1))
    kube.create(CLAIMS, claim("theirs"))
    document = pipeline(
        kube,
        scale={"k8s_scale": {"kind": "VirtualMachineInstanceReplicaSet", "name": "web", "replicas": 1}},
        resize={"needs": ["scale"], "kubevirt_rs": {"name": "web", "replicas": 2}},
        label={"kubevirt_pvc": {"name": "theirs", "labels": {"a": "b"}}},
        tidy={"needs": ["label"], "kubevirt_pvc": {"name": "theirs", "state": "absent"}},
    )

    result = await apply_document(document, destroy=True, allow_data_loss=True)

    assert all(step.notes[0].startswith("left alone") for step in result.steps.values())
    assert kube.writes() == []


async def test_destroy_removes_a_guest_before_its_disk(kube):
    document = pipeline(kube, disk=blank("root"), vm=guests(kube, "web", {"dataVolume": {"name": "root"}}))
    await apply_document(document)
    kube.tune(hold_termination=True)

    async with watched(lambda it: apply_document(document, [it], destroy=True, allow_data_loss=True)) as (
        run,
        listener,
    ):
        await listener.hears("still shutting down", run)
        assert "deletionTimestamp" not in kube.get("datavolumes", "root")["metadata"]
        kube.tune(hold_termination=False)
        assert (await run).ok
    assert kube.names(CLAIMS) == []


async def test_narrow_steps_get_named_task_runs_and_a_wide_one_shares_a_single_one(kube):
    kube.tune(flat_ready_seconds=0.1)
    document = pipeline(kube, one=blank("one"), many={"count": 30, **blank("many-${{ item }}")})

    result = await run_pipeline(document)

    assert list(statuses(result).values()) == ["changed"] * 31
    stages = [f"{stage}: kubevirt_dv {kube.namespace}/one" for stage in ("apply", "wait for bound", "wait for import")]
    runs = await task_runs((await run_record(kube.namespace)).id, 4)
    assert sorted(runs) == sorted([*stages, "many (30 items)"])


async def test_the_graph_joins_a_step_to_the_one_that_it_waited_for(kube):
    kube.tune(flat_ready_seconds=0.1)
    await run_pipeline(pipeline(kube, first=blank("first"), second={"needs": ["first"], **blank("second")}))

    runs = await task_runs((await run_record(kube.namespace)).id, 7)
    (edge,) = runs[f"build: kubevirt_dv {kube.namespace}/second"].task_inputs["wait_for"]
    assert edge.id == runs[f"wait for import: kubevirt_dv {kube.namespace}/first"].id


async def test_the_tasks_compose_in_a_flow_of_ones_own_and_are_never_cached(kube):
    spec = KubevirtDvSpec(name="disk", namespace=kube.namespace, size="1Gi", cdi_source={"blank": True})

    @flow(persist_result=True)
    async def twice():
        uids = []
        async with tasks.connect("kubernetes") as cluster:
            disk = cluster.resource("kubevirt_dv", spec)
            for _ in range(2):
                for task in (tasks.build, tasks.apply, tasks.wait_for_bound, tasks.wait_for_import):
                    await task(disk)
                uids.append(disk.result().outputs["uid"])
                gone = cluster.resource("kubevirt_dv", spec.model_copy(update={"state": "absent"}))
                await tasks.wait_for_deletion(await tasks.apply(await tasks.build(gone)))
            with pytest.raises(InvalidInput, match="has no stage wait_for_replicas"):
                await tasks.wait_for_replicas(disk)
        return uids

    first, second = await twice()

    assert first != second
    assert kube.names(CLAIMS) == []


@pytest.mark.parametrize(
    ("kind", "options", "action"),
    [
        ("kubevirt_dv", {"size": "2Gi"}, "none"),
        ("kubevirt_pvc", {"definition": {"metadata": {"labels": {"a": "b"}}}}, "none"),
        ("kubevirt_rs", {"replicas": 0, "selector": {"matchLabels": {"app": "web"}}}, "none"),
        ("kubevirt_dv", {"size": "1Gi", "cdi_source": {"http": {"url": "${{ secrets.NOT_SET }}"}}}, "delete"),
    ],
)
async def test_destroy_takes_only_what_a_step_says_enough_to_create(kube, kind, options, action):
    kube.create(SETS, replica_set(0))
    kube.create(CLAIMS, claim("web"))

    result = await plan_document(
        pipeline(kube, it={kind: {"name": "web", **options}}), destroy=True, allow_data_loss=True, adopt=True
    )

    assert (result.ok, result.steps["it"].action) == (True, action)
