"""The commands that work on a pipeline file."""

import sys
from collections.abc import Callable
from dataclasses import replace
from json import dumps
from pathlib import Path
from typing import Literal, Unpack

from vmflow.cli.exit_codes import BAD_INPUT, DONE, NOT_IN_EFFECT
from vmflow.cli.options import AS_WRITTEN, Direct, Flag, Json, Reading, ShowSecrets, taking
from vmflow.engine.options import CALLBACKS, CONSENTS, EXTENT, RunOptions


def validate(file: Path, /, *, json: Json = False, reading: Reading = AS_WRITTEN) -> int:
    """Check a pipeline file or a playbook, without the network."""
    pipeline = reading.load(file)
    for warning in pipeline.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if json:
        print(dumps({"ok": True, "pipeline": pipeline.name, "steps": list(pipeline.steps)}))
    else:
        print(f"{file} is valid: {len(pipeline.steps)} step{'' if len(pipeline.steps) == 1 else 's'}")
    return DONE


@taking(*CONSENTS, *EXTENT)
def plan(
    file: Path,
    /,
    *,
    destroy: Flag = False,
    exit_code: Flag = False,
    out: Path | None = None,
    format: Literal["text", "markdown"] = "text",
    json: Json = False,
    reading: Reading = AS_WRITTEN,
    show_secrets: ShowSecrets = False,
    **options: Unpack[RunOptions],
) -> int:
    """Show what apply would change. It only reads.

    Parameters
    ----------
    destroy
        Show what destroy would remove instead.
    exit_code
        Exit with 3 if there are changes, or something is pending.
    out
        Save the plan in this file, for apply --plan. It holds no secret.
    format
        markdown is for a comment on a pull request.
    """
    from vmflow.cli.files import write_file
    from vmflow.cli.rendering import show
    from vmflow.cli.running import planning
    from vmflow.core.errors import InvalidInput
    from vmflow.engine.saved_plan import SavedPlan
    from vmflow.report.markdown import comment

    if out and destroy:
        raise InvalidInput("--out saves a plan for apply; destroy shows its own and asks")
    if destroy and options.get("allow_restart"):
        raise InvalidInput("--allow-restart has no use with --destroy; leave it out")
    if json and format != "text":
        raise InvalidInput("--json and --format are both given; keep one")
    if out and out.exists():
        SavedPlan.require_replaceable(out)
    with planning(reading.load(file), options, destroy=destroy) as planned:
        result = planned.run.judged(planned.plan)
        status = planned.status_of(result)
        if out and status == DONE:
            write_file(out, SavedPlan.of(planned.run, result).model_dump_json(indent=2) + "\n")
    if format == "markdown":
        print(comment(result, planned.run.pipeline.steps), end="")
    else:
        show(result, planned=True, as_json=json, show_secrets=show_secrets)
    return NOT_IN_EFFECT if exit_code and status == DONE and (result.changed or result.pending) else status


@taking(*CONSENTS, *EXTENT, *CALLBACKS, "clean_up_on_failure", "plan")
def apply(
    file: Path,
    /,
    *,
    direct: Direct = False,
    json: Json = False,
    show_secrets: ShowSecrets = False,
    reading: Reading = AS_WRITTEN,
    **options: Unpack[RunOptions],
) -> int:
    """Run a pipeline, and wait until everything in it is ready."""
    from vmflow.cli.running import Showing, run_file

    return run_file(file, reading, options, Showing(json, show_secrets), direct=direct)


@taking("allow_data_loss", *EXTENT, *CALLBACKS)
def destroy(
    file: Path,
    /,
    *,
    yes: Flag = False,
    direct: Direct = False,
    json: Json = False,
    show_secrets: ShowSecrets = False,
    reading: Reading = AS_WRITTEN,
    **options: Unpack[RunOptions],
) -> int:
    """Remove what a pipeline could create, in reverse order. Disks stay unless data loss is allowed.

    Parameters
    ----------
    yes
        Do not ask first.
    """
    from vmflow.cli.rendering import describe, errors, show
    from vmflow.cli.running import Showing, planning, run_file

    showing = Showing(json, show_secrets)
    if yes:
        return run_file(file, reading, options, showing, direct=direct, destroy=True)
    with planning(reading.load(file), options, destroy=True, direct=direct) as planned:
        if planned.status != DONE or not planned.plan.changed:
            show(planned.plan, planned=True, as_json=json, show_secrets=show_secrets)
            return planned.status
        errors.print(describe(planned.plan, planned=True))
        print("Destroy these? Type yes: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("Nothing was destroyed. --yes skips the question.", file=sys.stderr)
            return BAD_INPUT
        return run_file(file, reading, options, showing, direct=direct, destroy=True, confirmed=planned)


def inventory(
    file: Path, /, *, json: Json = False, show_secrets: ShowSecrets = False, reading: Reading = AS_WRITTEN
) -> int:
    """Print the pipeline's machines as an Ansible inventory, grouped by step.

    Parameters
    ----------
    json
        Print errors as JSON too.
    """
    from vmflow.cli.running import planning
    from vmflow.operations.inventory import inventory

    pipeline = replace(reading.load(file), is_whole=False)
    with planning(pipeline, {}) as planned:
        result, status = planned.plan, planned.status
    for key, step in result.steps.items():
        if step.error:
            print(f"{key}: {step.error}", file=sys.stderr)
    if status == DONE:
        print(dumps(inventory(pipeline, result, show_secrets=show_secrets), indent=2))
    return status


def convert(playbook: Path, /) -> int:
    """Print an Ansible playbook or task list as a pipeline."""
    from vmflow.pipeline.playbooks.playbook import convert

    print(convert(playbook), end="")
    return DONE


def schema() -> int:
    """Print the JSON Schema of pipeline files, for editors."""
    from vmflow.pipeline.schema import pipeline_schema

    print(dumps(pipeline_schema(), indent=2))
    return DONE


COMMANDS: list[Callable[..., int]] = [validate, plan, apply, destroy, inventory, convert, schema]
