"""Plays one sequence, and has each of its runs judged."""

import traceback
from collections import Counter
from dataclasses import dataclass, field, replace

from loss.attempt import Attempt, pipeline_of
from loss.by_tasks import TaskAttempt
from loss.judge import Judge, Violation
from loss.things import harm_between
from loss.way_back import WayBack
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


async def play(world, seed, *, by_tasks=False):
    """It ends with the first round that breaks a rule. `by_tasks` leaves to the engine only what no task can do."""
    outcome, way_back = Outcome(world.platform, seed, counts=world.counts), WayBack()
    try:
        async with world:
            for number, round in enumerate(world.author(seed).sequence()):
                outcome.story += ["", *round.lines()]
                await _play_round(world, round, outcome, way_back, by_tasks=by_tasks and number > 0)
                if outcome.violations:
                    break
    except Exception:
        outcome.violations.append(Violation("no verdict", traceback.format_exc()))
    return outcome


async def _play_round(world, round, outcome, way_back, *, by_tasks):
    for act in round.beforehand:
        await world.act(act)
    outcome.counts["edits"] += round.edits
    try:
        pipeline = await pipeline_of(world, round)
    except InvalidInput as error:
        outcome.story.append(f"=> the file is refused: {error}")
        outcome.counts["files refused"] += 1
        return

    if by_tasks and not (round.destroy or round.is_expiry or round.expires or {"adopt", "prune"} & {*round.flags}):
        await _play_by_tasks(world, round, pipeline, outcome, way_back)
    else:
        await _judge(world, round, Attempt(world, round), pipeline, outcome, way_back)


async def _play_by_tasks(world, round, pipeline, outcome, way_back):
    """Each step is judged alone, and as approved: the tasks must keep to what `build` showed."""
    outputs, consent = {}, dict.fromkeys(round.flags, True)
    for key, step in pipeline.steps.items():
        binding = step.bind(outputs, {})
        if binding.unknown or not outputs.keys() >= step.needs or outcome.violations:
            continue
        alone = replace(round, pipeline=None, steps={key: round.steps[key]}, approve=True, clean_up=False)
        if key != [*pipeline.steps][-1] and not (round.meddling and step.ref.name in round.meddling[1].arguments):
            alone = replace(alone, meddling=None)
        attempt = TaskAttempt(world, alone, binding.spec.model_copy(update=consent))
        outcome.story.append(f"the tasks take {key}")
        outcome.counts["steps by tasks"] += 1
        await _judge(world, alone, attempt, replace(pipeline, steps={key: step}), outcome, way_back)
        round = replace(round, meddling=None) if attempt.has_meddled else round
        if attempt.report.ok:
            outputs[key] = attempt.report.steps[key].outputs


async def _judge(world, round, attempt, pipeline, outcome, way_back):
    evidence = await attempt.run(pipeline)
    judge, steps = Judge(round, evidence, world.ledger), attempt.report.steps
    outcome.violations += judge.violations()
    outcome.violations += way_back.violations(round, evidence, judge.harms, attempt.report.ok, world.has_snapshot)
    outcome.violations += attempt.violations
    outcome.violations += [Violation("TPM state", f"{each} would not find its own") for each in world.lost_state()]
    outcome.counts["restores"] = way_back.restores
    outcome.story += [f"=> {key}: {each.status}, {each.error or each.action}" for key, each in steps.items()]

    if round.expires and not round.destroy:
        world.ledger.expiring.add(round.pipeline)
    world.ledger.inherit(evidence.before, evidence.cleaned)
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
