"""Validating options that still hold references to secrets and to the outputs of other steps."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from pydantic import SecretStr

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.secrets import HIDDEN, from_secret, remember
from vmflow.core.spec import Options
from vmflow.pipeline.model import Outputs, Secrets
from vmflow.pipeline.references import BROKEN, Reference, Template, Unusable, dig, fill, references_in
from vmflow.pipeline.tree import Where, adopt

PLACEHOLDER = "104729"
"""Begins each stand-in for a value that only the run will know. Digits pass for a name, a number and a size alike."""

OptionsT = TypeVar("OptionsT", bound=Options)
Place = Callable[[Where, str], Problem]
"""Turns a path within the options, and a message, into a problem of the document."""


class Draft(Generic[OptionsT]):
    """The options of a step or a connection, with variables and `item` filled in."""

    def __init__(self, model: type[OptionsT], options: dict[str, Any], place: Place) -> None:
        self.model = model
        self.options = options
        self.place = place
        self.references = list(references_in(options))
        self.sources: dict[Reference, str | tuple[str, ...]] = {}
        """For each reference to an output, the key of its step, or the keys of all the items of a fan-out."""
        self._settled: OptionsT | None = None

    @property
    def secret_names(self) -> frozenset[str]:
        return frozenset(str(reference.path[0]) for _, reference in self.references if reference.root == "secrets")

    def preview(self, placeholders: Mapping[Reference, str]) -> tuple[OptionsT | None, list[Problem]]:
        """What can be told before the run: a likeness of the result, placeholders in it, and the certain problems."""
        if masked := list(_masked_in(self.options)):
            return None, self._placed(masked)
        if not self.references:
            self._settled, problems = self._parse(self.options)
            return self._settled, self._placed(problems)
        trial = _with_placeholders(self.options, placeholders)
        likeness, doubts = self._parse(trial)
        if likeness is not None:
            return likeness, []
        waiting = {str(where[0]) for where, _ in self.references}
        rest, problems = self._parse(_without(self.options, waiting))
        refused = {key for key in waiting if any(doubt.path[:1] == (self._field(key),) for doubt in doubts)}
        if refused and refused != waiting:
            likeness, _ = self._parse(_without(trial, refused))
        return likeness or rest, self._placed(self._certain(self.options, problems, doubts))

    def bind(self, outputs: Outputs, secrets: Secrets) -> tuple[OptionsT | None, dict[str, str]]:
        """The options as far as they are known, and for each one that is not, the reference that it waits for."""
        if self._settled is not None:
            return self._settled, {}
        problems: list[Problem] = []
        options = fill(
            self.options,
            lambda reference: self._value(reference, outputs, secrets),
            (),
            lambda where, message: problems.append(Problem(message, where)),
        )
        waiting = {str(where[0]): reference.text for where, reference in reversed(list(references_in(options)))}
        problems += _masked_in(options)
        bound, found = self._parse(_without(options, set(waiting)))
        if found and waiting:
            found = self._certain(options, found, self._parse(_with_placeholders(options, {}))[1])
        if problems or found:
            raise InvalidInput(*self._placed(problems + found))
        return bound, {self._field(key): waiting[key] for key in options if key in waiting}

    def option(self, name: str) -> Any:
        return next((value for key, value in self.options.items() if self._field(key) == name), None)

    def filled(self, outputs: Outputs) -> Any:
        """For values that no model judges. A reference that has no value stays."""
        return fill(self.options, lambda reference: self._value(reference, outputs, {}), (), lambda *_: None)

    def _value(self, reference: Reference, outputs: Outputs, secrets: Secrets) -> Any:
        if reference.root == "secrets":
            secret = secrets.get(str(reference.path[0]))
            remember(secret)
            return reference if secret is None else from_secret(secret)
        source = self.sources[reference]
        keys = (source,) if isinstance(source, str) else source
        try:
            values = [dig(outputs.get(key, {}), reference.path, reference) for key in keys]
        except Unusable:
            return reference
        if any(value is None for value in values):
            return reference
        value = values[0] if isinstance(source, str) else values
        return adopt(value) if isinstance(value, SecretStr | Mapping | list | tuple) else value

    def _field(self, key: str) -> str:
        return self.model.option_named(key) or key

    def _parse(self, options: dict[str, Any]) -> tuple[OptionsT | None, list[Problem]]:
        try:
            return self.model.parse(options), []
        except InvalidInput as error:
            return None, error.problems

    def _certain(self, options: dict[str, Any], without: list[Problem], with_stand_ins: list[Problem]) -> list[Problem]:
        """The problems that are owed neither to leaving options out nor to the placeholders."""
        fields = {self._field(key): value for key, value in options.items()}
        return [problem for problem in with_stand_ins if problem in without or _is_own_fault(problem, fields)]

    def _placed(self, problems: list[Problem]) -> list[Problem]:
        return [self.place(problem.path, problem.message) for problem in problems]


def _masked_in(tree: Any, where: Where = ()) -> Iterator[Problem]:
    """As in the parameters of an earlier run, or in what was copied from a report."""
    if isinstance(tree, str) and HIDDEN in tree:
        yield Problem(f"{HIDDEN} stands where a secret was masked; give the value, or ${{{{ secrets.NAME }}}}", where)
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield from _masked_in(item, (*where, key if isinstance(key, int) else str(key)))


def _without(options: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in keys}


def _with_placeholders(tree: Any, placeholders: Mapping[Reference, str]) -> Any:
    if isinstance(tree, Template):
        return "".join(part if isinstance(part, str) else placeholders.get(part, PLACEHOLDER) for part in tree.parts)
    if isinstance(tree, dict):
        return {
            _with_placeholders(key, placeholders): _with_placeholders(item, placeholders) for key, item in tree.items()
        }
    return [_with_placeholders(item, placeholders) for item in tree] if isinstance(tree, list) else tree


def _is_own_fault(problem: Problem, tree: Any) -> bool:
    """Whether it is about a key or a literal value, which no reference beside it can put right."""
    for depth, part in enumerate(problem.path, 1):
        if isinstance(tree, dict) and part not in tree:
            given = {str(key).lower() for key in tree}
            absent = depth == len(problem.path) and str(part).lower() not in given and BROKEN not in tree
            return absent and depth > 1 and problem.about == "absence"
        if not (isinstance(tree, dict) or (isinstance(tree, list) and isinstance(part, int) and part < len(tree))):
            return False
        tree = tree[part]  # type: ignore[index]
    return problem.about == "key" or (problem.about == "value" and not any(references_in(tree)))
