"""The ways in which a call is refused."""

from typing import Literal

from vmflow.sandbox.decort.guesses import Guesses

Reason = Literal["invalid", "missing", "duplicate", "quota", "wrong_state", "bad_token"]


class Refusal(Exception):
    """A call that the platform turns down, having changed nothing."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def status(self, guesses: Guesses) -> int:
        return 400 if self.reason == "invalid" else int(getattr(guesses, f"{self.reason}_status"))


def require(condition: object, message: str, reason: Reason = "invalid") -> None:
    if not condition:
        raise Refusal(reason, message)
