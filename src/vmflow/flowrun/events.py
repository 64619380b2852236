"""The events that automations can act on."""

from typing import Any

from prefect.events import emit_event


def announce(event: str, pipeline: str, payload: dict[str, Any]) -> None:
    resource = {"prefect.resource.id": f"vmflow.pipeline.{pipeline}", "prefect.resource.name": pipeline}
    emit_event(event, resource=resource, payload=payload)
