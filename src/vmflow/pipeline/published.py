"""A pipeline with a deployment of its own: which variables its runs may give, and reading it for one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.spec import unknown_name
from vmflow.pipeline.assembly import Assembly
from vmflow.pipeline.given import Given, given_values, read_vars
from vmflow.pipeline.inputs import Input, read_inputs
from vmflow.pipeline.model import Pipeline
from vmflow.pipeline.reader import read_text
from vmflow.pipeline.references import references_in, scan
from vmflow.pipeline.tree import Problems, Where
from vmflow.pipeline.trust import Sender, Trust


class Offer(NamedTuple):
    """A variable that a run may give."""

    name: str
    input: Input | None
    default: Any
    is_required: bool


def not_offered(given: Mapping[str, Any], offered: Sequence[str], *at: str) -> list[Problem]:
    """A null gives nothing, whatever its name."""
    unknown = (name for name, value in given.items() if value is not None and name not in offered)
    return [Problem(unknown_name("variable", name, offered), (*at, name)) for name in unknown]


@dataclass(frozen=True)
class PublishedFile:
    path: str
    texts: Mapping[str, str]
    """Of the pipeline and of its vars files, by path."""
    var: Sequence[str]
    vars_files: Sequence[str]
    checkout: Path | None
    """Where the files that its steps name are. None if Prefect keeps the texts."""

    def own_name(self) -> str:
        """One that has a variable in it names no deployment."""
        name = self._section("name")
        is_plain = isinstance(name, str) and not _has_references(name)
        return str(name) if is_plain else Path(self.path).stem

    def offers(self) -> list[Offer]:
        """Also checks the file, as far as can be done without the values that only a run gives."""
        fixed = self._fixed()
        declared, described = (self._mapping(name) for name in ("vars", "inputs"))
        inputs = read_inputs(described, Problems(self._document, self.path))
        # A table to look things up in, and what is worked out or secret, is no field unless `inputs` makes it one.
        plain = (name for name, value in declared.items() if not isinstance(value, dict) and not _has_references(value))
        names = [name for name in dict.fromkeys([*inputs, *plain]) if name not in fixed]
        self._assembly(Given(fixed, fixed.files, fixed.keys(), set(names))).check()
        return [
            Offer(
                name,
                inputs.get(name),
                None if _has_references(declared.get(name)) else declared.get(name),
                name not in declared,
            )
            for name in names
        ]

    def pipeline(self, vars: object, offered: Sequence[str]) -> Pipeline:
        if not isinstance(vars, Mapping | None):
            raise InvalidInput('vars: expected a mapping, such as {"replicas": 3}')
        typed = {name: value for name, value in (vars or {}).items() if value is not None}
        if problems := not_offered(typed, offered, "vars"):
            raise InvalidInput(*problems)
        fixed = self._fixed()
        return self._assembly(Given(given_values(typed) | fixed, fixed.files, fixed.keys())).pipeline(
            Path(self.path).stem
        )

    def variables_at(self, path: Where) -> list[str]:
        """Those that have a say in the value at this place of the file."""
        if path[:1] in (("vars",), ("inputs",)) and path[1:]:
            return [str(path[1])]
        tree: Any = self._document
        for part in path:
            if not (isinstance(tree, dict) and part in tree):
                return []
            if not isinstance(tree := tree[part], dict):
                break
        names = _variables_in(tree)
        for name in names:
            names += [each for each in _variables_in(self._mapping("vars").get(name)) if each not in names]
        return names

    def _fixed(self) -> Given:
        texts = {Path(path): text for path, text in self.texts.items()}
        return read_vars(self.var, [*map(Path, self.vars_files)], lambda file: read_text(texts[file], str(file)))

    @cached_property
    def _document(self) -> Any:
        document = read_text(self.texts[self.path], self.path)
        if isinstance(document, list):
            raise InvalidInput(f"{self.path} is a playbook; publish what `vmflow convert` makes of it")
        return document

    def _assembly(self, given: Given) -> Assembly:
        trust = Trust(Sender.ANYONE, published=True, stored=self.checkout is None)
        return Assembly(Problems(self._document, self.path), given, trust, self.checkout or Path())

    def _section(self, name: str) -> Any:
        sections = self._document.items() if isinstance(self._document, dict) else ()
        return next((value for key, value in sections if key.lower() == name), None)

    def _mapping(self, name: str) -> dict[str, Any]:
        """What is wrong with a section is for the assembly to say."""
        section = self._section(name)
        return section if isinstance(section, dict) else {}


def _variables_in(value: Any) -> list[str]:
    found = [reference for _, reference in references_in(scan(value, (), lambda *_: None))]
    found += [index for reference in found for _, index in reference.indexes]
    return list(dict.fromkeys(str(each.path[0]) for each in found if each.root == "vars"))


def _has_references(value: Any) -> bool:
    return any(references_in(scan(value, (), lambda *_: None)))
