"""The writes that a kind can ask for, as values: a plan lists them, and the gate sees each before it is sent."""

from dataclasses import dataclass

from vmflow.kube.objects import Object


@dataclass(frozen=True)
class Create:
    manifest: Object
    keeps_templates_disks: bool = False
    """In the plan of a restore: the templates that the snapshot lacks will have been taken off the VM first."""


@dataclass(frozen=True)
class Update:
    live: Object
    desired: Object
    is_restore: bool = False
    """It stores the snapshot's spec in KubeVirt's stead. Its effects have passed the gate as those of the restore."""


@dataclass(frozen=True)
class Delete:
    live: Object
    orphans: bool = False
    """What it owns is left behind."""
    is_empty: bool = False
    """A disk or a snapshot that never held data, or a restore that has not begun. Refused if that has changed."""
    replacement: Object | None = None
    """The manifest of the disk that is to take its place."""
    on_behalf_of: str | None = None
    """The UID of the VM whose template this disk is made from. That VM is neither another manager nor another user."""
    is_restart: bool = False
    """A guest whose VM or set starts another."""
    is_spare: bool = False
    """A copy that a step made for a replacement or a restore, and needs no longer."""
    sparing: frozenset[str | None] = frozenset()
    """In a plan: the UIDs of what it owns now, and will have been released from first."""


@dataclass(frozen=True)
class PowerCall:
    vm: Object
    action: str


Write = Create | Update | Delete | PowerCall
