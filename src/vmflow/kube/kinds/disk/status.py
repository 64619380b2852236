"""How a disk is doing, judged from what was observed. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from vmflow.core.marks import MANAGED, SPARE_FOR
from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.kube.causes.choosing import REPEATEDLY, TWICE, Related
from vmflow.kube.causes.statuses import bad_conditions, is_trouble
from vmflow.kube.diff.quantity import amount
from vmflow.kube.effects.mounts import RESTORE_MARK
from vmflow.kube.effects.prerequisites import is_default_class
from vmflow.kube.kinds.disk.manifest import (
    BIND_NOW,
    CDI,
    SELECTED_NODE,
    Source,
    as_described,
    claim_path,
    source_of,
    spare_name,
)
from vmflow.kube.objects import (
    Object,
    annotations_of,
    condition,
    dig,
    explain,
    holds,
    is_terminating,
)

DEFERRED = Verdict(
    "ready",
    "deferred: its storage class binds and fills it only when a VM first uses it",
    remedy="start such a VM, or set bind_immediately: true",
)
AWAITS_CONSUMER = Verdict("ready", "deferred: its storage class binds it only when a VM first uses it")
AWAITS_UPLOAD = Verdict("ready", "ready to receive an upload; it holds no image yet")
AWAITS_MOUNT = Verdict(
    "ready", "the volume has grown, and its filesystem has not", remedy="that follows when a VM next mounts it"
)

FILL_TIMEOUT = 1800
MOST_RESTARTS = 3

_CLONE_PHASE = "cdi.kubevirt.io/clonePhase"
_OF_FILLING = ("Clone", "Import", "Upload", "Populator", "Prime", "Incompatible", "Quota")


@dataclass(frozen=True)
class SeenDisk:
    claim: Object | None = None
    volume: Object | None = None
    """The DataVolume."""
    classes: Mapping[str, Object] | None = None
    """The storage classes; None where they were not needed, or may not be read."""
    events: Sequence[Object] = ()
    """The events of the claim, where the storage classes may not be read."""
    source_is_missing: bool = False
    source_is_being_filled: bool = False
    missing_certificates: frozenset[str] = frozenset()
    """The ConfigMaps that its source, or the one that is wanted, names in vain."""
    is_mounted: bool = False
    """By something that runs. Only looked into while its filesystem is yet to grow."""
    spare: "SeenDisk | None" = None
    """What an unfinished replacement has left."""

    @property
    def main(self) -> Object | None:
        return self.volume or self.claim

    @cached_property
    def source(self) -> Source | None:
        return source_of(self.main)

    @cached_property
    def described_source(self) -> Source | None:
        """Where its data came from, if it came by way of a spare too."""
        return source_of(self.main and as_described(self.main))

    @property
    def claim_spec(self) -> Object:
        obj = self.claim or self.volume
        spec: Object = dig(obj, claim_path(obj), {}) if obj else {}
        return spec

    @property
    def is_bound(self) -> bool:
        return bool(dig(self.claim, "status.phase") == "Bound")

    @property
    def is_filled(self) -> bool:
        if self.volume:
            return bool(dig(self.volume, "status.phase") == "Succeeded")
        notes = annotations_of(self.claim)
        if notes.get(_CLONE_PHASE) == "Succeeded" or self.is_restored:
            return True
        copied = not (self.source and self.source.is_clone) or notes.get("k8s.io/CloneOf") == "true"
        return f"{CDI}populatedFor" in notes or (notes.get(f"{CDI}pod.phase") == "Succeeded" and copied)

    @property
    def is_restored(self) -> bool:
        """Its data comes from a snapshot, and it has lost all that CDI had noted on it."""
        return RESTORE_MARK in annotations_of(self.claim)

    @property
    def is_being_filled(self) -> bool:
        """A populator leaves no source on its claim."""
        is_populated = annotations_of(self.claim).get(f"{CDI}usePopulator") == "true"
        return (self.source is not None or is_populated) and not self.is_filled

    @property
    def has_begun(self) -> bool:
        """The pod that fills it has started, or is done."""
        is_running = annotations_of(self.claim).get(f"{CDI}pod.phase") == "Running"
        return self.is_filled or is_running or dig(self.volume, "status.phase", "").endswith("InProgress")

    @property
    def is_ours_and_empty(self) -> bool:
        """vmflow made it, and no data ever reached it."""
        ever_filled = self.is_filled or replace(self, volume=None).is_filled
        unused = not ever_filled if self.source else not dig(self.claim, "spec.volumeName")
        had_data = dig(self.claim, "status.phase") == "Lost" or RESTORE_MARK in annotations_of(self.main)
        return MANAGED in annotations_of(self.main) and unused and not had_data

    @property
    def restarts(self) -> int:
        return int(dig(self.volume, "status.restartCount") or annotations_of(self.claim).get(f"{CDI}pod.restarts", 0))

    @property
    def worker_trouble(self) -> Object:
        """The reason and message of the pod that fills the disk, if it is in trouble right now."""
        notes = annotations_of(self.claim)
        running = condition(self.volume, "Running")
        states = [running] * (running.get("status") == "False") + [
            {part: notes.get(f"{CDI}condition.{pod}.{part}") for part in ("reason", "message")}
            for pod in ("running", "source.running")
            # A cloner that keeps crashing is still said to run.
            if notes.get(f"{CDI}condition.{pod}") == "false" or (pod != "running" and not self.is_filled)
        ]
        if notes.get(f"{CDI}pod.schedulable") == "false":
            states.append({"reason": "Unschedulable", "message": "the importer fits on no node"})
        return next(filter(is_trouble, states), {})

    @property
    def awaits_its_node(self) -> bool:
        return holds(self.claim, "FileSystemResizePending")

    @property
    def is_deferred(self) -> bool:
        asked = {BIND_NOW, SELECTED_NODE}
        if self.is_bound or asked & {*annotations_of(self.claim), *annotations_of(self.volume)}:
            return False
        if self.volume:
            return dig(self.volume, "status.phase") in ("WaitForFirstConsumer", "PendingPopulation")
        if self.claim_spec.get("volumeName"):
            return False
        if storage_class := self.storage_class(self.claim_spec):
            return bool(storage_class.get("volumeBindingMode") == "WaitForFirstConsumer")
        return any(event.get("reason") == "WaitForFirstConsumer" for event in self.events)

    def related(self, label: str = "") -> Related:
        notes = annotations_of(self.claim)
        sending = notes.get(f"{CDI}condition.source.running")
        outlived = _OF_FILLING if self.is_filled else ("InUse",) * (sending == "true" or self.source_is_being_filled)
        is_at_work = not self.is_filled and (self.has_begun or dig(self.volume, "status.phase") == "UploadReady")
        progress = sending, notes.get(_CLONE_PHASE), notes.get(f"{CDI}populator.progress")
        objects = [each for each in (self.volume, self.claim) if each]
        return Related(objects, REPEATEDLY if is_at_work else TWICE, outlived, progress, label)

    def storage_class(self, claim_spec: Object) -> Object | None:
        classes = self.classes or {}
        if (name := claim_spec.get("storageClassName")) is not None:
            return classes.get(name)
        defaults = (c for c in classes.values() if is_default_class(c))
        return next(defaults, None)

    def obstacle(self, claim_spec: Object, source: Source | None) -> str | None:
        """What the disk needs, and the cluster does not have."""
        if self.source_is_missing and source:
            noun = "claim" if source.kind == "pvc" else "DataSource"
            return f"the clone's source, {noun} {source.place}, does not exist"
        if source and source.certificates in self.missing_certificates:
            return f"the certConfigMap {source.certificates} does not exist"
        name = claim_spec.get("storageClassName")
        if self.classes is None or self.is_bound or name == "" or claim_spec.get("volumeName"):
            return None
        if self.storage_class(claim_spec):
            return None
        choices = f"; the cluster has {', '.join(sorted(self.classes))}" if self.classes else ""
        if name is None:
            return f"there is no default storage class, so set storage_class_name{choices}"
        return f"the storage class {name} does not exist{choices}"


def seen_in(claims: Mapping[str, Object], volumes: Mapping[str, Object], name: str) -> SeenDisk:
    spare = SeenDisk(claims.get(spare_name(name)), volumes.get(spare_name(name)))
    is_spare = annotations_of(spare.main).get(SPARE_FOR) == name and not is_terminating(spare.main)
    return SeenDisk(claims.get(name), volumes.get(name), spare=spare if is_spare else None)


@dataclass(frozen=True)
class Attempts:
    """What one wait has seen of the importer. CDI retries for ever, and blanks the message on each new attempt."""

    restarts_before: int | None = None
    last_error: str = ""

    def after(self, disk: SeenDisk) -> "Attempts":
        # A claim made anew counts from zero again.
        before = disk.restarts if self.restarts_before is None else min(self.restarts_before, disk.restarts)
        return Attempts(before, disk.worker_trouble.get("message") or self.last_error)


def disk_verdict(disk: SeenDisk, attempts: Attempts) -> Verdict:
    """Ready means filled, and bound at its full size; or as far as a disk can get without a VM or an upload."""
    if disk.main is None or is_terminating(disk.main):
        return failed("somebody deleted it")
    if dig(disk.claim, "status.phase") == "Lost":
        return failed("its volume is lost")
    if disk.is_filled and disk.claim is None:
        had_claim = dig(disk.volume, "status.claimName")
        return waiting("its claim is missing, until CDI makes it again") if had_claim else READY
    if disk.is_bound and (disk.is_filled or not (disk.source or disk.volume)):
        return _size_verdict(disk)
    return _trouble(disk, attempts) or _progress(disk)


def bound_verdict(disk: SeenDisk, attempts: Attempts) -> Verdict:
    """With a populator the claim binds only at the very end, so filling that has begun counts as bound."""
    verdict = disk_verdict(disk, attempts)
    phase = dig(disk.volume, "status.phase", "")
    begun = disk.is_bound or phase.endswith(("InProgress", "Ready"))
    return READY if begun and disk.source and not disk.is_filled and verdict.state in ("waiting", "fault") else verdict


def _size_verdict(disk: SeenDisk) -> Verdict:
    asked, capacity = dig(disk.claim, "spec.resources.requests.storage"), dig(disk.claim, "status.capacity.storage")
    if (amount(capacity) or 0) >= (amount(asked) or 0):
        return READY
    if disk.awaits_its_node:
        return waiting("the volume has grown; its node is growing the filesystem") if disk.is_mounted else AWAITS_MOUNT
    if error := next(bad_conditions(disk.claim), None):
        return fault(f"cannot grow: {error}")
    return waiting(f"growing to {asked}")


def _trouble(disk: SeenDisk, attempts: Attempts) -> Verdict | None:
    worker = disk.worker_trouble
    message = worker.get("message") or attempts.last_error
    if worker.get("reason") == "ChecksumError":
        return failed(f"{message or 'the checksum does not match'}; correct the checksum or the URL")
    if annotations_of(disk.claim).get(f"{CDI}import.fatalError") == "true":
        return failed(explain(worker) or message or "CDI has given up on the import")
    if "too small to contain image" in message:
        size = dig(disk.main, f"{claim_path(disk.main or {})}.resources.requests.storage")
        return failed(f"{message}; raise size above {size}")
    if _is_clone_without_token(disk):
        return failed("CDI never fills a bare claim from another namespace; delete the claim, and run again")
    if (restarts := disk.restarts - (attempts.restarts_before or 0)) >= MOST_RESTARTS:
        return failed(f"the importer failed {restarts} times: {message or 'it gave no message'}")
    if worker:
        return fault(explain(worker))
    if obstacle := disk.obstacle(disk.claim_spec, disk.source):
        return fault(obstacle)
    bound = condition(disk.volume, "Bound")
    if bound.get("reason") == "ClaimLost":
        return failed("its volume is lost")
    for entry in (bound, condition(disk.volume, "Ready")):
        if entry.get("status") != "True" and is_trouble(entry):
            return fault(explain(entry))
    if dig(disk.volume, "status.phase") == "Failed":
        causes = [explain(entry) for entry in dig(disk.volume, "status.conditions", []) if entry.get("message")]
        return fault("; ".join(["CDI marked it Failed", *causes]))
    return next(map(fault, bad_conditions(disk.volume)), None)


def _is_clone_without_token(disk: SeenDisk) -> bool:
    if disk.volume or disk.is_filled or not (disk.source and disk.source.kind == "pvc"):
        return False
    is_local = disk.source.place.startswith(f"{dig(disk.claim, 'metadata.namespace')}/")
    return not is_local and f"{CDI}clone.token" not in annotations_of(disk.claim)


def _progress(disk: SeenDisk) -> Verdict:
    if disk.is_deferred:
        return DEFERRED if disk.source and disk.source.kind != "blank" else AWAITS_CONSUMER
    notes = annotations_of(disk.claim)
    phase = dig(disk.volume, "status.phase")
    if disk.source and disk.source.kind == "upload":
        listening = phase == "UploadReady" if disk.volume else notes.get(f"{CDI}pod.ready") == "true"
        if listening:
            return AWAITS_UPLOAD
    if disk.source and disk.source_is_being_filled:
        return waiting(f"its source, claim {disk.source.place}, is still being filled")
    if disk.volume:
        percent = dig(disk.volume, "status.progress", "").removesuffix("%")
        return waiting(phase or "waiting for CDI", float(percent) if percent.replace(".", "", 1).isdecimal() else None)
    if worker_phase := notes.get(f"{CDI}pod.phase"):
        return waiting(f"being filled; CDI's pod is {worker_phase}")
    return waiting("bound, and waiting for CDI to fill it" if disk.is_bound else "waiting for a volume")
