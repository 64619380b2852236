"""Whose a DECORT object is. The mark stands in its description, which every kind takes at creation. No I/O."""

import hashlib
from urllib.parse import quote, unquote

from vmflow.core.gate import Ownership
from vmflow.core.marks import OWNER_IN_DESCRIPTION
from vmflow.decort.api.records import Compute, Entity

_VERSION = "v1"


def with_owner_mark(description: str | None, pipeline: str | None, identity: str) -> str | None:
    if pipeline is None:
        return description
    return with_mark(description or "", f"{_VERSION} {quote(pipeline, safe='')} {_digest(identity)}")


def with_mark(description: str, mark: str) -> str:
    return f"{description} [{OWNER_IN_DESCRIPTION} {mark}]".strip() if mark else description


def identity_of(record_type: type[Entity], parent_id: int | None, name: str | None) -> str:
    """What tells an object from a clone or a copy of it, and is known before it has an id."""
    return f"{record_type.__name__}/{parent_id}/{name}"


def ownership_of(entity: Entity, pipeline: str | None) -> Ownership:
    version, *rest = entity.owner_mark.split() or [""]
    if version not in ("", _VERSION):
        return Ownership(manager="a newer vmflow")
    if rest[1:] == [_digest(identity_of(type(entity), entity.parent_id, entity.name))]:
        marked_by = unquote(rest[0])
        return Ownership(is_ours=True) if marked_by == pipeline else Ownership(manager=f"the pipeline {marked_by}")
    manager_type = entity.manager_type if isinstance(entity, Compute) else ""
    return Ownership(manager=f"the platform's {manager_type} service" if manager_type else None)


def _digest(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:8]
