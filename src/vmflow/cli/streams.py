"""Standard output and error that outlast their reader, as in `vmflow apply FILE 2>&1 | head`, or have none."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO


@contextlib.contextmanager
def surviving_closed_pipes() -> Iterator[None]:
    """What nobody reads is dropped, so the command finishes and its exit status keeps its meaning."""
    output, errors = _Stream(sys.stdout or _nowhere()), _Stream(sys.stderr or _nowhere())
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        try:
            yield
        finally:
            output.flush()
            errors.flush()


def _nowhere() -> TextIO:
    """For a stream that was closed at the start. This takes its descriptor, which a socket would otherwise get."""
    return Path(os.devnull).open("w")


class _Stream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        # Python flushes once more as it exits, so the descriptor itself has to lead somewhere.
        with _nowhere() as nowhere:
            os.dup2(nowhere.fileno(), self._stream.fileno())
        if error.errno not in (errno.EPIPE, errno.EBADF):
            print(f"Some output is lost: {error.strerror}.", file=sys.stderr)
