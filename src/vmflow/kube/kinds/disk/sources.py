"""The other objects that a disk is filled from. While one is missing, no status may say why nothing happens."""

from collections.abc import Container
from dataclasses import replace

from vmflow.core.refs import Ref
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.kinds.disk.manifest import Source, source_uses
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.objects import CLAIMS, CONFIG_MAPS, DATA_SOURCES


async def with_certificates(cluster: Cluster, namespace: str, disk: SeenDisk, wanted: Source | None = None) -> SeenDisk:
    """The disk, told which `certConfigMap` is missing: its own while its importer has yet to start, or a new one."""
    own, new = (source.certificates if source else None for source in (disk.source, wanted))
    names = {name for name in (own, new) if name and not (name == own and disk.has_begun)}
    missing = [name for name in names if await cluster.lacks(CONFIG_MAPS, namespace, name)]
    return replace(disk, missing_certificates=frozenset(missing)) if missing else disk


async def with_origin(
    cluster: Cluster, disk: SeenDisk, source: Source | None, expected: Container[Ref] = ()
) -> SeenDisk:
    """The disk, told how the source of a clone stands. What earlier steps are `expected` to make counts as there."""
    if source and source.kind == "data_source" and source != disk.source:
        return replace(disk, source_is_missing=await cluster.lacks(DATA_SOURCES, *source.place.split("/", 1)))
    for use in source_uses(source):
        claims = cluster.store(CLAIMS, use.ref.scope)
        if use.ref not in expected and await claims.sync_if_allowed(use.ref.name):
            origin = SeenDisk(claims.get(use.ref.name))
            return replace(disk, source_is_missing=origin.claim is None, source_is_being_filled=origin.is_being_filled)
    return disk
