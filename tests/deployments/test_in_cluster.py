"""The worker's manifests, against the real API server, and a worker that runs as they say."""

import json
import os
import shutil
import subprocess

import httpx
import pytest
from ruamel.yaml import YAML
from support.checkout import ROOT
from support.operating import running
from support.waiting import eventually

from vmflow.cli import main
from vmflow.sandbox.binaries import find_program

pytestmark = pytest.mark.xdist_group("deployments")


def kubectl(*arguments):
    done = subprocess.run([find_program("kubectl"), *map(str, arguments)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.slow
def test_a_worker_with_the_pods_login_and_no_writable_home_runs_a_published_pipeline(
    sandbox, api, kube, tmp_path, write_pipeline, port
):
    manifests = shutil.copytree(ROOT / "deployments", tmp_path / "manifests")
    kustomization = manifests / "kustomization.yaml"
    kustomization.write_text(kustomization.read_text().replace('"vms"', json.dumps(kube.namespace)))
    kubectl("apply", "--validate=strict", "--kustomize", manifests)
    # Pods exist only if they meet the restricted standard that the namespace enforces.
    pods = eventually(lambda: json.loads(kubectl("get", "pods", "-n", "vmflow", "-o", "json"))["items"], "a pod")
    [container], account = pods[0]["spec"]["containers"], pods[0]["spec"]["serviceAccountName"]
    assert container["securityContext"]["readOnlyRootFilesystem"]

    # Only root could put these where a kubelet does, so the worker's processes are told of another place.
    mounted = tmp_path / "serviceaccount"
    mounted.mkdir()
    (mounted / "token").write_text(kubectl("create", "token", account, "-n", "vmflow").strip())
    shutil.copy(sandbox.cluster.certificate_authority, mounted / "ca.crt")
    (mounted / "sitecustomize.py").write_text(
        f"import pathlib, vmflow.kube.auth.login as login\nlogin.SERVICE_ACCOUNT = pathlib.Path({str(mounted)!r})"
    )
    server = httpx.URL(sandbox.cluster.server)
    env = {each["name"]: each["value"].replace("/tmp", str(tmp_path)) for each in container["env"]} | {
        "PATH": os.environ["PATH"],
        "HOME": "/proc/nobody",
        "PYTHONPATH": str(mounted),
        "KUBERNETES_SERVICE_HOST": server.host,
        "KUBERNETES_SERVICE_PORT": str(server.port),
        "PREFECT_API_URL": api.url,
        "PREFECT_API_AUTH_STRING": api.login,
        "PREFECT_WORKER_WEBSERVER_HOST": "127.0.0.1",
        "PREFECT_WORKER_WEBSERVER_PORT": str(port),
        "DO_NOT_TRACK": "1",
    }

    claim = {"name": "a", "namespace": "${{ vars.namespace }}", "size": "1Gi"}
    file = write_pipeline(
        {"name": kube.namespace, "inputs": {"namespace": {}}, "steps": {"a": {"kubevirt_pvc": claim}}}
    )
    assert main(["setup"]) == main(["deploy", str(file), "--pool", "vmflow"]) == 0
    run = api.start(f"pipeline/{kube.namespace}", vars={"namespace": kube.namespace})
    with running(*container["args"], directory=tmp_path, ready="started", env=env):
        state = api.ended(run)
        assert state["name"] == "Completed", state["message"]
        health = f"http://127.0.0.1:{port}{container['livenessProbe']['httpGet']['path']}"
        assert httpx.get(health, trust_env=False).is_success
    assert kube.names("persistentvolumeclaims") == ["a"]


def test_the_manifests_suit_openshift():
    assert "runAsUser" not in (ROOT / "deployments/worker/deployment.yaml").read_text()
    rules = YAML().load(ROOT / "deployments/rbac/apply.yaml")["rules"]
    assert "delete" in {verb for rule in rules if "secrets" in rule["resources"] for verb in rule["verbs"]}
