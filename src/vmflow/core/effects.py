"""What a write destroys, detaches or interrupts, with all that the gate must know to let it through."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, NamedTuple

from vmflow.core.listing import Mark
from vmflow.core.refs import Ref
from vmflow.core.result import EffectType, ShownEffect
from vmflow.core.secrets import scrub

Consent = Literal["allow_data_loss", "allow_restart"]


class Ownership(NamedTuple):
    """Whose an object is. With neither of the first two, it bears no mark."""

    is_ours: bool = False
    """It bears this pipeline's mark. To a run with no name, it is what such a run has made."""
    manager: str | None = None
    mark: Mark | None = None
    """What our own mark says."""


class User(NamedTuple):
    """Something that needs an object: it mounts it, or is being filled from it."""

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
    is_ours: bool = field(default=True, compare=False)
    users: tuple[User, ...] = field(default=(), compare=False)
    is_replaced: bool = field(default=False, compare=False)
    lacking: str | None = field(default=None, compare=False)
    """Why its replacement could not be made."""
    is_fallback: bool = field(default=False, compare=False)
    """It happens only if the step fails."""
    unseen: tuple[str, ...] = field(default=(), compare=False)
    """What the login may not look at. The write is refused, since it could not be checked."""
    is_spare: bool = field(default=False, compare=False)
    """The subject is a copy that a step made for its own use. No plan lists its deletion."""

    def of(self, ownership: Ownership) -> "Effect":
        return replace(self, manager=ownership.manager, is_ours=ownership.is_ours)

    @property
    def detaches(self) -> bool:
        return self.type in ("detaches_disk", "detaches_network")

    @property
    def loses_data(self) -> bool:
        return self.type == "destroys_data" or self.consent == "allow_data_loss"

    def shown(self) -> ShownEffect:
        return ShownEffect(type=self.type, target=scrub(self.subject), detail=scrub(self.detail) or None)
