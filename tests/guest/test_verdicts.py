"""What a guest's answers mean."""

import json

import pytest

from vmflow.core.secrets import remember
from vmflow.guest.boot import cloud_init_verdict, last_lines, last_of_cloud_init
from vmflow.guest.job import Job, JobMemory, digest_of, next_move
from vmflow.guest.script_spec import GuestScriptSpec

RUNCMD = "('scripts-user', RuntimeError('Runparts: 1 failures in 1 attempted commands'))"
APT = "('package_update_upgrade_install', ProcessExecutionError(\"Unexpected error.\\nExit code: 100\"))"


@pytest.mark.parametrize(
    ("files", "state", "reason"),
    [
        ({"result": {"errors": []}}, "ready", ""),
        ({"result": {"errors": [RUNCMD]}}, "failed", "module scripts_user, which runs runcmd: Runparts: 1 failures"),
        ({"result": {"errors": [APT, APT]}}, "failed", "in the module package_update_upgrade_install: Unexpected"),
        ({"result": {"errors": ["no datasource"]}}, "failed", "cloud-init has failed: no datasource"),
        ({"status": {"stage": "modules-config", "init": {"errors": []}}}, "waiting", "at work (modules-config)"),
        ({"status": {"stage": "modules-config", "init": {"errors": [APT]}}}, "failed", "package_update"),
        ({}, "fault", "cloud-init has not run in this boot"),
    ],
)
def test_cloud_init(files, state, reason):
    verdict = cloud_init_verdict({name: json.dumps({"v1": each}).encode() for name, each in files.items()})
    assert (verdict.state, reason in verdict.reason) == (state, True), verdict


def test_a_file_that_is_half_written_is_no_success():
    assert not cloud_init_verdict({"result": b'{"v1": {"errors": ['}).ready


def test_the_last_words_are_those_of_the_commands():
    log = (
        "Cloud-init v. 22.4.2 running 'modules:config' at noon.\nearlier\n"
        "Cloud-init v. 22.4.2 running 'modules:final' at noon.\nruncmd: 2: nginx: not found\n"
        "2026-01-01 10:00:00,1 - cc_scripts_user.py[WARNING]: Failed to run module scripts-user\nfinished\n"
    )
    assert last_of_cloud_init(log.encode()) == "runcmd: 2: nginx: not found"


def test_a_console_shows_no_secret_and_no_terminal_code():
    remember("hunter2-hunter2")
    text = "old\r\n\x1b[0;32m  OK  \x1b[0m set hunter2-hunter2\r\n\r\npassword: made-up-inside\r\nlogin:"
    assert last_lines(text, 3) == "OK   set (hidden) | (hidden) | login:"


SENT = {"attempt": "a", "boot_id": "1"}


@pytest.mark.parametrize(
    ("job", "memory", "has_unless", "move"),
    [
        (Job("new"), {}, False, "send"),
        (Job("done", "x"), {}, False, "ready"),
        (Job("failed", "x"), {}, False, "send"),
        (Job("stopped", "x"), {}, False, "send"),
        (Job("running", "x"), {}, False, "waiting"),
        (Job("unknown", "x"), {}, False, "failed"),
        (Job("unknown", "x"), {}, True, "only ask unless"),
        (Job("unknown", "a"), SENT, True, "failed"),
        (Job("failed", "a"), SENT, False, "failed"),
        (Job("new", boot_id="1"), SENT, False, "send"),
        (Job("failed", "x", "1"), SENT, False, "send"),
        (Job("new", boot_id="2"), SENT, False, "failed"),
        (Job("new", boot_id="1"), SENT | {"was_seen": True}, False, "failed"),
    ],
)
def test_the_next_move(job, memory, has_unless, move):
    found = next_move(job, JobMemory(**memory), has_unless=has_unless)
    assert getattr(found, "state", found) == move


def test_what_a_guest_says_never_becomes_a_command():
    job = Job.read({"attempt": b"x; reboot", "machine": b"$(reboot)", "boot_id": b"1-2\n"})
    assert (job.attempt, job.machine, job.boot_id) == ("-", "-", "1-2")


def test_the_digest_that_guests_keep_stays_the_same():
    def digest(**options):
        return digest_of(GuestScriptSpec.model_construct(**{"script": "true", "env": {"A": "1"}, **options}))

    assert digest() == digest(script="true\n", unless="false") == "cf6ead2386af833fd720fdb377c11fc9"
    assert len({digest(), digest(script="false"), digest(env={"A": "2"})}) == 3
