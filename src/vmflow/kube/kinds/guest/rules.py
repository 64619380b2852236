"""The fields of a guest's template that take special care. A VM may hold the templates of disks too."""

from collections.abc import Iterator

from vmflow.kube.api.objects import VMS
from vmflow.kube.api.rules import Export, FieldRules, Path
from vmflow.kube.kinds.disk.rules import DISK_RULES

_CLOUD_INIT_FORMS = [
    {"userData", "userDataBase64", "secretRef"},
    {"networkData", "networkDataBase64", "networkDataSecretRef"},
]
_OFF = ("paused", "readonly", "readOnly", "hotpluggable", "default", "dedicatedCpuPlacement", "isolateEmulatorThread")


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
    quantities={"guest", "maxGuest", "capacity"},
    unordered_lists={"volumes", "networks"},
    alternatives={
        "bootloader": [{"bios", "efi"}],
        "disks": [{"disk", "lun", "cdrom"}],
        "interfaces": [{"bridge", "masquerade", "sriov", "passtBinding", "binding", "slirp", "macvtap", "passt"}],
        "networks": [{"pod", "multus", "resourceClaim"}],
        "cloudInitNoCloud": _CLOUD_INIT_FORMS,
        "cloudInitConfigDrive": _CLOUD_INIT_FORMS,
    },
    one_source_lists={"volumes"},
    # KubeVirt drops most of these when it rewrites an object.
    implied={
        **dict.fromkeys(_OFF, False),
        "autoattachGraphicsDevice": True,
        "initialDelaySeconds": 0,
        "nodeSelector": {},
    },
    blank_is_absent={"tolerations"},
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
