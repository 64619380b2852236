"""Which attempt of its flow run this is, and the journal that the attempts share.

A deployment's run starts from the top after a crash, and after it was suspended. Those attempts make one *round*, and
have one wish. Whoever retries a run that has ended begins a new round.
"""

import asyncio
import hashlib
import json
import uuid
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, Self

import httpx
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.objects import FlowRun, State

from vmflow.core.errors import PlatformError
from vmflow.core.journal import NO_JOURNAL, Journal
from vmflow.engine.approved import APPROVED

RERUN = "AwaitingRerun"
"""The state in which an automation puts a run that has crashed."""
MOST_RERUNS = 3
GIVEN_UP = f"It has crashed {MOST_RERUNS + 1} times, and is not run again. Look at the worker, and then retry it."
OF_A_ROLLOUT = "vmflow-rollout"
"""Begins the idempotency key of a rollout's child. The rollout's id follows, after a space."""

_PREFIX = "vmflow-journal-"
_ALL = 100_000


class RunJournal(Journal):
    """Among the run's inputs, which go when it goes. They cannot be changed, so the last one of a name counts."""

    is_kept = True

    def __init__(self, client: PrefectClient, run_id: uuid.UUID, round: int, entries: dict[str, Any]) -> None:
        self.entries = entries
        self._client = client
        self._run_id = run_id
        self._round = round

    def get(self, name: str) -> Any:
        return self.entries.get(name)

    async def put(self, name: str, value: Any) -> None:
        if self.get(name) == value:
            return
        text = json.dumps({"round": self._round, "name": name, "value": value})
        try:
            await self._client.create_flow_run_input(self._run_id, _prefix(name) + uuid.uuid4().hex, text)
        except httpx.HTTPError as error:
            raise PlatformError(f"the Prefect server did not take the run's journal: {error}") from None
        self.entries[name] = value


def _prefix(name: str) -> str:
    return f"{_PREFIX}{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]}-"


async def _entries(client: PrefectClient, run_id: uuid.UUID, prefix: str) -> list[Any]:
    found = await client.filter_flow_run_input(run_id, prefix, _ALL, set())
    return [json.loads(each.value) for each in found]


async def entry_of(client: PrefectClient, run_id: uuid.UUID, name: str) -> Any:
    """From the journal of another run."""
    return next((each["value"] for each in reversed(await _entries(client, run_id, _prefix(name)))), None)


def crashes_in(states: Sequence[State[Any]]) -> int:
    return sum(each.is_crashed() for each in states)


def rounds_of(states: Sequence[State[Any]]) -> list[list[State[Any]]]:
    rounds: list[list[State[Any]]] = []
    for state in sorted(states, key=lambda state: state.timestamp):
        if not rounds or state.name == "AwaitingRetry":
            rounds.append([])
        rounds[-1].append(state)
    return rounds


def end_before_a_rerun(round: Sequence[State[Any]]) -> State[Any] | None:
    """A server that has restarted can tell its automations of a crash long after the run has been finished."""
    ends = (state for state, following in pairwise(round) if state.is_final() and following.name == RERUN)
    return next((state for state in ends if not state.is_crashed()), None)


@dataclass
class Attempt:
    journal: Journal = NO_JOURNAL
    run: FlowRun | None = None
    """Set only for a deployment's own run."""
    round: int = 0
    crashes: int = 0
    """In all rounds."""
    states: Sequence[State[Any]] = ()
    """Of this round."""
    began_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When the round's first attempt did."""
    can_start_anew: bool = False
    """Whether its stored parameters would do for another process."""

    @classmethod
    async def of(cls, client: PrefectClient, run: FlowRun) -> Self:
        states, entries = await asyncio.gather(client.read_flow_run_states(run.id), _entries(client, run.id, _PREFIX))
        rounds = rounds_of(states)
        number, own = len(rounds), rounds[-1]
        kept = {each["name"]: each["value"] for each in entries if each["round"] == number}
        kind, _, rest = (key := run.idempotency_key or "").partition(" ")
        if kind == OF_A_ROLLOUT and APPROVED not in kept and number == 1:
            kept[APPROVED] = await entry_of(client, uuid.UUID(rest.partition(" ")[0]), key)
        began_at = next((state.timestamp for state in own if state.is_running()), datetime.now(UTC))
        return cls(RunJournal(client, run.id, number, kept), run, number, crashes_in(states), own, began_at)

    @property
    def reruns(self) -> int:
        return sum(state.name == RERUN for state in self.states)

    @property
    def was_suspended(self) -> bool:
        return any(state.is_paused() for state in self.states)

    @property
    def is_of_a_rollout(self) -> bool:
        return bool(self.run and (self.run.idempotency_key or "").startswith(OF_A_ROLLOUT))


ATTEMPT: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


def this_attempt() -> Attempt:
    return ATTEMPT.get() or Attempt()
