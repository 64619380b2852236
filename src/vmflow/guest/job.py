"""A script's life in a guest, as `ask.sh` tells of it, and what to do next. No I/O."""

import hashlib
import json
import shlex
from dataclasses import dataclass
from typing import Literal, Self

from vmflow.core.progress import Memory
from vmflow.core.waiting import READY, Verdict, failed, waiting
from vmflow.guest.script_spec import GuestScriptSpec
from vmflow.guest.shell import Answers, program

State = Literal["new", "running", "done", "failed", "stopped", "unknown"]
NOTHING = "-"

UNKNOWN = (
    "the script was begun, and nothing says how it ended, as after a reboot, so it is not sent again; "
    "look at the guest, and then give unless, or edit the script to have it run anew"
)


@dataclass(frozen=True)
class Job:
    state: State
    attempt: str = NOTHING
    boot_id: str = ""
    machine: str = NOTHING
    exit_code: int | None = None
    is_skipped: bool = False
    is_drained: bool = True
    """Whether all of its output has been written."""

    @classmethod
    def read(cls, answers: Answers) -> Self:
        def word(name: str) -> str:
            """It goes back to the guest in a command."""
            text = answers.get(name, b"").decode(errors="replace").strip()
            return text if text.replace("-", "").isalnum() and text.isascii() else ""

        code = int(word("code")) if word("code").isdecimal() else None
        state: State = "unknown" if word("attempt") else "new"
        if code is not None:
            state = "failed" if code else "done"
        elif word("running") or word("stopped"):
            state = "running" if word("running") else "stopped"
        is_drained = bool(word("drained")) or not word("running")
        attempt, machine = word("attempt") or NOTHING, word("machine") or NOTHING
        return cls(state, attempt, word("boot_id"), machine, code, bool(word("skipped")), is_drained)


@dataclass(kw_only=True)
class JobMemory(Memory):
    attempt: str | None = None
    """What this run has sent, or has found running."""
    boot_id: str = ""
    machine: str = NOTHING
    was_seen: bool = False
    """Whether the guest has shown that attempt."""


def next_move(job: Job, memory: JobMemory, *, has_unless: bool) -> Verdict | Literal["send", "only ask unless"]:
    if job.state in ("done", "running"):
        return READY if job.state == "done" else waiting("the script is running")
    if job.attempt == memory.attempt:
        ends = {"failed": f"the script has ended with {job.exit_code}", "stopped": "another run stopped the script"}
        return failed(ends.get(job.state, UNKNOWN))
    # Within one boot, a start that has left no trace has not arrived.
    if memory.attempt and (memory.was_seen or job.boot_id != memory.boot_id):
        return failed("the guest has lost all trace of the script while it ran, so how it ended is not known")
    if job.state == "unknown":
        return "only ask unless" if has_unless else failed(UNKNOWN)
    return "send"


def digest_of(spec: GuestScriptSpec) -> str:
    """A stored format: guests keep it. It may stand for secrets, so it is never shown."""
    return hashlib.sha256(json.dumps([spec.script.strip(), spec.env or {}], sort_keys=True).encode()).hexdigest()[:32]


def variables_for(spec: GuestScriptSpec, *, with_script: bool) -> str:
    """What `start` needs. All of it is quoted, and none of it is on a command line."""
    first = spec.script.lstrip().partition("\n")[0]
    interpreter, *flag = (first.startswith("#!") and first[2:].strip().split(maxsplit=1)) or ("/bin/sh", "-e")
    values = {
        "values": "".join(f"export {name}={shlex.quote(value)}\n" for name, value in (spec.env or {}).items()),
        "script": spec.script if with_script else "",
        "unless": spec.unless or "",
        "interpreter": interpreter,
        "flag": "".join(flag),
    }
    settings = "".join(f"vmflow_{name}={shlex.quote(value)}\n" for name, value in values.items())
    return "program=" + shlex.quote(f'{settings}{program("job.sh")}\n{{ main "$@"; }}')
