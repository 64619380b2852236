"""A step that describes several objects becomes one step for each."""

from typing import Any, NamedTuple, Protocol


class Part(NamedTuple):
    label: str
    kind: str
    options: dict[str, Any]


class DocumentReader(Protocol):
    """Gives the YAML or JSON documents, or raises `InvalidInput`."""

    def text(self, content: str) -> list[Any]: ...

    def file(self, path: str) -> list[Any]: ...
