"""The forms, filled in and submitted in Chromium. `VMFLOW_SCREENSHOTS` names a directory for pictures of them."""

import json

import pytest
from playwright.sync_api import expect
from ruamel.yaml import YAML
from support.browser import V1, V2, chromium
from support.checkout import ROOT
from support.operating import serving
from support.standins import VMIS, VMS
from support.waiting import eventually

pytestmark = pytest.mark.ui

CLOUD_CONFIG = "#cloud-config\nusers:\n  - name: ops\n"
DISK = {"name": "data", "volume": {"containerDisk": {"image": "registry.example/own"}}}


@pytest.fixture(scope="module", autouse=True)
def serve(api, tmp_path_factory):
    with serving("kubevirt_vm", "kubevirt_pvc", directory=tmp_path_factory.mktemp("serve")):
        yield


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(params=[V1, V2])
def ui(request, browser, api):
    opened = request.param(browser, api)
    yield opened
    opened.page.close()


def defaults(api, flow):
    fields = api.deployment(flow)["parameter_openapi_schema"]["properties"]
    return {name: schema["default"] for name, schema in fields.items() if "default" in schema}


def test_a_form_changes_only_what_was_typed(ui, api, kube):
    spec = {"name": "db", "namespace": kube.namespace, "memory": "1Gi", "disks": [DISK]}
    assert api.ended(api.start("kubevirt-vm", spec=spec))["name"] == "Completed"
    before, guest = kube.get(VMS, "db")["spec"], kube.get(VMIS, "db")["metadata"]["uid"]

    ui.open_form("kubevirt-vm")
    expect(ui.page.get_by_text("Namespace (Optional)")).to_have_count(0)
    ui.field("Memory").fill("2Gi")
    ui.field("Namespace").fill(kube.namespace)
    ui.field("Name").fill("db")
    ui.photograph("vm-form")
    run = ui.submit()

    typed = {"name": "db", "namespace": kube.namespace, "memory": "2Gi"}
    assert run["parameters"] == defaults(api, "kubevirt-vm") | {"spec": typed}
    assert api.ended(run["id"])["name"] == "NotInEffect"
    # Now and then the V1 UI makes up a name of one word, which cannot be told from one that was typed.
    name = api.run(run["id"])["name"]
    assert name.startswith(f"apply kubevirt_vm {kube.namespace}/db") or name.isalnum()
    before["template"]["spec"]["domain"]["resources"]["requests"]["memory"] = "2Gi"
    assert (kube.get(VMS, "db")["spec"], kube.get(VMIS, "db")["metadata"]["uid"]) == (before, guest)


def test_choices_groups_and_cloud_config_arrive_as_they_were_given(ui, api, kube):
    ui.open_form("kubevirt-vm")
    ui.field("Name").fill("new")
    ui.field("Namespace").fill(kube.namespace)
    ui.field("Memory").fill("1Gi")
    ui.text_box("Cloud init NoCloud").fill(CLOUD_CONFIG)
    ui.choose("Headless", "yes")
    ui.choose("Running", "no")
    run = ui.submit()

    typed = {"memory": "1Gi", "cloud_init_nocloud": CLOUD_CONFIG, "headless": "yes", "running": "no"}
    assert run["parameters"]["spec"] == {"name": "new", "namespace": kube.namespace, **typed}
    assert api.ended(run["id"])["name"] == "Completed"
    guest = kube.get(VMS, "new")["spec"]["template"]["spec"]
    assert guest["volumes"][0]["cloudInitNoCloud"] == {"userData": CLOUD_CONFIG}
    assert (guest["domain"]["devices"]["autoattachGraphicsDevice"], kube.names(VMIS)) == (False, [])


def test_a_disk_and_an_interface_have_fields(ui, api, kube):
    ui.open_form("kubevirt-vm")
    ui.field("Name").fill("db")
    ui.field("Namespace").fill(kube.namespace)
    ui.field("Memory").fill("1Gi")
    disk = ui.add_item("Disks")
    disk("Name").fill("root")
    disk("Image").fill("registry.example/own")
    ui.photograph("disk-fields")
    ui.add_item("Interfaces")("Name").fill("default")
    ui.choose("Pod", "yes")
    ui.choose("Masquerade", "yes")
    ui.photograph("interface-fields")
    run = ui.submit()

    assert api.ended(run["id"])["name"] == "Completed", run["parameters"]
    guest = kube.get(VMS, "db")["spec"]["template"]["spec"]
    assert guest["volumes"] == [{"name": "root", "containerDisk": {"image": "registry.example/own"}}]
    assert (guest["networks"], guest["domain"]["devices"]["interfaces"][0]["masquerade"]) == (
        [{"name": "default", "pod": {}}],
        {},
    )


def test_a_block_takes_a_pasted_kubeconfig_and_a_form_names_it(ui, api, kube, images, tmp_path):
    ui.visit("/blocks/catalog/vmflow-kubernetes-credentials/create")
    ui.field("(Block )?Name").fill(kube.namespace)
    YAML().dump(json.loads(kube.kubeconfig().read_text()), tmp_path / "config")
    ui.field("Kubeconfig").fill((tmp_path / "config").read_text())
    ui.photograph("block-form")
    block = ui.submit(ui.save, "**/block_documents/")
    assert api.call("GET", f"/block_documents/{block['id']}")["data"]["kubeconfig"] == "********"

    ui.open_form("kubevirt-pvc")
    ui.field("Name").fill("disk")
    ui.field("Namespace").fill(kube.namespace)
    ui.field("Size").fill("2Gi")
    ui.open_group("CDI source")
    ui.field("URL").fill(images.url("disk.img"))
    ui.field("Connection").fill(kube.namespace)
    run = ui.submit()

    source = {"http": {"url": images.url("disk.img")}}
    assert run["parameters"]["spec"] == {
        "name": "disk",
        "namespace": kube.namespace,
        "size": "2Gi",
        "cdi_source": source,
    }
    assert api.ended(run["id"])["name"] == "Completed"
    assert images.url("disk.img") in kube.get("persistentvolumeclaims", "disk")["metadata"]["annotations"].values()


def test_a_published_form_waits_for_an_approval_whose_switch_is_in_sight(ui, api, kube, cli):
    example = ROOT / "deployments" / "examples" / "workstation.yaml"
    assert cli("deploy", example, "--var", f"namespace={kube.namespace}", "--require-approval").returncode == 0
    ui.open_form("pipeline", "workstation")
    ui.field("Owner").fill("ada")
    ui.choose("Size", "large")
    ui.photograph("published-form")
    run = ui.submit()
    assert run["parameters"] == {"vars": {"owner": "ada", "size": "large"}, "dry_run": False}

    eventually(lambda: api.has_asked(run["id"]), lambda: api.run(run["id"])["state"])
    ui.visit(f"/runs/flow-run/{run['id']}")
    ui.begin_to_resume()
    expect(ui.page.get_by_text("destroys, detaches and restarts nothing")).to_be_visible()
    switch = ui.page.get_by_role("switch").last
    expect(switch).to_be_in_viewport()
    assert kube.writes() == []
    switch.click()
    ui.photograph("approval")
    ui.submit(ui.resume, "**/resume")

    state = api.ended(run["id"])
    address = kube.get(VMIS, "ada")["status"]["interfaces"][0]["ipAddress"]
    assert f"VirtualMachine {kube.namespace}/ada: created, at {address}" in state["message"]
    assert kube.get(VMS, "ada")["spec"]["template"]["spec"]["domain"]["resources"]["requests"]["memory"] == "8Gi"
    assert (kube.names(VMS), kube.names("datavolumes")) == (["ada"], ["ada-root"])

    wanted = {"key": {"any_": ["vmflow-plan"]}, "flow_run_id": {"any_": [run["id"]]}}
    ui.visit(f"/artifacts/artifact/{api.call('POST', '/artifacts/filter', artifacts=wanted)[0]['id']}")
    expect(ui.page.locator(ui.diagram).get_by_text("vm: 1 to create")).to_be_visible()
    ui.photograph("plan")

    ui.open_form("pipeline", "workstation")
    ui.field("Owner").fill("ada")
    ui.field("Disk size").fill("30")
    run = ui.submit()
    assert "memory" not in (question := api.question(run["id"]))
    assert "30Gi" in question
    ui.visit(f"/runs/flow-run/{run['id']}")
    ui.begin_to_resume()
    expect(ui.page.get_by_role("link", name="Open the whole plan")).to_be_visible()
    ui.photograph("approval-of-a-change")
