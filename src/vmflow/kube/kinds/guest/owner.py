"""What the kinds that run guests from a template have in common: their cloud-init Secret, and their disks."""

from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from vmflow.core.errors import PlatformError
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.core.target import Use
from vmflow.core.waiting import READY, Verdict
from vmflow.kube.api.merge import overlaid
from vmflow.kube.api.objects import (
    DATA_VOLUMES,
    EVENTS,
    PODS,
    SECRETS,
    VMIS,
    Api,
    Object,
    annotations_of,
    dig,
    name_of,
    uid_of,
)
from vmflow.kube.api.store import Store
from vmflow.kube.causes.choosing import Suspect
from vmflow.kube.effects.writes import Create, Update
from vmflow.kube.kinds.disk.manifest import disk_target
from vmflow.kube.kinds.disk.mounts import mounted_disks
from vmflow.kube.kinds.disk.sources import with_certificates
from vmflow.kube.kinds.disk.status import FILL_TIMEOUT, Attempts, SeenDisk, disk_verdict
from vmflow.kube.kinds.guest.manifest import build_template, owned_by, with_long_cloud_init_apart, with_unlisted
from vmflow.kube.kinds.guest.prerequisites import mounted_by
from vmflow.kube.kinds.guest.spec import CLOUD_INIT_DISK, TemplateSpec
from vmflow.kube.needs import FOLLOW, Needs
from vmflow.kube.references import uses_in
from vmflow.kube.resource import KubeResource

SpecT = TypeVar("SpecT", bound=TemplateSpec)


class GuestOwner(KubeResource[SpecT]):
    live: Object | None = None
    secret_is_missing = False
    _fills_disks = False

    @classmethod
    def build(cls, spec: SpecT, live: Object | None) -> tuple[Object, Object | None]:
        """What the user asks of the object, and the cloud-init Secret that this needs."""
        current = overlaid(*(dig(obj, "spec.template.spec", {}) for obj in (live, spec.resource_definition)))
        options = {"spec": {"template": build_template(spec, current), **cls.own_fields(spec)}}
        manifest = spec.manifest(options)
        if spec.keep_unlisted and live:
            detached = [CLOUD_INIT_DISK] if spec.cloud_init_nocloud is not None else []
            manifest = with_unlisted(manifest, live, detached)
        return with_long_cloud_init_apart(manifest)

    @classmethod
    def own_fields(cls, spec: SpecT) -> Object:
        """The fields that stand beside the template."""
        return {}

    @classmethod
    def uses(cls, spec: SpecT) -> list[Use]:
        manifest = cls.build(spec, None)[0]
        mounts = [Use(disk_target(spec.namespace, name), "mount") for name in mounted_disks(manifest)]
        return [*super().uses(spec), *mounts, *uses_in(manifest, spec.namespace)]

    @classmethod
    def add_needs(cls, spec: SpecT, needs: Needs) -> None:
        super().add_needs(spec, needs)
        needs.allow("plan", VMIS, spec.namespace, *FOLLOW)
        if spec.removes:
            return
        for api in (EVENTS, PODS):
            needs.allow("explain", api, spec.namespace, *FOLLOW)
        manifest, secret = cls.build(spec, None)
        if secret:
            needs.allow("apply", SECRETS, spec.namespace, "create")
        for api, _ in mounted_by(dig(manifest, "spec.template", {})):
            needs.allow("explain", api, spec.namespace, "get")

    @cached_property
    def _attempts(self) -> dict[str, Attempts]:
        return {}

    @property
    def stopped_by_office_hours(self) -> bool:
        return OFFICE_HOURS_MARK in annotations_of(self.live)

    @property
    def default_timeout(self) -> float:
        return FILL_TIMEOUT if self._fills_disks else super().default_timeout

    def observed(self) -> tuple[Api, Object] | None:
        return (self.spec.api, self.live) if self.live else None

    def asked(self, live: Object) -> Object | None:
        return None if self.spec.removes else self.build(self.spec, live)[0]

    def storing(self, target: Object) -> Create | Update:
        return Update(self.live, target) if self.live else Create(target)

    async def observe_secret_and_disks(self) -> None:
        """Look at the Secret and the disks. Call it once `live` is set."""
        if self.spec.removes:
            return
        wanted, secret = self.build(self.spec, self.live)
        self.secret_is_missing = secret is not None and not await self._secret_exists(secret)
        unfilled = await self._unfilled([*mounted_disks(wanted), *mounted_disks(self.live)])
        self._fills_disks = self._fills_disks or bool(unfilled or dig(wanted, "spec.dataVolumeTemplates"))

    async def write_with_secret(self, target: Object) -> None:
        """Create or update the object. The Secret is written as soon as there is an owner to hang it on."""
        secret = self.build(self.spec, self.live)[1] if self.secret_is_missing else None
        api = self.spec.api
        if self.live is None:
            self.live = await self.create(api, target)
            target = self.live
        if secret:
            await self._write_secret(owned_by(secret, self.live))
            self.secret_is_missing = False
        if target != self.live:
            self.live = await self.update(api, self.live, target, force=self.spec.force)

    def disk_news(self) -> list[tuple[Store, str | None]]:
        return [(self.session.store(DATA_VOLUMES, self.spec.namespace), name) for name in mounted_disks(self.live)]

    def disk_suspects(self) -> list[Suspect]:
        volumes = self.session.store(DATA_VOLUMES, self.spec.namespace)
        disks = {name: SeenDisk(volume=volumes.get(name)) for name in mounted_disks(self.live)}
        return [disk.suspect(f"disk {name}: ") for name, disk in disks.items() if disk.volume and not disk.is_filled]

    async def disks_verdict(self) -> Verdict:
        """A guest on WaitForFirstConsumer storage starts its disks' imports, so their failure is its failure."""
        verdicts = []
        for name, disk in (await self._unfilled(mounted_disks(self.live))).items():
            self._attempts[name] = self._attempts.get(name, Attempts()).after(disk)
            verdict = disk_verdict(disk, self._attempts[name])
            if not verdict.ready:
                verdicts.append(replace(verdict, reason=f"disk {name}: {verdict.reason}"))
        return min(verdicts, key=lambda verdict: ["failed", "fault", "waiting"].index(verdict.state), default=READY)

    async def _unfilled(self, names: list[str]) -> dict[str, SeenDisk]:
        volumes = self.session.store(DATA_VOLUMES, self.spec.namespace)
        if not names or not await volumes.sync_if_allowed(*names):
            return {}
        disks = {name: SeenDisk(volume=volumes.get(name)) for name in names}
        return {
            name: await with_certificates(self.session, self.spec.namespace, disk)
            for name, disk in disks.items()
            if disk.volume and not disk.is_filled
        }

    async def _secret_exists(self, secret: Object) -> bool:
        if self.live is None:
            return False
        try:
            found = await self.session.read(SECRETS.path(self.spec.namespace, name_of(secret)))
        except PlatformError as error:
            if error.status != 403:
                raise
            # Credentials that only plan cannot read Secrets; the template's reference to it has to do.
            return name_of(secret) in str(dig(self.live, "spec.template.spec.volumes"))
        return any(owner["uid"] == uid_of(self.live) for owner in dig(found, "metadata.ownerReferences", []))

    async def _write_secret(self, secret: Object) -> None:
        try:
            await self.create(SECRETS, secret)
        except PlatformError as error:
            if error.status != 409:
                raise
            # It is left from an earlier owner of the same name, and the garbage collector is about to take it.
            unowned = overlaid(secret, {"metadata": {"ownerReferences": []}})
            await self.update(SECRETS, unowned, secret, guarded=False)
