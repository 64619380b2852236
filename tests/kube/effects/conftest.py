import pytest
from support.disk_world import World


@pytest.fixture
def world(kube):
    return World(kube)
