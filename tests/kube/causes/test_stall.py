"""A wait that stalls fails early and in the cluster's own words, and rides out what passes."""

import asyncio
from datetime import UTC, datetime

import pytest
from support.clock import gives_up, past_fail_after, stalling_soon, times_out
from support.disk_world import World, blank, mount, template, vm
from support.scene import Scene, thing
from support.standins import CLAIMS, SETS, VMIS, claim, data_volume
from support.vms import Steps

from vmflow.core.waiting import fault, waiting
from vmflow.kube import objects
from vmflow.kube.causes.choosing import TWICE, Related
from vmflow.kube.causes.stall import Stall

BLANK = {"size": "1Gi", "cdi_source": {"blank": True}}
SET = {"memory": "64Mi", "labels": {"app": "web"}, "selector": {"matchLabels": {"app": "web"}}}


def warn(kube, obj, reason, count=1):
    about = {"kind": obj["kind"], **{key: obj["metadata"][key] for key in ("name", "namespace", "uid")}}
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    fields = {
        "type": "Warning",
        "reason": reason,
        "message": "as never heard before",
        "count": count,
        "lastTimestamp": now,
    }
    kube.create("events", {"metadata": {"generateName": "warning"}, "involvedObject": about, **fields})


@pytest.mark.parametrize("populators", [False, True])
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            {"provisioning_error": "the pool is full"},
            "ProvisioningFailed: failed to provision volume: the pool is full",
        ),
        (
            {"attach_error": "no path to the array"},
            "FailedAttachVolume: AttachVolume.Attach failed: no path to the array",
        ),
    ],
)
async def test_a_disk_fails_with_the_words_of_its_claims_or_its_importer(kube, settings, cause, populators):
    kube.tune(**settings, populators=populators)
    steps = Steps("kubevirt_dv", kube, "data")
    await gives_up(cause, steps.attempt(**BLANK))

    # Neither its temporary claim nor its importer counts as data, or as a user.
    kube.tune(provisioning_error="", attach_error="", hold_import=True)
    step = await steps(size="1Gi", cdi_source={"http": {"url": "https://images.example/a.img"}}, wait=False)
    assert (step.action, step.loses_data) == ("replace", False)


@pytest.mark.parametrize("kind", ["kubevirt_vm", "kubevirt_rs"])
async def test_a_guest_fails_with_the_words_of_its_launcher_and_recovers_when_that_passes(kube, kind):
    kube.create(CLAIMS, claim("data"))
    kube.tune(attach_error="Multi-Attach error")
    steps = Steps(kind, kube, "web")
    disks = [{"name": "data", "volume": {"persistentVolumeClaim": {"claimName": "data"}}}]
    options = {**(SET if kind == "kubevirt_rs" else {"memory": "64Mi"}), "disks": disks}
    assert "Pod virt-launcher-web" in await gives_up("Multi-Attach error", steps.attempt(**options))

    with stalling_soon():
        task = await steps.begin("Multi-Attach", **options)
    kube.tune(attach_error="")
    await task


@pytest.mark.parametrize("populators", [False, True])
async def test_a_clone_names_who_uses_its_source_and_waits_for_one_that_is_being_filled(kube, populators):
    world, steps = World(kube), Steps("kubevirt_dv", kube, "copy")
    await world.make(root=blank("root"), db=vm("db", "root"))
    kube.tune(populators=populators)
    cause = f"CloneSourceInUse: pod {kube.namespace}/virt-launcher-db"
    await gives_up(cause, steps.attempt(size="1Gi", cdi_source={"pvc": {"name": "root"}}))

    kube.tune(hold_import=True)
    kube.create("datavolumes", data_volume("gold"))
    kube.wait_until(CLAIMS, "gold")
    await times_out(
        "is still being filled", steps.attempt(name="other", size="1Gi", cdi_source={"pvc": {"name": "gold"}})
    )


async def test_an_unknown_warning_is_quoted_while_work_goes_on_and_is_a_fault_once_it_repeats(kube):
    kube.tune(hold_import=True)
    steps = Steps("kubevirt_dv", kube, "data")
    with past_fail_after("Unheard"):
        task = await steps.begin("ImportInProgress", **BLANK)
        warn(kube, kube.get(CLAIMS, "data"), "Unheard")
        while not any("last warning: Unheard" in each.reason for each in steps.heard.verdicts):
            assert not task.done()
            await asyncio.sleep(0.02)
        warn(kube, kube.get(CLAIMS, "data"), "Unheard", count=5)
        with pytest.raises(AssertionError, match=r"ImportInProgress; Unheard: as never heard before \(for"):
            await task


async def test_a_missing_data_source_is_a_note_then_a_fault_that_clears(kube):
    world, steps = World(kube), Steps("kubevirt_dv", kube, "copy")
    await world.make(gold=blank("gold"))
    options, cause = {"cdi_source": {"data_source": {"name": "os"}}}, f"DataSource {kube.namespace}/os, does not exist"
    assert cause in (await steps.plan(**options)).notes[0]
    task = await steps.begin(cause, **options)
    kube.create(
        "datasources",
        {"metadata": {"name": "os"}, "spec": {"source": {"pvc": {"name": "gold", "namespace": kube.namespace}}}},
    )
    await task


async def test_a_set_whose_guests_all_crash_fails_early(kube):
    kube.tune(guest_crashes=True)
    cause = "each new VirtualMachineInstance ends before it is ready"
    await gives_up(cause, Steps("kubevirt_rs", kube, "web").attempt(**SET, replicas=2))
    kube.delete(SETS, "web")


async def test_a_template_from_another_namespace_needs_the_vms_own_account(kube, new_kube, cli, write_pipeline):
    images = new_kube()
    await World(images).make(gold=blank("gold"))
    clone = template("root", {"pvc": {"name": "gold", "namespace": images.namespace}})
    options = {"memory": "64Mi", "disks": [mount("root", "root")], "data_volume_templates": [clone]}
    steps = Steps("kubevirt_vm", kube, "db")
    file = write_pipeline(World(kube).document({"db": {"kubevirt_vm": {"name": "db", **options}}}))
    await gives_up("it is the VM's service account that clones", steps.attempt(**options))
    doctor = cli("doctor", file, "--json")
    assert doctor.returncode == 1 and f"--serviceaccount {kube.namespace}:default" in doctor.stdout

    images.let_clone(kube.namespace)
    assert cli("doctor", file).returncode == 0
    await steps(**options)
    assert kube.names(VMIS) == ["db"]


async def test_a_cause_that_the_verdict_has_already_is_not_said_twice():
    guest = thing(objects.VMIS, "db")
    stuck = {"containerStatuses": [{"state": {"waiting": {"reason": "ErrImagePull", "message": "no such image"}}}]}
    stall = Stall(Scene([guest, thing(objects.PODS, "launcher", status=stuck, owner=guest)]), 0, asyncio.Event())
    assert await stall.explain(waiting("db: no such image"), [Related([guest], TWICE)]) == fault("db: no such image")
