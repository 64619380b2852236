"""`make chaos-loss`: many sequences, on a sandbox of their own."""

import argparse
import asyncio
import gc
import multiprocessing
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from chaos.__main__ import seeds
from support.shared_sandbox import cut_off

from vmflow.sandbox import Sandbox


def some_seeds(text):
    return seeds(text) if text.strip() else []


def follow(outcomes, total):
    """Print each failure as it comes, and a line now and then."""

    async def collect():
        ended = []
        async for outcome in outcomes:
            ended.append(outcome)
            if outcome.violations:
                print(outcome, flush=True)
            if len(ended) % 25 == 0:
                print(f"{outcome.platform}: {len(ended)} of {total}", flush=True)
        return ended

    gc.set_threshold(50_000)
    return asyncio.run(collect())


def decort(chosen):
    from loss.batch import on_decort

    return follow(on_decort(chosen), len(chosen))


def kubernetes(chosen, at_once):
    from loss.batch import on_kubernetes

    if not chosen:
        return []
    with Sandbox(only="kubernetes") as sandbox:
        return follow(on_kubernetes(chosen, sandbox.cluster, at_once), len(chosen))


def summary(ended):
    totals = [sum((each.counts for each in outcomes), Counter(sequences=len(outcomes))) for outcomes in ended.values()]
    yield f"\n{'':<20}" + "".join(f"{platform:>12}" for platform in ended)
    for name in sorted(sum(totals, Counter())):
        yield f"{name:<20}" + "".join(f"{total[name]:>12}" for total in totals)


def main():
    parser = argparse.ArgumentParser(prog="loss", description=__doc__)
    parser.add_argument("--kubernetes", type=some_seeds, default=[], help="seeds, such as 1-150, or 17,42")
    parser.add_argument("--decort", type=some_seeds, default=[], help="likewise")
    parser.add_argument("--at-once", type=int, default=10, help="how many run at once on Kubernetes")
    options, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as home, ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as beside:
        cut_off(Path(home))
        simulated = beside.submit(decort, options.decort)
        ended = {"kubernetes": kubernetes(options.kubernetes, options.at_once), "decort": simulated.result()}
    print(*summary(ended), sep="\n")
    failed = {platform: sorted(each.seed for each in ended[platform] if each.violations) for platform in ended}
    total, broken = (sum(map(len, each.values())) for each in (ended, failed))
    print(f"{total - broken} of {total} sequences kept every rule, in {time.monotonic() - began:.0f} s.")
    if broken:
        choice = (f"LOSS_{platform.upper()}={','.join(map(str, failed[platform]))}" for platform in failed)
        print("To replay: make chaos-loss", *choice)
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
