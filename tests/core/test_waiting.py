"""The wait loop, on a clock that only its own pauses move."""

import asyncio

import pytest

from vmflow.core.errors import NotReady, TransientError, WaitTimeout
from vmflow.core.waiting import READY, Verdict, Waiter, failed, fault, waiting

AWAY = TransientError("the server is away")
NO_AGENT = Verdict("fault", "no agent", remedy="install one")


class Scripted(Waiter):
    """`script` gives what a look finds from each second on. The timeout is 300 s, and `fail_after` 60 s."""

    def __init__(self, script, spent=0):
        self.now, self.script, self.said, self.looks = 1000, script, [], []
        super().__init__("it", 300, 60, self.said.append, spent)

    @property
    def second(self):
        return self.now - 1000

    def _now(self):
        return self.now

    async def _pause(self, seconds, wake):
        self.now += seconds

    async def look(self):
        self.looks.append(self.second)
        found = self.script[max(second for second in self.script if second <= self.second)]
        if isinstance(found, Exception):
            raise found
        return found


@pytest.mark.parametrize(
    ("script", "second", "ending", "reason"),
    [
        ({0: READY}, 0, None, ""),
        ({0: waiting("filling"), 299: READY}, 299, None, ""),
        ({0: waiting("filling"), 300: READY}, 300, None, ""),
        ({0: waiting("filling")}, 300, WaitTimeout, "timed out after 300 s: filling"),
        ({0: waiting("filling"), 7: failed("too small")}, 7, NotReady, "too small"),
        ({0: waiting("filling"), 10: fault("404")}, 70, NotReady, "404 (for 60 s)"),
        ({0: fault("404"), 59: READY}, 59, None, ""),
        ({0: fault("404"), 30: fault("500")}, 60, NotReady, "500 (for 60 s)"),
        ({0: fault("404"), 50: waiting("filling"), 55: fault("404")}, 115, NotReady, "404 (for 60 s)"),
        ({0: Verdict("fault", "404", has_lasted=45)}, 15, NotReady, "404 (for 60 s)"),
        ({0: fault("404"), 5: waiting("retry")}, 300, WaitTimeout, "timed out after 300 s: retry; before that: 404"),
        ({0: fault("404"), 5: failed("given up")}, 5, NotReady, "given up; before that: 404"),
        ({0: waiting("filling"), 280: fault("404")}, 300, WaitTimeout, "timed out after 300 s: 404"),
        ({0: AWAY, 200: READY}, 200, None, ""),
        ({0: AWAY}, 300, WaitTimeout, "timed out after 300 s: the server is away"),
        ({0: fault("404"), 20: AWAY, 40: fault("404")}, 60, NotReady, "404 (for 60 s)"),
        ({0: NO_AGENT}, 60, None, "no agent"),
        ({0: waiting("booting"), 280: NO_AGENT}, 300, None, "no agent"),
    ],
)
async def test_when_and_how_a_wait_ends(script, second, ending, reason):
    waiter = Scripted(script)
    if ending:
        with pytest.raises(ending) as raised:
            await waiter.until(waiter.look)
        assert (raised.type, str(raised.value)) == (ending, f"it: {reason}")
    else:
        verdict = await waiter.until(waiter.look)
        assert (verdict.ready, verdict.reason) == (True, reason)
    assert waiter.second == second


async def test_the_waits_of_one_step_share_a_deadline_also_with_those_of_an_earlier_process():
    waiter = Scripted({0: waiting("binding"), 50: READY}, spent=100)
    await waiter.until(waiter.look)
    assert waiter.spent == 150
    waiter.script = {0: waiting("filling")}
    with pytest.raises(WaitTimeout):
        await waiter.until(waiter.look)
    assert waiter.second == 200


async def test_only_news_is_reported():
    script = {0: waiting("filling", 10), 5: waiting("filling", 80), 9: READY}
    waiter = Scripted(script)
    await waiter.until(waiter.look)
    assert waiter.said == [script[0], script[5]]


@pytest.mark.parametrize(
    ("found", "looks"),
    [
        (waiting("filling"), [0, 300]),
        (fault("404"), [0, 60]),
        (Verdict("waiting", "logging in", ask_again=100), [0, 100, 200, 300]),
        (AWAY, [*range(301)]),
    ],
)
async def test_a_wait_with_a_watch_looks_again_only_when_something_is_due(found, looks):
    waiter = Scripted({0: found})
    with pytest.raises((NotReady, WaitTimeout)):
        await waiter.until(waiter.look, changed=asyncio.Event())
    assert waiter.looks == looks
