"""Tags, affinity labels and affinity rules. Rules are stored and reported, never enforced: there are no nodes."""

from functools import partial
from typing import Literal

from vmflow.sandbox.decort.calls.computes import steady
from vmflow.sandbox.decort.endpoints import read, write
from vmflow.sandbox.decort.errors import require
from vmflow.sandbox.decort.model import Compute
from vmflow.sandbox.decort.records import Record
from vmflow.sandbox.decort.state import State


@write("compute/tagAdd")
def add_tag(state: State, computeId: int, key: str, value: str) -> bool:
    vm = steady(state, computeId)
    require(state.guesses.tag_add_overwrites or vm.tags.get(key, value) == value, f"tag {key} exists", "duplicate")
    vm.tags[key] = value
    return True


@write("compute/tagRemove")
def remove_tag(state: State, computeId: int, key: str) -> bool:
    require(steady(state, computeId).tags.pop(key, None) is not None, f"tag {key} not found", "missing")
    return True


@write("compute/affinityLabelSet")
def set_label(state: State, computeId: int, affinityLabel: str) -> bool:
    steady(state, computeId).affinity_label = affinityLabel
    return True


@write("compute/affinityLabelRemove")
def remove_label(state: State, computeId: int) -> bool:
    return set_label(state, computeId, "")


def change_rule(
    field: str,
    adding: bool,
    state: State,
    computeId: int,
    topology: Literal["compute", "node"],
    policy: Literal["RECOMMENDED", "REQUIRED"],
    mode: Literal["EQ", "NE", "ANY"],
    key: str,
    value: str,
) -> bool:
    rules = getattr(steady(state, computeId), field)
    rule = {"topology": topology, "policy": policy, "mode": mode, "key": key, "value": value}
    if adding:
        require(rule not in rules or not state.guesses.duplicate_rules_refused, "rule exists", "duplicate")
        rules.append(rule)
    else:
        require(rule in rules, "rule not found", "missing")
        rules.remove(rule)
    return True


def clear_rules(field: str, state: State, computeId: int) -> bool:
    getattr(steady(state, computeId), field).clear()
    return True


for prefix, rule_set in (("affinity", "affinity_rules"), ("antiAffinity", "anti_affinity_rules")):
    write(f"compute/{prefix}RuleAdd")(partial(change_rule, rule_set, True))
    write(f"compute/{prefix}RuleRemove")(partial(change_rule, rule_set, False))
    write(f"compute/{prefix}RulesClear")(partial(clear_rules, rule_set))


def _selects(rules: list[dict[str, str]], policy: str, other: Compute) -> bool:
    def matches(rule: dict[str, str]) -> bool:
        value = other.tags.get(rule["key"])
        return value is not None and (rule["mode"] == "ANY" or (value == rule["value"]) == (rule["mode"] == "EQ"))

    return any(matches(rule) for rule in rules if (rule["topology"], rule["policy"]) == ("compute", policy))


@read("compute/affinityRelations")
def relations(state: State, computeId: int) -> Record:
    vm = state.find(state.computes, computeId, "compute")
    peers = [peer for peer in state.listed(state.computes.values()) if peer.rg_id == vm.rg_id and peer is not vm]
    found = {}
    for suffix, policy in (("", "REQUIRED"), ("Soft", "RECOMMENDED")):
        found[f"sameNode{suffix}"] = [p.id for p in peers if _selects(vm.affinity_rules, policy, p)]
        found[f"otherNode{suffix}"] = [p.id for p in peers if _selects(vm.anti_affinity_rules, policy, p)]
        found[f"otherNodeIndirect{suffix}"] = [p.id for p in peers if _selects(p.anti_affinity_rules, policy, vm)]
    return found


@read("compute/affinityGroupCheckStart")
def check_group_start(state: State, rgId: int, affinityLabel: str) -> str:
    state.find(state.groups, rgId, "resource group")
    return f"affinity group {affinityLabel} can start"
