"""A run of only some of a pipeline's steps."""

from collections.abc import Iterable
from dataclasses import replace

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.spec import unknown_name
from vmflow.pipeline.model import Pipeline

_LONGEST_LIST = 200


def narrowed(pipeline: Pipeline, only: Iterable[str]) -> Pipeline:
    """The steps or items that are named, and all that they depend on."""
    chosen, problems = list[str](), []
    for name in only:
        matches = [key for key in pipeline.steps if key == name or key.startswith(f"{name}[")]
        chosen += matches
        if not matches:
            valid = {key if "[" in name else step.group for key, step in pipeline.steps.items()}
            problems.append(Problem(unknown_name(f"step {name}", name, valid)[:_LONGEST_LIST], ("only",)))
    if problems:
        raise InvalidInput(*problems)
    seen = set(chosen)
    for key in chosen:
        new = pipeline.steps[key].needs - seen
        seen |= new
        chosen += new
    steps = {key: step for key, step in pipeline.steps.items() if key in seen}
    used = {step.connection for step in steps.values()}
    connections = {name: each for name, each in pipeline.connections.items() if name in used}
    return replace(pipeline, steps=steps, connections=connections, is_whole=False)
