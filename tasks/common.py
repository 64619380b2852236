"""The tasks that every kind has, and the way to give several of them one connection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from prefect import task

from vmflow.core.errors import InvalidInput
from vmflow.core.resource import Platform
from vmflow.core.result import StepResult
from vmflow.core.spec import Spec, unknown_name
from vmflow.kinds import KINDS, PLATFORMS, platform_of
from vmflow.pipeline.load import connection_from
from vmflow.tasks.resource import Connection, Resource, Step
from vmflow.tasks.stage import ALIKE, HOUR, WEEK, run_all_stages, run_build


# Each stage is retried inside. Begun anew, it would forget what it has sent, and could restart a guest twice.
@task(retries=0, timeout_seconds=WEEK, **ALIKE)
async def ensure(step: Step | Resource, connection: Connection = None, stage_retries: int = 3) -> StepResult:
    """Do the whole job for one object: plan, lock, write, and wait until it is ready. It raises if that fails.

    Example:
        ```python
        @flow
        def disks(names: list[str]):
            wanted = [{"kubevirt_pvc": {"name": name, "namespace": "vms", "size": "1Gi"}} for name in names]
            return tasks.ensure.map(wanted).result()
        ```
    """
    return await run_all_stages(_resource(step, connection).model_copy(), stage_retries)


@task(retries=3, timeout_seconds=HOUR, **ALIKE)
async def build(step: Step | Resource, connection: Connection = None) -> Resource:
    """Observe what is there and build the plan. It never writes, so on its own it is a dry run.

    Example:
        ```python
        disk = await tasks.build({"kubevirt_pvc": {"name": "data", "namespace": "vms", "size": "1Gi"}})
        print(disk.result().action)
        ```
    """
    return await run_build(_resource(step, connection))


@dataclass(frozen=True, repr=False)
class Connected:
    """It holds nothing open, so sync and async code may enter it alike."""

    _platform: Platform
    _connection: Connection

    def resource(self, kind: str, spec: Spec | Mapping[str, object]) -> Resource:
        """For `build` or `ensure`, on this connection."""
        if kind in KINDS and platform_of(kind) not in (None, self._platform):
            raise InvalidInput(f"{kind} needs a connection to {platform_of(kind)}, not to {self._platform}")
        return Resource.of({kind: spec}, self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        return

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        return


def connect(platform: Platform, connection: Connection = None) -> Connected:
    """Name a connection to `kubernetes` or `decort` once: by a block's name, by options, or else by the environment.

    Example:
        ```python
        with tasks.connect("kubernetes", {"context": "lab"}) as cluster:
            disk = tasks.ensure.submit(cluster.resource("kubevirt_pvc", spec))
        ```
    """
    if platform not in PLATFORMS:
        raise InvalidInput(f"{platform}: {unknown_name('platform', platform, PLATFORMS)}")
    connection_from(platform, connection)
    return Connected(platform, connection)


def _resource(step: Step | Resource, connection: Connection) -> Resource:
    if not isinstance(step, Resource):
        return Resource.of(step, connection)
    if connection:
        raise InvalidInput(f"connection: {step.label} has its own already; leave this out")
    return step
