"""The delays and faults that a namespace or an object asks for. docs/development/stand-ins.md describes each."""

import json
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

ANNOTATION = "sandbox.vmflow.io/settings"


@dataclass(frozen=True)
class Settings:
    pod_start_seconds: float = 0.1
    pod_run_seconds: float | None = None
    pod_termination_seconds: float = 0.2
    vmi_start_seconds: float = 0.2
    vmi_termination_seconds: float = 0.3
    agent_seconds: float | None = 0.1
    link_local_seconds: float | None = 0.1
    address_seconds: float | None = 0.2
    launcher_pods: bool = False
    hold_start: bool = False
    hold_termination: bool = False
    hold_controller: bool = False
    unschedulable: bool | str = False
    never_ready: bool = False
    guest_crashes: bool = False
    crash_backoff_seconds: float = 10
    ignores_shutdown: bool = False
    guest_interface: str = ""
    guest_run_seconds: float | None = None
    ssh_seconds: float | None = 0.2
    cloud_init_seconds: float | None = 0.4
    ssh_server_port: int = 0
    scripts: dict | None = None  # type: ignore[type-arg]
    console: str = ""

    nodes: str = "sandbox,sandbox-2"
    migration_error: str = ""
    migrates_for_changes: bool = True
    migration_seconds: float = 0.2
    hold_migration: bool = False
    hotplug_seconds: float = 0.1
    hold_hotplug: bool = False

    expansion_seconds: float = 0.1
    node_expansion_seconds: float | None = None
    hold_binding: bool = False
    provisioning_error: str = ""
    attach_error: str = ""
    hold_expansion: bool = False

    import_seconds: float = 0.2
    clone_seconds: float = 0.2
    importer_backoff_seconds: float = 0.3
    hold_import: bool = False
    importer_error: str = ""
    importer_failures: int | None = None
    importer_unschedulable: bool = False
    populators: bool = False
    flat_ready_seconds: float | None = None

    snapshot_seconds: float = 0.1
    snapshot_error: str = ""
    hold_snapshot: bool = False
    hold_snapshot_readiness: bool = False
    hold_restore: bool = False
    snapshots_need_source: bool = False

    upload_token_seconds: float = 310
    upload_ready_timeout_seconds: float = 10
    upload_failures: int = 0
    upload_failure_status: int = 500
    upload_conversion_failures: int = 0

    @property
    def scheduling_failure(self) -> str:
        if self.unschedulable is True:
            return "0/1 nodes are available: 1 Insufficient devices.kubevirt.io/kvm."
        return self.unschedulable or ""


_TYPES: dict[str, Any] = {field.name: field.type for field in fields(Settings)}


def inherited(owner: dict[str, Any]) -> dict[str, str]:
    """The annotations that give an object its owner's own settings."""
    return {name: text for name, text in owner["metadata"].get("annotations", {}).items() if name == ANNOTATION}


@lru_cache(maxsize=1024)
def parse(*layers: str) -> Settings:
    """Settings from JSON texts, of which the later win. Raises ValueError for anything that is not a setting."""
    values: dict[str, Any] = {}
    for text in filter(None, layers):
        layer = json.loads(text)
        if not isinstance(layer, dict):
            raise ValueError("expected a JSON object")
        values |= layer
    for name, value in values.items():
        if name not in _TYPES:
            raise ValueError(f"unknown setting {name!r}; the settings are {', '.join(_TYPES)}")
        whole_seconds = type(value) is int and name.endswith("_seconds")
        if not whole_seconds and not isinstance(value, _TYPES[name]):
            raise ValueError(f"{name} cannot be {json.dumps(value)}")
    return Settings(**values)
