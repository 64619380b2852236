"""Automations that tell people of failures, crashes, drift and waiting approvals."""

from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import BlockDocument
from prefect.events.actions import SendNotification
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.events.schemas.events import ResourceSpecification

from vmflow.core.errors import InvalidInput
from vmflow.deployments.catalogue import TAG
from vmflow.flowrun.approval import WAITING

_LINK = "\n\n{{ flow_run | ui_url }}"
# Chats take these for links and mentions, and nothing tells us which kind of chat a block leads to.
_LOOKALIKES = {"<": "\u2039", ">": "\u203a", "](": "] (", "@": "\uff20"}


def _as_text(value: str) -> str:
    """A template for a value that a server or a file may have had a say in."""
    filters = "".join(f" | replace('{markup}', '{text}')" for markup, text in _LOOKALIKES.items())
    return f"{{{{ {value}{filters} }}}}"


_PIPELINE = _as_text("event.resource['prefect.resource.name']")


async def notifications(block: str) -> list[AutomationCore]:
    """`block` is a name, or `type/name`. Each block has automations of its own."""
    name, block_id = await _notifier(block)

    def automation(what: str, trigger: EventTrigger, subject: str, cause: str) -> AutomationCore:
        return AutomationCore(
            name=f"vmflow: tell {name} of {what}",
            description="Made by `vmflow setup --notify`, which puts it back as it was.",
            trigger=trigger,
            actions=[SendNotification(block_document_id=block_id, subject=subject, body=cause + _LINK)],
        )

    ended_badly = EventTrigger(
        match=ResourceSpecification({"prefect.resource.id": "prefect.flow-run.*"}),
        match_related=ResourceSpecification({"prefect.resource.id": f"prefect.tag.{TAG}"}),
        expect={
            f"prefect.flow-run.{state}" for state in ("Failed", "TimedOut")
        },  # A run that keeps crashing ends as Failed.
        for_each={"prefect.resource.id"},
        posture=Posture.Reactive,
    )
    state, cause = (_as_text(f"event.resource['prefect.state-{part}']") for part in ("name", "message"))
    message = _as_text("event.payload.message")
    return [
        automation("failures and crashes", ended_badly, f"{state}: {_as_text('flow_run.name')}", cause),
        automation("drift", _on("vmflow.drift.drifted"), f"Drifted: {_PIPELINE}", message),
        automation("waiting approvals", _on(WAITING), f"Waiting for approval: {_PIPELINE}", message),
    ]


def _on(event: str) -> EventTrigger:
    return EventTrigger(expect={event}, for_each={"prefect.resource.id"}, posture=Posture.Reactive)


async def _notifier(block: str) -> tuple[str, UUID]:
    async with get_client() as client:
        documents: list[BlockDocument] = []
        while page := await client.read_block_documents(offset=len(documents), include_secrets=False):
            documents += page
    known = {
        f"{each.block_type.slug}/{each.name}": each.id
        for each in documents
        if each.block_type and each.block_schema and "notify" in each.block_schema.capabilities
    }
    match [name for name in known if block in (name, name.partition("/")[2])]:
        case [name]:
            return name, known[name]
        case []:
            remedy = f"there are {', '.join(sorted(known))}" if known else "save one in Prefect first"
            raise InvalidInput(f"--notify: there is no notification block named {block}; {remedy}")
        case several:
            raise InvalidInput(f"--notify: several blocks are named {block}; write {' or '.join(sorted(several))}")
