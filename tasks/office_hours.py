"""The one stage that only office hours have."""

from vmflow.core.office_hours import CLEAR_MARK
from vmflow.core.resource import AnyResource
from vmflow.tasks.stage import perform, stage_task


@stage_task
async def clear_mark(resource: AnyResource) -> AnyResource:
    """Remove the mark that office hours left, now that what they stopped runs again."""
    return await perform(CLEAR_MARK, resource)
