"""Each run leaves a readable report and its JSON as artifacts."""

import asyncio

from prefect import get_run_logger
from prefect.artifacts import acreate_markdown_artifact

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


async def publish_plan(text: str) -> None:
    """Unlike a report, it must not go missing: somebody is asked to approve it."""
    await acreate_markdown_artifact(text, key=PLAN_KEY)
