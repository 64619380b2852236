"""`guest_script`: the part that is the same on both platforms."""

import asyncio
import contextlib
import secrets
import time
from abc import abstractmethod
from collections.abc import Collection, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from vmflow.core.credentials import without_credentials
from vmflow.core.effects import Effect
from vmflow.core.errors import InvalidInput, MissingDependency, NotReady, VmflowError, WaitTimeout
from vmflow.core.plan import Plan
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Kept, Resource, SessionT
from vmflow.core.result import StepResult, change
from vmflow.core.waiting import Verdict, fault, waiting
from vmflow.guest.boot import last_lines, pause_after
from vmflow.guest.job import UNKNOWN, Job, JobMemory, digest_of, next_move, variables_for
from vmflow.guest.output import MOST_ASKED_FOR, Output
from vmflow.guest.script_spec import DEADLINE, GuestScriptSpec
from vmflow.guest.shell import Door, Refused, Shell
from vmflow.guest.ways import NoAnswer

_SECONDS_TO_BOOT = 300
_SECONDS_TO_STOP = 25
# What the script has left running may hold its output open for ever.
_SECONDS_TO_DRAIN = 2
_NOTES = {
    "running": "an earlier run has begun it, and it is still running",
    "failed": "its last attempt has failed",
    "stopped": "its last attempt was stopped halfway",
    "unknown": "nothing says how its last attempt ended, so only unless is tried",
}


class GuestScript(Resource[GuestScriptSpec, SessionT]):
    kind = "guest_script"
    spec_type = GuestScriptSpec
    memory_type = JobMemory
    stages = ("run_script",)
    output_names = frozenset({"exit_code", "stdout", "stderr"})
    example: ClassVar[dict[str, Any]] = {
        "vm": "example-vm",
        "namespace": "vms",
        "script": "uptime",
        "ssh": {"user": "ops", "private_key": "${{ secrets.OPS_KEY }}"},
    }

    memory: JobMemory
    _job: Job | None = None
    _obstacle: Verdict | None = None
    _shell: Shell | None = None
    _ended_at: float | None = None

    @classmethod
    @abstractmethod
    def vm_ref(cls, spec: GuestScriptSpec) -> Ref: ...

    @abstractmethod
    async def door(self) -> Door | Verdict:
        """The way in, or why there is none now. Raises `MissingDependency` if there is no such VM."""

    async def trust(self, host_key: str) -> None:
        """Called before anything is sent to the machine that has shown this key."""

    @classmethod
    def ref(cls, spec: GuestScriptSpec) -> Ref:
        """By the VM, whose scripts take turns."""
        return cls.vm_ref(spec)._replace(type="script")

    @classmethod
    def describe(cls, spec: GuestScriptSpec) -> str:
        return f"script in {cls.vm_ref(spec)}"

    @classmethod
    def uses(cls, spec: GuestScriptSpec) -> list[Use]:
        return [Use(cls.vm_ref(spec), "need")]

    @classmethod
    def for_destroy(cls, spec: GuestScriptSpec, unknown: Collection[str] = ()) -> Kept:
        return Kept("left alone: a script cannot be undone")

    @classmethod
    def error_is_certain(cls, error: InvalidInput, unknown: Collection[str]) -> bool:
        return not isinstance(error, MissingDependency)

    @property
    def default_timeout(self) -> float:
        return DEADLINE

    def identities(self) -> list[Hashable]:
        return [(self.ref(self.spec), digest_of(self.spec))]

    def ownership(self) -> None:
        return None

    async def planned_effects(self) -> list[Effect]:
        return []

    @cached_property
    def _streams(self) -> dict[str, Output]:
        return {name: Output(lambda line: self.report(f"| {line}")) for name in ("stdout", "stderr")}

    async def observe(self) -> None:
        assert self.spec.ssh
        self.spec.ssh.key()
        self.__dict__.pop("_streams", None)
        try:
            self._obstacle = await self._look(is_heard=False)
        finally:
            await self._leave()

    def decide(self) -> Plan:
        job, obstacle, vm = self._job, self._obstacle, self.vm_ref(self.spec)
        if obstacle and vm in self.expected:
            raise MissingDependency(obstacle.reason, vm)
        if job and job.state == "done" and not obstacle:
            return Plan()
        plan = Plan(action="create", stages=["run_script"])
        plan.changes.append(change("script", None, without_credentials(self.spec.script)))
        plan.changes += [change("env", None, sorted(self.spec.env))] if self.spec.env else []
        if obstacle and obstacle.state == "failed":
            plan.blocked = obstacle.reason
        elif obstacle:
            plan.notes.append(f"whether it has run could not be read at first: {obstacle.reason}")
        elif job and job.state == "unknown" and not self.spec.unless:
            plan.blocked = UNKNOWN
        elif job and job.state in _NOTES:
            plan.notes.append(_NOTES[job.state])
        return plan

    def outputs(self) -> dict[str, Any]:
        job = self._job
        if job is None or not (job.state == "done" or job.attempt == self.memory.attempt):
            return {}
        texts = {name: stream.text for name, stream in self._streams.items()}
        return texts if job.exit_code is None else {"exit_code": job.exit_code, **texts}

    def result(self, error: str | None = None) -> StepResult:
        result, job = super().result(error), self._job
        if job and job.state == "done" and not error and (job.is_skipped or job.attempt != self.memory.attempt):
            result.status, result.action, result.changes = "unchanged", "none", []
            result.notes = ["it was not run, since unless succeeded"] * (job.attempt == self.memory.attempt)
        return result

    async def run_script(self) -> None:
        if "run_script" not in self.plan.stages:
            return
        self.__dict__.pop("_streams", None)
        try:
            await self.waiter.until(self._check, changed=asyncio.Event())
            self.wrote = self.wrote and not (self._job and self._job.is_skipped)
        except WaitTimeout as error:
            raise WaitTimeout(f"{error}{await self._stop()}{self._last_words}", error.reason) from None
        except NotReady as error:
            raise NotReady(f"{error}{self._last_words}", error.reason) from None
        except BaseException as error:
            if not isinstance(error, Exception):
                self.notes += filter(None, [(await self._stop()).removeprefix("; ")])
            raise
        finally:
            for stream in self._streams.values():
                stream.flush()
            await self._leave()

    @property
    def _last_words(self) -> str:
        said = self.outputs().get("stderr", "").strip() or self.outputs().get("stdout", "")
        return f"; its output ends: {last_lines(said, 5)}" if said.strip() else ""

    async def _check(self) -> Verdict:
        verdict = await self._look(is_heard=True) or await self._advance()
        return replace(verdict, ask_again=min(pause_after(self.waiter.spent), 1))

    async def _look(self, *, is_heard: bool) -> Verdict | None:
        """Read the job, or say why that cannot be done."""
        assert self.spec.ssh
        memory, streams = self.memory, self._streams
        if self._shell is None:
            if isinstance(door := await self.door(), Verdict):
                return door
            self._shell = Shell(door, self.spec.ssh)
        try:
            offsets = (stream.offset for stream in streams.values())
            answers = await self._shell.ask("job", digest_of(self.spec), memory.machine, *offsets, MOST_ASKED_FOR)
        except (NoAnswer, Refused) as error:
            await self._leave()
            if memory.attempt:
                return fault(f"{error}; the script goes on in the guest, and a rerun learns how it has ended")
            is_booting = isinstance(error, NoAnswer) and not (is_heard and self.waiter.spent > _SECONDS_TO_BOOT)
            return (waiting if is_booting else fault)(str(error))
        job = self._job = Job.read(answers)
        if is_heard and job.state == "running" and memory.attempt is None:
            memory.attempt, memory.machine = job.attempt, job.machine
        is_ours = job.attempt == memory.attempt
        memory.was_seen |= is_ours
        for name, stream in streams.items() if is_ours or job.state == "done" else ():
            stream.add(int(answers[f"{name}_from"]), answers[name], is_heard=is_heard and is_ours)
        return None

    async def _advance(self) -> Verdict:
        job, memory = self._job, self.memory
        assert job and self._shell
        if job.exit_code is not None and job.attempt == memory.attempt and not job.is_drained:
            self._ended_at = self._ended_at or time.monotonic()
            if time.monotonic() - self._ended_at < _SECONDS_TO_DRAIN:
                return waiting("the script is running")
        move = next_move(job, memory, has_unless=bool(self.spec.unless))
        if isinstance(move, Verdict):
            return move
        await self.trust(self._shell.host_key or "")
        async with self.writing(_no_effects):
            # Noted before it is sent, so that a look after a lost reply knows it.
            memory.attempt, memory.boot_id = memory.attempt or secrets.token_hex(8), job.boot_id
            memory.machine, variables = job.machine, variables_for(self.spec, with_script=move == "send")
            try:
                await self._shell.ask(
                    "start", digest_of(self.spec), job.machine, memory.attempt, job.attempt, variables=variables
                )
            except Refused as error:
                return fault(str(error))
        return waiting("the script is running")

    async def _stop(self) -> str:
        """Says how that went, for the end of a message."""
        if self.memory.attempt is None:
            return ""
        with contextlib.suppress(VmflowError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_STOP):
                if not await self._look(is_heard=True) and self._shell:
                    await self._shell.ask("stop", digest_of(self.spec), self.memory.machine)
                    if not await self._look(is_heard=True) and self._job and self._job.state != "running":
                        return "; the script was stopped" * (self._job.state == "stopped")
        return "; the script could not be stopped, and a rerun learns how it has ended"

    async def _leave(self) -> None:
        shell, self._shell = self._shell, None
        if shell:
            await shell.aclose()


async def _no_effects(_fresh: bool) -> list[Effect]:
    return []
