"""The `kubernetes` library sets no time limits, logs secrets and keeps keys in files. None of that reaches a run."""

import os
import socket
import subprocess
import sys
import tempfile

import pytest
from support.witnesses import LOOPBACK, id_token

from vmflow.core.errors import PlatformError
from vmflow.kube.auth import oidc, plugin

LOG_IN = "from vmflow.kube.auth.login import *; print(Endpoint(KubeConnection()).log_in().headers)"
ON_A_TERMINAL = "import pty, sys; pty.spawn(['sh', '-c', *sys.argv[1:]])"


def use_script(pc, body, **fields):
    """A plugin that answers with `plugin-token` if it gets to the end of `body`."""
    pc.use(pc.config(user=pc.plugin(command="sh", args=["-c", f"{body}; exec {pc.home}/0/plugin"], **fields)))


def on_a_terminal(redirection, typed=""):
    """What a person sees of a login."""
    command = [sys.executable, "-c", ON_A_TERMINAL, f'"$0" -c "$1" {redirection}', sys.executable, LOG_IN]
    return subprocess.run(command, input=typed, capture_output=True, text=True).stdout


async def test_a_plugin_that_hangs_is_ended(pc, monkeypatch):
    monkeypatch.setattr(plugin, "_SECONDS", 2)
    os.mkfifo("never")
    use_script(pc, "echo $$ > pid; read line < never")

    with pytest.raises(PlatformError, match="plugin failed: it did not finish in 2 s"):
        await pc.call()

    with pytest.raises(ProcessLookupError):
        os.kill(int((pc.home / "work/pid").read_text()), 0)


async def test_an_issuer_that_never_answers_is_given_up(pc, monkeypatch):
    monkeypatch.setattr(oidc, "_SECONDS", 2)
    with socket.create_server((LOOPBACK, 0)) as silent:
        pc.use(pc.config(user=pc.oidc(idp_issuer_url=f"https://{LOOPBACK}:{silent.getsockname()[1]}")))
        with pytest.raises(PlatformError, match=r"cannot refresh .* no answer in 2 s"):
            await pc.call()


@pytest.mark.parametrize(
    "user",
    [
        lambda pc: pc.certificate(pc.alice),
        lambda pc: pc.plugin({"clientCertificateData": pc.alice.pem, "clientKeyData": pc.alice.key}),
        lambda pc: pc.oidc(),
    ],
    ids=["certificate", "plugin", "OIDC"],
)
async def test_a_login_leaves_no_temporary_file_and_logs_no_secret(pc, user, monkeypatch, caplog):
    (directory := pc.home / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    pc.export(TMPDIR=directory)
    pc.use(pc.config(user=user(pc)))
    caplog.set_level("DEBUG")

    seen = await pc.call()

    assert seen["certificate"] or seen["authorization"]
    assert list(directory.iterdir()) == []
    secrets = (pc.alice.key.splitlines()[1], "refresh-1", "client-s3cret", id_token("refresh-1"))
    assert [secret for secret in secrets if secret in caplog.text] == []


def test_a_plugin_does_not_read_what_is_piped_to_vmflow(pc):
    use_script(pc, "cat > eaten", interactiveMode="IfAvailable")
    done = subprocess.run([sys.executable, "-c", f"{LOG_IN}; print(input())"], input=b"yes\n", capture_output=True)
    assert (done.stdout.splitlines()[-1], (pc.home / "work/eaten").read_text()) == (b"yes", "")


@pytest.mark.parametrize("redirection", ["", "| cat"], ids=["plain", "output piped"])
def test_a_person_sees_a_plugins_prompt_and_can_answer_it(pc, redirection):
    use_script(pc, 'echo "Your code?" >&2; read code; [ "$code" = 4711 ] || exit 1', interactiveMode="Always")

    shown = on_a_terminal(redirection, typed="4711\n")

    assert "Your code?" in shown
    assert "Bearer plugin-token" in shown
    assert pc.plugin_saw()[0]["spec"] == {"interactive": True}


def test_on_a_terminal_a_plugins_failure_is_shown_and_ends_the_login(pc):
    use_script(pc, "echo session over >&2; exit 3")

    shown = on_a_terminal("")

    assert all(part in shown for part in ("session over", "ended with status 3", "credential plugin failed"))
    assert "AttributeError" not in shown
