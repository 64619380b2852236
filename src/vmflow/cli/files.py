"""The files that commands write."""

import os
from pathlib import Path

from vmflow.core.errors import InvalidInput


def write_file(path: Path, text: str, *, private: bool = False) -> None:
    """A private one must be new, so that nobody has it open or can read it."""
    try:
        with open(path, "x" if private else "w", encoding="utf-8", opener=_for_owner if private else None) as file:
            file.write(text)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}") from None


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
