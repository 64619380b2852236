"""Pure helpers for Kubernetes objects, which are plain JSON throughout."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]
Key = tuple[str, str]


def dig(value: Any, *path: str) -> Any:
    for step in path:
        if not isinstance(value, dict):
            return None
        value = value.get(step)
    return value


def key_of(obj: Json) -> Key:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def uid_of(obj: Json) -> str:
    return str(obj["metadata"]["uid"])


def annotations_of(obj: Json) -> dict[str, str]:
    return dig(obj, "metadata", "annotations") or {}


def labels_of(obj: Json) -> dict[str, str]:
    return dig(obj, "metadata", "labels") or {}


def phase_of(obj: Json | None) -> str:
    return dig(obj, "status", "phase") or ""


def is_terminating(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def has_ended(obj: Json) -> bool:
    return phase_of(obj) in ("Succeeded", "Failed")


def controller_of(obj: Json) -> Json | None:
    return next((owner for owner in obj["metadata"].get("ownerReferences", []) if owner.get("controller")), None)


def is_owned_by(obj: Json, owner: Json) -> bool:
    return bool(dig(controller_of(obj), "uid") == uid_of(owner))


def reference_to(obj: Json) -> Json:
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "name": key_of(obj)[1], "uid": uid_of(obj)}


def owner_reference(owner: Json) -> Json:
    return {**reference_to(owner), "controller": True, "blockOwnerDeletion": True}


def child_metadata(owner: Json, template: Json, **extra: Any) -> Json:
    """Metadata for an object that `owner` makes from `template`."""
    return {
        "namespace": key_of(owner)[0],
        "labels": labels_of(template),
        "annotations": annotations_of(template),
        "ownerReferences": [owner_reference(owner)],
        **extra,
    }


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def without_empty(fields: Json) -> Json:
    """Drop zeros, false and empty values, as Go's `omitempty` does."""
    return {name: value for name, value in fields.items() if value}


def condition(kind: str, holds: bool, reason: str = "", message: str = "") -> Json:
    return without_empty({"type": kind, "status": str(holds), "reason": reason, "message": message})


def condition_of(obj: Json | None, kind: str) -> Json:
    return next((found for found in dig(obj, "status", "conditions") or [] if found["type"] == kind), {})


def is_ready(obj: Json | None) -> bool:
    return condition_of(obj, "Ready").get("status") == "True"


def stamped(obj: Json, conditions: Iterable[Json]) -> list[Json]:
    """Give each condition its transition time, keeping the old one while its status holds."""
    result = []
    for new in conditions:
        old = condition_of(obj, new["type"])
        since = old.get("lastTransitionTime") if old.get("status") == new["status"] else None
        result.append({**new, "lastTransitionTime": since or timestamp()})
    return result


def selects(selector: Json, labels: dict[str, str]) -> bool:
    if any(labels.get(name) != value for name, value in (selector.get("matchLabels") or {}).items()):
        return False
    for term in selector.get("matchExpressions") or []:
        present, listed = term["key"] in labels, labels.get(term["key"]) in (term.get("values") or [])
        if not {"In": listed, "NotIn": not listed, "Exists": present, "DoesNotExist": not present}.get(
            term["operator"]
        ):
            return False
    return True


def selector_text(selector: Json) -> str:
    terms = [(name, f"{name}={value}") for name, value in (selector.get("matchLabels") or {}).items()]
    for term in selector.get("matchExpressions") or []:
        name, operator, values = term["key"], term["operator"], ",".join(sorted(term.get("values") or []))
        presence = {"Exists": name, "DoesNotExist": f"!{name}"}
        terms.append((name, presence.get(operator, f"{name} {operator.lower()} ({values})")))
    return ",".join(text for _, text in sorted(terms))


def claim_names(spec: Json) -> list[str]:
    """The claims that a pod's or a VMI's volumes name."""
    names = (
        dig(volume, "persistentVolumeClaim", "claimName")
        or dig(volume, "dataVolume", "name")
        or dig(volume, "ephemeral", "persistentVolumeClaim", "claimName")
        for volume in spec.get("volumes") or []
    )
    return [name for name in names if name]


def is_hotpluggable(volume: Json) -> bool:
    return any(dig(volume, source, "hotpluggable") for source in ("dataVolume", "persistentVolumeClaim"))
