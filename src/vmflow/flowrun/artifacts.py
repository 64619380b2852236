"""Each run leaves a readable report and its JSON as artifacts."""

import asyncio

from prefect import get_client, get_run_logger
from prefect.artifacts import acreate_markdown_artifact
from prefect.client.base import ServerType
from prefect.settings import get_current_settings

from vmflow.core.result import Result

PLAN_KEY = "vmflow-plan"
REPORT_KEY = "vmflow-report"
RESULT_KEY = "vmflow-result"


async def publish(result: Result, report: str) -> None:
    """A failure here is logged, and never fails the run: the work is done either way."""
    try:
        async with asyncio.timeout(30):
            await asyncio.gather(
                acreate_markdown_artifact(report, key=REPORT_KEY),
                # Indented JSON would be a code block too, but a fence is what clients can strip.
                acreate_markdown_artifact(f"```json\n{result.to_json()}\n```", key=RESULT_KEY),
            )
    except Exception as error:
        get_run_logger().warning("The report could not be stored: %s", type(error).__name__)


def result_in(artifact: str) -> Result:
    return Result.model_validate_json(artifact.split("\n")[1])


async def publish_plan(text: str) -> str:
    """Unlike a report, it must not go missing: somebody is asked to approve it. Gives a link to it."""
    artifact = await acreate_markdown_artifact(text, key=PLAN_KEY)
    # Only Prefect Cloud has its UI under a path, and a worker may know its own server by another name than people do.
    is_cloud = get_client().server_type is ServerType.CLOUD
    return f"{get_current_settings().ui_url if is_cloud else ''}/artifacts/artifact/{artifact}"
