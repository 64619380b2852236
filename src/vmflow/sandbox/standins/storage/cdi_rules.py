"""What CDI's webhook refuses in a DataVolume's spec."""

import hashlib
import re

from vmflow.sandbox.standins.guests.kubevirt_rules import Causes, within
from vmflow.sandbox.standins.objects import Json, dig
from vmflow.sandbox.standins.quantities import MEBIBYTE, normalised, requested_bytes
from vmflow.sandbox.standins.storage.images import CHECKSUM_ALGORITHMS

_ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")


def _claim(claim: Json, is_plain: bool, is_clone: bool) -> Causes:
    modes = claim.get("accessModes", [])
    if is_plain and len(modes) != 1:
        yield "accessModes", "must hold exactly one access mode"
    for mode in modes:
        if mode not in _ACCESS_MODES:
            yield "accessModes", f"holds the unsupported value '{mode}'"
    if dig(claim, "resources", "requests", "storage") is None:
        if is_plain or not is_clone:
            yield "resources.requests.storage", "is missing"
    elif requested_bytes(claim) < MEBIBYTE:
        yield "resources.requests.storage", "can't be less than 1MiB"


def _source(kind: str, options: Json) -> Causes:
    url = options.get("url", "")
    if kind in ("http", "s3", "gcs") and not re.match(r"(https?|gs)://[^/]", url):
        yield "url", f"is an invalid source URL: {url}"
    if kind == "registry":
        if bool(url) == bool(options.get("imageStream")):
            yield "url", "or imageStream must be given, and not both"
        elif url and not url.startswith(("docker://", "oci-archive://")):
            yield "url", f"has an illegal scheme: {url}"
        if options.get("pullMethod", "pod") not in ("pod", "node"):
            yield "pullMethod", "is neither pod nor node"
    if kind in ("pvc", "snapshot") and not (options["namespace"] and options["name"]):
        yield "name", "and namespace must both be given"
    if checksum := options.get("checksum"):
        algorithm, _, digest = checksum.lower().partition(":")
        length = hashlib.new(algorithm).digest_size * 2 if algorithm in CHECKSUM_ALGORITHMS else None
        if len(digest) != length or not re.fullmatch("[0-9a-f]+", digest):
            yield "checksum", f"must be algorithm:hash, with one of {', '.join(CHECKSUM_ALGORITHMS)}"


def check_shape(spec: Json) -> Causes:
    """All that KubeVirt checks of a template. CDI sees the rest only when the DataVolume is made."""
    source, forms = spec.get("source", {}), [form for form in ("pvc", "storage") if form in spec]
    if len(forms) != 1:
        yield "pvc", "or storage must be given, and not both"
        return
    claim, sources = spec[forms[0]], len(source) + ("sourceRef" in spec)
    is_populated = bool(claim.keys() & {"dataSource", "dataSourceRef"})
    is_clone = "sourceRef" in spec or bool(source.keys() & {"pvc", "snapshot"})
    yield from within(forms[0], _claim(claim, forms == ["pvc"], is_clone))
    if is_populated and sources:
        yield "source", "and an external population source are mutually exclusive"
    elif not is_populated and sources != 1:
        yield "source", "or sourceRef must name exactly one source"
    if "sourceRef" in spec and spec["sourceRef"]["kind"] != "DataSource":
        yield "sourceRef.kind", "must be DataSource"


def check_spec(spec: Json) -> Causes:
    yield from check_shape(spec)
    source, claim = spec.get("source", {}), spec.get("pvc") or spec.get("storage", {})
    for kind, options in source.items():
        yield from within(f"source.{kind}", _source(kind, options))
    if spec.get("contentType") == "archive" and (
        source.keys() & {"blank", "registry"} or claim.get("volumeMode") == "Block"
    ):
        yield "contentType", "cannot be archive with a blank source, a registry or a block volume"


def check_update(spec: Json, old: Json) -> Causes:
    free = {"checkpoints": None, "finalCheckpoint": None}
    if normalised(spec) | free != normalised(old) | free:
        yield "spec", "is immutable: Cannot update DataVolume Spec"
