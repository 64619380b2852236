"""CDI's DataVolume controller: makes an annotated claim, and reports what the claim's annotations say."""

from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.controller import Controller
from vmflow.sandbox.standins.objects import (
    Json,
    annotations_of,
    child_metadata,
    condition,
    controller_of,
    dig,
    is_owned_by,
    is_terminating,
    key_of,
    owner_reference,
    phase_of,
    stamped,
    without_empty,
)
from vmflow.sandbox.standins.quantities import normalised, requested_bytes, with_overhead
from vmflow.sandbox.standins.storage import cdi

_IMPORT_OPTIONS = {
    "url": cdi.ENDPOINT,
    "secretRef": cdi.SECRET,
    "certConfigMap": cdi.CERTIFICATES,
    "checksum": cdi.CHECKSUM,
}
_INVALID_CLONE = "CloneValidationFailed"


class NoClaim(Exception):
    """The claim cannot be made yet. Its arguments are the reason and the message."""


def _request(source: Json) -> dict[str, str]:
    """The claim annotations that ask for a DataVolume's source."""
    if not source:
        return {}
    ((kind, options),) = source.items()
    match kind:
        case "pvc":
            return {cdi.CLONE_REQUEST: f"{options['namespace']}/{options['name']}", cdi.CLONE_TOKEN: "sandbox"}
        case "snapshot":
            return {cdi.SNAPSHOT: f"{options['namespace']}/{options['name']}"}
        case "upload":
            return {cdi.UPLOAD_TARGET: ""}
    return without_empty(
        {
            cdi.SOURCE: "none" if kind == "blank" else kind,
            cdi.EXTRA_HEADERS: "\n".join(options.get("extraHeaders", [])),
            cdi.INSECURE: options.get("insecureSkipVerify") and "true",
            **{annotation: options.get(option) for option, annotation in _IMPORT_OPTIONS.items()},
        }
    )


def _check_clone(volume: Json, claim_spec: Json, original: Json) -> None:
    given, wanted = (
        annotations_of(original).get(cdi.CONTENT_TYPE, "kubevirt"),
        volume["spec"].get("contentType", "kubevirt"),
    )
    room, needed = requested_bytes(claim_spec), requested_bytes(original["spec"])
    why = "The clone doesn't meet the validation requirements:"
    if given != wanted:
        raise NoClaim(
            _INVALID_CLONE, f"{why} Source contentType ({given}) and target contentType ({wanted}) do not match"
        )
    if room < needed:
        raise NoClaim(
            _INVALID_CLONE, f"{why} target resources requests storage size is smaller than the source {room} < {needed}"
        )


class DataVolumes(Controller):
    def is_settled(self, volume: Json) -> bool:
        is_flat_and_done = phase_of(volume) == "Succeeded" and "claimName" not in volume["status"]
        return is_flat_and_done or is_terminating(volume)

    async def reconcile(self, volume: Json) -> None:
        settings = self.cluster.settings(volume)
        if settings.flat_ready_seconds is not None and not dig(volume, "status", "claimName"):
            if self.waited(volume, "flat", settings.flat_ready_seconds):
                status = {"phase": "Succeeded", "progress": "100.0%", "conditions": [condition("Ready", True)]}
                await self.store.set_status(volume, status)
            return
        volume = await self.store.replace(volume, "spec", normalised(volume["spec"]))
        try:
            claim = await self._claim(volume, settings.populators)
        except NoClaim as missing:
            reason, message = missing.args
            status = {"phase": "" if reason in ("ErrClaimNotValid", _INVALID_CLONE) else "Pending", "progress": "N/A"}
            await self._report(volume, status, condition("Bound", False, reason, message))
            await self.record(volume, reason, message, "Normal" if reason == _INVALID_CLONE else "Warning")
        else:
            await self._report_claim(volume, claim)

    async def _claim(self, volume: Json, populators: bool) -> Json:
        claims = self.cluster.claims
        claim = claims.get(*key_of(volume))
        if claim is None and cdi.PRE_POPULATED in annotations_of(volume):
            # A restore in place deletes the claim, and brings another.
            raise NoClaim("NotFound", "No PVC found")
        if claim is None:
            return await self._create_claim(volume, populators)
        if is_owned_by(claim, volume):
            return claim
        if controller_of(claim) or not cdi.may_adopt(volume, claim):
            raise NoClaim(
                "ErrResourceExists", f'Resource "{key_of(claim)[1]}" already exists and is not managed by DataVolume'
            )
        metadata = {"ownerReferences": [owner_reference(volume)], "annotations": {cdi.POPULATED_FOR: key_of(volume)[1]}}
        return await claims.patch(claim, {"metadata": metadata})

    async def _create_claim(self, volume: Json, populators: bool) -> Json:
        if dig(volume, "status", "claimName") and not await self.is_alive(volume):
            raise ApiError(404, "the DataVolume is gone")
        source = self._source(volume)
        original = self._original(source)
        spec = self._claim_spec(volume, original)
        if original:
            _check_clone(volume, spec, original)
        metadata = child_metadata(volume, volume, name=key_of(volume)[1])
        populates = populators and bool(source) and annotations_of(volume).get(cdi.USE_POPULATOR) != "false"
        metadata["labels"] = {**metadata["labels"], "app": "containerized-data-importer"}
        annotations = {
            **metadata["annotations"],
            **_request(source),
            cdi.CONTENT_TYPE: volume["spec"].get("contentType", "kubevirt"),
            cdi.USE_POPULATOR: str(populates).lower(),
        }
        metadata["annotations"] = cdi.as_shown({}, annotations)
        try:
            return await self.cluster.claims.create({"metadata": metadata, "spec": spec})
        except ApiError as error:
            if not error.is_refusal:
                raise
            self.come_back(key_of(volume))
            raise NoClaim("ErrExceededQuota" if "quota" in str(error) else "ErrClaimNotValid", str(error)) from error

    def _source(self, volume: Json) -> Json:
        source = volume["spec"].get("source")
        if reference := volume["spec"].get("sourceRef"):
            namespace = reference.get("namespace") or key_of(volume)[0]
            source = dig(self.cluster.data_sources.get(namespace, reference["name"]), "spec", "source")
            if not source:
                raise NoClaim("CloneWithoutSource", f"The source DataSource {reference['name']} doesn't exist")
            source = {kind: {"namespace": namespace, **options} for kind, options in source.items()}
        return source or {}

    def _original(self, source: Json) -> Json | None:
        if "pvc" not in source:
            return None
        if original := self.cluster.claims.get(source["pvc"]["namespace"], source["pvc"]["name"]):
            return original
        raise NoClaim("CloneWithoutSource", f"The source pvc {source['pvc']['name']} doesn't exist")

    def _claim_spec(self, volume: Json, original: Json | None) -> Json:
        if "pvc" in volume["spec"]:
            return dict(volume["spec"]["pvc"])
        spec = {"volumeMode": "Filesystem", **volume["spec"]["storage"]}
        if not spec.get("accessModes"):
            if self.cluster.storage_class(spec) is None:
                message = "DataVolume.storage spec is missing accessMode and no storageClass to choose profile"
                raise NoClaim("ErrClaimNotValid", message)
            spec["accessModes"] = ["ReadWriteOnce"]
        size = requested_bytes(spec)
        if not size:
            # The sandbox has no snapshots to take a size from.
            inherited = original["spec"]["resources"] if original else {"requests": {"storage": "1Gi"}}
            return spec | {"resources": inherited}
        if spec["volumeMode"] == "Filesystem":
            spec["resources"] = {**spec["resources"], "requests": {"storage": str(with_overhead(size))}}
        return spec

    def _phase(self, claim: Json) -> str:
        annotations, operation = cdi.state_of(claim), cdi.operation(claim)
        if phase_of(claim) == "Lost" or cdi.FATAL_ERROR in annotations:
            return "Failed"
        if cdi.POPULATED_FOR in annotations or (phase_of(claim) == "Bound" and (cdi.is_filled(claim) or not operation)):
            return "Succeeded"
        if self.cluster.awaits_consumer(claim) and cdi.BIND_IMMEDIATELY not in annotations:
            return "PendingPopulation" if cdi.uses_populator(claim) else "WaitForFirstConsumer"
        if cdi.POD_PHASE not in annotations:
            return "PVCBound" if phase_of(claim) == "Bound" else "Pending"
        if annotations[cdi.POD_PHASE] not in ("Running", "Succeeded"):
            return f"{operation}Scheduled"
        return "UploadReady" if operation == "Upload" else f"{operation}InProgress"

    async def _report_claim(self, volume: Json, claim: Json) -> None:
        annotations, name, phase = cdi.state_of(claim), key_of(claim)[1], self._phase(claim)
        is_transferred = phase == "Succeeded" and cdi.operation(claim) != "Upload"
        last_progress = dig(volume, "status", "progress") if cdi.is_filled(claim) else None
        status = {
            "phase": phase,
            "claimName": name,
            "progress": "100.0%" if is_transferred else annotations.get(cdi.PROGRESS, last_progress or "N/A"),
            "restartCount": int(annotations.get(cdi.POD_RESTARTS, 0)),
        }
        binding = {"Lost": "ClaimLost"}.get(phase_of(claim), phase_of(claim))
        await self._report(
            volume, status, condition("Bound", binding == "Bound", binding, f"PVC {name} {binding}"), annotations
        )

    async def _report(self, volume: Json, status: Json, bound: Json, annotations: Json | None = None) -> None:
        state, reason, message = (
            (annotations or {}).get(cdi.RUNNING + part, "") for part in ("", ".reason", ".message")
        )
        is_done, is_running = status["phase"] == "Succeeded", state == "true"
        conditions = [
            bound,
            condition("Ready", is_done, "TransferRunning" if is_running else ""),
            condition("Running", is_running, reason, message),
        ]
        await self.store.set_status(volume, without_empty({**status, "conditions": stamped(volume, conditions)}))
