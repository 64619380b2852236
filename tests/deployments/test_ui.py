"""The forms, filled in and submitted in Chromium."""

import shutil
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

from vmflow.deployments.catalogue import catalogue

pytestmark = [pytest.mark.ui, pytest.mark.usefixtures("serve")]


@pytest.fixture(scope="module")
def page(api):
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        # Neither the page nor the browser itself may reach beyond loopback.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        page = playwright.chromium.launch(executable_path=chromium, args=arguments).new_page()
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page


def open_form(page, api, flow):
    page.goto(f"{api.url.removesuffix('/api')}/v2/deployments/deployment/{api.deployment(flow)['id']}/run")
    expect(page.get_by_text("Callback URL")).to_be_visible()


def submit(page):
    with page.expect_response("**/create_flow_run") as reply:
        page.get_by_role("button", name="Submit").click()
    assert reply.value.ok, reply.value.text()
    return reply.value.json()


def field(page, title):
    return page.get_by_label(title, exact=True).or_(page.get_by_label(f"{title} (Optional)", exact=True)).first


def choose(page, title, choice):
    button = page.get_by_label(f"Select {title}", exact=True)
    button.click()
    page.get_by_role("option", name=choice, exact=True).click()
    # The list fades out and then hands the focus back, which would close a list that was opened meanwhile.
    expect(page.get_by_role("option")).to_have_count(0)
    expect(button).to_be_focused()


def open_group(page, title):
    label = page.get_by_text(f"{title} (Optional)", exact=True)
    label.locator("xpath=following::*[@role='tab' and .='Set'][1]").click()


def test_a_filled_in_form_makes_the_disk(page, api, kube, images, tmp_path):
    open_form(page, api, "kubevirt-pvc")
    field(page, "Name").fill("from-the-form")
    field(page, "Namespace").fill(kube.namespace)
    field(page, "Size").fill("2Gi")
    choose(page, "Volume mode", "Block")
    choose(page, "Bind immediately", "Yes")
    open_group(page, "CDI source")
    open_group(page, "HTTP")
    field(page, "URL").fill(images.url("disk.img"))
    page.screenshot(path=tmp_path / "form.png")
    run = submit(page)

    assert run["parameters"]["spec"] == {
        "name": "from-the-form",
        "namespace": kube.namespace,
        "size": "2Gi",
        "volume_mode": "Block",
        "bind_immediately": True,
        "cdi_source": {"http": {"url": images.url("disk.img")}},
    }
    assert api.ended(run["id"])["name"] == "Completed"
    claim = kube.get("persistentvolumeclaims", "from-the-form")
    assert (claim["spec"]["volumeMode"], claim["status"]["capacity"]["storage"]) == ("Block", "2Gi")
    assert images.url("disk.img") in claim["metadata"]["annotations"].values()


@pytest.fixture
def nobody_serving(serve):
    serve.send_signal(signal.SIGSTOP)
    yield
    serve.send_signal(signal.SIGCONT)


@pytest.mark.usefixtures("nobody_serving")
@pytest.mark.parametrize("entry", catalogue(), ids=lambda entry: entry.flow)
def test_an_untouched_form_sends_the_example_and_nothing_else(page, api, entry):
    flow = entry.flow.replace("_", "-")
    deployment = api.deployment(flow)
    open_form(page, api, flow)
    required = {"power": {"action": "stop"}, "evacuate": {"node": "sandbox"}}.get(flow, {})
    if flow == "power":
        choose(page, "Action", "stop")
    if flow == "evacuate":
        field(page, "Node").fill("sandbox")
    run = submit(page)
    api.call("DELETE", f"/flow_runs/{run['id']}")

    fields = deployment["parameter_openapi_schema"]["properties"]
    defaults = {name: schema["default"] for name, schema in fields.items() if "default" in schema}
    assert run["parameters"] == defaults | entry.example | required
