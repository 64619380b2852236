"""What vmflow has beyond kubectl: options, variables and pasted kubeconfigs. No refusal shows a credential."""

import base64
import json
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from support.witnesses import b64

from vmflow.core.errors import InvalidInput, PlatformError
from vmflow.core.secrets import scrub

SECRET = "s3cret-MARKER"
FORMS = "kubectl config view --flatten --minify -o json`, or the file in base64"


def as_yaml(pc):
    return Path(pc.write("draft", pc.config(user={"token": SECRET}))).read_text()


def direct(pc, **options):
    return {"host": pc.dev.url, "api_key": "given", "ca_cert": pc.authority.pem, **options}


def script(pc, body, **fields):
    return {"kubeconfig": pc.config(user=pc.plugin(**{"command": "sh", "args": ["-c", body]} | fields))}


async def refusal(pc, options):
    with pytest.raises(PlatformError) as caught:
        await pc.call(**options)
    assert "MARKER" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@pytest.mark.parametrize(
    "form",
    [
        as_yaml,
        lambda pc: pc.config(user={"token": SECRET}),
        lambda pc: " " + json.dumps(pc.config(user={"token": SECRET}), indent=4).replace("\n", " "),
        lambda pc: b64(as_yaml(pc)),
        lambda pc: base64.encodebytes(as_yaml(pc).encode()).decode().replace("\n", " "),
        lambda pc: base64.b64encode(as_yaml(pc).encode("utf-16")).decode(),
        lambda pc: pc.write("my clusters/dev", as_yaml(pc)).replace(str(pc.home), "~"),
    ],
    ids=["YAML", "mapping", "pasted JSON", "base64", "pasted wrapped base64", "base64 of UTF-16", "path"],
)
async def test_each_form_of_a_kubeconfig_works_and_its_token_is_hidden_from_then_on(pc, form):
    assert (await pc.call(kubeconfig=form(pc)))["authorization"] == f"Bearer {SECRET}"
    assert SECRET not in scrub(SECRET)


@pytest.mark.parametrize(
    "mangled",
    [
        lambda pc: as_yaml(pc).replace("\n", " "),
        lambda pc: as_yaml(pc).replace("\n", " ") + "\n",
        lambda pc: as_yaml(pc).replace("\n", ""),
        lambda pc: as_yaml(pc).replace("\n", "\\n"),
        lambda pc: json.dumps(pc.config(user={"token": SECRET}))[:-9],
        lambda pc: "MARKER" + b64(as_yaml(pc)),
        lambda pc: SECRET,
    ],
    ids=["spaces", "spaces and an end", "joined", "escaped", "cut JSON", "spoilt base64", "a token"],
)
async def test_a_mangled_kubeconfig_is_not_quoted_and_the_forms_that_work_are_named(pc, mangled):
    assert FORMS in await refusal(pc, {"kubeconfig": mangled(pc)})


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        (lambda pc: {"kubeconfig": f"users:\n- user:\n    token: '{SECRET}\n"}, "is not valid YAML"),
        (lambda pc: {"kubeconfig": pc.config(user={"token": [SECRET]})}, "users[0].user.token: expected text"),
        (
            lambda pc: {"kubeconfig": pc.config(user=pc.certificate(pc.alice) | {"client-key-data": SECRET})},
            "expected base64",
        ),
        (lambda pc: {"kubeconfig": pc.config(user={"tokenFile": SECRET})}, "the file that tokenFile names"),
        (lambda pc: {"kubeconfig": pc.config(user=pc.oidc(id_token=SECRET))}, "is not a JWT"),
        (lambda pc: {"kubeconfig": pc.config(user=pc.oidc(refresh_token=SECRET, client_id="x"))}, "invalid_grant"),
        (lambda pc: {"kubeconfig": pc.config(proxy_url=f"ftp://{SECRET}@127.0.0.1")}, "proxy-url is not a valid URL"),
        (lambda pc: direct(pc, proxy=f"http://localhost:1/{SECRET}@127.0.0.1"), "proxy is not a valid URL"),
        (lambda pc: direct(pc, host=f"https://me:{SECRET}#@127.0.0.1"), "host is not a valid URL"),
        (lambda pc: direct(pc, api_key=f"{SECRET}\x01"), "control character"),
        (lambda pc: direct(pc, client_cert=pc.write("crt", pc.alice.pem), client_key=SECRET), "client-key names"),
        (lambda pc: script(pc, f"echo {SECRET}"), "failed to decode"),
        (lambda pc: script(pc, f"echo {SECRET}; echo got {SECRET} >&2; exit 3"), "status 3. Run it"),
        (lambda pc: script(pc, f"""echo '{{"token": "{SECRET}"}}'; echo {SECRET} >&2; exit 3"""), "status 3"),
        (lambda pc: script(pc, "echo $MY_KEY >&2; exit 3", env=[{"name": "MY_KEY", "value": SECRET}]), "status 3"),
        (lambda pc: script(pc, "", command=f"no-such-plugin --token {SECRET}"), "cannot run no-such-plugin"),
    ],
)
async def test_no_refusal_quotes_a_credential(pc, options, sentence, caplog):
    caplog.set_level("DEBUG")
    assert sentence in await refusal(pc, options(pc))
    assert "MARKER" not in caplog.text


async def test_a_proxy_that_refuses_is_named_without_its_login(pc, monkeypatch):
    monkeypatch.setattr("vmflow.kube.api.client._RETRY_SECONDS_AT_FIRST", 0)
    pc.refused.add(f"Basic {b64(f'MARKER:{SECRET}')}")
    message = await refusal(pc, direct(pc, proxy=pc.proxy.url.replace("://", f"://MARKER:{SECRET}@")))
    assert f"through the proxy 127.0.0.1:{pc.proxy.port}: 407" in message


async def test_the_host_is_named_without_its_login(pc):
    with_login = pc.dev.url.replace("://", f"://me:{SECRET}@")
    for options, context in (
        (direct(pc, host=with_login), None),
        ({"kubeconfig": pc.config(server=with_login)}, "dev"),
    ):
        login = await pc.client(**options).login()
        assert (login.host, login.context) == (pc.dev.url, context)
        assert SECRET not in repr(login)


async def test_a_pasted_authority_needs_no_line_breaks(pc):
    assert (await pc.call(**direct(pc, ca_cert=pc.authority.pem.replace("\n", " "))))["server"] == "dev"


async def test_options_override_what_the_kubeconfig_says(pc):
    user = pc.plugin() | {"as": "viewer", "as-groups": ["visitors"]}
    pc.use(pc.config(user=user, certificate_authority="gone", proxy_url=pc.tls_proxy.url))
    options = direct(pc, host=None, api_key="given\n", impersonate_user="intern", proxy=pc.proxy.url)

    seen = await pc.call(**options, proxy_headers={"proxy_basic_auth": "me:a:b"})

    assert (seen["authorization"], seen["proxy"]) == ("Bearer given", f"proxy 127.0.0.1 Basic {b64('me:a:b')}")
    assert (seen["impersonate-user"], seen["impersonate-group"], pc.plugin_saw()) == ("intern", "visitors", None)


async def test_a_host_takes_a_password_a_certificate_or_a_named_contexts_login(pc):
    pc.use(pc.config("lab"))
    bare = direct(pc, host=f"127.0.0.1:{pc.dev.port}", api_key=None)
    files = {"client_cert": pc.write("crt", pc.alice.pem), "client_key": pc.write("key", pc.alice.key)}

    assert (await pc.call(**bare, username="me", password="pass"))["authorization"] == f"Basic {b64('me:pass')}"
    assert (await pc.call(**bare, **files))["certificate"] == "alice"
    assert (await pc.call(**bare, client_cert=pc.write("both", pc.bob.pem + pc.bob.key)))["certificate"] == "bob"
    assert (await pc.call(**bare, context="lab"))["authorization"] == "Bearer lab-token"
    assert {request["server"] for request in pc.requests} == {"dev"}


async def test_a_host_with_a_token_goes_through_the_environments_proxy(pc):
    pc.export(HTTPS_PROXY=pc.proxy.url)
    seen = await pc.call(**direct(pc, host=f"https://cluster.invalid:{pc.dev.port}"))
    assert seen["proxy"] == "proxy cluster.invalid"


@pytest.mark.parametrize(
    ("host", "exempt", "is_direct"),
    [
        ("api.lab.invalid", "*", True),
        ("api.lab.invalid", "other.invalid, LAB.invalid", True),
        ("api.lab.invalid", ".lab.invalid", True),
        ("api.lab.invalid", "*.lab.invalid", True),
        ("api.lab.invalid", "api.lab.invalid:443", True),
        ("api.lab.invalid", "api.lab.invalid:6443,ab.invalid", False),
        ("192.0.2.7:6443", "192.0.2.0/24", True),
        ("192.0.2.7:6443", "192.0.2.7:6443", True),
        ("192.0.2.7:6443", "192.0.2.8,2001:db8::/32", False),
        ("[2001:db8::1]:6443", "2001:db8::1", True),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", True),
    ],
)
async def test_no_proxy_takes_domains_ports_and_ranges(pc, host, exempt, is_direct):
    """Logging in sends nothing, so these hosts are never called."""
    pc.export(HTTPS_PROXY=pc.proxy.url)
    by_option = await pc.client(**direct(pc, host=host, no_proxy=exempt)).login()
    pc.export(no_proxy=exempt)
    by_variable = await pc.client(**direct(pc, host=host)).login()
    for_the_option = await pc.client(**direct(pc, host=host, proxy=pc.proxy.url)).login()

    assert [login.proxy is None for login in (by_option, by_variable, for_the_option)] == [is_direct] * 3


async def test_a_boolean_variable_is_read_as_everywhere_else_or_refused(pc):
    pc.export(K8S_AUTH_VERIFY_SSL="off")
    assert (await pc.call(**direct(pc, ca_cert=None)))["server"] == "dev"
    pc.export(K8S_AUTH_VERIFY_SSL="maybe")
    with pytest.raises(InvalidInput, match="K8S_AUTH_VERIFY_SSL: expected true or false"):
        pc.client()
    assert (await pc.call(**direct(pc, validate_certs=True)))["server"] == "dev"


def test_each_library_is_imported_only_when_it_is_needed(pc, write_pipeline):
    connection = {"kubeconfig": pc.write("config", pc.config())}
    step = {"kubevirt_pvc": {"name": "a", "namespace": "vms", "size": "1Gi"}}
    file = write_pipeline({"connections": {"kubernetes": connection}, "steps": {"disk": step}})
    vmflow, libraries = Path(sys.executable).with_name("vmflow"), {"httpx", "kubernetes"}

    def imported(*command):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *command], capture_output=True, text=True, check=True
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    def imported_by_login(options):
        return imported(
            "-c", f"from vmflow.kube.auth.login import *; Endpoint(KubeConnection.parse({options})).log_in()"
        )

    assert libraries & (imported(vmflow, "--help") | imported(vmflow, "validate", file)) == set()
    assert libraries & imported_by_login(direct(pc)) == {"httpx"}
    with_kubeconfig = imported_by_login(connection)
    assert libraries <= with_kubeconfig
    generated = ("kubernetes.client.api.", "kubernetes.client.models.", "kubernetes.aio", "aiohttp")
    assert [name for name in with_kubeconfig if name.startswith(generated)] == []
