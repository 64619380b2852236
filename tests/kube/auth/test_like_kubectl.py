"""The real kubectl and vmflow each send a request with the same kubeconfig, and the server must see the same."""

import pytest
from support.kubeconfig_cases import CASES, REFUSED

from vmflow.core.errors import PlatformError
from vmflow.sandbox.binaries import find_program


@pytest.fixture(scope="session")
def kubectl():
    return find_program("kubectl")


def seen_of_kubectl(pc, kubectl, context=None):
    """None if it refuses, or finds no server and turns to its default one."""
    # `get --raw` would drop the path of the server's URL.
    done = pc.kubectl(kubectl, "version", "--request-timeout=20s", *([f"--context={context}"] if context else []))
    requests = [request for request in pc.requests if request["server"] != "fallback"]
    # The build that comes with gcloud first sends a request of its own, to choose a version.
    return requests[-1] if requests and done.returncode == 0 else None


@pytest.mark.parametrize("name", CASES)
async def test_a_kubeconfig_means_what_it_means_to_kubectl(kubectl, pc, name):
    arrange, context, expected = CASES[name]
    arrange(pc)
    # vmflow goes first, because kubectl writes refreshed tokens to the file.
    try:
        ours, refusal = await pc.call(context=context), ""
    except PlatformError as error:
        ours, refusal = None, str(error)
        assert pc.requests == []
    our_plugin = pc.plugin_saw()
    pc.forget()

    theirs = seen_of_kubectl(pc, kubectl, context)

    assert ours == theirs, refusal
    assert our_plugin == pc.plugin_saw()
    if isinstance(expected, str):
        assert expected in refusal
    else:
        assert ours, refusal
        assert {key: ours.get(key) for key in expected} == expected


@pytest.mark.parametrize("name", REFUSED)
async def test_what_only_kubectl_can_use_is_refused_before_any_request(kubectl, pc, name):
    arrange, sentence = REFUSED[name]
    arrange(pc)

    with pytest.raises(PlatformError, match=sentence):
        await pc.call()

    assert (pc.requests, pc.spent_refresh_tokens) == ([], [])
    assert seen_of_kubectl(pc, kubectl)["server"] == "dev"


async def test_unlike_kubectl_a_plugin_need_not_state_its_interactive_mode(kubectl, pc):
    pc.use(pc.config(user=pc.plugin(interactiveMode=None)))
    assert seen_of_kubectl(pc, kubectl) is None
    assert (await pc.call())["authorization"] == "Bearer plugin-token"


async def test_unlike_kubectl_a_token_is_sent_over_plain_http_within_this_machine(kubectl, pc):
    pc.use(pc.config("plain"))
    assert "authorization" not in seen_of_kubectl(pc, kubectl)
    assert (await pc.call())["authorization"] == "Bearer plain-token"


async def test_neither_sends_a_token_over_plain_http_to_another_machine(kubectl, pc, caplog):
    pc.use(pc.config(server="http://cluster.invalid", user={"token": "dev-token", "as": "viewer"}))
    pc.export(HTTP_PROXY=pc.plain.url)

    theirs, ours = seen_of_kubectl(pc, kubectl), await pc.call()

    assert ours == theirs
    assert (ours["host"], ours["impersonate-user"], ours.get("authorization")) == ("cluster.invalid", "viewer", None)
    assert "credentials are not sent" in caplog.text


async def test_kubectl_goes_on_with_the_tokens_that_vmflow_persisted(kubectl, pc):
    pc.use(pc.config(user=pc.oidc(), tls_server_name="localhost"), pc.config("lab"))

    ours = await pc.call(persist_config=True)

    assert seen_of_kubectl(pc, kubectl) == ours
    assert pc.spent_refresh_tokens == ["refresh-1"]
