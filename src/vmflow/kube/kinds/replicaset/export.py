"""A live replica set, as a status line and as options. No I/O."""

from dataclasses import replace
from typing import Any

from vmflow.core.listing import Layer, LiveObject
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.kube.kinds.guest.export import addresses_among, guest_exporter, take_root, with_guest_memory
from vmflow.kube.kinds.guest.image import Image
from vmflow.kube.listing import found
from vmflow.kube.objects import Object, annotations_of, dig


def found_set(kind: str, replica_set: Object, guests: list[Object]) -> LiveObject:
    ready, wanted = dig(replica_set, "status.readyReplicas", 0), dig(replica_set, "spec.replicas", 1)
    entry = found(kind, replica_set, Layer.GUESTS, f"{ready} of {wanted} ready", ready == wanted)
    members = [replace(found(kind, each, Layer.GUESTS, "", True), addresses=addresses_among([each])) for each in guests]
    return replace(entry, addresses=addresses_among(guests), members=members)


def set_options(replica_set: Object) -> dict[str, Any]:
    exporter = guest_exporter(replica_set)
    exporter.extract(
        {"replicas": "spec.replicas", "selector": "spec.selector", "labels": "spec.template.metadata.labels"}
    )
    if OFFICE_HOURS_MARK in annotations_of(replica_set):
        exporter.options["replicas"] = None  # It is scaled down only for the night.
    volume = dig(next(iter(exporter.options.get("disks") or ()), None), "volume")
    container, claim = dig(volume, "containerDisk.image"), dig(volume, "ephemeral.persistentVolumeClaim.claimName")
    image = f"docker://{container}" if container else f"disk:{claim}" if claim else None
    if image and (plain := Image.read(image).shared_volume) and take_root(exporter, plain):
        exporter.options["image"] = image
    with_guest_memory(exporter)
    return exporter.finished()
