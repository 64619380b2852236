"""`python mapped_flow.py STEPS [SECONDS]`: a flow of one's own that maps `ensure` over the steps in a JSON file.

With SECONDS, each task only sleeps that long, which shows what Prefect costs by itself.
"""

import asyncio
import json
import sys
from pathlib import Path

from prefect import flow, task


@task
async def sleep(seconds: float) -> None:
    await asyncio.sleep(seconds)


@flow
def disks(file: Path, seconds: float | None = None) -> None:
    steps = json.loads(file.read_text())
    if seconds:
        sleep.map([seconds] * len(steps)).result()
    else:
        from vmflow import tasks

        tasks.ensure.map(steps).result()


if __name__ == "__main__":
    disks(Path(sys.argv[1]), *map(float, sys.argv[2:]))
