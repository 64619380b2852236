"""The commands that work on a pipeline file."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

from vmflow.cli.options import Extent, Flag, Reporting, Shared
from vmflow.cli.status import BAD_INPUT, CHANGES_FOUND, DONE

_DEFAULTS = Shared()
_NO_REPORTING = Reporting()
_WHOLE = Extent()


def validate(file: Path, /, *, shared: Shared = _DEFAULTS) -> int:
    """Check a pipeline file or a playbook, without the network."""
    pipeline = shared.load(file)
    for warning in pipeline.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if shared.json:
        print(json.dumps({"ok": True, "pipeline": pipeline.name, "steps": list(pipeline.steps)}))
    else:
        print(f"{file} is valid: {len(pipeline.steps)} step{'' if len(pipeline.steps) == 1 else 's'}")
    return DONE


def plan(
    file: Path,
    /,
    *,
    destroy: Flag = False,
    exit_code: Flag = False,
    out: Path | None = None,
    format: Literal["text", "markdown"] = "text",
    shared: Shared = _DEFAULTS,
    extent: Extent = _WHOLE,
) -> int:
    """Show what apply would change. It only reads.

    Parameters
    ----------
    destroy
        Show what destroy would remove instead.
    exit_code
        Exit with 3 if there are changes.
    out
        Save the plan in this file, for apply --plan. It holds no secret.
    format
        markdown is for a comment on a pull request.
    """
    from vmflow.cli.files import write_file
    from vmflow.cli.rendering import show
    from vmflow.cli.running import planning
    from vmflow.core.errors import InvalidInput
    from vmflow.engine.markdown import comment
    from vmflow.engine.review import SavedPlan

    if out and destroy:
        raise InvalidInput("--out saves a plan for apply; destroy shows its own and asks")
    if shared.json and format != "text":
        raise InvalidInput("--json and --format are both given; keep one")
    if out and out.exists():
        SavedPlan.require_replaceable(out)
    with planning(shared.load(file), shared, extent, destroy=destroy) as planned:
        result, status = planned.plan, planned.status
        if out and status == DONE:
            write_file(out, SavedPlan.of(planned.run, result).model_dump_json(indent=2) + "\n")
    if format == "markdown":
        print(comment(result, planned.run.pipeline.steps), end="")
    else:
        show(result, planned=True, as_json=shared.json, show_secrets=shared.show_secrets)
    return CHANGES_FOUND if exit_code and status == DONE and result.changed else status


def apply(
    file: Path,
    /,
    *,
    clean_up_on_failure: Flag = False,
    plan: Path | None = None,
    shared: Shared = _DEFAULTS,
    extent: Extent = _WHOLE,
    reporting: Reporting = _NO_REPORTING,
) -> int:
    """Run a pipeline, and wait until everything in it is ready.

    Parameters
    ----------
    clean_up_on_failure
        If a step fails, remove what this run created, and nothing else.
    plan
        Apply only if the plan and its targets are still those that plan --out saved in this file.
    """
    from vmflow.cli.running import run_file

    return run_file(
        file,
        shared,
        allow_restart=shared.allow_restart,
        clean_up_on_failure=clean_up_on_failure,
        plan=plan,
        **asdict(extent),
        **asdict(reporting),
    )


def destroy(
    file: Path,
    /,
    *,
    yes: Flag = False,
    shared: Shared = _DEFAULTS,
    extent: Extent = _WHOLE,
    reporting: Reporting = _NO_REPORTING,
) -> int:
    """Remove what a pipeline could create, in reverse order. Disks stay unless data loss is allowed.

    Parameters
    ----------
    yes
        Do not ask first.
    """
    from vmflow.cli.rendering import describe, errors, show
    from vmflow.cli.running import planning, run_file

    if yes:
        return run_file(file, shared, destroy=True, **asdict(extent), **asdict(reporting))
    with planning(shared.load(file), shared, extent, destroy=True, direct=reporting.direct) as planned:
        if planned.status != DONE or not planned.plan.changed:
            show(planned.plan, planned=True, as_json=shared.json, show_secrets=shared.show_secrets)
            return planned.status
        errors.print(describe(planned.plan, planned=True))
        print("Destroy these? Type yes: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("Nothing was destroyed. --yes skips the question.", file=sys.stderr)
            return BAD_INPUT
        return run_file(file, shared, destroy=True, confirmed=planned, **asdict(extent), **asdict(reporting))


def inventory(file: Path, /, *, shared: Shared = _DEFAULTS) -> int:
    """Print the pipeline's machines as an Ansible inventory, grouped by step."""
    from vmflow.cli.running import planning
    from vmflow.engine.inventory import inventory

    pipeline = replace(shared.load(file), is_whole=False)
    with planning(pipeline, shared, _WHOLE) as planned:
        result, status = planned.plan, planned.status
    for key, step in result.steps.items():
        if step.error:
            print(f"{key}: {step.error}", file=sys.stderr)
    if status == DONE:
        print(json.dumps(inventory(pipeline, result, show_secrets=shared.show_secrets), indent=2))
    return status


def convert(playbook: Path, /) -> int:
    """Print an Ansible playbook or task list as a pipeline."""
    from vmflow.document.ansible.playbook import convert

    print(convert(playbook), end="")
    return DONE


def schema() -> int:
    """Print the JSON Schema of pipeline files, for editors."""
    from vmflow.document.schema import pipeline_schema

    print(json.dumps(pipeline_schema(), indent=2))
    return DONE


COMMANDS: list[Callable[..., int]] = [validate, plan, apply, destroy, inventory, convert, schema]
