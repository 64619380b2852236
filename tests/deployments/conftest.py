import contextlib

import pytest
from support.operating import running

from vmflow.sandbox.processes import reserve_port


@pytest.fixture(scope="module")
def serve(api, tmp_path_factory):
    """`vmflow serve`. Deployment names are global, so its users belong to the xdist group `deployments`."""
    api.delete_deployments()
    with running("vmflow", "serve", directory=tmp_path_factory.mktemp("serve"), ready="Serving") as process:
        yield process
    api.delete_deployments()


@pytest.fixture(scope="module")
def port():
    with contextlib.ExitStack() as stack:
        yield reserve_port(stack)
