"""Whether a guest has booted, by its own word."""

import json
import re
import time
from dataclasses import replace
from typing import Any

from vmflow.core.credentials import has_credential
from vmflow.core.secrets import HIDDEN, scrub
from vmflow.core.waiting import READY, Verdict, failed, fault, waiting
from vmflow.guest.shell import Answers, Refused, Shell
from vmflow.guest.ways import NoAnswer

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 3.0
_LONGEST_LINE = 200
_MODULE_ERROR = re.compile(r"\('([\w-]+)', \w*\(?['\"]?(.*?)['\"]?\)*$", re.DOTALL)
_TERMINAL_CODE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[@-~])")


def pause_after(seconds: float) -> float:
    """Ask again soon at first, and then less often."""
    return min(max(seconds / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE)


class Boot:
    """Asks one guest until it has reached `ssh` or `cloud-init`."""

    def __init__(self, shell: Shell, level: str, earlier_boot: str | None = None) -> None:
        """An answer from the `earlier_boot` does not count: the guest has been told to restart."""
        self.shell = shell
        self.verdict = waiting("it has not been asked yet")
        self.boot_id: str | None = None
        """Set once a login has worked."""
        self._level = level
        self._earlier_boot = earlier_boot
        self._began = self._due = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    async def ask(self) -> Verdict:
        if self.verdict.state in ("waiting", "fault") and time.monotonic() >= self._due:
            self.verdict = await self._ask()
            self._due = time.monotonic() + pause_after(self.seconds)
        if self.verdict.ready:
            return self.verdict
        return replace(self.verdict, ask_again=max(self._due - time.monotonic(), 0) + 0.01)

    async def _ask(self) -> Verdict:
        try:
            answers = await self.shell.ask("boot")
            self.boot_id = answers["boot_id"].decode(errors="replace").strip()
            if self.boot_id == self._earlier_boot:
                return waiting("it has not gone down for its restart yet")
            verdict = cloud_init_verdict(answers) if self._level == "cloud-init" else READY
            if verdict.state == "failed" and (lines := last_of_cloud_init((await self.shell.ask("log"))["log"])):
                return failed(f"{verdict.reason}; its output ends: {lines}")
        except NoAnswer as error:
            return waiting(f"running, and {error}")
        except Refused as error:
            return fault(str(error))
        return verdict


def cloud_init_verdict(answers: Answers) -> Verdict:
    """From cloud-init's own files. They have kept their form, where its command's words and statuses have not."""
    result, status = (_document(answers.get(name, b"")) for name in ("result", "status"))
    stages = (each for each in status.values() if isinstance(each, dict))
    if errors := result.get("errors") or [error for stage in stages for error in stage.get("errors") or ()]:
        return failed(f"cloud-init has failed{'; and'.join(dict.fromkeys(map(_about_error, errors)))}")
    if result:
        return READY
    if status:
        return waiting(f"cloud-init is at work ({status.get('stage') or 'between two stages'})")
    return fault("cloud-init has not run in this boot; if the image has none, give wait_for: ssh")


def _document(content: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(content)["v1"])
    except (ValueError, LookupError, TypeError):
        return {}


def _about_error(error: object) -> str:
    if not (found := _MODULE_ERROR.match(str(error))):
        return f": {last_lines(str(error), 2)}"
    module = found[1].replace("-", "_")
    whose = ", which runs runcmd" if module == "scripts_user" else ""
    return f" in the module {module}{whose}: {last_lines(found[2], 2)}"


def last_of_cloud_init(log: bytes) -> str:
    """What its last stage's commands wrote, before cloud-init's own complaint about them."""
    last_stage = re.split(r"Cloud-init v\. \S+ running .*\n", log.decode(errors="replace"))[-1]
    return last_lines(re.split(r"(?m)^\S+ \S+ - \S+\[WARNING\]: (?:Failed to run|Running) module", last_stage)[0], 4)


def last_lines(text: str, count: int) -> str:
    """A guest's words on one line, fit to show."""
    lines = [line.strip() for line in scrub(_TERMINAL_CODE.sub("", text)).splitlines() if line.strip()]
    return " | ".join(HIDDEN if has_credential(line) else line[:_LONGEST_LINE] for line in lines[-count:])
