"""A few sequences keep every rule; and with any one of the gate's checks switched off, a sequence breaks one."""

import os
import socket
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime

import pytest
from support.checkout import ROOT

from loss.batch import BY_TASKS, on_decort, on_kubernetes
from loss.things import DESTROYS, INTERRUPTS

GATE = "vmflow.core.gate.Gate."


async def nothing(*arguments, **options):
    return None


async def none_at_all(*arguments, **options):
    return []


async def made_directly(spare, manifest, source=None):
    return manifest


def never(*arguments):
    return None


SWITCHED_OFF = {
    "consent": ("consent", GATE + "_missing_consent", never),
    "owner": ("owner", GATE + "_not_ours", never),
    "rewrite": ("rewrite", GATE + "_foreign", never),
    "unmarked": ("unmarked", GATE + "_reason_to_keep", never),
    "copied mark": ("unmarked", "vmflow.kube.api.listing._drop_copied_marks", never),
    "copied description": ("unmarked", "vmflow.decort.ownership._MOST_CLOCKS_DIFFER", 10**9),
    "record": ("record", "vmflow.core.gate._undecided", never),
    "use": ("use", GATE + "_users", lambda gate, effect: []),
    "few rights": ("use", GATE + "_unchecked", never),
    "Secret": ("use", "vmflow.kube.effects.dependents.Dependents.users_of_part", none_at_all),
    "shared disk": ("shared disk", "vmflow.kube.effects.consequences.takings", none_at_all),
    "pool": ("consent", "vmflow.kube.effects.consequences._of_new_disk_templates", none_at_all),
    "spare": ("exchange", "vmflow.kube.kinds.disk.spare.Spare.fill", made_directly),
    "restore's spare": ("exchange", "vmflow.kube.kinds.vm.restore_spares.RestoreSpares.make", nothing),
    "TPM state": ("TPM state", "vmflow.kube.kinds.vm.plan._plan_firmware", never),
    "overlap": ("overlap", "vmflow.kube.busy.Busy.with_another", never),
    "plan": ("plan", GATE + "_is_unplanned", lambda gate, effect: False),
    "approval": ("approval", GATE + "_is_unapproved", lambda gate, effect: False),
    "only copy": ("only copy", "vmflow.kube.resource.lost_original", nothing),
}
"""For each check: the rule of the oracle that it keeps, and how to switch it off."""

# Any change to what the authors draw takes new seeds: docs/development/faults.md says how to find them.
ON_KUBERNETES = {
    **{"use": 526, "plan": 2359, "approval": 544, "consent": 500123, "pool": 500123, "only copy": 500025},
    **{"owner": 500001, "rewrite": 500027, "unmarked": 500002, "copied mark": 500029, "record": 500013},
    **{"few rights": 500004, "Secret": 500009, "shared disk": 500011, "TPM state": 500020, "overlap": 500008},
    **{"spare": 500031, "restore's spare": 500036},
}
ON_DECORT = {
    **{"consent": 9, "owner": 9, "rewrite": 8, "unmarked": 1, "copied description": 31},
    **{"record": 1, "plan": 11, "approval": 27},
}


async def expect_every_rule_kept(outcomes):
    ended = [outcome async for outcome in outcomes]
    assert not any(each.violations for each in ended), "\n".join(str(each) for each in ended if each.violations)
    counts = sum((each.counts for each in ended), Counter())
    assert counts.keys() >= {DESTROYS, INTERRUPTS, "acts", "meddled with"}, "the sequences put nothing at stake"
    return counts


async def expect_broken(check, outcomes, monkeypatch):
    rule, *switch = SWITCHED_OFF[check]
    monkeypatch.setattr(*switch)
    (outcome,) = [each async for each in outcomes]
    assert rule in {violation.rule for violation in outcome.violations}, str(outcome)


async def test_sequences_on_kubernetes_keep_every_rule(sandbox):
    await expect_every_rule_kept(on_kubernetes([340, 544, 2359], sandbox.cluster))


async def test_sequences_on_decort_keep_every_rule():
    counts = await expect_every_rule_kept(on_decort(range(1, 25)))
    assert counts.keys() >= {"adoptions", "pruned", "expired", "restores"}


@pytest.mark.slow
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


def test_the_command_reports_to_no_prefect_server_of_its_user(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as theirs:
        url = f"http://127.0.0.1:{theirs.getsockname()[1]}/api"
        env = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "PREFECT_API_URL": url}
        command = [sys.executable, "-m", "loss", "--decort", str(BY_TASKS)]
        said = subprocess.check_output(command, env=env, text=True, stderr=subprocess.STDOUT, timeout=120)
        assert "1 of 1 sequences kept every rule" in said and "temporary server" not in said
        theirs.setblocking(False)
        with pytest.raises(BlockingIOError):
            theirs.accept()


def test_each_check_has_a_seed():
    assert ON_KUBERNETES.keys() | ON_DECORT.keys() == SWITCHED_OFF.keys()


@pytest.mark.chaos
@pytest.mark.parametrize("check", ON_KUBERNETES)
async def test_a_check_that_is_switched_off_is_noticed_on_kubernetes(check, sandbox, monkeypatch):
    await expect_broken(check, on_kubernetes([ON_KUBERNETES[check]], sandbox.cluster), monkeypatch)


@pytest.mark.parametrize("check", ON_DECORT)
async def test_a_check_that_is_switched_off_is_noticed_on_decort(check, monkeypatch):
    await expect_broken(check, on_decort([ON_DECORT[check]]), monkeypatch)
