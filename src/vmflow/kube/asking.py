"""What a step asks of its object, against what the server makes of it: before the write, and while it waits."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar

from vmflow.core.errors import Malformed, PlatformError
from vmflow.core.result import StepResult
from vmflow.core.secrets import scrub
from vmflow.core.waiting import Verdict, failed
from vmflow.kube.api.cluster import path_of
from vmflow.kube.api.dry_runs import is_over_quota
from vmflow.kube.api.gaps import Gap, gaps_between, last_writers
from vmflow.kube.api.merge import merge_patch, merged
from vmflow.kube.api.objects import Api, Object
from vmflow.kube.api.rewrites import Rewrites
from vmflow.kube.api.rules import METADATA_RULES
from vmflow.kube.effects.writes import Create, Update
from vmflow.kube.spec import ObjectSpec
from vmflow.kube.waiting import SpecT, WatchingResource


class AskingResource(WatchingResource[SpecT]):
    """A kind takes part by giving `asked` and `rehearsed_writes`, and by planning from `rewrites.as_stored`."""

    rewrites_can_lapse: ClassVar[bool] = True
    """Whether to ask again for a value that the server once overruled."""
    _was_answered = False
    _last_found_whole: object = None

    @abstractmethod
    def observed(self) -> tuple[Api, Object] | None:
        """The step's own object, as last seen."""

    def asked(self, live: Object) -> Object | None:
        """What the step asks of its object, as far as a rerun would write it again."""
        return None

    def rehearsed_writes(self) -> Iterable[tuple[Api, Create | Update]]:
        """The writes of the plan that a dry run can tell something about."""
        return ()

    @property
    def may_quote_values(self) -> bool:
        return True

    @cached_property
    def rewrites(self) -> Rewrites:
        return Rewrites(self.spec.rules if isinstance(self.spec, ObjectSpec) else METADATA_RULES)

    async def consult_platform(self) -> None:
        if self.rewrites_can_lapse and self.rewrites.doubts and await self._settle_doubts():
            self.plan = self.decide()
        has_learnt = False
        for api, write in self.rehearsed_writes():
            try:
                gaps = await self.dry_run(api, write)
            except PlatformError as error:
                # A quota still counts the disk that is to be replaced.
                may_pass = self.expected or (self.plan.action == "replace" and is_over_quota(error))
                if isinstance(error, Malformed) or not may_pass:
                    raise
                if self.expected and not self.is_partial:
                    self.plan.notes.append(f"unless an earlier step changes that, it will fail: {error}")
                return
            self._was_answered = gaps is not None
            has_learnt |= self.rewrites.learn(gaps or ())
        if has_learnt and self.observed():
            self.plan = self.decide()

    async def dry_run(self, api: Api, write: Create | Update) -> list[Gap] | None:
        if isinstance(write, Create):
            return await self.session.dry_runs.gaps(api, None, write.manifest, self.rewrites.rules)
        patch = merge_patch(write.live, write.target)
        return await self.session.dry_runs.gaps(api, write.live, patch, self.rewrites.rules) if patch else []

    async def _settle_doubts(self) -> bool:
        if (own := self.observed()) is None or (asked := self.asked(own[1])) is None:
            return False
        with contextlib.suppress(PlatformError):
            gaps = await self.dry_run(own[0], Update(own[1], merged(own[1], asked, self.rewrites.rules)))
            if gaps is not None:
                self.rewrites.settle_doubts(gaps)
                return True
        return False

    def learn_from_reply(self, stored: Object, sent: Object) -> None:
        """It is needed where the dry run told nothing, and to tell the server's doing from somebody else's later."""
        if not self._was_answered or self.asked(stored):
            self.rewrites.learn(gaps_between(stored, sent, self.rewrites.rules))

    async def undone(self) -> Verdict | None:
        """A failure, if somebody has changed what the step asked for since it was stored."""
        if (own := self.observed()) is None or ("apply" in self.reported_plan.stages and not self.wrote):
            return None
        api, live = own
        whole = [live.get("spec"), *(live["metadata"].get(key) for key in ("labels", "annotations"))]
        if whole == self._last_found_whole or (asked := self.asked(live)) is None:
            return None
        if not (gaps := self.rewrites.unexplained(asked, live)):
            self._last_found_whole = whole
            return None
        # The stores do not keep who wrote what.
        writers = last_writers(await self.session.read(path_of(api, live)) or live, gaps[0])
        who = " or ".join("another run of vmflow" if each == "vmflow" else each for each in writers) or "somebody"
        what = self.rewrites.wording(gaps[0], who, with_values=self.may_quote_values)
        return failed(f"what was asked for is no longer stored: {what}")

    def result(self, error: str | None = None) -> StepResult:
        result = super().result(error)
        result.notes += map(scrub, self.rewrites.notes(with_values=self.may_quote_values))
        return result
