"""Reads the requests that the API server received from its audit log."""

import json
from dataclasses import dataclass

from support.waiting import eventually

WRITE_VERBS = {"create", "update", "patch", "delete", "deletecollection"}


@dataclass(frozen=True)
class Request:
    verb: str  # get, list, watch, create, update, patch, delete, deletecollection
    resource: str
    subresource: str | None
    name: str | None
    code: int | None
    user: str
    uri: str

    @property
    def dry_run(self):
        return "dryRun=" in self.uri


class AuditLog:
    """The requests in one namespace since this object was made, or last cleared.

    The server logs a request's arrival before it handles it, so none that has been answered can be missing.
    """

    def __init__(self, path, namespace):
        self._path = path
        self._namespace = namespace
        self._offset = path.stat().st_size if path.exists() else 0
        self._events = {}

    def clear(self):
        self._read()
        self._events.clear()

    def requests(self):
        self._read()
        arrived = list(self._events)
        # The outcome is logged a moment after the client has its answer.
        eventually(lambda: self._read() or all(map(self._is_settled, arrived)), "requests in flight to end")
        return [_request(self._events[key]) for key in arrived]

    def _is_settled(self, key):
        return self._events[key]["stage"] != "RequestReceived" or self._events[key]["verb"] == "watch"

    def _read(self):
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._offset)
            whole_lines, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(whole_lines) + len(newline)
        mark = f'"namespace":"{self._namespace}"'.encode()
        for line in whole_lines.split(b"\n"):
            if mark in line and line.startswith(b'{"kind":"Event"'):  # the first offset may fall inside a line
                event = json.loads(line)
                if event["stage"] == "RequestReceived" or event["auditID"] in self._events:
                    self._events[event["auditID"]] = event


def _request(event):
    target = event["objectRef"]
    return Request(
        verb=event["verb"],
        resource=target.get("resource"),
        subresource=target.get("subresource"),
        name=target.get("name"),
        code=event.get("responseStatus", {}).get("code"),
        user=event["user"].get("username"),
        uri=event["requestURI"],
    )
