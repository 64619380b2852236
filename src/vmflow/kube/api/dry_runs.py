"""Asks the server what it would make of a write. A login that may not write gets no answer, and is not asked twice."""

import asyncio
import contextlib
import json
import re
from collections import defaultdict
from typing import TYPE_CHECKING

from vmflow.core.errors import PlatformError, TransientError
from vmflow.kube.api.listing import FIELD_MANAGER
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.diff.mismatches import Mismatch, mismatches_between
from vmflow.kube.diff.rules import FieldRules
from vmflow.kube.objects import Api, Object, name_of, namespace_of, uid_of

if TYPE_CHECKING:
    from vmflow.kube.api.client import Client

# By default the server drops an unknown field with no more than a warning.
WRITE = {"fieldValidation": "Strict", "fieldManager": FIELD_MANAGER}
DRY_RUN = {**WRITE, "dryRun": "All"}

_CANNOT_ASK = re.compile(r"cannot (create|patch) resource|does not support dry run")
_REFUSALS = (400, 403, 422)

Place = tuple[str, Api, str]


def is_over_quota(error: PlatformError) -> bool:
    return error.status == 403 and "exceeded quota" in str(error)


class DryRuns:
    def __init__(self, client: "Client") -> None:
        self._client = client
        self._answers: dict[str, asyncio.Task[list[Mismatch] | None]] = {}
        self._may_ask: dict[Place, bool] = {}
        self._first_turn: dict[Place, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def mismatches(self, api: Api, live: Object | None, body: Object, rules: FieldRules) -> list[Mismatch] | None:
        """What the server would not store as asked, if `body` were created, or patched onto `live`.

        None if it cannot be asked. Raises its refusal. Creations that differ only in their name share an answer.
        """
        key = json.dumps([api.plural, uid_of(live), _nameless(body)])
        if shared := self._answers.get(key):
            with contextlib.suppress(PlatformError):  # A refusal names the other's object.
                return await asyncio.shield(shared)
        task = self._answers[key] = asyncio.create_task(self._ask(api, live, body, rules))
        answer = None
        try:
            answer = await asyncio.shield(task)
        finally:
            if answer is None:
                self._answers.pop(key, None)
        return answer

    async def _ask(self, api: Api, live: Object | None, body: Object, rules: FieldRules) -> list[Mismatch] | None:
        method, namespace = "PATCH" if live else "POST", namespace_of(live or body)
        place = (method, api, namespace)
        async with contextlib.AsyncExitStack() as turn:
            if place not in self._may_ask:
                await turn.enter_async_context(self._first_turn[place])
            if place in self._may_ask:
                await turn.aclose()
            if not self._may_ask.get(place, True):
                return None
            try:
                path = api.path(namespace, name_of(live) if live else None)
                stored = await self._client.request(method, path, params=DRY_RUN, body=body)
            except TransientError:
                return None  # The write itself will show whether the trouble lasts.
            except PlatformError as error:
                self._may_ask[place] = not _CANNOT_ASK.search(str(error))
                if self._may_ask[place] and error.status in _REFUSALS:
                    raise
                return None
            self._may_ask[place] = True
        return mismatches_between(stored, _nameless(body), rules)


def _nameless(body: Object) -> Object:
    return {**body, "metadata": {key: value for key, value in body.get("metadata", {}).items() if key != "name"}}


def under_another_name(manifest: Object) -> Object:
    """For the dry run of a creation, while the name is still taken."""
    return overlaid(manifest, {"metadata": {"name": f"{name_of(manifest)[:40].rstrip('.-')}-rehearsal"}})
