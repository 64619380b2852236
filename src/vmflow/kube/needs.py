"""What steps ask of a cluster: permissions, add-ons and storage classes. No I/O."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vmflow.core.resource import AnyResource, Kept
from vmflow.core.spec import Spec
from vmflow.kube.api.discovery import is_known
from vmflow.kube.api.objects import (
    CLAIMS,
    CONFIG_MAPS,
    DATA_VOLUMES,
    DEPLOYMENTS,
    EVENTS,
    JOBS,
    PODS,
    REPLICA_SETS,
    SECRETS,
    STORAGE_CLASSES,
    UPLOAD_TOKENS,
    VM_CALLS,
    VM_POOLS,
    VMI_SETS,
    VMIS,
    VMS,
    Api,
    Object,
    dig,
)
from vmflow.kube.kinds.disk.manifest import build_disk, claim_path, source_of, source_uses
from vmflow.kube.kinds.disk.spec import DiskSpec
from vmflow.kube.kinds.guest.prerequisites import mounted_by
from vmflow.kube.kinds.guest.resource import GuestOwner
from vmflow.kube.kinds.guest.spec import TemplateSpec
from vmflow.kube.spec import ObjectSpec

Purpose = Literal["plan", "apply", "destroy", "explain"]
"""`explain` is what a step does without, at the price of vaguer errors."""


_READ = ("get", "list", "watch")
_FOLLOW = ("list", "watch")


class Permission(NamedTuple):
    verb: str
    group: str
    resource: str
    subresource: str
    namespace: str

    @property
    def subject(self) -> str:
        """As `kubectl create role --resource` takes it."""
        return ".".join(filter(None, (self.resource, self.group))) + (self.subresource and f"/{self.subresource}")


Choice = tuple[Permission, ...]
"""Any one of these will do. The first is the one to ask for."""


@dataclass
class Needs:
    permissions: dict[tuple[Purpose, str], set[Choice]] = field(default_factory=lambda: defaultdict(set))
    """By purpose and namespace."""
    namespaces: set[str] = field(default_factory=set)
    storage_classes: set[str | None] = field(default_factory=set)
    """None is the default class."""
    kubevirt: bool = False
    cdi: bool = False

    def add_object(self, kind: type[AnyResource], spec: Spec) -> None:
        """For a step that manages one named object."""
        assert isinstance(spec, ObjectSpec)
        api, namespace = spec.api, spec.namespace
        self._use(api, namespace)
        if spec.removes:
            self._allow("apply", api, namespace, "delete")
        else:
            self._allow("apply", api, namespace, "update" if spec.force else "patch")
            only_adjusts = isinstance(kind.for_destroy(spec.model_copy(update={"allow_data_loss": True})), Kept)
            if not only_adjusts:
                self._allow("apply", api, namespace, "create")
                self._allow("destroy", api, namespace, "delete")
        if isinstance(spec, DiskSpec):
            self._allow("plan", CLAIMS, namespace, *_READ)
            if not spec.removes:
                self._add_disk(build_disk(spec), namespace)
        elif isinstance(spec, TemplateSpec) and issubclass(kind, GuestOwner):
            self._allow("plan", VMIS, namespace, *(_READ if api is VMS else _FOLLOW))
            if not spec.removes:
                self._add_guests(spec, *kind.build(spec, None))

    def add_scaling(self, api: Api, namespace: str) -> None:
        self._use(api, namespace)
        members = {VMI_SETS.kind: [VMIS], VM_POOLS.kind: [VMS], DEPLOYMENTS.kind: [REPLICA_SETS, PODS]}
        for member in members.get(api.kind, [PODS]):
            self._allow("plan", member, namespace, *_FOLLOW)
        whole, scale = (Permission("patch", api.group, api.plural, part, namespace) for part in ("", "scale"))
        if not is_known(api):
            self._allow("plan", api, namespace, "get", subresource="scale")
        choice = (whole,) if api.kind == JOBS.kind else (scale, whole) if is_known(api) else (scale,)
        self.permissions["apply", namespace].add(choice)

    def _add_disk(self, manifest: Object, namespace: str) -> None:
        claim, source = dig(manifest, claim_path(manifest), {}), source_of(manifest)
        self.cdi |= source is not None
        self._allow("explain", EVENTS, namespace, *_FOLLOW)
        self._allow("explain", STORAGE_CLASSES, "", *_FOLLOW)
        if source and source.certificates:
            self._allow("explain", CONFIG_MAPS, namespace, "get")
        could_be_created = source or dig(claim, "resources.requests.storage")
        if could_be_created and not claim.get("volumeName") and claim.get("storageClassName") != "":
            self.storage_classes.add(claim.get("storageClassName"))
        if source and source.kind == "upload":
            self._allow("apply", UPLOAD_TOKENS, namespace, "create")
        for origin in {use.target.scope for use in source_uses(source)} - {namespace}:
            self.namespaces.add(origin)
            # CDI lets whoever could mount a claim in a pod clone it too.
            clone = Permission("create", DATA_VOLUMES.group, DATA_VOLUMES.plural, "source", origin)
            self.permissions["apply", origin].add((clone, Permission("create", "", PODS.plural, "", origin)))

    def _add_guests(self, spec: TemplateSpec, manifest: Object, secret: Object | None) -> None:
        namespace = spec.namespace
        if secret:
            self._allow("apply", SECRETS, namespace, "create")
        for api, _ in mounted_by(dig(manifest, "spec.template", {})):
            self._allow("explain", api, namespace, "get")
        if spec.api is VMI_SETS and spec.allow_restart:
            self._allow("apply", VMIS, namespace, "delete")
        if spec.api is VMS:
            calls = {"started": ["start"], "stopped": ["stop"], "restarted": ["restart"]}.get(spec.state, [])
            for call in [*calls, *(["restart"] if spec.allow_restart else [])]:
                self._allow("apply", VM_CALLS, namespace, "update", subresource=call)
        for template in dig(manifest, "spec.dataVolumeTemplates", []):
            disk = {**template, "kind": DATA_VOLUMES.kind, "metadata": {"namespace": namespace}}
            self._add_disk(disk, namespace)
            for api in (DATA_VOLUMES, CLAIMS):
                self._use(api, namespace)

    def _use(self, api: Api, namespace: str) -> None:
        self.namespaces |= {namespace} - {""}
        self.cdi |= api.group == DATA_VOLUMES.group
        self.kubevirt |= api.group in (VMS.group, VM_POOLS.group)
        self._allow("plan", api, namespace, *_READ)

    def _allow(self, purpose: Purpose, api: Api, namespace: str, *verbs: str, subresource: str = "") -> None:
        self.permissions[purpose, namespace].update(
            (Permission(verb, api.group, api.plural, subresource, namespace),) for verb in verbs
        )
