import ast
import inspect

import pytest
from support.disk_world import World, blank, vm
from support.guests import IMAGE, SHORT
from support.standins import VMS

from vmflow import flows
from vmflow.core.marks import IMAGE_OF, PROVEN
from vmflow.errors import InvalidInput, NotReady

OLD = [f"os-2020010{day}-000000" for day in range(1, 6)]


def bake(kube, **options):
    return flows.bake_image("os", kube.namespace, IMAGE, **{"scripts": ["install"], "disk_size": "1Gi", **options})


def published(kube):
    return kube.get("datasources", "os")["spec"]["source"]["pvc"]["name"]


def point(kube, name, disk):
    source = {"pvc": {"name": disk, "namespace": kube.namespace}}
    kube.create("datasources", {"metadata": {"name": name}, "spec": {"source": source}})


async def test_a_bake_clears_what_a_killed_run_left_publishes_and_keeps_what_is_in_use(kube):
    own, unused, mounted, pointed_at, last, unproven = {IMAGE_OF: "os"}, *OLD
    await World(kube).make(
        name=None,
        **{name: blank(name, labels=own | {PROVEN: "true"}) for name in (*OLD[:4], "somebody-elses-copy")},
        unproven=blank(unproven, labels=own),
        builder=vm(f"{unproven}-builder", unproven, labels=own),
        user=vm("user", mounted, state="stopped"),
    )
    point(kube, "os", last)
    point(kube, "pinned", pointed_at)

    result = await bake(kube, keep=2, checks=["verify"])
    assert kube.names("datavolumes") == [mounted, pointed_at, last, result.outputs["disk"], "somebody-elses-copy"]
    assert (published(kube), kube.names(VMS)) == (result.outputs["disk"], ["user"])
    assert list(result.steps).index("check 1") < list(result.steps).index("publish")
    assert f"remove {unused}" in result.steps
    await World(kube).make(web={"kubevirt_vm": {"name": "web", **SHORT, "image": result.outputs["image"]}})


async def test_a_clone_that_fails_its_check_leaves_the_published_image_alone_and_nothing_running(kube):
    kube.tune(scripts={"verify": {"exit_code": 3, "stderr": "nginx is down"}})
    point(kube, "os", "earlier")
    with pytest.raises(NotReady, match="has ended with 3; its output ends: nginx is down"):
        await bake(kube, checks=["verify"])
    assert (published(kube), kube.names(VMS), kube.names("persistentvolumeclaims")) == ("earlier", [], [])


async def test_a_slip_shows_before_anything_is_made(kube):
    with pytest.raises(InvalidInput, match="would run as code"):
        await bake(kube, checks=["echo ${{ secrets.A }}"])
    assert ((await bake(kube, dry_run=True)).steps["import"].action, kube.writes()) == ("create", [])


def test_it_reaches_no_platform_but_through_the_public_tasks():
    tree = ast.parse(inspect.getsource(inspect.getmodule(inspect.unwrap(flows.bake_image.fn))))
    modules = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert not [each for each in modules if each.startswith(("vmflow.kube", "vmflow.engine", "vmflow.tasks."))]
