"""Waiting for something to become true, without depending on how fast the machine is."""

import time

PATIENCE = 120


def eventually(probe, what="the condition", timeout=PATIENCE):
    """Call `probe` until it returns something true, and return that. `what` may be a function, called on failure."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result
