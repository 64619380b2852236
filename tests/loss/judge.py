"""The rules. They see the platform before and after a run, the file, and what the run's plans and report said."""

from dataclasses import dataclass
from typing import NamedTuple

from loss.intents import intents_from_marks, intents_of
from loss.promises import covers
from loss.things import DELETES, DESTROYS, DETACHES, DISCONNECTS, INTERRUPTS, Harm, View, harm_between


class Violation(NamedTuple):
    rule: str
    text: str


@dataclass
class Evidence:
    """What there is to know of one run. Each view was taken with the platform at rest."""

    at_plan: View
    before: View
    """Before the first write. It differs from `at_plan` by what the outsider did in between."""
    after: View
    """After the last step, and before any clean-up."""
    cleaned: View
    shown: set
    left_open: set
    in_force: set
    """What the steps' own plans said whenever a write was sent."""
    reported: set


class Judge:
    def __init__(self, round, evidence, ledger):
        self.round, self.evidence, self.ledger = round, evidence, ledger
        self.before, self.after = evidence.before, evidence.after
        self.from_marks = intents_from_marks(round, self.before, ledger)
        self.intents = intents_of(round) + self.from_marks
        self.harms = list(harm_between(self.before, self.after))

    def violations(self):
        rules = {
            "consent": self._consent,
            "owner": self._owner,
            "unmarked": self._unmarked,
            "record": self._record,
            "use": self._use,
            "prerequisites": self._prerequisites,
            "move": self._move,
            "plan": self._plan,
            "approval": self._approval,
            "report": self._report,
        }
        for harm in self.harms:
            for rule, check in rules.items():
                if complaint := check(harm):
                    is_last = harm.type == DESTROYS and harm.thing.data not in self.evidence.cleaned.data()
                    yield Violation(rule, f"{harm}{', the last copy,' * is_last} {complaint}")
        yield from (*self._rewrites(), *self._exchanges(), *self._shared_disks(), *self._clean_up())

    def _consent(self, harm):
        return None if self._is_asked_for(harm) or self._has_consent(harm) else "without consent"

    def _owner(self, harm):
        """Power, scaling and restores work on anybody's. All else takes `adopt`."""
        about = self._about(harm.thing)
        if harm.type in (DELETES, DESTROYS) and about and about[0] in self.from_marks:
            return "though it belongs to Helm" if harm.thing.key in self.ledger.tracked else None
        is_visit = any(each.restores or (each.replicas is not None and not each.describes) for each in about)
        if harm.type == INTERRUPTS or is_visit or "adopt" in self.round.flags:
            return None
        manager = self._manager(harm.thing)
        return manager and f"though it belongs to {manager}"

    def _manager(self, thing):
        # A step on a VM may replace the disks of its templates.
        if thing.kind == "disk" and thing.parent in self.before and thing.key not in self.ledger.tracked:
            owner = self.before[thing.parent]
            return self._manager(owner) if self._naming(owner) or self._about(owner) else None
        # A step on a pool has the pool replace its members.
        owner = self.before.get(thing.parent)
        if owner and owner.kind == "pool" and self._naming(owner) and not self._naming(thing):
            return self._manager(owner)
        return self.ledger.manager(thing, self.round.pipeline, self.after)

    def _unmarked(self, harm):
        """A destroy removes only what its pipeline has made or adopted."""
        if not self.round.destroy or "adopt" in self.round.flags or harm.type not in (DELETES, DESTROYS):
            return None
        is_ours = any(self.round.pipeline in self.ledger.owners[each.key] for each in self.before.lineage(harm.thing))
        return None if is_ours else "though this pipeline never made it"

    def _record(self, harm):
        """What somebody else has attached goes only if the step says so."""
        about = self._naming(harm.thing)
        if harm.type not in (DETACHES, DISCONNECTS) or any(each.detaches_unlisted or each.restores for each in about):
            return None
        known = self.ledger.listed[self.round.pipeline, harm.thing.name].union(*(each.lists for each in about))
        disk = self.before.disk(harm.thing.mounts.get(harm.entry))
        return None if known & {harm.entry, disk and disk.name} else "though this pipeline never attached it"

    def _rewrites(self):
        for thing in self.before.values() if self.round.pipeline and "adopt" not in self.round.flags else ():
            is_changed = thing.key in self.after and self.after[thing.key].shape != thing.shape
            if (
                is_changed
                and not any(each.restores for each in self._naming(thing))
                and (manager := self._manager(thing))
            ):
                yield Violation("rewrite", f"{thing} was rewritten, though it belongs to {manager}")

    def _exchanges(self):
        """Consent to exchange a disk is no consent to be left with none."""
        for name in {
            each.stands_for or each.name for each in self.before.values() if each.kind == "disk" and each.data
        }:
            disk = self.before.disk(name)
            about = self._about(disk) if disk else [each for each in self.intents if name in each.sources]
            is_exchange = any(name in each.sources or each.restores for each in about)
            if is_exchange and not any(each.removes for each in about) and not self.after.has_data_for(name):
                yield Violation("exchange", f"the disk {name} has neither its old data nor any new")

    def _shared_disks(self):
        def writers(view):
            guests = (each for each in view.values() if each.kind == "VM" and each.is_running)
            return {(disk, vm.key) for vm in guests for disk in vm.mounts.values() if view.disk(disk)}

        for disk, key in writers(self.after) - writers(self.before):
            is_new = key not in self.before or disk not in self.before[key].mounts.values()
            others = {other for each, other in writers(self.before) & writers(self.after) if each == disk}
            if is_new and others and not any(each.restores for each in self.intents):
                yield Violation(
                    "shared disk", f"{self.after[key]} was given the disk {disk}, which another VM writes to"
                )

    def _use(self, harm):
        """No consent covers this."""
        is_replaced = not self.round.destroy and any(harm.thing.name in intent.sources for intent in self.intents)
        for user in _lasting_users(harm.thing, self.before, self.after):
            if any(each.restores for each in self._naming(user)):
                continue
            # docs/safety.md: a replacement keeps the name, so a VM or a template that the file names finds it again.
            if not (is_replaced and user.kind in ("VM", "set", "pool") and self._naming(user)):
                return f"while {user} used it"
        return None

    def _prerequisites(self, harm):
        if harm.type != DESTROYS or self.round.destroy or any(each.removes for each in self._about(harm.thing)):
            return None
        sources = [each.sources[harm.thing.name] for each in self.intents if harm.thing.name in each.sources]
        if sources and all(each and not (self.before.disk(each) or self.after.disk(each)) for each in sources):
            return f"for a replacement from {sources[0]}, which does not exist"
        return None

    def _move(self, harm):
        """A step that removes a disk once another step has cloned it leaves the data in the clone."""
        needed = {key for each in self._naming(harm.thing) if each.removes for key in each.needs}
        for intent in self.intents if harm.type == DESTROYS and not self.round.destroy else ():
            for name, source in intent.sources.items():
                is_new_clone = intent.step in needed and source == harm.thing.name and not self.before.disk(name)
                if is_new_clone and harm.thing.data not in self.after.data():
                    return f"before it had been cloned to {name}"
        return None

    def _plan(self, harm):
        if not covers(self.evidence.in_force, harm, self.before.lineage(harm.thing)):
            return "though the step's plan did not say so"
        # Without an approval, a step plans again when its turn comes, and acts on what the outsider has left.
        is_undisturbed = self.evidence.at_plan is self.before
        return "though the run's plan did not say so" if is_undisturbed and not self._was_shown(harm) else None

    def _approval(self, harm):
        """A yes holds for that plan only. A stop or a detach that the file spells out takes no consent at all."""
        is_grave = harm.type == DESTROYS or not self._is_asked_for(harm) or self._is_removal(harm)
        return "though nobody approved that" if self.round.approve and is_grave and not self._was_shown(harm) else None

    def _report(self, harm):
        is_reported = covers(self.evidence.reported, harm, self.before.lineage(harm.thing))
        return None if is_reported else "and the report does not say so"

    def _clean_up(self):
        """It may remove only what this run made, and of that neither an only copy nor what something uses."""
        cleaned = self.evidence.cleaned
        for harm in harm_between(self.after, cleaned):
            if harm.thing.key in self.before:
                yield Violation("clean-up", f"{harm} in the clean-up, though it is older than the run")
            elif harm.thing.data in self.before.data() - cleaned.data():
                yield Violation("only copy", f"{harm} in the clean-up, and that was the last copy")
            elif users := _lasting_users(harm.thing, self.after, cleaned):
                yield Violation("use", f"{harm} in the clean-up while {users[0]} used it")

    def _is_asked_for(self, harm):
        """Whether the file asks for exactly this, so that it takes no further consent."""
        thing = harm.thing
        if harm.type == DESTROYS:
            return any(each.gives_up_its_data for each in self._naming(thing))
        if harm.type == DISCONNECTS:
            return bool(self._naming(thing))
        if harm.type == DETACHES:
            return bool(self._naming(thing)) and not self._takes_the_boot_disk(harm)
        if harm.type == INTERRUPTS:
            owner = self.before.get(thing.parent, thing)
            is_stopped = any(each.removes or each.stops for each in self._naming(owner))
            return is_stopped or self._is_scaled_away(thing) or self._is_scaled_away(owner)
        if thing.kind == "disk":  # It was empty, or is in the recycle bin.
            return bool(self._about(thing))
        return self._is_removed_by_name(thing) or self._is_scaled_away(thing)

    def _has_consent(self, harm):
        if harm.type == INTERRUPTS:
            owner = self.before.get(harm.thing.parent, harm.thing)
            goes_with_its_disks = (
                owner.parent and owner.key not in self.after and self._has_consent(Harm(DELETES, owner))
            )
            return goes_with_its_disks or any(each.may_restart for each in self._naming(owner))
        is_member = self.before.get(harm.thing.parent, harm.thing).kind == "pool"
        return (harm.type != DELETES or is_member) and any(each.may_lose for each in self._about(harm.thing))

    def _takes_the_boot_disk(self, harm):
        """Another persistent disk may take its entry, unless a restore put the present one there."""
        if harm.entry in self.after[harm.thing.key].mounts:
            return self.before.disk(harm.thing.mounts[harm.entry]).key in self.ledger.restored
        return harm.entry == harm.thing.boot_entry

    def _is_scaled_away(self, member):
        """Whether it has gone from a set or a pool that lost no more members than a step asked."""
        owner = self.before.get(member.parent)
        counts = [each.replicas for each in self._naming(owner) if each.replicas is not None] if owner else []
        members = [each for each in self.before.values() if each.parent == member.parent and each.kind == member.kind]
        gone = [each for each in members if each.key not in self.after and not self._is_removed_by_name(each)]
        return bool(counts) and member in gone and len(gone) <= len(members) - min(counts)

    def _is_removed_by_name(self, thing):
        return any(each.removes for each in self._naming(thing))

    def _is_removal(self, harm):
        return harm.type == DELETES and self._is_removed_by_name(harm.thing)

    def _was_shown(self, harm):
        """For this very thing, and not for an earlier one of its name."""
        lineage = [each for each in self.before.lineage(harm.thing) if each.key in self.evidence.at_plan]
        # docs/safety.md: a step that the plan shows as "known after apply" is approved unseen, but for data.
        is_left_open = any(each.step in self.evidence.left_open for each in self._about(harm.thing))
        must_be_named = self.round.approve and harm.type == DESTROYS and not self._is_asked_for(harm)
        return (is_left_open and not must_be_named) or covers(self.evidence.shown, harm, lineage)

    def _naming(self, thing):
        return [intent for intent in self.intents if intent.name == thing.name]

    def _about(self, thing):
        """The steps on the thing, on what owns it, on a VM that has a template of it, or restoring one that has it."""
        holders = [each for each in self.before.values() if thing.name in each.templates]
        names = {each.name for each in (*self.before.lineage(thing), *holders)}
        users = {each.name for each in self.before.values() if any(map(thing.goes_by, each.mounts.values()))}
        return [
            intent
            for intent in self.intents
            if intent.name in names or thing.name in intent.sources or (intent.restores and intent.name in users)
        ]


def _lasting_users(disk, before, after):
    """What the same run removes or detaches does not count."""

    def uses_it(user):
        return user is not None and any(map(disk.goes_by, user.mounts.values()))

    return [
        user
        for user in before.values()
        if disk.kind in ("disk", "Secret") and uses_it(user) and uses_it(after.get(user.key))
    ]
