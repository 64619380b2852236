"""KubeVirt's migration controller, and virt-handler's part in a migration."""

import json

from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.guests.instances import on_node
from vmflow.sandbox.standins.objects import (
    Json,
    condition_of,
    dig,
    has_ended,
    is_terminating,
    key_of,
    labels_of,
    owner_reference,
    phase_of,
    timestamp,
    uid_of,
)
from vmflow.sandbox.standins.settings import ANNOTATION

_FINALIZER = "kubevirt.io/migrationJobFinalize"


async def migration_refusal(cluster: Cluster, migration: Json) -> str:
    namespace, name = key_of(migration)[0], migration["spec"].get("vmiName", "")
    vmi = await cluster.urgent_api.find(cluster.instances.path(namespace, name)) if name else None
    if vmi is None:
        return f'the VMI "{namespace}/{name}" does not exist'
    if has_ended(vmi):
        return "Cannot migrate VMI in finalized state."
    if (entry := condition_of(vmi, "LiveMigratable")).get("status") == "False":
        return f"Cannot migrate VMI, Reason: {entry['reason']}, Message: {entry['message']}"
    others = (await cluster.urgent_api.call("GET", cluster.migrations.path(namespace)))["items"]
    if busy := next((each for each in others if each["spec"]["vmiName"] == name and not has_ended(each)), None):
        return f"in-flight migration detected. Active migration job ({uid_of(busy)}) is currently already in progress"
    return ""


class Migrations(Controller):
    async def reconcile(self, migration: Json) -> None:
        namespace, name = key_of(migration)[0], migration["spec"]["vmiName"]
        vmi, phase = self.cluster.instances.get(namespace, name), phase_of(migration)
        if has_ended(migration):
            await self._remove_target_pod(migration)
            await self.store.remove_finalizer(migration, _FINALIZER)
        elif vmi is None or is_terminating(vmi) or is_terminating(migration):
            await self._end(migration, vmi, "the migration was aborted")
        elif not phase:
            labels = {**labels_of(migration), "kubevirt.io/vmi-name": name}
            migration = await self.store.patch(migration, {"metadata": {"finalizers": [_FINALIZER], "labels": labels}})
            await self.store.set_status(migration, {"phase": "Pending"})
        elif phase == "Running":
            settings = self.cluster.settings(vmi)
            if self.waited(migration, "migration", settings.migration_seconds) and not settings.hold_migration:
                await self._end(migration, vmi, settings.migration_error)
        elif phase_of(vmi) == "Running":
            await self._schedule(migration, vmi)

    async def _schedule(self, migration: Json, vmi: Json) -> None:
        source = vmi["status"]["nodeName"]
        target, failure = self.cluster.node_for(vmi, leaving=source)
        if target:
            state = {"migrationUid": uid_of(migration), "sourceNode": source, "targetNode": target}
            state["startTimestamp"] = timestamp()
            await self.cluster.instances.replace(vmi, "status", {**vmi["status"], "migrationState": state})
            await self.store.set_status(migration, {"phase": "Running", "migrationState": state})
            return
        if not self.cluster.pods.get(key_of(vmi)[0], _target_pod(migration)):
            metadata = {
                "namespace": key_of(vmi)[0],
                "name": _target_pod(migration),
                "labels": {"kubevirt.io/migrationJobUID": uid_of(migration)},
                "annotations": {ANNOTATION: json.dumps({"unschedulable": failure})},
                "ownerReferences": [owner_reference(vmi)],
            }
            containers = [{"name": "compute", "image": "stand-in"}]
            await self.cluster.pods.create({"metadata": metadata, "spec": {"containers": containers}})
        migration = await self.store.set_status(migration, {"phase": "Scheduling"})
        message = f"Migration target pod for VMI [{'/'.join(key_of(vmi))}] is currently unschedulable."
        await self.record(migration, "migrationTargetPodUnschedulable", message)

    async def _end(self, migration: Json, vmi: Json | None, failure: str) -> None:
        status: Json = {"phase": "Failed" if failure else "Succeeded"}
        if state := dig(migration, "status", "migrationState"):
            state = status["migrationState"] = {**state, "completed": True, "endTimestamp": timestamp()}
            state |= {"failed": True, "failureReason": failure} if failure else {}
            if vmi:
                node = state["sourceNode" if failure else "targetNode"]
                moved = {**vmi["status"], "migrationState": state, "nodeName": node}
                await self.cluster.instances.replace(on_node(vmi, node), "status", moved)
        await self.store.set_status(migration, status)

    async def _remove_target_pod(self, migration: Json) -> None:
        if pod := self.cluster.pods.peek((key_of(migration)[0], _target_pod(migration))):
            await self.cluster.pods.delete(pod, gracePeriodSeconds=0)


def _target_pod(migration: Json) -> str:
    return f"virt-launcher-{migration['spec']['vmiName']}-{uid_of(migration)[:5]}"
