"""Makes sure that SIGTERM, which is how a worker cancels a run, stops the work."""

import asyncio
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

_at_work: list[asyncio.Task[object]] = []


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
    before = signal.getsignal(signal.SIGTERM)
    if not _at_work:
        loop.add_signal_handler(signal.SIGTERM, _cancel_all)
        # A worker can mark the run Cancelled only while Prefect's is installed. The loop hears through a pipe.
        if callable(before):
            signal.signal(signal.SIGTERM, before)
    _at_work.append(task)
    try:
        yield
    finally:
        _at_work.remove(task)
        if not _at_work:
            loop.remove_signal_handler(signal.SIGTERM)
            signal.signal(signal.SIGTERM, before)


def stop(task: asyncio.Task[object]) -> None:
    """For a run that has heard of its cancellation first. Its worker's SIGTERM would then strike it as it reports."""
    if task in _at_work:
        signal.signal(signal.SIGTERM, lambda *_: None)
    if not task.cancelling():
        task.cancel()


def _cancel_all() -> None:
    for task in _at_work:
        if not task.cancelling():
            task.cancel()
