"""The warnings that the API server sends with its answer to a write, such as of a deprecated field."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

_HEADER = re.compile(r'\d{3} \S+ "(.*)"')
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextlib.contextmanager
def noted_in(notes: list[str]) -> Iterator[None]:
    """All steps share one client, so only the context tells whose write it was."""
    token = _notes.set(notes)
    try:
        yield
    finally:
        _notes.reset(token)


def note_warnings(headers: Iterable[str]) -> None:
    if (notes := _notes.get()) is not None:
        texts = (re.sub(r"\\(.)", r"\1", found[1]) for each in headers if (found := _HEADER.fullmatch(each)))
        notes += [note for text in texts if (note := f"the cluster warns: {text}") not in notes]
