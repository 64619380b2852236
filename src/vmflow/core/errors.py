"""Every error that vmflow raises. The type decides whether it is retried; the message never holds a secret.

VmflowError
    InvalidInput            the request itself is wrong, and nothing was written
        MissingDependency   it names something that does not exist
    ConsentNeeded           it would restart a guest or lose data, or the gate holds it back for another reason
    PlatformError           the platform said no, or cannot be reached
        Malformed           ... to a request that it could never take
        TransientError      ... and another try may pass
            NotDelivered    ... and the request was not acted on
    NotReady                it was written, and did not become what was asked for
        WaitTimeout
    NotApplied              a plan was not approved, or the run did not have its turn
        TooLate             ... in time for its schedule
    RunFailed               a step of a run failed
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from vmflow.core.escapes import one_line, printable
from vmflow.core.secrets import scrub

if TYPE_CHECKING:
    from vmflow.core.refs import Ref
    from vmflow.core.result import Result


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with the input, and where."""

    message: str
    path: tuple[str | int, ...] = ()
    location: str = ""
    """`file:line`, where the input came from a file."""
    about: Literal["key", "value", "absence"] | None = field(default=None, compare=False)
    """What at `path` is wrong in itself, whatever the other options are. None for a rule that spans several."""

    def __str__(self) -> str:
        option = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).lstrip(".")
        # One problem is one line, whatever a key holds.
        return shown(": ".join(filter(None, (self.location, option, self.message)))).replace("\n", "\\n")


class VmflowError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(shown(message))

    def __reduce__(self) -> tuple[object, ...]:
        """Python would unpickle it by calling the class with the message alone."""
        return BaseException.__new__, (type(self), *self.args), self.__dict__


class InvalidInput(VmflowError):
    def __init__(self, *problems: Problem | str) -> None:
        self.problems = [Problem(problem) if isinstance(problem, str) else problem for problem in problems]
        super().__init__("\n".join(map(str, self.problems)))


class MissingDependency(InvalidInput):
    """Bad input, unless an earlier step of the same run is about to create `ref`."""

    def __init__(self, message: Problem | str, ref: "Ref") -> None:
        super().__init__(message)
        self.ref = ref


class ConsentNeeded(VmflowError):
    pass


class PlatformError(VmflowError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Malformed(PlatformError):
    pass


class TransientError(PlatformError):
    """After a write, its outcome is unknown: the next attempt observes before it writes."""

    def __init__(self, message: str, status: int | None = None, *, retry_after: str | None = None) -> None:
        super().__init__(message, status)
        self.retry_after = retry_after


class NotDelivered(TransientError):
    """The request was not acted on, so even a write can be sent again."""


class NotReady(VmflowError):
    def __init__(self, message: str, reason: str | None = None) -> None:
        # A server's message must not forge a line of a log.
        super().__init__(one_line(scrub(message)))
        self.reason = one_line(scrub(reason or message))
        """The cause alone, without the object's name and the time that was spent."""


class WaitTimeout(NotReady):
    pass


class NotApplied(VmflowError):
    pass


class TooLate(NotApplied):
    pass


class RunFailed(VmflowError):
    def __init__(self, message: str, result: "Result", *, bad_input: bool = False) -> None:
        super().__init__(message)
        self.result = result
        self.bad_input = bad_input


class Postponed(BaseException):
    """No error: the run is to go on later, in another process. It reports nothing now."""

    def __init__(self, signal: BaseException) -> None:
        self.signal = signal


def describe(error: BaseException) -> str:
    """One line for a report. A foreign exception is a bug of ours, so its type is named."""
    return str(error) if isinstance(error, VmflowError) else shown(f"unexpected {type(error).__name__}: {error}")


def shown(message: str) -> str:
    """Without secrets, and without characters that a terminal would act on."""
    return printable(scrub(message))
