"""Turns "get everything off this node" into a pipeline: one step for each guest."""

from typing import Annotated, Any

from pydantic import Field

from vmflow.core.values import Seconds, Text
from vmflow.document.load import connection_from
from vmflow.document.model import Binding, Pipeline, Step
from vmflow.engine.matching import AtLeastOne, FormRequest, require_few
from vmflow.engine.sessions import Sessions
from vmflow.kube.api.objects import name_of, namespace_of
from vmflow.kube.evacuation.guests import guests_on, is_cordoned
from vmflow.kube.evacuation.plan import EvacuationSpec
from vmflow.kube.evacuation.resource import Evacuee
from vmflow.kube.fields import DnsLabel, Name, OneOrMany

MAX_PARALLEL = 2
"""As many as KubeVirt lets leave one node by default."""
MOST_GUESTS = 250
_MIGRATION_SECONDS = 1800


class EvacuationRequest(FormRequest):
    node: Name
    namespaces: Annotated[list[DnsLabel], OneOrMany] = Field(default=[])
    max_parallel: AtLeastOne = MAX_PARALLEL
    max_targets: AtLeastOne = MOST_GUESTS
    wait_timeout: Seconds = _MIGRATION_SECONDS
    fail_after: Seconds | None = None
    kubernetes_connection: Text | None = None


async def evacuation_pipeline(request: EvacuationRequest, sessions: Sessions) -> Pipeline:
    """It only reads. Each step looks at its guest again when its turn comes."""
    connection = connection_from("kubernetes", request.kubernetes_connection)
    cluster: Any = await sessions.open(connection, {})
    cordoned = await is_cordoned(cluster, request.node)
    options = {**request.model_dump(include={"node", "wait_timeout", "fail_after"}), "is_cordoned": cordoned}
    guests = await guests_on(cluster, request.node, request.namespaces)
    specs = [EvacuationSpec.parse({**options, "name": name_of(vmi), "namespace": namespace_of(vmi)}) for vmi in guests]
    steps = [_step(spec, request.max_parallel) for spec in sorted(specs, key=Evacuee.target)]
    require_few((str(step.target) for step in steps), request.max_targets)
    warnings = {
        False: f"the node {request.node} is not cordoned, so new guests can land on it; `kubectl cordon` stops that",
        None: f"this login may not read the node {request.node}, so it is unknown whether it exists and is cordoned",
    }
    return Pipeline(
        f"evacuate {request.node}",
        {step.key: step for step in steps},
        {connection.name: connection},
        warnings=[] if cordoned else [warnings[cordoned]],
        title=f"evacuate {request.node}",
    )


def _step(spec: EvacuationSpec, most: int) -> Step:
    target = Evacuee.target(spec)
    return Step(
        f"move[{target}]", "move", Evacuee, "kubernetes", lambda *_: Binding(spec), target=target, max_parallel=most
    )
