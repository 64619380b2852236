"""What steps ask of a cluster: permissions, add-ons and storage classes."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from vmflow.kube.api.cluster import Cluster
from vmflow.kube.objects import (
    DATA_VOLUMES,
    SNAPSHOTS,
    VM_POOLS,
    VMS,
    Api,
)

Purpose = Literal["plan", "apply", "destroy", "guard", "explain"]
"""Without `guard` a step deletes and detaches nothing, and without `explain` its errors are vaguer."""


READ = ("get", "list", "watch")
FOLLOW = ("list", "watch")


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


class Lookup(NamedTuple):
    """Needs that depend on what the cluster serves. `add` asks it, and adds them."""

    check: str
    remedy: str
    add: Callable[[Cluster], Awaitable[None]]


@dataclass
class Needs:
    """Each kind adds to it, in its `add_needs`."""

    permissions: dict[tuple[Purpose, str], set[Choice]] = field(default_factory=lambda: defaultdict(set))
    """By purpose and namespace."""
    of_accounts: dict[tuple[str, str, str], set[Choice]] = field(default_factory=lambda: defaultdict(set))
    """What a VM's service account must be allowed: by its namespace, its name, and where it clones from."""
    namespaces: set[str] = field(default_factory=set)
    namespaces_made: set[str] = field(default_factory=set)
    storage_classes: set[str | None] = field(default_factory=set)
    """None is the default class."""
    kubevirt: bool = False
    cdi: bool = False
    snapshots: bool = False
    lookups: list[Lookup] = field(default_factory=list)

    def use(self, api: Api, namespace: str) -> None:
        """Objects of this kind are read and watched there."""
        self.namespaces |= {namespace} - {""}
        self.cdi |= api.group == DATA_VOLUMES.group
        self.snapshots |= api.group == SNAPSHOTS.group
        self.kubevirt |= api.group in (VMS.group, VM_POOLS.group, SNAPSHOTS.group)
        self.allow("plan", api, namespace, *READ)

    def look_at(self, apis: Iterable[Api], namespace: str) -> None:
        """The gate looks at these before it lets something be deleted."""
        for api in apis:
            self.allow("guard", api, namespace, *FOLLOW)

    def allow(self, purpose: Purpose, api: Api, namespace: str, *verbs: str, subresource: str = "") -> None:
        self.permissions[purpose, namespace].update(
            (Permission(verb, api.group, api.plural, subresource, namespace),) for verb in verbs
        )
