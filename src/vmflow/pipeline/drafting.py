"""From the options of a step, as the file has them, to a draft for each object that one item describes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vmflow import kinds
from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.resource import AnyResource
from vmflow.core.spec import Spec
from vmflow.pipeline.binding import Draft, Place
from vmflow.pipeline.model import Binding, Outputs, Secrets
from vmflow.pipeline.outline import Group
from vmflow.pipeline.reader import read_documents, text_of
from vmflow.pipeline.references import BROKEN, Complain, references_in
from vmflow.pipeline.tree import Problems, Where
from vmflow.pipeline.trust import Trust
from vmflow.pipeline.variables import Variables

_NO_VALUES_IN_CODE = 'a value in a script would run as code; give it under env, and write "$NAME" here'


@dataclass
class Item:
    group: Group
    kind: type[AnyResource]
    draft: Draft[Spec]
    confined: bool

    def bind(self, outputs: Outputs, secrets: Secrets) -> Binding:
        binding = Binding(*self.draft.bind(outputs, secrets))
        # Checked here, because the outputs of other steps can still turn into options.
        if self.confined and binding.spec and (found := list(binding.spec.operator_only())):
            raise InvalidInput(*(self.draft.place(tuple(field.split(".")), why) for field, why in found))
        return binding


@dataclass(frozen=True)
class _Reader:
    directory: Path
    confined: bool
    is_alone: bool
    read: dict[Path, list[Any]]
    """The files that earlier items have read."""
    used: list[Any]
    """Gets what this item reads, to count towards the limit."""

    def text(self, content: str) -> list[Any]:
        return read_documents(content, "line")

    def file(self, path: str) -> list[Any]:
        if self.confined:
            raise InvalidInput("a run's parameters may not name a file on the worker; give the objects themselves")
        if self.is_alone:
            raise InvalidInput("only the pipeline's own file is published; give the objects themselves, or use --git")
        file = self.directory / Path(path).expanduser()
        if file not in self.read:
            self.read[file] = read_documents(text_of(file), str(file))
        self.used.append(self.read[file])
        return self.read[file]


class Drafter:
    def __init__(
        self, defaults: Mapping[str, Any], variables: Variables, problems: Problems, trust: Trust, directory: Path
    ) -> None:
        """`defaults` are scanned. The files that steps name are looked for in `directory`."""
        self._defaults = defaults
        self._variables = variables
        self._problems = problems
        self._trust = trust
        self._directory = directory
        self._read: dict[Path, list[Any]] = {}

    def items(self, group: Group, kind: type[AnyResource], item: Any, complain: Complain) -> dict[str, Item]:
        """By the label of each object, which is empty if there is only one."""
        draft = self._draft(group, kind, item, complain)
        if draft is None:
            return {}
        written = [group.options, self._defaults]
        confined = self._trust.confines(kind.spec_type, written, self._variables, steered_items=group.steered)
        if self._trust.oversteps(kind.spec_type, written, self._variables, steered_items=group.steered):
            complain(
                group.where,
                "a run's variables may not decide on consent or scripts; fix them with --var when you publish",
            )
        used: list[Any] = []
        try:
            parts = kind.parts(draft.options, _Reader(self._directory, confined, self._trust.stored, self._read, used))
        except InvalidInput as error:
            for problem in error.problems:
                complain(draft.place(problem.path, "").path, problem.message)
            return {}
        self._variables.measure(used, group.where)
        if parts is None:
            return {"": Item(group, kind, draft, confined)}
        found = {}
        for part in parts:
            label, own = part.label if len(parts) > 1 else "", kinds.kind_named(part.kind)
            found[label] = Item(group, own, Draft(own.spec_type, part.options, _naming(label, draft.place)), confined)
        return found

    def _draft(self, group: Group, kind: type[AnyResource], item: Any, complain: Complain) -> Draft[Spec] | None:
        model, where = kind.spec_type, (*group.where, kind.kind)
        filled = self._variables.fill({} if group.options is None else group.options, where, item, complain)
        if not isinstance(filled, dict):
            if filled is not BROKEN:
                complain(where, "expected a mapping of options")
            return None
        options = {str(key): value for key, value in filled.items()}
        origins: dict[str | int, Where] = {model.option_named(key) or key: (*where, key) for key in options}
        given = {name for key in (*options, *self._defaults) if (name := model.option_named(key))}
        for key, default in self._defaults.items():
            if (name := model.option_named(key)) and name not in origins:
                value = self._variables.fill(default, ("defaults", key), item, complain)
                if model.takes_default(name, value, given):
                    origins[name], options[name] = ("defaults", key), value
        for written in (group.options, self._defaults) if model.code_options else ():
            for key, value in written.items() if isinstance(written, dict) else ():
                if (name := model.option_named(key)) in model.code_options and any(references_in(value)):
                    complain(origins.get(name or "", where), _NO_VALUES_IN_CODE)

        def place(path: Where, message: str) -> Problem:
            origin = origins.get(model.option_named(path[0]) or path[0]) if path else None
            return self._problems.located((*origin, *path[1:]) if origin else (*where, *path), message)

        return Draft(model, options, place)


def _naming(label: str, place: Place) -> Place:
    return lambda path, message: place(path, f"{label}: {message}" if label else message)
