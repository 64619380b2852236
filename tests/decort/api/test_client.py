"""Logins, TLS, limits, lists and errors."""

import asyncio
import contextlib
import logging
from pathlib import Path

import httpx
import pytest
from support.clock import Clock
from support.decort import NEW, Lab

from vmflow.core.errors import InvalidInput, PlatformError, TransientError
from vmflow.decort.api import auth, client, lookups
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.connection import DecortConnection
from vmflow.decort.api.records import Group
from vmflow.sandbox.decort import Guesses, Simulator, logins

LOGINS = {"oauth2": "oauth/access_token", "legacy": "user/authenticate"}


@pytest.fixture(autouse=True)
def no_back_off(monkeypatch):
    monkeypatch.setattr(client, "request_delay", lambda *_: 0)


def credentials(sim, mode):
    if mode == "oauth2":
        return {name: sim.env[f"DECORT_{name.upper()}"] for name in ("app_id", "app_secret", "oauth2_url")}
    return {"jwt": sim.issue_token(600)} if mode == "jwt" else {"user": sim.user, "password": sim.password}


def connect(sim, mode="oauth2", transport=None, **options):
    url = sim.env["DECORT_CONTROLLER_URL"]
    connection = DecortConnection.parse({"controller_url": url, **credentials(sim, mode), **options})
    return contextlib.aclosing(Cloud(connection, use_environment=False, transport=transport))


@pytest.mark.parametrize("mode", ["jwt", "oauth2", "legacy"])
async def test_each_login_works_and_nothing_travels_in_a_url(lab, mode, caplog):
    secrets = credentials(lab.sim, mode)
    lab.env = {"DECORT_CONTROLLER_URL": lab.env["DECORT_CONTROLLER_URL"]}
    lab.env |= {f"DECORT_{name.upper()}": value for name, value in secrets.items()}
    with caplog.at_level(logging.DEBUG):
        assert (await lab.vm(NEW)).error is None
    assert not any(request.in_query for request in lab.sim.requests)
    assert not any(secrets[name] in caplog.text for name in secrets.keys() & {"jwt", "app_secret", "password"})


@pytest.mark.parametrize("mode", LOGINS)
@pytest.mark.parametrize("status", [401, 403, 400, 500])
async def test_parallel_calls_share_one_renewal_whatever_the_status(mode, status):
    lab = Lab(guesses=Guesses(bad_token_status=status), latency=0.001)
    async with connect(lab.sim, mode, lab.wire) as cloud:
        await cloud.accounts()
        lab.sim.expire_tokens()
        groups = await asyncio.gather(*(cloud.get(Group, 31) for _ in range(30)))
    assert ({group.name for group in groups}, lab.calls.count(LOGINS[mode])) == ({"demo"}, 2)


async def test_a_token_is_renewed_before_it_expires(monkeypatch):
    clock = Clock(monkeypatch, auth, lookups, logins)
    lab = Lab(token_lifetime=600)
    async with connect(lab.sim, transport=lab.wire) as cloud:
        await cloud.get(Group, 31)
        clock.advance(560)
        lab.sim.requests.clear()
        await cloud.get(Group, 31)
    assert lab.calls[0] == "oauth/access_token"


async def test_an_expired_fixed_token_gets_a_plain_message():
    lab = Lab()
    async with connect(lab.sim, "jwt", lab.wire, jwt=lab.sim.issue_token(-60)) as cloud:
        with pytest.raises(PlatformError, match="the DECORT token expired at"):
            await cloud.accounts()


async def test_a_fixed_token_that_the_controller_refuses_gets_a_plain_message(lab):
    async with connect(lab.sim, "jwt", lab.wire) as cloud:
        lab.sim.expire_tokens()
        with pytest.raises(PlatformError, match="does not accept the jwt"):
            await cloud.accounts()


async def test_a_fresh_token_that_is_refused_is_final():
    lab = Lab()
    lab.sim.add_fault(status=401, times=None)
    assert "does not accept a fresh login" in (await lab.vm(NEW)).error
    assert lab.calls.count("oauth/access_token") == 2


async def test_a_wrong_password_is_tried_once_and_never_repeated():
    lab = Lab()
    lab.sim.add_fault("user/authenticate", status=401, body="no such login: password=wrong+%26+secret", times=None)
    async with connect(lab.sim, "legacy", lab.wire, password="wrong & secret") as cloud:
        errors = await asyncio.gather(*(cloud.get(Group, 31) for _ in range(20)), return_exceptions=True)
    expected = "the DECORT login failed: user/authenticate answered 401: no such login: password=(hidden)"
    assert ({str(error) for error in errors}, lab.calls) == ({expected}, ["user/authenticate"])


@pytest.mark.parametrize(
    "fault", [{"status": 500}, {"status": 503}, {"status": 429}, {"status": 200, "body": "<html>Sign in</html>"}]
)
async def test_reads_are_retried(fault):
    lab = Lab()
    struck = lab.sim.add_fault("rg/get", times=2, **fault)
    async with connect(lab.sim, transport=lab.wire) as cloud:
        assert ((await cloud.get(Group, 31)).name, struck.struck) == ("demo", 2)


@pytest.mark.parametrize(
    ("fault", "error", "said"),
    [
        ({"status": 502, "body": "<html><h1>Bad\n gateway</h1></html>"}, TransientError, "answered 502: Bad gateway$"),
        ({"status": 409, "body": "the group is locked"}, PlatformError, "rg/disable answered 409: the group is locked"),
        ({"status": 200, "body": "false"}, PlatformError, "answered false"),
    ],
)
async def test_a_write_is_sent_once_and_its_error_carries_the_platforms_words(fault, error, said):
    lab = Lab()
    lab.sim.add_fault("rg/disable", **fault)
    async with connect(lab.sim, transport=lab.wire) as cloud:
        with pytest.raises(error, match=said) as caught:
            await cloud.client.write("rg/disable", {"rgId": 31})
    assert (type(caught.value), lab.writes) == (error, ["rg/disable"])


@pytest.mark.parametrize("first_page", [0, 1])
@pytest.mark.parametrize("entry_count", ["matches", "page"])
@pytest.mark.parametrize("version", ["3.8.6", "3.8.8"])
async def test_a_capped_list_is_read_to_its_end(version, first_page, entry_count):
    capped = Guesses(page_size_cap=2, cap_applies_unpaged=True, first_page=first_page, entry_count=entry_count)
    lab = Lab(version, capped)
    for number in range(6):
        lab.state.add_group(f"group-{number}")
    async with connect(lab.sim, transport=lab.wire) as cloud:
        assert sorted(group.id for group in await cloud.groups()) == sorted(lab.state.groups)


async def test_a_silent_or_dropped_write_has_an_unknown_outcome(monkeypatch):
    monkeypatch.setenv("VMFLOW_REQUEST_TIMEOUT", "1")
    with Simulator() as sim:
        async with connect(sim, "jwt") as cloud:
            for fault, said in (({"hang": 60}, "no answer from"), ({"drop": True}, "lost the connection|no answer")):
                sim.add_fault("rg/disable", **fault)
                with pytest.raises(TransientError, match=said):
                    await cloud.client.write("rg/disable", {"rgId": 31})


async def test_a_login_that_is_told_to_wait_holds_back_every_call(monkeypatch):
    lab, told, heeded = Lab(), [], []
    monkeypatch.setattr(client, "request_delay", lambda _, retry_after: heeded.append(retry_after) or 0)

    async def busy_at_first(request):
        if told:
            return await lab.wire.handle_async_request(request)
        told.append(request.url.path)
        await asyncio.sleep(0)
        return httpx.Response(429, headers={"Retry-After": "7"})

    async with connect(lab.sim, transport=httpx.MockTransport(busy_at_first)) as cloud:
        await asyncio.gather(*(cloud.get(Group, 31) for _ in range(3)))
    assert (told[0].endswith("access_token"), heeded) == (True, ["7"] * 3)


async def test_an_unreachable_controller_is_tried_once_for_all_steps():
    attempts = []

    async def refuse(request):
        attempts.append(request)
        await asyncio.sleep(0)
        raise httpx.ConnectError("connection refused")

    async with connect(Lab().sim, transport=httpx.MockTransport(refuse)) as cloud:
        errors = await asyncio.gather(*(cloud.accounts() for _ in range(50)), return_exceptions=True)
    assert all(isinstance(error, TransientError) and "cannot reach" in str(error) for error in errors)
    assert len(attempts) == 4


async def test_tls_is_verified_unless_told_otherwise():
    with Simulator(tls=True) as sim:
        async with connect(sim) as cloud:
            with pytest.raises(PlatformError, match=r"is not trusted.*ca_cert") as caught:
                await cloud.accounts()
        assert not isinstance(caught.value, TransientError) and not sim.requests
        path = sim.env["DECORT_CA_CERT"]
        for trust in ({"ca_cert": path}, {"ca_cert": Path(path).read_text()}, {"verify_ssl": "no"}):
            async with connect(sim, **trust) as cloud:
                assert await cloud.accounts()


async def test_an_authority_that_was_pasted_into_one_line_is_trusted():
    with Simulator(tls=True) as sim:
        async with connect(sim, ca_cert=Path(sim.env["DECORT_CA_CERT"]).read_text().replace("\n", " ")) as cloud:
            assert await cloud.accounts()


@pytest.mark.parametrize(
    ("ca_cert", "said"), [("/no/such.pem", "cannot read"), ("-----BEGIN CERTIFICATE----- MIIB", "not a PEM")]
)
async def test_an_authority_that_cannot_be_used_is_bad_input(ca_cert, said):
    with Simulator(tls=True) as sim, pytest.raises(InvalidInput, match=f"ca_cert: .*{said}"):
        async with connect(sim, ca_cert=ca_cert) as cloud:
            await cloud.accounts()


HOME, AWAY = "https://cloud.example", "https://other.example"
APPLICATION = {"DECORT_APP_ID": "app", "DECORT_APP_SECRET": "app-secret", "DECORT_OAUTH2_URL": "https://sso.example"}


@pytest.mark.parametrize(
    ("options", "environment", "said"),
    [
        ({"controller_url": AWAY}, {"DECORT_CONTROLLER_URL": HOME, "DECORT_JWT": "a.b.c"}, "DECORT_JWT is only sent"),
        ({"controller_url": AWAY}, {"DECORT_USER": "me", "DECORT_PASSWORD": "pass-1"}, "set DECORT_CONTROLLER_URL"),
        ({"controller_url": AWAY}, {"DECORT_CONTROLLER_URL": HOME, **APPLICATION}, "DECORT_APP_SECRET is only sent"),
        ({"oauth2_url": AWAY}, {"DECORT_CONTROLLER_URL": HOME, **APPLICATION}, "address in DECORT_OAUTH2_URL"),
        ({"controller_url": HOME}, {}, "has no credentials"),
        ({"controller_url": HOME, "app_id": "app"}, {}, "lacks app_secret"),
        ({}, {"DECORT_CONTROLLER_URL": "cloud.example"}, "DECORT_CONTROLLER_URL: expected an address"),
    ],
)
def test_a_connection_that_is_incomplete_or_would_misdirect_credentials_is_refused(options, environment, said):
    with pytest.raises(InvalidInput, match=said):
        DecortConnection.parse(options).resolved(environment)


def test_options_beat_the_environment_which_fills_the_gaps():
    environment = {"DECORT_CONTROLLER_URL": HOME, **APPLICATION}
    assert DecortConnection.parse({"controller_url": f"{HOME}/"}).resolved(environment).authenticator == "oauth2"
    own = DecortConnection.parse({"controller_url": AWAY, "jwt": "a.b.c"}).resolved(environment)
    assert (own.authenticator, own.app_secret) == ("jwt", None)


async def test_a_block_takes_nothing_from_the_environment(lab):
    with lab.plugged_in(), pytest.raises(InvalidInput, match="has no credentials"):
        options = DecortConnection.parse({"controller_url": lab.env["DECORT_CONTROLLER_URL"]})
        await Cloud(options, use_environment=False, transport=lab.wire).accounts()
