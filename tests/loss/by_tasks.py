"""One step as a user's own flow would take it: task by task, with the resource sent through JSON in between."""

import contextlib
import contextvars
from unittest import mock

from loss.attempt import Attempt
from vmflow import tasks
from vmflow.core.result import Result, StepResult
from vmflow.errors import TransientError, VmflowError
from vmflow.tasks import stage

_attempt = contextvars.ContextVar("attempt")
_ATTEMPTS = 4


@contextlib.contextmanager
def under_observation():
    """The tasks work on the oracle's event loop, with its connection and with it in the place of their locks."""
    with (
        mock.patch.object(stage, "with_shared", lambda work: work(_attempt.get())),
        mock.patch.object(stage, "HeldLocks", lambda *_: contextlib.nullcontext(_attempt.get())),
        mock.patch.object(stage, "announce_object", lambda *_: None),  # Prefect would start a server to send it to.
    ):
        yield


class TaskAttempt(Attempt):
    joint_lock = None

    def __init__(self, world, round, spec):
        super().__init__(world, round)
        self._spec = spec
        self._resource = None

    async def session(self, connection, key, secrets):
        [session] = self._run.sessions.values()
        return session, await session.destination()

    def own_lock(self, name):
        return None

    async def take(self, lock):
        return

    async def plan(self, run):
        _attempt.set(self)
        self._run = run
        try:
            self._resource = await tasks.build.fn(self._spec)
        except VmflowError as error:
            return self._result(StepResult(kind="", status="failed", error=str(error)))
        return self._result(self._resource.result())

    async def apply(self, run, plan):
        self.report = plan
        if self._resource is None:
            return
        [step], error = run.pipeline.steps.values(), None
        try:
            for name in step.kind.stages:
                await self._with_retries(getattr(tasks, name))
        except VmflowError as raised:
            error = str(raised)
        finally:
            result = self._resource.result()
            if not self._resource.progress.has_begun:
                result = StepResult(kind=result.kind, status="failed" if error else "unchanged", error=error)
            self.report = self._result(result.model_copy(update={"outputs": self._resource.result().outputs}))

    async def _with_retries(self, task):
        for left in reversed(range(_ATTEMPTS)):
            self._resource = tasks.Resource.model_validate_json(self._resource.model_dump_json())
            try:
                return await task.fn(self._resource)
            except TransientError:
                if not left:
                    raise
        return None

    def _result(self, step):
        [key] = self._round.steps
        return Result(pipeline="", ok=not step.error, changed=step.status == "changed", steps={key: step})
