"""What a spec looks like once it has been through KubeVirt's Go types."""

from typing import Any

from vmflow.sandbox.standins.objects import Json
from vmflow.sandbox.standins.quantities import normalised

_MAPS = {"labels", "annotations", "nodeSelector", "matchLabels", "requests", "limits"}
# Pointers, and fields without `omitempty`.
_KEEP_THEIR_ZERO = {
    "blockMultiQueue",
    "bootOrder",
    "changedBlockTracking",
    "dedicatedIOThread",
    "enabled",
    "insecureSkipVerify",
    "logSerialConsole",
    "networkInterfaceMultiqueue",
    "optional",
    "persistent",
    "preallocation",
    "present",
    "replicas",
    "running",
    "secureBoot",
    "shareable",
    "storageClassName",
    "terminationGracePeriodSeconds",
    "tolerationSeconds",
    "useSerial",
    "useVirtioTransitional",
}


def round_trip(spec: Json) -> Json:
    """Quantities are in canonical form, and most fields whose value is zero are gone."""
    result: Json = _without_zeros(normalised(spec), "")
    return result


def _without_zeros(value: Any, field: str) -> Any:
    if isinstance(value, list):
        return [_without_zeros(item, field) for item in value]
    if not isinstance(value, dict) or field in _MAPS:
        return value
    kept = {name: _without_zeros(item, name) for name, item in value.items() if item or _keeps_zero(field, name, item)}
    return {"resources": {}} | kept if field == "domain" else kept


def _keeps_zero(parent: str, field: str, value: Any) -> bool:
    if isinstance(value, dict):
        return field not in _MAPS
    return field in _KEEP_THEIR_ZERO or field.startswith("autoattach") or (parent, field) == ("cdrom", "readonly")
