"""What flows return."""

from uuid import UUID

from vmflow.core.result import Change, Pending, Result, StepResult

__all__ = ["Change", "Pending", "Result", "StepResult", "result_of"]


def result_of(run_id: UUID | str) -> Result:
    """The result of a flow run's latest attempt, green or red, from the Prefect server. Secrets are hidden in it.

    Raises `NotApplied`, with the run's state, if that attempt has not ended or never got as far as a plan.
    """
    from vmflow.flowrun.outcome import latest_result

    return latest_result(run_id)
