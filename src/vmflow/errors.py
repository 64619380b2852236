"""What flows and tasks raise. All are `VmflowError`s."""

from vmflow.core.errors import (
    ConsentNeeded,
    InvalidInput,
    NotApplied,
    NotReady,
    PlatformError,
    RunFailed,
    TransientError,
    VmflowError,
    WaitTimeout,
)

__all__ = [
    "ConsentNeeded",
    "InvalidInput",
    "NotApplied",
    "NotReady",
    "PlatformError",
    "RunFailed",
    "TransientError",
    "VmflowError",
    "WaitTimeout",
]
