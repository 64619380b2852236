"""What the server has been seen to store in the place of what one step asks. No I/O.

Asking again would only have it do the same, so such a mismatch is no difference. The object keeps their digests in an
annotation, so that the next run knows them without a request, and with a login that only reads.
"""

import json
from collections.abc import Iterable

from vmflow.core.marks import REWRITTEN
from vmflow.core.secrets import holds_secret, scrub_tree
from vmflow.kube.diff.mismatches import Mismatch, as_stored, mismatches_between
from vmflow.kube.diff.redaction import redacted
from vmflow.kube.diff.rules import FieldRules
from vmflow.kube.objects import Object, annotations_of

_MOST_RECORDED = 100
_LONGEST_QUOTE = 120


class Rewrites:
    def __init__(self, rules: FieldRules, learnt: list[str]) -> None:
        """`learnt` has the digests that earlier stages have seen, and gets those that this one sees."""
        self.rules = rules
        self._learnt = learnt
        self._seen: dict[str, Mismatch] = {}
        """What the server has shown during this run."""
        self._trusted: dict[str, Mismatch] = {}
        """What was taken on the word of the annotation."""
        self._disproved: set[str] = set()

    def as_stored(self, asked: Object, live: Object | None) -> Object:
        """`asked`, with what the server is known to make of it."""
        if live is None or not (self._learnt or REWRITTEN in annotations_of(live)):
            return asked
        recorded = self._recorded(live)

        def accepts(mismatch: Mismatch) -> bool:
            if mismatch.digest in recorded and mismatch.digest not in self._seen:
                self._trusted[mismatch.digest] = mismatch
            return mismatch.digest in self._seen or mismatch.digest in recorded

        return as_stored(live, asked, self.rules, accepts)

    def unexplained(self, asked: Object, live: Object) -> list[Mismatch]:
        known = {*self._recorded(live), *self._seen}
        return [mismatch for mismatch in mismatches_between(live, asked, self.rules) if mismatch.digest not in known]

    def learn(self, mismatches: Iterable[Mismatch]) -> bool:
        """Says whether any is new."""
        new = {mismatch.digest: mismatch for mismatch in mismatches if mismatch.digest not in self._seen}
        self._seen |= new
        self._learnt += [digest for digest in new if digest not in self._learnt]
        return bool(new)

    @property
    def doubts(self) -> set[str]:
        """A value that was overruled is a policy, which may have been lifted since."""
        return {
            key
            for key, mismatch in self._trusted.items()
            if not (mismatch.is_zero or mismatch.is_swap or key in self._seen)
        }

    def settle_doubts(self, mismatches: Iterable[Mismatch]) -> None:
        self.learn(mismatches)
        self._disproved |= self.doubts
        self._trusted = {key: mismatch for key, mismatch in self._trusted.items() if key not in self._disproved}

    def mark(self, live: Object | None) -> Object:
        """What a write adds to the object, for all of this to be on record."""
        digests = list(dict.fromkeys([*self._recorded(live), *self._seen]))[-_MOST_RECORDED:]
        return {"metadata": {"annotations": {REWRITTEN: ",".join(digests)}}} if digests or self._disproved else {}

    def notes(self, *, with_values: bool) -> list[str]:
        mismatches = (self._trusted | self._seen).values()
        return [
            self.wording(mismatch, "the server", with_values=with_values)
            for mismatch in mismatches
            if not mismatch.is_zero
        ]

    def wording(self, mismatch: Mismatch, who: str, *, with_values: bool) -> str:
        if mismatch.stored is None:
            return f"{who} has left out {mismatch.field}"
        if not with_values or self.rules.secrets & set(mismatch.path) or holds_secret(mismatch.asked):
            return f"{who} has stored another value in {mismatch.field}"
        instead = "" if mismatch.asked is None else f", in place of {self._quoted(mismatch.asked)}"
        return f"{who} has stored {self._quoted(mismatch.stored)} in {mismatch.field}{instead}"

    def _quoted(self, value: object) -> str:
        text = json.dumps(scrub_tree(redacted(value, self.rules)), ensure_ascii=False)
        return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."

    def _recorded(self, live: Object | None) -> list[str]:
        digests = [*annotations_of(live).get(REWRITTEN, "").split(","), *self._learnt]
        return [each for each in digests if each and each not in self._disproved]
