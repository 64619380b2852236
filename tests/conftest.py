"""Fixtures for every test. docs/development/fixtures.md describes them."""

import contextlib
import gc
import inspect
import itertools
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support import shared_sandbox
from support.images import Images
from support.kube import Kube
from support.operating import Api

from vmflow.core import secrets
from vmflow.sandbox.processes import reserve_port
from vmflow.sandbox.proxy import Proxy

gc.set_threshold(50_000)

# On import, because pytest may load other conftest files, which import Prefect, before it calls any hook.
shared_sandbox.prepare()
ENVIRONMENT_WITHOUT_SANDBOX = dict(os.environ)


def pytest_generate_tests(metafunc):
    """Each scenario of a kind runs twice: as the engine takes it, and as tasks in different processes would."""
    folders, marked = metafunc.definition.path.parts, metafunc.definition.get_closest_marker
    if "kinds" in folders and inspect.iscoroutinefunction(metafunc.function) and not marked("one_pass"):
        marks = [pytest.mark.handover] if "kube" in folders and not marked("main_scenario") else []
        metafunc.parametrize("handover", ["kept", pytest.param("json", marks=marks)], indirect=True)


@pytest.fixture(autouse=True)
def handover(request, monkeypatch):
    if getattr(request, "param", None) == "json":
        from support.handover import through_json

        through_json(monkeypatch)
    is_a_lesser_scenario = "kube" in request.path.parts and not request.node.get_closest_marker("main_scenario")
    if hasattr(request, "param") and (request.param == "json" or is_a_lesser_scenario):
        monkeypatch.setattr("support.runs.through_prefect", False)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "sandbox" in item.fixturenames:
            item.add_marker("server")
        # make test has no room for DECORT's scenarios through JSON under both sets of guesses.
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if (given.get("handover"), given.get("guesses")) == ("json", "contrary"):
            item.add_marker("handover")


@pytest.fixture(scope="session")
def sandbox():
    """The sandbox that all tests share, with its variables set in this process."""
    shared = shared_sandbox.attach()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in shared.env.items():
            patch.setenv(name, value)
        yield shared


@pytest.fixture(autouse=True)
def sandbox_only_if_asked_for(request, monkeypatch):
    """Give a test that does not use the sandbox the same environment, whichever tests ran before it."""
    if "sandbox" not in request.fixturenames and "VMFLOW_SANDBOX" in os.environ:
        for name in request.getfixturevalue("sandbox").env:
            if name in ENVIRONMENT_WITHOUT_SANDBOX:
                monkeypatch.setenv(name, ENVIRONMENT_WITHOUT_SANDBOX[name])
            else:
                monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def no_remembered_secrets(monkeypatch):
    """A process masks every secret that it has seen, so one test's "token" would be masked in another's messages."""
    monkeypatch.setattr(secrets, "_known", secrets._Secrets())


@pytest.fixture(autouse=True)
def no_settings_left_by_the_command_line():
    """`main` quietens Prefect through the environment, which the processes of later tests would inherit."""
    before = set(os.environ)
    yield
    for name in set(os.environ) - before:
        if name.startswith(("PREFECT_LOGGING_", "PREFECT_SERVER_EPHEMERAL_")):
            del os.environ[name]


@pytest.fixture(scope="session")
def cluster_client(sandbox):
    with sandbox.cluster.client() as client:
        yield client


@pytest.fixture(scope="session")
def api(sandbox):
    api = Api(sandbox.env["PREFECT_API_URL"], sandbox.env["PREFECT_API_AUTH_STRING"])
    with api.http:
        yield api


@pytest.fixture
def new_kube(sandbox, cluster_client, tmp_path_factory):
    """Each call makes a namespace for this test, and returns a client bound to it."""
    made = []

    def make():
        name = f"test-{uuid.uuid4().hex[:10]}"
        kube = Kube(sandbox.cluster, cluster_client, name, tmp_path_factory.mktemp("kube"))
        kube.create("namespaces", {"metadata": {"name": name}})
        made.append(kube)
        return kube

    yield make
    for kube in made:
        # Deleting a namespace takes over a hundred requests, so one that keeps no controller busy is left.
        if not kube.is_at_rest():
            cluster_client.delete(kube.path("namespaces", kube.namespace))


@pytest.fixture
def kube(new_kube):
    return new_kube()


@pytest.fixture
def namespace(kube):
    return kube.namespace


@pytest.fixture
def proxy(kube):
    """A fault-injecting proxy in front of the API server. `proxy.kubeconfig` leads through it."""
    with Proxy(kube.cluster.server, kube.cluster.certificate_authority) as running:
        running.kubeconfig = kube.kubeconfig(server=running.url)
        yield running


@pytest.fixture
def port():
    """On loopback, for a server of the test's own."""
    with contextlib.ExitStack() as stack:
        yield reserve_port(stack)


@pytest.fixture
def images():
    with Images() as server:
        yield server


@pytest.fixture
def cli():
    """Run the `vmflow` executable. `env` adds to the environment, and a value of None removes a variable."""

    def run(*arguments, env=None, input="", **options):
        environment = {name: str(value) for name, value in (os.environ | (env or {})).items() if value is not None}
        command = [Path(sys.executable).with_name("vmflow"), *map(str, arguments)]
        return subprocess.run(command, env=environment, input=input, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def reader(tmp_path, monkeypatch, capsys):
    from support.manual import Reader

    return Reader(tmp_path, monkeypatch, capsys)


@pytest.fixture
def write_pipeline(tmp_path):
    """Write a pipeline, given as a mapping or as text, to a new file."""
    numbers = itertools.count(1)

    def write(pipeline, name=None):
        path = tmp_path / (name or f"pipeline-{next(numbers)}.yaml")
        if isinstance(pipeline, str):
            path.write_text(pipeline)
        else:
            yaml = YAML()
            yaml.representer.ignore_aliases = lambda _: True
            yaml.dump(pipeline, path)
        return path

    return write
