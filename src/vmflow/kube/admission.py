"""What a step asks of its object, against what the server makes of it: before the write, and while it waits."""

import contextlib

from vmflow.core.errors import PlatformError
from vmflow.core.waiting import Verdict, failed
from vmflow.kube.api.cluster import Cluster, path_of
from vmflow.kube.diff.merge import merge_patch, merged
from vmflow.kube.diff.mismatches import Mismatch, last_writers, mismatches_between
from vmflow.kube.diff.rewrites import Rewrites
from vmflow.kube.effects.writes import Create, Update
from vmflow.kube.objects import Api, Object


class Admission:
    def __init__(self, cluster: Cluster, rewrites: Rewrites) -> None:
        self.rewrites = rewrites
        self.was_answered = False
        """Whether the last dry run told anything."""
        self._cluster = cluster
        self._last_found_whole: object = None

    async def dry_run(self, api: Api, write: Create | Update) -> list[Mismatch] | None:
        dry_runs, rules = self._cluster.dry_runs, self.rewrites.rules
        if isinstance(write, Create):
            return await dry_runs.mismatches(api, None, write.manifest, rules)
        patch = merge_patch(write.live, write.desired)
        return await dry_runs.mismatches(api, write.live, patch, rules) if patch else []

    async def settle_doubts(self, api: Api, live: Object, asked: Object) -> bool:
        """Ask again for the values that the server once overruled. Says whether it answered."""
        with contextlib.suppress(PlatformError):
            mismatches = await self.dry_run(api, Update(live, merged(live, asked, self.rewrites.rules)))
            if mismatches is not None:
                self.rewrites.settle_doubts(mismatches)
                return True
        return False

    def learn_from_reply(self, stored: Object, sent: Object) -> None:
        self.rewrites.learn(mismatches_between(stored, sent, self.rewrites.rules))

    def has_changed(self, live: Object) -> bool:
        """Since it was last found to hold all that was asked."""
        return _asked_part(live) != self._last_found_whole

    async def undone(self, api: Api, live: Object, asked: Object, *, with_values: bool) -> Verdict | None:
        if not (mismatches := self.rewrites.unexplained(asked, live)):
            self._last_found_whole = _asked_part(live)
            return None
        # The stores do not keep who wrote what.
        writers = last_writers(await self._cluster.read(path_of(api, live)) or live, mismatches[0])
        who = " or ".join("another run of vmflow" if each == "vmflow" else each for each in writers) or "somebody"
        what = self.rewrites.wording(mismatches[0], who, with_values=with_values)
        return failed(f"what was asked for is no longer stored: {what}")


def _asked_part(live: Object) -> object:
    return [live.get("spec"), *(live["metadata"].get(key) for key in ("labels", "annotations"))]
