"""What the publisher of a pipeline has fixed. It is kept in a block, where no parameter of a run can reach it."""

import asyncio
import contextlib
import re
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from prefect import get_client, get_run_logger
from prefect.blocks.system import Secret
from prefect.runner.storage import GitRepository
from prefect.runtime import deployment
from pydantic import BaseModel, SecretStr, ValidationError

from vmflow.blocks import load_secret
from vmflow.core.errors import InvalidInput, PlatformError, VmflowError
from vmflow.core.result import Result
from vmflow.engine.execution import Execution
from vmflow.engine.options import CONSENTS
from vmflow.engine.sessions import fetch_secrets
from vmflow.flowrun.choices import block_for, keep_choices, last_choices
from vmflow.flowrun.forms import title_of
from vmflow.flowrun.vault import PrefectVault
from vmflow.pipeline.model import Pipeline
from vmflow.pipeline.published import PublishedFile
from vmflow.pipeline.reader import text_of
from vmflow.pipeline.tree import Where

_CLONE_SECONDS = 300


class Repository(BaseModel):
    url: str
    ref: str | None = None
    token: str | None = None
    """The name of a secret."""

    async def clone(self, directory: Path) -> tuple[Path, str]:
        """The checkout, and its commit."""
        secrets = await fetch_secrets(frozenset(filter(None, [self.token])), PrefectVault())
        is_commit = re.fullmatch("[0-9a-f]{7,64}", self.ref or "")
        try:
            storage = GitRepository(
                self.url,
                credentials={"access_token": secrets[self.token]} if self.token else None,
                name="checkout",
                branch=None if is_commit else self.ref,
                commit_sha=self.ref if is_commit else None,
            )
            storage.set_base_path(directory)
            async with asyncio.timeout(_CLONE_SECONDS):
                await storage.pull_code()
            head = await asyncio.to_thread(
                subprocess.check_output, ["git", "rev-parse", "HEAD"], cwd=storage.destination
            )
        except TimeoutError:
            reason = f"it did not answer within {_CLONE_SECONDS} s"
        except FileNotFoundError:
            reason = "git is not installed"
        except subprocess.CalledProcessError:
            reason = "it has no such commit"
        except (RuntimeError, ValueError) as error:
            reason = str(error)
        else:
            return storage.destination, head.decode().strip()
        raise PlatformError(f"cannot read {self.ref or 'the default branch'} of {self.url}: {reason}")


class Publication(BaseModel):
    version: Literal[1] = 1
    path: str
    var: list[str] = []
    vars_files: list[str] = []
    texts: dict[str, str] = {}
    """Of the pipeline and its vars files, unless they are in a repository."""
    repository: Repository | None = None
    offered: list[str] = []
    """The variables that a run may give."""
    options: dict[str, Any] = {}
    """By the names of the parameters of `run_pipeline`."""

    @classmethod
    async def named(cls, name: str) -> Self:
        if not re.fullmatch("[a-z0-9-]+", name) or (stored := await load_secret(block_name(name))) is None:
            raise InvalidInput(f"no pipeline is published under the name {name}; correct it, or run `vmflow deploy`")
        try:
            return cls.model_validate_json(stored)
        except ValidationError:
            remedy = "upgrade this worker, or publish the pipeline again"
            raise InvalidInput(f"the block {block_name(name)} cannot be read; {remedy}") from None

    async def save(self, name: str) -> None:
        block: Secret[str] = Secret(value=SecretStr(self.model_dump_json()))
        await block.asave(block_name(name), overwrite=True)

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[tuple[PublishedFile, str | None]]:
        """With the commit, if it is read from git."""
        if self.repository is None:
            yield PublishedFile(self.path, self.texts, self.var, self.vars_files, None), None
            return
        with tempfile.TemporaryDirectory(prefix="vmflow-git-") as directory:
            checkout, commit = await self.repository.clone(Path(directory))
            texts = {path: _text_in(checkout, path, commit) for path in (self.path, *self.vars_files)}
            yield PublishedFile(self.path, texts, self.var, self.vars_files, checkout), commit


class Order:
    """One run of a published pipeline: what was typed into its form, over what was chosen there before."""

    def __init__(self, name: str, publication: Publication, typed: object) -> None:
        self.publication = publication
        self._name = name
        self._typed = typed
        self._file: PublishedFile | None = None
        self._news: tuple[str, dict[str, Any]] | None = None
        """The block and the choices, if those have changed."""

    @classmethod
    async def of_this_run(cls, typed: object) -> Self:
        if deployment.id is None:
            raise InvalidInput("this flow runs only as a deployment that `vmflow deploy` has made")
        # Unlike `deployment.name`, the run's own client waits for a server that restarts.
        async with get_client() as client:
            name = (await client.read_deployment(deployment.id)).name
        return cls(name, await Publication.named(name), typed)

    async def pipeline(self) -> Pipeline:
        offered = self.publication.offered
        async with self.publication.opened() as (file, commit):
            self._file = file
            pipeline = file.pipeline(self._typed, offered)
            block, given = block_for(self._name, pipeline), self._typed if isinstance(self._typed, Mapping) else {}
            before = {name: value for name, value in (await last_choices(block)).items() if name in offered}
            chosen = before | {name: value for name, value in given.items() if value is not None}
            if kept := sorted(name for name in before if given.get(name) is None):
                pipeline = file.pipeline(chosen, offered)
                get_run_logger().info("As chosen in an earlier run: %s.", ", ".join(map(title_of, kept)))
        self._news = (block, chosen) if chosen != before else None
        return replace(pipeline, commit=commit)

    @contextlib.asynccontextmanager
    async def carried_out_by(self, execution: Execution) -> AsyncIterator[None]:
        """Choices count once they have had an effect. Errors name fields, since people never see the file."""
        try:
            yield
        except VmflowError as error:
            if self._file:
                error.args = (self._in_form_words(self._file, error, execution.result),)
            raise
        finally:
            result = execution.result
            if self._news and result and (result.ok or result.changed) and not execution.options["dry_run"]:
                await keep_choices(*self._news)

    def _in_form_words(self, file: PublishedFile, error: VmflowError, result: Result | None) -> str:
        def fields(path: Where) -> str:
            return ", ".join(
                f"“{title_of(name)}”" for name in file.variables_at(path) if name in self.publication.offered
            )

        if isinstance(error, InvalidInput):
            return "\n".join(
                f"{at}: {each.message}" if (at := fields(each.path)) else str(each) for each in error.problems
            )
        message = str(error)
        for key, step in result.steps.items() if result else ():
            if found := re.match(rf"{re.escape(file.path)}:\d+: (\w+)[\w.\[\]-]*: ", step.error or ""):
                at = fields(("steps", key.partition("[")[0], step.kind, found[1]))
                message = message.replace(found[0], f"{at}: ") if at else message
        has_consent = any(each in message for each in (*CONSENTS, "adopt"))
        return message + "\nOnly whoever publishes this pipeline can give such consent." * has_consent


def block_name(deployment_name: str) -> str:
    return f"vmflow-pipeline-{deployment_name}"


def _text_in(checkout: Path, path: str, commit: str) -> str:
    file = (checkout / path).resolve()
    if not (file.is_relative_to(checkout.resolve()) and file.is_file()):
        raise InvalidInput(f"commit {commit} has no file {path}; give the path from the top of the repository")
    return text_of(file)
