"""Starting and stopping sandboxes. These tests start their own, with as few parts as will do."""

import asyncio
import json
import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.waiting import PATIENCE, eventually

from vmflow.cli.sandbox import app
from vmflow.sandbox import Sandbox, SandboxError, binaries, installer
from vmflow.sandbox.crds import read_crds

pytestmark = pytest.mark.server

COMMAND = [sys.executable, "-c", "from vmflow.cli.sandbox import app; app()"]
# Says "running" once a signal has come back from its parent, which shows that the parent is watching over it.
SLEEPER = """
import os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
os.kill(os.getppid(), signal.SIGTERM)
signal.sigwait([signal.SIGTERM])
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
print("running", flush=True)
time.sleep(600)
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The directory in which this test's sandboxes make their own."""
    directory = tmp_path / "scratch"
    directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setattr("tempfile.tempdir", str(directory))
    return directory


def processes_of(scratch):
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True, check=True).stdout
    return [line for line in listing.splitlines() if str(scratch) in line]


def assert_nothing_is_left(scratch):
    eventually(lambda: not processes_of(scratch), lambda: f"these to end: {processes_of(scratch)}")
    assert list(scratch.iterdir()) == []


@contextmanager
def started(*arguments):
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True, start_new_session=True) as owner:
        try:
            yield owner
        finally:
            owner.kill()


def fake_programs(directory, monkeypatch, **scripts):
    for name in ("etcd", "kube-apiserver", "kube-controller-manager"):
        program = directory / name
        program.write_text(f"#!/bin/sh\n{scripts.get(name, 'while sleep 1; do :; done')}\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")


def test_up_prints_exports_restarts_its_api_server_on_request_and_stops_on_ctrl_c(scratch):
    with started("up", "--only", "kubernetes") as owner:
        line = next(line for line in owner.stdout if line.startswith("export VMFLOW_SANDBOX="))
        sandbox = Sandbox.attach(shlex.split(line)[1].partition("=")[2])
        assert sandbox.directory.stat().st_mode & 0o777 == 0o700
        assert "PREFECT_API_URL" not in sandbox.env

        with sandbox.cluster.client() as client:

            def start_time():
                return next(line for line in client.get("/metrics").iter_lines() if line.startswith("process_start"))

            before = start_time(), client.get("/api/v1/namespaces/vms").json()
            sandbox.restart_apiserver()
            assert start_time() != before[0]
            assert client.get("/api/v1/namespaces/vms").json() == before[1]

        os.killpg(owner.pid, signal.SIGINT)
        assert owner.wait(PATIENCE) == 0
    assert_nothing_is_left(scratch)
    with pytest.raises(SandboxError, match="No sandbox is running"):
        Sandbox.attach(sandbox.directory)


def test_run_hides_the_users_credentials_and_passes_on_output_and_status(scratch, monkeypatch):
    outside = ["KUBECONFIG", "K8S_AUTH_HOST", "KUBERNETES_SERVICE_HOST", "DECORT_JWT", "PREFECT_API_KEY"]
    for name in [*outside, "PREFECT_HOME", "PREFECT_PROFILE", "prefect_api_url", "UNRELATED"]:
        monkeypatch.setenv(name, "the user's")
    script = "import json, os, sys; print(json.dumps(dict(os.environ))); sys.exit(7)"

    with started("run", "--only", "decort", "--", sys.executable, "-c", script) as owner:
        seen = json.load(owner.stdout)
        assert owner.wait(PATIENCE) == 7

    assert [name for name, value in seen.items() if value == "the user's"] == ["UNRELATED"]
    assert seen["DECORT_CONTROLLER_URL"].startswith("http://127.0.0.1:")
    assert seen["KUBECONFIG"] == os.devnull
    assert Path(seen["PREFECT_HOME"]).is_relative_to(seen["VMFLOW_SANDBOX"])
    assert_nothing_is_left(scratch)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_to_run_ends_the_command_and_the_servers(scratch, number, status):
    # The command's arguments name `scratch`, so that it is found if it is left behind.
    with started("run", "--only", "decort", "--", sys.executable, "-c", SLEEPER, str(scratch)) as owner:
        assert owner.stdout.readline() == "running\n"
        owner.send_signal(number)
        assert owner.wait(PATIENCE) == status
    assert_nothing_is_left(scratch)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_during_the_start_leaves_nothing(scratch, tmp_path, monkeypatch, number, status):
    fake_programs(tmp_path, monkeypatch)
    with started("up", "--only", "kubernetes") as owner:
        eventually(lambda: any("kube-apiserver" in line for line in processes_of(scratch)))
        os.killpg(owner.pid, number)
        assert owner.wait(PATIENCE) == status
    assert_nothing_is_left(scratch)


def test_a_failed_start_quotes_the_log_and_leaves_nothing(scratch, tmp_path, monkeypatch):
    fake_programs(tmp_path, monkeypatch, etcd="echo no space left; exit 3")
    with pytest.raises(SandboxError, match=r"(?s)etcd ended with status 3.*no space left"), Sandbox("kubernetes"):
        pass
    assert_nothing_is_left(scratch)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["up", "--only", "kubernetes,k8s"], 2, "only: 'k8s' is not a part of the sandbox. Choose from kubernetes"),
        (["up", "--crds", "no-such-directory"], 2, "crds: no-such-directory is not a directory"),
        (["run"], 2, "Give the command to run"),
        (["run", "--", "no-such-command"], 127, "no-such-command: command not found"),
    ],
)
def test_bad_input_gets_a_plain_message_before_anything_starts(capsys, arguments, status, message):
    with pytest.raises(SystemExit) as stopped:
        app(arguments)
    assert stopped.value.code == status
    assert capsys.readouterr().err.startswith(message)


def test_without_the_extra_the_command_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SystemExit):
        app(["up"])
    assert "vmflow[sandbox]" in capsys.readouterr().err


def test_a_directory_without_definitions_is_refused(tmp_path):
    (tmp_path / "other.yaml").write_text("kind: ConfigMap")
    with pytest.raises(SandboxError, match="no CustomResourceDefinition in"):
        read_crds(tmp_path)


def test_a_program_on_the_path_is_used_as_it_is(tmp_path, monkeypatch):
    fake_programs(tmp_path, monkeypatch)
    assert binaries.find_program("etcd") == tmp_path / "etcd"


def test_concurrent_installs_do_the_work_once_and_discard_an_interrupted_one(tmp_path, monkeypatch):
    prefix = tmp_path / "etcd"
    prefix.mkdir()
    (prefix / "half-written").touch()
    installs = []

    async def install(package, prefix):
        installs.append(package)
        await asyncio.sleep(0.1)
        prefix.mkdir()

    monkeypatch.setattr(installer, "install", install)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(installer.install_once, ["etcd"] * 4, [prefix] * 4))
    assert installs == ["etcd"]
    assert [file.name for file in prefix.iterdir()] == [binaries.INSTALLED_MARK]
