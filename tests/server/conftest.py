import contextlib
import os

import httpx
import pytest
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from support.operating import LOGIN, prefect_server, serving
from support.safety import Receiver
from support.servers import talking_to

from vmflow.cli import main
from vmflow.sandbox.processes import reserve_port


@pytest.fixture(scope="module")
def serve(api, request, tmp_path_factory):
    """`vmflow serve`, for the module's `SERVED` or for all. Its users belong to the xdist group `deployments`."""
    api.delete_deployments()
    with serving(*getattr(request.module, "SERVED", ()), directory=tmp_path_factory.mktemp("serve")) as process:
        yield process
    api.delete_deployments()
    api.delete_automations()


@contextlib.contextmanager
def production(directories):
    """A Prefect server with a password, `vmflow serve`, and a team that is told."""
    home = directories.mktemp("production")
    with contextlib.ExitStack() as stack:
        port = reserve_port(stack)
        env = os.environ | {
            "PREFECT_HOME": str(home),
            "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
            "PREFECT_API_AUTH_STRING": LOGIN,
            "PREFECT_SERVER_API_AUTH_STRING": LOGIN,
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_UI_ENABLED": "false",
            "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "1",
            "PREFECT_WORKER_QUERY_SECONDS": "1",
            "VMFLOW_SECRET_NOTE": "marker-of-a-secret",
        }
        api = stack.enter_context(prefect_server(port, home, env))
        assert httpx.post(f"{api.url}/flows/filter", trust_env=False).status_code == 401
        api.env, api.team = env, stack.enter_context(Receiver())
        flows = ("evacuate", "rollout", "take-snapshots")
        stack.enter_context(serving(*flows, directory=directories.mktemp("serve"), env=env))
        with talking_to(api):
            told = {"subject": "{{subject}}", "body": "{{body}}"}
            CustomWebhookNotificationBlock(name="hook", url=api.team.url, json_data=told).save("team")
            assert main(["setup", "--notify", "team"]) == 0
        yield api


_kept, _started = contextlib.ExitStack(), []


@pytest.fixture
def prod(sandbox, tmp_path_factory):
    """For the xdist group `production`, whose tests share it."""
    if not _started:
        _kept.callback(_started.clear)
        _started.append(_kept.enter_context(production(tmp_path_factory)))
    with talking_to(_started[0]):
        yield _started[0]


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(nextitem):
    """Even an idle server takes time from the other tests."""
    if not (nextitem and pytest.mark.xdist_group("production").mark in nextitem.iter_markers()):
        _kept.close()
