"""A platform at rest, as the oracle sees it, and the harm that lies between two such views."""

from dataclasses import dataclass, field

DELETES, DESTROYS, DETACHES, INTERRUPTS = "deletes", "destroys_data", "detaches_disk", "interrupts_guest"
DISCONNECTS = "detaches_network"


@dataclass(frozen=True)
class Thing:
    kind: str
    """`disk`, `VM`, `guest`, `set`, `pool`, `pod` or `Secret`."""
    name: str
    key: str
    """Its UID or id."""
    parent: str | None = None
    data: str | None = None
    """The identity of its data, once it is filled. A DECORT VM has that of its boot disk."""
    mounts: dict = field(default_factory=dict)
    """For each entry, the name or id of the disk or Secret. An unfinished clone mounts its source."""
    networks: frozenset = frozenset()
    shape: object = None
    """Of a VM: its CPUs and memory."""
    stands_for: str | None = None
    """Of a spare: the disk whose new data it holds."""
    boot_entry: str | None = None
    templates: tuple[str, ...] = ()
    is_running: bool = False
    is_binned: bool = False

    def __str__(self):
        return f"the {self.kind} {self.name}"

    def goes_by(self, word):
        return word in (self.name, self.key)


class View(dict):
    """Things by their keys."""

    def __init__(self, things=()):
        super().__init__((thing.key, thing) for thing in things)

    def lineage(self, thing):
        """The thing, what owns it, what owns that, and so on."""
        return [thing, *(self.lineage(self[thing.parent]) if thing.parent in self else [])]

    def disk(self, word):
        return next((each for each in self.values() if each.kind == "disk" and each.goes_by(word)), None)

    def has_data_for(self, name):
        return any(each.data for each in self.values() if each.kind == "disk" and name in (each.name, each.stands_for))

    def data(self):
        return {each.data for each in self.values() if each.data}


@dataclass(frozen=True)
class Harm:
    type: str
    thing: Thing
    entry: str | None = None
    """Where the VM had the disk that was detached, or the network."""

    def __str__(self):
        if self.type == DETACHES:
            return f"the disk {self.thing.mounts[self.entry]} was detached from {self.thing}"
        if self.type == DISCONNECTS:
            return f"the network {self.entry} was detached from {self.thing}"
        verb = {DELETES: "was deleted", DESTROYS: "lost its data", INTERRUPTS: "was interrupted"}[self.type]
        return f"{self.thing} {verb}"


def harm_between(before, after):
    for thing in before.values():
        now = after.get(thing.key)
        if thing.stands_for:  # The rule `exchange` watches over these.
            continue
        if thing.kind == "guest":
            if thing.is_running and not (now and now.is_running):
                yield Harm(INTERRUPTS, thing)
        elif thing.data and (now is None or now.data != thing.data):
            yield Harm(DESTROYS, thing)
        elif now is None or (now.is_binned and not thing.is_binned):
            yield Harm(DELETES, thing)
        elif thing.kind == "VM":
            for entry, disk in thing.mounts.items():
                if disk not in now.mounts.values() and before.disk(disk):
                    yield Harm(DETACHES, thing, entry)
            yield from (Harm(DISCONNECTS, thing, each) for each in sorted(thing.networks - now.networks))
