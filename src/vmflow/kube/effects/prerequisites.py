"""Whether all that a new disk is made from is there. Nothing goes for a replacement that could not be made."""

import contextlib
from collections.abc import Container, Iterator
from typing import NamedTuple

from vmflow.core.errors import PlatformError
from vmflow.core.refs import Ref
from vmflow.kube.diff.quantity import amount
from vmflow.kube.effects.dependents import Dependents
from vmflow.kube.objects import (
    CLAIMS,
    CONFIG_MAPS,
    DATA_SOURCES,
    SECRETS,
    STORAGE_CLASSES,
    VOLUME_SNAPSHOTS,
    VOLUMES,
    Api,
    Object,
    annotations_of,
    condition,
    dig,
    explain,
    is_terminating,
    namespace_of,
)
from vmflow.kube.ownership import ref_for

_IMPORT = "cdi.kubevirt.io/storage.import."
_REFERENCED = {"pvc": CLAIMS, "snapshot": VOLUME_SNAPSHOTS}
_DEFAULT_CLASS = ("storageclass.kubernetes.io/is-default-class", "storageclass.kubevirt.io/is-default-virt-class")


class Reference(NamedTuple):
    api: Api
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"the {self.api.kind} {self.namespace}/{self.name}"

    @property
    def ref(self) -> Ref:
        return ref_for(self.api.kind, self.namespace, self.name)


def is_default_class(storage_class: Object) -> bool:
    return any(annotations_of(storage_class).get(key) == "true" for key in _DEFAULT_CLASS)


def origins_of(disk: Object) -> Iterator[Reference]:
    """The objects of this cluster that a claim, a DataVolume or a DataSource takes its data from."""
    namespace = namespace_of(disk)
    for key, api in _REFERENCED.items():
        if source := dig(disk, f"spec.source.{key}"):
            yield Reference(api, source.get("namespace") or namespace, source.get("name", ""))
    if source := dig(disk, "spec.sourceRef") or dig(disk, "spec.source.dataSource"):
        yield Reference(DATA_SOURCES, source.get("namespace") or namespace, source.get("name", ""))
    if disk["kind"] == CLAIMS.kind and (clone := annotations_of(disk).get("k8s.io/CloneRequest")):
        yield Reference(CLAIMS, clone.rpartition("/")[0] or namespace, clone.rpartition("/")[2])
    source = dig(_claim_spec(disk), "dataSourceRef") or dig(_claim_spec(disk), "dataSource", {})
    for api in _REFERENCED.values():
        if source.get("kind") == api.kind:
            yield Reference(api, source.get("namespace") or namespace, source.get("name", ""))


def mounted_by_importer(disk: Object) -> Iterator[Reference]:
    notes = annotations_of(disk)
    sources = [each for each in dig(disk, "spec.source", {}).values() if isinstance(each, dict)]
    sources.append(
        {"secretRef": notes.get(f"{_IMPORT}secretName"), "certConfigMap": notes.get(f"{_IMPORT}certConfigMap")}
    )
    for source in sources:
        for name in filter(None, [source.get("secretRef"), *(source.get("secretExtraHeaders") or [])]):
            yield Reference(SECRETS, namespace_of(disk), name)
        if name := source.get("certConfigMap"):
            yield Reference(CONFIG_MAPS, namespace_of(disk), name)


async def lacking_for(disk: Object, around: Dependents, expected: Container[Ref]) -> str | None:
    """Why the disk could not be made now. What earlier steps are `expected` to make counts as there."""
    if lacking := await _lacking_class(_claim_spec(disk), around):
        return lacking
    queue = list(dict.fromkeys([*origins_of(disk), *mounted_by_importer(disk)]))
    for reference in queue:
        if reference.ref in expected:
            continue
        try:
            found = await around.cluster.read(reference.api.path(reference.namespace, reference.name))
        except PlatformError as error:
            if error.status != 403:
                raise
            continue  # Its spare will show.
        if found is None or is_terminating(found):
            return f"{reference} does not exist"
        if trouble := _trouble(found, disk):
            return f"{reference} {trouble}"
        if reference.api is DATA_SOURCES:
            queue += [origin for origin in origins_of(found) if origin not in queue]
    return None


def _trouble(origin: Object, disk: Object) -> str | None:
    if origin["kind"] == VOLUME_SNAPSHOTS.kind and not dig(origin, "status.readyToUse"):
        return "is not ready to use"
    if origin["kind"] == DATA_SOURCES.kind and condition(origin, "Ready").get("status") == "False":
        return f"is not ready: {explain(condition(origin, 'Ready'))}"
    if origin["kind"] != CLAIMS.kind:
        return None
    is_being_filled = annotations_of(origin).get("cdi.kubevirt.io/storage.pod.phase", "Succeeded") != "Succeeded"
    if is_being_filled or dig(origin, "status.phase") != "Bound":
        return "is not bound and filled"
    room, needed = (dig(_claim_spec(each), "resources.requests.storage") for each in (disk, origin))
    # CDI adds up to a tenth to a size that is asked for under `storage`.
    overhead = 1.1 if dig(disk, "spec.storage") is not None else 1
    return f"is larger than {room}" if room and (amount(room) or 0) * overhead < (amount(needed) or 0) else None


async def _lacking_class(claim: Object, around: Dependents) -> str | None:
    name, classes = claim.get("storageClassName"), around.cluster.store(STORAGE_CLASSES)
    if name == "" or claim.get("selector") or claim.get("volumeName"):
        return await _lacking_volume(claim, around)
    if not await classes.sync_if_allowed():
        return None
    if name:
        return None if classes.get(name) else f"the storage class {name} does not exist"
    return None if any(map(is_default_class, classes.objects.values())) else "there is no default storage class"


async def _lacking_volume(claim: Object, around: Dependents) -> str | None:
    """No spare can try this out, because it would keep the volume for itself."""
    with contextlib.suppress(PlatformError):
        name = claim.get("volumeName")
        if name and dig(await around.cluster.read(VOLUMES.path(name=name)), "status.phase") == "Available":
            return None
    return "no volume is known to be free for it; make the new disk under another name, and remove this one afterwards"


def _claim_spec(disk: Object) -> Object:
    spec: Object = dig(disk, "spec.pvc") or dig(disk, "spec.storage") or dig(disk, "spec", {})
    return spec
