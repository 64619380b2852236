"""`make chaos-faults`: many schedules at once, on a sandbox of their own."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from chaos.forks import fork_server
from chaos.schedule import KINDS, RESTART, schedule
from chaos.trial import Arena
from vmflow.cli.sandbox import add_blocks
from vmflow.sandbox import Sandbox


def seeds(text):
    chosen = set()
    for part in text.replace(",", " ").split():
        first, _, last = part.partition("-")
        chosen.update(range(int(first), int(last or first) + 1))
    if not chosen:
        raise ValueError(text)
    return sorted(chosen)


def outcomes(arena, schedules, at_once):
    restarting = [each for each in schedules if RESTART in each.kinds]
    for start in range(0, len(restarting), at_once):
        yield from arena.run_together(restarting[start : start + at_once])
    threads = ThreadPoolExecutor(at_once)
    try:
        running = [threads.submit(arena.run, each) for each in schedules if RESTART not in each.kinds]
        yield from (future.result() for future in as_completed(running))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def describe(outcome):
    plan = outcome.schedule
    line = f"seed {plan.seed}: {'FAILED' if outcome.violations else 'ok'}; {len(outcome.fired)} of {len(plan.strikes)}"
    line += f" faults fired; {outcome.ending} after {outcome.seconds:.0f} s" + (
        f" ({plan.stall})" if plan.stall else ""
    )
    details = [*outcome.violations, *(f"fired: {strike}" for strike in outcome.fired)] if outcome.violations else []
    return "\n    ".join([line, *details])


def summary(ended):
    scheduled = Counter(strike.kind for outcome in ended for strike in outcome.schedule.strikes)
    fired = Counter(strike.kind for outcome in ended for strike in outcome.fired)
    yield f"\n{'Fault':<20}{'Scheduled':>10}{'Fired':>7}"
    yield from (f"{kind:<20}{scheduled[kind]:>10}{fired[kind]:>7}" for kind in KINDS)
    yield f"{'all':<20}{scheduled.total():>10}{fired.total():>7}\n"
    endings = Counter(
        "red, as stalled" if outcome.schedule.stall and outcome.ending == "red" else outcome.ending for outcome in ended
    )
    yield "Faulted runs: " + "; ".join(f"{count} {ending}" for ending, count in endings.most_common())


def main():
    parser = argparse.ArgumentParser(prog="chaos", description=__doc__)
    parser.add_argument("seeds", type=seeds, help="such as 1-200, or 17,42")
    parser.add_argument("--at-once", type=int, default=6 * len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    began, ended, directory = time.monotonic(), [], Path(tempfile.mkdtemp(prefix="vmflow-chaos-"))
    print(f"{len(options.seeds)} schedules, {options.at_once} at once; their output is in {directory}", flush=True)
    with Sandbox(postgresql=True) as sandbox, fork_server(sandbox.environ()) as start_command:
        add_blocks(sandbox)
        arena = Arena(sandbox, sandbox.env, start_command, directory)
        for outcome in outcomes(arena, [schedule(seed) for seed in options.seeds], options.at_once):
            ended.append(outcome)
            print(f"[{len(ended)}/{len(options.seeds)}] {describe(outcome)}", flush=True)
    print(*summary(ended), sep="\n")
    failed = sorted(outcome.schedule.seed for outcome in ended if outcome.violations)
    print(f"{len(ended) - len(failed)} of {len(ended)} kept every invariant, in {time.monotonic() - began:.0f} s.")
    if failed:
        print(f"Output is in {directory}. To replay: make chaos-faults CHAOS_SEEDS={','.join(map(str, failed))}")
        return 1
    shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())
