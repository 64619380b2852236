import socket

import pytest
from support.witnesses import LOOPBACK, Witnesses
from support.workstation import Workstation


@pytest.fixture(scope="session")
def witnesses(tmp_path_factory):
    with Witnesses(tmp_path_factory.mktemp("witnesses")) as running:
        yield running


@pytest.fixture
async def pc(witnesses, tmp_path, monkeypatch):
    look_up = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        assert host in (LOOPBACK, "localhost", b"localhost"), f"{host} was dialled without the proxy"
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    witnesses.forget()
    workstation = Workstation(witnesses, tmp_path, monkeypatch)
    workstation.clients = []
    yield workstation
    for client in workstation.clients:
        await client.aclose()
