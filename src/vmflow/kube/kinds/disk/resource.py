"""`kubevirt_pvc` and `kubevirt_dv`. A disk is a claim, with or without a DataVolume, whichever kind names it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, cast

from vmflow.core.effects import Ownership
from vmflow.core.errors import NotReady, PlatformError
from vmflow.core.listing import LiveObject, Search
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Kept
from vmflow.core.result import Change, change
from vmflow.core.retry import request_delay, retry
from vmflow.core.waiting import READY, Verdict, failed, fault
from vmflow.kube import quotas
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.dry_runs import is_over_quota, under_another_name
from vmflow.kube.api.store import EVERYTHING, Store
from vmflow.kube.diff.quantity import amount
from vmflow.kube.effects.dependents import Dependents
from vmflow.kube.effects.mounts import claims_mounted_by
from vmflow.kube.effects.writes import Create, Delete, Update
from vmflow.kube.kinds.disk.export import disk_options, found_disk
from vmflow.kube.kinds.disk.manifest import (
    Source,
    api_of,
    build_disk,
    claim_path,
    disk_ref,
    source_of,
    source_uses,
    spare_name,
    without_source,
)
from vmflow.kube.kinds.disk.needs import add_disk_needs, add_use_needs
from vmflow.kube.kinds.disk.plan import DiskPlan, lacking_for_creation, plan_disk, shortfall
from vmflow.kube.kinds.disk.rules import DISK_RULES
from vmflow.kube.kinds.disk.sources import with_certificates, with_origin
from vmflow.kube.kinds.disk.spare import Spare
from vmflow.kube.kinds.disk.spec import DiskSpec, KubevirtDvSpec, KubevirtPvcSpec, PvcSource
from vmflow.kube.kinds.disk.status import (
    AWAITS_CONSUMER,
    DEFERRED,
    FILL_TIMEOUT,
    Attempts,
    SeenDisk,
    bound_verdict,
    disk_verdict,
    seen_in,
)
from vmflow.kube.kinds.disk.upload_plan import SeenUpload, observe_upload, plan_upload
from vmflow.kube.listing import listed
from vmflow.kube.needs import READ, Needs
from vmflow.kube.objects import (
    CLAIMS,
    DATA_VOLUMES,
    EVENTS,
    PODS,
    STORAGE_CLASSES,
    VMIS,
    Api,
    Object,
    dig,
    is_terminating,
    name_of,
    namespace_of,
    owner_uid,
    uid_of,
)
from vmflow.kube.ownership import only_marks
from vmflow.kube.references import uses_in
from vmflow.kube.resource import IDENTITY_OUTPUTS, KubeMemory, KubeResource, could_not_create, identity_outputs

_QUOTA_ATTEMPTS = 8


@dataclass(kw_only=True)
class DiskMemory(KubeMemory):
    attempts: Attempts = field(default_factory=Attempts)
    replaced: Object | None = None
    """The marks of the disk that was deleted, for the new one to bear."""


class Disk(KubeResource[DiskSpec]):
    memory_type = DiskMemory
    keeps_record = True
    stages = ("apply", "wait_for_bound", "upload", "wait_for_import", "wait_for_deletion")
    read_only_stages = frozenset({"wait_for_bound", "wait_for_import", "wait_for_deletion"})
    output_names = IDENTITY_OUTPUTS | {"phase", "capacity"}

    rewrites_can_lapse = False  # Asking again would mean replacing the disk.

    plan: DiskPlan
    seen = SeenDisk()
    memory: DiskMemory
    _upload: SeenUpload | None = None
    _content: str | None = None
    """The digest of the file to upload."""
    _ownership: Ownership | None = None

    @classmethod
    def ref(cls, spec: DiskSpec) -> Ref:
        return disk_ref(spec.namespace, spec.name)

    @classmethod
    def uses(cls, spec: DiskSpec) -> list[Use]:
        manifest = build_disk(spec)
        return [*super().uses(spec), *source_uses(source_of(manifest)), *uses_in(manifest, spec.namespace)]

    @classmethod
    def also_makes(cls, spec: DiskSpec) -> list[Ref]:
        return [disk_ref(spec.namespace, spare_name(spec.name))]

    @classmethod
    async def find(cls, session: Cluster, search: Search) -> list[LiveObject]:
        objects = await listed(session, cast(DiskSpec, cls.spec_type).api, search, must_answer=search.must_see_all)
        return [found_disk(cls.kind, obj) for obj in objects]

    @classmethod
    def removal(cls, found: LiveObject, *, allow_data_loss: bool) -> DiskSpec | Kept:
        if not allow_data_loss:
            return Kept("the disk is kept; destroying it takes --allow-data-loss")
        return super().removal(found, allow_data_loss=True)

    @classmethod
    async def exported(cls, session: Cluster, found: LiveObject) -> dict[str, Any]:
        disk = found.record
        return disk_options(disk, await session.cached(CLAIMS, namespace_of(disk), name_of(disk)))

    def as_found(self) -> LiveObject | None:
        return found_disk(self.kind, self.seen.main) if self.seen.main else None

    @classmethod
    def for_destroy(cls, spec: DiskSpec, unknown: Collection[str] = ()) -> DiskSpec | Kept:
        # A DataVolume whose source is unknown may be a clone, which needs no size.
        excused = {*unknown, *(["size"] if spec.api is DATA_VOLUMES and "cdi_source" in unknown else [])}
        if could_not_create(lacking_for_creation(spec, build_disk(spec)), excused):
            return Kept("left alone: this step only adjusts a disk that was made elsewhere")
        if not spec.allow_data_loss:
            return Kept(f"the disk {cls.ref(spec)} is kept if it exists; destroying it takes --allow-data-loss")
        return spec.model_copy(update={"state": "absent", "wait": True})

    @classmethod
    def add_needs(cls, spec: DiskSpec, needs: Needs) -> None:
        super().add_needs(spec, needs)
        needs.allow("plan", CLAIMS, spec.namespace, *READ)
        if spec.removes or cls.could_create(spec):
            add_use_needs(spec.namespace, needs)
        if not spec.removes:
            add_disk_needs(build_disk(spec), spec.namespace, needs)
        if spec.cdi_source and spec.cdi_source.pvc and not spec.removes:
            needs.use(DATA_VOLUMES, spec.namespace)
            needs.allow("apply", DATA_VOLUMES, spec.namespace, "create")

    @cached_property
    def manifest(self) -> Object:
        return build_disk(self.spec)

    @cached_property
    def source(self) -> Source | None:
        return source_of(self.manifest)

    @property
    def default_timeout(self) -> float:
        return FILL_TIMEOUT if (self.source or self.seen.source) and not self.spec.removes else super().default_timeout

    async def observe(self) -> None:
        await self.begin_observing()
        self.seen = await self._look()
        if self.spec.cdi_source and not self.spec.removes:
            self._upload = await observe_upload(self.spec.cdi_source.upload, self.session)
            # Reading an image takes time, and only a named pipeline's record could hold its digest.
            if self._upload and self.gate.authority.owner:
                self._content = await self._upload.digest()
        main, self._ownership = self.seen.main, None
        if main and owner_uid(main):
            around = Dependents(self.session, self.spec.namespace, fresh=False)
            self._ownership = await around.ownership(main, self.gate.authority.owner)

    def ownership(self) -> Ownership | None:
        """A disk that this pipeline's VM owns is nobody else's, and needs no mark of its own."""
        return Ownership() if self._ownership and self._ownership.is_ours else super().ownership()

    @property
    def _new_content(self) -> Change | None:
        seen = self.seen if self.seen.main else self.seen.spare
        if not (seen and seen.is_filled and self._upload and self._content) or self.spec.keep_source:
            return None
        differs = self.marking.record_on(seen.main).differing({"content": self._content})
        return change("content", "another file", str(self._upload.path)) if differs else None

    def decide(self) -> DiskPlan:
        # KubeVirt holds a VM back for a DataVolume, but would boot from a bare claim that is still being filled.
        fills_for_dependant = bool(self.used_as) and self.spec.api is CLAIMS
        uploads = bool(self.source and self.source.kind == "upload")
        bind_now = self.spec.bind_immediately or "clone" in self.used_as or fills_for_dependant or uploads
        plan = plan_disk(self.spec, self._as_stored, self.seen, bind_now=bind_now, new_content=self._new_content)
        plan = plan_upload(plan, self.seen, self._upload) if self._upload else plan
        self.marking.made_with = {"content": self._content} if self._content and "upload" in plan.stages else {}
        return plan

    def said(self) -> Object | None:
        """Its spec cannot change, and its source is no annotation to take away."""
        return None if self.spec.removes else {"metadata": without_source(self.manifest)["metadata"]}

    def observed(self) -> tuple[Api, Object] | None:
        return (api_of(main), main) if (main := self.seen.main) and not is_terminating(main) else None

    def uids(self) -> list[str]:
        return [part["metadata"]["uid"] for part in (self.seen.volume, self.seen.claim) if part]

    @property
    def _as_stored(self) -> Object:
        live = self.seen.claim if self.spec.api is CLAIMS else self.seen.volume
        return self.to_store(self.manifest, live)

    def asked(self, live: Object) -> Object | None:
        """Its spec cannot change. CDI writes to a claim's annotations and to its label `app`."""
        labels = {key: value for key, value in dig(self.manifest, "metadata.labels", {}).items() if key != "app"}
        return {"metadata": {"labels": labels}} if labels and api_of(live) is self.spec.api else None

    def dry_run_writes(self) -> Iterator[tuple[Api, Create | Update]]:
        plan = self.plan
        if plan.create and plan.verdict is None:
            yield api_of(plan.create), Create(under_another_name(plan.create) if plan.must_be_gone else plan.create)
        yield from ((api_of(live), Update(live, desired)) for live, desired in plan.update)

    async def dry_run_plan(self) -> None:
        try:
            await super().dry_run_plan()
        except PlatformError as error:
            if not (self.plan.by_spare and is_over_quota(error)):
                raise
            self.plan.blocked = (
                f"the disk is kept until the new one is filled, and the quota has no room for both ({error}); "
                "raise it, or delete the disk first with state: absent"
            )

    def quota_uses(self) -> list[quotas.Use]:
        """An empty disk that is made anew gives its own share back."""
        plan = self.plan
        return quotas.uses_of_disk(plan.create) if plan.create and (not plan.must_be_gone or plan.by_spare) else []

    def planned_writes(self) -> list[Delete]:
        return self.plan.delete

    def outputs(self) -> dict[str, Any]:
        live = (self.seen.claim or self.seen.volume) if self.spec.api is CLAIMS else self.seen.main
        status = {"phase": dig(live, "status.phase"), "capacity": dig(self.seen.claim, "status.capacity.storage")}
        return identity_outputs(self.spec.name, self.spec.namespace, live, DISK_RULES) | (status if live else {})

    async def reread(self) -> None:
        may_have_spare = self.seen.spare or self.reported_plan.action == "replace"
        for name in (self.spec.name, *([spare_name(self.spec.name)] if may_have_spare else [])):
            await self.session.fresh(CLAIMS, self.spec.namespace, name)
            if await self._store(DATA_VOLUMES).sync_if_allowed(name):
                await self.session.fresh(DATA_VOLUMES, self.spec.namespace, name)

    async def write(self) -> None:
        plan, spare = self.plan, spare_of(self, self.spec.name)
        manifest = plan.create
        if manifest and plan.by_spare:
            manifest = await spare.fill(manifest, self.spec.cdi_source)
        if plan.delete:
            self.memory.replaced = self.seen.main and only_marks(self.seen.main)
        for deletion in plan.delete:
            await self.delete(api_of(deletion.live), deletion)
        if manifest:
            await self._wait_until_old_gone()
            await self._wait_for_data_source()
            await self._create(manifest)
            self.memory.attempts = Attempts(restarts_before=0)
        for live, desired in plan.update:
            await self.update(api_of(live), live, desired, force=self.spec.force, is_final=live is self.seen.main)
        if plan.by_spare or self.seen.spare:
            await (spare.discard() if self.spec.removes else spare.finish())
        self.seen = await self._look()

    async def wait_for_bound(self) -> None:
        await self._wait_for(bound_verdict)

    async def upload(self) -> None:
        if self._upload and "upload" in self.plan.stages:
            # Imported here so that validating a file does not load an HTTP library.
            from vmflow.kube.kinds.disk.upload import Upload

            await Upload(self, self._upload, self._wait_for).run()

    async def wait_for_import(self) -> None:
        if not (self.verdict == READY and self.seen.is_filled):  # It may have been filled by the time it was bound.
            await self._wait_for(disk_verdict)

    async def wait_for_deletion(self) -> None:
        if self.spec.removes:
            await self._wait_until_old_gone()
            self.seen = SeenDisk()

    async def refresh(self) -> bool:
        if (self.verdict or self.plan.verdict) not in (DEFERRED, AWAITS_CONSUMER):
            return False
        await self.reread()
        self.seen = await self._look()
        if self.seen.is_deferred:
            return False
        self.verdict = READY
        return True

    async def _create(self, manifest: Object) -> None:
        """A quota takes a moment to give back the share of a disk that has just gone."""
        await retry(
            lambda: self.create(api_of(manifest), manifest, replacing=self.memory.replaced),
            on=PlatformError,
            when=is_over_quota,
            delay=lambda _, pauses: request_delay(pauses),
            attempts=_QUOTA_ATTEMPTS if self.plan.must_be_gone else 1,
        )

    async def _wait_for_data_source(self) -> None:
        """CDI refuses a DataVolume whose DataSource is missing, where it would wait for a missing claim."""

        async def check() -> Verdict:
            obstacle = (await with_origin(self.session, SeenDisk(), self.source)).obstacle({}, self.source)
            return fault(obstacle) if obstacle else READY

        if self.seen.source_is_missing and self.source and self.source.kind == "data_source":
            await self.waiter.until(check)

    async def _wait_until_old_gone(self) -> None:
        for obj in self.plan.must_be_gone:
            await self.watch.until_gone(api_of(obj), obj)

    async def _wait_for(self, judge: Callable[[SeenDisk, Attempts], Verdict]) -> SeenDisk:
        if self.spec.removes:
            return self.seen
        if self.seen.main is None:
            raise NotReady(f"{self.label} does not exist; apply it first")
        uid = uid_of(self.seen.main)

        async def check() -> Verdict:
            self.seen = await self._look()
            if self.seen.main and uid not in (uid_of(self.seen.volume), uid_of(self.seen.claim)):
                return failed("somebody replaced it")
            if self.wrote and self.plan.update and (short := shortfall(self._as_stored, self.seen)):
                return failed(short)
            self.memory.attempts = self.memory.attempts.after(self.seen)
            verdict = judge(self.seen, self.memory.attempts)
            return (verdict.ready and await self.undone()) or verdict

        triggers = [(self._store(api), self.spec.name) for api in (CLAIMS, DATA_VOLUMES)]
        triggers.append((self.session.store(STORAGE_CLASSES), EVERYTHING))
        triggers.append((self._store(EVENTS), self.spec.name))
        for use in source_uses(self.source):
            triggers.append((self.session.store(CLAIMS, use.ref.scope), use.ref.name))
        self.verdict = await self.watch.until(check, triggers, lambda: [self.seen.related()])
        return self.seen

    async def _look(self) -> SeenDisk:
        claims, volumes = self._store(CLAIMS), self._store(DATA_VOLUMES)
        names = self.spec.name, spare_name(self.spec.name)
        if self.spec.api is DATA_VOLUMES:
            await volumes.sync(*names)
        await claims.sync(*names)
        if self.spec.api is CLAIMS:
            await self._sync_volumes_for_claim()
        seen = seen_in(claims.objects, volumes.objects, self.spec.name)
        if seen.awaits_its_node:
            seen = replace(seen, is_mounted=await self._is_mounted())
        may_be_replaced = self.spec.allow_data_loss
        if self.spec.removes or (self._is_at_rest(seen) and not may_be_replaced):
            return seen

        classes = self.session.store(STORAGE_CLASSES)
        if await classes.sync_if_allowed():
            seen = replace(seen, classes=classes.objects)
        elif seen.claim and await self._store(EVENTS).sync_if_allowed():
            seen = replace(seen, events=self._store(EVENTS).owned_by(uid_of(seen.claim)))
        if self.source and self.source.is_clone and (may_be_replaced or not seen.is_filled):
            seen = await with_origin(self.session, seen, self.source, self.expected)
        return await with_certificates(self.session, self.spec.namespace, seen, self.source)

    async def _is_mounted(self) -> bool:
        stores = [store for api in (VMIS, PODS) if await (store := self._store(api)).sync_if_allowed()]
        users = (each for store in stores for each in store.under(claims_mounted_by, self.spec.name))
        return any(dig(each, "status.phase") == "Running" for each in users)

    def _is_at_rest(self, seen: SeenDisk) -> bool:
        if not (seen.is_filled or (seen.is_bound and not seen.source)):
            return False
        asked = amount(dig(self.manifest, f"{claim_path(self.manifest)}.resources.requests.storage")) or 0
        room = amount(dig(seen.claim, "status.capacity.storage"))
        return room is None or room >= asked

    async def _sync_volumes_for_claim(self) -> None:
        """A plain claim works without CDI, but one that is to be filled would wait for ever."""
        volumes, name = self._store(DATA_VOLUMES), self.spec.name
        claim = self._store(CLAIMS).get(name)
        owners = dig(claim, "metadata.ownerReferences", [])
        if any(owner["kind"] == DATA_VOLUMES.kind and owner["uid"] == owner_uid(claim) for owner in owners) or (
            not await volumes.sync_if_allowed(name, spare_name(name))
            and volumes.refusal == 404
            and self.source
            and not self.spec.removes
        ):
            await volumes.sync(name)

    def _store(self, api: Api) -> Store:
        return self.session.store(api, self.spec.namespace)


class Pvc(Disk):
    kind = "kubevirt_pvc"
    spec_type = KubevirtPvcSpec
    example: ClassVar[dict[str, Any]] = {"name": "example-claim", "namespace": "vms", "size": "1Gi"}


class DataVolume(Disk):
    kind = "kubevirt_dv"
    spec_type = KubevirtDvSpec
    example: ClassVar[dict[str, Any]] = {
        "name": "example-disk",
        "namespace": "vms",
        "size": "1Gi",
        "cdi_source": {"blank": True},
    }


def spare_of(step: KubeResource[Any], disk: str) -> Spare:
    def as_step(manifest: Object, source: PvcSource | None) -> Disk:
        kind = DataVolume if api_of(manifest) is DATA_VOLUMES else Pvc
        place: dict[str, Any] = {"name": spare_name(disk), "namespace": step.spec.namespace}
        spec = kind.spec_type.model_construct(**place, cdi_source=source, fail_after=step.spec.fail_after, adopt=True)
        spare = kind(cast(DiskSpec, spec), step.session, authority=step.gate.authority)
        spare.manifest, spare.waiter, spare.before_write = manifest, step.waiter, step.before_write
        spare.listeners = step.listeners
        return spare

    return Spare(step, disk, as_step)
