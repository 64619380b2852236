"""The fields of a guest's template that take special care. A VM may hold the templates of disks too."""

from vmflow.kube.api.rules import FieldRules
from vmflow.kube.kinds.disk.rules import DISK_RULES

_CLOUD_INIT_FORMS = [
    {"userData", "userDataBase64", "secretRef"},
    {"networkData", "networkDataBase64", "networkDataSecretRef"},
]
_OFF = ("paused", "readonly", "readOnly", "hotpluggable", "default", "dedicatedCpuPlacement", "isolateEmulatorThread")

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
    secrets={"userData", "userDataBase64", "networkData", "networkDataBase64"},
)
