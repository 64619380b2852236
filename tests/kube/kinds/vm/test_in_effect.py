"""A step is green only once the guest has what was asked for, or it says what is pending."""

import pytest
from support.clock import gives_up, past_fail_after, times_out
from support.disk_world import mount, template
from support.standins import VMIS, VMS, data_volume, in_phase
from support.vms import Steps

from vmflow.sandbox.proxy import Reply

ROOT = {"name": "root", "volume": {"containerDisk": {"image": "example/db:1"}}}


@pytest.fixture
def vm(kube):
    kube.tune(vmi_start_seconds=0, vmi_termination_seconds=0, import_seconds=0)
    return Steps("kubevirt_vm", kube, "db")


def sized(sockets=2, memory="2Gi"):
    return {"spec": {"domain": {"cpu": {"sockets": sockets}, "memory": {"guest": memory}}}}


def guest(kube):
    """Its UID, and the sockets and the memory that it has."""
    vmi = kube.get(VMIS, "db")
    return (
        vmi["metadata"]["uid"],
        vmi["status"]["currentCPUTopology"]["sockets"],
        vmi["status"]["memory"]["guestCurrent"],
    )


def plugged(name, **drive):
    return {
        "name": name,
        **(drive or {"disk": {"bus": "scsi"}}),
        "volume": {"dataVolume": {"name": name, "hotpluggable": True}},
    }


def volumes(kube):
    return {each["name"]: each.get("phase") for each in kube.get(VMIS, "db")["status"]["volumeStatus"]}


@pytest.mark.parametrize(
    ("before", "after", "pending", "size"),
    [
        (sized(), sized(4, "4Gi"), "has 2 of its 4 CPUs", (4, "4Gi")),
        ({"instancetype": "u1.small"}, {"instancetype": "u1.large"}, "has 1 of its 2 CPUs", (2, "8Gi")),
    ],
)
async def test_a_larger_size_is_waited_for_and_restarts_nothing(vm, kube, before, after, pending, size):
    await vm(**before)
    uid, *_ = guest(kube)
    kube.tune(hold_migration=True)
    assert not (await vm.plan(**after)).needs_restart
    task = await vm.begin(pending, **after, allow_restart=True)
    kube.tune(hold_migration=False)
    assert not (await task).needs_restart
    assert guest(kube) == (uid, *size)


async def test_a_smaller_instance_type_needs_a_restart(vm, kube):
    await vm(instancetype="u1.large")
    assert (await vm.plan(instancetype="u1.small")).needs_restart
    await vm(instancetype="u1.small", allow_restart=True)
    assert guest(kube)[1:] == (1, "2Gi")


async def test_a_guest_that_cannot_migrate_needs_a_restart_for_more_sockets(vm, kube):
    await vm(**sized(), disks=[mount("root", "root")], data_volume_templates=[template("root")])
    assert (await vm.plan(**sized(4))).needs_restart
    for step in (await vm(**sized(4)), await vm.writes_nothing(**sized(4))):
        assert step.needs_restart and "has 2 of its 4 CPUs, and cannot migrate" in step.pending[0].reason
    assert not (await vm(**sized(4), allow_restart=True)).needs_restart
    assert guest(kube)[1] == 4


async def test_where_no_migration_begins_the_step_fails_or_restarts_with_consent(vm, kube):
    kube.tune(migrates_for_changes=False)
    await vm(**sized())
    for _ in ("the change", "its rerun"):
        assert "instead (for" in await gives_up(
            "none has begun; allow_restart restarts it instead", vm.attempt(**sized(4))
        )
    with past_fail_after("none has begun"):
        step = await vm(**sized(4), allow_restart=True)
    assert (step.status, guest(kube)[1]) == ("changed", 4)


@pytest.mark.parametrize("consent", [True, False])
async def test_a_new_template_is_filled_before_its_restart_is_done_or_noted(vm, kube, consent):
    await vm(memory="64Mi", disks=[ROOT])
    kube.tune(hold_import=True)
    edit = {"disks": [ROOT, mount("data", "data")], "data_volume_templates": [template("data")]}
    task = await vm.begin("disk data: ImportInProgress", **edit, allow_restart=consent)
    assert volumes(kube) == {"root": None} and not kube.get(VMS, "db")["status"].get("stateChangeRequests")
    kube.tune(hold_import=False)
    assert (await task).needs_restart is not consent
    assert ("data" in volumes(kube)) is consent


async def test_no_guest_is_restarted_for_a_disk_that_cannot_be_filled(vm, kube):
    await vm(memory="64Mi", disks=[ROOT])
    before = guest(kube)
    typo = template("data", {"pvc": {"name": "typo", "namespace": kube.namespace}})
    await gives_up(
        "typo", vm.attempt(disks=[ROOT, mount("data", "data")], data_volume_templates=[typo], allow_restart=True)
    )
    assert guest(kube) == before


async def test_plugging_unplugging_and_ejecting_are_done_when_the_guest_has_them(vm, kube):
    for name in ("data", "iso"):
        kube.create("datavolumes", data_volume(name))
    await vm(memory="64Mi", disks=[ROOT, {"name": "iso", "cdrom": {"bus": "sata"}}])
    before = guest(kube)
    full = [ROOT, plugged("iso", cdrom={"bus": "sata"}), plugged("data")]
    for disks, news, expected in [
        (full, "is not in the guest yet: AttachedToNode", {"iso": "Ready", "data": "Ready"}),
        (full[:2], "volume data is still being unplugged", {"iso": "Ready"}),
        ([ROOT, {"name": "iso", "cdrom": {"bus": "sata"}}], "volume iso is still being unplugged", {}),
    ]:
        assert not (await vm.plan(disks=disks, keep_unlisted=False)).needs_restart
        kube.tune(hold_hotplug=True)
        task = await vm.begin(news, disks=disks, keep_unlisted=False, allow_restart=True)
        kube.tune(hold_hotplug=False)
        assert not (await task).needs_restart
        assert (volumes(kube), guest(kube)) == ({"root": None, **expected}, before)
        await vm.writes_nothing(disks=disks)
    assert (await vm.plan(disks=[ROOT], keep_unlisted=False)).needs_restart


@pytest.mark.parametrize(
    ("settings", "disk", "cause"),
    [
        ({}, plugged("data", disk={"bus": "sata"}), "HotPlugVolumeError"),
        (
            {"attach_error": "the node has no free slot"},
            plugged("data"),
            "FailedAttachVolume: AttachVolume.Attach failed: the node",
        ),
    ],
)
async def test_a_volume_that_cannot_be_plugged_in_fails_with_the_cause(vm, kube, settings, disk, cause):
    kube.create("datavolumes", data_volume("data"))
    await vm(memory="64Mi", disks=[ROOT])
    kube.wait_until("datavolumes", "data", in_phase("Succeeded"))
    kube.tune(**settings)
    await gives_up(cause, vm.attempt(disks=[ROOT, disk]))


async def test_an_edit_that_somebody_takes_back_during_the_restart_fails_and_names_them(vm, kube):
    await vm(memory="64Mi")
    kube.tune(hold_termination=True)
    task = await vm.begin("still shutting down", memory="128Mi", allow_restart=True)
    old = {"spec": {"template": {"spec": {"domain": {"resources": {"requests": {"memory": "64Mi"}}}}}}}
    kube.patch(VMS, "db", old, manager="argocd-controller")
    with pytest.raises(
        AssertionError, match=r'no longer stored: argocd-controller has stored "64Mi" in .*memory, in place'
    ):
        await task


async def test_an_address_of_an_interface_inside_the_guest_counts_only_by_name(vm, kube):
    kube.tune(guest_interface="docker0", address_seconds=None, agent_seconds=0)
    assert (await vm(memory="64Mi", interface="docker0")).outputs["addresses"] == ["172.17.0.1"]
    await times_out("no usable address", vm.attempt(wait_for="address"))
    assert (await vm()).outputs["addresses"] == []


@pytest.mark.parametrize("strategy", ["Always", "Manual"])
async def test_a_guest_that_is_stuck_in_a_graceful_stop_is_sent_the_shorter_one(vm, kube, strategy):
    kube.tune(ignores_shutdown=True)
    await vm(memory="64Mi", state="started", run_strategy=strategy, spec={"terminationGracePeriodSeconds": 3600})
    (await vm.begin("its guest is shutting down", state="stopped")).cancel()
    kube.wait_until(VMIS, "db", lambda vmi: vmi["metadata"]["deletionTimestamp"])
    assert (await vm(state="stopped", grace_period_seconds=0)).status == "changed"
    assert kube.get(VMIS, "db") is None


@pytest.mark.parametrize("strategy", ["Always", "Manual"])
async def test_a_guest_that_goes_while_its_stop_is_shortened_is_stopped(vm, kube, proxy, strategy):
    kube.tune(hold_termination=True)
    await vm(memory="64Mi", state="started", run_strategy=strategy)
    await vm(state="stopped", wait=False)
    kube.wait_until(VMIS, "db", lambda vmi: vmi["metadata"]["deletionTimestamp"])

    def guest_has_gone(_):
        kube.tune(hold_termination=False)
        kube.wait_until_gone(VMIS, "db")
        return True

    vm.connection = {"kubeconfig": str(proxy.kubeconfig)}
    proxy.inject(Reply.kubernetes(500, f'Internal error occurred: {VMIS} "db" not found'), "PUT", when=guest_has_gone)
    step = await vm(state="stopped", grace_period_seconds=0)
    assert (step.status, step.outputs["instances"]) == ("changed", {})
    assert next(request.status for request in proxy.requests if request.method == "PUT") == 500


async def test_a_stop_that_a_webhook_refuses_is_not_tried_again(vm, kube):
    await vm(memory="64Mi")
    kube.patch(VMS, "db", {"status": {"snapshotInProgress": "nightly"}}, "status")
    kube.forget_requests()
    error = await vm.error(state="stopped")
    assert error.startswith("the cluster refused") and "until snapshot 'nightly' completes" in error
    assert [(each.subresource, each.code) for each in kube.writes()] == [("stop", 500)]
