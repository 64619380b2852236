"""The stages that only the flows `evacuate` and `power` have. No step of a file has them, so they are not public."""

from prefect import task

from vmflow.tasks.resource import Resource
from vmflow.tasks.stage import ALIKE, WEEK, run_stage


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def wait_for_move(resource: Resource) -> Resource:
    """Wait until a guest runs on another node."""
    return await run_stage("wait_for_move", resource)


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def clear_mark(resource: Resource) -> Resource:
    """Remove the mark that office hours left, now that what they stopped runs again."""
    return await run_stage("clear_mark", resource)
