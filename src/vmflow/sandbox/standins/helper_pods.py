"""The pods that KubeVirt and CDI work through. To spare the control plane, one is made only where it gets stuck."""

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.objects import Json, claim_names, dig, is_hotpluggable, key_of, owner_reference, uid_of
from vmflow.sandbox.standins.settings import inherited


async def ensure_pod(cluster: Cluster, owner: Json, name: str, volumes: list[Json], *sidecars: str) -> Json | None:
    """None if the API server refuses it."""
    namespace = key_of(owner)[0]
    if pod := cluster.pods.get(namespace, name):
        return pod
    metadata = {"namespace": namespace, "name": name, "ownerReferences": [owner_reference(owner)]}
    spec = {
        "containers": [{"name": each, "image": "stand-in"} for each in ("compute", *sidecars)],
        "volumes": [{"name": f"volume{number}", **volume} for number, volume in enumerate(volumes)],
    }
    try:
        return await cluster.pods.create({"metadata": {**metadata, "annotations": inherited(owner)}, "spec": spec})
    except ApiError as error:
        if not error.is_refusal:
            raise
        return None


async def ensure_launcher(cluster: Cluster, vmi: Json) -> Json | None:
    return await ensure_pod(cluster, vmi, launcher_name(vmi), launcher_volumes(vmi), "guest-console-log")


def launcher_name(vmi: Json) -> str:
    return f"virt-launcher-{key_of(vmi)[1]}-{uid_of(vmi)[:5]}"


def launcher_volumes(vmi: Json) -> list[Json]:
    fixed = [volume for volume in vmi["spec"].get("volumes", []) if not is_hotpluggable(volume)]
    secrets = (
        dig(volume, source, field, "name")
        for volume in fixed
        for source in ("cloudInitNoCloud", "cloudInitConfigDrive")
        for field in ("secretRef", "networkDataSecretRef")
    )
    return [
        *({"persistentVolumeClaim": {"claimName": name}} for name in claim_names({"volumes": fixed})),
        *({"secret": {"secretName": name}} for name in secrets if name),
    ]
