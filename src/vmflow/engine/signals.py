"""Makes sure that SIGTERM, which is how a worker cancels a run, stops the work."""

import asyncio
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

from prefect.exceptions import TerminationSignal

_at_work: set[asyncio.Task[object]] = set()


@contextlib.contextmanager
def stopped_by_sigterm() -> Iterator[None]:
    """For a process that exists for this run, because it takes over the event loop's handler of the signal.

    Prefect's handler raises wherever the process happens to be. In a background task, such as a watch, nobody would
    see that, and the run would write on. So the loop is told of the signal too, and cancels the run.
    """
    task, loop = asyncio.current_task(), asyncio.get_running_loop()
    if task is None or sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    if not _at_work:
        with _keeping_prefects_handler():
            loop.add_signal_handler(signal.SIGTERM, _cancel_all)
    _at_work.add(task)
    try:
        yield
    except BaseExceptionGroup as group:
        if group.subgroup(TerminationSignal):
            raise TerminationSignal(signal.SIGTERM) from None
        raise
    finally:
        _at_work.discard(task)
        if not _at_work:
            with _keeping_prefects_handler():
                loop.remove_signal_handler(signal.SIGTERM)


@contextlib.contextmanager
def _keeping_prefects_handler() -> Iterator[None]:
    """A worker can mark the run Cancelled only while that is installed. The loop hears of signals through a pipe."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


def _cancel_all() -> None:
    for task in _at_work:
        if not task.cancelling():
            task.cancel()
