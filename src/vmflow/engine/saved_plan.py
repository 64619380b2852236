"""A plan that a person has seen, on a screen or in a file, against the plan that is about to be carried out."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from vmflow.core.errors import InvalidInput, NotApplied, Problem
from vmflow.core.result import Result, StepResult
from vmflow.engine.run import Run
from vmflow.pipeline.reader import text_of
from vmflow.report.text import some


class SavedPlan(BaseModel):
    """A stored format."""

    saved_plan: Literal[1] = 1
    plan: Result
    salt: str
    digest: str
    """Of the options of the steps that write, secrets included. It is slow to compute, so that none can be guessed."""
    expires_after: int | None = None
    """A plan of 0.1.0 does not say."""

    @classmethod
    def of(cls, run: Run, plan: Result) -> "SavedPlan":
        salt = secrets.token_hex(16)
        return cls(
            plan=as_stored(plan), salt=salt, digest=_digest(run, plan, salt), expires_after=run.pipeline.expires_after
        )

    @classmethod
    def read(cls, source: Any) -> "SavedPlan":
        """From a path, or from the content. Anyone may have named the file, so no error quotes it."""
        try:
            if isinstance(source, Mapping):
                return cls.model_validate(source)
            is_content = str(source).lstrip().startswith("{")
            if is_content or Path(str(source)).is_file():
                return cls.model_validate_json(source if is_content else text_of(Path(source)))
        except (ValidationError, OSError):
            pass
        raise InvalidInput(
            Problem("expected a file that `vmflow plan --out` of this release or an earlier one wrote", ("plan",))
        )

    @classmethod
    def require_replaceable(cls, path: Path) -> None:
        """A slip of the hand could name the pipeline file itself."""
        if path.is_file() and path.stat().st_size and '"saved_plan"' not in text_of(path)[:100]:
            raise InvalidInput(f"{path} exists and is not a saved plan; name another file")

    def require_same(self, run: Run, plan: Result) -> None:
        if plan.pipeline != self.plan.pipeline:
            raise NotApplied(f"the saved plan is for the pipeline {self.plan.pipeline}, so nothing was applied")
        require_same_plan(self.plan, as_stored(plan), "saved", "plan again, with the flags that apply will get")
        if "expires_after" in self.model_fields_set and self.expires_after != run.pipeline.expires_after:
            raise NotApplied("expires_after has changed since the plan was saved, so nothing was applied; plan again")
        if self.digest != _digest(run, plan, self.salt):
            raise NotApplied(
                "a secret, or an option that the plan does not show, has changed since the plan was saved, "
                "so nothing was applied; plan again"
            )


def require_same_plan(
    seen: Result, current: Result, how: str = "shown for approval", remedy: str = "run it again"
) -> None:
    """Raise unless the current plan does the same things to the same objects."""
    if current.connections != seen.connections:
        raise NotApplied(f"a connection leads elsewhere than when the plan was {how}, so nothing was applied")
    keys = {**current.steps, **seen.steps}
    if moved := [key for key in keys if _what_it_does(current.steps.get(key)) != _what_it_does(seen.steps.get(key))]:
        raise NotApplied(
            f"the plan for {some(moved, 3)} has changed since it was {how}, so nothing was applied; {remedy}"
        )


def _what_it_does(step: StepResult | None) -> object:
    if step is None:
        return None
    identity = step.outputs.get("uid"), step.outputs.get("id")
    return (
        step.status,
        step.action,
        step.changes,
        step.needs_restart,
        step.loses_data,
        step.target,
        step.effects,
        identity,
    )


def as_stored(plan: Result) -> Result:
    return Result.model_validate_json(plan.to_json())


def _digest(run: Run, plan: Result, salt: str) -> str:
    return digest_of(run, [key for key, step in plan.steps.items() if step.status == "changed"], salt)


def digest_of(run: Run, keys: list[str], salt: str) -> str:
    steps = (run.pipeline.steps[key] for key in keys)
    asked = {
        step.key: [repr(step.options), [run.secrets.get(name) for name in sorted(step.secret_names)]] for step in steps
    }
    text = json.dumps(asked)
    return hashlib.scrypt(text.encode(), salt=salt.encode(), n=2**15, r=8, p=3, maxmem=2**26).hex()
