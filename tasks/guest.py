"""The stage of `guest_script`."""

from prefect import task

from vmflow.tasks.resource import Resource
from vmflow.tasks.stage import ALIKE, WEEK, run_stage


@task(retries=3, timeout_seconds=WEEK, **ALIKE)
async def run_script(resource: Resource) -> Resource:
    """Run a script in a guest, unless it has run there, and log its output. A retry follows it, and sends nothing.

    Example:
        ```python
        ssh = {"user": "ops", "private_key": "${{ secrets.OPS_KEY }}"}
        script = await tasks.build({"guest_script": {"vm": "db", "namespace": "vms", "ssh": ssh, "script": "uptime"}})
        script = await tasks.run_script(script)
        ```
    """
    return await run_stage("run_script", resource)
