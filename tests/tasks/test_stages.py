"""A resource from one task to the next: what it keeps to, what it remembers, and what it never holds."""

import asyncio
import base64
import subprocess
import sys

import pytest
from prefect import flow
from pydantic import SecretStr
from support.decort import NEW, VINS, Lab
from support.disks import disk
from support.runs import apply_step, container_disk
from support.safety import server_at, soon
from support.standins import VMIS

from vmflow import flows, tasks
from vmflow.errors import ConsentNeeded, NotApplied, NotReady, WaitTimeout
from vmflow.sandbox.faults import Reset

CLAIMS = "persistentvolumeclaims"
WHOLE_VM = {**NEW, "networks": [VINS], "tags": {"role": "web"}, "port_forwards": [{"ext_port": 2222, "int_port": 22}]}
ELSEWHERE = """
import asyncio, sys
from vmflow import tasks

async def rest(resource):
    print((await tasks.wait_for_bound.fn(await tasks.apply.fn(resource))).model_dump_json())

asyncio.run(rest(tasks.Resource.model_validate_json(sys.stdin.read())))
"""


@pytest.fixture
def lab():
    with (lab := Lab("4.6")).plugged_in():
        yield lab


def claim(kube, **options):
    return {"kubevirt_pvc": disk(kube.namespace, **options)}


def vm(kube, **options):
    return {"name": "db", "namespace": kube.namespace, "memory": "64Mi", "disks": container_disk("cirros"), **options}


def in_another_process(resource):
    command = [sys.executable, "-c", ELSEWHERE]
    return subprocess.run(command, input=resource.model_dump_json(), capture_output=True, text=True)


async def test_a_stage_that_is_left_out_shows_and_a_later_one_refuses(lab):
    resource = await tasks.provision.fn(await tasks.build.fn({"decort_kvmvm": WHOLE_VM}))
    result = resource.result()
    assert (result.status, result.error) == (
        "failed",
        "unfinished: networks, placement, port_forwards, power did not run yet",
    )

    with pytest.raises(NotApplied, match="power comes after networks, placement, port_forwards, whose work is still"):
        await tasks.power.fn(resource)
    assert lab.state.compute("web").tech_status == "STOPPED"

    for stage in (tasks.networks, tasks.disks, tasks.placement, tasks.port_forwards, tasks.power):
        await stage.fn(resource)
    assert (resource.result().status, resource.result().outputs["tech_status"]) == ("changed", "STARTED")


async def test_a_vm_has_its_addresses_once_it_has_its_networks(lab):
    resource = await tasks.build.fn({"decort_kvmvm": WHOLE_VM})
    outputs = (await tasks.networks.fn(await tasks.provision.fn(resource))).result().outputs
    assert outputs["private_ips"] == [lab.state.compute("web").interfaces[0].ip]
    assert outputs["tech_status"] == "STOPPED"


async def test_a_wait_that_is_left_out_is_made_up_for(kube):
    resource = await tasks.apply.fn(await tasks.build.fn(claim(kube)))
    assert resource.result().error == "unfinished: wait_for_bound did not run yet"
    result = (await tasks.wait_for_import.fn(resource)).result()
    assert (result.status, result.outputs["phase"]) == ("changed", "Bound")


async def test_a_secret_is_filled_in_and_is_not_in_the_resource(kube, monkeypatch):
    monkeypatch.setenv("VMFLOW_SECRET_PW", "correct-horse")
    user_data = "#cloud-config\npassword: ${{ secrets.PW }}\n"
    resource = tasks.connect("kubernetes").resource("kubevirt_vm", vm(kube, cloud_init_nocloud={"userData": user_data}))
    for stage in (tasks.build, tasks.apply, tasks.wait_for_vm):
        await stage.fn(resource)
        assert "correct-horse" not in resource.model_dump_json() + repr(resource.model_dump())
    (stored,) = kube.list("secrets")
    assert b"password: correct-horse" in base64.b64decode(stored["data"]["userdata"])


async def test_a_guests_password_is_in_the_result_and_not_in_the_json(lab):
    resource = await tasks.power.fn(await tasks.provision.fn(await tasks.build.fn({"decort_kvmvm": NEW})))
    password = resource.result().outputs["password"].get_secret_value()
    assert password
    assert password not in resource.model_dump_json()
    assert "password" not in tasks.Resource.model_validate_json(resource.model_dump_json()).result().outputs


async def test_another_process_takes_it_up(kube):
    ended = in_another_process(await tasks.build.fn(claim(kube)))
    result = tasks.Resource.model_validate_json(ended.stdout).result()
    assert (result.action, result.outputs["uid"]) == ("create", kube.get(CLAIMS, "disk")["metadata"]["uid"])


async def test_a_credential_in_clear_works_here_and_does_not_travel(kube):
    kubeconfig = kube.kubeconfig().read_text()
    resource = await tasks.build.fn(claim(kube, labels={"a": SecretStr("only-for-me")}), {"kubeconfig": kubeconfig})
    assert not any(text in resource.model_dump_json() for text in ("only-for-me", "clusters"))
    assert "it stays in the process that was given it; name a block" in in_another_process(resource).stderr

    await tasks.apply.fn(resource)
    assert kube.get(CLAIMS, "disk")["metadata"]["labels"]["a"] == "only-for-me"


async def test_no_task_goes_elsewhere_than_build_did(kube, proxy, monkeypatch):
    resource = await tasks.build.fn(claim(kube))
    monkeypatch.setenv("KUBECONFIG", str(proxy.kubeconfig))
    with pytest.raises(NotApplied, match=f"the connection led to {kube.cluster.server} .* leads to {proxy.url}"):
        await tasks.apply.fn(resource)
    assert kube.writes() == []


async def test_nor_does_a_flow_whose_connection_was_closed_in_between(kube, proxy, monkeypatch):
    monkeypatch.setattr("vmflow.tasks.shared._IDLE_SECONDS", 0)

    @flow
    async def mine():
        await tasks.ensure(claim(kube))
        monkeypatch.setenv("KUBECONFIG", str(proxy.kubeconfig))
        await tasks.ensure(claim(kube, name="second"))

    with pytest.raises(NotApplied, match="the connection led to"):
        await mine()
    assert kube.names(CLAIMS) == ["disk"]


async def test_no_task_destroys_what_build_did_not_show(kube):
    await apply_step("kubevirt_pvc", disk(kube.namespace))
    resource = await tasks.build.fn(claim(kube, state="absent"))
    await apply_step("kubevirt_pvc", disk(kube.namespace, state="absent"))
    namesake = await apply_step("kubevirt_pvc", disk(kube.namespace))
    with pytest.raises(NotApplied, match=r"destroys the data of disk .*, which build did not say"):
        await tasks.apply.fn(resource)
    assert kube.get(CLAIMS, "disk")["metadata"]["uid"] == namesake.outputs["uid"]


async def test_a_plan_that_lacks_consent_is_shown_and_not_carried_out(lab):
    lab.state.add_compute("web", cpu=4, tech_status="STARTED")
    step = {"decort_kvmvm": {**NEW, "cpu": 1}}
    resource = await tasks.build.fn(step)
    assert resource.result().needs_restart
    for call in (tasks.provision.fn(resource), tasks.ensure.fn(step)):
        with pytest.raises(ConsentNeeded, match="allow_restart"):
            await call
    assert lab.writes == []


async def test_a_wait_is_for_the_very_object_that_was_written(kube):
    resource = await tasks.apply.fn(await tasks.build.fn(claim(kube)))
    await apply_step("kubevirt_pvc", disk(kube.namespace, state="absent"))
    await apply_step("kubevirt_pvc", disk(kube.namespace))
    with pytest.raises(NotReady, match="somebody replaced it"):
        await tasks.wait_for_bound.fn(resource)
    assert resource.result().status == "failed"


async def test_the_deadline_is_the_steps_and_no_task_begins_it_anew(kube):
    kube.tune(hold_binding=True)
    resource = await tasks.apply.fn(await tasks.build.fn(claim(kube, wait_timeout=600)))
    resource.progress.seconds_waited = 600
    with pytest.raises(WaitTimeout, match="timed out after 600 s"):
        await tasks.wait_for_bound.fn(resource)


@pytest.mark.parametrize("whole", [False, True], ids=["restart_vm", "ensure"])
async def test_a_retry_after_a_lost_reply_does_not_restart_twice(kube, proxy, whole):
    await apply_step("kubevirt_vm", vm(kube))
    before = kube.get(VMIS, "db")["metadata"]["uid"]
    proxy.inject(Reset(forward=True), "PUT", "/restart$")
    step, connection = {"kubevirt_vm": vm(kube, state="restarted")}, {"kubeconfig": str(proxy.kubeconfig)}

    @flow
    async def mine():
        if whole:
            return await tasks.ensure(step, connection)
        return (await tasks.wait_for_vm(await tasks.restart_vm(await tasks.build(step, connection)))).result()

    assert (await mine()).status == "changed"
    assert kube.get(VMIS, "db")["metadata"]["uid"] != before
    assert [each.subresource for each in kube.writes()].count("restart") == 1


async def test_ensure_waits_for_the_lock_that_the_kinds_flow_holds(kube, sandbox):
    kube.tune(hold_binding=True)
    first = asyncio.create_task(flows.kubevirt_pvc(disk(kube.namespace)))
    await soon(lambda: kube.get(CLAIMS, "disk"))

    @flow
    async def mine():
        return await tasks.ensure(claim(kube, labels={"by": "ensure"}))

    with server_at(sandbox.env["PREFECT_API_URL"]) as server:
        second = asyncio.create_task(mine())
        waiting = {"text": {"query": f'"lock on pipeline kubevirt_pvc {kube.namespace}/disk"'}}
        await soon(lambda: server.call("POST", "/logs/filter", {"logs": waiting}))
        assert len(kube.writes()) == 1
        kube.tune(hold_binding=False)
        await first
        assert (await second).action == "update"
        assert server.locks(kube.namespace) == []
