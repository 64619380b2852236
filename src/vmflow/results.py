"""What flows return."""

from vmflow.core.result import Change, Pending, Result, StepResult

__all__ = ["Change", "Pending", "Result", "StepResult"]
