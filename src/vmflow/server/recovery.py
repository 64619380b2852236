"""The automations that notice a dead run, and have it finished."""

from datetime import timedelta
from typing import Any

from prefect.client.schemas.objects import StateType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.events.schemas.events import ResourceSpecification

from vmflow.deployments.catalogue import TAG
from vmflow.flowrun.attempt import GIVEN_UP, MOST_RERUNS, RERUN
from vmflow.flowrun.watching import HEARTBEAT

SILENCE = 90
"""Seconds. A run has then missed four heartbeats, and has long stopped writing for want of its lock."""

TO_FINISH = "It has crashed, and is to finish its work."

_RUN = "prefect.flow-run."


def automations(silence: float = SILENCE) -> list[AutomationCore]:
    deployed = ResourceSpecification({"prefect.resource.id": f"prefect.tag.{TAG}"})
    unless_heard: dict[str, Any] = {"posture": Posture.Proactive, "within": timedelta(seconds=silence)}
    return [
        _automation(
            "mark silent runs as crashed",
            _to(StateType.CRASHED, f"No heartbeat for {silence:g} s."),
            after={HEARTBEAT},
            expect={"vmflow.run.*", f"{_RUN}Crashed", f"{_RUN}Suspended"},
            **unless_heard,
        ),
        _automation(
            "mark runs that never began as crashed",
            _to(StateType.CRASHED, f"A worker took it {silence:g} s ago, and it has not begun."),
            match_related=deployed,
            after={_RUN + each for each in ("Pending", "Submitting", "InfrastructurePending")},
            expect={f"{_RUN}*"},
            **unless_heard,
        ),
        _automation(
            "run crashed runs again",
            _to(StateType.SCHEDULED, TO_FINISH, RERUN),
            match_related=deployed,
            expect={f"{_RUN}Crashed"},
        ),
        # A run counts its reruns too, but a process that never gets as far as its flow cannot.
        _automation(
            "give up on runs that keep crashing",
            _to(StateType.FAILED, GIVEN_UP),
            match_related=deployed,
            expect={_RUN + RERUN},
            threshold=MOST_RERUNS + 1,
            within=timedelta(days=1),
        ),
    ]


def _to(state: StateType, message: str, name: str | None = None) -> ChangeFlowRunState:
    return ChangeFlowRunState(name=name, force=False, state=state, message=message)


def _automation(what: str, action: ChangeFlowRunState, **trigger: Any) -> AutomationCore:
    each_run = {"match": {"prefect.resource.id": f"{_RUN}*"}, "for_each": {"prefect.resource.id"}}
    return AutomationCore(
        name=f"vmflow: {what}",
        description="Made by `vmflow setup`, which puts it back as it was.",
        trigger=EventTrigger.model_validate(each_run | {"posture": Posture.Reactive, "threshold": 1} | trigger),
        actions=[action],
    )
