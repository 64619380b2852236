"""KubeVirt's VirtualMachine controller."""

import copy
import hashlib
import json
from datetime import UTC, datetime, timedelta

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.guests.instancetypes import expanded
from vmflow.sandbox.standins.guests.live_updates import resized_and_placed, restart_reason, with_plugged_volumes
from vmflow.sandbox.standins.guests.replicasets import first_pass
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    child_metadata,
    claim_names,
    condition,
    condition_of,
    dig,
    has_ended,
    is_owned_by,
    is_ready,
    is_terminating,
    key_of,
    phase_of,
    stamped,
    uid_of,
    without_empty,
)
from vmflow.sandbox.standins.quantities import normalised
from vmflow.sandbox.standins.snapshots.driver import snapshot_support
from vmflow.sandbox.standins.storage.cloning import clone_refusal, service_account

FINALIZER = "kubevirt.io/virtualMachineControllerFinalize"
MAX_CRASH_BACKOFF_SECONDS = 300
_STARTED_FROM = "sandbox.vmflow.io/template"
_BOOTED_WITH = "sandbox.vmflow.io/boot-settings"
_USABLE_PHASES = ("Succeeded", "WaitForFirstConsumer", "PendingPopulation")


def run_strategy(vm: Json) -> str:
    return vm["spec"].get("runStrategy") or ("Always" if vm["spec"].get("running") else "Halted")


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(normalised(list(values)), sort_keys=True).encode()).hexdigest()[:16]


def _instance_manifest(vm: Json, spec: Json) -> Json:
    template = vm["spec"]["template"]
    metadata = child_metadata(vm, template, name=key_of(vm)[1])
    # The real controller keeps this in a ControllerRevision.
    booted_with = json.dumps({"spec": spec, "preference": dig(vm, "spec", "preference", "name"), "machine": vm["spec"]})
    metadata["annotations"] = {**metadata["annotations"], _STARTED_FROM: _digest(template), _BOOTED_WITH: booted_with}
    return {"metadata": metadata, "spec": spec}


def booted_from(vmi: Json) -> Json:
    """The VM's spec as it was when this guest started."""
    return dict(json.loads(annotations_of(vmi)[_BOOTED_WITH])["machine"])


def _restart_reason(vm: Json, wanted: Json, vmi: Json, *, updates_live: bool) -> str:
    booted_with = json.loads(annotations_of(vmi)[_BOOTED_WITH])
    preference = {"preference": dig(vm, "spec", "preference", "name")}
    return restart_reason(
        booted_with["spec"] | {"preference": booted_with["preference"]},
        wanted | preference,
        vmi,
        updates_live=updates_live,
    )


def _seconds_of_backoff(status: Json) -> float:
    retry = dig(status, "startFailure", "retryAfterTimestamp")
    return (datetime.fromisoformat(retry) - datetime.now(UTC)).total_seconds() if retry else 0


class Machines(Controller):
    async def reconcile(self, vm: Json) -> None:
        if self.cluster.settings(vm).hold_controller:
            return
        status, failure = copy.deepcopy(vm.get("status", {})), None
        if is_terminating(vm):
            vmi = self._instance(vm)
            if vmi is None or "orphan" in vm["metadata"].get("finalizers", []):
                await self.store.remove_finalizer(vm, FINALIZER)
                return
            await self._stop(vmi)
        else:
            vm = await first_pass(self.store, vm, FINALIZER)
            reason = "FailedCreate"
            try:
                # Until its disks are filled, the controller attends to nothing else.
                if await self._disks_are_usable(vm) or run_strategy(vm) == "Halted":
                    await self._steer(vm, status)
                    reason = "HotPlugVolumeError"
                    await self._update_live(vm, status)
            except ApiError as error:
                if not error.is_refusal:
                    raise
                self.come_back(key_of(vm))
                failure = condition("Failure", True, reason, str(error))
        await self.store.set_status(vm, self._status(vm, status, failure))

    def _instance(self, vm: Json) -> Json | None:
        vmi = self.cluster.instances.get(*key_of(vm))
        return vmi if vmi and is_owned_by(vmi, vm) else None

    async def _disks_are_usable(self, vm: Json) -> bool:
        """Also creates those that are missing."""
        phases = []
        for template in vm["spec"].get("dataVolumeTemplates", []):
            key = key_of(vm)[0], template["metadata"]["name"]
            if volume := self.cluster.data_volumes.get(*key):
                phases.append(phase_of(volume))
            elif not self.cluster.claims.get(*key) and not dig(vm, "status", "restoreInProgress"):
                phases.append("")
                if await self.is_alive(vm):
                    await self._create_disk(
                        vm, {"metadata": child_metadata(vm, template, name=key[1]), "spec": template["spec"]}
                    )
        return all(phase in _USABLE_PHASES for phase in phases)

    async def _create_disk(self, vm: Json, volume: Json) -> None:
        account = service_account(key_of(vm)[0], vm["spec"]["template"]["spec"].get("serviceAccountName", "default"))
        if refusal := await clone_refusal(self.cluster, volume, account):
            raise ApiError(
                403, f"Error encountered while creating DataVolumes: not authorized to create DataVolume: {refusal}"
            )
        await self.cluster.data_volumes.create(volume)

    async def _steer(self, vm: Json, status: Json) -> None:
        """Start or stop the guest as the run strategy and the queue ask, and note in `status` what is done."""
        vmi, strategy = self._instance(vm), run_strategy(vm)
        queue = status.setdefault("stateChangeRequests", [])
        self._count_failures(vm, vmi, status)
        if strategy == "Halted":
            queue.clear()
        if queue and queue[0]["action"] == "Stop" and not (vmi and uid_of(vmi) == queue[0].get("uid")):
            queue.pop(0)
        if vmi is None:
            if self._wants_start(vm, status):
                await self._start(vm, status)
        elif is_terminating(vmi):
            return
        elif strategy == "Halted" or (queue and queue[0]["action"] == "Stop"):
            await self._stop(vmi)
        elif has_ended(vmi):
            if strategy == "RerunOnFailure" and phase_of(vmi) == "Failed" and not queue:
                # Stored before the VMI goes, or the wish to run again could be lost with it.
                queue.append({"action": "Start"})
            elif queue or strategy in ("Always", "RerunOnFailure"):
                await self._stop(vmi)
        else:
            queue.clear()

    def _wants_start(self, vm: Json, status: Json) -> bool:
        strategy = run_strategy(vm)
        is_first_run = strategy == "RerunOnFailure" and status.get("runStrategy") != strategy
        is_queued = any(request["action"] == "Start" for request in status.get("stateChangeRequests", []))
        return strategy in ("Always", "Once") or is_first_run or is_queued

    def _count_failures(self, vm: Json, vmi: Json | None, status: Json) -> None:
        last = status.get("startFailure", {})
        if phase_of(vmi) == "Running" or run_strategy(vm) not in ("Always", "RerunOnFailure"):
            status.pop("startFailure", None)
        elif (
            vmi
            and phase_of(vmi) == "Failed"
            and "nodeName" not in vmi["status"]
            and last.get("lastFailedVMIUID") != uid_of(vmi)
        ):
            count = last.get("consecutiveFailCount", 0) + 1
            seconds = min(MAX_CRASH_BACKOFF_SECONDS, self.cluster.settings(vm).crash_backoff_seconds * count**2)
            status["startFailure"] = {
                "consecutiveFailCount": count,
                "lastFailedVMIUID": uid_of(vmi),
                "retryAfterTimestamp": (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ"),
            }

    async def _start(self, vm: Json, status: Json) -> None:
        if (seconds := _seconds_of_backoff(status)) > 0:
            self.come_back(key_of(vm), seconds)
            return
        if await self._is_current(vm):
            await self.cluster.instances.create(_instance_manifest(vm, expanded(self.cluster, vm)))
            status["observedGeneration"] = vm["metadata"]["generation"]

    async def _is_current(self, vm: Json) -> bool:
        """Ask the API server, so that no guest starts from a spec that was replaced before its last VMI went."""
        live = await self.store.fetch(*key_of(vm))
        return live is not None and live["metadata"]["resourceVersion"] == vm["metadata"]["resourceVersion"]

    async def _stop(self, vmi: Json) -> None:
        if not is_terminating(vmi):
            await self.cluster.instances.delete(vmi)

    async def _update_live(self, vm: Json, status: Json) -> None:
        status["conditions"] = []
        if (vmi := self._instance(vm)) is None:
            return
        wanted = expanded(self.cluster, vm)
        release = self.cluster.release
        if reason := _restart_reason(vm, wanted, vmi, updates_live=release.updates_live):
            status["conditions"] = [condition("RestartRequired", True, message=reason)]
        if phase_of(vmi) == "Running" and not is_terminating(vmi):
            spec = with_plugged_volumes(vmi, wanted) if release.plugs_from_templates else vmi["spec"]
            await self.cluster.instances.replace(vmi, "spec", spec if reason else resized_and_placed(spec, wanted))

    def _status(self, vm: Json, status: Json, failure: Json | None) -> Json:
        vmi, strategy = self._instance(vm), run_strategy(vm)
        conditions = [condition("Ready", False, "VMINotExists", "VMI does not exist")]
        if vmi:
            missing = condition("Ready", False, "VMIConditionMissing", "VMI is missing the Ready condition")
            conditions = [*(dig(vmi, "status", "conditions") or [missing])]
            status["desiredGeneration"] = vm["metadata"]["generation"]
            if annotations_of(vmi).get(_STARTED_FROM) == _digest(vm["spec"]["template"]):
                status["observedGeneration"] = vm["metadata"]["generation"]
            conditions += filter(None, [condition_of({"status": status}, "RestartRequired")])
        if vmi or strategy != "RerunOnFailure":
            status["runStrategy"] = strategy
        status |= {
            "created": bool(vmi),
            "ready": is_ready(vmi),
            "conditions": stamped(vm, conditions + ([failure] if failure else [])),
            "printableStatus": self._printable_status(vm, vmi, status),
            "volumeSnapshotStatuses": snapshot_support(self.cluster, vm),
        }
        return without_empty(status)

    def _printable_status(self, vm: Json, vmi: Json | None, status: Json) -> str:
        namespace, names = key_of(vm)[0], claim_names(vm["spec"]["template"]["spec"])
        volumes = [volume for name in names if (volume := self.cluster.data_volumes.get(namespace, name))]
        claims = [claim for name in names if (claim := self.cluster.claims.get(namespace, name))]
        reason = condition_of(vmi, "Synchronized").get("reason")
        is_live, is_running = vmi is not None and not has_ended(vmi), phase_of(vmi) == "Running"
        is_expected = vmi is None and self._wants_start(vm, status) and _seconds_of_backoff(status) <= 0
        candidates = {
            "Terminating": is_terminating(vm),
            "Stopping": vmi and is_live and is_terminating(vmi),
            "Migrating": dig(vmi, "status", "migrationState") and not dig(vmi, "status", "migrationState", "completed"),
            "Paused": is_running and condition_of(vmi, "Paused"),
            "Running": is_running,
            "ErrorPvcNotFound": reason == "FailedPvcNotFound",
            "DataVolumeError": any(
                phase_of(volume) == "Failed"
                or condition_of(volume, "Running").get("reason") in ("Error", "ImagePullFailed")
                for volume in volumes
            ),
            "ErrorUnschedulable": condition_of(vmi, "PodScheduled").get("reason") == "Unschedulable",
            "Provisioning": any(phase_of(volume) not in _USABLE_PHASES for volume in volumes),
            "WaitingForVolumeBinding": (is_live or is_expected) and any(phase_of(claim) != "Bound" for claim in claims),
            "ErrImagePull": reason == "ErrImagePull",
            "ImagePullBackOff": reason == "ImagePullBackOff",
            "Starting": is_live or is_expected,
            "CrashLoopBackOff": "startFailure" in status,
            "WaitingForReceiver": run_strategy(vm) == "WaitAsReceiver",
        }
        return next((name for name, applies in candidates.items() if applies), "Stopped")
