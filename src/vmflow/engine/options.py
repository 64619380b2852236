"""The options of a run. Flows, forms, commands and Ansible modules all take theirs from here.

It is quick to import, because `vmflow --help` needs it.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict, cast, get_args

from vmflow.core.errors import InvalidInput, Problem

MAX_PRUNE = 10
MAX_LATENESS = 900


class Option(NamedTuple):
    title: str
    help: str
    default: object = None
    least: int | None = None
    """For a whole number."""


class RunOptions(TypedDict, total=False):
    dry_run: Annotated[bool, Option("Dry run", "Only plan: say what would change, and write nothing.", False)]
    allow_restart: Annotated[bool, Option("Allow restart", "Consent to restart running guests for a change.", False)]
    allow_data_loss: Annotated[
        bool, Option("Allow data loss", "Consent to replace or destroy disks that hold data.", False)
    ]
    require_approval: Annotated[
        bool, Option("Require approval", "Publish the plan, and pause for a yes or a no before any change.", False)
    ]
    approval_timeout: Annotated[
        int, Option("Approval timeout", "Seconds to wait for the answer. No answer means no.", 3600, least=1)
    ]
    clean_up_on_failure: Annotated[
        bool, Option("Clean up on failure", "If a step fails, remove what this run created, and nothing else.", False)
    ]
    workflow_callback: Annotated[
        str | None, Option("Callback URL", "A URL that gets a JSON POST as each step ends, and as the run ends.")
    ]
    workflow_context: Annotated[
        str | None, Option("Callback context", "Text that every callback repeats, such as a ticket.")
    ]
    max_lateness: Annotated[
        float,
        Option(
            "Lateness limit", "Skip a run from a schedule that starts more than this many seconds late.", MAX_LATENESS
        ),
    ]
    adopt: Annotated[
        bool, Option("Adopt", "Take the existing objects that it describes for its own, whoever had them.", False)
    ]
    prune: Annotated[bool, Option("Prune", "Also remove what the pipeline owns and the file no longer names.", False)]
    max_prune: Annotated[
        int, Option("Most to prune", "Write nothing if more than this would be pruned.", MAX_PRUNE, least=0)
    ]
    only: Annotated[list[str] | None, Option("Only these steps", "Steps or items to run, with what they depend on.")]
    plan: Annotated[
        str | dict[str, Any] | Path | None,
        Option("Saved plan", "What `vmflow plan --out` wrote, or its path. The run applies that plan or nothing."),
    ]


OPTIONS: dict[str, tuple[Any, Option]] = {name: get_args(each) for name, each in RunOptions.__annotations__.items()}
"""The type and the description of each."""

CONSENTS = ("allow_restart", "allow_data_loss")
APPROVAL = ("require_approval", "approval_timeout")
CALLBACKS = ("workflow_callback", "workflow_context")
EXTENT = ("adopt", "prune", "max_prune", "only")


def checked(given: Mapping[str, object]) -> RunOptions:
    """All the options, from those among `given`. The text "no" must not pass for consent, and null is "not given"."""
    from vmflow.core.values import as_boolean

    values, problems = {}, []
    for name, (annotation, option) in OPTIONS.items():
        value = given.get(name)
        try:
            if value is None:
                value = option.default
            elif annotation is bool:
                value = as_boolean(value)
            elif option.least is not None:
                value = _whole_number(value, option.least)
            elif name == "only":
                value = _step_names(value)
        except ValueError as error:
            problems.append(Problem(str(error), (name,)))
        values[name] = value
    if problems:
        raise InvalidInput(*problems)
    return cast(RunOptions, values)


def spelt_out(
    function: Callable[..., object], names: Iterable[str], annotate: Callable[[Any, Option], object]
) -> inspect.Signature:
    """The function's signature, with these options in the place of its `**options`."""
    signature, names = inspect.signature(function), set(names)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each[1].default, annotation=annotate(*each))
        for name, each in OPTIONS.items()
        if name in names
    ]
    return signature.replace(parameters=[*own, *options])


def _whole_number(value: object, least: int) -> int:
    if not re.fullmatch(r"[0-9]{1,8}(\.0)?", str(value)) or float(str(value)) < least:
        raise ValueError(f"expected a whole number, {least} or more")
    return int(float(str(value)))


def _step_names(value: object) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise ValueError('expected a list of steps, such as ["db", "web[1]"]')
    return list(names)
