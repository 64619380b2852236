"""A sequence: rounds of edits, runs and acts of an outsider. It follows from the seed alone."""

import copy
import json
import random
from dataclasses import dataclass, replace

FLAGS = {"allow_data_loss": 0.55, "allow_restart": 0.35, "adopt": 0.15}
AFTER_THE_PLAN, BEFORE_THE_WRITE = "after the plan", "just before the first write"


@dataclass(frozen=True)
class Act:
    """Something that the outsider does. It comes to nothing if its object is not there."""

    verb: str
    arguments: tuple

    def __str__(self):
        return " ".join(map(str, (self.verb, *self.arguments)))


@dataclass(frozen=True)
class Round:
    pipeline: str
    steps: dict
    edits: int = 0
    destroy: bool = False
    flags: tuple[str, ...] = ()
    clean_up: bool = False
    approve: bool = False
    beforehand: tuple[Act, ...] = ()
    meddling: tuple[str, Act] | None = None
    """When in the run the outsider acts, and how."""
    cut: tuple[str, int] | None = None
    """The run is cancelled `before` or `after` its nth write."""
    expires: bool = False
    """The file has `expires_after`."""
    is_expiry: bool = False
    """Not a run of the file, but of the expire flow, once that time has passed."""
    sees_only_disks: bool = False
    """Its login has no right but to claims and DataVolumes."""
    overlap: "Round | None" = None
    """It is applied in the middle of this run, once the VM `db` has been stopped."""

    def lines(self):
        yield from (f"the outsider: {act}" for act in self.beforehand)
        switches = [*self.flags, *["clean_up"] * self.clean_up, *["approved"] * self.approve]
        command = ["expire"] if self.is_expiry else ["destroy" if self.destroy else "apply", self.pipeline]
        yield " ".join([*command, *switches, *["with expires_after"] * self.expires])
        yield from (f"  {key}: {json.dumps(step)}" for key, step in self.steps.items() if not self.is_expiry)
        if self.meddling:
            yield "the outsider, {}: {}".format(*self.meddling)
        if self.sees_only_disks:
            yield "with a login that sees only disks"
        if self.overlap:
            yield f"and meanwhile: apply {self.overlap.pipeline}"
        if self.cut:
            yield "cancelled {} write {}".format(*self.cut)


def options_of(step):
    return next(options for key, options in step.items() if key != "needs")


class Author:
    """Draws edits and acts for one platform. It knows what the files have named, and nothing of what exists."""

    rounds: int
    broken: dict
    """A step that fails when it is applied."""
    edits: dict
    """The weight of each method that edits a file."""
    snapshot_and_restore: tuple
    writes_of_a_restore: range

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files = {"shop": {}, "blog": {}}
        self.is_for_once = self.invites_clean_up = False

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def sequence(self):
        rounds = [self._round(number) for number in range(self.rounds)]
        return rounds + (self._ending() if self.chance(0.55) else self._way_back())

    def borrow(self, file):
        """Name an object of the other pipeline."""
        if steps := [pair for other in self.files.values() for pair in other.items() if pair[0] not in file]:
            key, step = self.pick(*steps)
            file[key] = copy.deepcopy(step)

    def forget(self, file):
        if len(file) > 1:
            del file[self.pick(*file)]

    def consent(self, file):
        options_of(self.pick(*file.values()))[self.pick("allow_data_loss", "allow_restart")] = True
        self.is_for_once = True

    def mend(self, file):
        """Take out what refers to a step that has gone."""
        for step in file.values():
            if "needs" in step:
                step["needs"] = [key for key in step["needs"] if key in file]

    def _round(self, number):
        name = self.pick(*self.files) if number else "shop"
        file, self.is_for_once, self.invites_clean_up = copy.deepcopy(self.files[name]), False, False
        if not number:
            self.begin(file)
            self.mend(file)
            self.files[name] = file
            return Round(name, copy.deepcopy(file), len(file), beforehand=self.scenery())

        destroy = self.chance(0.5 if number == self.rounds - 1 else 0.15)
        edits = [] if file else ["borrow"] * self.pick(1, 2, 3)
        edits += [self.weighted(self.edits) for _ in range(self.pick(0, 0, 1) if destroy else self.pick(1, 1, 2))]
        for edit in edits:
            getattr(self, edit)(file)
        self.mend(file)
        focus, is_removal = self._at_stake(file, self.files[name], destroy)
        if not self.is_for_once and self.chance(0.75):
            self.files[name] = copy.deepcopy(file)

        clean_up = not destroy and self.chance(0.6 if self.invites_clean_up else 0.15)
        moment = self.pick(AFTER_THE_PLAN, BEFORE_THE_WRITE)
        return Round(
            name,
            file | ({"broken": self.broken} if clean_up else {}),
            len(edits),
            destroy,
            flags=tuple(flag for flag, probability in FLAGS.items() if self.chance(probability)),
            clean_up=clean_up,
            approve=self.chance(0.4),
            beforehand=tuple(self.act(self.pick(*focus)) for _ in range(self.pick(0, 0, 1, 1, 2))),
            meddling=(moment, self.meddle(self.pick(*focus))) if self.chance(0.65 if is_removal else 0.35) else None,
            cut=(self.pick("before", "after", "after"), self.pick(1, 1, 2, 2, 3, 4)) if self.chance(0.25) else None,
        )

    def _ending(self):
        """A pipeline forgets some steps and prunes, and then the expire flow comes by."""
        name = self.pick(*(name for name, file in self.files.items() if file))
        file, earlier = copy.deepcopy(self.files[name]), self.files[name]
        for _ in range(forgotten := self.pick(1, 2, 3)):
            self.forget(file)
        self.mend(file)
        orphans = [options_of(step)["name"] for key, step in earlier.items() if key not in file]
        everything = [options_of(step)["name"] for each in self.files.values() for step in each.values()]

        def disturbed(round, focus, flags):
            moment = self.pick(AFTER_THE_PLAN, BEFORE_THE_WRITE)
            return replace(
                round,
                flags=(*round.flags, *(flag for flag in flags if self.chance(FLAGS[flag]))),
                approve=self.chance(0.4),
                beforehand=tuple(self.act(self.pick(*focus)) for _ in range(self.pick(0, 1, 1, 2))),
                meddling=(moment, self.meddle(self.pick(*focus))) if self.chance(0.5) else None,
                cut=(self.pick("before", "after"), self.pick(1, 2, 3)) if self.chance(0.15) else None,
            )

        pruning = Round(name, file, forgotten, self.chance(0.15), ("prune",), expires=self.chance(0.85))
        return [
            disturbed(pruning, orphans or everything, FLAGS),
            disturbed(Round(name, file, is_expiry=True), everything, ["allow_data_loss"]),
        ]

    def _way_back(self):
        """A snapshot of `db`, new data, a restore and its rerun, and a destroy that could take the snapshot."""
        snapshot, restore = ({"it": step} for step in self.snapshot_and_restore)
        both = ("allow_data_loss", "allow_restart")

        def some_acts():
            return tuple(self.disturb() for _ in range(self.pick(0, 0, 1)))

        meddling = self.pick(AFTER_THE_PLAN, BEFORE_THE_WRITE), self.pick(Act("switch", ("db",)), self.disturb())
        return [
            Round("ops", snapshot, cut=self.pick(None, None, ("before", 1), ("after", 1))),
            Round("ops", snapshot),
            Round(
                "ops",
                restore,
                flags=tuple(flag for flag in both if self.chance(0.8)),
                approve=self.chance(0.4),
                beforehand=(Act("write", ("db", "even if it is stopped")), *some_acts()),
                meddling=meddling if self.chance(0.4) else None,
                cut=(self.pick("before", "after"), self.pick(*self.writes_of_a_restore)) if self.chance(0.6) else None,
            ),
            Round("ops", restore, flags=both, beforehand=(Act("write", ("db", "if it runs")), *some_acts())),
            Round("ops", snapshot, destroy=True, flags=both[: self.pick(0, 1)]),
        ]

    def _at_stake(self, file, earlier, destroy):
        """The names that the outsider goes for, and whether the run removes them. A new name would be of no use."""
        changed = [options_of(step) for key, step in file.items() if destroy or step != earlier.get(key)]
        known = [each for each in changed if any(each["name"] in other for other in self.files.values())]
        removed = [each for each in known if destroy or each.get("state") == "absent"]
        return [each["name"] for each in removed or known or changed or map(options_of, file.values())], bool(removed)
