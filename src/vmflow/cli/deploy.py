"""`vmflow deploy`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from cyclopts import Parameter

from vmflow.cli.exit_codes import DONE
from vmflow.cli.options import Flag, taking
from vmflow.cli.serve import prefect_server
from vmflow.deployments import SERVED_POOL
from vmflow.engine.options import APPROVAL, CALLBACKS, CONSENTS, RunOptions, checked

if TYPE_CHECKING:
    from vmflow.flowrun.publication import Repository

Several = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]

_TERMS = (*APPROVAL, *CONSENTS, *CALLBACKS, "adopt", "prune", "max_prune", "clean_up_on_failure")


@taking(*_TERMS)
def deploy(
    file: Path,
    /,
    *,
    name: str | None = None,
    var: Several = None,
    vars_file: Several = None,
    pool: str | None = None,
    served: Flag = False,
    cron: Several = None,
    drift: Flag = False,
    drift_cron: Several = None,
    timezone: str = "UTC",
    git: str | None = None,
    ref: str | None = None,
    git_token: str | None = None,
    **options: Unpack[RunOptions],
) -> int:
    """Publish a pipeline as a deployment of its own, whose form has a field for each variable.

    Parameters
    ----------
    name
        The deployment is pipeline/NAME. Unset: the pipeline's name, or the file's.
    var
        Fix a variable, as NAME=VALUE. It gets no field.
    vars_file
        Fix the variables in this file.
    pool
        The work pool. Unset: where the deployment is, or else where vmflow's others are.
    served
        Have `vmflow serve` carry out its runs.
    cron
        Run it on this schedule.
    drift
        Also publish a drift check, as pipeline-drift/NAME.
    drift_cron
        Run that check on this schedule.
    timezone
        Of the schedules.
    git
        Each run reads the file, and the vars files, from this repository.
    ref
        A branch, a tag or a commit. Unset: the default branch.
    git_token
        The name of the secret that holds a token for the repository.
    """
    import asyncio

    from vmflow.core.errors import InvalidInput
    from vmflow.pipeline.reader import text_of

    if served and pool:
        raise InvalidInput("--served and --pool are both given; keep one")
    if (ref or git_token) and not git:
        raise InvalidInput("--ref and --git-token are about a repository; give --git")
    texts = {} if git else {path: text_of(Path(path)) for path in (str(file), *(vars_file or ()))}
    with prefect_server():
        from vmflow.flowrun.publication import Publication
        from vmflow.server.publishing import Placement, publish

        publication = Publication(
            path=str(file),
            var=var or [],
            vars_files=vars_file or [],
            texts=texts,
            repository=_repository(git, ref, git_token) if git else None,
            options={name: value for name, value in checked(options).items() if name in _TERMS},
        )
        place = Placement(
            name, SERVED_POOL if served else pool, cron or (), drift_cron or (), drift or bool(drift_cron), timezone
        )
        print("\n".join(asyncio.run(publish(publication, place))))
    return DONE


def _repository(url: str, ref: str | None, token: str | None) -> "Repository":
    from urllib.parse import urlsplit

    from vmflow.core.errors import InvalidInput
    from vmflow.flowrun.publication import Repository

    parts = urlsplit(url)
    if parts.password or parts.query or (parts.username and parts.scheme != "ssh"):
        raise InvalidInput("--git: a login in the URL would be stored with it; name a secret with --git-token")
    if url.startswith("-"):
        raise InvalidInput("--git: expected the URL or the path of a repository")
    return Repository(url=str(Path(url).resolve()) if Path(url).exists() else url, ref=ref, token=token)
