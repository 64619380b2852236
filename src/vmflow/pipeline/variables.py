"""Variables: those that a file declares and those that a run is given, and filling them and `item` in."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from vmflow.core.errors import InvalidInput
from vmflow.core.spec import unknown_name
from vmflow.pipeline.given import Given, shaped_like
from vmflow.pipeline.inputs import Input
from vmflow.pipeline.references import (
    BROKEN,
    Complain,
    Reference,
    Template,
    Unusable,
    dig,
    fill,
    references_in,
    scan,
)
from vmflow.pipeline.tree import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES, Problems, Where, weight

NO_ITEM: Any = object()


class Variables:
    """A variable may refer to others, to secrets and to outputs. The text of a given one is never scanned here."""

    def __init__(
        self,
        declared: Mapping[str, Any],
        given: Mapping[str, Any],
        problems: Problems,
        inputs: Mapping[str, Input] | None = None,
    ) -> None:
        inputs = inputs or {}
        self._problems = problems
        self._left = MAX_VALUES
        self._unclaimed = given.keys() - declared.keys()
        self._known = {*declared, *inputs}
        given = given if isinstance(given, Given) else Given(given, {})
        self._steered = {*(given.keys() - given.fixed), *given.open}
        self._files = given.files
        shapes = {**declared, **{name: each.empty_value for name, each in inputs.items() if each.type}}
        self._values = {name: self._given(name, value, shapes.get(name)) for name, value in given.items()}
        for name in inputs.keys() - given.keys() - declared.keys():
            if name not in given.open:
                remedy = f"give it with --var {name}=VALUE, or a default under vars"
                problems.add(("inputs", name), f"needs a value; {remedy}")
            self._values[name] = BROKEN
        scanned = {name: self.scan(value, ("vars", name)) for name, value in declared.items()}
        pending = {name: value for name, value in scanned.items() if name not in given}
        pending |= {name: value for name, value in self._values.items() if any(references_in(value))}
        self._known.update(_variables_in(pending))
        uses = {name: [used for used in _variables_in(value) if used in pending] for name, value in pending.items()}
        try:
            order = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            problems.add(("vars", cycle[0]), f"variables refer to each other in a cycle: {' -> '.join(cycle)}")
            self._values |= dict.fromkeys(pending, BROKEN)
            return
        for name in order:
            self._values[name] = self.fill(pending[name], ("vars", name))
            if self.is_steered(pending[name]):
                self._steered.add(name)
        for name, each in inputs.items():
            if self._values[name] is not BROKEN and (objection := each.objection(self._values[name])):
                whose = "the value given for this run: " if name in given else ""
                problems.add(("inputs" if name in given else "vars", name), whose + objection)
                self._values[name] = BROKEN

    def is_steered(self, scanned: Any) -> bool:
        """Whether a variable that was given for this run has a say in the tree, directly or through others."""
        return not self._steered.isdisjoint(_variables_in(scanned))

    def scan(self, tree: Any, where: Where) -> Any:
        scanned = scan(tree, where, self._problems.add)
        self._known.update(_variables_in(scanned))
        return scanned

    def fill(self, tree: Any, where: Where, item: Any = NO_ITEM, complain: Complain | None = None) -> Any:
        """Fill variables and `item` into a scanned tree. Secrets and outputs are left for the run."""

        def lookup(reference: Reference) -> Any:
            reference = reference.indexed(lookup)
            if reference.root == "item":
                if item is NO_ITEM:
                    raise Unusable("item has a value only inside a step with for_each or count")
                return dig(item, reference.path, reference)
            if reference.root != "vars":
                return reference
            name = str(reference.path[0])
            if name not in self._values:
                unknown = unknown_name(f"variable {name}", name, self._values)
                raise Unusable(f"{unknown} (declare it under vars, or give it with --var {name}=VALUE)")
            return dig(self._values[name], reference.path[1:], reference)

        filled = fill(tree, lookup, where, complain or self._problems.add)
        self.measure(filled, where, 0)
        return filled

    def resolve(self, tree: Any, where: Where) -> Any:
        return self.fill(self.scan(tree, where), where)

    def check_unused(self) -> list[str]:
        """Call once everything has been scanned. A mistyped `--var` must not pass for the file's default.

        A vars file may serve several pipelines, so what it has to spare is returned as warnings.
        """
        warnings = []
        for name in sorted(self._unclaimed - self._known):
            unknown = unknown_name("variable", name, self._known)
            if name in self._files:
                warnings.append(f"{self._files[name]}: the pipeline has no use for {name}: {unknown}")
            else:
                self._problems.add(("vars", name), f"given for this run, but the file has no use for it: {unknown}")
        return warnings

    def _given(self, name: str, value: Any, declared: Any) -> Any:
        try:
            return shaped_like(declared, name, value)
        except InvalidInput as error:
            self._problems.add(("vars", name), f"the value given for this run is {error.problems[0].message}")
            return BROKEN

    def measure(self, tree: Any, where: Where, depth: int = 0) -> None:
        """Count it towards the limit of the whole file."""
        self._left -= len(tree.parts) if isinstance(tree, Template) else weight(tree)
        if self._left < 0 or depth > MAX_DEPTH:
            self._problems.add(where, TOO_MANY_VALUES if self._left < 0 else TOO_DEEP)
            raise self._problems.refusal()
        if isinstance(tree, dict | list):
            for item in tree.values() if isinstance(tree, dict) else tree:
                self.measure(item, where, depth + 1)


def _variables_in(tree: Any) -> list[str]:
    references = (each for _, outer in references_in(tree) for each in (outer, *(index for _, index in outer.indexes)))
    return [str(reference.path[0]) for reference in references if reference.root == "vars"]
