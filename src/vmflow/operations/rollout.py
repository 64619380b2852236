"""What a rollout is asked for, the order of its targets, and the one result that it makes of theirs. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from vmflow.core.errors import InvalidInput
from vmflow.core.result import Result, StepResult
from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Count, Integer, Text, Unquoted
from vmflow.pipeline.outline import item_label
from vmflow.pipeline.published import not_offered

MAX_TARGETS = 1000
WAVE_SIZE = 5
TARGET = "target"
"""The kind of the entry that stands for a target which has no steps to show."""


def _plain(value: Any) -> Any:
    """As a form would send it. What a number would spell otherwise, such as 1.10, stays text."""
    if isinstance(value, Unquoted):
        return value.value if str(value.value).lower() == value else str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return [*map(_plain, value)] if isinstance(value, list) else value


def _named(targets: Any) -> Any:
    """A target in a list goes by its first variable, or else by its position."""
    if not isinstance(targets, list):
        return _plain(targets)
    firsts = (next(iter(each.values()), None) if isinstance(each, Mapping) else None for each in targets)
    names = [item_label(each, number) for number, each in enumerate(firsts, 1)]
    names = names if len(set(names)) == len(names) else [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return dict(zip(names, _plain(targets), strict=True))


class Rollout(Options):
    pipeline: Text
    targets: Annotated[dict[str, dict[str, Any]], BeforeValidator(_named)]
    canaries: Count = 1
    wave_size: Annotated[Integer, Field(ge=1)] = WAVE_SIZE
    max_failures: Count = 0
    dry_run: Boolean = False
    require_approval: Boolean = False
    approval_timeout: Annotated[Integer, Field(ge=1)] = 3600

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if not 0 < len(self.targets) <= MAX_TARGETS:
            yield "targets", f"expected from 1 to {MAX_TARGETS:,} sets of variables"
        seen: list[dict[str, Any]] = []
        for name, variables in self.targets.items() if len(self.targets) <= MAX_TARGETS else ():
            if variables in seen:
                yield "targets", f"{name} has the same variables as an earlier one; keep one"
            seen.append(variables)

    def refuse_variables_but(self, offered: Sequence[str]) -> None:
        found = (not_offered(variables, offered, "targets", name) for name, variables in self.targets.items())
        if problems := [problem for each in found for problem in each]:
            raise InvalidInput(*problems)

    def waves(self, names: Sequence[str]) -> list[list[str]]:
        """The canaries come first, as a wave of their own."""
        rest = names[self.canaries :]
        waves = [
            names[: self.canaries],
            *(rest[at : at + self.wave_size] for at in range(0, len(rest), self.wave_size)),
        ]
        return [[*wave] for wave in waves if wave]

    def why_halt(self, failed: Sequence[str], canaries: Sequence[str]) -> str | None:
        if dead := [name for name in failed if name in canaries]:
            return f"the canary {dead[0]} has failed"
        if len(failed) > self.max_failures:
            return f"{len(failed)} of the targets failed, and max_failures is {self.max_failures}"
        return None


def without_steps(name: str, *, error: str | None = None, note: str | None = None) -> Result:
    step = StepResult(kind=TARGET, status="failed" if error else "skipped", error=error, notes=[note] if note else [])
    return Result(pipeline=name, ok=False, changed=False, steps={"": step})


def merged(name: str, results: Mapping[str, Result]) -> Result:
    """The keys of steps and connections begin with their target."""

    def each_of(part: str) -> dict[str, Any]:
        entries = (
            (target, key, value) for target, each in results.items() for key, value in getattr(each, part).items()
        )
        return {f"{target}/{key}".removesuffix("/"): value for target, key, value in entries}

    def lines(part: str) -> list[str]:
        return [f"{target}: {line}" for target, each in results.items() for line in getattr(each, part)]

    return Result(
        pipeline=name,
        ok=all(each.ok for each in results.values()),
        changed=any(each.changed for each in results.values()),
        outputs=each_of("outputs"),
        steps=each_of("steps"),
        connections=each_of("connections"),
        orphans=lines("orphans"),
        warnings=lines("warnings"),
    )
