"""Whose a Kubernetes object is: our mark, and the traces of other managers. No I/O."""

import hashlib
import json
import re
from collections.abc import Container

from vmflow.core.effects import Ownership
from vmflow.core.listing import Mark
from vmflow.core.marks import BUSY, MANAGED, OWNER, PIPELINE, RECORD, REWRITTEN
from vmflow.core.refs import Ref
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES, NAMESPACES, Object, annotations_of, dig, name_of, namespace_of

_VERSION = 1
_YEAR_9000 = 222 * 10**9
_MARKS = (("labels", PIPELINE), *(("annotations", key) for key in (OWNER, RECORD, REWRITTEN, BUSY)))
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_TRACKING_MARKS = {
    "meta.helm.sh/release-name": "the Helm release",
    "helm.toolkit.fluxcd.io/name": "the Flux HelmRelease",
    "kustomize.toolkit.fluxcd.io/name": "the Flux Kustomization",
    "argocd.argoproj.io/tracking-id": "the Argo CD application",
    "argocd.argoproj.io/instance": "the Argo CD application",
}


def is_custom(api_version: str) -> bool:
    """Whether its kinds are a stranger's, and may mean anything by the names that Kubernetes and KubeVirt use."""
    group = api_version.rpartition("/")[0]
    return "." in group and not f".{group}".endswith((".kubevirt.io", ".k8s.io"))


def ref_for(kind: str, namespace: str, name: str, api_version: str = "v1") -> Ref:
    """A claim and its DataVolume are one disk."""
    if is_custom(api_version):
        return Ref(f"{kind.lower()}.{api_version.rpartition('/')[0]}", namespace, name)
    return Ref("disk" if kind in (CLAIMS.kind, DATA_VOLUMES.kind) else kind.lower(), namespace, name)


def ref_of(obj: Object) -> Ref:
    return ref_for(obj["kind"], namespace_of(obj), name_of(obj), obj.get("apiVersion", "v1"))


def namespace_ref(name: str) -> Ref:
    return ref_for(NAMESPACES.kind, "", name)


def ownership_of(obj: Object, pipeline: str | None, beneath: Container[str | None] = ()) -> Ownership:
    """As `pipeline` sees it. An owner whose UID is in `beneath` is no other manager: it goes with the same write."""
    mark = _mark_of(obj)
    if mark and mark.get("version") != _VERSION:
        return Ownership(manager="a newer vmflow")
    if mark and mark.get("pipeline") != pipeline:
        return Ownership(manager=f"the pipeline {mark.get('pipeline')}")
    known = mark.get("over", []) if mark else []
    manager = next((each for each in _managers(obj, beneath) if each not in known), None)
    is_marked = bool(mark) if pipeline else MANAGED in annotations_of(obj)
    return Ownership(is_marked and manager is None, manager, read_mark(obj))


def read_mark(obj: Object) -> Mark | None:
    mark = _mark_of(obj)
    if not mark or mark.get("version") != _VERSION or not isinstance(mark.get("pipeline"), str):
        return None
    return Mark(mark["pipeline"], _seconds(mark, "expires_after"), _seconds(mark, "since"))


def marked_selector(pipeline: str | None) -> str:
    """It also matches copies of the mark."""
    return f"{PIPELINE}={_label(pipeline)}" if pipeline else PIPELINE


def owner_mark(obj: Object, owner: Mark | None) -> Object:
    """The metadata that makes the object the pipeline's own, in spite of the managers that it has now."""
    if owner is None:
        return {"metadata": {"annotations": {MANAGED: "true"}}}
    mark: Object = {"version": _VERSION, "pipeline": owner.pipeline, "object": _identity(obj)}
    mark |= {key: value for key in ("expires_after", "since") if (value := getattr(owner, key))}
    if managers := _managers(obj):
        mark["over"] = managers
    return {"metadata": {"labels": {PIPELINE: _label(owner.pipeline)}, "annotations": {OWNER: json.dumps(mark)}}}


def mark_on(obj: Object) -> Object | None:
    """The metadata of the mark that the object bears, for its replacement to bear too."""
    if not _mark_of(obj):
        return None
    labels = {key: value for key, value in dig(obj, "metadata.labels", {}).items() if key == PIPELINE}
    return {"metadata": {"labels": labels, "annotations": {OWNER: annotations_of(obj)[OWNER]}}}


def only_marks(obj: Object) -> Object:
    """Which object it is, and our marks on it."""
    metadata = {key: obj["metadata"][key] for key in ("name", "namespace", "uid") if key in obj["metadata"]}
    for section, key in _MARKS:
        if key in (obj["metadata"].get(section) or {}):
            metadata.setdefault(section, {})[key] = obj["metadata"][section][key]
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}


def without_mark(obj: Object) -> Object:
    metadata = dict(obj["metadata"])
    for section, key in _MARKS:
        if key in (metadata.get(section) or {}):
            rest = {name: value for name, value in metadata.pop(section).items() if name != key}
            metadata |= {section: rest} if rest else {}
    return {**obj, "metadata": metadata}


def _mark_of(obj: Object) -> Object | None:
    """None also for a copy, which was written for another object."""
    try:
        mark = json.loads(annotations_of(obj).get(OWNER, "null"))
    except ValueError:
        return None
    is_copy = dig(mark, "version") == _VERSION and mark.get("object") != _identity(obj)
    return mark if isinstance(mark, dict) and not is_copy else None


def _seconds(mark: Object, key: str) -> int | None:
    seconds = mark.get(key)
    return seconds if type(seconds) is int and seconds > 0 and (key != "since" or seconds < _YEAR_9000) else None


def _identity(obj: Object) -> str:
    ref = ref_of(obj)
    return f"{ref.type} {ref}"


def _managers(obj: Object, beneath: Container[str | None] = ()) -> list[str]:
    owners = dig(obj, "metadata.ownerReferences", [])
    found = [
        f"the {each['kind']} {each['name']}" for each in owners if each.get("controller") and each["uid"] not in beneath
    ]
    marks = dig(obj, "metadata.labels", {}) | annotations_of(obj)
    found += [f"{manager} {marks[key].partition(':')[0]}" for key, manager in _TRACKING_MARKS.items() if key in marks]
    return found + ["Helm"] * (marks.get("app.kubernetes.io/managed-by") == "Helm")


def _label(pipeline: str) -> str:
    if _LABEL_VALUE.fullmatch(pipeline):
        return pipeline
    readable = re.sub(r"[^A-Za-z0-9]+", "-", pipeline)[:50]
    return f"{readable}-{hashlib.sha256(pipeline.encode(errors='replace')).hexdigest()[:10]}".lstrip("-")
