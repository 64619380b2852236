"""Which object a step is about, and which others it needs."""

from typing import Literal, NamedTuple

Role = Literal["mount", "clone", "scale", "need"]
"""What one step wants of another's object. `need` is any other dependency."""


class Ref(NamedTuple):
    """An object's identity on one connection, as far as a spec tells it. Equal references are the same object."""

    type: str
    scope: str
    name: str

    def __str__(self) -> str:
        return f"{self.scope}/{self.name}" if self.scope else self.name


class Use(NamedTuple):
    ref: Ref
    role: Role
