"""The scheduler and the kubelet of the sandbox's nodes. No container runs: only pod status is written."""

from vmflow.sandbox.standins.cluster import NODE, Cluster
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.objects import (
    Json,
    claim_names,
    condition,
    dig,
    has_ended,
    is_terminating,
    key_of,
    phase_of,
    stamped,
    timestamp,
    uid_of,
)

PULL_BACKOFF_SECONDS = 0.3


def pull_failure(controller: Controller, obj: Json, images: list[str]) -> tuple[str, str] | None:
    """The kubelet's reason and message if one of the images cannot be pulled."""
    image = next((image for image in images if "missing" in image), None)
    if image is None:
        return None
    if controller.waited(obj, "pull", PULL_BACKOFF_SECONDS):
        return "ImagePullBackOff", f'Back-off pulling image "{image}"'
    return "ErrImagePull", f'failed to pull image "{image}": manifest unknown'


def mount_failure(cluster: Cluster, obj: Json, volumes: list[Json]) -> tuple[str, str] | None:
    """The reason and message of the event, if one of a pod's volumes cannot be mounted. No status tells."""
    for volume in volumes:
        for source, field, store in (
            ("secret", "secretName", cluster.secrets),
            ("configMap", "name", cluster.config_maps),
        ):
            name = dig(volume, source, field)
            if name and not volume[source].get("optional") and not store.get(key_of(obj)[0], name):
                return "FailedMount", f'MountVolume.SetUp failed: {source.lower()} "{name}" not found'
        if "persistentVolumeClaim" in volume and (error := cluster.settings(obj).attach_error):
            return "FailedAttachVolume", f"AttachVolume.Attach failed: {error}"
    return None


def _pinned_to(pod: Json) -> str | None:
    """As the pod of a DaemonSet is."""
    required = dig(pod, "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution") or {}
    fields = (each for term in required.get("nodeSelectorTerms", []) for each in term.get("matchFields", []))
    return next((each["values"][0] for each in fields if each["operator"] == "In"), None)


class Kubelet(Controller):
    async def reconcile(self, pod: Json) -> None:
        settings = self.cluster.settings(pod)
        if is_terminating(pod):
            if self.waited(pod, "termination", settings.pod_termination_seconds) and not settings.hold_termination:
                await self._remove(pod)
        elif has_ended(pod):
            return
        elif not pod["spec"].get("nodeName"):
            await self._schedule(pod, settings.scheduling_failure)
        elif phase_of(pod) == "Running" and self.waited(pod, "run", settings.pod_run_seconds):
            await self._report(pod, "Succeeded", {"terminated": {"exitCode": 0, "reason": "Completed"}})
        elif phase_of(pod) == "Running":
            await self._report_running(pod, ready=not settings.never_ready)
        elif failure := pull_failure(self, pod, [container["image"] for container in pod["spec"]["containers"]]):
            await self._report(pod, "Pending", {"waiting": {"reason": failure[0], "message": failure[1]}})
        elif failure := mount_failure(self.cluster, pod, pod["spec"].get("volumes", [])):
            await self._report(pod, "Pending", {"waiting": {"reason": "ContainerCreating"}})
            await self._warn(pod, *failure)
        elif settings.hold_start:
            await self._report(pod, "Pending", {"waiting": {"reason": "ContainerCreating"}})
        elif self.waited(pod, "start", settings.pod_start_seconds):
            await self._report_running(pod, ready=not settings.never_ready)
            await self._announce(pod, "Started", "Started container")

    async def _warn(self, pod: Json, reason: str, message: str) -> None:
        self.notes(pod)["has warnings"] = True
        await self.record(pod, reason, message)

    async def _announce(self, pod: Json, reason: str, message: str) -> None:
        """Only after a warning, which is where such news matters."""
        if "has warnings" in self.notes(pod):
            await self.record(pod, reason, message, "Normal")

    async def _schedule(self, pod: Json, failure: str) -> None:
        namespace, name = key_of(pod)
        for claim_name in claim_names(pod["spec"]):
            claim = self.cluster.claims.get(namespace, claim_name)
            if claim is None:
                failure = failure or f'0/1 nodes are available: persistentvolumeclaim "{claim_name}" not found.'
            elif not failure and phase_of(await self.cluster.consume(claim)) != "Bound":
                return
        if failure:
            conditions = stamped(pod, [condition("PodScheduled", False, "Unschedulable", failure)])
            await self._write(pod, {"conditions": conditions})
            await self._warn(pod, "FailedScheduling", failure)
        else:
            node = _pinned_to(pod) or NODE
            binding = {"metadata": {"name": name, "uid": uid_of(pod)}, "target": {"kind": "Node", "name": node}}
            await self.cluster.api.call("POST", self.store.path(namespace, name, "binding"), binding)
            await self._announce(pod, "Scheduled", f"Successfully assigned {namespace}/{name} to {node}")

    async def _remove(self, pod: Json) -> None:
        if pod["metadata"].get("finalizers") and not has_ended(pod):
            # The Job controller keeps its finalizer on a pod until the pod has ended.
            pod = await self._report(pod, "Failed", {"terminated": {"exitCode": 143, "reason": "Error"}})
        if pod["metadata"].get("deletionGracePeriodSeconds"):
            await self.store.delete(pod, gracePeriodSeconds=0)

    async def _report_running(self, pod: Json, ready: bool) -> None:
        started = self.notes(pod).setdefault("started", timestamp())
        await self._report(pod, "Running", {"running": {"startedAt": started}}, ready)

    async def _report(self, pod: Json, phase: str, state: Json, ready: bool = False) -> Json:
        conditions = [condition(kind, True) for kind in ("PodScheduled", "Initialized")]
        conditions += [condition(kind, ready) for kind in ("ContainersReady", "Ready")]
        common = {"imageID": "", "ready": ready, "restartCount": 0, "state": state, "lastState": {}}
        containers = [{"name": item["name"], "image": item["image"], **common} for item in pod["spec"]["containers"]]
        status = {
            "phase": phase,
            "conditions": stamped(pod, conditions),
            "containerStatuses": containers,
            "podIP": dig(pod, "status", "podIP") or self.cluster.invent_address(),
            "startTime": dig(pod, "status", "startTime") or timestamp(),
        }
        return await self._write(pod, status)

    async def _write(self, pod: Json, fields: Json) -> Json:
        # The API server writes a null probe time into each condition; match it, or every pass would see a difference.
        conditions = [{**item, "lastProbeTime": None} for item in fields["conditions"]]
        return await self.store.set_status(pod, {**pod["status"], **fields, "conditions": conditions})
