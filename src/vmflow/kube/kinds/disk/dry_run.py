"""An old disk must not go for a new one that the cluster would refuse."""

from collections.abc import Sequence

from vmflow.core.errors import PlatformError
from vmflow.core.result import Change
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.dry_runs import is_over_quota, under_another_name
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.disk.manifest import api_of


async def dry_run_replacement(cluster: Cluster, deletion: Delete, changes: Sequence[Change]) -> None:
    """Have the server check the replacement, under another name. Nothing is stored."""
    if deletion.replacement is None:
        return
    rehearsal = under_another_name(deletion.replacement)
    try:
        await cluster.dry_run_create(api_of(rehearsal), rehearsal)
    except PlatformError as error:
        # A quota is the server's last test, and it still counts the old disk.
        takes_more = any(change.field in ("size", "storage_class_name") for change in changes)
        if not is_over_quota(error) or (takes_more and not deletion.is_empty):
            raise
