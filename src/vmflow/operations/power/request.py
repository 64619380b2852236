"""Turns "stop what matches this" into a pipeline: one step for each match, group after group."""

from typing import Annotated, Any

from pydantic import Field

from vmflow.core.selectors import LabelSelector
from vmflow.core.values import any_case
from vmflow.engine.execution import Execution
from vmflow.engine.options import RunOptions
from vmflow.engine.sessions import Sessions
from vmflow.kube.fields import OneOrMany
from vmflow.operations.matching import Matching, Selector, require_few
from vmflow.operations.power import decort
from vmflow.operations.power import kube_matches as kube
from vmflow.operations.power.rules import Match, OfficeHoursAction, opts_out
from vmflow.pipeline.model import Binding, Connection, Pipeline, Step

_UNGROUPED = "ungrouped"


class OfficeHoursRequest(Matching):
    action: Annotated[OfficeHoursAction, any_case(OfficeHoursAction)]
    groups: Annotated[list[Selector], OneOrMany] = Field(default=[])


def office_hours(options: RunOptions, **request: object) -> Execution:
    return Execution(lambda sessions: office_hours_pipeline(OfficeHoursRequest.parse(request), sessions), options)


async def office_hours_pipeline(request: OfficeHoursRequest, sessions: Sessions) -> Pipeline:
    """It only reads. Each step looks at its object again when its turn comes."""
    connections = request.connections
    matches = [match for each in connections.values() for match in await _find(request, each, sessions)]
    require_few([match.name for match in matches if not opts_out(match.labels)], request.max_targets)
    return request.pipeline(
        f"power {request.matched}", f"{request.action} {request.matched}", _in_order(request, matches)
    )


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
