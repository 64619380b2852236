"""The Secrets and ConfigMaps that a guest mounts. Without one it never starts, and no status says why."""

from collections.abc import Iterable, Iterator

from vmflow.core.waiting import Verdict, fault
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.objects import CONFIG_MAPS, SECRETS, Api, Object, dig, is_terminating, name_of

_IN_A_VOLUME = {
    **{
        f"{source}.{reference}.name": SECRETS
        for source in ("cloudInitNoCloud", "cloudInitConfigDrive")
        for reference in ("secretRef", "networkDataSecretRef")
    },
    "secret.secretName": SECRETS,
    "configMap.name": CONFIG_MAPS,
    "sysprep.secret.name": SECRETS,
    "sysprep.configMap.name": CONFIG_MAPS,
}


async def unmountable(cluster: Cluster, guests: Iterable[Object]) -> Verdict | None:
    """The fault of the first guest that has yet to start, and mounts something that does not exist."""
    for vmi in guests:
        if dig(vmi, "status.phase") in ("Pending", "Scheduling") and not is_terminating(vmi):
            for api, name in mounted_by(vmi):
                if await cluster.lacks(api, vmi["metadata"]["namespace"], name):
                    return fault(f"the {api.kind} {name}, which the guest {name_of(vmi)} mounts, does not exist")
    return None


def mounted_by(vmi: Object) -> Iterator[tuple[Api, str]]:
    """What a guest, or a template of one, cannot start without."""
    for volume in dig(vmi, "spec.volumes", []):
        if not (dig(volume, "secret.optional") or dig(volume, "configMap.optional")):
            yield from ((api, name) for path, api in _IN_A_VOLUME.items() if (name := dig(volume, path)))
    for credential in dig(vmi, "spec.accessCredentials", []):
        for kind in ("sshPublicKey", "userPassword"):
            if name := dig(credential, f"{kind}.source.secret.secretName"):
                yield SECRETS, name
