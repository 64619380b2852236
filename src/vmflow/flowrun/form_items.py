"""The common fields of a disk and of an interface. Their options take whatever KubeVirt does, so no model has these."""

from typing import Any


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _group(description: str, *required: str, **fields: Any) -> dict[str, Any]:
    return {"type": "object", "description": description, "properties": fields, "required": [*required]}


ITEMS = {
    "disks": _group(
        "",
        "name",
        "volume",
        name=_text("Such as root or data."),
        volume=_group(
            "Where its data is. Fill in one.",
            dataVolume=_group("A disk of CDI's.", name=_text("A disk that exists, or that a template makes.")),
            persistentVolumeClaim=_group("A bare claim.", claimName=_text("A claim that exists.")),
            containerDisk=_group(
                "An image in a registry.", image=_text("What the guest writes to it is lost when the guest stops.")
            ),
        ),
        bootOrder={"type": "integer", "minimum": 1, "description": "1 boots first."},
    ),
    "interfaces": _group(
        "",
        "name",
        "network",
        name=_text("Such as default."),
        network=_group(
            "Fill in one.",
            pod={"type": "boolean", "description": "The cluster's own network."},
            multus=_group("Another network.", networkName=_text("Its NetworkAttachmentDefinition.")),
        ),
        masquerade={"type": "boolean", "description": "For the cluster's network, so that the guest can migrate."},
        macAddress=_text("A fixed address."),
    ),
}
