"""The parameters that the flows share, with the titles and help that Prefect's forms show."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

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
    bool, Field(title="Allow restarts", description="Consent to restart running guests for a change.")
]
AllowDataLoss = Annotated[
    bool, Field(title="Allow data loss", description="Consent to replace or destroy disks that hold data.")
]
