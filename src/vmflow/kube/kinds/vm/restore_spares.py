"""The old disks go last in a restore too.

KubeVirt deletes a claim before it makes the new one, and on some storage a snapshot does not outlive its volume. So
each disk is first restored into a spare claim. That stays until the real one is bound, and is cloned if it never is.
"""

from typing import Any

from vmflow.core.errors import NotReady, PlatformError, WaitTimeout
from vmflow.core.marks import MANAGED, RESTORING, SPARE_FOR
from vmflow.core.waiting import READY, Verdict, failed, waiting
from vmflow.kube.causes.choosing import Related
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.diff.quantity import amount
from vmflow.kube.effects.mounts import RESTORE_MARK
from vmflow.kube.effects.writes import Delete
from vmflow.kube.kinds.disk.manifest import CDI, beside, spare_name
from vmflow.kube.objects import (
    CLAIMS,
    DATA_VOLUMES,
    VMS,
    VOLUME_SNAPSHOTS,
    Object,
    annotations_of,
    dig,
    is_terminating,
    name_of,
    uid_of,
)
from vmflow.kube.resource import KubeResource

_OF_THE_OLD_VOLUME = ("pv.kubernetes.io", "volume.", "cdi.kubevirt.io", "k8s.io/Clone")


class RestoreSpares:
    def __init__(self, step: KubeResource[Any], namespace: str, vm: str) -> None:
        self.content: Object | None = None
        """Of the snapshot."""
        self._step = step
        self._cluster = step.session
        self._namespace = namespace
        self._vm = vm
        self._claims = step.session.store(CLAIMS, namespace)

    async def make(self) -> None:
        """One for each disk that the restore will delete. It returns once they are bound."""
        backups = self._backups
        for disk, spare in (await self._existing()).items():
            if dig(spare, "spec.dataSource.name") != dig(backups.get(disk), "volumeSnapshotName"):
                await self._settle(disk, spare)
        for disk, backup in backups.items():
            if _is_bound(old := self._claims.get(disk)) and disk not in await self._existing():
                await self._step.create(CLAIMS, await self._manifest(disk, backup, old))
        for disk, spare in (await self._existing()).items():
            await self._until_bound(name_of(spare), f"the snapshot's copy of the disk {disk}")

    async def can_take_over(self, restore: Object | None) -> bool:
        """Whether KubeVirt has deleted all the old claims, and has made new ones that do not bind."""
        spares = await self._existing()
        claims = {disk: self._claims.get(disk) for disk in self._backups}
        are_new = all(
            restore and annotations_of(each).get(RESTORE_MARK) == name_of(restore) for each in claims.values()
        )
        stuck = [disk for disk, claim in claims.items() if not _is_bound(claim)]
        return are_new and bool(stuck) and all(_is_bound(spares.get(disk)) for disk in stuck)

    async def settle(self, *, is_stuck: bool = False) -> None:
        """See to it that each disk that has a spare is bound, and then delete the spare."""
        for disk, spare in (await self._existing()).items():
            await self._settle(disk, spare, is_stuck=is_stuck)

    async def _settle(self, disk: str, spare: Object, *, is_stuck: bool = False) -> None:
        step = self._step
        claim = await self._cluster.fresh(CLAIMS, self._namespace, disk)
        is_from_snapshot = dig(claim, "spec.dataSource.kind") == VOLUME_SNAPSHOTS.kind
        if claim and is_from_snapshot and not _is_bound(claim) and (is_stuck or not await self._binds(claim, spare)):
            vm = await self._cluster.cached(VMS, self._namespace, self._vm)
            await step.delete(CLAIMS, Delete(claim, is_spare=True, on_behalf_of=uid_of(vm)))
            await step.watch.until_gone(CLAIMS, claim)
            claim = None
        if claim and is_terminating(claim):
            await step.watch.until_gone(CLAIMS, claim)
            claim = None
        if claim is None and _is_bound(spare):
            claim = await step.create(CLAIMS, await self._clone(disk, spare))
            step.notes.append(
                f"the disk {disk} was restored from a copy, since the storage could not make it from the snapshot once "
                "the old one was gone; the VM's snapshots may have gone with that, so take a new one"
            )
        if claim:
            await self._until_bound(disk, f"disk {disk}, whose data is safe in {name_of(spare)}")
        await step.delete(CLAIMS, Delete(spare, is_spare=True))
        await step.watch.until_gone(CLAIMS, spare)

    async def _binds(self, claim: Object, spare: Object) -> bool:
        if beside(spare) and not beside(claim):
            desired = overlaid(claim, {"metadata": {"annotations": beside(spare)}})
            await self._step.update(CLAIMS, claim, desired, only_if_unchanged=False)
        try:
            await self._until_bound(name_of(claim), f"disk {name_of(claim)}")
        except WaitTimeout:
            raise
        except NotReady:
            return False
        return True

    async def _until_bound(self, name: str, what: str) -> None:
        async def check() -> Verdict:
            if (claim := await self._cluster.cached(CLAIMS, self._namespace, name)) is None or is_terminating(claim):
                return failed(f"{what}: somebody deleted it")
            return READY if _is_bound(claim) else waiting(f"{what}: waiting for a volume")

        def related() -> list[Related]:
            return [Related([claim], label=f"{what}: ")] if (claim := self._claims.get(name)) else []

        await self._step.watch.until(check, [(self._claims, name)], related)

    @property
    def _backups(self) -> dict[str, Object]:
        return {name_of(each["persistentVolumeClaim"]): each for each in dig(self.content, "spec.volumeBackups", [])}

    async def _existing(self) -> dict[str, Object]:
        await self._claims.sync()
        spares = self._claims.under(_being_restored, self._vm)
        return {annotations_of(each)[SPARE_FOR]: each for each in spares if not is_terminating(each)}

    async def _manifest(self, disk: str, backup: Object, old: Object | None) -> Object:
        name = backup["volumeSnapshotName"]
        source = {"apiGroup": VOLUME_SNAPSHOTS.group, "kind": VOLUME_SNAPSHOTS.kind, "name": name}
        marks = {MANAGED: "true", SPARE_FOR: disk, RESTORING: self._vm, **beside(old)}
        claim = self._claim(
            spare_name(disk, "restored"), backup["persistentVolumeClaim"], source, {"annotations": marks}
        )
        try:
            size = dig(await self._cluster.read(VOLUME_SNAPSHOTS.path(self._namespace, name)), "status.restoreSize")
        except PlatformError as error:
            if error.status != 403:
                raise
            return claim
        is_larger = (amount(size) or 0) > (amount(dig(claim, "spec.resources.requests.storage")) or 0)
        return overlaid(claim, {"spec": {"resources": {"requests": {"storage": size}}}}) if is_larger else claim

    async def _clone(self, disk: str, spare: Object) -> Object:
        """As KubeVirt would have made it, so that a DataVolume takes it for its own and imports nothing."""
        then = dig(self._backups.get(disk), "persistentVolumeClaim")
        notes = {key: value for key, value in annotations_of(then).items() if not key.startswith(_OF_THE_OLD_VOLUME)}
        notes |= {RESTORE_MARK: name_of(spare), **beside(spare)}
        if await self._cluster.fresh(DATA_VOLUMES, self._namespace, disk):
            notes[f"{CDI}populatedFor"] = disk
        source = {"kind": CLAIMS.kind, "name": name_of(spare)}
        return self._claim(disk, spare, source, {"annotations": notes, "labels": dig(then, "metadata.labels", {})})

    def _claim(self, name: str, like: Object, source: Object, metadata: Object) -> Object:
        alike = ("accessModes", "resources", "storageClassName", "volumeMode")
        return {
            "apiVersion": CLAIMS.version,
            "kind": CLAIMS.kind,
            "metadata": {"name": name, "namespace": self._namespace, **metadata},
            "spec": {**{key: like["spec"][key] for key in alike if key in like["spec"]}, "dataSource": source},
        }


def _is_bound(claim: Object | None) -> bool:
    return dig(claim, "status.phase") == "Bound" and not is_terminating(claim)


def _being_restored(claim: Object) -> list[str]:
    notes = annotations_of(claim)
    return [notes[RESTORING]] if RESTORING in notes and SPARE_FOR in notes else []
