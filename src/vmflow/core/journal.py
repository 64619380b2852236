"""What a run notes down for its own next attempt, so that this goes on with the same wish."""

from typing import Any


class Journal:
    """This one forgets: only a deployment's run has a next attempt. Values are JSON, and hold no secret."""

    is_kept = False

    def get(self, name: str) -> Any:
        return None

    async def put(self, name: str, value: Any) -> None:
        return


NO_JOURNAL = Journal()
