"""How a run goes about its pipeline."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.values import as_boolean
from vmflow.engine.orphans import MAX_PRUNE

APPROVAL_TIMEOUT = 3600


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The flat parameters of a flow, or the flags of a command."""

    dry_run: bool = False
    allow_restart: bool = False
    allow_data_loss: bool = False
    require_approval: bool = False
    approval_timeout: int = APPROVAL_TIMEOUT
    clean_up_on_failure: bool = False
    workflow_callback: str | None = None
    workflow_context: str | None = None
    max_lateness: float | None = None
    adopt: bool = False
    prune: bool = False
    max_prune: int = MAX_PRUNE
    only: Sequence[str] | None = None
    plan: object = None

    @classmethod
    def among(cls, parameters: Mapping[str, Any]) -> Self:
        """The options among a flow's parameters."""
        return cls(**{option.name: parameters[option.name] for option in fields(cls) if option.name in parameters})

    def checked(self) -> Self:
        """Prefect's validation is off, and the text "no" must not pass for consent. Null means "not given"."""
        values: dict[str, Any] = {}
        problems = []
        for option in fields(self):
            value = getattr(self, option.name)
            try:
                read = as_boolean if option.type is bool else _READERS.get(option.name, _same)
                values[option.name] = option.default if value is None else read(value)
            except ValueError as error:
                problems.append(Problem(str(error), (option.name,)))
        if problems:
            raise InvalidInput(*problems)
        return replace(self, **values)


def _seconds(value: Any) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,7}(\.0)?", str(value)):
        raise ValueError("expected a whole number of seconds, 1 or more")
    return int(float(value))


def _count(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,8}(\.0)?", str(value)):
        raise ValueError("expected a whole number, 0 or more")
    return int(float(value))


def _step_names(value: Any) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise ValueError('expected a list of steps, such as ["db", "web[1]"]')
    return list(names)


def _same(value: Any) -> Any:
    return value


_READERS: dict[str, Callable[[Any], Any]] = {"approval_timeout": _seconds, "max_prune": _count, "only": _step_names}
