"""What a flow of several objects needs beside their stages: a look at what exists, and a turn of its own."""

import contextlib
import json
from collections.abc import AsyncIterator

from prefect import get_client, get_run_logger, task

from vmflow.core.errors import InvalidInput
from vmflow.engine.locks.held import HeldLocks
from vmflow.engine.sessions import fetch_secrets
from vmflow.flowrun.server_lock import lock_for
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.discovery import served
from vmflow.kube.diff.redaction import sealed
from vmflow.kube.kinds.k8s.rules import rules_for
from vmflow.kube.objects import Object
from vmflow.pipeline.load import connection_from
from vmflow.tasks.resource import Connection, plain_connection
from vmflow.tasks.shared import Shared, with_shared
from vmflow.tasks.stage import ALIKE, HOUR


@task(retries=3, timeout_seconds=HOUR, **(ALIKE | {"task_run_name": "find: {kind} in {namespace}"}))  # type: ignore[call-overload, untyped-decorator]
async def find(
    api_version: str, kind: str, namespace: str, selector: str = "", connection: Connection = None
) -> list[Object]:
    """The Kubernetes objects of one kind that match a label selector. Their secret fields are `SecretStr`.

    Example:
        ```python
        vms = await tasks.find("kubevirt.io/v1", "VirtualMachine", "vms", "tier=web")
        ```
    """

    async def select(shared: Shared) -> list[Object]:
        named = connection_from("kubernetes", plain := plain_connection(connection))
        secrets = await fetch_secrets(named.secret_names, shared.sessions.vault)
        cluster, _ = await shared.session(named, json.dumps(["kubernetes", plain], sort_keys=True), secrets)
        assert isinstance(cluster, Cluster)
        if (api := await served(cluster, api_version, kind)) is None:
            raise InvalidInput(f"the cluster serves no {kind} in {api_version}")
        return [sealed(each, rules_for(api_version, kind)) for each in await cluster.select(api, namespace, selector)]

    return await with_shared(select)


@contextlib.asynccontextmanager
async def lock(name: str) -> AsyncIterator[None]:
    """Keep other runs out of this block. Each task locks only its own object, and only while it works.

    Example:
        ```python
        async with tasks.lock("monthly image"):
            ...
        ```
    """
    said: set[str] = set()

    def announce(news: str) -> None:
        if news not in said:
            said.add(news)
            get_run_logger().info("%s", news)

    async with get_client() as client, HeldLocks(lambda each: lock_for(each, client), announce) as locks:
        await locks.take(lock_for(f"flow {name}", client))
        yield
