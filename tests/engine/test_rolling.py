"""Restarts in a fan-out."""

import pytest
from support.clock import past_fail_after
from support.decort import NEW, Lab
from support.disk_world import World, vm
from support.runs import container_disk, watched
from support.standins import VMIS

from vmflow import flows


def fleet(image, **options):
    return {"web": {"count": 3, **vm("web-${{ item }}", disks=container_disk(image), **options)}}


def statuses(result):
    return [step.status for step in result.steps.values()]


async def test_they_go_one_at_a_time_and_halt_at_the_first_that_does_not_come_back_also_in_a_rerun(kube):
    world = World(kube)
    await world.make(**fleet("v1"))
    guests = [world.guest(f"web-{number}") for number in (1, 2, 3)]
    for _ in range(2):
        with past_fail_after("ImagePull"):
            result = await world.run(fleet("missing"), allow_restart=True)
        assert statuses(result) == ["failed", "skipped", "skipped"]
        assert result.steps["web[2]"].notes == ["not begun: restarts have halted, since web[1] did not come up"]
        assert [world.guest(f"web-{number}") for number in (2, 3)] == guests[1:]

    kube.tune(hold_start=True)
    document = world.document(fleet("v2", max_unavailable=2, wait=False))
    async with watched(flows.run_pipeline(document, allow_restart=True)) as (run, heard):
        await heard.hears("web[2]: its guest is Scheduling", run)
        assert (world.guest("web-3"), any(each.startswith("web[3]") for each in heard.said)) == (guests[2], False)
        kube.tune(hold_start=False)
        assert statuses(await run) == ["changed"] * 3
    assert {vmi["spec"]["volumes"][0]["containerDisk"]["image"] for vmi in kube.list(VMIS)} == {"v2"}


@pytest.mark.parametrize("is_known_in_the_plan", [True, False])
async def test_on_decort_too_and_also_for_a_restart_that_shows_only_after_apply(is_known_in_the_plan):
    lab, machines = Lab(passing_seconds=0.05), NEW | {"name": "web-${{ item }}"}
    await lab.run({"web": {"count": 3, "decort_kvmvm": machines}})
    disk = {"decort_disk": {"name": "one", "account_name": "demo", "size": 1}}
    cpus = 1 if is_known_in_the_plan else "${{ steps.disk.outputs.size }}"
    steps = {"disk": disk, "web": {"count": 3, "max_parallel": 2, "decort_kvmvm": machines | {"cpu": cpus}}}
    assert (await lab.run(steps, allow_restart=True)).ok
    assert [call for call in lab.writes if "/st" in call] == ["compute/stop", "compute/start"] * 3
