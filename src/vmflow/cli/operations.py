"""The operational flows, from a terminal."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from vmflow.cli.options import Direct, Flag, Reporting, Shared, Where
from vmflow.cli.status import CHANGES_FOUND, DONE

if TYPE_CHECKING:
    from vmflow.execution.execution import Execution
    from vmflow.execution.options import RunOptions

Words = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Operating(Reporting):
    dry_run: Annotated[Flag, Parameter(help="Only plan: say what would change, and write nothing.")] = False
    json: Annotated[Flag, Parameter(help="Print the result as JSON, alone, on standard output.")] = False
    max_targets: Annotated[int | None, Parameter(help="Refuse to do anything if more than this match.")] = None

    def options(self, **consents: bool) -> "RunOptions":
        from vmflow.execution.options import RunOptions

        return RunOptions.among(asdict(self) | consents)


_DEFAULTS = Shared()
_NOWHERE = Where()
_PLAINLY = Operating()


def expire(
    *,
    all_namespaces: Annotated[Flag, Parameter(alias="-A")] = False,
    allow_data_loss: Flag = False,
    where: Where = _NOWHERE,
    how: Operating = _PLAINLY,
) -> int:
    """Remove the environments that have outlived their expires_after.

    Parameters
    ----------
    all_namespaces
        Look in the whole cluster.
    allow_data_loss
        Destroy their disks and namespaces too.
    """
    from vmflow.execution.expiry import Expiry

    request = where.as_parameters() | {"all_namespaces": all_namespaces, "max_targets": how.max_targets}
    return operate("expire", request, how, Expiry(request, how.options(allow_data_loss=allow_data_loss)))


def power(
    action: Literal["stop", "start"],
    /,
    *,
    selector: Annotated[str | None, Parameter(alias="-l")] = None,
    tag: Words = None,
    group: Words = None,
    allow_data_loss: Flag = False,
    where: Where = _NOWHERE,
    how: Operating = _PLAINLY,
) -> int:
    """Stop the VMs that match labels or tags, or start again those that it stopped.

    Parameters
    ----------
    selector
        KubeVirt: which VMs, replica sets and pools, such as env=dev.
    tag
        DECORT: the VMs that have this tag, as KEY=VALUE.
    group
        Selectors in the order of starting. The rest starts last.
    allow_data_loss
        Consent to scale in a pool that deletes its members' disks.
    """
    from vmflow.engine.office_hours import OfficeHoursRequest, office_hours_pipeline
    from vmflow.execution.execution import Execution

    matching = {"selector": selector, "tags": tags_from(tag), "groups": group, "max_targets": how.max_targets}
    request = {"action": action, **where.as_parameters(), **matching}
    execution = Execution(
        lambda sessions: office_hours_pipeline(OfficeHoursRequest.parse(request), sessions),
        how.options(allow_data_loss=allow_data_loss),
    )
    return operate("power", request, how, execution, tasks="vmflow.flows.power")


def snapshots(
    *,
    selector: Annotated[str | None, Parameter(alias="-l")] = None,
    tag: Words = None,
    policy: str | None = None,
    keep_last: int | None = None,
    keep_daily: int | None = None,
    keep_weekly: int | None = None,
    allow_partial: Flag = False,
    max_parallel: int | None = None,
    wait_timeout: float | None = None,
    where: Where = _NOWHERE,
    how: Operating = _PLAINLY,
) -> int:
    """Take a snapshot of each VM that matches, and then remove those that the policy no longer keeps.

    Parameters
    ----------
    selector
        KubeVirt: which VMs, such as env=prod.
    tag
        DECORT: the VMs that have this tag, as KEY=VALUE.
    policy
        A name for these snapshots. Only those of the same name are ever removed. Unset: nightly.
    keep_last
        Keep this many of the newest. With no --keep flag, all are kept.
    keep_daily
        Keep the first of this many days.
    keep_weekly
        Keep the first of this many weeks.
    allow_partial
        Accept snapshots that lack some of a VM's disks.
    max_parallel
        How many VMs at a time. Unset: 3.
    wait_timeout
        Seconds that each snapshot may take. Unset: 300.
    """
    request = {name: value for name, value in locals().items() if name not in ("tag", "where", "how")}
    from vmflow.engine.snapshots import SnapshotsRequest, snapshots_pipeline
    from vmflow.execution.execution import Execution

    request |= {**where.as_parameters(), "tags": tags_from(tag), "max_targets": how.max_targets}
    execution = Execution(lambda sessions: snapshots_pipeline(SnapshotsRequest.parse(request), sessions), how.options())
    return operate("take-snapshots", request, how, execution)


def evacuate(
    node: str,
    /,
    *,
    namespace: Annotated[Words, Parameter(alias="-n")] = None,
    allow_restart: Flag = False,
    max_parallel: int | None = None,
    wait_timeout: float | None = None,
    fail_after: float | None = None,
    kubernetes_connection: str | None = None,
    how: Operating = _PLAINLY,
) -> int:
    """Live-migrate the VMs off a node.

    Parameters
    ----------
    namespace
        Only the VMs in this namespace. Unset: the whole cluster.
    allow_restart
        Consent to restart those that cannot migrate.
    max_parallel
        How many migrate at a time. Unset: 2.
    wait_timeout
        Seconds that each guest may take. Unset: 1800.
    fail_after
        Seconds that a guest may have nowhere to go. Unset: 60.
    kubernetes_connection
        A credentials block. Unset: the environment.
    """
    request = {name: value for name, value in locals().items() if name not in ("namespace", "allow_restart", "how")}
    from vmflow.engine.evacuation import EvacuationRequest, evacuation_pipeline
    from vmflow.execution.execution import Execution

    request |= {"namespaces": namespace, "max_targets": how.max_targets}
    execution = Execution(
        lambda sessions: evacuation_pipeline(EvacuationRequest.parse(request), sessions),
        how.options(allow_restart=allow_restart),
    )
    return operate("evacuate", request, how, execution, tasks="vmflow.flows.evacuate")


def drift(
    file: Path, /, *, repair: Flag = False, exit_code: Flag = False, direct: Direct = False, shared: Shared = _DEFAULTS
) -> int:
    """Compare a pipeline with what exists.

    Parameters
    ----------
    repair
        Put right what needs no consent. It restarts nothing and deletes nothing.
    exit_code
        Exit with 3 if something has drifted.
    """
    from vmflow.execution.drift import DriftCheck

    pipeline, how = shared.load(file), Operating(dry_run=not repair, json=shared.json, direct=direct)
    check = DriftCheck(lambda _: pipeline, how.options())
    if (status := operate("check-drift", {"pipeline": str(file.resolve()), "repair": repair}, how, check)) != DONE:
        return status
    verdict, message = check.verdict()
    print(f"{verdict}. {message}", file=sys.stderr)
    return CHANGES_FOUND if exit_code and verdict == "Drifted" else DONE


def tags_from(assignments: list[str] | None) -> dict[str, str]:
    from vmflow.core.errors import InvalidInput

    if not all("=" in each for each in assignments or ()):
        raise InvalidInput("--tag: expected KEY=VALUE, such as env=dev")
    return dict(each.split("=", 1) for each in assignments or ())


def operate(
    flow: str, request: Mapping[str, Any], how: Operating, execution: "Execution", tasks: str | None = None
) -> int:
    from vmflow.cli.rendering import show
    from vmflow.cli.running import follow
    from vmflow.cli.with_prefect import Record

    status = follow(execution, None if how.direct else Record(flow, {"request": dict(request)}, tasks))
    if execution.result is not None:
        show(execution.result, planned=how.dry_run, as_json=how.json, show_secrets=False)
    return status


COMMANDS: list[Callable[..., int]] = [drift, power, expire, snapshots, evacuate]
