"""The runs of a command, which has read its pipeline before the run begins."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from vmflow.core.result import Result
from vmflow.core.secrets import scrub_http_logs
from vmflow.document.model import Pipeline
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions, Vault
from vmflow.execution.execution import Execution
from vmflow.execution.options import RunOptions


class OfFile(Execution):
    """It can log in and make its first plan while its host is still starting."""

    def __init__(self, pipeline: Pipeline, options: RunOptions, *, destroy: bool) -> None:
        super().__init__(lambda _: pipeline, options, destroy=destroy)
        self.pipeline = pipeline
        self._ahead: tuple[asyncio.Task[Run], asyncio.Task[Result]] | None = None

    @contextlib.asynccontextmanager
    async def head_start(self, vault: Vault) -> AsyncIterator[None]:
        scrub_http_logs()
        async with Sessions(vault) as sessions, contextlib.AsyncExitStack() as opened:

            async def open_run() -> Run:
                return await opened.enter_async_context(self.new_run(self.pipeline, sessions))

            async def plan() -> Result:
                return await (await opening).plan()

            opening = asyncio.create_task(open_run())
            self._ahead = opening, asyncio.create_task(plan())
            try:
                yield
            finally:
                for task in self._ahead:
                    task.cancel()
                await asyncio.gather(*self._ahead, return_exceptions=True)

    async def work(self, pipeline: Pipeline) -> Result:
        if self._ahead is None:
            return await super().work(pipeline)
        opening, planning = self._ahead
        return await self.carry_out(await opening, lambda: planning)


class Confirmed(Execution):
    """Carries out the destroy that an operator has said yes to, on the connections that its plan was made on."""

    def __init__(self, run: Run, plan: Result, options: RunOptions) -> None:
        super().__init__(lambda _: run.pipeline, options, destroy=True)
        self._run, self._shown = run, plan

    async def work(self, pipeline: Pipeline) -> Result:
        async def shown() -> Result:
            return self._shown

        return await self.carry_out(self._run, shown, is_approved=True)
