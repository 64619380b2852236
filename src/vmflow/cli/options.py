"""The flags that several commands share."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter
from cyclopts.validators import Number

if TYPE_CHECKING:
    from vmflow.document.model import Pipeline

Flag = Annotated[bool, Parameter(negative=())]
Direct = Annotated[
    Flag, Parameter(help="Run without Prefect: it starts sooner, locks only this machine and leaves no history.")
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Shared:
    var: Annotated[list[str], Parameter(negative=(), json_list=False, help="Set a variable, as NAME=VALUE.")] = field(
        default_factory=list
    )
    vars_file: Annotated[list[Path], Parameter(negative=(), help="Read variables from a YAML or JSON file.")] = field(
        default_factory=list
    )
    json: Annotated[Flag, Parameter(help="Print the result as JSON, alone, on standard output.")] = False
    allow_restart: Annotated[Flag, Parameter(help="Consent to restart running guests for a change.")] = False
    allow_data_loss: Annotated[Flag, Parameter(help="Consent to replace or destroy disks that hold data.")] = False
    adopt: Annotated[
        Flag, Parameter(help="Take the objects that the file describes for its own, whoever had them.")
    ] = False
    show_secrets: Annotated[Flag, Parameter(help="Print the passwords that are among the outputs.")] = False

    def variables(self) -> dict[str, Any]:
        from vmflow.document.given import read_vars

        return read_vars(self.var, self.vars_file)

    def load(self, file: Path) -> "Pipeline":
        from vmflow.document.load import load_pipeline

        return load_pipeline(file, self.variables())


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Extent:
    prune: Annotated[Flag, Parameter(help="Also remove what the pipeline owns and the file no longer names.")] = False
    max_prune: Annotated[
        int, Parameter(help="Write nothing if more than this would be pruned.", validator=Number(gte=0))
    ] = 10
    only: Annotated[
        list[str], Parameter(negative=(), json_list=False, help="Run this step or item, and what it depends on.")
    ] = field(default_factory=list)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Where:
    namespace: Annotated[
        list[str], Parameter(negative=(), json_list=False, alias="-n", help="Look in this namespace.")
    ] = field(default_factory=list)
    account: Annotated[str | None, Parameter(help="Look in this DECORT account.")] = None
    rg: Annotated[str | None, Parameter(help="Look only in this resource group of the account.")] = None
    kubernetes_connection: Annotated[str | None, Parameter(help="A credentials block. Unset: the environment.")] = None
    decort_connection: Annotated[str | None, Parameter(help="A credentials block. Unset: the environment.")] = None

    def as_parameters(self) -> dict[str, Any]:
        """By the names of the flows' parameters."""
        names = {"namespace": "namespaces", "account": "account_name", "rg": "rg_name"}
        return {names.get(name, name): value for name, value in asdict(self).items() if value}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reporting:
    workflow_callback: Annotated[
        str | None, Parameter(help="A URL that gets a JSON POST as each step ends, and as the run ends.")
    ] = None
    workflow_context: Annotated[str | None, Parameter(help="Text that every callback repeats.")] = None
    direct: Direct = False
