"""A step that works in a guest finds the step of its VM, and takes from it what it does not say itself."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from vmflow import kinds
from vmflow.core.resource import AnyResource
from vmflow.pipeline.binding import Draft
from vmflow.pipeline.drafting import Item
from vmflow.pipeline.graph import Node
from vmflow.pipeline.references import Unusable, references_in

_NAMES = {"vm": "name", "vm_id": "id"}
"""How it names the VM, and how the VM's own step does."""


class Hosts:
    def __init__(self, items: Mapping[str, Item], nodes: Mapping[str, Node]) -> None:
        self._items = {key: item for key, item in items.items() if item.kind.has_guest}
        self._nodes = nodes
        self._named: dict[tuple[str, str], list[str]] = defaultdict(list)
        for key, item in self._items.items():
            for option, own in _NAMES.items():
                if (value := item.draft.option(own)) is not None:
                    self._named[option, str(value)].append(key)

    def settle(self, item: Item, node: Node, platform: str | None) -> None:
        """Give the item its platform's class, and the node a connection. `platform` is that of one that it names."""
        name, written = (
            item.kind.kind,
            item.group.options if isinstance(item.group.options, dict) else item.draft.options,
        )
        own = {item.kind.spec_type.option_named(key) for key, value in written.items() if value is not None}
        fitting = kinds.placed_by(name, own) or kinds.on_each_platform(name)
        fitting = [each for each in fitting if platform in (None, each.platform)] or fitting
        hosts = [key for key in self._candidates(item.draft) if self._fits(key, item, node, own, fitting)]
        if not hosts:
            placed = [each for each in kinds.placed_by(name, item.draft.options) if each in fitting]
            if len(placed) != 1:
                raise Unusable("say where the VM is: give either namespace, or rg_name and account_name")
            item.kind, node.connection = placed[0], node.connection or placed[0].platform
            return
        if len({self._place(key, fitting) for key in hosts}) > 1:
            raise Unusable(f"{hosts[0]} and {hosts[-1]} have different VMs of that name; say where this one is")
        host = max(reversed(hosts), key=lambda key: self._items[key].draft.option("ssh") is not None)
        item.kind, node.connection = self._kind_for(host, fitting), self._nodes[host].connection
        _inherit(item, self._items[host], own, node)

    def _candidates(self, draft: Draft[Any]) -> list[str]:
        option = "vm_id" if draft.option("vm_id") else "vm"
        value = draft.option(option)
        sources = (draft.sources.get(reference) for _, reference in references_in(value))
        return self._named.get((option, str(value))) or [key for key in sources if key in self._items]

    def _fits(self, key: str, item: Item, node: Node, own: set[str | None], fitting: list[type[AnyResource]]) -> bool:
        host = self._items[key]
        if node.connection not in ("", self._nodes[key].connection):
            return False
        if all(each.platform != host.kind.platform for each in fitting):
            return False
        said = (option for option in self._kind_for(key, fitting).place_options if option in own)
        pairs = ((item.draft.option(option), host.draft.option(option)) for option in said)
        return all(theirs is None or str(ours) == str(theirs) for ours, theirs in pairs)

    def _kind_for(self, key: str, fitting: list[type[AnyResource]]) -> type[AnyResource]:
        return next(each for each in fitting if each.platform == self._items[key].kind.platform)

    def _place(self, key: str, fitting: list[type[AnyResource]]) -> tuple[str, ...]:
        options = self._kind_for(key, fitting).place_options
        return self._nodes[key].connection, *(str(self._items[key].draft.option(each)) for each in options)


def _inherit(item: Item, host: Item, own: set[str | None], node: Node) -> None:
    taken = {
        option: value
        for option in (*item.kind.place_options, "ssh")
        if option not in own and (value := host.draft.option(option)) is not None
    }
    before = item.draft
    item.draft = Draft(before.model, before.options | taken, before.place)
    item.draft.sources = host.draft.sources | before.sources
    for _, reference in references_in(taken):
        source = host.draft.sources.get(reference, ())
        node.needs.update([source] if isinstance(source, str) else source)
