"""For a process that exists for one command or one Ansible task. A library must not do this to its caller."""

import atexit
import gc
import sys

_OBJECTS_A_COLLECTION = 500_000


def tune_for_one_run() -> None:
    # Modules, plans and results live to the end, so looking through them again and again only costs time.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
    # httpx imports its own command line if it can, which takes twice as long as the rest of it.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
