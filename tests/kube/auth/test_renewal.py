"""A renewal changes the credential, and never the server, the way to it or the user."""

import asyncio
import json
import os
import time

import pytest
from support.witnesses import b64, id_token

from vmflow.core.errors import PlatformError
from vmflow.kube.auth import login, oidc


def both(pc, current, **dev):
    first, second = pc.config(**dev), pc.config("lab")
    sections = {key: first[key] + second[key] for key in ("clusters", "users", "contexts")}
    return first | sections | {"current-context": current}


async def started(pc, *configs, **options):
    """A client that has made a request, and whose credential the server refuses from now on."""
    if configs:
        pc.use(*configs)
    client = pc.client(**options)
    seen = await pc.call(client)
    pc.refused.add(seen.get("authorization") or seen["certificate"])
    return client


async def test_a_switch_of_context_moves_no_running_session(pc):
    client = await started(pc, both(pc, "dev"))
    pc.use(both(pc, "lab", user={"token": "renewed"}))

    seen, now = await pc.call(client), await client.login()

    assert (seen["server"], seen["authorization"]) == ("dev", "Bearer renewed")
    assert (now.host, now.context) == (pc.dev.url, "dev")


@pytest.mark.parametrize(
    "change",
    [
        lambda pc: pc.use(pc.config("lab")),
        lambda pc: pc.use(pc.config(server=pc.lab.url, user={"token": "lab-token"})),
        lambda pc: pc.use(pc.config(proxy_url=pc.proxy.url, user={"token": "lab-token"})),
        lambda pc: pc.use(
            both(pc, "dev") | {"contexts": [{"name": "dev", "context": {"cluster": "dev", "user": "lab"}}]}
        ),
        lambda pc: pc.use(pc.config(user=pc.plugin())),
        lambda pc: pc.use("clusters: ["),
        lambda pc: (pc.home / "0/config").unlink(),
        lambda pc: pc.export(KUBECONFIG=pc.write("other", pc.config(user={"token": "lab-token"}))),
    ],
    ids=["context gone", "server", "proxy", "user", "way to log in", "half written", "deleted", "KUBECONFIG"],
)
async def test_a_kubeconfig_that_has_come_to_mean_something_else_renews_nothing(pc, change):
    client = await started(pc, pc.config())
    change(pc)

    with pytest.raises(PlatformError, match=f"{pc.dev.url} does not accept the credentials"):
        await pc.call(client)

    assert all(request == pc.requests[0] for request in pc.requests)


async def test_a_namesake_in_an_earlier_file_is_another_user(pc):
    client = await started(pc, "", pc.config())
    pc.use({"users": [{"name": "dev", "user": {"token": "lab-token"}}]}, pc.config())
    with pytest.raises(PlatformError, match="does not accept"):
        await pc.call(client)


async def test_trust_and_impersonation_stay_as_they_were(pc):
    trust = {"certificate_authority": pc.write("ca", pc.authority.pem), "certificate_authority_data": None}
    client = await started(pc, pc.config(user=pc.certificate(pc.alice) | {"as": "viewer"}, **trust))
    pc.write("ca", pc.other_authority.pem)
    pc.use(pc.config(user=pc.certificate(pc.bob) | {"as": "admin"}, **trust))

    seen = await pc.call(client)

    assert (seen["certificate"], seen["impersonate-user"]) == ("bob", "viewer")


async def test_a_token_given_as_an_option_is_not_replaced_by_the_kubeconfigs(pc):
    client = await started(pc, pc.config(), api_key="given")
    with pytest.raises(PlatformError, match="does not accept"):
        await pc.call(client)


async def test_the_same_plugin_runs_again_with_the_same_surroundings(pc, monkeypatch):
    pc.export(PROFILE="dev")
    client = await started(pc, pc.config(user=pc.plugin(args=["dev"])))
    at_first = pc.plugin_saw()
    pc.use(pc.config(user=pc.plugin({"token": "renewed"}, args=["lab"])))
    pc.export(PROFILE="lab")
    monkeypatch.chdir(pc.home)

    assert (await pc.call(client))["authorization"] == "Bearer renewed"
    assert pc.plugin_saw() == at_first


async def test_a_first_login_that_fails_still_fixes_the_target(pc):
    pc.use(pc.config(user=pc.plugin({})))
    client = pc.client()
    with pytest.raises(PlatformError, match="plugin failed"):
        await pc.call(client)
    pc.use(pc.config("lab"))
    pc.plugin_answers({"token": "at-last"})

    assert (await pc.call(client))["server"] == "dev"


async def test_a_plugins_certificate_is_renewed_once_when_it_expires(pc, monkeypatch):
    def status(holder, year):
        expiry = f"{year}-01-01T00:00:00.123456789Z"
        return {"clientCertificateData": holder.pem, "clientKeyData": holder.key, "expirationTimestamp": expiry}

    pc.use(pc.config(user=pc.plugin(status(pc.alice, 2100))))
    client = pc.client()
    await pc.call(client)
    pc.plugin_answers(status(pc.bob, 2200))
    await pc.call(client)
    monkeypatch.setattr(time, "time", lambda: 5e9)

    await asyncio.gather(*(pc.call(client) for _ in range(3)))

    assert [request["certificate"] for request in pc.requests] == ["alice"] * 2 + ["bob"] * 3
    assert (pc.home / "0/plugin-calls").read_text() == "xx"


async def test_a_token_file_is_read_again(pc):
    client = await started(pc, pc.config(user={"tokenFile": pc.write("token", "first")}))
    pc.write("token", "second\n")
    assert (await pc.call(client))["authorization"] == "Bearer second"


async def test_a_pod_reads_its_rotated_token(pc, monkeypatch):
    monkeypatch.setattr(login, "SERVICE_ACCOUNT", pc.home)
    pc.export(KUBERNETES_SERVICE_HOST="127.0.0.1", KUBERNETES_SERVICE_PORT=pc.dev.port)
    with pytest.raises(PlatformError, match="mount its token"):
        await pc.call()
    pc.write("ca.crt", pc.authority.pem)
    pc.write("token", "first")
    client = await started(pc)
    pc.write("token", "second")
    pc.use(pc.config("lab"))

    seen = await pc.call(client)

    assert (seen["server"], seen["authorization"], (await client.login()).context) == ("dev", "Bearer second", None)


async def test_a_kubeconfig_from_a_pipe_is_read_once(pc):
    pipe = pc.home / "pipe"
    os.mkfifo(pipe)
    client, _ = await asyncio.gather(
        started(pc, kubeconfig=str(pipe)), asyncio.to_thread(pipe.write_text, json.dumps(pc.config()))
    )
    with pytest.raises(PlatformError, match="does not accept"):
        await pc.call(client)


async def test_a_rotated_refresh_token_is_kept_for_the_next_refresh(pc, monkeypatch):
    client = await started(pc, pc.config(user=pc.oidc()))
    monkeypatch.setattr(time, "time", lambda: 5e9)
    assert (await pc.call(client))["authorization"] == f"Bearer {id_token('refresh-1+')}"


async def test_a_refresh_shows_the_proxy_its_login(pc):
    pc.use(pc.config(user=pc.oidc(idp_issuer_url=f"https://cluster.invalid:{pc.issuer.port}")))
    pc.export(HTTPS_PROXY=pc.proxy.url.replace("://", "://me:p%40ss-word@"))

    await pc.call()

    login = f"Basic {b64('me:p@ss-word')}"
    assert set(pc.tunnels.values()) == {f"proxy cluster.invalid {login}", f"proxy 127.0.0.1 {login}"}


async def test_oidc_tokens_that_kubectl_stored_meanwhile_are_taken(pc):
    client = await started(pc, pc.config(user=pc.oidc(id_token=id_token("first"))))
    pc.use(pc.config(user=pc.oidc(id_token=id_token("second"))))
    assert (await pc.call(client))["authorization"] == f"Bearer {id_token('second')}"


async def test_persisting_leaves_the_tokens_of_a_login_made_meanwhile(pc, monkeypatch):
    refresh = oidc._refresh

    def while_somebody_logs_in(settings):
        pc.use(pc.config(user=pc.oidc(refresh_token="theirs")))
        return refresh(settings)

    monkeypatch.setattr(oidc, "_refresh", while_somebody_logs_in)
    pc.use(pc.config(user=pc.oidc()))

    await pc.call(persist_config=True)

    assert "refresh-token: theirs" in (pc.home / "0/config").read_text()


@pytest.mark.parametrize(("word", "is_written"), [("off", False), ("0", False), ("On", True), ("1", True)])
async def test_refreshed_tokens_are_written_to_the_users_file_only_if_asked(pc, word, is_written):
    config = pc.config(user=pc.oidc())
    pc.use(config | {"users": []}, json.dumps({"users": config["users"]}))
    pc.export(K8S_AUTH_PERSIST_CONFIG=word)
    file = pc.home / "1/config"
    file.chmod(0o640)

    await pc.call()

    stored = json.loads(file.read_text())["users"][0]["user"]["auth-provider"]["config"]
    assert stored["refresh-token"] == ("refresh-1+" if is_written else "refresh-1")
    assert (stored["idp-certificate-authority-data"], file.stat().st_mode & 0o777) == (b64(pc.authority.pem), 0o640)
