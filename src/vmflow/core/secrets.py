"""Keeping secrets out of everything that a person or a server gets to read."""

import json
import logging
import re
from typing import Any

HIDDEN = "(hidden)"

# Masking a value as short as "1" would shred names and addresses, and would hide nothing.
_SHORTEST_SECRET = 4
_SHORTEST_SECRET_LINE = 16
_URL_QUERY = re.compile(
    r"(\b[a-z][a-z0-9+-]{0,15}://[^\s?\"'<>]*\?)[^\s\"'<>]*(?:[^\s\"'<>.,:;)]|(?<=\(hidden)\))", re.IGNORECASE
)
_URL_LOGIN = re.compile(r"(://)[^\s/@\"']+:[^\s/@\"']+@")

_known: set[str] = set()
_longest_first: list[str] = []


def remember(secret: str | None) -> None:
    """Have `scrub` hide this value from now on, also where a server quotes it as JSON or in part."""
    if not secret or len(secret) < _SHORTEST_SECRET or secret in _known:
        return
    lines = [line.strip() for line in secret.splitlines()]
    _known.update({secret, json.dumps(secret)[1:-1]}, (line for line in lines if len(line) >= _SHORTEST_SECRET_LINE))
    _longest_first.clear()


def scrub(text: str) -> str:
    """The text without remembered secrets, and without the logins and query strings of its URLs."""
    if not _longest_first:
        _longest_first.extend(sorted(_known, key=len, reverse=True))
    for secret in _longest_first:
        text = text.replace(secret, HIDDEN)
    if "://" not in text:
        return text
    return _URL_QUERY.sub(rf"\1{HIDDEN}", _URL_LOGIN.sub(rf"\1{HIDDEN}@", text))


def scrub_tree(value: Any) -> Any:
    """`scrub`, for every string in a tree of mappings and lists."""
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, dict):
        return {key: scrub_tree(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrub_tree(item) for item in value]
    return value


def scrub_http_logs() -> None:
    """httpx logs each URL, and httpcore the headers of each reply, to whoever has turned their loggers on."""
    for name in ("httpx", "httpcore.http11", "httpcore.http2", "httpcore.proxy"):
        logging.getLogger(name).addFilter(_scrub_record)


def _scrub_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = scrub(record.getMessage()), ()
    return True
