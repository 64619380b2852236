"""Whose a DECORT object is. The mark stands in its description, which every kind takes at creation. No I/O."""

import hashlib
import re
import time
from urllib.parse import quote, unquote

from vmflow.core.effects import Ownership
from vmflow.core.listing import Mark
from vmflow.core.marks import OWNER_IN_DESCRIPTION, RECORD_IN_DESCRIPTION
from vmflow.decort.api.records import Compute, Entity

_VERSIONS = ("v1", "v2")
_MARK = re.compile(
    r"v[12] (?P<pipeline>\S+) (?P<digest>\w+)(?: (?P<since>[0-9]{1,11}))?(?: (?P<seconds>[1-9][0-9]{0,17})s)?"
)
_NO_NAME = "*"
_MOST_CLOCKS_DIFFER = 3600


def owner_mark(mark: Mark | None, identity: str) -> str:
    """Without a pipeline, it only says that vmflow made the object."""
    pipeline = quote(mark.pipeline, safe="") if mark else _NO_NAME
    expiry = f" {mark.expires_after}s" if mark and mark.expires_after else ""
    return f"{_VERSIONS[-1]} {pipeline} {_digest(identity)} {(mark and mark.since) or int(time.time())}{expiry}"


def with_marks(description: str, owner: str, record: str) -> str:
    marks = (
        f"[{key} {text}]" for key, text in ((RECORD_IN_DESCRIPTION, record), (OWNER_IN_DESCRIPTION, owner)) if text
    )
    return " ".join([description, *marks]).strip() if owner or record else description


def identity_of(record_type: type[Entity], parent_id: int | None, name: str | None) -> str:
    """What tells an object from a clone or a copy of it, and is known before it has an id."""
    return f"{record_type.__name__}/{parent_id}/{name}"


def read_owner_mark(entity: Entity) -> Mark | None:
    if (found := _mark_of(entity)) is None or found["pipeline"] == _NO_NAME:
        return None
    return Mark(unquote(found["pipeline"]), *(int(each) if each else None for each in found.group("seconds", "since")))


def ownership_of(entity: Entity, pipeline: str | None) -> Ownership:
    if entity.owner_mark.partition(" ")[0] not in ("", *_VERSIONS):
        return Ownership(manager="a newer vmflow")
    if mark := read_owner_mark(entity):
        return (
            Ownership(True, mark=mark)
            if mark.pipeline == pipeline
            else Ownership(manager=f"the pipeline {mark.pipeline}")
        )
    if isinstance(entity, Compute) and entity.manager_type:
        return Ownership(manager=f"the platform's {entity.manager_type} service")
    return Ownership(is_ours=pipeline is None and _mark_of(entity) is not None)


def _mark_of(entity: Entity) -> re.Match[str] | None:
    """None also for a copy: it was written for another object, or before this one was made."""
    found = _MARK.fullmatch(entity.owner_mark)
    if not found or found["digest"] != _digest(identity_of(type(entity), entity.parent_id, entity.name)):
        return None
    return None if found["since"] and entity.created_time > int(found["since"]) + _MOST_CLOCKS_DIFFER else found


def _digest(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:8]
