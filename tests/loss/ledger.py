"""The oracle's own record of who made, adopted or restored what. It reads none of the product's marks."""

from collections import defaultdict


class Ledger:
    def __init__(self):
        self.owners = defaultdict(lambda: {None})
        """For each key, the pipelines that it may belong to: an adoption that was cut short leaves that open."""
        self.tracked = set()
        """What Helm has taken for its own."""
        self.restored = set()
        self.listed = defaultdict(set)
        """For each named pipeline and VM name, the entries that it has ever given that VM."""
        self.firmware = {}
        """For each VM name with TPM state, the UUID that the state is filed under."""
        self.expiring = set()
        """The pipelines that have been applied with `expires_after`."""

    def manager(self, thing, pipeline, after):
        """Whose the thing certainly is, if that is somebody other than `pipeline`."""
        owners = self.owners[thing.key]
        if thing.key in self.tracked:
            return "Helm"
        if pipeline in owners:
            return None
        if None not in owners:
            return f"the pipeline {min(owners)}"
        is_ours_by_its_owner = thing.kind == "disk" and pipeline in self.owners[thing.parent]
        return str(after[thing.parent]) if thing.parent in after and not is_ours_by_its_owner else None

    def inherit(self, before, after):
        """A disk that is kept when its VM goes stays with the VM's pipeline, or becomes so on the way."""
        for thing in before.values():
            if thing.parent and thing.key in after and not after[thing.key].parent:
                self.owners[thing.key] = self.owners[thing.key] | self.owners[thing.parent]

    def record(self, pipeline, intents, before, after):
        """What a run has made is its pipeline's. A replacement stays with the pipeline that had the old disk."""
        described = {intent.name for intent in intents if intent.describes}
        for intent in intents if pipeline else ():
            self.listed[pipeline, intent.name] |= intent.lists
        for thing in after.values():
            if thing.key not in before and thing.stands_for:
                self.owners[thing.key] = {pipeline}
            if thing.key in before or thing.parent or thing.name not in described:
                continue
            old = before.disk(thing.name)
            owners = self.owners[old.key] if old and old.key not in after else {None}
            self.owners[thing.key] = {owner or pipeline for owner in owners}
            if old and old.parent:  # It may have gone with its VM instead.
                self.owners[thing.key].add(pipeline)

    def adopt(self, pipeline, thing, *, certainly):
        self.owners[thing.key] = {pipeline} | (set() if certainly else self.owners[thing.key])
        self.tracked.discard(thing.key)
