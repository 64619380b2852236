"""What people have chosen in the form of a published pipeline. A field that is left empty keeps its last choice."""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from prefect.blocks.system import Secret
from pydantic import SecretStr

from vmflow.blocks import load_secret
from vmflow.core.errors import InvalidInput
from vmflow.pipeline.model import Pipeline


def block_for(deployment_name: str, pipeline: Pipeline) -> str:
    """One for each thing that the deployment makes: that of one name, in one place."""
    places = set()
    for step in pipeline.steps.values():
        connection = pipeline.connections[step.connection]
        options = ""
        with contextlib.suppress(InvalidInput):
            options = repr(connection.bind(dict.fromkeys(connection.secret_names, "secret")))
        which = step.ref and (step.ref.scope if pipeline.owner else str(step.ref))
        places.add(json.dumps([connection.block, options, which or None]))
    identity = json.dumps([pipeline.name, sorted(places)])
    return f"vmflow-choices-{deployment_name}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


async def last_choices(block: str) -> dict[str, Any]:
    return dict(json.loads(await load_secret(block) or "{}").get("vars", {}))


async def keep_choices(block: str, choices: Mapping[str, Any]) -> None:
    """A restart is wished for once."""
    lasting = {name: value for name, value in choices.items() if str(value).lower() != "restarted"}
    stored: Secret[str] = Secret(value=SecretStr(json.dumps({"version": 1, "vars": lasting})))
    await stored.asave(block, overwrite=True)
