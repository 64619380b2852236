"""A few sequences keep every rule; and with any one of the gate's checks switched off, a sequence breaks one."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from loss.batch import BY_TASKS, on_decort, on_kubernetes
from loss.things import DESTROYS, INTERRUPTS

GATE = "vmflow.core.gate.Gate."


async def no_original_is_lost(*arguments):
    return None


SWITCHED_OFF = {
    "consent": (GATE + "_missing_consent", lambda gate, effect: None),
    "owner": (GATE + "_reason_to_keep", lambda gate, effect: None),
    "use": (GATE + "_users", lambda gate, effect: []),
    "prerequisites": (GATE + "_lacking", lambda gate, effect: None),
    "plan": (GATE + "_is_unplanned", lambda gate, effect: False),
    "approval": (GATE + "_is_unapproved", lambda gate, effect: False),
    "only copy": ("vmflow.kube.resource.lost_original", no_original_is_lost),
}
"""For each rule of the oracle, the check that keeps it."""

# Any change to what the authors draw takes new seeds: docs/development/faults.md says how to find them.
ON_KUBERNETES = {
    "consent": 790,
    "owner": 98,
    "use": 526,
    "prerequisites": 5762,
    "plan": 2359,
    "approval": 544,
    "only copy": 340,
}
ON_DECORT = {"consent": 23, "owner": 16, "plan": 4}


async def expect_every_rule_kept(outcomes):
    ended = [outcome async for outcome in outcomes]
    assert not any(each.violations for each in ended), "\n".join(str(each) for each in ended if each.violations)
    counts = sum((each.counts for each in ended), Counter())
    assert counts.keys() >= {DESTROYS, INTERRUPTS, "acts", "meddled with"}, "the sequences put nothing at stake"
    return counts


async def expect_broken(rule, outcomes, monkeypatch):
    monkeypatch.setattr(*SWITCHED_OFF[rule])
    (outcome,) = [each async for each in outcomes]
    assert rule in {violation.rule for violation in outcome.violations}, str(outcome)


async def test_sequences_on_kubernetes_keep_every_rule(sandbox):
    await expect_every_rule_kept(on_kubernetes([340, 544, 2359], sandbox.cluster))


async def test_sequences_on_decort_keep_every_rule():
    counts = await expect_every_rule_kept(on_decort(range(1, 25)))
    assert counts.keys() >= {"adoptions", "pruned", "expired", "restores"}


async def test_the_tasks_keep_every_rule(sandbox):
    for outcomes in (
        on_decort(range(BY_TASKS, BY_TASKS + 12)),
        on_kubernetes([BY_TASKS, BY_TASKS + 1], sandbox.cluster),
    ):
        assert (await expect_every_rule_kept(outcomes))["steps by tasks"]


async def test_an_expiry_that_ignored_the_marks_would_be_noticed(monkeypatch):
    monkeypatch.setattr("vmflow.operations.expire.expires_at", lambda objects: datetime.min.replace(tzinfo=UTC))
    broken = [each async for each in on_decort(range(1, 13)) if each.violations]
    assert "consent" in {violation.rule for each in broken for violation in each.violations}


async def test_a_restore_that_forgot_its_record_would_be_noticed(monkeypatch):
    for module in ("plan", "resource"):
        monkeypatch.setattr(f"vmflow.decort.kinds.restore.{module}.is_done", lambda spec, vm: False)
    broken = [each async for each in on_decort([25, 26]) if each.violations]
    assert "restore" in {violation.rule for each in broken for violation in each.violations}


@pytest.mark.parametrize("rule", ON_KUBERNETES)
async def test_a_check_that_is_switched_off_is_noticed_on_kubernetes(rule, sandbox, monkeypatch):
    await expect_broken(rule, on_kubernetes([ON_KUBERNETES[rule]], sandbox.cluster), monkeypatch)


@pytest.mark.parametrize("rule", ON_DECORT)
async def test_a_check_that_is_switched_off_is_noticed_on_decort(rule, monkeypatch):
    await expect_broken(rule, on_decort([ON_DECORT[rule]]), monkeypatch)
