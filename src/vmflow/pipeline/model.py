"""A pipeline as the engine sees it: read, checked, expanded, and in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vmflow.core.errors import InvalidInput
from vmflow.core.record import digest
from vmflow.core.refs import Ref, Role
from vmflow.core.resource import AnyResource, Platform, Veto
from vmflow.core.spec import Options, Spec

UNNAMED = "pipeline"

Outputs = Mapping[str, Mapping[str, Any]]
"""Outputs by step key. A plan has only those that exist already."""
Secrets = Mapping[str, str]


@dataclass(frozen=True)
class Binding:
    """A step's spec with its references filled in, as far as they are known."""

    spec: Spec | None
    """Without the unknown options; None if it does not stand without them."""
    unknown: Mapping[str, str] = field(default_factory=dict)
    """For each option that is left out, the reference in it that has no value, such as `steps.db.outputs.id`."""

    def without_value(self) -> InvalidInput:
        return InvalidInput(*(f"{option}: {reference} has no value" for option, reference in self.unknown.items()))


@dataclass(frozen=True)
class Step:
    """One step, or one item of a step that fans out."""

    key: str
    """`disk`, or `disk[1]`."""
    group: str
    """The step's id in the file: `disk`."""
    kind: type[AnyResource]
    connection: str
    bind: Callable[[Outputs, Secrets], Binding]
    """Raises `InvalidInput`, with locations, if the values that were filled in do not validate."""
    needs: frozenset[str] = frozenset()
    """The keys of the steps that come first, for whatever reason."""
    ref: Ref | None = None
    used_as: frozenset[Role] = frozenset()
    """What the steps that need this one want of it."""
    max_parallel: int | None = None
    retries: int | None = None
    location: str = ""
    after: frozenset[str] = frozenset()
    """The keys of steps that end first, and whose failure is no reason to skip this one."""
    veto: Veto | None = None
    provides: Sequence[Ref] = ()
    secret_names: frozenset[str] = frozenset()
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """As written, with variables filled in, and with the references to secrets and outputs as they are."""
    removes_for: str | None = None
    """No file has this step: it removes an object because that bears the mark of this pipeline."""
    kept: str | None = None
    """Why a step that would remove something leaves it alone."""
    description: str | None = None
    """Its object, where that is known better than its spec tells."""


@dataclass(frozen=True)
class Connection:
    name: str
    platform: Platform
    block: str | None
    bind: Callable[[Secrets], Options]
    """The platform's connection options. Empty ones mean the environment. Not used with a block."""
    secret_names: frozenset[str] = frozenset()


class IdleScope(NamedTuple):
    """Named by a step that is off, or has no items. What that step once made may still be there."""

    connection: Connection
    scope: Ref


@dataclass(frozen=True)
class Pipeline:
    name: str
    steps: Mapping[str, Step]
    """Each step stands after all that it needs, and otherwise in the order of the file."""
    connections: Mapping[str, Connection]
    """Every connection that a step uses, the implied defaults included."""
    owner: str | None = None
    """The name, if the file itself gives it. Only then does the pipeline mark what it creates."""
    expires_after: int | None = None
    """In seconds."""
    shared: frozenset[Ref] = frozenset()
    """The objects that several steps of the file describe."""
    is_repair: bool = False
    idle_scopes: frozenset[IdleScope] = frozenset()
    is_whole: bool = True
    """Otherwise it holds only some of the file's steps, and cannot tell what is an orphan."""
    warnings: Sequence[str] = ()
    title: str | None = None
    """What a run of it is called, where "apply" and its name would not say what it does."""
    matches_nothing: bool = False
    """It was made from selectors or tags, and has no steps."""
    commit: str | None = None
    outputs: Callable[[Outputs], dict[str, Any]] | None = None

    @property
    def lock_name(self) -> str:
        """Documents that have no name at all are told apart by their objects."""
        if self.owner or self.name != UNNAMED:
            return self.name
        objects = sorted(repr(step.ref) for step in self.steps.values() if not step.removes_for)
        return f"{UNNAMED} {digest(repr(objects))}"

    @property
    def secret_names(self) -> frozenset[str]:
        of_steps = frozenset().union(*(step.secret_names for step in self.steps.values()))
        return of_steps.union(*(each.secret_names for each in self.connections.values()))
