"""An object that runs guests from a template, with its cloud-init Secret and the disks that it mounts."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from vmflow.core.errors import PlatformError
from vmflow.core.refs import Use
from vmflow.core.waiting import READY, Verdict
from vmflow.guest.options import checked_login
from vmflow.kube.api.store import Store
from vmflow.kube.causes.choosing import Related
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.writes import Create, Update
from vmflow.kube.kinds.disk.manifest import disk_ref
from vmflow.kube.kinds.disk.mounts import mounted_disks
from vmflow.kube.kinds.disk.sources import with_certificates
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict
from vmflow.kube.kinds.guest.inside import Inside, add_inside_needs
from vmflow.kube.kinds.guest.manifest import build_template, owned_by, taken_out, with_cloud_init_apart
from vmflow.kube.kinds.guest.prerequisites import mounted_by
from vmflow.kube.kinds.guest.short_form import spelt_out
from vmflow.kube.kinds.guest.spec import TemplateSpec
from vmflow.kube.needs import FOLLOW, Needs
from vmflow.kube.objects import (
    DATA_VOLUMES,
    EVENTS,
    PODS,
    SECRETS,
    VMIS,
    Object,
    dig,
    is_terminating,
    name_of,
    put,
    uid_of,
)
from vmflow.kube.references import uses_in
from vmflow.kube.resource import KubeMemory, KubeResource

_GUEST_MEMORY = "spec.template.spec.domain.memory.guest"
_REQUESTS = "spec.template.spec.domain.resources.requests"

Built = tuple[Object, Object | None]
"""What the user asks of the object, and the cloud-init Secret that this needs."""


def build_owner(spec: TemplateSpec, live: Object | None, beside_template: Object) -> Built:
    spec = spelt_out(spec)
    current = overlaid(*(dig(obj, "spec.template.spec", {}) for obj in (live, spec.resource_definition)))
    manifest = spec.manifest({"spec": {"template": build_template(spec, current), **beside_template}})
    if (
        spec.memory
        and (spec.has_guest_memory or dig(live, _GUEST_MEMORY))
        and not dig(spec.resource_definition, _GUEST_MEMORY)
    ):
        manifest = copy.deepcopy(manifest)
        # Beside that field, a request only reserves memory on the node, and the guest would keep what it has.
        put(manifest, _GUEST_MEMORY, spec.memory)
        if not dig(live, f"{_REQUESTS}.memory"):
            manifest = _without_memory_request(manifest)
    return with_cloud_init_apart(manifest, live)


def _without_memory_request(manifest: Object) -> Object:
    domain = manifest["spec"]["template"]["spec"]["domain"]
    resources = domain.pop("resources")
    requests = {key: value for key, value in resources.pop("requests").items() if key != "memory"}
    resources |= {"requests": requests} if requests else {}
    domain |= {"resources": resources} if resources else {}
    return manifest


def guest_uses(manifest: Object, namespace: str) -> list[Use]:
    mounts = [Use(disk_ref(namespace, name), "mount") for name in mounted_disks(manifest)]
    return [*mounts, *uses_in(manifest, namespace)]


def add_guest_needs(spec: TemplateSpec, built: Built, needs: Needs) -> None:
    needs.allow("plan", VMIS, spec.namespace, *FOLLOW)
    if spec.removes:
        return
    add_inside_needs(spec.namespace, spec.level, needs)
    for api in (EVENTS, PODS):
        needs.allow("explain", api, spec.namespace, *FOLLOW)
    manifest, secret = built
    if secret:
        needs.allow("apply", SECRETS, spec.namespace, "create")
    for api, _ in mounted_by(dig(manifest, "spec.template", {})):
        needs.allow("explain", api, spec.namespace, "get")


@dataclass(kw_only=True)
class GuestMemory(KubeMemory):
    fills_disks: bool = False
    attempts: dict[str, Attempts] = field(default_factory=dict)


class GuestOwner:
    def __init__(
        self, step: KubeResource[Any], memory: GuestMemory, build: Callable[[Any, Object | None], Built]
    ) -> None:
        self.live: Object | None = None
        self.leaving: Object | None = None
        """One of this name that is being deleted."""
        self.secret_is_missing = False
        self._step = step
        self._spec: TemplateSpec = step.spec
        self._cluster = step.session
        self._memory = memory
        self._build = build
        self.inside = Inside(self._cluster, self._spec.level, self._spec.interface, self._spec.ssh)

    async def look(self) -> None:
        found = await self._cluster.cached(self._spec.api, self._spec.namespace, self._spec.name)
        self.live, self.leaving = (None, found) if is_terminating(found) else (found, None)

    def was_deleted(self) -> None:
        self.live, self.leaving = None, self.live

    def to_store(self, wanted: Object) -> Object:
        return self._step.to_store(wanted, self.live, taken_out(self._spec, wanted))

    def storing(self, desired: Object) -> Create | Update:
        return Update(self.live, desired) if self.live else Create(desired)

    async def observe_secret_and_disks(self) -> None:
        """Look at the Secret and the disks. Call it once `live` is set."""
        if self._spec.removes:
            return
        checked_login(self._spec.ssh, self._spec.level)
        wanted, secret = self._build(self._spec, self.live)
        self.secret_is_missing = secret is not None and not await self._secret_exists(secret)
        unfilled = await self._unfilled([*mounted_disks(wanted), *mounted_disks(self.live)])
        self._memory.fills_disks |= bool(unfilled or dig(wanted, "spec.dataVolumeTemplates"))

    async def write_with_secret(self, desired: Object) -> None:
        """Create or update the object. The Secret is written as soon as there is an owner to hang it on."""
        secret = self._build(self._spec, self.live)[1] if self.secret_is_missing else None
        api = self._spec.api
        if self.live is None:
            self.live = await self._step.create(api, desired)
            desired = self.live
        if secret:
            await self._write_secret(secret, self.live)
            self.secret_is_missing = False
        if desired != self.live:
            self.live = await self._step.update(api, self.live, desired, force=self._spec.force, is_final=True)

    def disk_triggers(self) -> list[tuple[Store, str | None]]:
        return [(self._cluster.store(DATA_VOLUMES, self._spec.namespace), name) for name in mounted_disks(self.live)]

    def related_disks(self) -> list[Related]:
        volumes = self._cluster.store(DATA_VOLUMES, self._spec.namespace)
        disks = {name: SeenDisk(volume=volumes.get(name)) for name in mounted_disks(self.live)}
        return [disk.related(f"disk {name}: ") for name, disk in disks.items() if disk.volume and not disk.is_filled]

    async def disks_verdict(self) -> Verdict:
        """A guest on WaitForFirstConsumer storage starts its disks' imports, so their failure is its failure."""
        verdicts = []
        for name, disk in (await self._unfilled(mounted_disks(self.live))).items():
            self._memory.attempts[name] = self._memory.attempts.get(name, Attempts()).after(disk)
            verdict = disk_verdict(disk, self._memory.attempts[name])
            if not verdict.ready:
                verdicts.append(replace(verdict, reason=f"disk {name}: {verdict.reason}"))
        return min(verdicts, key=lambda verdict: ["failed", "fault", "waiting"].index(verdict.state), default=READY)

    async def _unfilled(self, names: list[str]) -> dict[str, SeenDisk]:
        volumes = self._cluster.store(DATA_VOLUMES, self._spec.namespace)
        if not names or not await volumes.sync_if_allowed(*names):
            return {}
        disks = {name: SeenDisk(volume=volumes.get(name)) for name in names}
        return {
            name: await with_certificates(self._cluster, self._spec.namespace, disk)
            for name, disk in disks.items()
            if disk.volume and not disk.is_filled
        }

    async def _secret_exists(self, secret: Object) -> bool:
        if self.live is None:
            return False
        try:
            found = await self._cluster.read(SECRETS.path(self._spec.namespace, name_of(secret)))
        except PlatformError as error:
            if error.status != 403:
                raise
            # Credentials that only plan cannot read Secrets; the template's reference to it has to do.
            return name_of(secret) in str(dig(self.live, "spec.template.spec.volumes"))
        return any(owner["uid"] == uid_of(self.live) for owner in dig(found, "metadata.ownerReferences", []))

    async def _write_secret(self, secret: Object, owner: Object) -> None:
        try:
            await self._step.create(SECRETS, owned_by(secret, owner))
        except PlatformError as error:
            if error.status != 409:
                raise
            # It is left from an earlier owner of the same name. A snapshot of that one may still need it.
            if (left := await self._cluster.fresh(SECRETS, self._spec.namespace, name_of(secret))) is None:
                raise
            await self._step.update(SECRETS, left, owned_by(left, owner))
