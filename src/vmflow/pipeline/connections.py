"""The entries under `connections`, and which platform each belongs to."""

from collections.abc import Mapping
from typing import Any

from vmflow import kinds
from vmflow.core.errors import InvalidInput
from vmflow.core.resource import Platform
from vmflow.core.spec import Options, unknown_name
from vmflow.pipeline.binding import Draft
from vmflow.pipeline.model import Connection, Secrets
from vmflow.pipeline.references import BROKEN
from vmflow.pipeline.tree import Problems, Where
from vmflow.pipeline.trust import FULL, Trust
from vmflow.pipeline.variables import Variables


class Connections:
    def __init__(
        self, entries: Mapping[str, Any], variables: Variables, problems: Problems, trust: Trust = FULL
    ) -> None:
        self._problems = problems
        self._entries: dict[str, Any] = {}
        for name, written in entries.items():
            scanned = variables.scan(written, ("connections", name))
            entry = self._entries[name] = variables.fill(scanned, ("connections", name))
            for key, reason in trust.objections(scanned, entry, variables):
                problems.add(("connections", name, key), reason)
        self.used: dict[str, Connection] = {}

    def use(self, name: str, platform: Platform, where: Where) -> None:
        """Note that the step at `where` runs on this connection."""
        if name not in self._entries and name not in kinds.PLATFORMS:
            unknown = unknown_name(f"connection {name}", name, {*self._entries, platform})
            self._problems.add(where, f"{unknown} (declare it under connections)")
            return
        owner = self.platform_of(name) or platform
        if owner != platform:
            self._problems.add(where, f"{name} is a connection to {owner}, and this step needs one to {platform}")
        elif name not in self.used:
            self.used[name] = self._read(name, platform)

    def platform_of(self, name: str) -> str | None:
        """As far as it is known yet."""
        return self.used[name].platform if name in self.used else name if name in kinds.PLATFORMS else None

    def idle(self, name: object, platform: Platform) -> Connection | None:
        """The connection of a step that is left out. The run does not depend on it."""
        if not isinstance(name, str) or (name not in self._entries and name != platform):
            return None
        connection = self.used.get(name) or self._read(name, platform)
        return connection if connection.platform == platform else None

    def check_unused(self, named: set[str] | None) -> None:
        """`named` holds the connections that steps name, or is None if a variable chooses among them."""
        for name in self._entries.keys() - self.used.keys():
            if name in kinds.PLATFORMS:
                self._read(name, name)
            elif named is not None and name not in named:
                # A misspelt default would send every step to whatever the environment points at.
                remedy = f"put connection: {name} on a step, or call it {' or '.join(kinds.PLATFORMS)}"
                self._problems.add(("connections", name), f"no step uses this connection; {remedy}")

    def _read(self, name: str, platform: Platform) -> Connection:
        where = ("connections", name)
        entry = self._entries.get(name)
        if not isinstance(entry, dict):
            if entry is not None and entry is not BROKEN:
                self._problems.add(where, "expected a mapping, such as {block: NAME} or the platform's options")
            entry = {}
        options = {str(key): value for key, value in entry.items() if value is not None}
        block = next((options.pop(key) for key in list(options) if key.lower() == "block"), None)
        if block is not None and block is not BROKEN and not (isinstance(block, str) and block):
            self._problems.add((*where, "block"), "expected the name of a Prefect block")
        if block is not None and options:
            self._problems.add(where, f"a block is complete in itself; remove block, or {', '.join(options)}")
        model = kinds.session_type(platform).options_type
        draft = Draft(model, options, lambda path, message: self._problems.located((*where, *path), message))
        for path, reference in draft.references:
            if reference.root == "steps":
                self._problems.add((*where, *path), "a connection takes vars and secrets, not the outputs of steps")
        if block is None:
            self._problems.extend(draft.preview({})[1])

        def bind(secrets: Secrets) -> Options:
            bound, unknown = draft.bind({}, secrets)
            if bound is None or unknown:
                raise InvalidInput(*(draft.place((key,), f"{text} has no value") for key, text in unknown.items()))
            return bound

        return Connection(name, platform, None if block is None else str(block), bind, draft.secret_names)
