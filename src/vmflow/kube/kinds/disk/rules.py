"""The fields of claims and DataVolumes that take special care."""

from vmflow.kube.api.rules import METADATA_RULES, FieldRules

DISK_RULES = METADATA_RULES | FieldRules(
    quantity_maps={"requests", "limits"},
    implied={"matchLabels": {}, "requests": {}, "limits": {}},
    secrets={
        "extraHeaders",
        "cdi.kubevirt.io/storage.clone.token",
        "cdi.kubevirt.io/storage.extended.clone.token",
        "cdi.kubevirt.io/storage.import.extraHeaders",
    },
)
