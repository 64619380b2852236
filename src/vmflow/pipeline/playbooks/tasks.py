"""Plays and tasks, turned into the steps and connections of a pipeline."""

import re
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from vmflow import kinds
from vmflow.core.errors import InvalidInput, Problem
from vmflow.pipeline.outline import item_label
from vmflow.pipeline.playbooks import keywords
from vmflow.pipeline.playbooks.inheritance import Play, module_defaults_in, variables_in, with_defaults, with_vars_files
from vmflow.pipeline.playbooks.lookups import Declared, Known, Lookups, Registered, Scope, quoted, reference
from vmflow.pipeline.playbooks.modules import Module, module_named
from vmflow.pipeline.references import BROKEN, NAME, Template, references_in
from vmflow.pipeline.tree import MAX_STEPS, Entries, Items, rebuilt

_LOGIN = re.compile(r"://[^/@]{1,500}@")


@dataclass(frozen=True)
class _AsWritten:
    """Stands for an option's value while an adapter moves it about, so that it keeps its references."""

    key: str


@dataclass
class _Task:
    entries: Entries
    module: Module
    options: Entries
    scope: Scope
    loop_var: str = "item"

    @property
    def kind(self) -> str:
        return self.module.kind

    def with_item(self, item: Any) -> Scope:
        return ChainMap({self.loop_var: Known(item)}, self.scope)  # type: ignore[arg-type]


class Translation:
    """`steps` and `connections` hold templates, and the playbook's own locations."""

    def __init__(self, lookups: Lookups, directory: Path | None, *, hide_credentials: bool) -> None:
        self.lookups = lookups
        self._directory = directory
        self.steps = Entries()
        self.connections = Entries()
        self.secrets: dict[str | Template, tuple[str, str]] = {}
        """For each credential that was taken out: the secret's name, and where the credential stood."""
        self.credential_variables: set[str] = set()
        self.notes: dict[str, None] = {}
        self.declared: set[str] = set()
        self._hide_credentials = hide_credentials
        self._registered: dict[str, Declared | Known] = {}
        self._connection_names: dict[tuple[str, str], str] = {}
        self._numbers: dict[str, int] = {}
        self._complain = self.lookups.complain

    def read(self, document: Items) -> None:
        for entry, location in zip(document, document.locations, strict=True):
            if isinstance(entry, Entries) and entry.keys() & {"hosts", "roles", *keywords.TASK_LISTS}:
                self._read_play(entry)
            else:
                self._read_task(entry, location, Play())

    def _read_play(self, play: Entries) -> None:
        for key in play:
            if key not in keywords.PLAY_KEYWORDS:
                self._complain(play.locations[key], keywords.refusal(key, keywords.PLAY_KEYWORDS))
        hosts = play.get("hosts", "localhost")
        is_local = play.get("connection") == "local" or all(
            host in keywords.THIS_MACHINE for host in (hosts if isinstance(hosts, list) else [hosts])
        )
        variables = with_vars_files(play, variables_in(play, self.lookups), self.lookups, self._directory)
        self.declared.update(variables)
        collections = play.get("collections") or []
        collections = collections if isinstance(collections, list) else [collections]
        inherited = Play(is_local, variables, collections, module_defaults_in(play, Entries(), self.lookups))
        self._read_tasks(play, (*keywords.TASK_LISTS, *keywords.NESTED_TASKS), inherited)

    def _read_tasks(self, owner: Entries, keys: Iterable[str], play: Play) -> None:
        for key in keys:
            tasks = owner.get(key)
            if isinstance(tasks, Items):
                for task, location in zip(tasks, tasks.locations, strict=True):
                    self._read_task(task, location, play)
            elif tasks is not None:
                self._complain(owner.locations[key], f"{key}: expected a list of tasks")

    def _read_task(self, entries: Any, location: str, play: Play) -> None:
        if not isinstance(entries, Entries):
            self._complain(location, "expected a play or a task")
            return
        key = self._module_of(entries, play)
        variables = variables_in(entries, self.lookups)
        self.declared.update(variables)
        defaults = module_defaults_in(entries, play.module_defaults, self.lookups)
        # A block is refused, but what else is wrong inside it should come out in the same run.
        is_local = play.is_local or "delegate_to" in entries or entries.get("connection") == "local"
        self._read_tasks(
            entries, keywords.NESTED_TASKS, Play(is_local, play.variables | variables, play.collections, defaults)
        )
        result: Any = BROKEN
        if key is not None:
            options = Entries(location) if entries[key] is None else entries[key]
            if isinstance(options, Entries) and (module := module_named(key, options, play.collections)):
                options.location = entries.locations[key]
                options = with_defaults(options, key, defaults, partial(_meaning, module.kind))
                scope = ChainMap(self._registered, variables, play.variables)
                result = self._add_task(_Task(entries, module, options, scope))
            else:
                self._complain(entries.locations[key], f"{key}: expected a mapping; write one option a line")
        if isinstance(entries.get("register"), str):
            self._registered[entries["register"]] = Known(result)
        elif "register" in entries:
            self._complain(entries.locations["register"], "register: expected the name of a variable")

    def _module_of(self, task: Entries, play: Play) -> str | None:
        modules = [key for key in task if module_named(key, None, play.collections)]
        others = [key for key in task if key not in keywords.TASK_KEYWORDS and key not in modules]
        for key in others:
            is_module = not modules and (key == others[0] or "." in key)
            self._complain(task.locations[key], keywords.refusal(key, keywords.TASK_KEYWORDS, may_be_module=is_module))
        if len(modules) > 1 or not (modules or others):
            self._complain(task.location, f"a task has one module, and this has {' and '.join(modules) or 'none'}")
        if "delegate_to" in task:
            if task["delegate_to"] not in keywords.THIS_MACHINE:
                self._complain(task.locations["delegate_to"], "delegate_to is supported for localhost only")
        elif modules and not play.is_local and task.get("connection") != "local":
            remedy = "vmflow calls the API from this machine, so add delegate_to: localhost if that will do"
            self._complain(task.location, f"hosts other than localhost are not supported; {remedy}")
        return modules[0] if len(modules) == 1 else None

    def _add_task(self, task: _Task) -> Any:
        """Add the task's steps, and return what `register` keeps of it."""
        entries = task.entries
        title = entries["name"] if isinstance(entries.get("name"), str) else ""
        name = "-".join(re.findall(r"\w+", re.sub(r"\{\{[^{}]*\}\}", "", title[:200]).lower())[:8]) or task.kind
        self._read_loop_control(task)
        loops = [key for key in ("loop", "with_items") if key in entries]
        if not loops:
            return Registered(self._add_step(name, task, task.scope), task.module)
        location = entries.locations[loops[-1]]
        if len(loops) > 1:
            self._complain(location, "a task takes loop or with_items, not both; keep one")
        raw = entries[loops[0]]
        items = found = self.lookups.translate(raw, location, task.scope, inline=True)
        if loops[0] == "with_items" and not isinstance(found, Template) and found is not None:
            nested = found if isinstance(found, list) else [found]
            items = [item for entry in nested for item in (entry if isinstance(entry, list) else [entry])]
        if isinstance(items, list) and self._order_matters(task, items):
            keys = [self._add_step(f"{name}-{n}", task, task.with_item(item)) for n, item in enumerate(items, 1)]
        else:
            for_each = self.lookups.translate(raw, location, task.scope) if items == found else items
            step = self._add_step(name, task, task.with_item(reference("item", ())), (for_each, location))
            if not isinstance(items, list):
                return {}
            labels = (item_label(item, position) for position, item in enumerate(items, 1))
            keys = [f"{step}[{x if re.fullmatch(NAME, x) and x != 'item' else quoted(x)}]" for x in labels]
        return {"results": [Registered(key, task.module, item) for key, item in zip(keys, items, strict=True)]}

    def _read_loop_control(self, task: _Task) -> None:
        control = task.entries.get("loop_control")
        if not isinstance(control, Entries):
            if control is not None:
                self._complain(task.entries.locations["loop_control"], "loop_control: expected a mapping")
            return
        task.loop_var = str(control.get("loop_var", task.loop_var))
        for key in control:
            if key not in ("loop_var", "label"):
                self._complain(control.locations[key], f"loop_control.{key} is not supported; remove it")

    def _order_matters(self, task: _Task, items: list[Any]) -> bool:
        """Whether the items have to be steps of their own, one after the other. Otherwise they fan out."""
        if len(items) > MAX_STEPS:
            raise InvalidInput(Problem(f"more than {MAX_STEPS:,} steps; split it", location=task.entries.location))
        if len({item_label(item, position) for position, item in enumerate(items, 1)}) < len(items):
            return True
        if any(isinstance(item, Registered) or item is None for item in items):
            return True
        # A connection belongs to a whole step.
        scope = task.with_item(reference("item", ()))
        on_item = {key for key in task.options if _refers_to_item(self._value(task, scope, key))}
        if any(self._connection_option(task, key) for key in on_item):
            return True
        # So does the way in which the module's options are adapted.
        for item in items if on_item else ():
            adapted = self._adapted(task, task.with_item(item))
            if any(adapted.get(key) != _AsWritten(key) for key in on_item):
                return True

        def variants(keys: list[str]) -> int:
            at, scopes = task.options.locations, map(task.with_item, items)
            look_up = self.lookups.translate
            return len({repr([look_up(task.options[k], at[k], s, inline=True) for k in keys]) for s in scopes})

        identity = [key for key in task.options if key.lower() in keywords.IDENTITY]
        if not any(key.lower() in ("name", "id") for key in identity):
            identity += [key for key in task.options if key.lower().endswith(("definition", "inline", "src"))]
        return variants(identity) < len(items) or variants([key for key in task.options if key.lower() == "state"]) > 1

    def _value(self, task: _Task, scope: Scope, key: str) -> Any:
        if key not in task.options:
            return None
        return self.lookups.translate(task.options[key], task.options.locations[key], scope, inline=True)

    def _adapted(self, task: _Task, scope: Scope) -> dict[str, Any]:
        options: dict[str, Any] = {key: _AsWritten(key) for key in task.options}
        task.module.adapt(options, partial(self._value, task, scope))
        return options

    def _connection_option(self, task: _Task, key: str) -> str | None:
        kind = kinds.kind_named(task.kind)
        if kind.spec_type.option_named(key):
            return None
        return kinds.session_type(kind.platform).options_type.option_named(key)

    def _add_step(self, name: str, task: _Task, scope: Scope, loop: tuple[Any, str] | None = None) -> str:
        kind, location = kinds.kind_named(task.kind), task.entries.location
        options, connection = Entries(task.options.location), Entries(location)

        def translated(value: Any) -> Any:
            if not isinstance(value, _AsWritten):
                return value
            return self.lookups.translate(task.options[value.key], task.options.locations[value.key], scope)

        for key, value in self._adapted(task, scope).items():
            at = task.options.locations.get(key, task.options.location)
            if (option := self._connection_option(task, key)) and isinstance(value, _AsWritten):
                connection.put(key, self._connection_value(option, task.options[value.key], at, scope), at)
            elif option:
                connection.put(key, value, at)
            elif key in keywords.WITHOUT_EFFECT and not kind.spec_type.option_named(key):
                self.notes[f"{key} is left out: {keywords.WITHOUT_EFFECT[key]}."] = None
            else:
                options.put(key, rebuilt(value, translated), at)
        waits = [key for key in options if key.lower() == "wait"]
        if not task.module.waits and all(options[key] is None for key in waits):
            options.put(waits[0] if waits else "wait", False, location)
            self.notes[f"{task.kind} has wait: false, as in Ansible. Remove it, and done will mean ready."] = None
        step = Entries(location)
        if self.steps:
            step.put("needs", [next(reversed(self.steps))], location)
        if loop is not None:
            step.put("for_each", *loop)
        if _refers_to_item(connection):
            self._complain(location, "connection options can come from item only if the loop's list is in this file")
        elif (connection_name := self._connection_name(kind.platform, connection)) != kind.platform:
            step.put("connection", connection_name, location)
        step.put(task.kind, options, options.location)
        name = self._unique(name, self.steps)
        self.steps.put(name, step, location)
        return name

    def _connection_value(self, option: str, raw: Any, location: str, scope: Scope) -> Any:
        seen, self.lookups.seen = self.lookups.seen, set()
        value = self.lookups.translate(raw, location, scope, inline=True)
        sources, self.lookups.seen = self.lookups.seen, seen
        seen |= sources
        hidden = self._without_credentials(option, value, location) if self._hide_credentials else value
        if hidden == value:
            return self.lookups.translate(raw, location, scope)
        self.credential_variables |= sources
        return hidden

    def _without_credentials(self, key: str, value: Any, location: str) -> Any:
        if isinstance(value, dict):
            return {name: self._without_credentials(name, item, location) for name, item in value.items()}
        if isinstance(value, list):
            return [self._without_credentials(key, item, location) for item in value]
        is_literal = isinstance(value, str) and value != ""
        # A variable from a vault or the inventory: with --var, it would be stored with the run's parameters.
        is_variable = any(found.root == "vars" for _, found in references_in(value))
        if not ((is_literal or is_variable) if key in keywords.CREDENTIALS else is_literal and _LOGIN.search(value)):
            return value
        if value not in self.secrets:
            taken = {name for name, _ in self.secrets.values()}
            self.secrets[value] = self._unique(re.sub("[^A-Z]", "_", key.upper()), taken, "_"), f"{key} at {location}"
        return reference("secrets", (self.secrets[value][0],))

    def _connection_name(self, platform: str, options: Entries) -> str:
        identity = platform, repr(sorted(options.items()))
        if identity not in self._connection_names:
            name = self._connection_names[identity] = self._unique(platform, set(self._connection_names.values()))
            if options or name != platform:
                self.connections.put(name, options, options.location)
        return self._connection_names[identity]

    def _unique(self, name: str, taken: Any, separator: str = "-") -> str:
        unique = name
        while unique in taken:
            self._numbers[name] = self._numbers.get(name, 1) + 1
            unique = f"{name}{separator}{self._numbers[name]}"
        return unique


def _refers_to_item(value: Any) -> bool:
    return any(found.root == "item" for _, found in references_in(value))


def _meaning(kind: str, key: str) -> str:
    resource = kinds.kind_named(kind)
    models = resource.spec_type, kinds.session_type(resource.platform).options_type
    return next(filter(None, (model.option_named(key) for model in models)), key)
