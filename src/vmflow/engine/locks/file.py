"""A lock for the runs of one machine."""

from pathlib import Path

import filelock

from vmflow.core.errors import PlatformError
from vmflow.engine.locks.lock import Lock, stored_name


class FileLock(Lock):
    """The kernel releases it however the process ends."""

    def __init__(self, name: str, directory: Path) -> None:
        super().__init__(name)
        self._directory = directory.expanduser()
        self._file = filelock.FileLock(self._directory / stored_name(name), thread_local=False)

    async def take(self) -> bool:
        try:
            self._file.acquire(blocking=False)
        except filelock.Timeout:
            return False
        except OSError as error:
            raise PlatformError(
                f"cannot keep a lock in {self._directory}: {error.strerror}; set VMFLOW_LOCK_DIRECTORY"
            ) from None
        return True

    async def release(self) -> None:
        self._file.release()
