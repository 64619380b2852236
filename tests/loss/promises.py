"""What a plan or a report says will be destroyed, detached or interrupted."""

import re

from loss.things import DELETES, DESTROYS, DETACHES, DISCONNECTS, INTERRUPTS

_UNKNOWN = "known after apply"


def said_by(effects):
    return {(effect.type, _subject(effect.target)) for effect in effects}


def said_in(result):
    """That a step's own object goes is its action, and not among its effects."""
    steps = result.steps.values()
    going = {(DELETES, _subject(step.target)) for step in steps if step.action in ("delete", "replace")}
    return going | said_by(effect for step in steps for effect in step.effects)


def left_open_in(plan):
    """The steps of which the plan says that it cannot tell yet what they will do."""
    return {
        key
        for key, step in plan.steps.items()
        if any(_UNKNOWN in str(text) for text in (*step.notes, *(change.after for change in step.changes)))
    }


def covers(said, harm, lineage):
    """A guest goes by its VM, and a member of a pool and its disks by the pool."""
    if harm.type == DETACHES:
        return (DETACHES, harm.thing.mounts[harm.entry]) in said
    if harm.type == DISCONNECTS:
        return any(type == DISCONNECTS and harm.thing.goes_by(subject) for type, subject in said)
    for type, subject in said:
        for thing in (each for each in lineage if each.goes_by(subject)):
            if harm.type in (DELETES, INTERRUPTS) and thing.kind == "pool" and type in (INTERRUPTS, DESTROYS):
                return True
            if harm.type == DELETES and thing is harm.thing and type in (DELETES, DESTROYS):
                return True
            if harm.type == type != DELETES:
                return True
    return False


def _subject(target):
    """The id in `VM web (id 1001)`, or else the name in `disk vms/a`."""
    return re.search(r"([^ /]+?)\)?$", target)[1]
