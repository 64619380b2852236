"""A live disk, as a status line and as options. No I/O."""

from typing import Any, get_args

from vmflow.core.listing import Layer, LiveObject
from vmflow.core.marks import NOMINAL_SIZE
from vmflow.kube.export import Exporter
from vmflow.kube.kinds.disk.manifest import (
    BIND_NOW,
    as_described,
    claim_path,
    is_data_volume,
    source_of,
    without_source,
)
from vmflow.kube.kinds.disk.rules import DISK_RULES
from vmflow.kube.kinds.disk.spec import DvSource
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.listing import found
from vmflow.kube.objects import Object, annotations_of, dig

_CLAIM_FIELDS = {
    "size": "resources.requests.storage",
    "storage_class_name": "storageClassName",
    "access_modes": "accessModes",
    "volume_mode": "volumeMode",
}


def found_disk(kind: str, disk: Object) -> LiveObject:
    seen = SeenDisk(volume=disk) if is_data_volume(disk) else SeenDisk(claim=disk)
    phase = dig(disk, "status.phase", "Pending")
    is_ready = seen.is_filled or (seen.is_bound and not seen.source)
    return found(kind, disk, Layer.PARTS, "being filled" if phase == "Bound" and not is_ready else phase, is_ready)


def disk_options(disk: Object, claim: Object | None = None) -> dict[str, Any]:
    """A DataVolume keeps its first size, so only its `claim` tells that it has grown."""
    at, disk = claim_path(disk), as_described(disk)
    if not is_data_volume(disk):
        # A claim that has been filled is the disk, wherever its data came from.
        disk = {**disk, **without_source(disk)}
    exporter = Exporter(disk, DISK_RULES, {"spec.volumeMode": "Filesystem", "metadata.annotations": {}})
    exporter.extract({option: f"{at}.{path}" for option, path in _CLAIM_FIELDS.items()})
    if grown := annotations_of(claim).get(NOMINAL_SIZE):
        exporter.options["size"] = grown
    source = source_of(disk)
    if source and source.kind in DvSource.model_fields and source.details.keys() <= _options_of(source.kind):
        details = exporter.take("spec.sourceRef") or exporter.take("spec.source")[source.kind]
        exporter.options["cdi_source"] = {source.kind: {k: v for k, v in details.items() if k != "kind"} or True}
        if (content_type := exporter.take("spec.contentType")) not in (None, "kubevirt"):
            exporter.options["cdi_source"]["content_type"] = content_type
    dig(exporter.rest, "metadata.annotations", {}).pop(BIND_NOW, None)  # It is asked for anew whenever it is needed.
    exporter.extract({"labels": "metadata.labels", "annotations": "metadata.annotations"})
    return exporter.finished()


def _options_of(source: str) -> set[str]:
    model, _ = get_args(DvSource.model_fields[source].annotation)
    return set(model.model_fields)
