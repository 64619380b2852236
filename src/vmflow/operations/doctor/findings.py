"""What `vmflow doctor` finds. The JSON is a stable format: fields are only ever added."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Literal

from pydantic import BaseModel, field_validator

from vmflow.core.errors import describe, shown

Outcome = Literal["ok", "warning", "failed", "skipped"]


class Finding(BaseModel):
    check: str
    status: Outcome
    detail: str
    remedy: str | None = None
    """What to do. Every failure and every warning has one."""

    @field_validator("check", "detail", "remedy")
    @classmethod
    def _safe_to_show(cls, text: str | None) -> str | None:
        return text and shown(text)


class Check:
    """One question. Its methods word the answer, and `run` turns an error or a silence into one."""

    def __init__(self, name: str) -> None:
        self.name = name

    def ok(self, detail: str) -> Finding:
        return Finding(check=self.name, status="ok", detail=detail)

    def skipped(self, detail: str) -> Finding:
        return Finding(check=self.name, status="skipped", detail=detail)

    def failed(self, detail: str, remedy: str, *, matters: bool = True) -> Finding:
        """Only a warning, if nothing that was asked for depends on it."""
        return Finding(check=self.name, status="failed" if matters else "warning", detail=detail, remedy=remedy)

    async def run(self, probe: Awaitable[Finding | list[Finding]], seconds: float, remedy: str) -> list[Finding]:
        try:
            async with asyncio.timeout(seconds):
                found = await probe
        except TimeoutError:
            found = self.failed(f"no answer in {seconds:g} s", remedy)
        except Exception as error:
            found = self.failed("; ".join(describe(error).splitlines()), remedy)
        return found if isinstance(found, list) else [found]


async def together(checks: Iterable[Awaitable[list[Finding]]]) -> list[Finding]:
    return [finding for findings in await asyncio.gather(*checks) for finding in findings]
