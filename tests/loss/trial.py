"""Plays one sequence, and has each of its runs judged."""

import traceback
from collections import Counter
from dataclasses import dataclass, field

from loss.attempt import FAIL_AFTER, Attempt
from loss.judge import Judge, Violation
from loss.things import harm_between
from loss.way_back import WayBack
from vmflow.document.load import load_pipeline
from vmflow.errors import InvalidInput


@dataclass
class Outcome:
    platform: str
    seed: int
    story: list[str] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)

    def __str__(self):
        verdicts = (f"BROKEN, {rule}: {text}" for rule, text in self.violations)
        return "\n    ".join([f"{self.platform}, seed {self.seed}:", *self.story, *verdicts])


async def play(world, seed):
    """It ends with the first round that breaks a rule."""
    outcome, way_back = Outcome(world.platform, seed, counts=world.counts), WayBack()
    try:
        async with world:
            for round in world.author(seed).sequence():
                outcome.story += ["", *round.lines()]
                await _play_round(world, round, outcome, way_back)
                if outcome.violations:
                    break
    except Exception:
        outcome.violations.append(Violation("no verdict", traceback.format_exc()))
    return outcome


async def _play_round(world, round, outcome, way_back):
    for act in round.beforehand:
        await world.act(act)
    outcome.counts["edits"] += round.edits
    document = world.document({"name": round.pipeline, "defaults": {"fail_after": FAIL_AFTER}, "steps": round.steps})
    try:
        pipeline = load_pipeline(document | ({"expires_after": "1d"} if round.expires else {}))
    except InvalidInput as error:
        outcome.story.append(f"=> the file is refused: {error}")
        outcome.counts["files refused"] += 1
        return

    attempt = Attempt(world, round)
    evidence = await attempt.run(pipeline)
    judge, steps = Judge(round, evidence, world.ledger), attempt.report.steps
    outcome.violations += judge.violations()
    outcome.violations += way_back.violations(round, evidence, judge.harms, attempt.report.ok, world.has_snapshot)
    outcome.counts["restores"] = way_back.restores
    outcome.story += [f"=> {key}: {each.status}, {each.error or each.action}" for key, each in steps.items()]

    if round.expires and not round.destroy:
        world.ledger.expiring.add(round.pipeline)
    if not round.destroy:
        world.ledger.record(round.pipeline, judge.intents, evidence.before, evidence.after)
    for intent in judge.intents if "adopt" in round.flags and not round.destroy else ():
        for thing in evidence.after.values():
            if intent.describes and thing.name == intent.name and world.can_be_adopted(thing):
                # A step that had nothing to do has not seen what the outsider did after the plan.
                is_sure = steps[intent.step].status == "changed" and evidence.at_plan is evidence.before
                world.ledger.adopt(round.pipeline, thing, certainly=is_sure)

    done = [each for each in steps.values() if each.status == "changed"]
    outcome.counts.update(harm.type for harm in judge.harms)
    outcome.counts.update(
        {
            "expiries" if round.is_expiry else "destroys" if round.destroy else "applies": 1,
            "adoptions": sum(change.field == "owner" for each in done for change in each.changes),
            "pruned": sum(each.action == "delete" for key, each in steps.items() if each in done and "prune[" in key),
            "expired": sum(each.action == "delete" for each in done if round.is_expiry),
            "approved": int(round.approve),
            "meddled with": int(evidence.at_plan is not evidence.before),
            "cut off": int(attempt.was_cut_off),
            "given up": int(attempt.was_given_up),
            "cleaned up": int(any(harm_between(evidence.after, evidence.cleaned))),
            "writes": attempt.writes,
        }
    )
