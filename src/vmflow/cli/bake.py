"""`vmflow bake`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from vmflow.cli.operations import Words
from vmflow.cli.options import Flag, Json

Files = Annotated[list[Path] | None, Parameter(negative=(), json_list=False)]


def bake(
    name: str,
    /,
    *,
    namespace: Annotated[str, Parameter(alias="-n")],
    base: str,
    script: Files = None,
    check: Files = None,
    env: Words = None,
    disk_size: str | None = None,
    memory: str | None = None,
    keep: int | None = None,
    wait_timeout: float | None = None,
    connection: str | None = None,
    dry_run: Flag = False,
    json: Json = False,
) -> int:
    """Build an image, prove it by booting a clone, and point the DataSource NAME at it.

    Parameters
    ----------
    namespace
        Where the image is built and kept.
    base
        What to start from: https://... or docker://...
    script
        A file to run in the builder. Several run in turn.
    check
        A file that must succeed in a clone of the image.
    env
        A variable for those, as NAME=VALUE. Write a secret as ${{ secrets.NAME }}.
    disk_size
        The size of the image. Unset: 10Gi.
    memory
        The memory of the builder. Unset: 2Gi.
    keep
        How many images to keep. Unset: 3.
    wait_timeout
        Seconds that each step may take.
    connection
        A credentials block. Unset: the environment.
    dry_run
        Only check the recipe, and plan the import.
    """
    from vmflow.cli.operations import assignments
    from vmflow.cli.running import Showing, follow, new_terminal
    from vmflow.cli.with_prefect import Call
    from vmflow.pipeline.reader import text_of

    texts = {"scripts": [*map(text_of, script or ())], "checks": [*map(text_of, check or ())]}
    sizes = {"disk_size": disk_size, "memory": memory, "keep": keep, "wait_timeout": wait_timeout}
    given = {"name": name, "namespace": namespace, "base": base, "env": assignments("--env", env), **texts, **sizes}
    parameters = {key: value for key, value in given.items() if value is not None}
    call = Call("bake_image", parameters | {"connection": connection, "dry_run": dry_run})
    return follow(call, new_terminal(), Showing(json, is_plan=dry_run))
