"""What the publisher of a pipeline has fixed. It is kept in a block, where no parameter of a run can reach it."""

import asyncio
import contextlib
import re
import subprocess
import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from prefect.blocks.system import Secret
from prefect.runner.storage import GitRepository
from prefect.runtime import deployment
from pydantic import BaseModel, SecretStr, ValidationError

from vmflow.blocks import load_secret
from vmflow.core.errors import InvalidInput, PlatformError
from vmflow.engine.sessions import fetch_secrets
from vmflow.flowrun.vault import PrefectVault
from vmflow.pipeline.model import Pipeline
from vmflow.pipeline.published import PublishedFile
from vmflow.pipeline.reader import text_of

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
    async def of_this_run(cls) -> Self:
        if not deployment.name or (stored := await load_secret(block_name(deployment.name))) is None:
            raise InvalidInput("no pipeline is published under this deployment's name; run `vmflow deploy`")
        try:
            return cls.model_validate_json(stored)
        except ValidationError:
            remedy = "upgrade this worker, or publish the pipeline again"
            raise InvalidInput(f"the block {block_name(deployment.name)} cannot be read; {remedy}") from None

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

    async def pipeline(self, vars: object) -> Pipeline:
        async with self.opened() as (file, commit):
            return replace(file.pipeline(vars, self.offered), commit=commit)


def block_name(deployment_name: str) -> str:
    return f"vmflow-pipeline-{deployment_name}"


def _text_in(checkout: Path, path: str, commit: str) -> str:
    file = (checkout / path).resolve()
    if not (file.is_relative_to(checkout.resolve()) and file.is_file()):
        raise InvalidInput(f"commit {commit} has no file {path}; give the path from the top of the repository")
    return text_of(file)
