"""A throwaway Kubernetes control plane, Prefect server and DECORT simulator on loopback."""

from vmflow.sandbox.errors import SandboxError
from vmflow.sandbox.lifecycle import DECORT_VERSIONS, PARTS, Sandbox

__all__ = ["DECORT_VERSIONS", "PARTS", "Sandbox", "SandboxError"]
