"""The life cycle of a VirtualMachineInstance, from Pending to the removal of its finalizer. No guest runs."""

import time

from vmflow.sandbox.standins.cluster import SELECTED_NODE
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.guests.hardware import size_status, volume_statuses
from vmflow.sandbox.standins.helper_pods import ensure_launcher, launcher_volumes
from vmflow.sandbox.standins.kubelet import mount_failure, pull_failure
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    claim_names,
    condition,
    condition_of,
    dig,
    has_ended,
    is_terminating,
    key_of,
    labels_of,
    phase_of,
    stamped,
    uid_of,
    without_empty,
)
from vmflow.sandbox.standins.settings import Settings

FINALIZER = "kubevirt.io/foregroundDeleteVirtualMachine"

_NO_POD = condition("Ready", False, "PodNotExists", "virt-launcher pod has not yet been scheduled")
_NO_GUEST = condition("Ready", False, "GuestNotRunning", "Guest VM is not reported as running")
_POD_TERMINATING = condition("Ready", False, "PodTerminating", "virt-launcher pod is terminating")


def on_node(vmi: Json, node: str) -> Json:
    """With the label that goes with `status.nodeName`."""
    return {**vmi, "metadata": {**vmi["metadata"], "labels": {**labels_of(vmi), "kubevirt.io/nodeName": node}}}


class Instances(Controller):
    async def reconcile(self, vmi: Json) -> None:
        settings = self.cluster.settings(vmi)
        if is_terminating(vmi):
            grace = vmi["spec"].get("terminationGracePeriodSeconds", 30)
            seconds = grace if settings.ignores_shutdown else settings.vmi_termination_seconds
            if self.waited(vmi, "termination", seconds) and not settings.hold_termination:
                await self.store.remove_finalizer(vmi, FINALIZER)
            elif not has_ended(vmi):
                await self._report(vmi, phase_of(vmi) or "Pending", [_POD_TERMINATING])
        elif has_ended(vmi):
            await self._report(vmi, phase_of(vmi), [_NO_GUEST])
        elif phase_of(vmi) == "Running":
            await self._run(vmi, settings)
        elif phase_of(vmi) in ("", "Pending") and (obstacle := await self._obstacle_to_pod(vmi)):
            await self._report(vmi, "Pending", [_NO_POD, obstacle])
        else:
            await self._start(vmi, settings)

    async def _obstacle_to_pod(self, vmi: Json) -> Json | None:
        namespace, name = key_of(vmi)
        obstacle = None
        for claim_name in claim_names({"volumes": launcher_volumes(vmi)}):
            claim = self.cluster.claims.get(namespace, claim_name)
            volume = self.cluster.data_volumes.get(namespace, claim_name)
            if claim is None and volume is None:
                message = f"PVC {namespace}/{claim_name} does not exist, waiting for it to appear"
                return condition("Synchronized", False, "FailedPvcNotFound", message)
            if claim and not self.cluster.settings(vmi).unschedulable:
                await self.cluster.consume(claim)
            # KubeVirt waits for DataVolumes only: a bare claim that is still being filled does not hold a guest back.
            if volume and phase_of(volume) != "Succeeded":
                obstacle = condition("Provisioning", True)
        if obstacle and (failure := self.cluster.settings(vmi).scheduling_failure):
            return condition("PodScheduled", False, "Unschedulable", failure)
        if not obstacle and (refusal := await self.cluster.pod_refusal(namespace, f"virt-launcher-{name}")):
            return condition("Synchronized", False, "FailedCreate", f"failed to create virtual machine pod: {refusal}")
        return obstacle

    async def _start(self, vmi: Json, settings: Settings) -> None:
        namespace = key_of(vmi)[0]
        volumes = launcher_volumes(vmi)
        claims = (self.cluster.claims.get(namespace, name) for name in claim_names({"volumes": volumes}))
        images = [dig(volume, "containerDisk", "image") or "" for volume in vmi["spec"].get("volumes", [])]
        conditions = [_NO_GUEST]
        if settings.unschedulable:
            conditions.append(condition("PodScheduled", False, "Unschedulable", settings.scheduling_failure))
            await ensure_launcher(self.cluster, vmi)
        elif "unschedulable" in (no_node := self.cluster.node_for(vmi)[1]):
            conditions.append(condition("PodScheduled", False, "Unschedulable", no_node))
        elif unbound := [claim for claim in claims if claim and phase_of(claim) != "Bound"]:
            for claim in unbound:
                await self.cluster.consume(claim)
            if not all(SELECTED_NODE in annotations_of(claim) for claim in unbound):
                message = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."
                conditions.append(condition("PodScheduled", False, "Unschedulable", message))
        elif failure := pull_failure(self, vmi, images):
            conditions.append(condition("Synchronized", False, *failure))
        elif not self.waited(vmi, "start", settings.vmi_start_seconds) or settings.hold_start:
            pass
        elif mount_failure(self.cluster, vmi, volumes):
            await ensure_launcher(self.cluster, vmi)
        else:
            await (self._report(vmi, "Failed", conditions) if settings.guest_crashes else self._run(vmi, settings))
            return
        await self._report(vmi, "Scheduling", conditions)

    async def _run(self, vmi: Json, settings: Settings) -> None:
        self.cluster.booted.setdefault(uid_of(vmi), time.monotonic())
        if phase_of(vmi) == "Running" and self.waited(vmi, "run", settings.guest_run_seconds):
            await self._report(vmi, "Succeeded", [_NO_GUEST])
            return
        paused = condition_of(vmi, "Paused")
        if vmi["spec"].get("startStrategy") == "Paused" and not paused:
            paused = condition("Paused", True, "PausedByUser", "VMI was paused by user")
        conditions = [condition("Ready", True)]
        if settings.never_ready or paused:
            conditions = [condition("Ready", False, "ContainersNotReady", "containers with unready status: [compute]")]
        if paused:
            conditions.append(paused)
        if self.waited(vmi, "agent", settings.agent_seconds):
            conditions.append(condition("AgentConnected", True))
        if settings.launcher_pods or settings.console:
            await ensure_launcher(self.cluster, vmi)
        fields, about_size = size_status(self, vmi, settings)
        fields["interfaces"] = self._interfaces(vmi, settings)
        fields["volumeStatus"] = await volume_statuses(self, vmi, settings)
        # The nodes have few labels, so a guest whose selector matches none of them runs all the same.
        node = dig(vmi, "status", "nodeName") or self.cluster.node_for(vmi)[0] or settings.nodes.split(",")[0]
        await self._report(on_node(vmi, node), "Running", conditions + about_size, nodeName=node, **fields)

    def _interfaces(self, vmi: Json, settings: Settings) -> list[Json]:
        has_link_local = self.waited(vmi, "link-local address", settings.link_local_seconds)
        has_address = self.waited(vmi, "address", settings.address_seconds)
        has_agent = self.waited(vmi, "agent", settings.agent_seconds)
        notes, serial, interfaces = self.notes(vmi), uid_of(vmi), []
        for position, interface in enumerate(dig(vmi, "spec", "domain", "devices", "interfaces") or []):
            if f"address {position}" not in notes:
                notes[f"address {position}"] = self.cluster.invent_address()
            addresses = [notes[f"address {position}"]] * has_address + [
                f"fe80::{position + 1}:{serial[:4]}"
            ] * has_link_local
            fields = {
                "name": interface["name"],
                "interfaceName": f"eth{position}",
                "mac": interface.get("macAddress") or f"02:00:{serial[:2]}:{serial[2:4]}:{serial[4:6]}:{position:02x}",
                "ipAddress": next(iter(addresses), None),
                "ipAddresses": addresses,
                "infoSource": "domain, guest-agent" if has_address and has_agent else "domain",
            }
            interfaces.append(without_empty(fields))
        if settings.guest_interface and has_agent:
            inside = {"interfaceName": settings.guest_interface, "infoSource": "guest-agent"}
            interfaces.append({**inside, "ipAddress": "172.17.0.1", "ipAddresses": ["172.17.0.1"]})
        return interfaces

    async def _report(self, vmi: Json, phase: str, conditions: list[Json], **fields: object) -> None:
        status = {**vmi.get("status", {}), **fields, "phase": phase, "conditions": stamped(vmi, conditions)}
        await self.store.replace(vmi, "status", without_empty(status))
