"""Plays and tasks, turned into the steps and connections of a pipeline."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from vmflow import kinds
from vmflow.core.errors import InvalidInput, Problem
from vmflow.document.ansible import keywords
from vmflow.document.ansible.lookups import Declared, Known, Lookups, Registered, Scope, quoted, reference
from vmflow.document.outline import item_label
from vmflow.document.references import BROKEN, NAME, Template, references_in
from vmflow.document.tree import MAX_STEPS, Entries, Items

_LOGIN = re.compile(r"://[^/@]{1,500}@")


@dataclass
class _Task:
    entries: Entries
    kind: str
    options: Entries
    scope: Scope
    loop_var: str = "item"

    def with_item(self, item: Any) -> Scope:
        return ChainMap({self.loop_var: Known(item)}, self.scope)  # type: ignore[arg-type]


class Translation:
    """`steps` and `connections` hold templates, and the playbook's own locations."""

    def __init__(self, given: Mapping[str, Any], *, hide_credentials: bool) -> None:
        self.lookups = Lookups(given)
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
                self._read_task(entry, location, {}, is_local=True)

    def _read_play(self, play: Entries) -> None:
        for key in play:
            if key not in keywords.PLAY_KEYWORDS:
                self._complain(play.locations[key], keywords.refusal(key, keywords.PLAY_KEYWORDS))
        hosts = play.get("hosts", "localhost")
        is_local = play.get("connection") == "local" or all(
            host in keywords.THIS_MACHINE for host in (hosts if isinstance(hosts, list) else [hosts])
        )
        variables = self._variables(play)
        for key in keywords.TASK_LISTS:
            tasks = play.get(key)
            if isinstance(tasks, Items):
                for task, location in zip(tasks, tasks.locations, strict=True):
                    self._read_task(task, location, variables, is_local=is_local)
            elif tasks is not None:
                self._complain(play.locations[key], f"{key}: expected a list of tasks")

    def _variables(self, owner: Entries) -> dict[str, Declared | Known]:
        variables = owner.get("vars")
        if isinstance(variables, Entries):
            self.declared.update(variables)
            return {name: Declared(raw, variables.locations[name]) for name, raw in variables.items()}
        if variables is not None:
            self._complain(owner.locations["vars"], "vars: expected a mapping")
        return {}

    def _read_task(self, entries: Any, location: str, inherited: dict[str, Any], *, is_local: bool) -> None:
        if not isinstance(entries, Entries):
            self._complain(location, "expected a play or a task")
            return
        module = self._module_of(entries, is_local)
        scope = ChainMap(self._registered, self._variables(entries), inherited)
        result: Any = BROKEN
        if module is not None:
            options = Entries(location) if entries[module] is None else entries[module]
            if isinstance(options, Entries):
                options.location = entries.locations[module]
                result = self._add_task(_Task(entries, keywords.kind_of(module) or "", options, scope))
            else:
                self._complain(entries.locations[module], f"{module}: expected a mapping; write one option a line")
        if isinstance(entries.get("register"), str):
            self._registered[entries["register"]] = Known(result)
        elif "register" in entries:
            self._complain(entries.locations["register"], "register: expected the name of a variable")

    def _module_of(self, task: Entries, is_local: bool) -> str | None:
        modules = [key for key in task if keywords.kind_of(key)]
        others = [key for key in task if key not in keywords.TASK_KEYWORDS and key not in modules]
        for key in others:
            is_module = not modules and (key == others[0] or "." in key)
            self._complain(task.locations[key], keywords.refusal(key, keywords.TASK_KEYWORDS, may_be_module=is_module))
        if len(modules) > 1 or not (modules or others):
            self._complain(task.location, f"a task has one module, and this has {' and '.join(modules) or 'none'}")
        if "delegate_to" in task:
            if task["delegate_to"] not in keywords.THIS_MACHINE:
                self._complain(task.locations["delegate_to"], "delegate_to is supported for localhost only")
        elif modules and not is_local and task.get("connection") != "local":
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
            return Registered(self._add_step(name, task, task.scope), task.kind)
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
        return {"results": [Registered(key, task.kind, item) for key, item in zip(keys, items, strict=True)]}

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
        for key, raw in task.options.items():
            if self._connection_option(task, key):
                value = self.lookups.translate(raw, task.options.locations[key], scope, inline=True)
                if any(found.root == "item" for _, found in references_in(value)):
                    return True

        def variants(keys: list[str]) -> int:
            at, scopes = task.options.locations, map(task.with_item, items)
            look_up = self.lookups.translate
            return len({repr([look_up(task.options[k], at[k], s, inline=True) for k in keys]) for s in scopes})

        identity = [key for key in task.options if key.lower() in keywords.IDENTITY]
        if not any(key.lower() in ("name", "id") for key in identity):
            identity += [key for key in task.options if key.lower().endswith(("definition", "inline", "src"))]
        return variants(identity) < len(items) or variants([key for key in task.options if key.lower() == "state"]) > 1

    def _connection_option(self, task: _Task, key: str) -> str | None:
        kind = kinds.kind_named(task.kind)
        if kind.spec_type.option_named(key):
            return None
        return kinds.session_type(kind.platform).options_type.option_named(key)

    def _add_step(self, name: str, task: _Task, scope: Scope, loop: tuple[Any, str] | None = None) -> str:
        kind, location = kinds.kind_named(task.kind), task.entries.location
        options, connection = Entries(task.options.location), Entries(location)
        for key, raw in task.options.items():
            at = task.options.locations[key]
            if option := self._connection_option(task, key):
                connection.put(key, self._connection_value(option, raw, at, scope), at)
            elif key in keywords.WITHOUT_EFFECT and not kind.spec_type.option_named(key):
                self.notes[f"{key} is left out: {keywords.WITHOUT_EFFECT[key]}."] = None
            else:
                options.put(key, self.lookups.translate(raw, at, scope), at)
        if isinstance(source := options.get("cdi_source"), dict):
            # To the module, the key alone chose these two.
            source.update({key: True for key in ("blank", "upload") if source.get(key, True) in (None, "")})
        waits = [key for key in options if key.lower() == "wait"]
        if not keywords.WAITS_BY_DEFAULT[task.kind] and all(options[key] is None for key in waits):
            options.put(waits[0] if waits else "wait", False, location)
            self.notes[f"{task.kind} has wait: false, as in Ansible. Remove it, and done will mean ready."] = None
        step = Entries(location)
        if self.steps:
            step.put("needs", [next(reversed(self.steps))], location)
        if loop is not None:
            step.put("for_each", *loop)
        if any(found.root == "item" for _, found in references_in(connection)):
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
