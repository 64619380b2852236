"""A live VM, as a status line and as options. No I/O."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from vmflow.core.listing import Layer, LiveObject
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.kube.effects.mounts import writable_disks
from vmflow.kube.export import Exporter
from vmflow.kube.kinds.disk.manifest import as_described, source_of
from vmflow.kube.kinds.guest.export import GUEST, addresses_among, guest_exporter, take_root, with_guest_memory
from vmflow.kube.kinds.guest.image import image_in, root_name, root_template
from vmflow.kube.kinds.vm.disks import disk_templates
from vmflow.kube.listing import found
from vmflow.kube.objects import CLAIMS, Object, annotations_of, dig, namespace_of
from vmflow.kube.ownership import ref_for


def found_vm(kind: str, vm: Object, guests: list[Object]) -> LiveObject:
    state, is_ready = dig(vm, "status.printableStatus", "Unknown"), dig(vm, "status.ready", False)
    return replace(
        found(kind, vm, Layer.GUESTS, state, is_ready),
        addresses=addresses_among(guests),
        holds=[ref_for(CLAIMS.kind, namespace_of(vm), each) for each in writable_disks(vm)],
    )


def vm_options(vm: Object, volumes: Mapping[str, Object]) -> dict[str, Any]:
    """`volumes` are the DataVolumes of its namespace."""
    exporter = guest_exporter(vm)
    for section in ("labels", "annotations"):
        # The option is for the VM and its guest alike, so it takes only what both have.
        paths = f"metadata.{section}", f"spec.template.metadata.{section}"
        own, guests = (dig(exporter.rest, path, {}) for path in paths)
        shared = exporter.options[section] = {
            key: value for key, value in own.items() if guests.get(key) == value
        } or None
        for path, entries in zip(paths, (own, guests), strict=True):
            for key in shared or ():
                del entries[key]
            if not entries:
                exporter.take(path)
    power = {"run_strategy": "spec.runStrategy", "running": "spec.running"}
    exporter.extract(power | {"instancetype": "spec.instancetype", "preference": "spec.preference"})
    if OFFICE_HOURS_MARK in annotations_of(vm):
        exporter.options |= dict.fromkeys(power)  # It is stopped only for the night.
    exporter.extract({"data_volume_templates": "spec.dataVolumeTemplates"})
    for template in exporter.options["data_volume_templates"] or ():
        for key in ("apiVersion", "kind"):
            template.pop(key, None)
    _extract_image(exporter, namespace_of(vm))
    with_guest_memory(exporter)
    exporter.extract({"spec": GUEST})
    made = [(each, volumes[name]) for name, each in disk_templates(vm, namespace_of(vm)).items() if name in volumes]
    if any(source_of(template) != source_of(as_described(volume)) for template, volume in made):
        exporter.options["keep_source"] = True
    return exporter.finished()


def _extract_image(exporter: Exporter, namespace: str) -> None:
    first, *others = exporter.options["data_volume_templates"] or [{}]
    image, size = image_in(first.get("spec", {}), namespace), dig(first, "spec.storage.resources.requests.storage")
    is_plain = image and size and first == root_template(exporter.name, namespace, image, size)
    if is_plain and take_root(exporter, {"dataVolume": {"name": root_name(exporter.name)}}):
        first_of_all = {"name": exporter.name, "namespace": namespace, "image": image, "disk_size": size}
        exporter.options = first_of_all | exporter.options | {"data_volume_templates": others or None}
