"""The one stage that only an evacuation has."""

from vmflow.kube.evacuation.resource import Evacuee
from vmflow.tasks.stage import StageTask, perform


@StageTask
async def wait_for_move(resource: Evacuee) -> Evacuee:
    """Wait until a guest runs on another node."""
    return await perform("wait_for_move", resource)
