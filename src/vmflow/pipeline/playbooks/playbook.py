"""Running a playbook as it is, and printing it as a pipeline file."""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from vmflow.core.errors import InvalidInput, Problem
from vmflow.pipeline.assembly import Assembly
from vmflow.pipeline.model import Pipeline
from vmflow.pipeline.playbooks.keywords import USE_THE_COLLECTION
from vmflow.pipeline.playbooks.lookups import Lookups
from vmflow.pipeline.playbooks.tasks import Translation
from vmflow.pipeline.reader import read_file
from vmflow.pipeline.references import BROKEN, ESCAPED_OPENING, OPENING, Reference, Template
from vmflow.pipeline.tree import Entries, Items, Problems, in_file_order, rebuilt
from vmflow.pipeline.trust import FULL, REDIRECTS, Sender, Trust
from vmflow.pipeline.writing import write_yaml


def load_playbook(playbook: Any, source: str, name: str, given: Mapping[str, Any], trust: Trust = FULL) -> Pipeline:
    translation = _translate(playbook, source, given, trust)
    if given and trust.sender is not Sender.OPERATOR:
        _refuse_steered_loops(translation, _translate(playbook, source, {}, trust))
        trust = replace(trust, in_any_step=True)
    pipeline = _assemble(translation, _document(translation, name), source, translation.lookups.given, trust)
    return replace(pipeline, owner=None)  # Its name is only that of its file.


def convert(path: Path | str) -> str:
    """A playbook or task list as the text of a pipeline file. What is left to do stands in comments at the top."""
    translation = _translate(read_file(Path(path)), str(path), {}, FULL, hide_credentials=True)
    document = _document(translation, Path(path).stem)
    _assemble(translation, document, str(path), dict.fromkeys(translation.lookups.undeclared, BROKEN))
    text = write_yaml(document)
    return "".join(f"# {''.join(filter(str.isprintable, note))}\n" for note in _notes(translation, text)) + text


def _translate(
    playbook: Any, source: str, given: Mapping[str, Any], trust: Trust, *, hide_credentials: bool = False
) -> Translation:
    if not isinstance(playbook, Items):
        raise InvalidInput(Problem("expected an Ansible playbook: a list of plays or of tasks", location=source))
    lookups = Lookups(given, is_steered=trust.sender is not Sender.OPERATOR)
    translation = Translation(lookups, None if trust.inline else Path(source).parent, hide_credentials=hide_credentials)
    translation.read(playbook)
    if not translation.steps and lookups.problems:
        raise _refusal(lookups.problems, source)
    if not translation.steps:
        raise InvalidInput(Problem("there are no tasks in it", location=source))
    return translation


def _refuse_steered_loops(translation: Translation, without_given: Translation) -> None:
    """A loop's items are written into its connections, where nothing shows any more that they came from a variable."""
    own = list(without_given.connections.values())
    for name, connection in translation.connections.items():
        if connection and connection not in own:
            raise InvalidInput(Problem(REDIRECTS, ("connections", name), connection.location))


def _assemble(
    translation: Translation, document: Entries, source: str, given: Mapping[str, Any], trust: Trust = FULL
) -> Pipeline:
    problems = list(translation.lookups.problems)
    # A given variable may have been used up by the translation, or by a task that was refused.
    variables = copy.copy(document.get("vars", Entries()))
    for name in given:
        if problems or name in translation.declared or name in translation.lookups.seen:
            variables.put(name, None, "")
    document = copy.copy(document)
    document.put("vars", variables, "")
    try:
        pipeline = Assembly(Problems(document, source), given, trust).pipeline("pipeline")
    except InvalidInput as error:
        raise _refusal(problems + error.problems, source) if problems else in_file_order(error.problems) from None
    if problems:
        raise _refusal(problems, source)
    return pipeline


def _refusal(problems: Iterable[Problem], source: str) -> InvalidInput:
    return InvalidInput(*in_file_order(problems).problems, Problem(USE_THE_COLLECTION, location=source))


def _document(translation: Translation, name: str) -> Entries:
    def written(value: Any) -> Any:
        if isinstance(value, str):
            return value.replace(OPENING, ESCAPED_OPENING) if OPENING in value else value
        if not isinstance(value, Template) or value is BROKEN:
            return value
        text = literal = ""
        for part in value.parts:
            if isinstance(part, Reference):
                # Before a reference, a dollar sign would read as the escape.
                dollars = len(literal) - len(literal.rstrip("$"))
                dollar = translation.lookups.declare("dollar", "$", "") if dollars else ""
                text += written(literal.rstrip("$")) + f"{OPENING} vars.{dollar} }}}}" * dollars
                text += str(Template((part,)))
            literal = "" if isinstance(part, Reference) else literal + part
        return text + written(literal)

    def hidden(value: Any) -> Any:
        """A variable that other options use, too, may hold the credential among its values."""
        secret = translation.secrets.get(value) if isinstance(value, str) else None
        return f"{OPENING} secrets.{secret[0]} }}}}" if secret else written(value)

    connections, steps = rebuilt(translation.connections, written), rebuilt(translation.steps, written)
    variables, declared = Entries(), translation.lookups.vars
    while names := [name for name in declared if name not in variables]:  # writing one may declare the dollar sign
        for key in names:
            change = hidden if key.partition("-")[0] in translation.credential_variables else written
            variables.put(key, rebuilt(declared[key], change), declared.locations[key])
    sections = {"vars": variables, "connections": connections, "steps": steps}
    document = Entries()
    document.put("name", written(name.strip() or "pipeline"), "")
    for key, section in sections.items():
        if section:
            document.put(key, section, "")
    return document


def _notes(translation: Translation, text: str) -> Iterator[str]:
    for name, origin in translation.secrets.values():
        yield f"Set VMFLOW_SECRET_{name} to the {origin}."
    if undeclared := sorted(translation.lookups.undeclared.intersection(re.findall(r"\{\{ vars\.([\w-]+)", text))):
        yield f"Not declared in the playbook, so give with --var or --vars-file: {', '.join(undeclared)}."
    if unused := sorted(translation.declared - translation.lookups.seen):
        yield f"Left out, as no task uses them: the variables {', '.join(unused)}."
    if renamed := sorted(name for name in translation.lookups.vars if "-" in name):
        yield f"Renamed, as plays or tasks give one name several values: the variables {', '.join(renamed)}."
    yield from translation.notes
