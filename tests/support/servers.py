"""Turning this process to another Prefect server than the shared one."""

import contextlib

from prefect.events.worker import EventsWorker
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings


@contextlib.contextmanager
def talking_to(api):
    """A process has one sender of events, which stays with the server that it first met until it is drained."""
    EventsWorker.drain_all()
    with temporary_settings({PREFECT_API_URL: api.url, PREFECT_API_AUTH_STRING: api.login}):
        try:
            yield
        finally:
            EventsWorker.drain_all()
