"""The one stage that only office hours have."""

from typing import Any

from vmflow.core.office_hours import CLEAR_MARK
from vmflow.decort.office_hours import OfficeHoursKvmvm
from vmflow.kube.office_hours.resource import OfficeHoursSet, OfficeHoursVm
from vmflow.tasks.stage import StageTask, perform


@StageTask
async def clear_mark(resource: OfficeHoursVm | OfficeHoursSet | OfficeHoursKvmvm) -> Any:
    """Remove the mark that office hours left, now that what they stopped runs again."""
    return await perform(CLEAR_MARK, resource)
