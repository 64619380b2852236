"""What a write destroys, detaches or interrupts, with all that the gate must know to let it through."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

from vmflow.core.refs import Ref
from vmflow.core.result import EffectType, ShownEffect
from vmflow.core.secrets import scrub

Consent = Literal["allow_data_loss", "allow_restart"]


class User(NamedTuple):
    """Something that mounts a disk, or is being cloned from it."""

    description: str
    ref: Ref | None
    """The object that a step would manage to stop the use: the VM, and not its guest."""
    state: Literal["active", "dormant", "leaving"]
    """A stopped VM and a template are dormant."""


@dataclass(frozen=True)
class Effect:
    """Two effects are equal if they do the same to the very same thing."""

    type: EffectType
    subject: str
    identity: str | int | tuple[str | int | None, ...] | None
    """A UID or an id, which tells the subject from a namesake."""
    _: KW_ONLY
    ref: Ref | None = field(default=None, compare=False)
    """The subject, as a step would name it."""
    consent: Consent | None = field(default=None, compare=False)
    """None for what only happens because a step asks for it in so many words, such as a stop."""
    detail: str = field(default="", compare=False)
    manager: str | None = field(default=None, compare=False)
    """Whose the subject is, if it is somebody else's."""
    users: tuple[User, ...] = field(default=(), compare=False)
    is_replaced: bool = field(default=False, compare=False)
    lacking: str | None = field(default=None, compare=False)
    """Why its replacement could not be made."""
    is_fallback: bool = field(default=False, compare=False)
    """It happens only if the step fails."""
    unseen: tuple[str, ...] = field(default=(), compare=False)
    """What the login may not look at, and so was not checked."""

    @property
    def loses_data(self) -> bool:
        return self.type == "destroys_data" or self.consent == "allow_data_loss"

    def shown(self) -> ShownEffect:
        return ShownEffect(type=self.type, target=scrub(self.subject), detail=scrub(self.detail) or None)
