"""A replica set while autoscalers, other tools and slow guests have their say."""

import pytest
from support.runs import container_disk
from support.standins import SETS, VMIS
from support.vms import Steps

SET = {"memory": "64Mi", "labels": {"app": "web"}, "selector": {"matchLabels": {"app": "web"}}}


@pytest.fixture
def web(kube):
    kube.tune(vmi_start_seconds=0, vmi_termination_seconds=0, address_seconds=0)
    return Steps("kubevirt_rs", kube, "web")


def images(kube):
    return [vmi["spec"]["volumes"][0]["containerDisk"]["image"] for vmi in kube.list(VMIS)]


async def test_a_template_that_is_restored_during_the_roll_fails_the_step(web, kube):
    await web(**SET, replicas=2, disks=container_disk("web:1"))
    old = kube.get(SETS, "web")["spec"]["template"]
    kube.tune(hold_start=True)
    task = await web.begin("replacing", disks=container_disk("web:2"), allow_restart=True)
    kube.patch(SETS, "web", {"spec": {"template": old}}, manager="flux")
    with pytest.raises(AssertionError, match='no longer stored: flux has stored "web:1"'):
        await task


@pytest.mark.parametrize("count", [1, 3])
async def test_without_a_count_of_its_own_a_roll_follows_an_autoscaler(web, kube, count):
    await web(**SET, replicas=2, disks=container_disk("web:1"))
    kube.tune(hold_start=True)
    task = await web.begin("1 of 2 still on the old template", disks=container_disk("web:2"), allow_restart=True)
    kube.patch(SETS, "web", {"spec": {"replicas": count}}, "scale")
    kube.tune(hold_start=False)
    assert ((await task).outputs["replicas"], images(kube)) == (count, ["web:2"] * count)


async def test_addresses_that_come_late_are_noted_or_waited_for(web, kube):
    kube.tune(address_seconds=None)
    assert (await web(**SET)).notes[-1] == "no address yet for 1 of its guests; wait_for: address waits for that"
    task = await web.begin("no usable address", wait_for="address")
    kube.tune(address_seconds=0)
    step = await task
    assert (len(step.outputs["addresses"]), step.notes) == (1, [])
