"""What exists on a connection, of every kind, and the steps that remove some of it."""

import asyncio
from collections.abc import Container, Iterable
from functools import partial
from typing import NamedTuple

from vmflow.core.listing import Layer, LiveObject, Search
from vmflow.core.refs import Ref
from vmflow.core.resource import AnyResource, Kept, Platform, Session
from vmflow.engine.destroy import removing
from vmflow.kinds import KINDS, kind_named, platform_of
from vmflow.pipeline.model import Binding, Step


async def find_all(
    session: Session, platform: Platform, search: Search, left_out: Container[str] = ()
) -> list[LiveObject]:
    """Of two kinds that find one thing, as with a claim and its DataVolume, the later registered stands for it."""
    kinds = [kind_named(name) for name in KINDS if platform_of(name) == platform and name not in left_out]
    lists = await asyncio.gather(*(kind.find(session, search) for kind in kinds), return_exceptions=True)
    found: dict[Ref, LiveObject] = {}
    for entries in lists:
        if isinstance(entries, BaseException):
            raise entries
        found |= {each.refs[-1]: each for each in entries}
    return sorted(found.values(), key=lambda each: (each.layer, each.description))


class Leftover(NamedTuple):
    """Something that is to go because of its mark alone."""

    connection: str
    found: LiveObject
    reason_to_keep: str | None = None


def removal_steps(
    group: str, owner: str, leftovers: Iterable[Leftover], needs: frozenset[str], *, allow_data_loss: bool
) -> dict[str, Step]:
    """Layer by layer, after the steps that they all need."""
    steps: dict[str, Step] = {}
    leftovers = list(leftovers)
    for layer in Layer:
        for connection, found, reason_to_keep in (each for each in leftovers if each.found.layer == layer):
            kind, key = kind_named(found.kind), f"{group}[{found.description}]"
            key = f"{group}[{found.description}, {connection} {found.refs[-1]}]" if key in steps else key
            step = Step(
                key,
                group,
                kind,
                connection,
                lambda *_: Binding(None),
                needs,
                found.refs[0],
                veto=partial(_unless_changed, found),
                removes_for=owner,
                description=found.description,
            )
            removal = Kept(reason_to_keep) if reason_to_keep else kind.removal(found, allow_data_loss=allow_data_loss)
            steps[key] = removing(step, removal)
        needs = needs.union(steps)
    return steps


def _unless_changed(then: LiveObject, resource: AnyResource) -> str | None:
    """Between the search and the write, somebody may adopt the object, extend its life or make a namesake."""
    now = resource.as_found()
    if now is None or (now.mark, now.manager, now.created) == (then.mark, then.manager, then.created):
        return None
    return "kept: it, or its mark, has changed since it was found"
