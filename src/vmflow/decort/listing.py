"""Which resource groups and accounts a search covers, and the names that a step could know each by."""

from collections.abc import Mapping
from dataclasses import dataclass

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.listing import Search
from vmflow.core.refs import Ref
from vmflow.core.spec import unknown_name
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.lookups import together
from vmflow.decort.api.records import Compute, Group
from vmflow.decort.spec import by_id

_GROUP = "decort_rg"


def account_scope(account: str) -> Ref:
    """The account's disks, which are in no resource group."""
    return Ref("decort_account", "", account)


def group_scope(account: str, group: str | None) -> Ref:
    """Without a group, all of them."""
    return Ref(_GROUP, account, group or "")


@dataclass
class Coverage:
    accounts: dict[int, list[str]]
    """For each id, the ways in which a step could name that account."""
    groups: dict[int, Group]

    def group_refs(self, group_id: int) -> list[Ref]:
        group = self.groups[group_id]
        return [*(group_scope(name, group.name) for name in self.accounts[group.account_id]), by_id(_GROUP, group_id)]

    def group_options(self, group_id: int) -> dict[str, str]:
        group = self.groups[group_id]
        return {"account_name": self.accounts[group.account_id][0], "rg_name": group.name}


async def coverage(cloud: Cloud, search: Search) -> Coverage:
    accounts, groups = await together(cloud.accounts(), cloud.groups())
    names = {account.id: [account.name, f"#{account.id}"] for account in accounts}
    everything = Coverage(names, {group.id: group for group in groups if group.live and group.account_id in names})
    if (scopes := search.scopes) is None:
        return everything
    covered = {
        group.id: group
        for group in everything.groups.values()
        if scopes & {*everything.group_refs(group.id), *(group_scope(name, None) for name in names[group.account_id])}
    }
    named = {each for each in names for name in names[each] if scopes & {account_scope(name), group_scope(name, None)}}
    return Coverage(
        {each: names[each] for each in {*named, *(group.account_id for group in covered.values())}}, covered
    )


async def require_scope(cloud: Cloud, account_name: str, rg_name: str | None) -> list[Group]:
    """The live groups of the account, or the one that is named."""
    account = await cloud.account(None, account_name)
    groups = [group for group in await cloud.groups() if group.live and group.account_id == account.id]
    if rg_name and rg_name not in (names := [group.name for group in groups]):
        raise InvalidInput(Problem(unknown_name(f"resource group {rg_name}", rg_name, names), ("rg_name",)))
    return [group for group in groups if rg_name in (None, group.name)]


async def tagged(cloud: Cloud, tags: Mapping[str, str], account_name: str, rg_name: str | None) -> list[Compute]:
    """The live VMs that have all these tags."""
    groups = {group.id for group in await require_scope(cloud, account_name, rg_name)}
    return [vm for vm in await cloud.computes() if vm.live and vm.rg_id in groups and tags.items() <= vm.tags.items()]
