"""Turns "get everything off this node" into a pipeline: one step for each guest."""

from typing import Any

from vmflow.core.values import Seconds
from vmflow.engine.execution import Execution
from vmflow.engine.options import RunOptions
from vmflow.engine.sessions import Sessions
from vmflow.kube.fields import Name
from vmflow.kube.objects import VMI_SETS, name_of, namespace_of
from vmflow.operations.evacuate.guests import guests_on, is_cordoned, left_down
from vmflow.operations.evacuate.plan import EvacuationSpec
from vmflow.operations.evacuate.resource import Evacuee
from vmflow.operations.matching import AtLeastOne, require_few
from vmflow.operations.scope import Scope
from vmflow.pipeline.model import Binding, Pipeline, Step

MAX_PARALLEL = 2
"""As many as KubeVirt lets leave one node by default."""
MOST_GUESTS = 250
_MIGRATION_SECONDS = 1800


class EvacuationRequest(Scope):
    node: Name
    max_parallel: AtLeastOne = MAX_PARALLEL
    max_targets: AtLeastOne = MOST_GUESTS
    wait_timeout: Seconds = _MIGRATION_SECONDS
    fail_after: Seconds | None = None

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        return super().complete(options | {"all_namespaces": not options.get("namespaces")})


def evacuation(options: RunOptions, **request: object) -> Execution:
    return Execution(lambda sessions: evacuation_pipeline(EvacuationRequest.parse(request), sessions), options)


async def evacuation_pipeline(request: EvacuationRequest, sessions: Sessions) -> Pipeline:
    """It only reads. Each step looks at its guest again when its turn comes."""
    connection = request.connections["kubernetes"]
    cluster: Any = await sessions.open(connection, {})
    cordoned = await is_cordoned(cluster, request.node)
    options = {**request.model_dump(include={"node", "wait_timeout", "fail_after"}), "is_cordoned": cordoned}
    guests = await guests_on(cluster, request.node, request.namespaces)
    guests += await left_down(cluster, request.node, request.namespaces)
    specs = [
        EvacuationSpec.parse(
            {**options, "name": name_of(each), "namespace": namespace_of(each), "is_set": each["kind"] == VMI_SETS.kind}
        )
        for each in guests
    ]
    steps = [_step(spec, request.max_parallel) for spec in sorted(specs, key=Evacuee.ref)]
    require_few({str(step.ref) for step in steps}, request.max_targets)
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
    ref = Evacuee.ref(spec)
    return Step(f"move[{ref}]", "move", Evacuee, "kubernetes", lambda *_: Binding(spec), ref=ref, max_parallel=most)
