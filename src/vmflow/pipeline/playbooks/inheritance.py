"""What a task inherits from its play: variables, the defaults of modules, and where it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vmflow.core.errors import InvalidInput
from vmflow.pipeline.playbooks.lookups import Declared, Known, Lookups
from vmflow.pipeline.playbooks.modules import has_defaults_from, is_known_group
from vmflow.pipeline.reader import read_file
from vmflow.pipeline.tree import Entries, Items

Variables = dict[str, Declared | Known]


@dataclass(frozen=True)
class Play:
    is_local: bool = True
    variables: Variables = field(default_factory=dict)
    collections: Sequence[str] = ()
    module_defaults: Entries = field(default_factory=Entries)


def variables_in(owner: Entries, lookups: Lookups) -> Variables:
    variables = owner.get("vars")
    if not isinstance(variables, Entries | None):
        lookups.complain(owner.locations["vars"], "vars: expected a mapping")
    return _declared(variables) if isinstance(variables, Entries) else {}


def with_vars_files(play: Entries, variables: Variables, lookups: Lookups, directory: Path | None) -> Variables:
    """They beat the play's `vars`. `directory` is the playbook's, if it is a file."""
    variables, location = dict(variables), play.locations.get("vars_files", "")
    listed = play.get("vars_files") or []
    for raw in listed if isinstance(listed, list) else [listed]:
        path = lookups.translate_unsteered(raw, location, variables)
        if directory is None or not isinstance(path, str):
            why = (
                "takes a playbook that is a file" if directory is None else "expected a path that the playbook settles"
            )
            lookups.complain(location, f"vars_files: {why}; give the variables with --vars-file")
            continue
        places = [each / Path(path).expanduser() for each in (directory / "vars", directory)]
        try:
            content = read_file(next(filter(Path.is_file, places), places[-1]))
        except InvalidInput as error:
            lookups.problems |= dict.fromkeys(error.problems)
            continue
        if isinstance(content, Entries):
            variables |= _declared(content)
        elif content is not None:
            lookups.complain(location, f"vars_files: expected a mapping of variables in {path}")
    return variables


def _declared(variables: Entries) -> Variables:
    return {name: Declared(raw, variables.locations[name]) for name, raw in variables.items()}


def module_defaults_in(owner: Entries, inherited: Entries, lookups: Lookups) -> Entries:
    """As in Ansible, an entry replaces the whole of an inherited one of its name."""
    defaults, given = Entries(), owner.get("module_defaults") or []
    for source in (inherited, *(given if isinstance(given, Items) else [given] if given else [])):
        if not isinstance(source, Entries):
            lookups.complain(owner.locations["module_defaults"], "module_defaults: expected a mapping")
            continue
        for key, options in source.items():
            if key.startswith("group/") and not is_known_group(key):
                lookups.complain(source.locations[key], f"module_defaults: {key} is not supported; name the modules")
            elif not isinstance(options, Entries | None):
                lookups.complain(source.locations[key], f"module_defaults: {key}: expected a mapping of options")
            else:
                defaults.put(key, options or Entries(), source.locations[key])
    return defaults


def with_defaults(options: Entries, module: str, defaults: Entries, meaning: Callable[[str], Any]) -> Entries:
    """The task's options, over those for its module, over those for its groups. `meaning` sees through aliases."""
    keys = sorted((key for key in defaults if has_defaults_from(key, module)), key=lambda key: "/" in key)
    merged = Entries(options.location)
    for source in (options, *(defaults[key] for key in keys)):
        taken = set(map(meaning, merged))
        for key, raw in source.items():
            if meaning(key) not in taken:
                merged.put(key, raw, source.locations[key])
    return merged
