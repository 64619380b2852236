"""The command line, as a person or a script meets it."""

import io
import json
import os
import pty
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.standins import CLAIMS, SETS

from vmflow.cli import main

PIPELINE = """\
name: shop
vars: {namespace: vms, size: 1Gi}
defaults: {namespace: "${{ vars.namespace }}"}
steps:
  disk:
    kubevirt_dv: {name: disk, size: "${{ vars.size }}", cdi_source: {http: {url: "https://images.example/a.img"}}}
  web:
    needs: [disk]
    kubevirt_rs: {name: web, memory: 64Mi, labels: {app: web}, selector: {matchLabels: {app: web}}}
"""


@pytest.fixture
def shop(write_pipeline, namespace):
    return [str(write_pipeline(PIPELINE)), "--var", f"namespace={namespace}"]


def test_plan_apply_and_destroy_with_their_exit_statuses(kube, shop, cli, capsys, monkeypatch):
    assert main(["plan", *shop, "--exit-code"]) == 3
    assert f'+ disk  kubevirt_dv  DataVolume {kube.namespace}/disk  create\n    size: "1Gi"' in capsys.readouterr().out

    applied = cli("apply", *shop, "--json")
    assert applied.returncode == 0, applied.stderr
    result = json.loads(applied.stdout)
    assert (result["version"], result["pipeline"], result["ok"], result["changed"]) == (1, "shop", True, True)
    assert result["steps"]["disk"]["changes"][0] == {"field": "size", "from": None, "to": "1Gi"}
    assert result["steps"]["disk"].keys() >= {"kind", "status", "action", "outputs", "notes", "error", "seconds"}
    assert "web: created" in applied.stderr.splitlines()
    assert "\x1b" not in applied.stderr

    assert main(["plan", *shop, "--exit-code"]) == 0
    kube.forget_requests()
    assert main(["apply", *shop, "--var", "size=512Mi"]) == 2
    assert "pipeline-1.yaml:5: size: disk is 1Gi, and a disk cannot shrink" in capsys.readouterr().out

    monkeypatch.setattr(sys, "stdin", io.StringIO("no\n"))
    assert main(["destroy", *shop]) == 2
    assert (
        f"- web  kubevirt_rs  VirtualMachineInstanceReplicaSet {kube.namespace}/web  delete" in capsys.readouterr().err
    )
    assert kube.writes() == []

    monkeypatch.setattr(sys, "stdin", io.StringIO("yes\n"))
    assert main(["destroy", *shop]) == 0
    assert (kube.names(SETS), kube.names(CLAIMS)) == ([], ["disk"])
    assert main(["destroy", *shop, "--yes", "--allow-data-loss"]) == 0
    assert kube.names(CLAIMS) == []


def test_a_terminal_gets_a_live_table_with_a_progress_bar(kube, shop):
    kube.tune(hold_import=True)
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("vmflow"), "apply", *shop]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "LINES": "30", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        try:
            while "━".encode() not in screen:
                screen += os.read(ours, 65536)
        finally:
            kube.tune(hold_import=False)
        while b"shop: 2 created" not in screen:
            screen += os.read(ours, 65536)
    os.close(ours)

    assert process.returncode == 0
    assert all(word in screen for word in (b"Progress", b"ImportInProgress", b"queued"))


def test_an_unreachable_cluster_is_a_sentence_and_status_1(sandbox, write_pipeline, cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"https://127.0.0.1:{unused.getsockname()[1]}"
        ran = cli("apply", write_pipeline(PIPELINE), env={"K8S_AUTH_HOST": host, "K8S_AUTH_API_KEY": "some-token"})

    assert ran.returncode == 1
    assert f"cannot reach the Kubernetes API server at {host}: connection refused" in ran.stdout
    assert "Traceback" not in ran.stdout + ran.stderr


@pytest.mark.parametrize("command", ["validate", "plan", "apply", "destroy", "inventory"])
def test_a_bad_file_is_status_2_with_its_lines(write_pipeline, capsys, command):
    path = write_pipeline(PIPELINE.replace("memory: 64Mi", "memroy: 64Mi").replace("size: 1Gi", "size: 1GB"))

    assert main([command, str(path), "--json"]) == 2

    printed = capsys.readouterr()
    first, second = printed.err.splitlines()
    assert first.startswith(f"{path}:6: ")
    assert first.endswith("write 1Gi")
    assert second.startswith(f"{path}:9: ")
    assert json.loads(printed.out)["errors"] == [first, second]


@pytest.mark.parametrize(("text", "status"), [(PIPELINE, 0), ("steps: {}", 2)], ids=["valid", "invalid"])
def test_a_closed_pipe_leaves_the_exit_status_alone(write_pipeline, text, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = [Path(sys.executable).with_name("vmflow"), "validate", write_pipeline(text)]

    ran = subprocess.run(command, stdout=writer, stderr=writer, check=False)

    os.close(writer)
    assert ran.returncode == status


@pytest.mark.parametrize("redirection", [">&-", "2>&-", ">&- 2>&-", ">/dev/full"])
@pytest.mark.parametrize(
    ("text", "status"), [("steps: {a: {kubevirt_pvc: {name: a, namespace: b}}}", 0), ("steps: 1", 2)]
)
def test_so_does_a_stream_that_is_closed_or_full(write_pipeline, redirection, text, status):
    command = [Path(sys.executable).with_name("vmflow"), "validate", write_pipeline(text)]
    ran = subprocess.run(
        ["sh", "-c", f'"$@" {redirection}', "sh", *command], capture_output=True, text=True, check=False
    )
    assert (ran.returncode, "Traceback" in ran.stdout + ran.stderr) == (status, False)


def test_with_no_server_a_home_that_cannot_be_written_is_one_sentence(shop, cli):
    ran = cli("apply", *shop, env={"HOME": "/dev/null", "PREFECT_HOME": None, "PREFECT_API_URL": None})
    assert (ran.returncode, ran.stderr.count("\n"), "set PREFECT_HOME" in ran.stderr) == (1, 1, True), ran.stderr


def test_a_wrong_flag_is_status_2():
    assert main(["plan", "--frobnicate"]) == 2


@pytest.mark.parametrize("command", ["--help", "validate", "plan"])
def test_only_a_run_imports_prefect(shop, cli, command):
    ran = cli(command, *([] if command == "--help" else shop), env={"PYTHONPROFILEIMPORTTIME": "1"})

    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == 0
    assert "cyclopts" in imported
    assert "prefect" not in imported


def test_output_is_utf_8_in_an_ascii_locale(cli, write_pipeline):
    playbook = write_pipeline("- kubevirt_pvc: {name: a, namespace: vms, annotations: {a: żółw}}\n")
    assert "żółw" in cli("convert", playbook, env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "deploy --direct",
        "destroy --allow-restart",
        "plan --destroy --allow-restart",
        *(
            f"{command} {flag}"
            for command in ("drift", "status", "validate", "doctor", "inventory")
            for flag in ("--allow-restart", "--allow-data-loss", "--adopt")
        ),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(arguments, write_pipeline, capsys):
    command, *flags = arguments.split()
    path = write_pipeline({"steps": {"it": {"kubevirt_pvc": {"name": "a", "namespace": "vms"}}}})
    assert main([command, str(path), *flags]) == 2
    assert flags[-1] in capsys.readouterr().err
