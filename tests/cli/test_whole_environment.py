"""The example of a whole environment, through its life, by the commands."""

import asyncio
import json
import shlex
import uuid
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pytest
from support.objects import config_map, k8s, secret, vm
from support.safety import pipeline_of

from vmflow.cli import main
from vmflow.operations.expire import ExpiryRun

EXAMPLE = str(files("vmflow.deployments") / "examples" / "environment.yaml")
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 admin"


@pytest.fixture
def vmflow(sandbox, capsys):
    """Runs a command in this process. Gives its standard output, and keeps its standard error as `said`."""

    async def run(*arguments, status=0):
        found = await asyncio.to_thread(main, list(map(str, arguments)))
        output, run.said = capsys.readouterr()
        assert found == status, output + run.said
        return json.loads(output) if "--json" in arguments else output

    return run


def actions(result):
    return {key: step["action"] for key, step in result["steps"].items() if step["status"] == "changed"}


async def test_from_an_empty_cluster_to_its_expiry(vmflow, kube, tmp_path, monkeypatch):
    monkeypatch.setenv("VMFLOW_SECRET_SSH_KEY", KEY)
    env = uuid.uuid4().hex[:8]
    ns, saved, given = f"shop-{env}", tmp_path / "plan.json", (EXAMPLE, f"--var=env={env}")

    plan = await vmflow("plan", *given, "--out", saved, "--json")
    assert list(actions(plan).values()) == ["create"] * 9
    assert "AAAAC3" not in saved.read_text()
    assert actions(await vmflow("apply", *given, "--plan", saved, "--json")) == actions(plan)
    assert not (await vmflow("apply", *given, "--json"))["changed"]
    assert [line["ready"] for line in (await vmflow("status", *given, "--json"))["objects"]] == [True] * 9

    fewer = (*given, "--var=count=1")
    assert f"orphans: VirtualMachine {ns}/web-2, VirtualMachine {ns}/web-3" in await vmflow("plan", *fewer)
    assert (await vmflow("status", *fewer)).count("(orphan)") == 2
    await vmflow("drift", *fewer, "--exit-code", status=3)
    assert "Drifted" in vmflow.said
    await vmflow("plan", *fewer, "--prune", "--out", saved)

    renamed = (*fewer, "--var=web=front")
    await vmflow("apply", *renamed, "--prune", "--plan", saved, status=1)
    assert len((await vmflow("plan", *renamed, "--json"))["orphans"]) == 3
    pruned = await vmflow("apply", *renamed, "--prune", "--json")
    assert (list(actions(pruned).values()), pruned["orphans"]) == (["create", "delete", "delete", "delete"], [])
    listing = await vmflow("status", "--namespace", ns)
    assert (f"DataVolume {ns}/web-3" in listing, f"VirtualMachine {ns}/web-3" in listing) == (True, False)

    (tmp_path / "export.yaml").write_text(await vmflow("export", "--namespace", ns, "--secrets-file", tmp_path / "env"))
    assert (vmflow.said, (tmp_path / "env").stat().st_mode & 0o077) == ("", 0)
    for assignment in shlex.split((tmp_path / "env").read_text())[1::2]:
        monkeypatch.setenv(*assignment.split("=", 1))
    await vmflow("apply", tmp_path / "export.yaml", "--adopt")
    await vmflow("plan", tmp_path / "export.yaml", "--exit-code")

    expire = ("expire", "--namespace", ns, "--account", "demo", "--allow-data-loss", "--json")
    assert actions(await vmflow(*expire)) == {}
    monkeypatch.setattr(ExpiryRun, "now", lambda _: datetime.now(UTC) + timedelta(hours=73))
    assert f"{ns}[VM demo/demo/{ns}-db]" in actions(await vmflow(*expire))
    assert kube.get("namespaces", ns) is None


async def test_a_saved_plan_applies_only_while_nothing_has_changed(
    vmflow, kube, proxy, write_pipeline, tmp_path, monkeypatch
):
    steps = {"map": k8s(config_map("m", a="2")), "login": k8s(secret("s", word="${{ secrets.WORD }}"))}
    file, saved = write_pipeline(pipeline_of(kube.namespace, **steps)), tmp_path / "plan.json"
    kube.create("configmaps", config_map("m", a="1"))
    monkeypatch.setenv("VMFLOW_SECRET_WORD", "reviewed")
    await vmflow("plan", file, "--out", saved)

    async def refused(said):
        assert said in await vmflow("apply", file, "--plan", saved, status=1)
        assert kube.writes() == []

    monkeypatch.setenv("VMFLOW_SECRET_WORD", "swapped")
    await refused("a secret, or an option that the plan does not show, has changed")
    monkeypatch.setenv("VMFLOW_SECRET_WORD", "reviewed")
    with monkeypatch.context() as patch:
        patch.setenv("KUBECONFIG", str(proxy.kubeconfig))
        await refused("a connection leads elsewhere")
    kube.delete("configmaps", "m")
    kube.create("configmaps", config_map("m", a="1"))
    await refused("the plan for map has changed since it was saved")

    await vmflow("plan", file, "--out", saved)
    await vmflow("apply", file, "--plan", saved)
    assert kube.get("configmaps", "m")["data"] == {"a": "2"}


async def test_an_orphan_of_a_kind_that_the_file_no_longer_has_is_still_found(vmflow, namespace, write_pipeline):
    claim = {"kubevirt_pvc": {"name": "a", "size": "1Gi"}}
    await vmflow("apply", write_pipeline(pipeline_of(namespace, claim=claim, map=k8s(config_map("old")))), "--direct")
    file = write_pipeline(pipeline_of(namespace, claim=claim))
    assert (await vmflow("status", file)).count("(orphan)") == 1
    await vmflow("drift", file, "--exit-code", status=3)
    assert f"orphans: ConfigMap {namespace}/old" in await vmflow("plan", file)


async def test_a_slip_of_the_hand_costs_no_file(vmflow, namespace, write_pipeline):
    file = write_pipeline(pipeline_of(namespace, map=k8s(config_map("m"))))
    before = file.read_text()
    await vmflow("plan", file, "--out", file, status=2)
    await vmflow("apply", file, "--plan", file, status=2)
    assert "expected a file that `vmflow plan --out`" in vmflow.said
    await vmflow("apply", file, "--direct")
    await vmflow("export", "--namespace", namespace, "--secrets-file", file, status=2)
    assert file.read_text() == before


async def test_a_comment_for_a_pull_request_has_the_changes_and_pings_nobody(vmflow, kube, write_pipeline):
    kube.create("configmaps", config_map("same", a="1"))
    steps = {"same": k8s(config_map("same", a="1")), "new": k8s(config_map("new", a="@team | <b>"))}
    comment = await vmflow("plan", write_pipeline(pipeline_of(kube.namespace, **steps)), "--format", "markdown")
    assert ("1 unchanged, 1 to create" in comment, "**same**" in comment) == (True, False)
    assert r"\@team \| \<b\>" in comment


async def test_office_hours_from_a_terminal(vmflow, kube, write_pipeline):
    await vmflow("apply", write_pipeline(pipeline_of(kube.namespace, it=vm("a", labels={"env": "dev"}))), "--direct")
    where = ("--namespace", kube.namespace, "--selector", "env=dev")
    assert "1 to update" in await vmflow("power", "stop", *where, "--dry-run")
    assert kube.names("virtualmachineinstances") == ["a"]
    await vmflow("power", "stop", *where)
    assert kube.names("virtualmachineinstances") == []
