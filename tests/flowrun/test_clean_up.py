import pytest
from support.runs import watched, web_set
from support.safety import disk, machine, pipeline_of, soon, unique

from vmflow.errors import RunFailed
from vmflow.flows import run_pipeline


def doomed(images, **step):
    return {**step, **disk("doomed", cdi_source={"http": {"url": images.url("missing.img")}})}


async def test_it_removes_what_the_run_created_and_keeps_what_was_there(server, kube, namespace, images):
    await run_pipeline(pipeline_of(namespace, data=disk("data")))
    pipeline = pipeline_of(
        namespace,
        data=disk("data", size="2Gi"),
        new=disk("new"),
        web={"kubevirt_rs": web_set(namespace)},
        doomed=doomed(images, needs=["data", "new", "web"]),
    )
    with pytest.raises(RunFailed, match=r"(?s)doomed: .*404.*The clean-up removed 3") as raised:
        await run_pipeline(pipeline, clean_up_on_failure=True)

    kube.wait_until_gone("datavolumes", "new")
    kube.wait_until_gone("datavolumes", "doomed")
    kube.wait_until_gone("virtualmachineinstancereplicasets", "web")
    assert "deletionTimestamp" not in kube.get("persistentvolumeclaims", "data")["metadata"]
    assert "left by the clean-up" in raised.value.result.steps["data"].notes[-1]


async def test_it_is_off_unless_asked_for(server, kube, namespace, images):
    with pytest.raises(RunFailed):
        await run_pipeline(pipeline_of(namespace, new=disk("new"), doomed=doomed(images)))
    assert "delete" not in {write.verb for write in kube.writes()}


async def test_it_spares_a_namesake_that_somebody_else_has_made_since(server, kube, namespace, images):
    pipeline = pipeline_of(namespace, web={"kubevirt_rs": web_set(namespace)}, slow=disk("slow"))
    pipeline["steps"]["doomed"] = doomed(images, needs=["slow"])
    plural = "virtualmachineinstancereplicasets"
    kube.tune(hold_import=True)
    async with watched(run_pipeline(pipeline, clean_up_on_failure=True)) as (run, listener):
        await listener.sees_end("web", run)
        spec = kube.get(plural, "web")["spec"]
        kube.delete(plural, "web")
        await soon(lambda: kube.get(plural, "web") is None)
        theirs = kube.create(plural, {"metadata": {"name": "web"}, "spec": spec})
        kube.tune(hold_import=False)
        with pytest.raises(RunFailed):
            await run
    assert kube.get(plural, "web")["metadata"]["uid"] == theirs["metadata"]["uid"]


async def test_on_decort_a_new_vm_goes_and_the_old_disk_in_it_stays(server, sim):
    old = sim.state.add_disk("old")
    disks = [old.id, "${{ steps.new.outputs.id }}"]
    steps = {
        "new": {"decort_disk": {"name": "new", "account_name": "demo", "size": 5}},
        "db": {"decort_kvmvm": machine("db", data_disks=disks)},
        "web": {"needs": ["db"], "decort_kvmvm": machine("web", tags={"role": "web"})},
    }
    sim.add_fault("compute/tagAdd", status=400, body="no more tags", times=None)

    with pytest.raises(RunFailed, match=r"(?s)no more tags.*The clean-up removed 3"):
        await run_pipeline({"name": unique("shop"), "steps": steps}, clean_up_on_failure=True)

    assert [vm.name for vm in sim.state.computes.values() if vm.live] == []
    assert [each.name for each in sim.state.disks.values() if each.live] == ["old"]
