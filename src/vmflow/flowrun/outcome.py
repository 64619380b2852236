"""The result of a run, for whoever has only its id."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterFlowRunId, ArtifactFilterKey
from prefect.client.schemas.objects import Artifact, State
from prefect.client.schemas.sorting import ArtifactSort
from prefect.exceptions import ObjectNotFound

from vmflow.core.errors import InvalidInput, NotApplied
from vmflow.core.result import Result
from vmflow.flowrun.artifacts import RESULT_KEY, result_in
from vmflow.flowrun.attempt import end_before_a_rerun, rounds_of


def latest_result(run_id: UUID | str) -> Result:
    try:
        run_id = UUID(str(run_id))
        with get_client(sync_client=True) as client:
            client.read_flow_run(run_id)
            states = rounds_of(client.read_flow_run_states(run_id))[-1]
            own = ArtifactFilter(
                key=ArtifactFilterKey(any_=[RESULT_KEY]), flow_run_id=ArtifactFilterFlowRunId(any_=[run_id])
            )
            artifacts = client.read_artifacts(artifact_filter=own, sort=ArtifactSort.CREATED_DESC, limit=1)
    except (ValueError, ObjectNotFound):
        raise InvalidInput(f"there is no flow run with the id {run_id}") from None
    return _of_last_attempt(states, artifacts)


def _of_last_attempt(states: Sequence[State[Any]], artifacts: Sequence[Artifact]) -> Result:
    if end := end_before_a_rerun(states):
        states = states[: states.index(end) + 1]
    last = states[-1]
    began = max(
        (state.timestamp for state in states if not state.is_final() and not state.is_cancelling()), default=None
    )
    newest = artifacts[0].created if artifacts else None
    if not (last.is_final() and began and newest and newest >= began):
        why = f": {last.message}" if last.message else ""
        raise NotApplied(f"the run has no result{' yet' * (not last.is_final())}; it is {last.name}{why}")
    return result_in(str(artifacts[0].data))
