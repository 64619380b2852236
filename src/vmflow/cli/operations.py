"""The operational flows, from a terminal."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from cyclopts import Parameter

from vmflow.cli.exit_codes import DONE, NOT_IN_EFFECT
from vmflow.cli.options import AS_WRITTEN, NOWHERE, Direct, Flag, Json, Reading, Where, taking
from vmflow.engine.options import CALLBACKS, RunOptions

if TYPE_CHECKING:
    from vmflow.engine.execution import Execution

Words = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]
MaxTargets = Annotated[int | None, Parameter(help="Refuse to do anything if more than this match.")]

_OPERATING = ("dry_run", *CALLBACKS)


@taking(*_OPERATING, "allow_data_loss")
def expire(
    *,
    all_namespaces: Annotated[Flag, Parameter(alias="-A")] = False,
    where: Where = NOWHERE,
    max_targets: MaxTargets = None,
    direct: Direct = False,
    json: Json = False,
    **options: Unpack[RunOptions],
) -> int:
    """Remove the environments that have outlived their expires_after.

    Parameters
    ----------
    all_namespaces
        Look in the whole cluster.
    allow_data_loss
        Destroy their disks and namespaces too.
    """
    from vmflow.operations.expire import Expiry

    request = where.as_parameters() | {"all_namespaces": all_namespaces, "max_targets": max_targets}
    return operate("expire", Expiry, request, options, direct=direct, json=json)


@taking(*_OPERATING, "allow_data_loss")
def power(
    action: Literal["stop", "start"],
    /,
    *,
    selector: Annotated[str | None, Parameter(alias="-l")] = None,
    tag: Words = None,
    group: Words = None,
    where: Where = NOWHERE,
    max_targets: MaxTargets = None,
    direct: Direct = False,
    json: Json = False,
    **options: Unpack[RunOptions],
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
    from vmflow.operations.power.request import office_hours

    matching = {"selector": selector, "tags": assignments("--tag", tag), "groups": group, "max_targets": max_targets}
    request = {"action": action, **where.as_parameters(), **matching}
    return operate("power", office_hours, request, options, direct=direct, json=json)


@taking(*_OPERATING)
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
    where: Where = NOWHERE,
    max_targets: MaxTargets = None,
    direct: Direct = False,
    json: Json = False,
    **options: Unpack[RunOptions],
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
    from vmflow.operations.snapshots.request import scheduled_snapshots

    matching = {
        **where.as_parameters(),
        "selector": selector,
        "tags": assignments("--tag", tag),
        "max_targets": max_targets,
    }
    keeping = {"policy": policy, "keep_last": keep_last, "keep_daily": keep_daily, "keep_weekly": keep_weekly}
    taken = {"allow_partial": allow_partial, "max_parallel": max_parallel, "wait_timeout": wait_timeout}
    return operate("take_snapshots", scheduled_snapshots, matching | keeping | taken, options, direct=direct, json=json)


@taking(*_OPERATING, "allow_restart")
def evacuate(
    node: str,
    /,
    *,
    namespace: Annotated[Words, Parameter(alias="-n")] = None,
    max_parallel: int | None = None,
    wait_timeout: float | None = None,
    fail_after: float | None = None,
    kubernetes_connection: str | None = None,
    max_targets: MaxTargets = None,
    direct: Direct = False,
    json: Json = False,
    **options: Unpack[RunOptions],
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
    from vmflow.operations.evacuate.request import evacuation

    place = {"node": node, "namespaces": namespace, "kubernetes_connection": kubernetes_connection}
    limits = {"max_parallel": max_parallel, "max_targets": max_targets}
    times = {"wait_timeout": wait_timeout, "fail_after": fail_after}
    return operate("evacuate", evacuation, {**place, **limits, **times}, options, direct=direct, json=json)


def drift(
    file: Path,
    /,
    *,
    repair: Flag = False,
    exit_code: Flag = False,
    direct: Direct = False,
    json: Json = False,
    reading: Reading = AS_WRITTEN,
) -> int:
    """Compare a pipeline with what exists.

    Parameters
    ----------
    repair
        Put right what needs no consent. It restarts nothing and deletes nothing.
    exit_code
        Exit with 3 if something has drifted, or is pending.
    """
    from vmflow.cli.running import Showing, follow, new_terminal
    from vmflow.cli.with_prefect import Call
    from vmflow.operations.drift.check import DriftCheck

    terminal = new_terminal(pipeline := reading.load(file))
    call = Call("check_drift", {**reading.as_parameters(file), "repair": repair})
    work = DriftCheck(lambda _: pipeline, {"dry_run": not repair}) if direct else call
    if (status := follow(work, terminal, Showing(json, is_plan=not repair))) != DONE or not terminal.conclusion:
        return status
    verdict, message = terminal.conclusion
    print(f"{verdict}. {message}", file=sys.stderr)
    return NOT_IN_EFFECT if exit_code and verdict == "Drifted" else DONE


def assignments(flag: str, words: list[str] | None) -> dict[str, str]:
    from vmflow.core.errors import InvalidInput

    if not all("=" in each for each in words or ()):
        raise InvalidInput(f"{flag}: expected KEY=VALUE, such as env=dev")
    return dict(each.split("=", 1) for each in words or ())


def operate(
    flow: str,
    execution: Callable[..., "Execution"],
    request: Mapping[str, object],
    options: RunOptions,
    *,
    direct: bool,
    json: bool,
) -> int:
    from vmflow.cli.running import Showing, follow, new_terminal
    from vmflow.cli.with_prefect import Call

    given = {name: value for name, value in request.items() if value is not None}
    work = execution(options, **given) if direct else Call(flow, {**given, **options})
    return follow(work, new_terminal(), Showing(json, is_plan=options.get("dry_run", False)))


COMMANDS: list[Callable[..., int]] = [drift, power, expire, snapshots, evacuate]
