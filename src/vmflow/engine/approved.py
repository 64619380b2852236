"""A yes that outlives its process: it is for one plan, and for what an interruption leaves of that plan."""

import asyncio
import secrets
from typing import Self

from pydantic import BaseModel

from vmflow.core.effects import Effect
from vmflow.core.errors import NotApplied
from vmflow.core.gate import Approval
from vmflow.core.result import Result, StepResult
from vmflow.engine.run import Run
from vmflow.engine.saved_plan import as_stored, digest_of, require_same_plan
from vmflow.report.text import some

PLANNED, ASKED, APPROVED = "planned", "asked", "approved"
"""Its names in a journal."""


class _Step(BaseModel):
    effects: list[Effect]
    is_tentative: bool
    writes: bool


class ShownPlan(BaseModel):
    plan: Result
    steps: dict[str, _Step]
    is_idle: bool
    """It has nothing to write, and nothing to wait for."""
    salt: str
    digest: str
    expires_after: int | None

    @classmethod
    async def of(cls, run: Run, plan: Result) -> Self:
        salt = secrets.token_hex(16)
        steps = {
            key: _Step(effects=[*each.effects], is_tentative=each.is_tentative, writes=each.writes)
            for key, each in run.approvals().items()
        }
        return cls(
            plan=as_stored(plan),
            steps=steps,
            is_idle=all(each.is_idle and not each.updates_marks for each in run.planned.values()),
            salt=salt,
            digest=await _digest(run, salt),
            expires_after=run.pipeline.expires_after,
        )

    @property
    def approvals(self) -> dict[str, Approval]:
        return {key: Approval(each.effects, each.is_tentative, writes=each.writes) for key, each in self.steps.items()}

    async def require_same(self, run: Run, plan: Result) -> None:
        require_same_plan(self.plan, as_stored(plan))
        await self._require_same_wish(run)

    async def require_within(self, run: Run, plan: Result) -> None:
        """Raise if the plan does anything that this one did not. The gate sees to the effects."""
        if plan.connections != self.plan.connections:
            raise NotApplied("a connection leads elsewhere than in the approved plan, so nothing more was applied")
        await self._require_same_wish(run)
        steps = as_stored(plan).steps
        if beyond := [
            key for key, each in run.planned.items() if each.writes and not self._covers(run, key, steps[key])
        ]:
            raise NotApplied(
                f"the plan for {some(beyond, 3)} now goes beyond what was approved, so nothing more was applied; "
                "run it again"
            )

    async def _require_same_wish(self, run: Run) -> None:
        if (await _digest(run, self.salt), run.pipeline.expires_after) != (self.digest, self.expires_after):
            raise NotApplied("the pipeline or a secret has changed since the plan was shown for approval; run it again")

    def _covers(self, run: Run, key: str, now: StepResult) -> bool:
        if key not in self.steps or not self.steps[key].writes:
            return False
        then = self.plan.steps[key]
        if self.steps[key].is_tentative or then.action in ("create", "replace"):
            return True
        identities = [(each.outputs.get("uid"), each.outputs.get("id")) for each in (then, now)]
        shown = [(each.field, each.after) for each in then.changes]
        # Half-way, an object differs in its power, and in the marks of unfinished work.
        passing = run.pipeline.steps[key].kind.power_fields
        news = [
            each
            for each in now.changes
            if (each.field, each.after) not in shown and each.field not in passing and each.before != "unfinished"
        ]
        return not news and (identities[0] == identities[1] or (now.action == "delete" and not any(identities[1])))


async def _digest(run: Run, salt: str) -> str:
    return await asyncio.to_thread(
        digest_of, run, [key for key, step in run.pipeline.steps.items() if step.options], salt
    )
