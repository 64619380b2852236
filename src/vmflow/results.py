"""What flows return."""

from vmflow.core.result import Change, Result, StepResult

__all__ = ["Change", "Result", "StepResult"]
