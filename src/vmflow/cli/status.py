"""The commands that show what exists."""

import asyncio
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from vmflow.cli.exit_codes import DONE, FAILED
from vmflow.cli.options import AS_WRITTEN, NOWHERE, Flag, Json, Reading, Where

if TYPE_CHECKING:
    from vmflow.operations.export import Export
    from vmflow.operations.status import Status


def status(
    file: Path | None = None,
    /,
    *,
    all_namespaces: Annotated[Flag, Parameter(alias="-A")] = False,
    where: Where = NOWHERE,
    json: Json = False,
    reading: Reading = AS_WRITTEN,
) -> int:
    """Show what exists, whose it is, whether it is ready, its addresses and its age.

    Parameters
    ----------
    file
        A pipeline. Without one, say where to look.
    all_namespaces
        Look in the whole cluster.
    """
    from vmflow.cli.rendering import show_status
    from vmflow.cli.with_prefect import prepare_prefect
    from vmflow.core.errors import InvalidInput
    from vmflow.engine.run import Run
    from vmflow.engine.sessions import Sessions
    from vmflow.flowrun.vault import PrefectVault
    from vmflow.operations.scope import Scope
    from vmflow.operations.status import status_of_run, status_of_scope

    if file and (all_namespaces or where.as_parameters()):
        raise InvalidInput("a pipeline file says itself where to look; give the file or the place, not both")

    async def look() -> "Status":
        async with Sessions(PrefectVault()) as sessions:
            if file is None:
                return await status_of_scope(
                    Scope.parse(where.as_parameters() | {"all_namespaces": all_namespaces}), sessions
                )
            async with Run(reading.load(file), sessions=sessions) as run:
                return await status_of_run(run)

    prepare_prefect()
    found = asyncio.run(look())
    show_status(found, as_json=json)
    return DONE if found.ok else FAILED


def export(
    *,
    where: Where = NOWHERE,
    selector: Annotated[str | None, Parameter(alias="-l")] = None,
    name: str | None = None,
    secrets_file: Path | None = None,
) -> int:
    """Print live objects as a pipeline whose plan is empty.

    Parameters
    ----------
    selector
        Only what has these labels or DECORT tags, such as env=dev, and what that uses.
    name
        The pipeline's name. Unset: where it looks, and the selector.
    secrets_file
        Write the values of the secrets that the pipeline refers to into this new file, for a shell to read.
    """
    from vmflow.cli.files import write_file
    from vmflow.cli.with_prefect import prepare_prefect
    from vmflow.core.errors import InvalidInput, shown
    from vmflow.core.escapes import one_line
    from vmflow.core.selectors import LabelSelector
    from vmflow.engine.sessions import Sessions, secret_variable
    from vmflow.flowrun.vault import PrefectVault
    from vmflow.operations import export as exporting
    from vmflow.operations.scope import Scope
    from vmflow.report.text import some

    if len(where.namespace) + bool(where.account) != 1:
        raise InvalidInput("give one --namespace, or one --account")
    try:
        labels = None if selector is None else LabelSelector.parse(selector)
    except ValueError as error:
        raise InvalidInput(f"--selector: {error}") from None

    async def look() -> "Export":
        async with Sessions(PrefectVault()) as sessions:
            # Two pipelines of one name would each take the other's objects for its orphans.
            place = [where.account, where.rg] if where.account else where.namespace
            default_name = " ".join(filter(None, [*place, selector and selector.strip()]))
            return await exporting.export(Scope.parse(where.as_parameters()), labels, name or default_name, sessions)

    prepare_prefect()
    exported = asyncio.run(look())
    variables = {secret_variable(secret): value for secret, value in exported.secrets.items()}
    if secrets_file:
        lines = (f"export {variable}={shlex.quote(value)}\n" for variable, value in variables.items())
        write_file(secrets_file, "".join(lines), private=True)
    elif variables:
        print(f"To use it, set {some(list(variables))}; --secrets-file writes their values.", file=sys.stderr)
    print(exported.text, end="")
    for warning in exported.warnings:
        print(f"warning: {one_line(shown(warning))}", file=sys.stderr)
    return DONE


COMMANDS: list[Callable[..., int]] = [status, export]
