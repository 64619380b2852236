"""A field is hidden for where its value came from, and hiding changes no data."""

import base64
import json
import uuid

import pytest
from support.disk_world import World, vm
from support.objects import config_map, deployment, k8s, secret
from support.standins import VMS

from vmflow.errors import InvalidInput


def test_a_plan_never_shows_the_value_that_a_secret_s_field_has_now(kube, cli, write_pipeline, tmp_path):
    def pipeline(value):
        step = k8s(deployment("api", env=[{"name": "SETTING", "value": value}]), wait=False)
        return write_pipeline(World(kube).document({"api": step}))

    file, saved = pipeline("${{ secrets.PW }}"), tmp_path / "plan.json"
    assert cli("apply", file, "--direct", env={"VMFLOW_SECRET_PW": "the-live-one"}).returncode == 0
    for each in (file, pipeline("no secret any more")):
        plan = cli("plan", each, "--format", "markdown", "--out", saved, env={"VMFLOW_SECRET_PW": "the-next-one"})
        assert "hidden" in plan.stdout
        assert [word for word in ("the-live", "the-next") if word in plan.stdout + saved.read_text()] == []


async def test_an_output_that_resembles_a_secret_is_passed_on_as_it_is(kube):
    user = f"postgres{uuid.uuid4().hex[:6]}"
    await World(kube).make(
        login=k8s(secret("login", username=user)),
        db={"needs": ["login"], **vm("db", hostname=f"{user}-1", run_strategy="Halted")},
        config=k8s(config_map("config", host="${{ steps.db.outputs.object.spec.template.spec.hostname }}")),
    )
    assert kube.get("configmaps", "config")["data"] == {"host": f"{user}-1"}


async def test_a_mask_is_never_applied(kube):
    with pytest.raises(InvalidInput, match=r"\(hidden\)"):
        await World(kube).one(vm("db", cloud_init_nocloud={"userData": "(hidden)"}))


@pytest.mark.parametrize("line", ["password: correct-horse", "runcmd: [join ${{ secrets.JOIN }}]"])
async def test_cloud_init_that_holds_a_secret_goes_into_a_secret(kube, monkeypatch, line):
    monkeypatch.setenv("VMFLOW_SECRET_JOIN", "correct-horse")
    world, step = World(kube), vm("db", cloud_init_nocloud={"userData": f"#cloud-config\n{line}\n"})
    await world.make(db=step)

    (stored,) = [each for each in kube.list("secrets") if each["metadata"]["name"].startswith("db-")]
    assert "correct-horse" not in json.dumps(kube.get(VMS, "db"))
    assert b"correct-horse" in base64.b64decode(stored["data"]["userdata"])
    assert ((await world.one(step)).status, world.writes()) == ("unchanged", [])
