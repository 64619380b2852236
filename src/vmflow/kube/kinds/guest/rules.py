"""The fields of a guest's template that take special care. A VM may hold the templates of disks too."""

from collections.abc import Iterator

from vmflow.kube.diff.rules import Export, FieldRules, Path
from vmflow.kube.kinds.disk.rules import DISK_RULES
from vmflow.kube.objects import VMS

_CLOUD_INIT_FORMS = [
    {"userData", "userDataBase64", "secretRef"},
    {"networkData", "networkDataBase64", "networkDataSecretRef"},
]
_MATCHER_FORMS = [{"name", "inferFromVolume"}, {"kind", "inferFromVolume"}]
POD_WHOLES = {
    *("readinessProbe", "livenessProbe", "startupProbe", "httpGet", "tcpSocket", "grpc", "exec"),
    *("valueFrom", "rollingUpdate"),
}
PROBE_FORMS = {
    probe: [{"httpGet", "tcpSocket", "grpc", "exec", "sleep", "guestAgentPing"}]
    for probe in ("readinessProbe", "livenessProbe", "startupProbe", "postStart", "preStop")
}
_OFF = (
    "spec.paused",
    "disk.readonly",
    "lun.readonly",
    "persistentVolumeClaim.readOnly",
    "persistentVolumeClaim.hotpluggable",
    "dataVolume.hotpluggable",
    "multus.default",
    "cpu.dedicatedCpuPlacement",
    "cpu.isolateEmulatorThread",
)


def _assigned_to_vm(export: Export) -> Iterator[Path]:
    if export.kind != VMS.kind:
        return
    yield from (("spec", matcher, "revisionName") for matcher in ("instancetype", "preference"))
    # A guest knows its machine by these. The same VM made again must keep them, and another must not share them.
    if export.is_copy:
        yield from (("spec", "template", "spec", "domain", "firmware", key) for key in ("uuid", "serial"))
        for key in ("pci-topology-version", "pci-interface-slot-count"):
            yield "spec", "template", "metadata", "annotations", f"kubevirt.io/{key}"


GUEST_RULES = DISK_RULES | FieldRules(
    quantities={"memory.guest", "memory.maxGuest", "emptyDisk.capacity", "hostDisk.capacity"},
    unordered_lists={"spec.volumes", "spec.networks"},
    alternatives={
        **PROBE_FORMS,
        "firmware.bootloader": [{"bios", "efi"}],
        "devices.disks": [{"disk", "lun", "cdrom"}],
        "devices.interfaces": [
            {"bridge", "masquerade", "sriov", "passtBinding", "binding", "slirp", "macvtap", "passt"}
        ],
        "spec.networks": [{"pod", "multus", "resourceClaim"}],
        "spec.instancetype": _MATCHER_FORMS,
        "spec.preference": _MATCHER_FORMS,
        "volumes.cloudInitNoCloud": _CLOUD_INIT_FORMS,
        "volumes.cloudInitConfigDrive": _CLOUD_INIT_FORMS,
    },
    one_source_lists={"spec.volumes"},
    # A login that only reads cannot ask the server, which tells of any other field that it drops.
    implied={
        **dict.fromkeys(_OFF, False),
        "devices.autoattachGraphicsDevice": True,
        "readinessProbe.initialDelaySeconds": 0,
        "livenessProbe.initialDelaySeconds": 0,
        "spec.nodeSelector": {},
    },
    attachments={
        **dict.fromkeys(("devices.disks", "spec.volumes"), "disk"),
        **dict.fromkeys(("devices.interfaces", "spec.networks"), "network"),
        "spec.dataVolumeTemplates": "disk template",
    },
    wholes={
        *POD_WHOLES,
        *("spec.instancetype", "spec.preference", "firmware.bootloader", "devices.tpm", "domain.clock"),
        *("cloudInitNoCloud", "cloudInitConfigDrive"),
    },
    lasting={
        *("spec.running", "spec.runStrategy", "spec.selector", "firmware.uuid", "firmware.serial"),
        "domain.machine",  # The server would choose one anew, and that need not be the one that the guest knows.
    },
    blank_is_absent={"spec.tolerations"},
    secrets={
        "userData",
        "userDataBase64",
        "networkData",
        "networkDataBase64",
        "kubevirt.io/ignitiondata",
        "httpHeaders",
    },
    records={
        "kubevirt.io/*-observed-api-version",
        "kubevirt.io/vm-pool-revision-name",
        "kubemacpool.io/transaction-timestamp",
    },
    assigned={_assigned_to_vm},
    templates={"spec.template", "spec.dataVolumeTemplates"},
)
