"""What a process in the sandbox inherits, and what it must not."""

import os
from collections.abc import Mapping
from pathlib import Path

from vmflow.sandbox.processes import LOOPBACK

# Whatever can hold the address of a real system, or a credential for one.
_OUTSIDE = ("KUBECONFIG", "KUBERNETES_", "K8S_AUTH_", "DECORT_", "PREFECT_", "ETCD_", "VMFLOW_SANDBOX", "VMFLOW_SSH_")
_HARMLESS = ("PREFECT_LOGGING_",)


def leads_outside(variable: str) -> bool:
    name = variable.upper()  # settings libraries ignore case
    return name.startswith(_OUTSIDE) and not name.startswith(_HARMLESS)


def inherited() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not leads_outside(name)}


def isolation(directory: Path) -> dict[str, str]:
    """The variables that keep a process from the user's own kubeconfig, Prefect profile and locks."""
    return {
        "KUBECONFIG": os.devnull,  # unset, it would mean ~/.kube/config
        "PREFECT_HOME": str(directory / "prefect"),
        "VMFLOW_LOCK_DIRECTORY": str(directory / "locks"),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "DO_NOT_TRACK": "1",
        **_proxy_exemption(os.environ),
    }


def _proxy_exemption(environment: Mapping[str, str]) -> dict[str, str]:
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in environment):
        return {}
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
    hosts = "*" if exempt == "*" else ",".join(filter(None, [exempt, LOOPBACK, "localhost"]))
    return {"NO_PROXY": hosts, "no_proxy": hosts}
