"""The fields of claims and DataVolumes that take special care."""

import re
from collections.abc import Iterator

from vmflow.core.marks import FILLED_FROM
from vmflow.kube.diff.rules import METADATA_RULES, Export, FieldRules, Path
from vmflow.kube.diff.server_fields import is_export
from vmflow.kube.objects import CLAIMS, Object, annotations_of, dig

_CDI = "cdi.kubevirt.io/"
_CLONE_TOKENS = {f"{_CDI}storage.clone.token", f"{_CDI}storage.extended.clone.token"}
_POPULATOR_SOURCE = re.compile(r"volume-(import|clone|upload)-source-.*")
_COPIED_BY_CONTROLLER = {f"{_CDI}cloneType", "restore.kubevirt.io/name"}
_FILLED = {*_COPIED_BY_CONTROLLER, f"{_CDI}storage.populatedFor", f"{_CDI}storage.pod.phase"}


def _assigned_to_claim(export: Export) -> Iterator[Path]:
    if export.kind != CLAIMS.kind:
        return
    claim, notes = export.definition, annotations_of(export.definition)
    # The binder says so when the choice of volume was its own. Even a person's choice serves one claim only.
    was_chosen = "pv.kubernetes.io/bind-completed" in notes and "pv.kubernetes.io/bound-by-controller" not in notes
    if export.is_copy or not was_chosen:
        yield "spec", "volumeName"
    if _has_temporary_source(claim):
        yield from (("spec", key) for key in ("dataSource", "dataSourceRef"))
    if dig(claim, "metadata.labels", {}).get("app.kubernetes.io/managed-by") == "cdi-controller":
        for key in ("managed-by", "component", "part-of", "version"):
            yield "metadata", "labels", f"app.kubernetes.io/{key}"


def _has_temporary_source(claim: Object) -> bool:
    """Whether its data source is an object that a controller made, or chose, in order to fill this one claim."""
    name = dig(claim, "spec.dataSourceRef.name") or dig(claim, "spec.dataSource.name")
    return bool(name and (_POPULATOR_SOURCE.fullmatch(name) or _COPIED_BY_CONTROLLER & annotations_of(claim).keys()))


def was_filled(definition: Object) -> bool:
    """Whether it is the export of a disk that a controller put data on."""
    has_traces = _has_temporary_source(definition) or bool(_FILLED & annotations_of(definition).keys())
    return has_traces and is_export(definition, DISK_RULES)


DISK_RULES = METADATA_RULES | FieldRules(
    quantities={"resources.requests.*", "resources.limits.*"},
    implied={"matchLabels": {}, "resources.requests": {}, "resources.limits": {}},
    secrets={FILLED_FROM, "extraHeaders", f"{_CDI}storage.import.extraHeaders", *_CLONE_TOKENS},
    records={
        *_CLONE_TOKENS,
        f"{_CDI}cloneFallbackReason",
        f"{_CDI}clonePhase",
        f"{_CDI}createdForDataVolume",
        f"{_CDI}dataSourceNamespace",
        f"{_CDI}events.source*",
        f"{_CDI}garbageCollected",
        f"{_CDI}OwnedByUID",
        f"{_CDI}ownerUID",
        f"{_CDI}storage.checkpoint.copied*",
        f"{_CDI}storage.checkpoint.done",
        f"{_CDI}storage.checkpoint.pod.id",
        f"{_CDI}storage.condition.*",
        f"{_CDI}storage.import.fatalError",
        f"{_CDI}storage.import.lastUseTime",
        f"{_CDI}storage.import.requiresScratch",
        f"{_CDI}storage.persistentVolumeList",
        f"{_CDI}storage.pod.phase",
        f"{_CDI}storage.pod.ready",
        f"{_CDI}storage.pod.restarts",
        f"{_CDI}storage.pod.schedulable",
        f"{_CDI}storage.pod.vddk.host",
        f"{_CDI}storage.pod.vddk.version",
        f"{_CDI}storage.populator.*",
        f"{_CDI}storage.preallocation",
        f"{_CDI}storage.*PodName",
        f"{_CDI}uploadClientName",
        "k8s.io/CloneOf",
        "kubevirt.io/created-by",
        "pv.kubernetes.io/*",
        "restore.kubevirt.io/*",
        "volume.kubernetes.io/storage-resizer",
    },
    defaults={
        f"{_CDI}allowClaimAdoption",
        f"{_CDI}cloneType",
        f"{_CDI}dataImportCron",
        f"{_CDI}storage.deleteAfterCompletion",
        f"{_CDI}storage.populatedFor",
        f"{_CDI}storage.preallocation.requested=false",
        f"{_CDI}storage.prePopulated",
        f"{_CDI}storage.usePopulator",
        "alerts.k8s.io/KubePersistentVolumeFillingUp",
        "app=containerized-data-importer",
        "app=host-assisted-cloning",
        "volume.*kubernetes.io/storage-provisioner",
        "volume.kubernetes.io/selected-node",
    },
    assigned={_assigned_to_claim},
)
