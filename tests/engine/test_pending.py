"""What is asked for and not in effect shows everywhere, until it is."""

import json

import pytest
from support.clock import past_fail_after
from support.decort import NEW, Lab
from support.disk_world import World, blank, template, vm
from support.power import ENV, switch
from support.runs import container_disk, watched, web_set
from support.standins import CLAIMS, VMIS, VMS, guest

from vmflow import flows
from vmflow.ansible.running import run_task
from vmflow.cli import main

IMAGE = {"http": {"url": "https://images.example/a.img"}}


@pytest.fixture
def world(kube):
    return World(kube)


def reasons(step):
    return " ".join(each.reason for each in step.pending)


async def test_it_is_in_the_exit_status_the_state_the_status_and_drift(world, kube, write_pipeline, cli):
    def steps(image, **options):
        web = web_set(kube.namespace, disks=container_disk(image), **options)
        return {"web": {"kubevirt_rs": web}, "next": {"needs": ["web"], **blank("next")}}

    await world.make(web=steps("v1")["web"])
    document = world.document(steps("v2"))
    file = write_pipeline(document)

    applied = cli("apply", file, "--direct", "--json")
    web, dependant = json.loads(applied.stdout)["steps"].values()
    owed = [{"reason": "1 of 1 still on the old template", "remedy": "allow_restart replaces them"}]
    assert (applied.returncode, web["pending"], dependant["status"]) == (3, owed, "changed")

    state = await flows.run_pipeline(document, return_state=True)
    assert (state.type, state.name, "Pending for web: 1 of 1" in state.message) == ("COMPLETED", "NotInEffect", True)
    assert (await flows.check_drift(document, return_state=True)).name == "Drifted"
    assert cli("plan", file, "--exit-code").returncode == 3
    assert "pending: 1 of 1 still on the old template" in cli("status", file).stdout
    assert cli("apply", write_pipeline(world.document(steps("v2", wait=False))), "--direct").returncode == 0

    assert (await flows.run_pipeline(document, allow_restart=True, return_state=True)).name == "Completed"
    assert (await flows.check_drift(document, return_state=True)).name == "InSync"


def test_a_module_returns_it_and_warns(kube):
    disk = {"name": "a", "namespace": kube.namespace, "size": "1Gi", "storage_class_name": "local", "cdi_source": IMAGE}
    returned = run_task("kubevirt_dv", disk, check_mode=False, diff=False)
    assert ("failed" in returned, "deferred" in returned["pending"][0]["reason"]) == (False, True)
    assert "bind_immediately" in returned["warnings"][0]


async def test_an_address_with_no_sign_from_the_guest(world, kube):
    kube.tune(agent_seconds=None, ssh_seconds=None)
    step = vm("db", disks=container_disk("empty"), wait_for="address")
    with past_fail_after("nothing shows that the guest has booted"):
        applied = await world.one(step)
    for result in (applied, await world.plan(step)):
        assert (result.error, "nothing shows that the guest has booted" in reasons(result)) == (None, True)
    kube.tune(agent_seconds=0)
    kube.wait_until(VMIS, "db", lambda vmi: "guest-agent" in vmi["status"]["interfaces"][0]["infoSource"])
    assert (await world.one(step)).pending == []


async def test_a_rollback_is_refused_a_wait_that_cannot_see_a_failed_boot(world):
    step = await world.one(vm("db", snapshot_before_change=True, rollback_on_failure=True, wait_for="address"))
    assert ("this wait cannot see a failed boot" in step.error, world.writes()) == (True, [])


async def test_growth_is_waited_for_under_a_guest_and_pending_without_one(world, kube):
    await world.make(used=blank("used"), idle=blank("idle"), db=vm("db", "used"))
    kube.tune(node_expansion_seconds=1)
    document = world.document({name: blank(name, size="2Gi") for name in ("used", "idle")})
    async with watched(flows.run_pipeline(document)) as (run, _):
        used, idle = (await run).steps.values()
    assert (used.pending, "conditions" in kube.get(CLAIMS, "used")["status"]) == ([], False)
    assert "its filesystem has not" in reasons(idle)


async def test_a_stopped_vm_s_disk_that_is_never_filled(world):
    disk = template("root", IMAGE)
    disk["spec"]["storage"]["storageClassName"] = "local"
    step = vm("db", "root", run_strategy="Halted", data_volume_templates=[disk])
    await world.make(db=step)
    assert "disk root: deferred" in reasons(await world.plan(step))


async def test_the_mark_of_office_hours_hides_no_drift_of_a_vm_that_runs(world, kube):
    steps = {"db": vm("db", labels=ENV, state="started")}
    await world.make(**steps)
    await switch("stop", namespaces=[kube.namespace], selector="env=dev")
    await world.make(**steps)
    kube.patch(VMS, "db", {"spec": {"template": {"spec": {"domain": {"resources": {"requests": {"memory": "1Gi"}}}}}}})
    assert (await flows.check_drift(world.document(steps))).steps["db"].status == "changed"


async def test_memory_is_what_the_guest_gets(world, kube):
    spec = guest(domain={"memory": {"guest": "64Mi"}})
    kube.create(VMS, {"metadata": {"name": "db"}, "spec": {"runStrategy": "Always", "template": {"spec": spec}}})
    world.guest("db")
    step = {"kubevirt_vm": {"name": "db", "memory": "128Mi"}}
    assert (await world.one(step, allow_restart=True)).error is None
    assert (kube.get(VMIS, "db")["spec"]["domain"]["memory"]["guest"], (await world.plan(step)).status) == (
        "128Mi",
        "unchanged",
    )


async def test_a_cpu_model_with_no_topology_is_not_restarted_for(world, kube):
    step = vm("db", cpu_model="host-passthrough")
    await world.make(db=step)
    kube.wait_until(VMS, "db", lambda it: "RestartRequired" in str(it["status"]["conditions"]))
    result = await world.one(step, allow_restart=True)
    assert (result.status, result.pending, world.writes()) == ("unchanged", [], [])
    step["kubevirt_vm"]["resource_definition"] = {
        "spec": {"template": {"spec": {"tolerations": [{"operator": "Exists"}]}}}
    }
    assert (await world.plan(step)).pending


async def test_a_new_selector_replaces_the_guests_that_it_would_strand(world, kube):
    def web(app):
        labelled = {"labels": {"app": app}, "selector": {"matchLabels": {"app": app}}}
        return {"kubevirt_rs": web_set(kube.namespace, replicas=2, **labelled)}

    await world.make(web=web("web"))
    assert ("allow_restart" in (await world.one(web("shop"))).error, world.writes()) == (True, [])
    assert (await world.one(web("shop"), allow_restart=True)).error is None
    assert [each["metadata"]["labels"]["app"] for each in kube.list(VMIS)] == ["shop", "shop"]


async def test_the_disk_of_a_pruned_vm_is_an_orphan(world):
    await world.make(db=vm("db", "root", run_strategy="Halted", data_volume_templates=[template("root")]))
    rest = {"other": blank("other")}
    await world.run(rest, prune=True)
    assert [each.rpartition("/")[2] for each in (await world.plans(rest)).orphans] == ["root"]


def test_an_inventory_that_would_miss_a_guest_is_red(kube, write_pipeline, capsys):
    kube.tune(address_seconds=None)
    file = str(write_pipeline(World(kube).document({"web": vm("web")})))
    assert (main(["apply", file, "--direct"]), main(["inventory", file])) == (0, 1)
    assert "there is no address yet for web" in capsys.readouterr().err


def test_a_vm_in_the_recycle_bin_is_in_no_inventory(write_pipeline, capsys):
    lab = Lab()
    lab.state.add_compute("web", networks=[("EXTNET", 3)]).status = "DELETED"
    with lab.plugged_in():
        assert main(["inventory", str(write_pipeline({"steps": {"web": {"decort_kvmvm": NEW}}}))]) == 0
    assert json.loads(capsys.readouterr().out) == {"all": {"children": {}}}


def test_snapshots_of_nothing_are_red(kube, capsys):
    assert main(["snapshots", "-n", kube.namespace, "-l", "snapshots=nigthly", "--direct"]) == 1
    assert "nothing matches snapshots=nigthly" in capsys.readouterr().err
