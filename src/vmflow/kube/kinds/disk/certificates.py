"""The ConfigMap that an importer mounts. Without it the pod never starts, and no status says why."""

from dataclasses import replace

from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.objects import CONFIG_MAPS
from vmflow.kube.kinds.disk.manifest import Source
from vmflow.kube.kinds.disk.status import SeenDisk


async def with_certificates(cluster: Cluster, namespace: str, disk: SeenDisk, wanted: Source | None = None) -> SeenDisk:
    """The disk, told which `certConfigMap` is missing: its own while its importer has yet to start, or a new one."""
    own, new = (source.certificates if source else None for source in (disk.source, wanted))
    names = {name for name in (own, new) if name and not (name == own and disk.has_begun)}
    missing = [name for name in names if await cluster.lacks(CONFIG_MAPS, namespace, name)]
    return replace(disk, missing_certificates=frozenset(missing)) if missing else disk
