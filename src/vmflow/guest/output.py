"""What a script writes: its lines for the log as they come, and its end for the result."""

from collections.abc import Callable

from vmflow.core.secrets import scrub

MOST_KEPT = 16 * 1024
MOST_ASKED_FOR = 64 * 1024
_MOST_LINES = 1000
_LONGEST_LINE = 1000


class Output:
    """One of the two streams."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self.offset = 0
        self._log = log
        self._end = b""
        self._is_cut = False
        self._unfinished = b""
        self._lines = 0

    @property
    def text(self) -> str:
        """It begins with a whole line where it can, since the rest of a secret would not be recognised."""
        end = self._end
        if self._is_cut:
            whole_lines = end.partition(b"\n")[2]
            end = whole_lines if whole_lines.strip() else b"..." + end
        text = end.decode(errors="replace").removesuffix("\n")
        return scrub(text) if self._is_cut else text

    def add(self, start: int, data: bytes, *, is_heard: bool) -> None:
        lines = data.replace(b"\r", b"\n")
        if start > self.offset:
            self._say(f"({start - self.offset:,} bytes are left out)" * is_heard)
            self._end, self._is_cut, self._unfinished, lines = b"", True, b"", lines.partition(b"\n")[2]
        self.offset = start + len(data)
        self._is_cut |= len(self._end + data) > MOST_KEPT
        self._end = (self._end + data)[-MOST_KEPT:]
        *whole, rest = (self._unfinished + lines).split(b"\n")
        self._unfinished = rest[:MOST_KEPT] if is_heard else b""
        for line in whole if is_heard else ():
            self._say(line.decode(errors="replace"))

    def flush(self) -> None:
        self._say(self._unfinished.decode(errors="replace"))
        self._unfinished = b""

    def _say(self, line: str) -> None:
        if line.strip() and self._lines <= _MOST_LINES:
            self._lines += 1
            is_last = self._lines > _MOST_LINES
            self._log("(the rest is not logged; the result has its end)" if is_last else scrub(line)[:_LONGEST_LINE])
