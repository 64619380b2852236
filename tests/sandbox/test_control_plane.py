"""What the shared sandbox holds, and the fixtures that other tests rely on."""

import os
from pathlib import Path

import httpx
import pytest
from ruamel.yaml import YAML
from support.kubeconfig import client_for


@pytest.fixture
def admin(sandbox):
    with client_for(os.environ["KUBECONFIG"]) as client:
        yield client


def test_the_kubeconfig_has_context_lab_and_namespace_vms(sandbox, admin):
    config = YAML(typ="safe").load(Path(sandbox.env["KUBECONFIG"]))
    assert config["current-context"] == "lab"
    assert config["contexts"][0]["context"]["namespace"] == "vms"
    assert admin.get("/api/v1/namespaces/vms").status_code == 200


def test_a_pod_can_be_created_in_a_new_namespace_at_once(kube):
    pod = kube.create("pods", {"metadata": {"name": "p"}, "spec": {"containers": [{"name": "c", "image": "i"}]}})
    assert pod["metadata"]["namespace"] == kube.namespace


def test_the_garbage_collector_runs(kube):
    owner = kube.create("configmaps", {"metadata": {"name": "owner"}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    kube.create("secrets", {"metadata": {"name": "owned", "ownerReferences": [reference]}})
    kube.delete("configmaps", "owner")
    kube.wait_until_gone("secrets", "owned")


def test_only_the_products_requests_in_the_namespace_are_counted(kube, new_kube, admin):
    kube.create("configmaps", {"metadata": {"name": "arranged"}})
    admin.post(new_kube().path("configmaps"), json={"metadata": {"name": "elsewhere"}})
    admin.get(kube.path("configmaps", "absent"))
    admin.post(kube.path("configmaps"), json={"metadata": {"name": "made"}})

    assert [(r.verb, r.name, r.code) for r in kube.requests()] == [("get", "absent", 404), ("create", "made", 201)]
    assert [request.name for request in kube.writes()] == ["made"]
    kube.forget_requests()
    assert kube.requests() == []


def test_a_service_account_may_do_only_what_its_rules_allow(kube):
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]
    with client_for(kube.service_account_kubeconfig(rules)) as client:
        client.get(kube.path("configmaps"))
        client.get(kube.path("secrets"))
    assert [(r.resource, r.code) for r in kube.requests()] == [("configmaps", 200), ("secrets", 403)]


def test_a_flow_in_this_process_is_recorded_by_the_sandboxs_server(api):
    from prefect import flow, runtime
    from prefect.settings import get_current_settings

    run_id = flow(name="sandbox-check")(lambda: runtime.flow_run.id)()

    recorded = api.run(run_id)
    assert recorded["state_type"] == "COMPLETED"
    assert get_current_settings().home != Path.home() / ".prefect"


def test_prefect_serves_its_ui_with_analytics_off(api):
    page = httpx.get(api.url.removesuffix("api"), follow_redirects=True, timeout=60)
    assert "<title>Prefect" in page.text
    assert api.call("GET", "/admin/settings")["server"]["analytics_enabled"] is False


def test_a_web_page_cannot_call_the_sandboxs_prefect(api):
    reply = httpx.post(f"{api.url}/deployments/count", json={}, headers={"Origin": "https://site.example"}, timeout=60)
    assert reply.status_code == 401


def test_the_image_server_has_every_image_but_the_missing_ones(images):
    assert httpx.get(images.url("any.img")).status_code == 200
    assert httpx.get(images.url("missing.img")).status_code == 404
    assert httpx.get(images.add("missing.img", b"found")).content == b"found"
