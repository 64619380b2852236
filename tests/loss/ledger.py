"""The oracle's own record of who made, adopted or restored what. It reads none of the product's marks."""

from collections import defaultdict


class Ledger:
    def __init__(self):
        self.owners = defaultdict(lambda: {None})
        """For each key, the pipelines that it may belong to: an adoption that was cut short leaves that open."""
        self.tracked = set()
        """What Helm has taken for its own."""
        self.restored = set()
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
        return str(after[thing.parent]) if thing.parent in after else None

    def record(self, pipeline, intents, before, after):
        """What a run has made is its pipeline's. A replacement stays with the pipeline that had the old disk."""
        described = {intent.name for intent in intents if intent.describes}
        for thing in after.values():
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
