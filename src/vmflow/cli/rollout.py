"""`vmflow rollout`."""

from pathlib import Path
from typing import Unpack

from vmflow.cli.exit_codes import DONE, NOT_IN_EFFECT
from vmflow.cli.options import Json, taking
from vmflow.cli.serve import prefect_server
from vmflow.engine.options import APPROVAL, RunOptions


@taking("dry_run", *APPROVAL)
def rollout(
    pipeline: str,
    targets: Path,
    /,
    *,
    canaries: int | None = None,
    wave_size: int | None = None,
    max_failures: int | None = None,
    json: Json = False,
    **options: Unpack[RunOptions],
) -> int:
    """Apply a published pipeline to many targets, on the workers: a canary first, and then the rest in waves.

    Parameters
    ----------
    pipeline
        The name under which it is published.
    targets
        A YAML file with the variables of each target, under its name or as a list.
    canaries
        How many go first. If one of them fails, the rollout halts. Unset: 1.
    wave_size
        How many of the rest go at a time. Unset: 5.
    max_failures
        It halts once more than this many have failed. Unset: 0.
    """
    from vmflow.cli.running import Showing, follow, new_terminal
    from vmflow.cli.with_prefect import Call, prepare_prefect
    from vmflow.operations.rollout import Rollout
    from vmflow.pipeline.reader import read_file

    limits = {"canaries": canaries, "wave_size": wave_size, "max_failures": max_failures}
    wish = Rollout.parse({"pipeline": pipeline, "targets": read_file(targets), **limits, **options})
    prepare_prefect()
    with prefect_server():
        terminal = new_terminal()
        status = follow(Call("rollout", wish.model_dump()), terminal, Showing(json, is_plan=wish.dry_run))
    is_owed = terminal.result and terminal.result.pending and not wish.dry_run
    return NOT_IN_EFFECT if status == DONE and is_owed else status
