"""What office hours mean on every platform."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from vmflow.core.errors import NotReady
from vmflow.core.marks import OFFICE_HOURS_MARK, OPT_OUT
from vmflow.core.resource import AnyResource
from vmflow.core.spec import Spec

OfficeHoursAction = Literal["stop", "start"]

CLEAR_MARK = "clear_mark"
"""The last stage of a start."""

EXEMPT = f"left alone: it has {OPT_OUT}"
BEING_RESTORED = "left alone: a restore of it is unfinished"
GONE = "it has been deleted since it matched"
NOT_OURS = "left stopped: office hours did not stop it"
NOT_RUNNING = "it is not running, so it will not be started either"
PAUSED_BY_SOMEBODY = "left alone: somebody has paused it"


@dataclass(frozen=True)
class Match:
    """Something that office hours apply to, and the step that would stop or start it."""

    name: str
    labels: Mapping[str, str]
    kind: type[AnyResource]
    spec: Spec


def opts_out(labels: Mapping[str, str]) -> bool:
    return labels.get(OPT_OUT, "false").lower() not in ("false", "no", "off")


def unreadable_mark(subject: str, mark: str) -> NotReady:
    return NotReady(
        f"{subject}: cannot read {OFFICE_HOURS_MARK}={mark}; if a newer vmflow wrote it, use that; "
        "otherwise set the power by hand and remove the mark"
    )
