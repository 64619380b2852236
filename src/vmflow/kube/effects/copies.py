"""Whether a disk that a run has made has become the only copy of its data."""

from collections.abc import Container

from vmflow.core.errors import PlatformError
from vmflow.core.refs import Ref
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.effects.prerequisites import origins_of
from vmflow.kube.objects import DATA_SOURCES, Object, is_terminating


async def lost_original(disk: Object, cluster: Cluster, destroyed: Container[Ref]) -> str | None:
    """What the disk was cloned from, if that is gone, cannot be seen, or is among what the run has `destroyed`."""
    queue = list(origins_of(disk))
    for origin in queue:
        try:
            found = await cluster.read(origin.api.path(origin.namespace, origin.name))
        except PlatformError as error:
            if error.status != 403:
                raise
            found = None
        is_namesake = found and found["metadata"]["creationTimestamp"] > disk["metadata"]["creationTimestamp"]
        if found is None or is_terminating(found) or is_namesake or origin.ref in destroyed:
            return str(origin)
        if origin.api is DATA_SOURCES:
            queue += [each for each in origins_of(found) if each not in queue]
    return None
