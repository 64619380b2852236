"""The order of steps: what the file says, and what the specs imply."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from vmflow.core.refs import Ref, Role, Use
from vmflow.pipeline.tree import Problems, Where

MAX_EDGES = 5_000_000


@dataclass
class Node:
    """A step, or a whole fan-out.

    A fan-out is a node that needs its items, so that one fan-out after another costs their sum and not their product.
    """

    where: Where
    needs: set[str] = field(default_factory=set)
    is_fan_out: bool = False
    connection: str = ""
    ref: Ref | None = None
    ref_is_known: bool = True
    """Otherwise it holds a stand-in, which is good for comparing and not for showing."""
    uses: Sequence[Use] = ()
    provides: Sequence[Ref] = ()
    removes: bool = False
    queues: bool = False
    """The steps on its object need no stated order, and go in that of the file."""

    @property
    def only_scales(self) -> bool:
        return any(use == (self.ref, "scale") for use in self.uses)


class Graph:
    def __init__(self, nodes: Mapping[str, Node], problems: Problems) -> None:
        """`nodes` are in the order of the file, with their explicit needs."""
        self.nodes = nodes
        self._problems = problems
        self._roles: dict[str, dict[str, set[Role]]] = defaultdict(dict)
        self._position = {key: position for position, key in enumerate(nodes)}
        self._before: dict[str, int] = {}
        """For each node, all that comes before it, as a set of bits."""
        self.order: list[str] = []
        self._acyclic = True
        self._sort()

    def infer(self) -> None:
        """Add the edges that the nodes' targets and uses imply, then refuse unordered steps on one object."""
        # Scaling comes second, so that "scale down, resize the disk that the set mounts" is no cycle.
        for scaling in (False, True):
            if self._acyclic and self._add_edges(scaling):
                self._sort()
        if self._acyclic and self._add_queues():
            self._sort()
        if self._acyclic:
            self._refuse_unordered()

    def needs(self) -> dict[str, frozenset[str]]:
        """Each step's needs, with fan-outs spelt out. Steps that need the same fan-outs share one set."""
        found: dict[str, frozenset[str]] = {}
        shared: dict[frozenset[str], frozenset[str]] = {}
        edges = 0
        for key in self.order:
            node = self.nodes[key]
            fan_outs = frozenset(need for need in node.needs if self.nodes[need].is_fan_out)
            if fan_outs not in shared:
                shared[fan_outs] = frozenset().union(*(found[fan_out] for fan_out in fan_outs))
                edges += len(shared[fan_outs])
            found[key] = shared[fan_outs]
            if others := node.needs - fan_outs - found[key]:
                found[key] |= others
                edges += len(found[key])
            if edges > MAX_EDGES:
                advice = "have each item need only its own, as in needs: ['disk[item]']"
                self._problems.add(node.where, f"more than {MAX_EDGES:,} dependencies between steps; {advice}")
                raise self._problems.refusal()
        return {key: needs for key, needs in found.items() if not self.nodes[key].is_fan_out}

    def used_as(self, needs: Mapping[str, frozenset[str]]) -> dict[str, frozenset[Role]]:
        dependants: Counter[str] = Counter()
        for shared, steps in Counter(needs.values()).items():
            dependants.update(dict.fromkeys(shared, steps))
        found = {}
        for key in needs:
            roles: set[Role] = set().union(*self._roles[key].values())
            if dependants[key] > len(self._roles[key]):
                roles.add("need")
            found[key] = frozenset(roles)
        return found

    def _follows(self, later: str, earlier: str) -> bool:
        return bool(self._before[later] >> self._position[earlier] & 1)

    def _by_object(self, keys: Iterable[str]) -> dict[tuple[str, Ref], list[str]]:
        steps = defaultdict(list)
        for key in keys:
            node = self.nodes[key]
            if node.ref is not None:
                steps[node.connection, node.ref].append(key)
        return steps

    def _add_edges(self, scaling: bool) -> bool:
        managers = self._by_object(key for key in self.order if not self.nodes[key].only_scales)
        # Unordered managers are refused later; edges to thousands of them would only delay that.
        managers = {found: keys for found, keys in managers.items() if all(map(self._follows, keys[1:], keys))}
        for key in self.order:
            for ref in self.nodes[key].provides:
                managers.setdefault((self.nodes[key].connection, ref), []).append(key)
        added = False
        for user, node in self.nodes.items():
            for ref, role in node.uses:
                if (role == "scale") != scaling:
                    continue
                chain = managers.get((node.connection, ref), [])
                for manager in chain:
                    removed = self.nodes[manager].removes
                    # An object that the file makes and finally removes is used in between.
                    use_first = removed and (node.removes or (manager == chain[-1] and len(chain) > 1))
                    later, earlier = (manager, user) if use_first else (user, manager)
                    if user == manager or self._follows(earlier, later):
                        continue
                    self.nodes[later].needs.add(earlier)
                    added = True
                    if not removed and not node.removes:
                        self._roles[manager].setdefault(user, set()).add(role)
        return added

    def _add_queues(self) -> bool:
        queues = self._by_object(key for key in self.order if self.nodes[key].queues).values()
        pairs = [pair for keys in queues for pair in pairwise(keys)]
        for earlier, later in pairs:
            self.nodes[later].needs.add(earlier)
        return bool(pairs)

    def _refuse_unordered(self) -> None:
        crowded: set[Where] = set()
        for (_, ref), keys in self._by_object(self.order).items():
            first, second = next((pair for pair in pairwise(keys) if not self._follows(pair[1], pair[0])), ("", ""))
            if not first:
                continue
            where = self.nodes[second].where
            if where != self.nodes[first].where:
                remedy = f"add needs: ['{first}'] to say which comes first, or remove one"
            elif where in crowded:
                continue
            else:
                crowded.add(where)
                remedy = "put ${{ item }} in the name, so that each item has its own"
            shown = ref if self.nodes[second].ref_is_known else "one object"
            self._problems.add(where, f"{first} and {second} both act on {shown}, in no order; {remedy}")

    def _sort(self) -> None:
        dependants = defaultdict(list)
        for key, node in self.nodes.items():
            for need in node.needs:
                dependants[need].append(key)
        unmet = {key: len(node.needs) for key, node in self.nodes.items()}
        ready = [(self._position[key], key) for key, count in unmet.items() if not count]
        self.order, self._before = [], dict.fromkeys(self.nodes, 0)
        while ready:
            position, key = heapq.heappop(ready)
            self.order.append(key)
            for dependant in dependants[key]:
                self._before[dependant] |= self._before[key] | 1 << position
                unmet[dependant] -= 1
                if not unmet[dependant]:
                    heapq.heappush(ready, (self._position[dependant], dependant))
        if stuck := [key for key, count in unmet.items() if count]:
            self._acyclic = False
            self.order += stuck
            self._refuse_cycles(stuck)

    def _refuse_cycles(self, stuck: list[str]) -> None:
        among = set(stuck)
        seen: set[str] = set()
        reported: set[Where] = set()
        for key in stuck:
            trail = []
            while key not in seen:
                seen.add(key)
                trail.append(key)
                key = min(self.nodes[key].needs & among, key=self._position.__getitem__)
            if key in trail and self.nodes[key].where not in reported:
                reported.add(self.nodes[key].where)
                cycle = " -> ".join([*trail[trail.index(key) :], key])
                remedy = "remove a needs entry, a reference or a use of the other's object"
                self._problems.add(self.nodes[key].where, f"steps wait for each other in a cycle: {cycle}; {remedy}")
