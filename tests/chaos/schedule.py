"""What a seed stands for: the faults, when each strikes, and the world that they strike in."""

import random
from dataclasses import dataclass

KUBERNETES, DECORT, PREFECT = "kubernetes", "decort", "prefect"

REQUEST_FAULTS = ("429", "500", "503", "html page", "no reply")
WRITE_FAULTS = ("reset before write", "reset after write")
WATCH_FAULTS = ("watch cut", "watch silent", "watch 410")
TOKEN, RESTART, OUTAGE, KILL = "token expires", "API server restart", "Prefect outage", "SIGKILL"
KINDS = (*REQUEST_FAULTS, *WRITE_FAULTS, *WATCH_FAULTS, TOKEN, RESTART, OUTAGE, KILL)

# About how many requests of each sort an undisturbed run sends. "wait" is a request made while a step waits.
_REQUESTS = {
    KUBERNETES: {"read": 10, "write": 5, "watch": 6, "wait": 3},
    DECORT: {"read": 22, "write": 7, "wait": 4},
    PREFECT: {"any": 22},
}


@dataclass(frozen=True)
class Strike:
    kind: str
    platform: str
    sort: str
    nth: int
    """It begins with this request of that sort: a count, unlike a time, means the same on a machine of any speed."""
    times: int = 1
    took_effect: bool = False
    """The server handles the request, and only its answer is lost."""
    amount: float = 0
    """Events before a watch is spoilt; seconds of an outage, or from the request to the kill."""
    status: int | None = None
    """Of an HTML page, or of what answers during an outage. None is a reset."""

    def __str__(self):
        return f"{self.kind} at {self.platform} {self.sort} {self.nth}" + (f" x{self.times}" if self.times > 1 else "")


@dataclass(frozen=True)
class Schedule:
    seed: int
    strikes: tuple[Strike, ...]
    storage_class: str
    decort_version: str
    contrary_guesses: bool
    passing_seconds: float
    delays: dict
    """Settings of the stand-ins."""
    stall: str | None
    """A setting that keeps something unready until the rerun, so that the only honest end is red at the deadline."""

    @property
    def kinds(self):
        return {strike.kind for strike in self.strikes}


def schedule(seed):
    dice = random.Random(seed)
    common = dice.choices([*REQUEST_FAULTS, *WRITE_FAULTS, *WATCH_FAULTS, TOKEN], k=dice.randint(3, 9))
    rare = [kind for kind, chance in ((RESTART, 0.08), (OUTAGE, 0.3), (KILL, 0.3)) if dice.random() < chance]
    strikes = [_strike(kind, dice) for kind in (*common, *rare)]
    # A run has one token for each platform to lose.
    tokens = {strike.platform: strike for strike in strikes if strike.kind == TOKEN}
    delays = {name: round(dice.uniform(3, 6), 1) for name in ("import_seconds", "clone_seconds", "vmi_start_seconds")}
    return Schedule(
        seed,
        (*(strike for strike in strikes if strike.kind != TOKEN), *tokens.values()),
        storage_class=dice.choice(["standard", "local"]),
        decort_version=dice.choice(["3.8.6", "3.8.8", "4.6"]),
        contrary_guesses=dice.random() < 0.5,
        passing_seconds=round(dice.uniform(0.1, 1), 1),
        delays={**delays, "populators": dice.random() < 0.5},
        stall=dice.choice(["hold_import", "never_ready"]) if dice.random() < 0.12 else None,
    )


def _strike(kind, dice):
    def at(platform, sort, **details):
        return Strike(kind, platform, sort, dice.randint(1, _REQUESTS[platform][sort]), **details)

    platform, coin = dice.choice([KUBERNETES, DECORT]), dice.random() < 0.5
    times = dice.choice([1, 1, 1, 2, 3])
    if kind in REQUEST_FAULTS:
        sort = dice.choice(["read", "write"])
        took_effect = coin and sort == "write" and kind != "429"
        return at(platform, sort, times=times, took_effect=took_effect, status=dice.choice([200, 502, 504]))
    if kind in WRITE_FAULTS:
        return at(platform, "write", times=times, took_effect=kind == "reset after write")
    if kind in WATCH_FAULTS:
        return at(KUBERNETES, "watch", times=times, amount=dice.choice([0, 0, 1, 2]))
    if kind == TOKEN:
        return at(platform, "wait")
    if kind == RESTART:
        return at(KUBERNETES, dice.choice(["write", "wait"]))
    if kind == OUTAGE:
        return at(PREFECT, "any", took_effect=coin, amount=dice.randint(2, 20), status=dice.choice([None, 502, 503]))
    platform, sort = dice.choice([(platform, "write"), (platform, "write"), (platform, "read"), (PREFECT, "any")])
    return at(platform, sort, amount=round(dice.uniform(0, 1) ** 3, 3))
