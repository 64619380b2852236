"""Reaching the cluster: each way to log in, and one plain sentence when it cannot be done."""

import base64
import json
import socket
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.runs import apply_document, apply_step

from vmflow.blocks import KubernetesCredentials
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.flowrun.vault import PrefectVault
from vmflow.kube.auth import login
from vmflow.pipeline.load import load_pipeline
from vmflow.sandbox.faults import Reply
from vmflow.sandbox.proxy import Proxy


@pytest.fixture
def config(kube):
    return YAML(typ="safe").load(kube.kubeconfig())


@pytest.fixture
def token(config):
    return config["users"][0]["user"]["token"]


@pytest.fixture
def claim(kube):
    return {"name": "disk", "namespace": kube.namespace, "size": "1Gi", "wait": False}


def with_plugin(config, tmp_path, script):
    """A kubeconfig whose user is an exec plugin. The script sees `calls`, and prints through `answer(token)`."""
    plugin = tmp_path / "plugin.py"
    plugin.write_text(
        "import json, pathlib, sys\n"
        "log = pathlib.Path(__file__).with_name('calls')\n"
        "with log.open('a') as file: file.write('x')\n"
        "calls = len(log.read_text())\n"
        "def answer(token): print(json.dumps({'apiVersion': 'client.authentication.k8s.io/v1',"
        " 'kind': 'ExecCredential', 'status': {'token': token}}))\n" + script
    )
    command = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": [str(plugin)]}
    config["users"][0]["user"] = {"exec": command}
    path = tmp_path / "kubeconfig"
    path.write_text(json.dumps(config))
    return {"kubeconfig": str(path)}


async def test_a_host_with_a_token_and_a_private_ca(kube, token, claim, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "/no/such/file")
    connection = {"host": kube.cluster.server, "api_key": token}
    authority = Path(kube.cluster.certificate_authority)

    assert "is not trusted" in (await apply_step("kubevirt_pvc", claim, connection)).error
    for trust in ({"ssl_ca_cert": str(authority)}, {"ca_cert": authority.read_text()}, {"verify_ssl": "no"}):
        assert (await apply_step("kubevirt_pvc", claim, connection | trust)).error is None


async def test_the_ansible_variables_work_and_an_option_beats_them(kube, token, claim, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "/no/such/file")
    for name, value in {"HOST": kube.cluster.server, "API_KEY": token, "VERIFY_SSL": "False"}.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", value)

    assert (await apply_step("kubevirt_pvc", claim)).error is None
    assert "does not accept" in (await apply_step("kubevirt_pvc", claim, {"api_key": "wrong-token"})).error


async def test_a_kubeconfig_as_a_mapping_with_a_context(config, claim):
    assert (await apply_step("kubevirt_pvc", claim, {"kubeconfig": config, "context": "lab"})).error is None
    assert "prod" in (await apply_step("kubevirt_pvc", claim, {"kubeconfig": config, "context": "prod"})).error


async def test_a_pod_uses_its_service_account(kube, token, claim, monkeypatch, tmp_path):
    (tmp_path / "token").write_text(token)
    (tmp_path / "ca.crt").symlink_to(kube.cluster.certificate_authority)
    monkeypatch.setattr(login, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", kube.cluster.server.rpartition(":")[2])

    assert (await apply_step("kubevirt_pvc", claim)).status == "changed"


async def test_an_expired_token_is_renewed_once_for_all_parallel_steps(kube, config, token, tmp_path):
    connection = with_plugin(config, tmp_path, f"answer('expired-token' if calls == 1 else {token!r})")
    spec = {"name": "disk-${{ item }}", "namespace": kube.namespace, "size": "1Gi"}
    no_set = {"name": "none", "namespace": kube.namespace, "state": "absent"}
    steps = {"disk": {"count": 5, "kubevirt_pvc": spec}, "set": {"kubevirt_rs": no_set}}

    result = await apply_document({"connections": {"kubernetes": connection}, "steps": steps})

    assert result.ok
    assert (tmp_path / "calls").read_text() == "xx"


async def test_a_failing_credential_plugin_is_named(config, claim, tmp_path):
    step = await apply_step("kubevirt_pvc", claim, with_plugin(config, tmp_path, "sys.exit('please log in first')"))
    assert "credential plugin failed" in step.error
    assert "please log in first" in step.error


@pytest.mark.parametrize("from_variables", [False, True])
async def test_the_environments_credentials_go_to_no_other_host(kube, token, claim, monkeypatch, from_variables):
    if from_variables:
        monkeypatch.setenv("K8S_AUTH_HOST", kube.cluster.server)
        monkeypatch.setenv("K8S_AUTH_API_KEY", token)
    with Proxy(kube.cluster.server, kube.cluster.certificate_authority) as elsewhere:
        step = await apply_step("kubevirt_pvc", claim, {"host": elsewhere.url})

    assert "no credentials of its own" in step.error
    assert elsewhere.requests == []


async def test_impersonation_and_a_denial(claim):
    step = await apply_step("kubevirt_pvc", claim, {"impersonate_user": "intern", "impersonate_groups": ["visitors"]})
    assert step.error.startswith("the cluster denied the request: ")
    assert 'User "intern" cannot list resource "persistentvolumeclaims"' in step.error


async def test_a_kubeconfigs_impersonation_limits_the_run(config, claim):
    config["users"][0]["user"] |= {"as": "viewer", "as-uid": "7", "as-user-extra": {"acme.io/team": ["a"]}}
    assert 'User "viewer" cannot' in (await apply_step("kubevirt_pvc", claim, {"kubeconfig": config})).error


async def test_a_kubeconfig_pasted_into_a_block(config, token, claim, tmp_path):
    YAML().dump(config, tmp_path / "config")
    text = (tmp_path / "config").read_text()

    async def plan_with(pasted):
        await KubernetesCredentials(kubeconfig=pasted.replace("\n", " ")).asave(claim["namespace"], overwrite=True)
        document = {
            "connections": {"kubernetes": {"block": claim["namespace"]}},
            "steps": {"a": {"kubevirt_pvc": claim}},
        }
        async with Sessions(PrefectVault()) as sessions, Run(load_pipeline(document), sessions=sessions) as run:
            return await run.plan()

    assert (await plan_with(json.dumps(config, indent=4))).ok
    assert (await plan_with(base64.encodebytes(text.encode()).decode())).ok
    refused = (await plan_with(text)).to_json()
    assert "lost its line breaks" in refused
    assert token not in refused


@pytest.mark.parametrize(("name", "sentence"), [("", "is a directory"), ("config", "is malformed")])
async def test_an_unusable_kubeconfig_is_named(tmp_path, name, sentence):
    (tmp_path / "config").write_text("clusters:\n\t- lab\n")
    spec = {"name": "a", "namespace": "vms", "size": "1Gi"}

    step = await apply_step("kubevirt_pvc", spec, {"kubeconfig": str(tmp_path / name)})

    assert f"{tmp_path / name} {sentence}" in step.error


async def test_an_unreachable_cluster(claim):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"https://127.0.0.1:{unused.getsockname()[1]}"
        step = await apply_step("kubevirt_pvc", claim, {"host": host, "api_key": "some-token"})
    assert step.error == f"cannot reach the Kubernetes API server at {host}: connection refused"


@pytest.mark.parametrize(
    ("kind", "options", "sentence"),
    [
        ("kubevirt_rs", {}, "VirtualMachineInstanceReplicaSet in kubevirt.io/v1; is KubeVirt installed?"),
        ("kubevirt_dv", {}, "DataVolume in cdi.kubevirt.io/v1beta1; is CDI installed?"),
        ("kubevirt_pvc", {"cdi_source": {"blank": True}}, "DataVolume in cdi.kubevirt.io/v1beta1; is CDI installed?"),
    ],
)
async def test_missing_crds(kube, proxy, kind, options, sentence):
    proxy.inject(Reply(404, "404 page not found"), path="kubevirt.io", times=None)
    spec = {"name": "a", "namespace": kube.namespace, **options}

    step = await apply_step(kind, spec, {"kubeconfig": str(proxy.kubeconfig)})

    assert step.error == f"the cluster does not serve {sentence}"
