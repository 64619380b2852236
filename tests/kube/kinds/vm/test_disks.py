"""A VM's disks: DataVolume templates, and disks that are still being filled."""

import pytest
from support.clock import gives_up, past_fail_after
from support.disk_world import effects
from support.standins import CDI, CLAIMS, VMIS, VMS, claim, data_volume
from support.vms import Steps

from vmflow.engine.run import Run
from vmflow.pipeline.load import load_pipeline

VOLUMES = "datavolumes"


@pytest.fixture
def vm(kube):
    kube.tune(vmi_start_seconds=0, vmi_termination_seconds=0, import_seconds=0, importer_backoff_seconds=0.1)
    return Steps("kubevirt_vm", kube, "db")


def mounting(volume):
    return {"memory": "64Mi", "disks": [{"name": "root", "volume": volume}]}


def with_disk(url=None, **storage):
    template = data_volume("db-root", url and {"http": {"url": url}}, **storage)
    return {**mounting({"dataVolume": {"name": "db-root"}}), "data_volume_templates": [template]}


def claim_uid(kube):
    return kube.get(CLAIMS, "db-root")["metadata"]["uid"]


async def test_a_deleted_vm_leaves_its_disk_for_the_next_until_data_loss_is_allowed(vm, kube):
    await vm(**with_disk())
    await vm.writes_nothing(**with_disk())
    disk = claim_uid(kube)

    step = await vm(state="absent")
    assert not step.loses_data and "db-root is kept" in step.notes[0]
    assert kube.get(VMS, "db") is None and not kube.get(VOLUMES, "db-root")["metadata"].get("ownerReferences")

    step = await vm(**with_disk())
    assert claim_uid(kube) == disk and "db-root exists already" in step.notes[0]

    plan = await vm.plan(state="absent", allow_data_loss=True)
    assert plan.loses_data and ("destroys_data", "db-root") in effects(plan)
    await vm(state="absent", allow_data_loss=True)
    assert (kube.names(VOLUMES), kube.names(CLAIMS)) == ([], [])


async def test_a_second_destroy_with_consent_removes_the_disk_that_the_first_kept(vm, kube):
    options = {**with_disk(), "run_strategy": "Halted"}
    await vm(**options)
    assert kube.get(VOLUMES, "db-root")["status"]["phase"] == "Succeeded"
    for consent, left in ((False, ["db-root"]), (True, [])):
        async with vm.run(options, destroy=True, allow_data_loss=consent) as run:
            result = await run.apply()
        assert result.ok and result.changed and kube.names(CLAIMS) == left


async def test_a_disk_that_the_vm_only_mounts_is_never_deleted_with_it(vm, kube):
    kube.create(VOLUMES, data_volume("db-root"))
    await vm(**mounting({"dataVolume": {"name": "db-root"}}))
    assert not (await vm(state="absent", allow_data_loss=True)).loses_data
    assert kube.names(VOLUMES) == ["db-root"]


async def test_a_larger_size_in_a_template_grows_the_disk_and_a_smaller_is_refused(vm, kube):
    await vm(**with_disk(volumeMode="Block"))
    disk = claim_uid(kube)
    await vm(**with_disk(volumeMode="Block", size="2Gi"))
    assert (claim_uid(kube), kube.get(CLAIMS, "db-root")["status"]["capacity"]["storage"]) == (disk, "2Gi")
    await vm.writes_nothing(**with_disk(volumeMode="Block", size="2Gi"))
    assert "data_volume_templates.db-root.size" in await vm.error(**with_disk(volumeMode="Block"))


async def test_another_source_in_a_template_needs_consent_and_a_stopped_vm(vm, kube, images):
    await vm(**with_disk(images.url("old.img")))
    disk, edited = claim_uid(kube), with_disk(images.url("new.img"))
    kube.forget_requests()
    assert (await vm.plan(**edited)).loses_data
    assert "allow_data_loss" in await vm.error(**edited)
    assert "stop the VM" in await vm.error(**edited, allow_data_loss=True)
    assert kube.writes() == []

    await vm(state="stopped")
    await vm(**edited, allow_data_loss=True, state="started")
    assert claim_uid(kube) != disk and kube.get(VMS, "db")["status"]["ready"]
    assert images.url("new.img") in kube.get(VOLUMES, "db-root")["metadata"]["annotations"]["vmflow.io/filled-from"]
    assert kube.names(VOLUMES) == ["db-root"]
    await vm.writes_nothing(**edited)


@pytest.mark.parametrize("storage_class", ["standard", "local"])
async def test_a_failing_import_is_the_cause_and_a_corrected_url_needs_no_consent(vm, kube, images, storage_class):
    error = await vm.error(**with_disk(images.url("missing.img"), storageClassName=storage_class))
    assert "disk db-root" in error and "404" in error
    step = await vm(**with_disk(images.url("good.img"), storageClassName=storage_class))
    assert not step.loses_data and step.outputs["phase"] == "Running"


async def test_a_disk_that_waits_for_its_first_consumer_is_filled_once_the_vm_starts(kube, images):
    disk = {"name": "db-root", "size": "1Gi", "storage_class_name": "local"}
    steps = {
        "vm": {"kubevirt_vm": {"name": "db", **mounting({"dataVolume": {"name": "db-root"}})}},
        "disk": {"kubevirt_dv": {**disk, "cdi_source": {"http": {"url": images.url()}}}},
    }
    async with Run(load_pipeline({"defaults": {"namespace": kube.namespace}, "steps": steps})) as run:
        result = await run.apply()
    assert result.ok and result.steps["disk"].outputs["phase"] == "Succeeded"


async def test_a_vm_is_held_back_while_a_bound_claim_is_still_being_filled(vm, kube, images):
    kube.tune(hold_import=True)
    kube.create(CLAIMS, claim("db-root", {f"{CDI}import.source": "http", f"{CDI}import.endpoint": images.url()}))
    task = await vm.begin("disk db-root: being filled", **mounting({"persistentVolumeClaim": {"claimName": "db-root"}}))
    assert (kube.get(VMS, "db"), kube.get(VMIS, "db")) == (None, None)
    kube.tune(hold_import=False)
    assert (await task).outputs["phase"] == "Running"


async def test_cleaning_up_after_a_failure_spares_a_disk_that_was_there_before(vm, kube):
    kube.create(VOLUMES, data_volume("db-root"))
    kube.tune(unschedulable=True)
    async with vm.run(with_disk()) as run:
        with past_fail_after("Unschedulable"):
            assert not (await run.apply(clean_up_on_failure=True)).ok
    kube.wait_until_gone(VMS, "db")
    assert kube.names(VOLUMES) == ["db-root"]


async def test_a_template_whose_certificate_map_is_missing_fails_the_vm_and_can_be_corrected(vm, kube):
    def trusting(name):
        source = {"http": {"url": "https://images.example/disk.img", "certConfigMap": name}}
        return {**with_disk(), "data_volume_templates": [data_volume("db-root", source)], "state": "started"}

    kube.create("configmaps", {"metadata": {"name": "ca"}})
    await gives_up("disk db-root: the certConfigMap ac does not exist", vm.attempt(**trusting("ac")))
    assert not (await vm(**trusting("ca"))).loses_data
