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
        with self._dropping():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._dropping():
            self._stream.flush()

    @contextlib.contextmanager
    def _dropping(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python flushes once more as it exits, so the descriptor itself has to lead somewhere.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if error.errno not in (errno.EPIPE, errno.EBADF):
                print(f"Some output is lost: {error.strerror}.", file=sys.stderr)
