"""The simulator as a server: logins, the log, faults, TLS, and running in a process of its own."""

import asyncio
import json
import re
import ssl
import subprocess
import sys
import time
from pathlib import Path

import httpx
import jwt
import pytest
from support.decort_wire import PREFIX, Wire, disk, vm

import vmflow.sandbox.decort
from vmflow.sandbox.decort import Simulator


def token_request(env, **changes):
    credentials = {"client_id": env["DECORT_APP_ID"], "client_secret": env["DECORT_APP_SECRET"]}
    form = {"grant_type": "client_credentials", "response_type": "id_token", **credentials, **changes}
    return {"url": env["DECORT_OAUTH2_URL"] + "/v1/oauth/access_token", "data": form}


def client(sim, **options):
    headers = {"Authorization": f"bearer {sim.issue_token()}"}
    return httpx.Client(base_url=sim.url + PREFIX, headers=headers, trust_env=False, **{"timeout": 60} | options)


async def test_a_token_is_a_bare_jwt_that_lasts_as_long_as_asked():
    api = Wire()
    earliest = int(time.time())
    token = (await api.http.post(**token_request(api.sim.env, validity=600))).text
    claims = jwt.decode(token, options={"verify_signature": False})

    assert (jwt.get_unverified_header(token)["alg"], claims["username"], claims["iss"]) == ("ES384", "demo", "sso")
    assert earliest + 600 <= claims["exp"] <= time.time() + 600
    api.headers = {"Authorization": f"bearer {token}"}
    assert await api.names("account/list") == ["demo", "empty"]
    api.sim.expire_tokens()
    assert await api.refused("account/list") == "401 the credential has expired"


async def test_wrong_expired_foreign_and_missing_credentials_are_refused():
    api = Wire()
    assert (await api.http.post(**token_request(api.sim.env, client_secret="wrong"))).status_code == 401
    assert (await api.send("user/authenticate", username=api.sim.user, password="wrong")).status_code == 401
    for token in (api.sim.issue_token(-1), Simulator().issue_token(), None):
        api.headers = {"Authorization": f"bearer {token}"} if token else {}
        assert (await api.send("disks/create", **disk())).status_code == 401
    assert api.state.disks == {}


async def test_the_log_tells_writes_from_reads_and_holds_no_secret():
    api = Wire()
    api.headers = {}
    await api.http.post(**token_request(api.sim.env))
    key = await api("user/authenticate", username=api.sim.user, password=api.sim.password)
    await api("kvmx86/create", **vm(userdata='{"password": "hunter2"}', decs="typo"), authkey=key)
    await api(f"compute/list?authkey={key}")

    [write] = api.sim.writes
    assert (write.path, write.params["name"], write.status, write.unknown) == ("kvmx86/create", "web", 200, ["decs"])
    assert api.sim.requests[-1].in_query == ["authkey"]
    shown = (await api.http.get("/_sim/requests")).text + (await api.http.get("/_sim/state")).text
    for secret in (
        key,
        api.sim.password,
        api.sim.env["DECORT_APP_SECRET"],
        "hunter2",
        api.state.compute("web").password,
    ):
        assert secret not in shown


async def test_only_post_on_known_paths_with_form_parameters_is_served():
    api = Wire()
    assert (await api.send("accounts/list")).status_code == 404
    assert (await api.http.get(f"{PREFIX}account/list", headers=api.headers)).status_code == 405
    assert (await api.http.post(f"{PREFIX}rg/get", json={"rgId": 31}, headers=api.headers)).status_code == 400


@pytest.mark.parametrize(("when", "made"), [("before", ["a", "c"]), ("after", ["a", "b", "c"])])
async def test_the_nth_write_fails_before_or_after_it_takes_effect(when, made):
    api = Wire()
    await api("rg/create", accountId=7, gid=212, name="earlier")
    api.sim.add_fault(nth_write=2, status=503, when=when)
    statuses = []
    for name in "abc":
        await api("disks/list")
        statuses.append((await api.send("disks/create", **disk(name))).status_code)
    assert (statuses, await api.names("disks/list")) == ([200, 503, 200], made)


async def test_a_creation_can_fail_take_effect_and_show_only_later():
    api = Wire()
    api.sim.add_fault("kvmx86/create", status=504, hide=500)

    assert (await api.send("kvmx86/create", **vm())).status_code == 504
    assert await api.names("compute/list") == await api.names("rg/listComputes", rgId=31) == []
    assert (await api("rg/get", rgId=31))["vms"] == []
    assert "already exists" in await api.refused("kvmx86/create", **vm())
    api.state.advance(500)
    assert await api.names("compute/list") == ["web"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"path": "compute/strat", "status": 500}, "no call is named"), ({"path": "compute/start"}, "needs one of")],
)
def test_a_fault_that_could_never_show_is_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        Simulator().add_fault(**options)


async def test_with_no_socket_a_drop_is_the_error_that_httpx_would_raise():
    api = Wire()
    api.sim.add_fault(drop=True, times=2)
    for _ in range(2):
        with pytest.raises(httpx.RemoteProtocolError):
            await api("rg/list")
    assert await api.names("rg/list") == ["demo"]


async def test_slow_calls_overlap():
    api = Wire()
    api.sim.controller.latency = 1000
    calls = [asyncio.create_task(api("rg/list")) for _ in range(20)]
    while len(api.sim.requests) < len(calls):
        await asyncio.sleep(0)
    assert (api.sim.controller.peak_in_flight, any(call.done() for call in calls)) == (20, False)
    for call in calls:
        call.cancel()


def test_a_connection_can_drop_or_hang_and_the_server_carries_on(caplog):
    with Simulator("3.8.6") as sim, client(sim) as http:
        sim.add_fault("disks/create", drop=True, when="after")
        sim.add_fault("rg/list", hang=1000)
        with pytest.raises(httpx.TransportError):
            http.post("disks/create", data=disk())
        with pytest.raises(httpx.TimeoutException):
            http.post("rg/list", timeout=0.1)
        assert [item["name"] for item in http.post("disks/list").json()] == ["data"]
    assert [request.status for request in sim.writes] == [None]
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_tls_is_trusted_only_with_the_private_authority():
    with Simulator(tls=True) as sim:
        context = ssl.create_default_context(cafile=sim.env["DECORT_CA_CERT"])
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        with client(sim, verify=context) as http:
            assert http.post("extnet/getDefault").text == "3"
        with client(sim) as http, pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            http.post("extnet/getDefault")


async def test_the_control_paths_arrange_state_faults_guesses_and_time():
    api = Wire()

    async def control(method, path, **body):
        return (await api.http.request(method, f"/_sim/{path}", json=body)).raise_for_status().json()

    vm_id = (await control("POST", "state/computes", name="web", networks=[["VINS", 20]]))["id"]
    await control("PATCH", f"state/computes/{vm_id}", tech_status="PAUSED")
    await control("POST", "guesses", contrary=True, missing_status=410)
    await api.http.post("/_sim/faults", json={"path": "compute/resume", "status": 502, "when": "after"})
    api.headers = {"Authorization": f"bearer {(await control('POST', 'credentials'))['DECORT_JWT']}"}

    assert (await api.send("compute/resume", computeId=vm_id)).status_code == 502
    assert (await api.send("compute/get", computeId=1)).status_code == 410
    await control("POST", "advance", seconds=1000)
    assert (await control("GET", "state"))["computes"][0]["tech_status"] == "STARTED"
    assert [write["path"] for write in await control("GET", "writes")] == ["compute/resume"]
    await control("POST", "settings", latency=0.5)
    assert api.sim.controller.latency == 0.5
    for path in ("settings", "guesses", "faults", "state/disks"):
        reply = await api.http.post(f"/_sim/{path}", json={"colour": 1})
        assert reply.status_code == 400


def test_the_command_publishes_its_variables_serves_and_stops_cleanly(tmp_path):
    command = [sys.executable, "-m", "vmflow.sandbox.decort", "--version", "3.8.6", "--tls", "--directory", tmp_path]
    published = tmp_path / "env.json"
    with subprocess.Popen(command) as process:
        try:
            while not published.exists():
                assert process.poll() is None
                time.sleep(0.02)
            env = json.loads(published.read_text())
            context = ssl.create_default_context(cafile=env["DECORT_CA_CERT"])
            with httpx.Client(verify=context, trust_env=False, timeout=60) as http:
                headers = {"Authorization": f"bearer {http.post(**token_request(env)).text}"}
                accounts = http.post(f"{env['DECORT_CONTROLLER_URL']}{PREFIX}account/list", headers=headers).json()
        finally:
            process.terminate()
    assert [account["name"] for account in accounts] == ["demo", "empty"]
    assert (process.returncode, published.exists()) == (0, False)


def test_the_simulator_imports_nothing_of_the_product():
    sources = [path.read_text() for path in Path(vmflow.sandbox.decort.__file__).parent.rglob("*.py")]
    imported = {name for source in sources for name in re.findall(r"(?:from|import) (vmflow[\w.]*)", source)}
    assert {".".join(name.split(".")[:3]) for name in imported} == {
        f"vmflow.sandbox.{each}" for each in ("decort", "guest", "tls")
    }
