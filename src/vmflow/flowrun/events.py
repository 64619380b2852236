"""The events that automations can act on."""

import uuid
from typing import Any

from prefect.events import emit_event
from prefect.exceptions import EventTooLarge
from prefect.runtime import flow_run

from vmflow.core.result import StepResult
from vmflow.engine.steps.runner import Listener
from vmflow.flowrun.attempt import this_attempt
from vmflow.pipeline.model import Pipeline
from vmflow.report.text import PAST

INTENDED = "intended"
"""In a journal: the action of each step, as the first attempt has planned it."""
_SHOWN = {"kind", "action", "changes", "outputs", "pending", "error"}


def announce(event: str, pipeline: str, payload: dict[str, Any]) -> None:
    resource = {"prefect.resource.id": f"vmflow.pipeline.{pipeline}", "prefect.resource.name": pipeline}
    emit_event(event, resource=resource, payload=payload)


def announce_object(step: StepResult, pipeline: str = "", key: str = "") -> None:
    """If the step has created, changed or removed its object, or has failed to."""
    if step.action == "none" or step.status not in ("changed", "failed") or step.interrupted or not step.target:
        return
    event = f"vmflow.object.{'failed' if step.error else PAST[step.action]}"
    resource = {
        "prefect.resource.id": f"vmflow.object.{step.target.replace(' ', '.')}",
        "prefect.resource.name": step.target,
        "vmflow.kind": step.kind,
        **({"vmflow.pipeline": pipeline, "vmflow.step": key} if key else {}),
    }
    # The server keeps one event of an id, so a later attempt can tell of all that the round has done.
    attempt = this_attempt()
    once = uuid.uuid5(attempt.run.id, f"{attempt.round} {key} {event}") if attempt.run and key else None
    payload = {"flow_run_id": flow_run.id, **step.model_dump(mode="json", include=_SHOWN)}
    try:
        emit_event(event, resource=resource, payload=payload, id=once)
    except EventTooLarge:
        emit_event(event, resource=resource, payload=payload | {"changes": None, "outputs": None}, id=once)


class ObjectEvents(Listener):
    def __init__(self) -> None:
        self._pipeline = ""
        self._by_earlier_attempts = this_attempt().journal.get(INTENDED) or {}

    def run_began(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline.name

    def step_ended(self, key: str, result: StepResult) -> None:
        if (action := self._by_earlier_attempts.get(key)) and result.status in ("changed", "unchanged"):
            result = result.model_copy(update={"status": "changed", "action": action})
        announce_object(result, self._pipeline, key)
