"""The stand-ins against recordings of the real controllers, in the fields that the product reads."""

import re

import pytest
from support.recordings import recorded
from support.standins import CDI, CLAIMS, SETS, VMIS, VMS, data_volume, event, guest, in_phase, machine
from support.waiting import eventually

VM_CONDITIONS = ("Ready", "Failure", "LiveMigratable", "HotVCPUChange", "RestartRequired")


def conditions(obj, kinds):
    found = obj.get("status", {}).get("conditions", [])
    return {each["type"]: (each["status"], each.get("reason")) for each in found if each["type"] in kinds}


def of_vm(vm):
    status = vm.get("status", {})
    fields = {key: status.get(key) for key in ("ready", "created", "printableStatus")}
    behind = [status.get(key, 0) < vm["metadata"]["generation"] for key in ("desiredGeneration", "observedGeneration")]
    return fields, behind, conditions(vm, VM_CONDITIONS)


def of_guest(vmi):
    domain, status = vmi["spec"]["domain"], vmi.get("status", {})
    cpu = {key: value for key, value in domain["cpu"].items() if key != "model"}
    memory = {key: value for key, value in status.get("memory", {}).items() if key.startswith("guest")}
    volumes = [(each["name"], "hotplugVolume" in each, each.get("phase")) for each in status.get("volumeStatus", [])]
    return cpu, domain["memory"], status.get("currentCPUTopology"), memory, volumes, conditions(vmi, VM_CONDITIONS)


def of_volume(volume):
    return volume.get("status", {}).get("phase"), conditions(volume, ("Bound",))


def of_claim(claim):
    keys = ("k8s.io/CloneRequest", "k8s.io/CloneOf", f"{CDI}import.source", f"{CDI}pod.phase")
    notes = claim["metadata"]["annotations"]
    return [key for key in keys if key in notes], notes.get("cdi.kubevirt.io/clonePhase"), claim["status"]["phase"]


def becomes(kube, plural, real, view):
    def seen():
        obj = kube.get(plural, real["metadata"]["name"])
        return obj and view(obj)

    eventually(lambda: seen() == view(real), lambda: f"{view(real)}, and not {seen()}")


def send(kube, plural, real, **changes):
    kube.create(plural, {"metadata": {"name": real["metadata"]["name"]}, "spec": real["spec"] | changes})


def with_template(vm, **fields):
    spec = vm["spec"]["template"]["spec"]
    return {"template": {"spec": {**spec, **fields, "domain": spec["domain"] | fields.get("domain", {})}}}


def start_then_edit(kube, real, **at_first):
    name, templates = real["metadata"]["name"], real["spec"].get("dataVolumeTemplates", [])
    for template in templates:
        template["spec"]["source"] = {"blank": {}}
    send(kube, VMS, real, **at_first)
    kube.wait_until(VMS, name, lambda vm: vm["status"]["ready"])
    kube.patch(VMS, name, {"spec": real["spec"]})


@pytest.mark.parametrize("case", ["live-sock-up", "live-sock-rwo"])
def test_more_sockets_that_wait_for_a_migration(kube, case):
    kube.tune(migrates_for_changes=False)
    vm, vmi = recorded(case).values()
    start_then_edit(kube, vm, **with_template(vm, domain={"cpu": {"sockets": 2}}))
    becomes(kube, VMIS, vmi, of_guest)
    becomes(kube, VMS, vm, of_vm)


def test_a_new_template_asks_for_a_restart_only_once_its_disk_is_filled(kube):
    vm, vmi = recorded("restart-addtpl").values()
    at_first = with_template(vm, volumes=vmi["spec"]["volumes"], domain={"devices": {}})
    vm["spec"]["dataVolumeTemplates"][1]["metadata"]["annotations"] = {
        "sandbox.vmflow.io/settings": '{"hold_import": true}'
    }
    start_then_edit(kube, vm, **at_first, dataVolumeTemplates=vm["spec"]["dataVolumeTemplates"][:1])
    seen = kube.wait_until(VMS, "addtpl", lambda it: it["status"]["desiredGeneration"] == it["metadata"]["generation"])
    assert "RestartRequired" not in conditions(seen, VM_CONDITIONS)
    kube.wait_until(CLAIMS, "addtpl-b")
    kube.patch(CLAIMS, "addtpl-b", {"metadata": {"annotations": {"sandbox.vmflow.io/settings": None}}})
    becomes(kube, VMS, vm, of_vm)
    becomes(kube, VMIS, vmi, of_guest)


def test_a_plugged_volume_that_is_not_filled_yet(kube):
    kube.tune(hold_import=True)
    kube.create("datavolumes", data_volume("hp", accessModes=["ReadWriteMany"]))
    vm, vmi = recorded("live-hot").values()
    start_then_edit(kube, vm, **with_template(vm, volumes=vmi["spec"]["volumes"][:1], domain={"devices": {}}))
    becomes(kube, VMIS, vmi, of_guest)


def test_the_zero_values_that_the_webhook_drops_and_those_that_it_keeps(kube):
    vm = recorded("vm-zero")["vm"]
    real = vm["spec"]["template"]["spec"]
    zeros = {
        "devices": real["domain"]["devices"] | {"disableHotplug": False},
        "resources": {"overcommitGuestOverhead": False},
    }
    probe, tolerations = real["readinessProbe"] | {"timeoutSeconds": 0}, [real["tolerations"][0] | {"value": ""}]
    send(kube, VMS, vm, **with_template(vm, hostname="", readinessProbe=probe, tolerations=tolerations, domain=zeros))
    assert kube.get(VMS, "zero")["spec"]["template"]["spec"] == real


def test_a_set_at_rest(kube):
    replica_set = recorded("rs-all")["rs"]
    kube.create("secrets", {"metadata": {"name": "web-cloudinit-db7a0c995f9f"}})
    send(kube, SETS, replica_set)
    becomes(kube, SETS, replica_set, lambda it: (it["spec"], it.get("status")))


def test_a_template_that_the_vms_account_may_not_clone(kube, new_kube):
    vm = recorded("template-cross-clone")["vm"]
    vm["spec"]["dataVolumeTemplates"][0]["spec"]["source"]["pvc"]["namespace"] = new_kube().namespace
    send(kube, VMS, vm)
    becomes(kube, VMS, vm, lambda it: conditions(it, VM_CONDITIONS))
    real, ours = (each["status"]["conditions"][-1]["message"] for each in (vm, kube.get(VMS, "tx")))
    assert re.sub(r"test-\w+", "", ours) == real.replace("b1", "").replace("b-gold", "")


def clone(kube, real, source):
    storage = {"resources": real["spec"]["storage"]["resources"]}
    send(kube, "datavolumes", real, source={"pvc": {"name": source, "namespace": kube.namespace}}, storage=storage)


def test_a_clone_that_is_never_begun(kube):
    kube.create("datavolumes", data_volume("big"))
    real = recorded("fail-clone-arch")["dv"]
    clone(kube, real, "big")
    becomes(kube, "datavolumes", real, of_volume)


@pytest.mark.parametrize(("case", "populators"), [("fail-inuse", False), ("fail-cinuse", True)])
def test_a_clone_whose_source_is_in_use(kube, case, populators):
    kube.create("datavolumes", data_volume("busy-root"))
    kube.create(VMS, machine(spec=guest({"dataVolume": {"name": "busy-root"}})))
    kube.wait_until(VMIS, "db", in_phase("Running"))
    kube.tune(populators=populators)
    real = recorded(case)
    clone(kube, real["dv"], "busy-root")
    becomes(kube, "datavolumes", real["dv"], of_volume)
    becomes(kube, CLAIMS, real["pvc"], of_claim)
    ours = event(kube, "CloneSourceInUse")
    assert (ours["type"], ours["involvedObject"]["kind"]) == ("Warning", "PersistentVolumeClaim")
    assert re.fullmatch(r"pod \S+/virt-launcher-\S+ using PersistentVolumeClaim busy-root", ours["message"])


def test_a_clone_that_a_populator_has_filled(kube):
    kube.tune(populators=True)
    kube.create("datavolumes", data_volume("gold"))
    kube.create("datavolumes", data_volume("o-clone", {"pvc": {"name": "gold", "namespace": kube.namespace}}))
    becomes(kube, CLAIMS, recorded("orphaned-csi-clone")["pvc"], of_claim)


def test_a_temporary_claim_over_the_quota(kube):
    kube.tune(populators=True)
    kube.create("resourcequotas", {"metadata": {"name": "q"}, "spec": {"hard": {"requests.storage": "2Gi"}}})
    kube.wait_until("resourcequotas", "q", lambda it: it["status"]["used"])
    real = recorded("fail-cqprime")
    send(kube, "datavolumes", real["dv"], storage={"resources": real["dv"]["spec"]["storage"]["resources"]})
    assert "is forbidden: exceeded quota: q" in event(kube, "ErrCreatingPVCPrime")["message"]
    becomes(kube, CLAIMS, real["pvc"], of_claim)
    becomes(kube, "datavolumes", real["dv"], lambda it: conditions(it, ("Bound", "Running")))
