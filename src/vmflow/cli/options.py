"""The flags that several commands share."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args

from cyclopts import Parameter
from cyclopts.validators import Number

from vmflow.core.secrets import HIDDEN
from vmflow.engine.options import Option, spelt_out

if TYPE_CHECKING:
    from vmflow.pipeline.model import Pipeline

Flag = Annotated[bool, Parameter(negative=())]
Direct = Annotated[
    Flag, Parameter(help="Run without Prefect: it starts sooner, locks only this machine and leaves no history.")
]
Json = Annotated[Flag, Parameter(help="Print the result as JSON, alone, on standard output.")]
ShowSecrets = Annotated[Flag, Parameter(help="Print the passwords that are among the outputs.")]
Command = TypeVar("Command", bound=Callable[..., int])


def taking(*options: str) -> Callable[[Command], Command]:
    """Gives a command a flag for each of these options of a run. They arrive in its `**options`."""

    def with_flags(command: Command) -> Command:
        signature = vars(command)["__signature__"] = spelt_out(command, options, _as_flag)
        command.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
        return command

    return with_flags


def _as_flag(annotation: Any, option: Option) -> object:
    at_least = None if option.least is None else Number(gte=option.least)
    # A flow also takes a file's content, and a command only its path.
    shown = Path | None if Path in get_args(annotation) else annotation
    return Annotated[shown, Parameter(help=option.help, negative=(), json_list=False, validator=at_least)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    var: Annotated[list[str], Parameter(negative=(), json_list=False, help="Set a variable, as NAME=VALUE.")] = field(
        default_factory=list
    )
    vars_file: Annotated[list[Path], Parameter(negative=(), help="Read variables from a YAML or JSON file.")] = field(
        default_factory=list
    )

    def variables(self) -> dict[str, Any]:
        from vmflow.pipeline.given import read_vars

        return read_vars(self.var, self.vars_file)

    def as_parameters(self, file: Path) -> dict[str, object]:
        """For Prefect to store. A variable may hold a secret."""
        return {"pipeline": str(file.resolve()), "vars": dict.fromkeys(self.variables(), HIDDEN) or None}

    def load(self, file: Path) -> "Pipeline":
        from vmflow.pipeline.load import load_pipeline

        return load_pipeline(file, self.variables())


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


AS_WRITTEN = Reading()
NOWHERE = Where()
