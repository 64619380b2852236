"""Choices and checks that more than one planner makes. All are pure."""

from collections.abc import Mapping, Sequence
from typing import Any

from vmflow.core.errors import InvalidInput, MissingDependency, NotReady, Problem
from vmflow.core.plan import Plan
from vmflow.core.result import Change, Pending, change
from vmflow.core.spec import unknown_name
from vmflow.decort.api.records import USABLE, Entity, Group, Location, StoragePolicy
from vmflow.decort.spec import InAccount, InGroup

ATTACH_POLICY = (
    "a VM's storage policy must be attached to its resource group, which vmflow cannot do; "
    "attach it in the portal, or give a storage_policy_id that the group has"
)


def invalid(option: str, message: str) -> InvalidInput:
    return InvalidInput(Problem(message, (option,)))


def choose_policy(given: int | None, policies: Sequence[StoragePolicy] | None, notes: list[str]) -> int | None:
    if policies is None:
        if given:
            notes.append("storage_policy_id is not used: this platform has no storage policies")
        return None
    numbers = [policy.number for policy in policies]
    if given in numbers or (given is None and len(numbers) == 1):
        return given or numbers[0]
    listed = ", ".join(f"{policy.name} (id {policy.number})" for policy in policies)
    if not policies:
        raise invalid("storage_policy_id", "the account has no enabled storage policy; ask its administrator for one")
    wrong = f"{given} is not an enabled policy of the account" if given else "the account has several storage policies"
    raise invalid("storage_policy_id", f"{wrong}; give one of {listed}")


def choose_location(given: int | None, locations: Sequence[Location]) -> int:
    gids = [location.gid for location in locations]
    if given in gids or (given is None and len(gids) == 1):
        return given or gids[0]
    listed = ", ".join(f"{location.gid} ({location.location_code or location.name})" for location in locations)
    wrong = f"unknown location {given}" if given else f"the cloud has {len(gids)} locations"
    raise invalid("gid", f"{wrong}; give one of: {listed}")


def address_problem(address: str, segment: str, network: str, gateway: str = "") -> str | None:
    """Why a host on `network` cannot have this address. A segment that cannot be read is left to the platform."""
    import netaddr  # Slow to import, and only a plan needs it.

    try:
        span = netaddr.IPNetwork(segment)
    except (netaddr.AddrFormatError, ValueError):
        return None
    host = netaddr.IPAddress(address)
    if "/" in segment and host not in span:
        return f"{address} is outside {network}, which is {span.cidr}; choose an address inside it, or leave it out"
    if address == gateway or (span.broadcast and host in (span.network, span.broadcast)):
        return f"{address} is the network, broadcast or gateway address of {network}; choose another"
    return None


def require_usable(entity: Entity, what: str) -> None:
    if entity.status not in USABLE:
        raise NotReady(
            f"{what} {entity} is {entity.status or 'in no known state'}; it must be put right on the platform"
        )


def require_group(spec: InGroup, group: Group | None, others: Sequence[str]) -> Group:
    """`others` are the names of the account's groups."""
    if group is None:
        if spec.rg_id:
            raise MissingDependency(f"rg_id: unknown resource group {spec.rg_id}", spec.group)
        unknown = unknown_name(f"resource group {spec.rg_name} in account {spec.account}", spec.rg_name, others)
        raise MissingDependency(f"rg_name: {unknown} (a decort_rg step creates one)", spec.group)
    require_usable(group, "resource group")
    return group


def require_name(spec: InAccount, what: str) -> str:
    """Something given by its id is never created: it would get another id, and the next run would create it again."""
    if spec.id or not spec.name:
        raise invalid("id", f"there is no {what} with id {spec.id}; to create one, give its name instead")
    return spec.name


def creation(**fields: Any) -> list[Change]:
    return [change(name, None, value) for name, value in fields.items() if value is not None]


def made_otherwise(option: str, how: str) -> Pending:
    accept = "set keep_source: true" if option.startswith("image_") else "put the old value back"
    return Pending(
        reason=f"{option} applies at creation only, and {how}", remedy=f"remove it and apply again, or {accept}"
    )


def fixed_at_creation(differences: Mapping[str, tuple[Any, Any]]) -> list[Pending]:
    """Each option whose (given, actual) values differ, and which no call can change."""
    return [
        made_otherwise(option, f"stays {actual!r}")
        for option, (given, actual) in differences.items()
        if given is not None and given != actual
    ]


def deletion(entity: Entity, holders: Sequence[str] = ()) -> Plan:
    """Holders block it rather than make it bad input, because the steps before this one may remove them."""
    return Plan(
        action="delete",
        changes=[change("state", "present", "absent")],
        stages=["remove"],
        blocked=f"{entity} cannot be deleted while it is used by {', '.join(holders)}" if holders else None,
    )
