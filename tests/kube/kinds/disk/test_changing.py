"""Disks that exist: growing, replacing and deleting them, and leaving them alone."""

import hashlib

import pytest
from support.disks import FLOWS, both_kinds, disk, filled_volume, from_url
from support.runs import apply_step, fail, succeed, watched
from support.standins import CLAIMS
from support.vms import Steps

from vmflow.flows import kubevirt_pvc
from vmflow.kube.diff.quantity import amount


@both_kinds
async def test_a_disk_grows_in_place_and_never_shrinks(kind, kube):
    spec = disk(kube.namespace, size="10Gi", cdi_source={"blank": True})
    before = await succeed(FLOWS[kind], spec)

    grown = await succeed(FLOWS[kind], {**spec, "size": "20Gi"})
    assert [(change.field, change.before, change.after) for change in grown.changes] == [("size", "10Gi", "20Gi")]
    assert grown.outputs["uid"] == before.outputs["uid"]
    assert amount(grown.outputs["capacity"]) >= 2 * amount(before.outputs["capacity"])

    kube.forget_requests()
    assert (await succeed(FLOWS[kind], {**spec, "size": "20Gi"})).status == "unchanged"
    refused = await fail(FLOWS[kind], {**spec, "size": "10Gi"})
    assert "size: disk is 20Gi, and a disk cannot shrink to 10Gi; write 20Gi or more" in refused.error
    assert kube.writes() == []


@both_kinds
@pytest.mark.main_scenario
async def test_another_source_replaces_a_filled_disk_only_with_consent(kind, kube, images):
    flow = FLOWS[kind]
    first = await succeed(
        flow, from_url(kube.namespace, images.url("a.img?X-Amz-Signature=1111&v=1"), labels={"a": "b"})
    )
    other = from_url(kube.namespace, images.url("a.img?X-Amz-Signature=1111&v=2"))
    kube.forget_requests()

    resigned = await apply_step(kind, from_url(kube.namespace, images.url("a.img?v=1&X-Amz-Signature=2222")))
    kept = await apply_step(kind, {**other, "keep_source": True})
    planned = await succeed(flow, other, dry_run=True)
    refused = await fail(flow, other)
    assert (resigned.status, kept.status) == ("unchanged", "unchanged")
    assert (planned.action, planned.loses_data) == ("replace", True)
    assert "allow_data_loss" in refused.error
    assert kube.writes() == []

    replaced = await succeed(flow, other, allow_data_loss=True)
    assert replaced.outputs["uid"] != first.outputs["uid"]
    assert replaced.outputs["object"]["metadata"]["labels"]["a"] == "b"
    assert images.requests[-1].endswith("v=2")


async def test_a_disk_is_not_deleted_for_a_replacement_that_the_cluster_would_refuse(kube, images):
    first = await apply_step("kubevirt_dv", from_url(kube.namespace, images.url("a.img")))
    spec = from_url(kube.namespace, images.url("b.img"), definition={"spec": {"prealocation": True}})

    step = await apply_step("kubevirt_dv", {**spec, "allow_data_loss": True})

    assert "prealocation" in step.error
    assert kube.get("datavolumes", "disk")["metadata"]["uid"] == first.outputs["uid"]


@pytest.mark.parametrize("populators", [False, True])
async def test_a_filled_claim_is_the_disk_with_or_without_its_data_volume(populators, kube, images):
    kube.tune(populators=populators)
    spec = from_url(kube.namespace, images.url())
    await apply_step("kubevirt_dv", spec)
    kube.delete("datavolumes", "disk", propagationPolicy="Orphan")
    kube.wait_until_gone("datavolumes", "disk")
    kube.forget_requests()

    assert (await apply_step("kubevirt_dv", spec)).status == "unchanged"
    assert kube.writes() == []


async def test_deleting_a_claim_deletes_the_data_volume_that_would_fill_it_again(kube):
    filled_volume(kube, "disk")
    step = await apply_step("kubevirt_pvc", {"name": "disk", "namespace": kube.namespace, "state": "absent"})

    assert step.loses_data
    assert kube.names("datavolumes") == kube.names(CLAIMS) == []


async def test_a_disk_that_is_being_deleted_is_outlasted_and_made_anew(kube):
    spec = disk(kube.namespace, definition={"metadata": {"finalizers": ["example.com/hold"]}})
    first = await apply_step("kubevirt_pvc", spec)
    kube.delete(CLAIMS, "disk")

    async with watched(succeed(kubevirt_pvc, disk(kube.namespace))) as (run, listener):
        await listener.hears("being deleted", run)
        kube.patch(CLAIMS, "disk", {"metadata": {"finalizers": None}})
        assert (await run).outputs["uid"] != first.outputs["uid"]


async def test_force_is_a_put_that_keeps_the_binding_and_null_removes_a_label(kube):
    await apply_step("kubevirt_pvc", disk(kube.namespace, labels={"a": "1", "b": "2"}))
    volume = kube.get(CLAIMS, "disk")["spec"]["volumeName"]
    kube.forget_requests()

    await succeed(kubevirt_pvc, disk(kube.namespace, labels={"a": None, "c": "3"}, force=True))

    live = kube.get(CLAIMS, "disk")
    assert {write.verb for write in kube.writes()} == {"update"}
    assert (live["metadata"]["labels"], live["spec"]["volumeName"]) == ({"b": "2", "c": "3"}, volume)


async def test_a_disk_is_kept_under_a_quota_with_room_for_only_one(kube, images):
    kube.create("resourcequotas", {"metadata": {"name": "disks"}, "spec": {"hard": {"requests.storage": "1Gi"}}})
    kube.wait_until("resourcequotas", "disks", lambda quota: quota["status"]["used"])
    await apply_step("kubevirt_pvc", from_url(kube.namespace, images.url("a.img")))
    other = from_url(kube.namespace, images.url("b.img"), allow_data_loss=True)

    kube.forget_requests()

    step = await apply_step("kubevirt_pvc", other)

    assert "no room for both" in step.error and "exceeded quota" in step.error
    assert (kube.names(CLAIMS), kube.writes()) == (["disk"], [])


async def test_an_image_that_no_checksum_vouches_for_is_said_to_be_not_verified(kube, images):
    steps, digest = Steps("kubevirt_dv", kube, "disk"), hashlib.sha256(images.DEFAULT_CONTENT).hexdigest()
    plain, checked = (
        {"size": "1Gi", "cdi_source": {"http": {"url": images.url(), **more}}}
        for more in ({}, {"checksum": f"sha256:{digest}"})
    )
    assert (await steps(**plain)).notes[-1].startswith("not verified")
    assert (await steps.writes_nothing(**checked)).notes[-1].startswith("not verified: the image was imported without")
    assert "verified" not in str((await steps(name="other", **checked)).notes)
