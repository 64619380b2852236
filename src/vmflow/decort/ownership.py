"""Whose a DECORT object is. The mark stands in its description, which every kind takes at creation. No I/O."""

import hashlib
import re
from urllib.parse import quote, unquote

from vmflow.core.gate import Ownership
from vmflow.core.listing import Mark
from vmflow.core.marks import OWNER_IN_DESCRIPTION
from vmflow.decort.api.records import Compute, Entity

_VERSION = "v1"
_MARK = re.compile(rf"{_VERSION} (?P<pipeline>\S+) (?P<digest>\w+)(?: (?P<seconds>[1-9][0-9]{{0,17}})s)?")


def with_owner_mark(description: str | None, mark: Mark | None, identity: str) -> str | None:
    if mark is None:
        return description
    expiry = f" {mark.expires_after}s" if mark.expires_after else ""
    return with_mark(description or "", f"{_VERSION} {quote(mark.pipeline, safe='')} {_digest(identity)}{expiry}")


def with_mark(description: str, mark: str) -> str:
    return f"{description} [{OWNER_IN_DESCRIPTION} {mark}]".strip() if mark else description


def identity_of(record_type: type[Entity], parent_id: int | None, name: str | None) -> str:
    """What tells an object from a clone or a copy of it, and is known before it has an id."""
    return f"{record_type.__name__}/{parent_id}/{name}"


def read_owner_mark(entity: Entity) -> Mark | None:
    """None also for a copy, which was written for another object."""
    found = _MARK.fullmatch(entity.owner_mark)
    if not found or found["digest"] != _digest(identity_of(type(entity), entity.parent_id, entity.name)):
        return None
    return Mark(unquote(found["pipeline"]), int(found["seconds"]) if found["seconds"] else None)


def ownership_of(entity: Entity, pipeline: str | None) -> Ownership:
    if entity.owner_mark.partition(" ")[0] not in ("", _VERSION):
        return Ownership(manager="a newer vmflow")
    if mark := read_owner_mark(entity):
        is_ours = mark.pipeline == pipeline
        return Ownership(is_ours, None if is_ours else f"the pipeline {mark.pipeline}", mark.expires_after)
    manager_type = entity.manager_type if isinstance(entity, Compute) else ""
    return Ownership(manager=f"the platform's {manager_type} service" if manager_type else None)


def _digest(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:8]
