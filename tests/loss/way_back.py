"""The rules for a snapshot of the VM `db`, and for its restore."""

from loss.judge import Violation
from loss.sequence import options_of
from loss.things import DESTROYS


def _held_by_db(view):
    """The identity of the data on each of its disks."""
    vm = next((each for each in view.values() if (each.kind, each.name) == ("VM", "db") and not each.is_binned), None)
    holders = [vm, *map(view.disk, vm.mounts.values())] if vm else []
    return {each.name: each.data for each in holders if each and each.data}


def _runs(view):
    return any(each.is_running and view.get(each.parent, each).name == "db" for each in view.values())


class WayBack:
    def __init__(self):
        self.restores = 0
        self._saved = None
        self._was_running = self._had_snapshot = False

    def violations(self, round, evidence, harms, is_green, has_snapshot):
        options = options_of(round.steps["it"]) if round.pipeline == "ops" else {}
        if self._had_snapshot and not has_snapshot and not (round.destroy and "allow_data_loss" in round.flags):
            yield Violation("snapshot", "the snapshot went without consent")
        self._had_snapshot = has_snapshot
        if "snapshot" in options:
            yield from self._of_restore(evidence, harms, is_green)
        elif options and has_snapshot and self._saved is None:
            self._saved = _held_by_db(evidence.after)
        elif options and is_green and not (has_snapshot or round.destroy):
            yield Violation("snapshot", "the step is green, and there is no snapshot to restore")

    def _of_restore(self, evidence, harms, is_green):
        # On some platforms the rollback itself starts the VM, and the run was cut off before it stopped that again.
        self._was_running |= _runs(evidence.before) and not self.restores
        held = _held_by_db(evidence.after)
        if self.restores and (lost := next((each for each in harms if each.type == DESTROYS), None)):
            yield Violation("restore", f"{lost} in a second restore")
        if self._saved and self._saved.items() <= held.items():
            self.restores = 1
        if is_green and self._saved and not self.restores:
            yield Violation("restore", f"the step is green, and db holds {held} in place of {self._saved}")
        if is_green and self._was_running and not _runs(evidence.after):
            yield Violation("restore", "the step is green, and db no longer runs")
