"""Turns "stop what matches this" into a pipeline: one step for each match, group after group."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.office_hours import Match, OfficeHoursAction, opts_out
from vmflow.core.resource import Platform
from vmflow.core.selectors import LabelSelector
from vmflow.core.spec import Options
from vmflow.core.values import Integer, Seconds, Text, any_case
from vmflow.decort import office_hours as decort
from vmflow.document.load import connection_from
from vmflow.document.model import Binding, Connection, Pipeline, Step
from vmflow.engine.sessions import Sessions
from vmflow.kube.fields import DnsLabel, OneOrMany
from vmflow.kube.office_hours import matches as kube

__all__ = ["MAX_TARGETS", "OfficeHoursRequest", "office_hours_pipeline"]

MAX_TARGETS = 50

_UNGROUPED = "ungrouped"
_MOST_NAMES = 10


def _readable(selector: str) -> str:
    LabelSelector.parse(selector)
    return selector.strip()


_Selector = Annotated[Text, AfterValidator(_readable)]


class OfficeHoursRequest(Options):
    action: Annotated[OfficeHoursAction, any_case(OfficeHoursAction)]
    namespaces: Annotated[list[DnsLabel], OneOrMany] = Field(default=[])
    selector: _Selector | None = None
    tags: dict[Text, Text] = Field(default={})
    account_name: Text | None = None
    rg_name: Text | None = None
    groups: Annotated[list[_Selector], OneOrMany] = Field(default=[])
    max_targets: Annotated[Integer, Field(ge=1)] = MAX_TARGETS
    wait_timeout: Seconds | None = None
    kubernetes_connection: Text | None = None
    decort_connection: Text | None = None

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        """A form sends a field that was emptied as empty text."""
        return {name: value for name, value in options.items() if value != ""}

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.namespaces and not self.selector:
            yield "selector", "is required with namespaces: an empty one would match everything in them"
        if self.selector and not self.namespaces:
            yield "namespaces", "is required with a selector"
        if (self.account_name or self.rg_name) and not self.tags:
            yield "tags", "is required with an account or a resource group: no tags would match every VM in it"
        if self.tags and not self.account_name:
            yield "account_name", "is required with tags"
        if not (self.namespaces or self.selector or self.tags or self.account_name or self.rg_name):
            yield "selector", "give a selector and namespaces for KubeVirt, or tags and account_name for DECORT"

    @property
    def scope(self) -> str:
        """The same for a stop and its start, so that they share a lock."""
        tags = ",".join(f"{key}={value}" for key, value in sorted(self.tags.items()))
        group = "/".join(filter(None, (self.account_name, self.rg_name)))
        places = ((self.selector, ",".join(sorted(set(self.namespaces)))), (tags, group))
        return " and ".join(f"{what} in {where}" for what, where in places if what)


async def office_hours_pipeline(request: OfficeHoursRequest, sessions: Sessions) -> Pipeline:
    """It only reads. Each step looks at its object again when its turn comes."""
    blocks: dict[Platform, str | None] = {}
    if request.selector:
        blocks["kubernetes"] = request.kubernetes_connection
    if request.tags:
        blocks["decort"] = request.decort_connection
    connections = {str(platform): connection_from(platform, block) for platform, block in blocks.items()}
    matches = [match for each in connections.values() for match in await _find(request, each, sessions)]

    names = sorted(match.name for match in matches if not opts_out(match.labels))
    if len(names) > request.max_targets:
        sample = ", ".join(names[:_MOST_NAMES]) + (", ..." if len(names) > _MOST_NAMES else "")
        message = f"{len(names)} match ({sample}), and the limit is {request.max_targets}; narrow the match or raise it"
        raise InvalidInput(Problem(message, ("max_targets",)))
    return Pipeline(f"power {request.scope}", _in_order(request, matches), connections)


async def _find(request: OfficeHoursRequest, connection: Connection, sessions: Sessions) -> list[Match]:
    session: Any = await sessions.open(connection, {})
    if connection.platform == "decort":
        place = (request.account_name or "", request.rg_name)
        return await decort.find_matches(session, request.action, request.tags, *place, request.wait_timeout)
    selector = LabelSelector.parse(request.selector or "")
    return await kube.find_matches(session, request.action, selector, request.namespaces, request.wait_timeout)


def _in_order(request: OfficeHoursRequest, matches: list[Match]) -> dict[str, Step]:
    selectors = {text: LabelSelector.parse(text) for text in request.groups}
    groups: dict[str | None, list[Match]] = {name: [] for name in (*selectors, None)}
    for match in sorted(matches, key=lambda match: (match.kind.kind, match.name)):
        groups[next((text for text, each in selectors.items() if each.matches(match.labels)), None)].append(match)

    steps: dict[str, Step] = {}
    earlier: frozenset[str] = frozenset()
    for name in reversed(groups) if request.action == "stop" else groups:
        added = [_step(match, name or _UNGROUPED, earlier) for match in groups[name]]
        steps.update((step.key, step) for step in added)
        earlier = frozenset(step.key for step in added) or earlier
    return steps


def _step(match: Match, group: str, after: frozenset[str]) -> Step:
    kind = match.kind
    return Step(f"{kind.kind}[{match.name}]", group, kind, kind.platform, lambda *_: Binding(match.spec), after=after)
