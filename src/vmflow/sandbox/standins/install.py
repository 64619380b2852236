"""The objects that connect the stand-ins to the cluster, and the check that they work."""

import asyncio
import base64

from vmflow.sandbox.standins import settings
from vmflow.sandbox.standins.api import Api, ApiError
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.guests import power
from vmflow.sandbox.standins.guests.instancetypes import SIZES
from vmflow.sandbox.standins.objects import Json, condition
from vmflow.sandbox.standins.release import installation
from vmflow.sandbox.standins.server import LOOPBACK, Server
from vmflow.sandbox.standins.storage import uploads
from vmflow.sandbox.standins.storage.provisioner import PLAIN_PROVISIONER, PROVISIONER
from vmflow.sandbox.standins.store import Store

_SERVICE = {"namespace": "kube-system", "name": "stand-ins"}
_AGGREGATED = (power.GROUP_VERSION, uploads.GROUP_VERSION)
_CLASSES = {
    "standard": (PROVISIONER, "Immediate", True),
    "local": (PROVISIONER, "WaitForFirstConsumer", True),
    "fixed": (PLAIN_PROVISIONER, "Immediate", False),
}


async def install(cluster: Cluster, server: Server, release: str) -> None:
    api = cluster.api
    await cluster.installations.apply(installation(release))
    for name in settings.Settings().nodes.split(","):
        node = await cluster.nodes.apply({"metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}})
        status = {
            "conditions": [condition("Ready", True)],
            # Where the API server asks for a pod's log.
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.port}},
        }
        await cluster.nodes.patch(node, {"status": status}, "status", guarded=False)
        # The controller that would take the taint `not-ready` off is not running.
        await cluster.nodes.patch(node, {"spec": {"taints": None}}, guarded=False)
    snapshot_class = {"metadata": {"name": "standard"}, "driver": PROVISIONER, "deletionPolicy": "Delete"}
    await cluster.snapshot_classes.apply(snapshot_class)
    for name, (provisioner, binding, expands) in _CLASSES.items():
        annotations = {"storageclass.kubernetes.io/is-default-class": "true"} if name == "standard" else {}
        fields = {"provisioner": provisioner, "volumeBindingMode": binding, "allowVolumeExpansion": expands}
        await cluster.classes.apply({"metadata": {"name": name, "annotations": annotations}, **fields})
    for name, (cpus, memory) in SIZES.items():
        spec = {"cpu": {"guest": cpus}, "memory": {"guest": memory}}
        await cluster.instance_types.apply({"metadata": {"name": name}, "spec": spec})
    await _install_webhooks(api, server)
    await _open_to_everyone(api, "cdi.kubevirt.io", "cdiconfigs")
    await _open_to_everyone(api, "instancetype.kubevirt.io", "virtualmachineclusterinstancetypes")
    await _open_to_everyone(api, "subresources.kubevirt.io", "version")
    await _install_aggregated_apis(api, server)
    await _install_cdi_config(api, server)
    while not await _works(cluster):
        await asyncio.sleep(0.1)


def _rule(group: str, resources: list[str], *operations: str) -> Json:
    return {"apiGroups": [group], "apiVersions": ["*"], "resources": resources, "operations": operations}


async def _install_webhooks(api: Api, server: Server) -> None:
    def webhook(name: str, path: str, *rules: Json, **extra: object) -> Json:
        client = {"url": f"{server.url}/{path}", "caBundle": base64.b64encode(server.certificate.encode()).decode()}
        common = {"admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30}
        return {"name": f"{name}.sandbox.vmflow.io", "clientConfig": client, "rules": rules, **common, **extra}

    instances = _rule("kubevirt.io", ["virtualmachineinstances"], "CREATE")
    machines = _rule("kubevirt.io", ["virtualmachines"], "CREATE", "UPDATE")
    replica_sets = _rule("kubevirt.io", ["virtualmachineinstancereplicasets"], "CREATE", "UPDATE")
    pools = _rule("pool.kubevirt.io", ["virtualmachinepools"], "CREATE", "UPDATE")
    has_settings = f"has(object.metadata.annotations) && '{settings.ANNOTATION}' in object.metadata.annotations"
    configurations = {
        "Mutating": [webhook("defaults", "mutate", instances, machines)],
        "Validating": [
            webhook("kubevirt", "validate", instances, machines, replica_sets, pools),
            webhook(
                "day-two",
                "validate",
                _rule("kubevirt.io", ["virtualmachineinstancemigrations"], "CREATE", "UPDATE"),
                _rule(
                    "snapshot.kubevirt.io", ["virtualmachinesnapshots", "virtualmachinerestores"], "CREATE", "UPDATE"
                ),
            ),
            webhook("cdi", "validate", _rule("cdi.kubevirt.io", ["datavolumes"], "CREATE", "UPDATE")),
            webhook(
                "settings",
                "validate",
                _rule("", ["namespaces"], "CREATE", "UPDATE"),
                matchConditions=[{"name": "has-settings", "expression": has_settings}],
            ),
        ],
    }
    for kind, webhooks in configurations.items():
        store = Store(api, "admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration")
        await store.apply({"metadata": {"name": "stand-ins"}, "webhooks": webhooks})


async def _install_aggregated_apis(api: Api, server: Server) -> None:
    # An ExternalName keeps the API server on loopback; it would really dial a ClusterIP.
    await Store(api, "v1", "Service").apply(
        {"metadata": _SERVICE, "spec": {"type": "ExternalName", "externalName": "localhost"}}
    )
    for group_version in _AGGREGATED:
        group, version = group_version.split("/")
        spec = {
            "group": group,
            "version": version,
            "service": {**_SERVICE, "port": server.port},
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 1000,
            "versionPriority": 15,
        }
        services = Store(api, "apiregistration.k8s.io/v1", "APIService")
        await services.apply({"metadata": {"name": f"{version}.{group}"}, "spec": spec})


async def _install_cdi_config(api: Api, server: Server) -> None:
    status = {
        "uploadProxyURL": server.url,
        "uploadProxyCA": server.certificate,
        "filesystemOverhead": {"global": "0.06"},
    }
    config = {"metadata": {"name": "config"}, "spec": {"featureGates": ["HonorWaitForFirstConsumer"]}, "status": status}
    await Store(api, "cdi.kubevirt.io/v1beta1", "CDIConfig").apply(config)


async def _open_to_everyone(api: Api, group: str, resource: str) -> None:
    metadata, rbac = {"name": f"{resource}-reader"}, "rbac.authorization.k8s.io"
    rules = [{"apiGroups": [group], "resources": [resource], "verbs": ["get", "list", "watch"]}]
    await Store(api, f"{rbac}/v1", "ClusterRole").apply({"metadata": metadata, "rules": rules})
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", **metadata},
        "subjects": [{"apiGroup": rbac, "kind": "Group", "name": "system:authenticated"}],
    }
    await Store(api, f"{rbac}/v1", "ClusterRoleBinding").apply({"metadata": metadata, **binding})


async def _works(cluster: Cluster) -> bool:
    """Whether the API server reaches the aggregated APIs and both webhooks."""
    metadata = {"namespace": "kube-system", "name": "probe"}
    machine = {"runStrategy": "Halted", "template": {"spec": {"domain": {"devices": {}}}}}
    try:
        for group_version in _AGGREGATED:
            await cluster.api.call("GET", f"/apis/{group_version}")
        defaulted = await cluster.machines.create({"metadata": metadata, "spec": machine}, dryRun="All")
        if "architecture" in defaulted["spec"]["template"]["spec"]:
            await cluster.data_volumes.create({"metadata": metadata, "spec": {}}, dryRun="All")
    except ApiError as error:
        return "denied the request" in str(error)
    return False
