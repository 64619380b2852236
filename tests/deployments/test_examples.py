"""The example pipelines, from an empty namespace or account and back."""

import asyncio
import json
from importlib.resources import files

import pytest
from support.runs import plan_document
from support.standins import CDI, CLAIMS, SETS, VMIS, VMS

from vmflow.cli import main
from vmflow.flows import destroy_pipeline, run_pipeline

on_both_classes = pytest.mark.parametrize("storage_class", ["standard", pytest.param("local", marks=pytest.mark.slow)])


def example(name):
    return str(files("vmflow.deployments") / "examples" / f"{name}.yaml")


def actions(result):
    return {key: step.action for key, step in result.steps.items() if step.action != "none"}


@on_both_classes
async def test_the_shop_is_planned_applied_changed_and_destroyed(kube, storage_class):
    shop = example("shop")
    given = {"namespace": kube.namespace, "prefix": kube.namespace, "storage_class": storage_class}
    disks = ["base-image", "worker-billing", "worker-orders", "worker-search"]

    plan = await run_pipeline(shop, given, dry_run=True)
    assert list(actions(plan).values()) == ["create"] * 7
    assert plan.steps["database"].model_dump()["changes"][-1]["to"] == "(known after apply)"
    assert kube.writes() == []

    applied = await run_pipeline(shop, given)
    assert actions(applied) == actions(plan)
    assert kube.get(CLAIMS, "base-image")["metadata"]["annotations"][f"{CDI}pod.phase"] == "Succeeded"
    assert applied.steps["database"].outputs["private_ips"][0] in json.dumps(kube.get(SETS, "web"))
    assert bool(applied.steps["worker-disk[orders]"].pending) == (storage_class == "local")

    kube.forget_requests()
    assert not (await run_pipeline(shop, given, dry_run=True)).changed
    assert not (await run_pipeline(shop, given)).changed
    assert kube.writes() == []

    assert actions(await run_pipeline(shop, {**given, "replicas": 1})) == {"web": "update"}
    assert len(kube.list(VMIS)) == 1

    gentle = await destroy_pipeline(shop, given)
    assert actions(gentle) == {"web": "delete", "database": "delete"}
    assert "base-image is kept" in gentle.steps["base-image"].notes[0]
    assert (kube.names(CLAIMS), kube.names(VMIS)) == (disks, [])

    thorough = await destroy_pipeline(shop, given, allow_data_loss=True)
    assert thorough.steps["base-image"].loses_data
    assert kube.names(CLAIMS) == []
    assert set(actions(await run_pipeline(shop, given, dry_run=True)).values()) == {"create"}


@on_both_classes
async def test_a_preview_environment_is_built_listed_and_destroyed(kube, storage_class, capsys):
    given = {"namespace": kube.namespace, "storage_class": storage_class, "pr": kube.namespace}
    prefix = f"pr-{kube.namespace}"

    result = await run_pipeline(example("preview"), given)

    assert {volume["status"]["phase"] for volume in kube.list("datavolumes")} == {"Succeeded"}
    assert {(step.outputs["phase"], *step.notes) for key, step in result.steps.items() if "disk" in key} == {
        ("Succeeded",)
    }
    assert not (await plan_document(example("preview"), vars=given)).changed

    arguments = [f"--var={name}={value}" for name, value in given.items()]
    assert await asyncio.to_thread(main, ["inventory", example("preview"), *arguments]) == 0
    groups = json.loads(capsys.readouterr().out)["all"]["children"]
    assert {group: sorted(members["hosts"]) for group, members in groups.items()} == {
        "db": [f"{prefix}-db"],
        "app": [f"{prefix}-api", f"{prefix}-frontend"],
    }
    assert groups["db"]["hosts"][f"{prefix}-db"] == {"ansible_host": result.steps["db"].outputs["addresses"][0]}

    await destroy_pipeline(example("preview"), given, allow_data_loss=True)
    assert kube.names(VMS) == kube.names(VMIS) == kube.names(CLAIMS) == []


async def test_a_tenant_is_built_in_an_empty_account_and_destroyed(namespace):
    given = {"tenant": namespace}

    built = await run_pipeline(example("tenant"), given)
    assert built.steps["worker[2]"].outputs["data_disks"] == [built.steps["scratch[2]"].outputs["id"]]
    assert not (await run_pipeline(example("tenant"), given)).changed

    destroyed = await destroy_pipeline(example("tenant"), given, allow_data_loss=True)
    assert actions(destroyed) == dict.fromkeys(built.steps, "delete")
    assert not (await destroy_pipeline(example("tenant"), given, allow_data_loss=True)).changed
