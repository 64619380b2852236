"""What a real cluster refuses is refused in the sandbox."""

import pytest
from support.kube import KubeError
from support.standins import CLAIMS, SETS, VMIS, VMS, claim, condition, data_volume, guest, machine, replica_set

from vmflow.sandbox.standins.quantities import canonical

POD_NETWORK = [{"name": "net", "pod": {}}]
IMAGE = {"containerDisk": {"image": "web"}}


def with_domain(**domain):
    return SETS, replica_set(spec=guest(domain=domain))


def with_interface(networks, **interface):
    return SETS, replica_set(
        spec=guest(domain={"devices": {"interfaces": [{"name": "net", **interface}]}}, networks=networks)
    )


def with_disk(**disk):
    return SETS, replica_set(spec=guest(IMAGE, domain={"devices": {"disks": [{"name": "disk0", **disk}]}}))


REFUSED = {
    "does not match labels": (SETS, replica_set(selector={"matchLabels": {"app": "other"}})),
    "greater than the limit": with_domain(resources={"requests": {"cpu": 2}, "limits": {"cpu": "500m"}}),
    "is not supported: pc": with_domain(machine={"type": "pc"}),
    "requires SMM": with_domain(firmware={"bootloader": {"efi": {}}}),
    "multiple of the page size": with_domain(memory={"hugepages": {"pageSize": "1Gi"}}),
    "not found among the volumes": with_disk(name="other"),
    "bus 'ide'": with_disk(disk={"bus": "ide"}),
    "single target": with_disk(disk={}, cdrom={}),
    "mapped to a DataVolume": with_disk(lun={}),
    "above 0": with_disk(bootOrder=0),
    "exactly one binding": with_interface(POD_NETWORK),
    "discontinued": with_interface(POD_NETWORK, slirp={}),
    "not found among the networks": with_interface([], bridge={}),
    "only implemented with the pod": with_interface([{"name": "net", "multus": {"networkName": "a"}}], masquerade={}),
    "2048 byte limit": (SETS, replica_set(spec=guest({"cloudInitNoCloud": {"userData": "x" * 2049}}))),
    "DNS naming": (SETS, replica_set(spec=guest(hostname="Not.A.Label"))),
    "no memory requested": (VMIS, {"metadata": {"name": "db"}, "spec": guest(domain={"resources": {}})}),
    "reserved": (VMIS, {"metadata": {"name": "db", "labels": {"kubevirt.io/created-by": "me"}}, "spec": guest()}),
    "mutually exclusive": (VMS, machine(running=True)),
    "must be one of Always": (VMS, machine("Sometimes")),
    "memory conflicts with selected instance type": (VMS, machine(instancetype={"name": "u1.small"})),
    "cores conflicts with selected instance type": (
        VMS,
        machine(spec=guest(domain={"resources": {}, "cpu": {"cores": 2}}), instancetype={"name": "u1.small"}),
    ),
    "must be referenced": (VMS, machine(dataVolumeTemplates=[data_volume("root")])),
    "invalid for CD-ROM": with_disk(cdrom={"bus": "virtio"}),
    "following characters": with_disk(serial="a b"),
    "malformed MAC": with_interface(POD_NETWORK, bridge={}, macAddress="02:00:00"),
    "tulip is not supported": with_interface(POD_NETWORK, bridge={}, model="tulip"),
    "HostDisk feature gate": (SETS, replica_set(spec=guest({"hostDisk": {"path": "/a", "type": "Disk"}}))),
    '"os" not found': (
        "datavolumes",
        {"metadata": {"name": "disk"}, "spec": {"sourceRef": {"kind": "DataSource", "name": "os"}, "storage": {}}},
    ),
    "invalid source URL": ("datavolumes", data_volume("disk", {"s3": {"url": "s3://bucket/disk"}})),
    "illegal scheme": ("datavolumes", data_volume("disk", {"registry": {"url": "example/disk"}})),
    "exactly one source": ("datavolumes", data_volume("disk", {"blank": {}, "upload": {}})),
    "less than 1MiB": ("datavolumes", data_volume("disk", size="1Ki")),
}


def test_the_webhook_refuses_each_fault_with_a_cause(kube):
    kube.create(SETS, replica_set(0, guest(domain={"resources": {}})))  # memory is checked on the VMI only
    kinds = {SETS: "VirtualMachineInstanceReplicaSet", VMIS: "VirtualMachineInstance", VMS: "VirtualMachine"}
    for words, (plural, manifest) in REFUSED.items():
        path = kube.path(plural)
        typed = {"apiVersion": "/".join(path.split("/")[2:4]), "kind": kinds.get(plural, "DataVolume"), **manifest}
        status = kube.http.post(path, json=typed).json()
        assert status.get("code") == 422, words
        (cause,) = status["details"]["causes"]
        assert words in cause["message"]


def test_it_admits_an_empty_drive_a_receiver_and_a_template_that_only_cdi_will_refuse(kube):
    spec = guest({"dataVolume": {"name": "root"}}, domain={"devices": {"disks": [{"name": "cd", "cdrom": {}}]}})
    bad_url = data_volume("root", {"http": {"url": "images.example/a.img"}})
    kube.create(VMS, machine("WaitAsReceiver", spec, dataVolumeTemplates=[bad_url]))
    kube.wait_until(VMS, "db", lambda vm: "invalid source URL" in condition(vm, "Failure")["message"])


def test_the_right_to_clone_is_checked_on_every_update(kube, new_kube):
    kube.create("datavolumes", data_volume("disk", {"snapshot": {"name": "gold", "namespace": new_kube().namespace}}))
    rules = [{"apiGroups": ["cdi.kubevirt.io"], "resources": ["datavolumes"], "verbs": ["patch"]}]
    kube.service_account_kubeconfig(rules, name="editor")
    headers = {
        "Impersonate-User": f"system:serviceaccount:{kube.namespace}:editor",
        "Content-Type": "application/merge-patch+json",
    }
    reply = kube.http.patch(
        kube.path("datavolumes", "disk"), json={"metadata": {"labels": {"a": "b"}}}, headers=headers
    )
    assert "insufficient permissions in clone source namespace" in reply.text


def test_a_data_volume_cannot_change_or_take_a_claim_s_name_unless_it_adopts_it(kube):
    kube.create(CLAIMS, claim("disk"))
    with pytest.raises(KubeError, match="already exists"):
        kube.create("datavolumes", data_volume("disk"))
    kube.create("datavolumes", data_volume("disk", annotations={"cdi.kubevirt.io/allowClaimAdoption": "true"}))
    kube.wait_until("datavolumes", "disk", lambda volume: volume["status"]["phase"] == "Succeeded")
    with pytest.raises(KubeError, match="Cannot update DataVolume Spec"):
        kube.patch("datavolumes", "disk", {"spec": {"storage": {"resources": {"requests": {"storage": "2Gi"}}}}})


def test_strict_validation_names_unknown_fields_at_every_level(kube):
    devices = {"typo1": 1, "disks": [{"name": "disk0", "typo2": 1}], "interfaces": [{"name": "net", "typo3": 1}]}
    manifest = replica_set(spec=guest({**IMAGE, "typo4": 1}, domain={"devices": devices, "typo5": 1}, typo6=1), typo7=1)
    typed = {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstanceReplicaSet", **manifest}
    response = kube.http.post(kube.path(SETS), json=typed, params={"fieldValidation": "Strict"})
    assert (response.status_code, response.text.count("unknown field")) == (400, 7)


@pytest.mark.parametrize("settings", [{"hold_everything": True}, {"import_seconds": "long"}])
def test_a_mistaken_setting_is_refused(kube, settings):
    with pytest.raises(KubeError, match=next(iter(settings))):
        kube.tune(**settings)


def test_quantities_take_the_form_that_kubernetes_gives_them():
    forms = {"1024Mi": "1Gi", "1.5Gi": "1536Mi", "1000M": "1G", "1000m": "1", "0.5": "500m", 2: "2", "1e9": "1e9"}
    forms |= {"1073741824": "1073741824", "0.1Gi": "107374182400m"}
    assert {given: canonical(given) for given in forms} == forms
