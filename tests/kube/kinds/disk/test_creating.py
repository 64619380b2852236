"""Making claims and DataVolumes, and waiting until they are filled."""

import hashlib

import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.sorting import ArtifactSort
from support.clock import gives_up, times_out
from support.disks import FLOWS, both_kinds, disk, filled_volume, from_url
from support.runs import apply_step, fail, succeed, watched
from support.standins import CDI, CLAIMS, in_phase

from vmflow.flows import kubevirt_dv, kubevirt_pvc, run_pipeline


def sources_of(kind, kube, images):
    filled_volume(kube)
    sources = {
        "http": {"http": {"url": images.url()}},
        "archive": {"http": {"url": images.url("files.tar")}, "content_type": "archive"},
        "s3": {"s3": {"url": images.url("bucket/disk.img")}},
        "registry": {"registry": {"url": "docker://registry.example/disk:1"}},
        "blank": {"blank": "yes"},
        "upload": {"upload": True},
        "clone": {"pvc": {"name": "golden"}},
    }
    if kind == "kubevirt_pvc":
        return {**sources, "plain": None}
    pointer = {"source": {"pvc": {"name": "golden", "namespace": kube.namespace}}}
    kube.create("datasources", {"metadata": {"name": "os"}, "spec": pointer})
    checksum = f"sha256:{hashlib.sha256(images.DEFAULT_CONTENT).hexdigest()}"
    return {
        **sources,
        "checksum": {"http": {"url": images.url(), "checksum": checksum}},
        "gcs": {"gcs": {"url": "gs://bucket.example/disk.img"}},
        "snapshot": {"snapshot": {"name": "nightly"}},
        "data-source": {"data_source": {"name": "os"}},
    }


@both_kinds
async def test_every_source_is_created_left_alone_changed_and_deleted(kind, kube, images):
    sources = sources_of(kind, kube, images)

    async def run(**options):
        steps = {
            name: {kind: disk(kube.namespace, name=name, cdi_source=source, **options)}
            for name, source in sources.items()
        }
        result = await run_pipeline({"name": kube.namespace, "steps": steps})
        return {step.action for step in result.steps.values()}

    assert await run() == {"create"}
    for name in sources.keys() - {"plain", "upload"}:
        assert kube.get(CLAIMS, name)["metadata"]["annotations"][f"{CDI}pod.phase"] == "Succeeded", name
    assert kube.get(CLAIMS, "upload")["metadata"]["annotations"][f"{CDI}pod.ready"] == "true"
    assert kube.get(CLAIMS, "archive")["metadata"]["annotations"][f"{CDI}contentType"] == "archive"

    kube.forget_requests()
    assert await run(size="1024Mi") == {"none"}
    assert kube.writes() == []

    plural = CLAIMS if kind == "kubevirt_pvc" else "datavolumes"
    assert await run(labels={"tier": "gold"}) == {"update"}
    assert kube.names(plural, "tier=gold") == sorted(sources)

    assert await run(state="absent") == {"delete"}
    assert kube.names(CLAIMS) == kube.names("datavolumes") == ["golden"]
    assert await run(state="absent") == {"none"}


async def test_a_claim_takes_every_option(kube):
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"], "volumeMode": "Block"}
    volume |= {"local": {"path": "/dev/null"}, "claimRef": {"namespace": kube.namespace, "name": "disk"}}
    node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [node]}}
    kube.create("persistentvolumes", {"metadata": {"name": kube.namespace, "labels": {"a": "b"}}, "spec": volume})
    spec = {
        "definition": {"metadata": {"name": "disk", "namespace": kube.namespace, "labels": {"from": "definition"}}},
        "storage": "1Gi",
        "access_modes": ["ReadWriteMany"],
        "storage_class_name": "",
        "volume_mode": "block",
        "volume_name": kube.namespace,
        "selector": {"matchLabels": {"a": "b"}},
        "labels": {"from-option": "yes"},
        "annotations": {"note": "grüß\u0085dich"},
    }

    step = await succeed(kubevirt_pvc, spec)

    live = kube.get(CLAIMS, "disk")
    assert (step.outputs["phase"], step.outputs["capacity"]) == ("Bound", "1Gi")
    assert live["metadata"]["labels"] == {"from": "definition", "from-option": "yes"}
    assert live["spec"] == {
        "accessModes": ["ReadWriteMany"],
        "resources": {"requests": {"storage": "1Gi"}},
        "selector": {"matchLabels": {"a": "b"}},
        "storageClassName": "",
        "volumeMode": "Block",
        "volumeName": kube.namespace,
    }
    assert (await succeed(kubevirt_pvc, spec)).status == "unchanged"


async def test_a_clone_from_another_namespace_goes_through_a_data_volume(kube, new_kube):
    other = new_kube()
    filled_volume(other)
    spec = disk(kube.namespace, cdi_source={"pvc": {"namespace": other.namespace, "name": "golden"}})

    await succeed(kubevirt_pvc, spec)
    assert kube.get("datavolumes", "disk")["status"]["phase"] == "Succeeded"
    assert (await succeed(kubevirt_pvc, spec)).status == "unchanged"

    await succeed(kubevirt_pvc, {**spec, "state": "absent"})
    assert kube.names("datavolumes") == kube.names(CLAIMS) == []


async def test_a_dry_run_shows_the_changes_and_writes_nothing(kube):
    step = await succeed(kubevirt_dv, disk(kube.namespace, cdi_source={"blank": {}}), dry_run=True)

    assert step.action == "create"
    assert step.model_dump()["changes"][0] == {"field": "size", "from": None, "to": "1Gi"}
    assert kube.writes() == []


@pytest.mark.main_scenario
async def test_a_bound_claim_is_not_done_until_it_is_filled_even_for_a_rerun(kube, images):
    kube.tune(hold_import=True)
    spec = from_url(kube.namespace, images.url())
    await succeed(kubevirt_pvc, {**spec, "wait": False})
    kube.wait_until(CLAIMS, "disk", in_phase("Bound"))

    async with watched(succeed(kubevirt_pvc, spec)) as (run, listener):
        await listener.hears("being filled", run)
        kube.tune(hold_import=False)
        assert (await run).status == "unchanged"


@pytest.mark.one_pass
async def test_import_progress_becomes_an_artifact(kube, images):
    kube.tune(hold_import=True, populators=True)
    async with watched(succeed(kubevirt_dv, from_url(kube.namespace, images.url()))) as (run, listener):
        await listener.hears("%", run)
        kube.tune(hold_import=False)
        await run

    async with get_client() as client:
        artifacts = await client.read_artifacts(
            artifact_filter=ArtifactFilter(type={"any_": ["progress"]}), sort=ArtifactSort.CREATED_DESC
        )
    ours = [each for each in artifacts if kube.namespace in each.description]
    assert ours[0].data == 100


@both_kinds
async def test_a_missing_url_fails_after_three_restarts_and_a_corrected_one_needs_no_consent(kind, kube, images):
    step = await fail(FLOWS[kind], from_url(kube.namespace, images.url("missing.qcow2")))
    assert "the importer failed" in step.error
    assert "404" in step.error
    assert len(images.requests) >= 3

    step = await succeed(FLOWS[kind], from_url(kube.namespace, images.url()))
    assert (step.action, step.loses_data) == ("replace", False)


async def test_an_image_that_does_not_fit_fails_at_once_and_names_the_field(kube, images):
    kube.tune(importer_backoff_seconds=600)
    header = b"QFI\xfb" + (3).to_bytes(4, "big") + bytes(16) + (4 * 2**30).to_bytes(8, "big") + bytes(480)
    spec = from_url(kube.namespace, images.add("big.qcow2", header), size="4Gi", fail_after=600)

    step = await apply_step("kubevirt_pvc", spec)
    assert "too small to contain image" in step.error
    assert "raise size above 4Gi" in step.error

    assert (await apply_step("kubevirt_pvc", {**spec, "size": "5Gi"})).outputs["capacity"] == "5Gi"


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("kubevirt_pvc", {"storage_class_name": "gold"}, "the storage class gold does not exist"),
        ("kubevirt_dv", {"cdi_source": {"pvc": {"name": "nothing"}}}, "/nothing, does not exist"),
    ],
)
async def test_what_the_cluster_lacks_is_a_note_in_a_plan_and_then_a_fault(kind, kube, options, cause):
    spec = disk(kube.namespace, **options)
    assert cause in (await succeed(FLOWS[kind], spec, dry_run=True)).notes[0]
    await gives_up(cause, apply_step(kind, spec))


async def test_a_fault_that_clears_in_time_leaves_no_trace(kube):
    spec = disk(kube.namespace, cdi_source={"pvc": {"name": "golden"}}, fail_after=600)
    async with watched(succeed(kubevirt_dv, spec)) as (run, listener):
        await listener.hears("does not exist", run)
        filled_volume(kube)
        assert (await run).notes == []


async def test_a_timeout_quotes_the_last_reason(kube):
    kube.tune(hold_binding=True)
    error = await times_out("waiting for a volume", apply_step("kubevirt_pvc", disk(kube.namespace, wait_timeout=90)))
    assert error == f"kubevirt_pvc {kube.namespace}/disk: timed out after 90 s: waiting for a volume"


@pytest.mark.parametrize(("kind", "populators"), [("kubevirt_pvc", False), ("kubevirt_dv", True)])
async def test_a_lone_disk_on_late_binding_storage_is_deferred_until_asked(kind, populators, kube, images):
    kube.tune(populators=populators)
    spec = from_url(kube.namespace, images.url(), storage_class_name="local")

    first, rerun = await apply_step(kind, spec), await apply_step(kind, spec)
    assert "bind_immediately" in first.pending[0].remedy
    assert (rerun.status, rerun.pending, images.requests) == ("unchanged", first.pending, [])

    bound = await apply_step(kind, {**spec, "bind_immediately": True})
    assert (bound.status, bound.pending) == ("changed", [])
    assert kube.get(CLAIMS, "disk")["metadata"]["annotations"][f"{CDI}pod.phase"] == "Succeeded"


@both_kinds
async def test_an_unknown_field_in_a_definition_is_an_error_on_create_and_on_update(kind, kube):
    good = disk(kube.namespace, cdi_source={"blank": True})
    bad = {**good, "definition": {"spec": {"colour": "red"}}}

    assert "colour" in (await apply_step(kind, bad)).error
    await apply_step(kind, good)
    assert "colour" in (await apply_step(kind, bad)).error


@pytest.mark.one_pass
async def test_an_artifact_that_cannot_be_stored_fails_nothing_and_repeats_no_create(kube, images, monkeypatch):
    refused = set()

    async def refuse(data, **options):
        refused.add(type(data))
        raise OSError("database is locked")

    monkeypatch.setattr("vmflow.tasks.progress.acreate_progress_artifact", refuse)
    monkeypatch.setattr("vmflow.flowrun.artifacts.acreate_markdown_artifact", refuse)
    kube.tune(hold_import=True)

    async with watched(succeed(kubevirt_dv, from_url(kube.namespace, images.url()))) as (run, listener):
        await listener.hears("%", run)
        kube.tune(hold_import=False)
        assert (await run).action == "create"

    assert refused == {float, str}
    assert [write.verb for write in kube.writes()] == ["create"]


@both_kinds
async def test_a_missing_certificate_map_is_named_and_a_corrected_name_needs_no_consent(kind, kube):
    def trusting(name):
        source = {"http": {"url": "https://images.example/disk.img", "certConfigMap": name}}
        return disk(kube.namespace, cdi_source=source)

    kube.create("configmaps", {"metadata": {"name": "ca"}})
    cause = "the certConfigMap ac does not exist"
    assert (await succeed(FLOWS[kind], trusting("ac"), dry_run=True)).notes[0] == cause
    await gives_up(cause, apply_step(kind, trusting("ac")))

    corrected = await apply_step(kind, trusting("ca"))
    assert (corrected.action, corrected.loses_data, corrected.error) == ("replace", False, None)

    kube.delete("configmaps", "ca")
    rerun = await apply_step(kind, {**trusting("ca"), "allow_data_loss": True})
    assert (rerun.status, rerun.notes) == ("unchanged", [])
