"""What making a disk asks of a cluster, whether a step or a VM's template describes it. No I/O."""

from vmflow.kube.effects.dependents import MOUNTERS, OWNABLE
from vmflow.kube.effects.prerequisites import mounted_by_importer, origins_of
from vmflow.kube.kinds.disk.manifest import claim_path, source_of
from vmflow.kube.needs import FOLLOW, Needs, Permission
from vmflow.kube.objects import CONFIG_MAPS, DATA_VOLUMES, EVENTS, PODS, STORAGE_CLASSES, UPLOAD_TOKENS, Object, dig


def add_use_needs(namespace: str, needs: Needs) -> None:
    """To see who uses a disk."""
    needs.look_at((*OWNABLE, *MOUNTERS), namespace)
    needs.allow("explain", DATA_VOLUMES, "", *FOLLOW)


def add_disk_needs(manifest: Object, namespace: str, needs: Needs, cloner: str | None = None) -> None:
    """`cloner` is the service account in whose name a clone is made, if not in that of the login."""
    claim, source = dig(manifest, claim_path(manifest), {}), source_of(manifest)
    needs.cdi |= source is not None
    for api in (EVENTS, PODS):
        needs.allow("explain", api, namespace, *FOLLOW)
    needs.allow("explain", STORAGE_CLASSES, "", *FOLLOW)
    if source and source.certificates:
        needs.allow("explain", CONFIG_MAPS, namespace, "get")
    for reference in (*origins_of(manifest), *mounted_by_importer(manifest)):
        needs.allow("explain", reference.api, reference.namespace, "get")
    could_be_created = source or dig(claim, "resources.requests.storage")
    if could_be_created and not claim.get("volumeName") and claim.get("storageClassName") != "":
        needs.storage_classes.add(claim.get("storageClassName"))
    if source and source.kind == "upload":
        needs.allow("apply", UPLOAD_TOKENS, namespace, "create")
    for origin in {each.namespace for each in origins_of(manifest)} - {namespace}:
        needs.namespaces.add(origin)
        # CDI lets whoever could mount a claim in a pod clone it too.
        clone = Permission("create", DATA_VOLUMES.group, DATA_VOLUMES.plural, "source", origin)
        ways = (clone, Permission("create", "", PODS.plural, "", origin))
        (needs.of_accounts[namespace, cloner, origin] if cloner else needs.permissions["apply", origin]).add(ways)
