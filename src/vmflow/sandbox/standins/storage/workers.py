"""CDI's import, clone and upload controllers. What their worker pods do shows in the annotations of a claim."""

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.helper_pods import ensure_pod, launcher_name
from vmflow.sandbox.standins.kubelet import mount_failure
from vmflow.sandbox.standins.objects import (
    Json,
    controller_of,
    is_terminating,
    key_of,
    owner_reference,
    phase_of,
    uid_of,
)
from vmflow.sandbox.standins.quantities import requested_bytes, usable_bytes
from vmflow.sandbox.standins.settings import Settings, inherited
from vmflow.sandbox.standins.storage import cdi
from vmflow.sandbox.standins.storage.contents import data_of
from vmflow.sandbox.standins.storage.images import ChecksumMismatch, ImportFailure, import_image

POD_START_SECONDS = 0.05
FAILING_ATTEMPT_SECONDS = 0.1
PROGRESS_STEP_SECONDS = 2  # as often as CDI reads it from the importer
MAX_PROGRESS_STEPS = 20

_POD_RUNNING = {cdi.POD_PHASE: "Running", **cdi.running(True, "Pod is running")}


class Workers(Controller):
    def is_settled(self, claim: Json) -> bool:
        is_over = cdi.is_filled(claim) or cdi.FATAL_ERROR in cdi.state_of(claim) or not cdi.operation(claim)
        return is_over and not is_terminating(claim)

    async def reconcile(self, claim: Json) -> None:
        if is_terminating(claim):
            await self._remove_pods(claim)
            return
        settings = self.cluster.settings(claim)
        if cdi.BIND_IMMEDIATELY in cdi.state_of(claim):
            claim = await self.cluster.consume(claim)
        filled = await self._temporary_claim(claim) if cdi.uses_populator(claim) else claim
        if filled is None or phase_of(filled) != "Bound":
            return
        # A pod's spec is fixed, so later edits to the annotations do not reach the worker.
        request = self.notes(claim).setdefault("request", cdi.state_of(claim))
        has_started = cdi.state_of(claim).get(cdi.POD_PHASE) == "Running"
        if not has_started and (obstacle := await self._obstacle(claim, filled, request, settings)):
            await self.store.annotate(claim, cdi.as_shown(claim, {cdi.POD_RESTARTS: "0", **obstacle}))
            return
        work = {"Import": self._import, "Clone": self._clone, "Upload": self._upload}[cdi.operation(claim)]
        claim = await self.store.annotate(claim, cdi.as_shown(claim, await work(claim, request, settings)))
        if cdi.is_filled(claim):
            await self._remove_pods(filled)
            if cdi.uses_populator(claim):
                await self.store.delete(filled)

    async def _remove_pods(self, claim: Json) -> None:
        for pod in self.cluster.pods.owned_by(claim):
            await self.cluster.pods.delete(pod, gracePeriodSeconds=0)

    async def _temporary_claim(self, claim: Json) -> Json | None:
        """A populator fills another claim, and hands its volume over at the end."""
        if self.cluster.storage_class(claim["spec"]) is None or self.cluster.awaits_consumer(claim):
            return None
        namespace, name = (
            key_of(claim)[0],
            f"{'tmp-pvc' if cdi.operation(claim) == 'Clone' else 'prime'}-{uid_of(claim)}",
        )
        if temporary := self.store.get(namespace, name):
            return await self.cluster.consume(temporary)
        metadata = {"namespace": namespace, "name": name, "ownerReferences": [owner_reference(claim)]}
        try:
            await self.store.create({"metadata": {**metadata, "annotations": inherited(claim)}, "spec": claim["spec"]})
        except ApiError as error:
            if not error.is_refusal:
                raise
            self.come_back(key_of(claim))
            await self.record(claim, "ErrCreatingPVCPrime", str(error))
        return None

    async def _obstacle(self, claim: Json, filled: Json, request: dict[str, str], settings: Settings) -> Json | None:
        """The annotations of a worker pod that is not running yet, or None once it may."""
        namespace, name = key_of(claim)
        if refusal := await self.cluster.pod_refusal(namespace, f"importer-{name}"):
            return {cdi.POD_PHASE: "Failed", **cdi.running(False, "ErrExceededQuota", refusal)}
        pending = {cdi.POD_PHASE: "Pending"}
        if cdi.operation(claim) == "Import":
            pending[cdi.POD_SCHEDULABLE] = str(not settings.importer_unschedulable).lower()
        else:
            pending[cdi.POD_READY] = "false"
        volumes = [{"persistentVolumeClaim": {"claimName": key_of(filled)[1]}}]
        volumes += [{"configMap": {"name": request[cdi.CERTIFICATES]}}] if request.get(cdi.CERTIFICATES) else []
        cannot_mount = mount_failure(self.cluster, claim, volumes)
        if cannot_mount:
            await ensure_pod(self.cluster, filled, f"importer-{key_of(filled)[1]}", volumes)
        if settings.importer_unschedulable:
            return pending | cdi.running(False, "Unschedulable", "Importer pod cannot be scheduled")
        if (secret := request.get(cdi.SECRET)) and not self.cluster.secrets.get(namespace, secret):
            return pending | cdi.running(False, "CreateContainerConfigError", f'secret "{secret}" not found')
        if cannot_mount or not self.waited(claim, "pod start", POD_START_SECONDS):
            return pending | cdi.running(False, "ContainerCreating")
        return None

    def _progress(self, claim: Json, what: str, seconds: float, held: bool) -> Json | None:
        """The annotations of a transfer under way, or None once it is over."""
        steps = max(1, min(MAX_PROGRESS_STEPS, int(seconds / PROGRESS_STEP_SECONDS)))
        step = 1
        while step <= steps and self.waited(claim, what, seconds * step / steps):
            step += 1
        if step > steps and not held and cdi.state_of(claim).get(cdi.POD_PHASE) == "Running":
            return None
        # Only a DataVolume reports progress.
        return {cdi.PROGRESS: f"{min(step, steps) / (steps + 1):.2%}"} if controller_of(claim) else {}

    async def _import(self, claim: Json, request: dict[str, str], settings: Settings) -> Json:
        annotations, notes = cdi.state_of(claim), self.notes(claim)
        restarts = int(annotations.get(cdi.POD_RESTARTS, 0))
        if annotations.get(cdi.POD_PHASE) != "Running":
            return _POD_RUNNING
        if annotations.get(cdi.RUNNING) == "false":
            backed_off = self.waited(claim, f"back-off {restarts}", settings.importer_backoff_seconds)
            return {**_POD_RUNNING, cdi.POD_RESTARTS: str(restarts + 1)} if backed_off else {}
        if notes.get("attempt") != restarts:
            notes.update(failure=await self._attempt(claim, request, settings, restarts), attempt=restarts)
        failure = notes["failure"]
        if failure is None:
            progress = self._progress(claim, "import", settings.import_seconds, settings.hold_import)
            return _completed("Import Complete") if progress is None else progress
        if not self.waited(claim, f"attempt {restarts}", FAILING_ATTEMPT_SECONDS):
            return {}
        if isinstance(failure, ChecksumMismatch):
            return {
                cdi.POD_PHASE: "Failed",
                cdi.FATAL_ERROR: "true",
                **cdi.running(False, "ChecksumError", str(failure)),
            }
        return cdi.running(False, "Error", str(failure))

    async def _attempt(
        self, claim: Json, request: dict[str, str], settings: Settings, restarts: int
    ) -> ImportFailure | None:
        if settings.importer_error and (settings.importer_failures is None or restarts < settings.importer_failures):
            return ImportFailure(settings.importer_error)
        namespace = key_of(claim)[0]
        secret = self.cluster.secrets.get(namespace, request.get(cdi.SECRET, ""))
        certificates = self.cluster.config_maps.get(namespace, request.get(cdi.CERTIFICATES, ""))
        try:
            await import_image(request, usable_bytes(claim["spec"]), secret, certificates)
        except ImportFailure as failure:
            return failure
        return None

    async def _clone(self, claim: Json, request: dict[str, str], settings: Settings) -> Json:
        # The receiving pod starts whether or not anything will ever be sent to it.
        receiving = {**_POD_RUNNING, cdi.POD_READY: "true"}
        is_sending = cdi.SOURCE_RUNNING in cdi.state_of(claim) or cdi.SNAPSHOT in request
        if not is_sending and not await self._source_is_free(claim, request):
            return receiving
        if cdi.CLONE_REQUEST in request and not claim["metadata"].get("ownerReferences"):
            # The cloner needs a DataVolume. It ends at once, again and again, and is still said to run.
            return receiving | cdi.running(True, "Error", "Error getting env var OWNER_UID", cdi.SOURCE_RUNNING)
        progress = self._progress(claim, "clone", settings.clone_seconds, settings.hold_import)
        if progress is not None:
            return receiving | progress | cdi.running(True, "Pod is running", prefix=cdi.SOURCE_RUNNING)
        sent = cdi.running(False, "Completed", "Clone Complete", cdi.SOURCE_RUNNING)
        return {**_completed("Clone Complete"), **sent, cdi.POD_READY: "false", cdi.CLONE_OF: "true"}

    async def _source_is_free(self, claim: Json, request: dict[str, str]) -> bool:
        namespace, _, name = request.get(cdi.CLONE_REQUEST, "").partition("/")
        source = self.cluster.claims.get(namespace, name)
        if source is None or (namespace != key_of(claim)[0] and cdi.CLONE_TOKEN not in request):
            return False
        if requested_bytes(source["spec"]) > requested_bytes(claim["spec"]):
            await self.record(
                claim, "ErrIncompatiblePVC", "target resources requests storage size is smaller than the source"
            )
            return False
        users = [
            user
            for store in (self.cluster.pods, self.cluster.instances)
            for user in store.under("claim", namespace, name)
        ]
        is_being_filled = cdi.operation(source) and not cdi.is_filled(source)
        if is_being_filled or (
            writers := [user for user in users if phase_of(user) == "Running" and _writes_to(user, name)]
        ):
            pod = f"importer-{name}" if is_being_filled else _pod_name(writers[0])
            await self.record(claim, "CloneSourceInUse", f"pod {namespace}/{pod} using PersistentVolumeClaim {name}")
            return False
        self.cluster.copying[uid_of(claim)] = data_of(self.cluster, source)
        return phase_of(await self.cluster.consume(source)) == "Bound"

    async def _upload(self, claim: Json, request: dict[str, str], settings: Settings) -> Json:
        annotations = cdi.state_of(claim)
        restarts = int(annotations.get(cdi.POD_RESTARTS, 0))
        if cdi.UPLOAD_SHA256 not in annotations:
            return {**_POD_RUNNING, cdi.POD_READY: "true"}
        if not self.waited(claim, f"conversion {restarts}", settings.import_seconds) or settings.hold_import:
            return {}
        if restarts < settings.upload_conversion_failures:
            failed = cdi.running(False, "Error", "Unable to convert source data to target format")
            return {**failed, cdi.POD_RESTARTS: str(restarts + 1), cdi.POD_READY: "false", cdi.UPLOAD_SHA256: None}
        return {**_completed("Upload Complete"), cdi.POD_READY: "false"}


def _completed(message: str) -> Json:
    return {cdi.POD_PHASE: "Succeeded", cdi.PROGRESS: None, **cdi.running(False, "Completed", message)}


def _pod_name(user: Json) -> str:
    return key_of(user)[1] if user["kind"] == "Pod" else launcher_name(user)


def _writes_to(user: Json, claim_name: str) -> bool:
    mounts = (
        volume.get("persistentVolumeClaim") or volume.get("dataVolume") or {} for volume in user["spec"]["volumes"]
    )
    return any(
        claim_name in (mount.get("claimName"), mount.get("name")) and not mount.get("readOnly") for mount in mounts
    )
