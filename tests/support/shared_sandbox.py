"""One sandbox for a whole test run.

The first pytest process owns it, and starts it when it or any worker first asks. Prefect reads its settings on
import, so the address of its server is chosen, and put in the environment, before any test module is loaded.
"""

import atexit
import os
import shutil
import sys
import tempfile
import threading
import traceback
from contextlib import ExitStack
from pathlib import Path

import certifi
import pytest

from support.waiting import eventually
from vmflow.cli.sandbox import add_blocks
from vmflow.sandbox import Sandbox, SandboxError
from vmflow.sandbox.environment import isolation, leads_outside
from vmflow.sandbox.files import write_whole
from vmflow.sandbox.postgresql import can_run_postgresql
from vmflow.sandbox.processes import START_TIMEOUT, reserve_port
from vmflow.sandbox.servers import new_login, prefect_api_url

RUN_DIRECTORY = "VMFLOW_TEST_RUN"


def cut_off(directory):
    """From the user's own clusters and Prefect profile. Prefect reads that on import, so that comes afterwards."""
    for name in list(filter(leads_outside, os.environ)):
        del os.environ[name]
    os.environ.update(isolation(directory))


def prepare():
    """Cut this process, and so its workers, off from real systems, and point Prefect at the sandbox."""
    if RUN_DIRECTORY in os.environ:
        return
    if "prefect" in sys.modules:
        raise pytest.UsageError("A plugin imported Prefect before the tests could point it at the sandbox.")
    cleanup = ExitStack()
    atexit.register(cleanup.close)
    run = Path(tempfile.mkdtemp(prefix="vmflow-tests-"))
    cleanup.callback(shutil.rmtree, run, ignore_errors=True)
    (run / "prefect").mkdir()

    existing = os.environ.get("VMFLOW_SANDBOX")
    port = reserve_port(cleanup)
    cut_off(run)
    os.environ.update(PREFECT_API_URL=prefect_api_url(port), **{RUN_DIRECTORY: str(run)})
    os.environ["PREFECT_API_AUTH_STRING"] = login = new_login()
    os.environ["GOMAXPROCS"] = "1"  # The tests keep all cores busy, so Go's further threads would only spin.
    os.environ["PREFECT_API_SSL_CERT_FILE"] = str(_one_authority(run))

    if existing:
        try:
            env = Sandbox.attach(existing).env
        except SandboxError as error:
            raise pytest.UsageError(f"VMFLOW_SANDBOX: {error}") from None
        os.environ.update({name: value for name, value in env.items() if name.startswith("PREFECT_API_")})
        write_whole(run / "started", existing)
    else:
        finished = threading.Event()
        owner = threading.Thread(target=_own, args=(run, port, login, finished), daemon=True)
        owner.start()
        # Registered before Prefect's own exit handlers, this runs after they have sent their last logs.
        cleanup.callback(owner.join, 10)
        cleanup.callback(finished.set)


def attach():
    run = Path(os.environ[RUN_DIRECTORY])
    (run / "wanted").touch()
    eventually(lambda: (run / "started").exists() or (run / "failed").exists(), "the sandbox", 2 * START_TIMEOUT)
    if (run / "failed").exists():
        pytest.fail(f"The sandbox did not start:\n{(run / 'failed').read_text()}", pytrace=False)
    return Sandbox.attach((run / "started").read_text())


def _one_authority(run):
    """Each of Prefect's many clients loads a whole trust store, though the sandbox's server speaks plain HTTP."""
    first, end, _ = Path(certifi.where()).read_text(encoding="utf-8").partition("-----END CERTIFICATE-----")
    path = run / "authority.pem"
    path.write_text(first + end, encoding="utf-8")
    return path


def _own(run, port, login, finished):
    while not (run / "wanted").exists():
        if finished.wait(0.1):
            return
    try:
        crds = os.environ.get("VMFLOW_TEST_CRDS")
        with Sandbox(crds=crds, prefect_port=port, prefect_login=login, postgresql=can_run_postgresql()) as sandbox:
            add_blocks(sandbox)
            write_whole(run / "started", str(sandbox.directory))
            finished.wait()
    except Exception:
        write_whole(run / "failed", traceback.format_exc())
