"""The guides, each from top to bottom. The tests of Ansible, DECORT and the deployments follow the pages on those."""

import json
import shutil
import uuid
from pathlib import Path

import pytest
from support.checkout import ROOT
from support.guests import PRIVATE_KEY
from support.manual import example, examples
from support.runs import apply_document


@pytest.mark.parametrize("page", ["disks.md", "virtual-machines.md"])
def test_the_files_and_commands_work_in_their_order(page, reader, namespace):
    reader.own = {r"\bvms\b": namespace, "^name: ": f"name: {namespace}-", "node-7": "sandbox-2"}
    Path("ubuntu.qcow2").write_bytes(b"data" * 1000)
    for text in examples(page, "yaml"):
        reader.save(text)
    assert reader.type("".join(examples(page, "sh")), "--direct")


async def test_the_pipelines_of_the_guide_to_guests_end_inside_their_guests(namespace, monkeypatch):
    monkeypatch.setenv("VMFLOW_SECRET_OPS_KEY", PRIVATE_KEY)
    for text in examples("guests.md", "yaml"):
        result = await apply_document(text.replace("namespace: vms", f"namespace: {namespace}"))
        assert [*result.steps.values()][-1].outputs["exit_code"] == 0, result.steps


@pytest.mark.slow
def test_an_image_is_baked(reader, kube):
    reader.own = {r"\bvms\b": kube.namespace}
    for script in ("install.sh", "smoke.sh"):
        reader.save("true", script)
    reader.type(example("guests.md", "sh", "vmflow bake"))
    assert kube.names("datavolumes") == [kube.get("datasources", "web-image")["spec"]["source"]["pvc"]["name"]]


@pytest.mark.slow
def test_a_whole_environment(reader, kube):
    env = uuid.uuid4().hex[:8]
    place = f"--namespace shop-{env}"
    reader.own = {r"\bdev\b": env, r"\bvms\b": kube.namespace, "--all-namespaces": place}
    shutil.copy(ROOT / "deployments" / "examples" / "environment.yaml", ".")
    reader.save(example("environments.md", "yaml", "site.yaml"))
    reader.type("".join(examples("environments.md", "sh")))

    assert kube.get("configmaps", "settings")["data"] == {"colour": "blue"}
    assert "1 to create" in Path("comment.md").read_text()
    objects = json.loads(reader.type(f"vmflow status {place} --json"))["objects"]
    assert {each["ready"] for each in objects} == {True}
    assert "Plan for shop: " in reader.type("vmflow plan shop.yaml --exit-code")
