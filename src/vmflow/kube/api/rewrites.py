"""What the server has been seen to store in the place of what one step asks. No I/O.

Asking again would only have it do the same, so such a gap is no difference. The object keeps their digests in an
annotation, so that the next run knows them without a request, and with a login that only reads.
"""

import json
from collections.abc import Iterable

from vmflow.core.marks import REWRITTEN
from vmflow.kube.api.gaps import Gap, as_stored, gaps_between
from vmflow.kube.api.objects import Object, annotations_of
from vmflow.kube.api.redaction import redacted
from vmflow.kube.api.rules import FieldRules

_MOST_RECORDED = 100
_LONGEST_QUOTE = 120


class Rewrites:
    def __init__(self, rules: FieldRules) -> None:
        self.rules = rules
        self._seen: dict[str, Gap] = {}
        """What the server has shown during this run."""
        self._trusted: dict[str, Gap] = {}
        """What was taken on the word of the annotation."""
        self._disproved: set[str] = set()

    def as_stored(self, asked: Object, live: Object | None) -> Object:
        """`asked`, with what the server is known to make of it."""
        if live is None or not (self._seen or REWRITTEN in annotations_of(live)):
            return asked
        recorded = self._recorded(live)

        def accepts(gap: Gap) -> bool:
            if gap.digest in recorded and gap.digest not in self._seen:
                self._trusted[gap.digest] = gap
            return gap.digest in self._seen or gap.digest in recorded

        return as_stored(live, asked, self.rules, accepts)

    def unexplained(self, asked: Object, live: Object) -> list[Gap]:
        known = {*self._recorded(live), *self._seen}
        return [gap for gap in gaps_between(live, asked, self.rules) if gap.digest not in known]

    def learn(self, gaps: Iterable[Gap]) -> bool:
        """Says whether any is new."""
        new = {gap.digest: gap for gap in gaps if gap.digest not in self._seen}
        self._seen |= new
        return bool(new)

    @property
    def doubts(self) -> set[str]:
        """A value that was overruled is a policy, which may have been lifted since."""
        return {key for key, gap in self._trusted.items() if not (gap.is_zero or gap.is_swap or key in self._seen)}

    def settle_doubts(self, gaps: Iterable[Gap]) -> None:
        self.learn(gaps)
        self._disproved |= self.doubts
        self._trusted = {key: gap for key, gap in self._trusted.items() if key not in self._disproved}

    def mark(self, live: Object | None) -> Object:
        """What a write adds to the object, for all of this to be on record."""
        digests = list(dict.fromkeys([*self._recorded(live), *self._seen]))[-_MOST_RECORDED:]
        return {"metadata": {"annotations": {REWRITTEN: ",".join(digests)}}} if digests or self._disproved else {}

    def notes(self, *, with_values: bool) -> list[str]:
        gaps = (self._trusted | self._seen).values()
        return [self.wording(gap, "the server", with_values=with_values) for gap in gaps if not gap.is_zero]

    def wording(self, gap: Gap, who: str, *, with_values: bool) -> str:
        if gap.stored is None:
            return f"{who} has left out {gap.field}"
        if not with_values or self.rules.secrets & set(gap.path):
            return f"{who} has stored another value in {gap.field}"
        instead = "" if gap.asked is None else f", in place of {self._quoted(gap.asked)}"
        return f"{who} has stored {self._quoted(gap.stored)} in {gap.field}{instead}"

    def _quoted(self, value: object) -> str:
        text = json.dumps(redacted(value, self.rules), ensure_ascii=False)
        return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."

    def _recorded(self, live: Object | None) -> list[str]:
        return [
            each for each in annotations_of(live).get(REWRITTEN, "").split(",") if each and each not in self._disproved
        ]
