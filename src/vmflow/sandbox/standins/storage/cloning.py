"""Who may clone from another namespace. CDI asks it of whoever writes a DataVolume, and KubeVirt of a VM's account."""

from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.objects import Json, dig, key_of

_WAYS = ({"group": "cdi.kubevirt.io", "resource": "datavolumes", "subresource": "source"}, {"resource": "pods"})


async def clone_refusal(cluster: Cluster, volume: Json, user: Json) -> str:
    """Empty if the user may have the DataVolume's source. A missing claim or snapshot is no reason to refuse."""
    api, own, source = cluster.urgent_api, key_of(volume)[0], dig(volume, "spec", "source")
    if reference := dig(volume, "spec", "sourceRef"):
        data_source = await api.find(cluster.data_sources.path(reference.get("namespace") or own, reference["name"]))
        if data_source is None:
            return f'datasources.cdi.kubevirt.io "{reference["name"]}" not found'
        source = data_source["spec"]["source"]
    namespace = dig(source, "pvc", "namespace") or dig(source, "snapshot", "namespace") or own
    if namespace == own:
        return ""
    if not await api.find(cluster.namespaces.path(name=namespace)):
        return f"namespace {namespace} does not exist"
    for way in _WAYS:
        attributes = {"namespace": namespace, "verb": "create", **way}
        spec = {"user": user["username"], "groups": user.get("groups"), "resourceAttributes": attributes}
        answer = await api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        if answer["status"]["allowed"]:
            return ""
    return f"User {user['username']} has insufficient permissions in clone source namespace {namespace}"


def service_account(namespace: str, name: str) -> Json:
    groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}", "system:authenticated"]
    return {"username": f"system:serviceaccount:{namespace}:{name}", "groups": groups}
