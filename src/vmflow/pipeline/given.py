"""The variables that a run is given. Those of the command line may hold references, and a flow's parameter may not."""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from vmflow.core.errors import InvalidInput, Problem
from vmflow.pipeline.reader import plain_scalar, read_file, read_text
from vmflow.pipeline.references import ESCAPED_OPENING, NAME, OPENING, Template, scan
from vmflow.pipeline.tree import Problems, Verbatim, Where, adopt

_SECRET_REFERENCE = re.compile(r"(\$?)(\$\{\{\s*secrets\.[A-Za-z0-9_-]+\s*\}\})")
_NOT_A_PARAMETER = (
    "a run's parameter cannot read a secret; put the reference under vars in the pipeline, "
    "or write $${{ for the characters themselves"
)


class Given(dict[str, Any]):
    def __init__(
        self,
        values: Mapping[str, Any],
        files: Mapping[str, str],
        fixed: Set[str] = frozenset(),
        open: Set[str] = frozenset(),
    ) -> None:
        super().__init__(values)
        self.files = files
        """For each variable that only a vars file gives, that file."""
        self.fixed = fixed
        """Those that the pipeline's publisher gave, who is trusted as its author is."""
        self.open = open
        """While a pipeline is checked for publishing: those that its runs may give."""


def read_vars(assignments: Sequence[str], files: Sequence[Path], read: Callable[[Path], Any] = read_file) -> Given:
    """The variables of `--vars-file` and `--var K=V`. A later one wins, and an assignment wins over a file.

    Their references become `Template`s here. No parameter that comes through a server can hold one of those.
    """
    found: dict[str, Any] = {}
    origins: dict[str, str] = {}
    problems: list[Problem] = []
    for file in files:
        try:
            found |= (values := _vars_in(read(Path(file)), Path(file)))
            origins |= dict.fromkeys(values, str(file))
        except InvalidInput as error:
            problems += error.problems
    for position, assignment in enumerate(assignments, 1):
        name, equals, value = assignment.partition("=")
        if not (equals and re.fullmatch(NAME, name)):
            problems.append(Problem(f"--var number {position}: expected NAME=VALUE, such as replicas=3"))
            continue
        try:
            found[name] = _scanned(plain_scalar(value), f"--var {name}")
            origins.pop(name, None)
        except InvalidInput as error:
            problems += error.problems
    if problems:
        raise InvalidInput(*problems)
    return Given(found, origins)


def given_values(given: Mapping[str, Any]) -> Given:
    """Text stays text. But a reference to a secret is refused: it would become a password that anyone can read."""
    problems = Problems(None)

    def checked(value: Any, where: Where) -> Any:
        if isinstance(value, dict):
            return {key: checked(item, (*where, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [checked(item, (*where, index)) for index, item in enumerate(value)]
        if not isinstance(value, str) or isinstance(value, Verbatim) or OPENING not in value:
            return value
        if not all(escape for escape, _ in _SECRET_REFERENCE.findall(value)):
            problems.add(where, _NOT_A_PARAMETER)
        return _SECRET_REFERENCE.sub(r"\2", value)

    values: dict[str, Any] = checked(adopt(given), ("vars",))
    problems.raise_any()
    return Given(values, given.files if isinstance(given, Given) else {})


def shaped_like(declared: Any, name: str, given: Any) -> Any:
    """`--var names=[a,b]` is a list only where the file declares one: elsewhere, text stays text."""
    if not (
        isinstance(declared, list | dict) and isinstance(given, str | Template) and str(given).startswith(("[", "{"))
    ):
        return given
    source = f"--var {name}"
    if isinstance(given, str):
        return read_text(given, source)
    as_typed = (part.replace(OPENING, ESCAPED_OPENING) if isinstance(part, str) else part for part in given.parts)
    return _scanned(read_text(str(Template(tuple(as_typed))), source), source)


def _vars_in(content: Any, file: Path) -> dict[str, Any]:
    if not isinstance(content, dict | None):
        raise InvalidInput(Problem("expected a mapping of variables, such as replicas: 3", location=f"{file}:1"))
    variables: dict[str, Any] = _scanned(content or {}, str(file))
    return variables


def _scanned(tree: Any, source: str) -> Any:
    problems = Problems(tree, source)

    def settled(value: Any, where: Where) -> Any:
        if isinstance(value, dict):
            for key in value:
                if isinstance(key, Template):
                    problems.add((*where, str(key)), "here only a value may hold a reference, and not a key")
            return {key: settled(item, (*where, str(key))) for key, item in value.items()}
        if isinstance(value, list):
            return [settled(item, (*where, index)) for index, item in enumerate(value)]
        # An opening that is left was escaped.
        return Verbatim(value) if isinstance(value, str) and OPENING in value else value

    scanned = settled(scan(tree, (), problems.add), ())
    problems.raise_any()
    return scanned
