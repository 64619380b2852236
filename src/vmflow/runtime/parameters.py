"""The parameters that the flows share, with the titles and help that Prefect's forms show.

Every flow turns Prefect's own validation off. The engine's messages are better, and Prefect's would print every
parameter, secrets included.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, GetPydanticSchema

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.spec import Spec
from vmflow.core.values import as_boolean
from vmflow.engine.orphans import MAX_PRUNE as MAX_PRUNE

SpecT = TypeVar("SpecT", bound=Spec)

# Prefect builds a schema for each flow as it is defined. That of a spec is slow to build, and only forms need it.
SpecOf = Annotated[SpecT | Mapping[str, Any], GetPydanticSchema(lambda _, build: build(Any))]
PipelineSource = Annotated[
    str | dict[str, Any] | Path,
    Field(title="Pipeline", description="The path of a pipeline file on the worker, or the document itself."),
]
Vars = Annotated[dict[str, Any] | None, Field(title="Variables", description="Values that override the file's vars.")]
ConnectionName = Annotated[
    str | None,
    Field(title="Connection", description="The name of a credentials block. Unset: the worker's environment."),
]
DryRun = Annotated[bool, Field(title="Dry run", description="Only plan: say what would change, and write nothing.")]
AllowRestart = Annotated[
    bool, Field(title="Allow restart", description="Consent to restart running guests for a change.")
]
AllowDataLoss = Annotated[
    bool, Field(title="Allow data loss", description="Consent to replace or destroy disks that hold data.")
]
Adopt = Annotated[
    bool,
    Field(
        title="Adopt", description="Take the existing objects that the file describes for its own, whoever had them."
    ),
]
Prune = Annotated[
    bool, Field(title="Prune", description="Also remove what the pipeline owns and the file no longer names.")
]
MaxPrune = Annotated[
    int, Field(title="Most to prune", description="Write nothing if more than this would be pruned.", ge=0)
]
Only = Annotated[
    list[str] | None, Field(title="Only these steps", description="Steps or items to run, with what they depend on.")
]
SavedPlanSource = Annotated[
    str | dict[str, Any] | Path | None,
    Field(
        title="Saved plan",
        description="What `vmflow plan --out` wrote, or its path on the worker. The run applies that plan or nothing.",
    ),
]
Namespaces = Annotated[list[str] | None, Field(title="Namespaces", description="KubeVirt: where to look.")]
Selector = Annotated[
    str | None, Field(title="Label selector", description="KubeVirt: what has these labels, such as env=dev.")
]
Tags = Annotated[dict[str, str] | None, Field(title="Tags", description="DECORT: the VMs that have all of these.")]
WaitTimeout = Annotated[
    float | None, Field(title="Wait timeout", description="Seconds that each match may take. Unset: 300.")
]
MaxParallel = Annotated[int, Field(title="Most at once", description="How many VMs are worked on at a time.", ge=1)]
AccountName = Annotated[str | None, Field(title="Account", description="DECORT: the account to look in.")]
RgName = Annotated[str | None, Field(title="Resource group", description="DECORT: look only in this one.")]
MaxTargets = Annotated[int, Field(title="Most targets", description="Refuse to do anything if more than this match.")]
_BLOCK = "The name of a credentials block. Unset: the worker's environment."
KubernetesConnection = Annotated[str | None, Field(title="Kubernetes connection", description=_BLOCK)]
DecortConnection = Annotated[str | None, Field(title="DECORT connection", description=_BLOCK)]
RequireApproval = Annotated[
    bool,
    Field(title="Require approval", description="Publish the plan, and pause for a yes or a no before any change."),
]
ApprovalTimeout = Annotated[
    int, Field(title="Approval timeout", description="Seconds to wait for the answer. No answer means no.", ge=1)
]
CleanUpOnFailure = Annotated[
    bool,
    Field(title="Clean up on failure", description="If a step fails, remove what this run created, and nothing else."),
]
WorkflowCallback = Annotated[
    str | None,
    Field(title="Callback URL", description="Gets a JSON POST as each step ends, and as the run ends."),
]
WorkflowContext = Annotated[
    str | None, Field(title="Callback context", description="Text that every callback repeats, such as a ticket.")
]

MaxLateness = Annotated[
    float,
    Field(
        title="Lateness limit", description="Skip a run from a schedule that starts more than this many seconds late."
    ),
]

APPROVAL_TIMEOUT = 3600
DEFAULT_MAX_LATENESS = 900


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How a run goes about its pipeline: the flat parameters of a flow, on their way to `execute`."""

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
