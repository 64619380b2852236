"""A clock that a test sets forward, so that nothing has to sleep until a lease or a token runs out."""

import time


class Clock:
    """Takes the place of the `time` module in the modules that it is given."""

    def __init__(self, monkeypatch, *modules):
        self._ahead = 0
        for module in modules:
            monkeypatch.setattr(module, "time", self)

    def advance(self, seconds):
        self._ahead += seconds

    def monotonic(self):
        return time.monotonic() + self._ahead

    def time(self):
        return time.time() + self._ahead
