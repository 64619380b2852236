"""Reading a pipeline. Nothing here touches the network or needs the value of a secret."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from vmflow import kinds
from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.resource import Platform
from vmflow.core.spec import Spec, unknown_name
from vmflow.pipeline.assembly import Assembly
from vmflow.pipeline.connections import Connections
from vmflow.pipeline.given import given_values, read_vars
from vmflow.pipeline.model import UNNAMED, Connection, Pipeline
from vmflow.pipeline.reader import read_file, read_text
from vmflow.pipeline.tree import Problems, Where, adopt
from vmflow.pipeline.trust import Sender, Trust, read_named_file
from vmflow.pipeline.variables import Variables

__all__ = ["connection_from", "load_pipeline", "read_vars", "single_step"]

_VERBS = {
    **dict.fromkeys(("started", "poweredon"), "start"),
    **dict.fromkeys(("stopped", "poweredoff", "halted"), "stop"),
    "restarted": "restart",
    "paused": "pause",
    "absent": "delete",
    "check": "check",
}


def load_pipeline(
    source: Path | str | Mapping[str, Any], vars: Mapping[str, Any] | None = None, sender: Sender = Sender.OPERATOR
) -> Pipeline:
    """Read a pipeline, or an Ansible playbook, from a path, from YAML or JSON text, or from a mapping.

    Text is told from a path by a line break or a leading `{`. Raises `InvalidInput` with every problem found.
    """
    given, trust = given_values(vars or {}), Trust(sender, inline=True)
    if isinstance(source, str) and ("\n" in source or source.lstrip("\ufeff \t").startswith("{")):
        name, problems = UNNAMED, Problems(read_text(source, "<pipeline>"), "<pipeline>")
    elif isinstance(source, str | Path):
        read = read_named_file if sender is Sender.ANYONE else read_file
        name, problems, trust = Path(source).stem, Problems(read(Path(source)), str(source)), Trust(sender)
    else:
        name, problems = UNNAMED, Problems(adopt(source))
    if isinstance(problems.document, list):
        from vmflow.pipeline.playbooks.playbook import load_playbook

        return load_playbook(problems.document, problems.source, name, given, trust)
    return Assembly(problems, given, trust).pipeline(name)


def single_step(
    kind: str,
    spec: Mapping[str, Any] | Spec,
    connection: str | Mapping[str, Any] | None = None,
    sender: Sender = Sender.OPERATOR,
) -> Pipeline:
    """A pipeline of one step, keyed by its kind. `connection` is a block's name, or an entry of `connections`."""
    if kind not in kinds.KINDS:
        raise InvalidInput(unknown_name(f"kind {kind}", kind, kinds.KINDS))
    given = adopt(spec)
    placed = kinds.placed_by(kind, (key for key in given if given[key] is not None)) if isinstance(given, dict) else []
    platform = (placed or [kinds.kind_named(kind)])[0].platform
    document = {"connections": {platform: _entry(connection)}, "steps": {kind: {kind: given}}}
    pipeline = Assembly(_ArgumentProblems(document), {}, Trust(sender, inline=True)).pipeline(kind)
    step = pipeline.steps.get(kind)
    name = f"{kind} {(step.ref if step else None) or ''}".strip()
    options = {key.lower(): str(value).lower() for key, value in step.options.items()} if step else {}
    return replace(pipeline, name=name, title=f"{_VERBS.get(options.get('state', ''), 'apply')} {name}")


def connection_from(platform: Platform, connection: str | Mapping[str, Any] | None = None) -> Connection:
    """A connection from a block's name, from the platform's options, or from nothing: the environment."""
    problems = _ArgumentProblems(None)
    connections = Connections({platform: _entry(connection)}, Variables({}, {}, problems), problems)
    connections.use(platform, platform, ())
    problems.raise_any()
    return connections.used[platform]


def _entry(connection: str | Mapping[str, Any] | None) -> Any:
    return {"block": connection} if isinstance(connection, str) else adopt(connection)


class _ArgumentProblems(Problems):
    """Names fields as the caller of one step gave them, without the document that was built around them."""

    def located(self, path: Where, message: str) -> Problem:
        if path[:1] == ("connections",):
            return Problem(message, ("connection", *path[2:]))
        return Problem(message, path[3:] if path[:1] == ("steps",) else path)
