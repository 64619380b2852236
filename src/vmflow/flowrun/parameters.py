"""The parameters that the flows share, with the titles and help that Prefect's forms show.

Every flow turns Prefect's own validation off. The engine's messages are better, and Prefect's would print every
parameter, secrets included.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, GetPydanticSchema

from vmflow.core.spec import Spec
from vmflow.engine.orphans import MAX_PRUNE as MAX_PRUNE
from vmflow.execution.options import APPROVAL_TIMEOUT as APPROVAL_TIMEOUT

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

DEFAULT_MAX_LATENESS = 900
