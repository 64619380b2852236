"""A plan is red if the apply cannot succeed, and shows what a person needs to review."""

import pytest
from support.decort import NEW, Lab
from support.disk_world import World, blank, template, vm
from support.runs import web_set
from support.standins import VMS

from vmflow.engine.run import Run
from vmflow.pipeline.load import load_pipeline

DATA = {"decort_disk": {"name": "data", "account_name": "demo", "size": 5}}


async def errors_in_the_plan(document, **flags):
    async with Run(load_pipeline(document), **flags) as run:
        return {key: step.error for key, step in run.judged(await run.plan()).steps.items() if step.error}


def limit(kube, **hard):
    kube.create("resourcequotas", {"metadata": {"name": "q"}, "spec": {"hard": hard}})
    kube.wait_until("resourcequotas", "q", lambda quota: quota["status"]["used"])


async def test_disks_that_fit_one_by_one_and_not_together(kube):
    limit(kube, **{"requests.storage": "5Gi"})
    steps = {"disk": {"count": 2, **blank("disk-${{ item }}", size="2Gi")}}
    steps["db"] = vm(
        "db", "root", data_volume_templates=[template("root"), template("root") | {"metadata": {"name": "b"}}]
    )
    steps["db"]["kubevirt_vm"]["disks"].append({"name": "b", "volume": {"dataVolume": {"name": "b"}}})
    steps["large"] = blank("large", size="2Gi")
    errors = await errors_in_the_plan(World(kube).document(steps))
    assert list(errors) == ["db", "large"]
    assert errors["large"].endswith("it needs at least 2 GiB, and 1 GiB is left after the run's other steps")


async def test_guests_that_a_quota_has_no_memory_for_are_not_even_created(kube, cli, write_pipeline):
    limit(kube, **{"requests.memory": "100Mi"})
    world, steps = (
        World(kube),
        {"db": vm("db", memory="1Gi"), "web": {"kubevirt_rs": web_set(kube.namespace, replicas=2)}},
    )
    plan = cli("plan", write_pipeline(world.document(steps)))
    assert (plan.returncode, plan.stdout.count("exceeded quota q")) == (1, 2)
    assert ((await world.run(steps)).ok, world.writes()) == (False, [])
    assert await errors_in_the_plan(world.document({"db": vm("db", memory="1Gi", run_strategy="Halted")})) == {}


async def test_a_group_s_quota_on_decort():
    lab = Lab()
    lab.state.groups[31].limits = {"CU_C": 5}
    lab.state.add_compute("old", cpu=2)
    with lab.plugged_in():
        errors = await errors_in_the_plan(
            {"steps": {"web": {"count": 2, "decort_kvmvm": NEW | {"name": "w${{ item }}"}}}}
        )
    assert (list(errors), "for CPUs: it needs at least 2, and 1 is left" in errors["web[2]"]) == (["web[2]"], True)


@pytest.mark.parametrize("allow_data_loss", [False, True])
async def test_a_renamed_vm_gets_its_disk_and_the_old_one_stays_in_the_recycle_bin(allow_data_loss):
    def steps(name):
        return {
            "data": DATA,
            "db": {"decort_kvmvm": NEW | {"name": name, "data_disks": ["${{ steps.data.outputs.id }}"]}},
        }

    lab = Lab()
    await lab.run(steps("db"), name="shop")
    with lab.plugged_in():
        assert "is attached to VM db" in (await errors_in_the_plan({"name": "shop", "steps": steps("pg")}))["db"]
    assert (await lab.run(steps("pg"), name="shop", prune=True, allow_data_loss=allow_data_loss)).ok
    assert (lab.live("disks", "data")[0].compute_id, lab.state.compute("db").status) == (
        lab.state.compute("pg").id,
        "DELETED",
    )


async def test_so_does_one_on_kubevirt(kube):
    world = World(kube)
    await world.make(root=blank("root"), db=vm("db", "root"))
    result = await world.run({"root": blank("root"), "db": vm("pg", "root")}, prune=True)
    assert (result.ok, kube.names(VMS), list(world.claims())) == (True, ["pg"], ["root"])


async def test_a_vm_is_shown_though_its_group_does_not_exist_yet():
    steps = {
        "rg": {"decort_rg": {"name": "new", "account_name": "demo"}},
        "vm": {"decort_kvmvm": NEW | {"rg_name": "new"}},
    }
    shown = {each.field: each.after for each in (await Lab().run(steps, dry_run=True)).steps["vm"].changes}
    assert shown.items() >= {"cpu": 2, "ram": 2048, "image": "ubuntu-22.04"}.items()


async def test_a_change_inside_a_list_is_that_one_field(kube):
    def file(image, effect):
        disk = template("root", {"http": {"url": f"https://images.example/{image}"}})
        spec = {"tolerations": [{"key": "a", "effect": effect}]}
        return vm("db", "root", run_strategy="Halted", keep_source=True, data_volume_templates=[disk], spec=spec)

    world = World(kube)
    await world.make(db=file("a.img", "NoSchedule"))
    assert {each.field for each in (await world.plan(file("b.img", "NoExecute"))).changes} == {
        "data_volume_templates[root].spec.source.http.url",
        "spec.template.spec.tolerations[0].effect",
    }
