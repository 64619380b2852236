"""Has each stage of a step taken up by a new object, which knows of the earlier stages only what JSON has carried."""

import contextvars

from vmflow.core.resource import BUILD, Resource
from vmflow.kinds import KINDS, kind_named
from vmflow.tasks.resource import Resource as Value

_in_a_stage = contextvars.ContextVar("in_a_stage", default=False)


def through_json(monkeypatch):
    perform = Resource.perform

    async def handed_over(live, stage, listener=None):
        if stage == BUILD or _in_a_stage.get() or type(live) not in map(kind_named, KINDS):
            return await perform(live, stage, listener)
        _start_afresh(live)
        token = _in_a_stage.set(True)
        try:
            return await perform(live, stage, listener)
        finally:
            _in_a_stage.reset(token)

    monkeypatch.setattr(Resource, "perform", handed_over)


def _start_afresh(live):
    """In place, because the engine holds on to it. It keeps only what a task is given anew: its spec and its run."""
    sent = Value(kind=live.kind, label=live.label, effects=live.plan.effects, progress=live.progress())
    received = Value.model_validate_json(sent.model_dump_json())
    assert received.effects == sent.effects

    before = dict(vars(live))
    vars(live).clear()
    gate = before["gate"]
    live.__init__(
        before["spec"], before["session"], used_as=before["used_as"], veto=before["_veto"], authority=gate.authority
    )
    live.listeners, live.gate.approved = before["listeners"], gate.approved
    live.resume(received.progress)
