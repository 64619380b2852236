"""The marks and the record that a step keeps on its own object, and what the record means for what it asks."""

from collections.abc import Callable, Container
from dataclasses import replace
from typing import Any

from vmflow.core.errors import PlatformError
from vmflow.core.marks import RECORD
from vmflow.core.record import Record
from vmflow.core.resource import Resource
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.retry import retry_conflicts
from vmflow.kube.diff.departures import Departures, conceal_secret_fields, recorded, still_there, unsaid
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.diff.rules import FieldRules
from vmflow.kube.objects import Api, Object, annotations_of, name_of, namespace_of, uid_of
from vmflow.kube.ownership import owner_mark, ownership_of


class Marking:
    def __init__(
        self,
        step: Resource[Any, Cluster],
        observed: Callable[[], tuple[Api, Object] | None],
        said: Object | None,
        rules: FieldRules,
    ) -> None:
        self.undecided: list[str] = []
        """Of the last plan."""
        self.made_with: dict[str, str] = {}
        """What to add to the record."""
        self._step = step
        self._authority = step.gate.authority
        self._observed = observed
        self._said = said
        self._rules = rules
        self._entries = recorded(said, rules) if said else frozenset()

    def record_on(self, live: Object | None) -> Record:
        return Record.read(annotations_of(live).get(RECORD, ""), self._authority.owner)

    def to_store(self, wanted: Object, live: Object | None, detached: Container[str] = ()) -> Object:
        """`wanted`, with nulls for what has left the file, and with the entries of others that are to stay."""
        self.undecided = []
        if live is None or self._said is None:
            return wanted
        step, own = self._step, self._observed()
        record, keep_unlisted = self.record_on(own and own[1]), getattr(step.spec, "keep_unlisted", None)
        conceal_secret_fields(live, record.entries | self._entries)
        departures = Departures(self._rules, keep_unlisted, detached=detached)
        if step.takes_away(record):
            departures.gone = unsaid(record.entries, self._said)
        elif not keep_unlisted:
            departures.ours = record.entries
        self.undecided = departures.undecided
        return dict(departures.amended(wanted, live))

    def beside_others(self, wanted: Object, live: Object) -> Object:
        """What must hold while the step waits. An entry that somebody adds meanwhile undoes nothing."""
        return dict(Departures(self._rules, keep_unlisted=True).amended(wanted, live))

    def due(self, obj: Object, *, is_new: bool = False) -> Object:
        """What the object lacks of its marks, if it is stored like this."""
        authority, marks = self._authority, Object()
        ownership = ownership_of(obj, authority.owner)
        if authority.owner is None or self._step.spec.removes or (ownership.manager and not is_new):
            return marks
        if ownership.is_ours and self._step.renews(ownership.mark):
            marks = owner_mark(obj, authority.mark)
        text, old = annotations_of(obj).get(RECORD, ""), self.record_on(obj)
        new = replace(
            old,
            entries=self._entries | still_there(old.entries - self._entries, obj),
            is_whole=old.is_whole or self._step.is_whole,
            made_with={**old.made_with, **self.made_with},
        )
        if self._said and (written := new.written_into(text, authority.owner)) != text:
            marks = overlaid(marks, {"metadata": {"annotations": {RECORD: written or None}}})
        return marks

    async def catch_up(self) -> bool:
        """Says whether it wrote. A login that may only start and stop the object leaves the marks as they are."""
        step, own = self._step, self._observed()
        if own is None or not self.due(own[1]):
            return False
        api, seen = own

        async def attempt() -> bool:
            live = await step.session.fresh(api, namespace_of(seen), name_of(seen))
            if live is None or uid_of(live) != uid_of(seen) or not (marks := self.due(live)):
                return False
            await step.before_write()
            await step.session.patch(api, live, marks)
            return True

        try:
            return await retry_conflicts(attempt)
        except PlatformError as error:
            if error.status not in (400, 403, 422):
                raise
            step.notes.append(f"vmflow's marks on it are out of date, and could not be written: {error}")
            return False
