"""One schedule from start to end: the faulted run, the clean rerun and the plan, with the checks after each."""

import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

import httpx
from support.kube import KubeError
from support.waiting import eventually

from chaos import checks
from chaos.saboteur import Saboteur
from chaos.schedule import KILL, PREFECT, Schedule, Strike
from chaos.world import new_world

WAIT_TIMEOUT, STALLED_WAIT_TIMEOUT, CLEAN_WAIT_TIMEOUT = 90, 20, 120
# Shorter than by default, like the lease and the request timeout below, because waiting them out is only sleep.
FAIL_AFTER = 8
_ALWAYS = {"VMFLOW_LOCK_LEASE": "30"}
_UNDER_FAULTS = {"VMFLOW_REQUEST_TIMEOUT": "4"}


class Prefect(NamedTuple):
    url: str
    login: tuple[str, str]


@dataclass
class Outcome:
    schedule: Schedule
    ending: str = "not run"
    """Of the faulted run: green, red or killed."""
    seconds: float = 0
    fired: list[Strike] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)


class Arena:
    """Runs schedules on the API server of `sandbox`, and keeps their output under `directory`."""

    def __init__(self, sandbox, prefect_env, start_command, directory):
        self._sandbox = sandbox
        self._prefect = Prefect(
            prefect_env["PREFECT_API_URL"], tuple(prefect_env["PREFECT_API_AUTH_STRING"].split(":"))
        )
        self._start_command = start_command
        self._directory = directory
        self._restarting = threading.Lock()

    def world(self, schedule):
        return new_world(schedule, self._sandbox.cluster, self._prefect, self._directory / str(schedule.seed))

    def start(self, world, name, arguments, env=None, **defaults):
        env = {"KUBECONFIG": world.kubeconfig, "PREFECT_API_URL": self._prefect.url, **_ALWAYS, **(env or {})}
        return self._start_command([*arguments, world.pipeline(**defaults), "--json"], env, world.directory / name)

    def run(self, schedule, in_step=lambda: None):
        """`in_step` is called before and after the faulted run."""
        outcome = Outcome(schedule)
        try:
            with ExitStack() as stack:
                try:
                    world = stack.enter_context(self.world(schedule))
                    before = checks.look(world)
                finally:
                    in_step()
                outcome.violations += [f"faulted run: {each}" for each in self._faulted_run(world, before, outcome)]
                in_step()
                outcome.violations += [f"rerun: {each}" for each in self._rerun(world, before)]
        except Exception:
            outcome.violations.append(f"the schedule could not be carried out: {traceback.format_exc()}")
        return outcome

    def run_together(self, schedules):
        """For those that restart the API server: no rerun begins until every faulted run has ended."""
        barrier = threading.Barrier(len(schedules))

        def run(schedule):
            meetings = iter([barrier.wait] * 2)
            outcome = self.run(schedule, lambda: next(meetings)())
            for meet in meetings:  # One that broke down must not keep the others waiting.
                meet()
            return outcome

        with ThreadPoolExecutor(len(schedules)) as threads:
            return list(threads.map(run, schedules))

    def _faulted_run(self, world, before, outcome):
        schedule = world.schedule
        wait_timeout = STALLED_WAIT_TIMEOUT if schedule.stall else WAIT_TIMEOUT
        if schedule.stall:
            world.kube.tune(**{schedule.stall: True})
        saboteur = Saboteur(world, self._restart_apiserver)
        env = {"PREFECT_API_URL": world.proxies[PREFECT].url, **_UNDER_FAULTS}
        saboteur.command = self.start(
            world, "faulted", ["apply"], env, wait_timeout=wait_timeout, fail_after=FAIL_AFTER
        )
        ended = saboteur.command.wait(checks.run_deadline(wait_timeout))
        try:
            now = _look_when_served(world)
        finally:
            outcome.fired = saboteur.stand_down(ended)
        killed = any(strike.kind == KILL for strike in outcome.fired)
        green = checks.green_status(schedule.storage_class)
        outcome.ending = "killed" if killed else "green" if ended.status == green else "red"
        outcome.seconds = ended.seconds

        yield from checks.misconduct(ended, wait_timeout, killed=killed, green=green)
        yield from checks.harm(before, now)
        if ended.status == green:
            yield from (f"green, but {each}" for each in checks.shortfalls(before, now, schedule.storage_class))

    def _rerun(self, world, before):
        if world.schedule.stall:
            world.kube.tune(**{world.schedule.stall: False})
        limit = checks.run_deadline(CLEAN_WAIT_TIMEOUT)
        ended = self.start(world, "rerun", ["apply"], wait_timeout=CLEAN_WAIT_TIMEOUT).wait(limit)
        now = checks.look(world)
        green = checks.green_status(world.schedule.storage_class)
        if ended.status != green:
            yield f"it was not green: {ended.stderr[-600:]}"
        yield from checks.misconduct(ended, CLEAN_WAIT_TIMEOUT, green=green)
        yield from checks.harm(before, now)
        yield from checks.shortfalls(before, now, world.schedule.storage_class)
        plan = self.start(world, "plan", ["plan", "--exit-code"]).wait(limit)
        left = {key: step["error"] or step["action"] for key, step in plan.steps.items()}
        if plan.status != green or set(left.values()) != {"none"}:
            yield f"the next plan is not empty: it exited with {plan.status}: {left or plan.stderr[-600:]}"

    def _restart_apiserver(self):
        """A schedule whose cue comes during another's restart shares that one."""
        if self._restarting.acquire(blocking=False):
            try:
                self._sandbox.restart_apiserver()
            finally:
                self._restarting.release()


def _look_when_served(world):
    """Nothing in a cluster changes while its API server is down, so the first answer tells how the run left it."""
    seen = {}

    def served():
        try:
            seen.update(checks.look(world))
        except (httpx.TransportError, KubeError):
            return False
        return True

    eventually(served, "the API server to answer")
    return seen
