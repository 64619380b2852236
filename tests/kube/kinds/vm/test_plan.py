"""From each state of a VM, what each wish leads to."""

from functools import partial

import pytest
from support.standins import data_volume, guest
from support.states import READY, going, vm, vmi

from vmflow.core.errors import MissingDependency
from vmflow.core.gate import Authority
from vmflow.core.marks import RUN_STRATEGY
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.kinds.vm.plan import plan_vm, plan_vm_removal
from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.kube.kinds.vm.spec import policy_of
from vmflow.kube.kinds.vm.status import FINISHED, SeenVm
from vmflow.specs import KubevirtVmSpec

QUEUED_START = {"stateChangeRequests": [{"action": "Start"}]}
WAIT = "wait_for_vm"


def spec(**options):
    return KubevirtVmSpec.parse({"name": "db", "namespace": "vms", **options})


def planned(seen, planner=plan_vm, **options):
    return planner(spec(**options), VirtualMachine.build(spec(**options), seen.vm)[0], seen)


def stored(policy, held=None, **status):
    """A policy is a run strategy, or the value of `running`."""
    live = vm(policy, runStrategy=policy, **status)
    if isinstance(policy, bool):
        live["spec"]["running"] = live["spec"].pop("runStrategy")
    live["metadata"] |= {"annotations": {RUN_STRATEGY: held}} if held else {}
    return live


def up(policy):
    return SeenVm(stored(policy, ready=True, created=True), vmi("Running", READY))


def down(policy, held=None):
    return SeenVm(stored(policy, held))


STOP, START, RESTART = ({"state": state} for state in ("stopped", "started", "restarted"))
NEW = {"memory": "64Mi"}


@pytest.mark.parametrize(
    ("seen", "wish", "stages", "policy", "held"),
    [
        (SeenVm(), NEW, ["apply", WAIT], "Always", None),
        (SeenVm(), NEW | {"run_strategy": "Halted"}, ["apply", WAIT], "Halted", None),
        (SeenVm(), NEW | {"run_strategy": "Manual"}, ["apply", WAIT], "Manual", None),
        (SeenVm(), NEW | START | {"run_strategy": "Manual"}, ["apply", "start_vm", WAIT], "Manual", None),
        (SeenVm(), NEW | STOP | {"run_strategy": "Always"}, ["apply", WAIT], "Halted", None),
        (SeenVm(), NEW | STOP | {"run_strategy": "RerunOnFailure"}, ["apply", WAIT], "Halted", "RerunOnFailure"),
        # KubeVirt's own calls switch Always and `running`, so for those the plan writes nothing.
        (up("Always"), STOP, ["stop_vm", WAIT], "Always", None),
        (up(True), STOP, ["stop_vm", WAIT], True, None),
        (up("Once"), STOP, ["apply", WAIT], "Halted", "Once"),
        (up("RerunOnFailure"), STOP, ["stop_vm", WAIT], "RerunOnFailure", None),
        (up("Manual"), STOP, ["stop_vm", WAIT], "Manual", None),
        (down("Halted"), START, ["start_vm", WAIT], "Halted", None),
        (down(False), START, ["start_vm", WAIT], False, None),
        (down("Halted", "Once"), START, ["apply", WAIT], "Once", None),
        (down("Halted", "RerunOnFailure"), START, ["apply", "start_vm", WAIT], "RerunOnFailure", None),
        (down("RerunOnFailure"), START, ["start_vm", WAIT], "RerunOnFailure", None),
        (down("Manual"), START, ["start_vm", WAIT], "Manual", None),
        (down("Halted"), STOP | {"run_strategy": "Always"}, [], "Halted", None),
        (down(False), STOP | {"running": True}, [], False, None),
        (down("Halted", "Once"), STOP | {"run_strategy": "Once"}, [], "Halted", "Once"),
        (down("RerunOnFailure"), STOP | {"run_strategy": "RerunOnFailure"}, [], "RerunOnFailure", None),
        (down("Manual"), STOP | {"run_strategy": "Manual"}, [], "Manual", None),
        (down("Halted", "Once"), {"cpu_cores": 2}, ["apply", WAIT], "Halted", "Once"),
        *((down(each), {"cpu_cores": 2}, ["apply", WAIT], each, None) for each in ("Halted", False, "RerunOnFailure")),
        *((up(each), START, [], each, None) for each in ("Always", True, "Once", "RerunOnFailure", "Manual")),
        *(
            (up(each), RESTART, ["restart_vm", WAIT], each, None)
            for each in ("Always", True, "Once", "RerunOnFailure", "Manual")
        ),
        (down("Manual"), RESTART, ["start_vm", WAIT], "Manual", None),
        (SeenVm(stored("Once"), vmi("Succeeded")), RESTART, ["restart_vm", WAIT], "Once", None),
    ],
)
def test_power_keeps_the_policy(seen, wish, stages, policy, held):
    plan = planned(seen, **wish)
    written = policy_of(plan.desired), plan.desired["metadata"].get("annotations", {}).get(RUN_STRATEGY)
    assert (plan.stages, written) == (
        stages,
        ({"running" if isinstance(policy, bool) else "runStrategy": policy}, held),
    )
    assert (plan.action == "none") == (not stages)


def test_a_guest_that_ran_once_is_not_run_again_unasked():
    plan = planned(SeenVm(stored("Once"), vmi("Succeeded")), **START)
    assert (plan.stages, plan.verdict) == ([], FINISHED)


def test_power_for_a_missing_vm_is_refused():
    with pytest.raises(MissingDependency, match="does not exist"):
        planned(SeenVm(), **START)


def sized(sockets=2, memory="2Gi"):
    return {"cpu": {"sockets": sockets}, "memory": {"guest": memory}}


def running(*, can_migrate=True, owes_restart=False):
    most = {"cpu": {"sockets": 2, "maxSockets": 8}, "memory": {"guest": "2Gi", "maxGuest": "8Gi"}}
    migratable = {"type": "LiveMigratable", "status": str(can_migrate)}
    owed = [{"type": "RestartRequired", "status": "True"}] * owes_restart
    live = vm(fields={"spec": guest(domain=sized())}, ready=True, conditions=owed)
    return SeenVm(live, vmi("Running", READY, migratable) | {"spec": {"domain": most}})


@pytest.mark.parametrize(
    ("seen", "wish", "needs_restart"),
    [
        (running(), {"labels": {"a": "b"}}, False),
        (running(), {"spec": {"nodeSelector": {"zone": "a"}}}, False),
        (running(), {"spec": {"domain": sized(sockets=4)}}, False),
        (running(), {"spec": {"domain": sized(memory="4Gi")}}, False),
        (running(), {"spec": {"domain": sized(sockets=1)}}, True),
        (running(), {"spec": {"domain": sized(sockets=16)}}, True),
        (running(), {"spec": {"domain": sized(memory="1Gi")}}, True),
        (running(), {"spec": {"domain": sized(memory="16Gi")}}, True),
        (running(), {"machine_type": "q35"}, True),
        (running(can_migrate=False), {"spec": {"domain": sized(sockets=4)}}, True),
        (running(owes_restart=True), {"spec": {"domain": sized(sockets=4)}}, True),
        (running(owes_restart=True), {}, True),
        (SeenVm(running().vm, going(running().vmi)), {"machine_type": "q35"}, False),
    ],
)
def test_which_change_needs_a_restart_and_that_none_comes_without_consent(seen, wish, needs_restart):
    unasked, asked = planned(seen, **wish), planned(seen, **wish, allow_restart=True)
    assert (unasked.needs_restart, unasked.leaves_restart_pending, asked.needs_restart) == (needs_restart,) * 3
    assert "restart_vm" not in unasked.stages and ("restart_vm" in asked.stages or not needs_restart)


@pytest.mark.parametrize(
    "seen",
    [
        SeenVm(vm("Manual", **QUEUED_START)),
        SeenVm(vm("RerunOnFailure", printableStatus="Provisioning")),
        SeenVm(vm("RerunOnFailure", runStrategy="RerunOnFailure"), vmi("Failed")),
    ],
)
def test_a_vm_that_is_about_to_start_is_halted_and_its_strategy_noted(seen):
    target = planned(seen, state="stopped").desired
    assert target["spec"]["runStrategy"] == "Halted"
    assert target["metadata"]["annotations"] == {"vmflow.io/run-strategy": seen.strategy}


def test_a_restart_that_an_interrupted_run_began_is_only_waited_for():
    queue = [{"action": "Stop", "uid": "guest-1"}, {"action": "Start"}]
    seen = SeenVm(vm(ready=True, stateChangeRequests=queue), vmi("Running", READY))
    assert planned(seen, state="restarted").stages == ["wait_for_vm"]


def test_choosing_the_other_power_field_drops_the_first():
    fields = planned(SeenVm(vm()), running=False).desired["spec"]
    assert fields["running"] is False and "runStrategy" not in fields


def test_another_instance_type_is_unpinned_and_needs_a_restart():
    live = vm(fields={"instancetype": {"name": "small", "revisionName": "small-1"}}, ready=True)
    del live["spec"]["template"]["spec"]["domain"]["resources"]
    seen = SeenVm(live, vmi("Running", READY))
    assert planned(seen, instancetype="small").action == "none"
    plan = planned(seen, instancetype="large")
    assert plan.desired["spec"]["instancetype"] == {"name": "large"} and plan.needs_restart


def test_a_hidden_field_is_written_and_not_shown():
    path = "annotations[example.org/key]"
    hidden = [f"metadata.{path}", f"spec.template.metadata.{path}"]
    plan = planned(SeenVm(vm("Halted")), annotations={"example.org/key": "marker"}, hidden_fields=hidden)
    assert plan.action == "update" and "marker" in str(plan.desired) and "marker" not in str(plan.changes)


def test_a_disk_that_another_vm_owns_is_not_deleted_for_being_named_in_a_template():
    theirs = data_volume("root")
    theirs["metadata"]["ownerReferences"] = [{"uid": "another-vm", "controller": True}]
    seen = SeenVm(vm(fields={"dataVolumeTemplates": [data_volume("root")]}), disks={"root": SeenDisk(volume=theirs)})
    plan = planned(seen, partial(plan_vm_removal, authority=Authority()), state="absent", allow_data_loss=True)
    assert (plan.action, plan.disk_deletions, plan.loses_data) == ("delete", [], False)
