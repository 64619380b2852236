"""A disk's manifest, and the source that a manifest or a live disk names, in either of CDI's two notations."""

import contextlib
import functools
import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from vmflow.core.marks import FILLED_FROM, SPARE_FOR
from vmflow.core.refs import Ref, Use
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.kinds.disk.spec import DiskSpec, NamedSource
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES, Api, Object, annotations_of, dig, name_of, namespace_of, put

CDI = "cdi.kubevirt.io/storage."
BIND_NOW = f"{CDI}bind.immediate.requested"
SELECTED_NODE = "volume.kubernetes.io/selected-node"

_CLONE_REQUEST = "k8s.io/CloneRequest"
_URL_ANNOTATIONS = {"url": "import.endpoint", "secretRef": "import.secretName", "certConfigMap": "import.certConfigMap"}
# The parameters that S3, CloudFront, Google, Azure and Swift sign a URL with.
_SIGNATURE = re.compile(
    r"x-(amz|goog)-.*|sig(nature)?|expires|awsaccesskeyid|googleaccessid|key-pair-id|token|temp_url_.*"
)
# These names could mean anything, so they count only beside their own kind of signature.
_SIGNED_WITH = {
    "signature": re.compile("policy"),
    "sig": re.compile(r"s[eiprstv]|sip|spr|srt|sdd|ses|scid|s(a|u|du)oid|sk([estv]|oid|tid|dutid)"),
}


@dataclass(frozen=True)
class Source:
    """Two sources are equal if they give the same data."""

    kind: str
    place: str = ""
    content_type: str = "kubevirt"
    details: Object = field(default_factory=dict, compare=False, repr=False)

    def gives_same_data(self, other: "Source") -> bool:
        checksums = {source.details.get("checksum") for source in (self, other)} - {None}
        return self == other and len(checksums) < 2

    def shown(self) -> Object:
        extra = {} if self.content_type == "kubevirt" else {"content_type": self.content_type}
        return {self.kind: self.details, **extra}

    @property
    def certificates(self) -> str | None:
        """The ConfigMap that the importer mounts."""
        name = self.details.get("certConfigMap")
        return name if isinstance(name, str) else None

    def unverified(self, imported: "Source | None" = None) -> str | None:
        """Why nothing vouches for the image, when it is about to be imported, or was `imported` from that source."""
        checksum = self.details.get("checksum")
        if imported is None and self.kind == "http" and not checksum:
            return "not verified: without a checksum, CDI takes whatever the URL gives"
        if imported and checksum and not imported.details.get("checksum"):
            return "not verified: the image was imported without the checksum, and CDI checks only while it imports"
        return None

    @property
    def is_clone(self) -> bool:
        return self.kind in ("pvc", "snapshot", "data_source")


def is_data_volume(obj: Object) -> bool:
    return bool(obj["kind"] == DATA_VOLUMES.kind)


def claim_path(obj: Object) -> str:
    """Where the claim's spec stands in a claim or a DataVolume."""
    if not is_data_volume(obj):
        return "spec"
    return "spec.pvc" if dig(obj, "spec.pvc") is not None else "spec.storage"


def build_disk(spec: DiskSpec) -> Object:
    """Only what the user gave."""
    options: Object = {}
    put(options, "metadata.labels", spec.labels)
    put(options, "metadata.annotations", dict(spec.annotations) if spec.annotations else None)
    at = claim_path({**(spec.resource_definition or {}), "kind": spec.api.kind})
    put(options, f"{at}.resources.requests.storage", spec.size)
    put(options, f"{at}.accessModes", spec.access_modes or None)
    put(options, f"{at}.storageClassName", spec.storage_class_name)
    put(options, f"{at}.volumeMode", spec.volume_mode)
    put(options, f"{at}.volumeName", spec.volume_name)
    put(options, f"{at}.selector", spec.selector and spec.selector.model_dump(exclude_none=True))
    if spec.cdi_source:
        ((kind, source),) = spec.cdi_source.chosen.items()
        details = {} if kind == "upload" else source.model_dump(exclude_none=True)
        if isinstance(source, NamedSource):
            details.setdefault("namespace", spec.namespace)
        write = _as_annotations if spec.api is CLAIMS else _as_fields
        write(options, kind, details, spec.cdi_source.content_type)
    return spec.manifest(options)


def _as_fields(manifest: Object, kind: str, details: Object, content_type: str | None) -> None:
    if kind == "data_source":
        put(manifest, "spec.sourceRef", {"kind": "DataSource", **details})
    else:
        put(manifest, "spec.source", {kind: details})
    put(manifest, "spec.contentType", content_type)


def _as_annotations(manifest: Object, kind: str, details: Object, content_type: str | None) -> None:
    annotations = manifest.setdefault("metadata", {}).setdefault("annotations", {})
    if kind == "pvc":
        annotations[_CLONE_REQUEST] = f"{details['namespace']}/{details['name']}"
    elif kind == "upload":
        annotations[f"{CDI}upload.target"] = ""
    else:
        annotations[f"{CDI}import.source"] = "none" if kind == "blank" else kind
        annotations |= {CDI + _URL_ANNOTATIONS[option]: value for option, value in details.items()}
    if content_type:
        annotations[f"{CDI}contentType"] = content_type


def source_of(obj: Object | None) -> Source | None:
    if obj is None:
        return None
    if is_data_volume(obj):
        if reference := dig(obj, "spec.sourceRef"):
            kind, details = "data_source", {key: value for key, value in reference.items() if key != "kind"}
        else:
            kind, details = next(iter(dig(obj, "spec.source", {}).items()), ("", {}))
        return _source(obj, kind, details, dig(obj, "spec.contentType"))

    annotations = annotations_of(obj)
    kind = annotations.get(f"{CDI}import.source") or ("http" if f"{CDI}import.endpoint" in annotations else "")
    details = {
        option: annotations[CDI + name] for option, name in _URL_ANNOTATIONS.items() if CDI + name in annotations
    }
    if clone := annotations.get(_CLONE_REQUEST):
        kind, details = "pvc", {"name": clone.rpartition("/")[2], "namespace": clone.rpartition("/")[0]}
    elif f"{CDI}upload.target" in annotations:
        kind = "upload"
    return _source(obj, "blank" if kind == "none" else kind, details, annotations.get(f"{CDI}contentType"))


def _source(obj: Object, kind: str, given: object, content_type: str | None) -> Source | None:
    if not kind:
        return None
    # In a raw definition a null means "not given", and the server will name whatever else is amiss.
    details = {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else {}
    if "name" in details:
        place = f"{details.get('namespace') or obj['metadata']['namespace']}/{details['name']}"
    else:
        place = _unsigned(details.get("url", ""))
    return Source(kind, place, content_type or "kubevirt", details)


@functools.lru_cache(maxsize=1024)
def _unsigned(url: str) -> str:
    address, _, query = url.partition("?")
    pairs = parse_qsl(query, keep_blank_values=True)
    signing = [_SIGNATURE, *(_SIGNED_WITH[key.lower()] for key, _ in pairs if key.lower() in _SIGNED_WITH)]
    kept = sorted(pair for pair in pairs if not any(each.fullmatch(pair[0].lower()) for each in signing))
    return f"{re.sub(r'//[^/]*@', '//', address, count=1)} {kept}"


def without_source(manifest: Object) -> Object:
    """The part of a manifest that is neither its source nor its claim's spec."""

    def names_source(key: str) -> bool:
        return key == _CLONE_REQUEST or key.startswith((f"{CDI}import.", f"{CDI}upload.", f"{CDI}contentType"))

    annotations = {key: value for key, value in annotations_of(manifest).items() if not names_source(key)}
    rest: dict[str, Any] = {"metadata": {**manifest["metadata"], "annotations": annotations}}
    if is_data_volume(manifest):
        apart = ("source", "sourceRef", "contentType", "pvc", "storage")
        rest["spec"] = {key: value for key, value in dig(manifest, "spec", {}).items() if key not in apart}
    return rest


def through_data_volume(claim: Object, source: Source) -> Object:
    """CDI's cloner crashes without a DataVolume, and one from another namespace needs the token of its webhook."""
    manifest = {"apiVersion": DATA_VOLUMES.version, "kind": DATA_VOLUMES.kind, **without_source(claim)}
    manifest["spec"] = {"pvc": claim["spec"]}
    _as_fields(manifest, source.kind, source.details, annotations_of(claim).get(f"{CDI}contentType"))
    return manifest


def spare_name(disk: str, purpose: str = "spare") -> str:
    return f"{disk[:40].rstrip('.-')}-{purpose}-{hashlib.sha256(disk.encode()).hexdigest()[:6]}"


def beside(claim: Object | None) -> Object:
    """The annotation that binds another claim at once, on the same node, where storage waits for a consumer."""
    return {key: value for key, value in annotations_of(claim).items() if key == SELECTED_NODE}


def as_spare(manifest: Object, old_claim: Object | None) -> Object:
    """The new disk under another name, to be filled while the old one still exists."""
    name = name_of(manifest)
    marks = {SPARE_FOR: name, **beside(old_claim), **({BIND_NOW: "true"} if source_of(manifest) else {})}
    return overlaid(manifest, {"metadata": {"name": spare_name(name), "annotations": marks}})


def from_spare(manifest: Object, spare_claim: Object | None) -> Object:
    """The new disk as a clone of its spare, since no disk can be renamed. One with no data to copy is made anew."""
    source = source_of(manifest)
    if source is None or source.kind == "blank":
        return manifest
    origin: Object = {}
    _as_fields(origin, source.kind, source.details, None)
    marks = {FILLED_FROM: json.dumps(origin["spec"]), BIND_NOW: "true", **beside(spare_claim)}
    clone = {"pvc": {"namespace": namespace_of(manifest), "name": spare_name(name_of(manifest))}}
    manifest = manifest if is_data_volume(manifest) else through_data_volume(manifest, source)
    spec = {key: value for key, value in manifest["spec"].items() if key != "sourceRef"} | {"source": clone}
    return overlaid(manifest, {"metadata": {"annotations": marks}}) | {"spec": spec}


def as_described(disk: Object) -> Object:
    """With the source that its file names, where it was in fact cloned from its spare."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        origin = json.loads(annotations_of(disk)[FILLED_FROM])
        if is_data_volume(disk):
            return disk | {"spec": {key: value for key, value in disk["spec"].items() if key != "source"} | origin}
        return {**disk, **without_source(disk)}
    return disk


def disk_ref(namespace: str, name: str) -> Ref:
    return Ref("disk", namespace, name)


def source_uses(source: Source | None) -> list[Use]:
    if source is None or source.kind != "pvc" or "name" not in source.details:
        return []
    return [Use(disk_ref(*source.place.split("/", 1)), "clone")]


def api_of(obj: Object) -> Api:
    return DATA_VOLUMES if is_data_volume(obj) else CLAIMS
