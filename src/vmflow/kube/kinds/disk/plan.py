"""What to do about a disk, given its spec and what was observed. No I/O."""

import functools
import json
import math
from dataclasses import dataclass, field, replace
from fractions import Fraction

from vmflow.core.errors import InvalidInput, NotReady, Problem
from vmflow.core.marks import MANAGED, NOMINAL_SIZE
from vmflow.core.plan import Plan
from vmflow.core.result import Change, change
from vmflow.core.secrets import secrets_known
from vmflow.core.waiting import fault
from vmflow.kube.diff.merge import differences, merged, overlaid
from vmflow.kube.diff.quantity import MEBIBYTE, amount, in_mebibytes
from vmflow.kube.diff.redaction import redacted
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.disk.manifest import (
    BIND_NOW,
    Source,
    claim_path,
    is_data_volume,
    source_of,
    through_data_volume,
    without_source,
)
from vmflow.kube.kinds.disk.rules import DISK_RULES, was_filled
from vmflow.kube.kinds.disk.spec import DiskSpec
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict
from vmflow.kube.objects import CLAIMS, Object, annotations_of, dig, is_terminating, owner_uid, uid_of
from vmflow.kube.ownership import without_mark

_SIZE = "resources.requests.storage"
_FIXED_OPTIONS = {
    "accessModes": "access_modes",
    "storageClassName": "storage_class_name",
    "volumeMode": "volume_mode",
    "volumeName": "volume_name",
    "selector": "selector",
}
_METADATA_OPTIONS = {"metadata.labels": "labels", "metadata.annotations": "annotations"}
_OPTIONS = {
    **_METADATA_OPTIONS,
    **{
        f"{at}.{path}": option
        for at in ("spec", "spec.pvc", "spec.storage")
        for path, option in {_SIZE: "size", **_FIXED_OPTIONS}.items()
    },
}
_CDI_APP_LABELS = ("containerized-data-importer", "host-assisted-cloning")
# CDI makes a claim about 6% larger than asked, to leave room for the filesystem.
_MOST_OVERHEAD = Fraction(11, 10)

UNFINISHED = Change.model_validate({"field": "replacement", "from": "unfinished", "to": "finished"})


@dataclass(kw_only=True)
class DiskPlan(Plan):
    delete: list[Delete] = field(default_factory=list)
    must_be_gone: list[Object] = field(default_factory=list)
    """What must be gone before the disk counts as deleted, or can be created."""
    create: Object | None = None
    update: list[tuple[Object, Object]] = field(default_factory=list)
    """Each live object, and what it is to become."""
    by_spare: bool = False
    """The new disk is filled under another name first, and then cloned from there."""


def plan_disk(
    spec: DiskSpec, wanted: Object, seen: SeenDisk, *, bind_now: bool, new_content: Change | None = None
) -> DiskPlan:
    """`wanted` is the spec's manifest. `bind_now` says that the disk must not wait for its first consumer.

    `new_content` says that the file to upload is not the one that was uploaded.
    """
    plan = _plan_own_disk(spec, wanted, seen, bind_now, new_content)
    if seen.spare and not (plan.by_spare and plan.delete):
        plan.changes.append(UNFINISHED)
        plan.action = "update" if plan.action == "none" else plan.action
        plan.stages = list(dict.fromkeys(["apply", *plan.stages]))
    return plan


def _plan_own_disk(
    spec: DiskSpec, wanted: Object, seen: SeenDisk, bind_now: bool, new_content: Change | None
) -> DiskPlan:
    if spec.removes:
        return _plan_removal(spec, seen)
    if not _to_delete(seen):
        spare = seen.spare
        if spare and not new_content and not _source_changes(spec, source_of(wanted), spare):
            return replace(_plan_creation(spec, _inheriting(wanted, spare), seen, bind_now), by_spare=True)
        return _plan_creation(spec, wanted, seen, bind_now)
    if is_terminating(seen.claim) or is_terminating(seen.volume):
        raise NotReady(f"the claim or the DataVolume {spec.name} is being deleted; run again once it has gone")

    asked_of_claim = dig(wanted, claim_path(wanted), {})
    fixed = _fixed_changes(asked_of_claim, seen) + _source_changes(spec, source_of(wanted), seen)
    fixed += filter(None, [new_content])
    size_change = _size_change(spec, dig(asked_of_claim, _SIZE), seen)
    cannot_grow = not seen.is_bound or _is_failing(seen)
    if fixed or (size_change and cannot_grow and seen.is_ours_and_empty):
        return _plan_replacement(spec, wanted, seen, bind_now, [*fixed, *filter(None, [size_change])])
    return _plan_update(spec, wanted, seen, bind_now, size_change)


def _existing(seen: SeenDisk) -> list[Object]:
    return [obj for obj in (seen.volume, seen.claim) if obj]


def _to_delete(seen: SeenDisk) -> list[Object]:
    """A DataVolume takes its claim with it; were only the claim deleted, CDI would fill a new one."""
    cascades = seen.volume is not None and owner_uid(seen.claim) == uid_of(seen.volume)
    return [obj for obj in _existing(seen) if not is_terminating(obj) and not (cascades and obj is seen.claim)]


def _plan_removal(spec: DiskSpec, seen: SeenDisk) -> DiskPlan:
    plan = DiskPlan(must_be_gone=_existing(seen))
    plan.delete = [Delete(obj, is_empty=seen.is_ours_and_empty) for obj in _to_delete(seen)]
    if plan.delete:
        plan.action, plan.stages = "delete", ["apply"]
    if plan.must_be_gone and spec.wait:
        plan.stages.append("wait_for_deletion")
    return plan


def lacking_for_creation(spec: DiskSpec, wanted: Object) -> list[Problem]:
    source = source_of(wanted)
    asked_of_claim = dig(wanted, claim_path(wanted), {})
    size = dig(asked_of_claim, _SIZE)
    problems = []
    if size is None and not (is_data_volume(wanted) and source and source.is_clone):
        problems.append(Problem(f"is required to create {spec.name}; write, for example, size: 10Gi", ("size",)))
    if is_data_volume(wanted) and not (source or {"dataSource", "dataSourceRef"} & asked_of_claim.keys()):
        problems.append(
            Problem(f"is required to create {spec.name}; {{blank: true}} is an empty disk", ("cdi_source",))
        )
    has_data = source or {"dataSource", "dataSourceRef", "volumeName"} & asked_of_claim.keys()
    if spec.api is CLAIMS and not has_data and was_filled(spec.resource_definition or {}):
        why = f"is required to create {spec.name}, as the exported claim does not say where its data came from"
        problems.append(Problem(f"{why}; {{pvc: {{name: NAME}}}} clones a claim", ("cdi_source",)))
    return problems


def _plan_creation(spec: DiskSpec, wanted: Object, seen: SeenDisk, bind_now: bool) -> DiskPlan:
    if problems := lacking_for_creation(spec, wanted):
        raise InvalidInput(*problems)

    source = source_of(wanted)
    asked_of_claim = dig(wanted, claim_path(wanted), {})
    size = dig(asked_of_claim, _SIZE)
    described = overlaid(without_source(wanted), {"metadata": {"name": None}, "spec": asked_of_claim})
    changes = list(_changes_of_creation(json.dumps(described), secrets_known()))
    changes += [change("cdi_source", None, redacted(source.shown(), DISK_RULES))] if source else []
    marks = {MANAGED: "true", **({BIND_NOW: "true"} if bind_now and source else {})}
    defaults: Object = {"metadata": {"annotations": marks}}
    if is_data_volume(wanted):
        defaults["spec"] = {claim_path(wanted).removeprefix("spec."): {}}
    else:
        defaults["spec"] = {"accessModes": ["ReadWriteOnce"]}
    manifest = merged({}, overlaid(defaults, wanted), DISK_RULES)
    if spec.api is CLAIMS and source and source.is_clone:
        manifest = through_data_volume(manifest, source)

    obstacle = seen.obstacle(asked_of_claim, source)
    return DiskPlan(
        action="create",
        changes=changes,
        notes=list(filter(None, [size and in_mebibytes(str(size))])),
        stages=["apply", *_waits(spec, source)],
        must_be_gone=_existing(seen),
        create=manifest,
        outcome_notes=list(filter(None, [source.unverified() if source else None])),
        verdict=fault(obstacle) if obstacle else None,
    )


@functools.lru_cache(maxsize=64)
def _changes_of_creation(nameless: str, _secrets_known: object) -> list[Change]:
    """The disks of a fan-out mostly differ only in their names."""
    return differences(None, merged({}, json.loads(nameless), DISK_RULES), _OPTIONS, DISK_RULES)


def _inheriting(wanted: Object, old: SeenDisk) -> Object:
    """What the spec leaves out is left alone, so the new disk has it too."""
    inherited = {key: old.claim_spec.get(key) for key in ("accessModes", "storageClassName", "volumeMode")}
    inherited["resources"] = {"requests": {"storage": _nominal_size(old)}}
    base: Object = {"spec": {claim_path(wanted)[5:]: inherited} if is_data_volume(wanted) else inherited}
    base["metadata"] = {"labels": old.main and dig(without_mark(old.main), "metadata.labels")}
    return overlaid(base, wanted)


def _plan_replacement(spec: DiskSpec, wanted: Object, seen: SeenDisk, bind_now: bool, why: list[Change]) -> DiskPlan:
    if seen.source and not source_of(wanted):
        raise InvalidInput(
            Problem("cannot change in place, and replacing the disk needs its cdi_source too", (why[0].field,))
        )
    around = replace(seen, claim=None, volume=None, events=())
    plan = _plan_creation(spec, _inheriting(wanted, seen), around, bind_now)
    plan.action, plan.changes, plan.by_spare = "replace", why, not seen.is_ours_and_empty
    plan.delete = [Delete(obj, is_empty=seen.is_ours_and_empty, replacement=plan.create) for obj in _to_delete(seen)]
    plan.must_be_gone = _existing(seen)
    keep = (
        "set keep_source: true"
        if why[0].field in ("cdi_source", "content") and len(why) == 1
        else "restore the old value"
    )
    plan.without_consent = (
        f"changing {', '.join(entry.field for entry in why)} replaces the disk and loses its data; "
        f"consent with allow_data_loss, or {keep}"
    )
    if seen.is_ours_and_empty:
        plan.outcome_notes.append("it never held data, so it is made anew")
    return plan


def _plan_update(spec: DiskSpec, wanted: Object, seen: SeenDisk, bind_now: bool, growth: Change | None) -> DiskPlan:
    plan = DiskPlan()
    if (source := source_of(wanted)) and seen.source and (unverified := source.unverified(seen.described_source)):
        plan.notes.append(unverified)
    own = (seen.claim or seen.volume) if spec.api is CLAIMS else seen.main
    for live in _existing(seen):
        asked = without_source(wanted) if live is own else {}
        if live is seen.claim:
            adjustable = {k: v for k, v in dig(wanted, claim_path(wanted), {}).items() if k not in _FIXED_OPTIONS}
            asked = {"metadata": asked.get("metadata", {}), "spec": merged(adjustable, {"resources": None}, DISK_RULES)}
            asked["spec"] |= _newly_settable(dig(wanted, claim_path(wanted), {}), seen)
        if dig(live, "metadata.labels.app") in _CDI_APP_LABELS and dig(asked, "metadata.labels.app"):
            asked = overlaid(asked, {"metadata": {"labels": {"app": dig(live, "metadata.labels.app")}}})
            plan.notes.append("CDI keeps the label app for itself on a claim that it fills")
        desired = merged(live, asked, DISK_RULES)
        plan.changes += differences(live, desired, _OPTIONS, DISK_RULES)
        if growth and live is seen.claim:
            desired = merged(desired, _grown(dig(wanted, f"{claim_path(wanted)}.{_SIZE}"), seen), DISK_RULES)
        if bind_now and seen.is_deferred and seen.source:
            desired = merged(desired, {"metadata": {"annotations": {BIND_NOW: "true"}}}, DISK_RULES)
            plan.changes += [change("bind_immediately", False, True)] if live is own else []
        if desired != live:
            plan.update.append((live, desired))
    if growth:
        _check_can_grow(seen)
        plan.changes.append(growth)

    verdict = disk_verdict(seen, Attempts().after(seen))
    if plan.update:
        plan.action, plan.stages = "update", ["apply"]
        plan.notes += spec.update_notes()
    binds = bind_now and seen.is_deferred
    if growth or binds or not verdict.ready:
        plan.stages += _waits(spec, None if seen.is_filled else seen.source)
    else:
        plan.verdict = verdict
    return plan


def _waits(spec: DiskSpec, source: Source | None) -> list[str]:
    return ["wait_for_bound", *(["wait_for_import"] if source else [])] if spec.wait else []


def _is_failing(seen: SeenDisk) -> bool:
    cannot_start = seen.source and seen.source.certificates in seen.missing_certificates
    return not seen.is_filled and bool(seen.restarts or seen.worker_trouble or cannot_start)


def _newly_settable(asked: Object, seen: SeenDisk) -> Object:
    """A claim takes these two while it has none."""
    unset = (key for key in ("storageClassName", "volumeName") if seen.claim and key not in seen.claim_spec)
    return {key: asked[key] for key in unset if asked.get(key)}


def _fixed_changes(asked: Object, seen: SeenDisk) -> list[Change]:
    changes = []
    for key, option in _FIXED_OPTIONS.items():
        before, after = seen.claim_spec.get(key), asked.get(key)
        if after is None or (after == "" and before is None) or key in _newly_settable(asked, seen):
            continue
        same = (
            sorted(before or []) == sorted(after)
            if key == "accessModes"
            else merged(before, after, DISK_RULES) == before
        )
        if not same:
            changes.append(change(option, before, after))
    return changes


def _source_changes(spec: DiskSpec, wanted: Source | None, seen: SeenDisk) -> list[Change]:
    if wanted is None or (spec.keep_source and not seen.is_ours_and_empty):
        return []
    source = seen.described_source
    if spec.api is CLAIMS and seen.volume and seen.is_filled and wanted == source_of(seen.claim):
        return []  # A DataVolume may name the same source in another way than its claim, as by a DataSource.
    if source is None or (source.is_clone and wanted.is_clone and not seen.volume and spec.api is not CLAIMS):
        # Without its DataVolume a claim may not show where its data came from; a filled one is the disk.
        same = seen.is_filled
    else:
        # A fresh signature or other credentials matter only to an import that the old ones keep failing.
        is_bare_clone = source.is_clone and not seen.volume
        stuck = seen.is_ours_and_empty and _is_failing(seen) and (wanted.details != source.details or is_bare_clone)
        same = wanted.gives_same_data(source) and not stuck
    before, after = (each and redacted(each.shown(), DISK_RULES) for each in (source, wanted))
    return [] if same else [change("cdi_source", before, after)]


def _given_size(seen: SeenDisk) -> str | None:
    """The size as the user last gave it, where that is on record apart from the claim's own request."""
    in_volume = dig(seen.volume, f"{claim_path(seen.volume)}.{_SIZE}") if seen.volume else None
    return annotations_of(seen.claim).get(NOMINAL_SIZE) or in_volume


def _nominal_size(seen: SeenDisk) -> str | None:
    return _given_size(seen) or dig(seen.claim_spec, _SIZE)


def shortfall(wanted: Object, seen: SeenDisk) -> str | None:
    """Until a volume has grown, its claim's request can be lowered again."""
    size, request = dig(wanted, f"{claim_path(wanted)}.{_SIZE}"), dig(seen.claim, f"spec.{_SIZE}")
    is_short = request and (amount(request) or 0) < (amount(size) or 0)
    return f"what was asked for is no longer stored: somebody has lowered its size to {request}" if is_short else None


def _size_change(spec: DiskSpec, size: object, seen: SeenDisk) -> Change | None:
    nominal = _nominal_size(seen)
    wanted, current = amount(size), amount(nominal)
    if wanted is None or current is None or wanted == current:
        return None
    request = amount(dig(seen.claim_spec, _SIZE)) or current
    if spec.api is CLAIMS and wanted == request:
        return None  # The claim's own request, which includes CDI's overhead.
    if wanted > current:
        grown_by_hand = request > current * _MOST_OVERHEAD and request >= wanted
        return None if grown_by_hand else change("size", nominal, size)
    may_be_overhead = spec.api is not CLAIMS and _given_size(seen) is None and current <= wanted * _MOST_OVERHEAD
    if may_be_overhead:
        return None
    if seen.is_ours_and_empty and not seen.is_bound:
        return change("size", nominal, size)
    raise InvalidInput(
        Problem(f"{spec.name} is {nominal}, and a disk cannot shrink to {size}; write {nominal} or more", ("size",))
    )


def _grown(nominal: object, seen: SeenDisk) -> Object:
    """A DataVolume's spec cannot change, so it is the claim that grows, by the overhead that CDI gave it."""
    wanted, before = amount(nominal), amount(_nominal_size(seen))
    request = amount(dig(seen.claim_spec, _SIZE))
    if not (wanted and before and request):
        return {}
    size = nominal
    if before < request <= before * _MOST_OVERHEAD:
        size = f"{math.ceil(wanted * request / before / MEBIBYTE)}Mi"
    noted = seen.volume or NOMINAL_SIZE in annotations_of(seen.claim)
    metadata = {"annotations": {NOMINAL_SIZE: str(nominal)}} if noted else {}
    return {"metadata": metadata, "spec": {"resources": {"requests": {"storage": size}}}}


def _check_can_grow(seen: SeenDisk) -> None:
    if not seen.is_bound:
        raise InvalidInput(Problem("a claim can grow only once it is bound; keep the old size until then", ("size",)))
    storage_class = seen.storage_class(seen.claim_spec)
    if storage_class and not storage_class.get("allowVolumeExpansion"):
        name = storage_class["metadata"]["name"]
        raise InvalidInput(
            Problem(f"the storage class {name} does not let volumes grow; clone into a larger disk instead", ("size",))
        )
