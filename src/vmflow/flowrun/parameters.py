"""The parameters that several flows share beside a run's options, with the titles and help of their forms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, GetPydanticSchema

from vmflow.core.spec import Spec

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
