"""The journey on each release of KubeVirt that the sandbox can play, and what a plan says of the older ones."""

import os
import subprocess
import sys
import uuid

import pytest
from support.checkout import ROOT
from support.disk_world import World, template, vm
from support.kube import Kube

from live.journey import Journey, Site
from vmflow.sandbox import Sandbox
from vmflow.sandbox.standins.release import RELEASES, installation

pytestmark = [pytest.mark.xdist_group("releases"), pytest.mark.server]
IMAGE = "https://images.example/a.img"


@pytest.fixture(scope="module")
def own():
    """The release is the whole cluster's."""
    with Sandbox(only="kubernetes", kubevirt="1.2") as sandbox, sandbox.cluster.client() as http:
        yield sandbox, http


@pytest.fixture
def on_release(own, tmp_path, monkeypatch):
    sandbox, http = own
    monkeypatch.setenv("KUBECONFIG", sandbox.env["KUBECONFIG"])

    def play(release):
        Kube(sandbox.cluster, http, "kube-system", tmp_path).patch("kubevirts", "kubevirt", installation(release))
        while http.get("/apis/subresources.kubevirt.io/v1/version").json()["gitVersion"] != RELEASES[release][0]:
            pass
        kube = Kube(sandbox.cluster, http, f"test-{uuid.uuid4().hex[:8]}", tmp_path)
        kube.create("namespaces", {"metadata": {"name": kube.namespace}})
        return kube

    return play


def make_test_live(*arguments):
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    return subprocess.run([sys.executable, "-m", "live", *arguments], env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("release", "plugging", "restoring"),
    [
        pytest.param("1.2", "with a restart", "need KubeVirt 1.3, and this cluster has v1.2.2", marks=pytest.mark.slow),
        pytest.param("1.3", "with a restart", "ok, under new names", marks=pytest.mark.slow),
        pytest.param(
            "harvester-1.7", "with a restart", "until its feature gate Snapshot is turned on", marks=pytest.mark.slow
        ),
        ("newest", "live", "ok, in place"),
    ],
)
async def test_the_journey(on_release, release, plugging, restoring):
    kube, said = on_release(release), []
    journey = Journey(Site(os.environ["KUBECONFIG"], "lab", IMAGE, wait_for="agent"), said.append)
    async with journey.own_namespace():
        kube.namespace = journey.namespace
        kube.tune(launcher_pods=True)
        await journey.travel()
    assert (said[2], said[4].endswith(restoring)) == (f"plug a disk: ok, {plugging}", True), said


async def test_a_change_that_counts_on_a_rollback_is_not_begun_where_there_could_be_none(
    on_release, cli, write_pipeline
):
    world = World(on_release("harvester-1.7"))
    options = {"data_volume_templates": [template("root")], "wait_for": "agent"}
    await world.make(db=vm("db", "root", **options))
    guarded = vm("db", "root", **options, memory="128Mi", snapshot_before_change=True, rollback_on_failure=True)

    step = await world.one(guarded, allow_restart=True, allow_data_loss=True)

    assert ("feature gate Snapshot" in step.error, world.writes()) == (True, [])
    doctor = cli("doctor", write_pipeline(world.document({"db": guarded})), env={"PREFECT_API_URL": None})
    assert (doctor.returncode, "KubeVirt v1.6.3 (feature gates: HotplugVolumes)" in doctor.stdout) == (1, True)


async def test_where_changes_are_staged_the_plan_foresees_the_restart(on_release):
    world = World(on_release("1.2"))
    await world.make(db=vm("db"))
    step = vm("db", spec={"nodeSelector": {"kubernetes.io/hostname": "sandbox"}})
    assert [bool(each.pending) for each in (await world.plan(step), await world.one(step))] == [True, True]


def test_the_command_takes_no_cluster_that_it_was_not_given(on_release):
    on_release("newest")
    assert make_test_live("--kubeconfig", os.environ["KUBECONFIG"], "--context", "", "--image", IMAGE).returncode == 2
    elsewhere = make_test_live("--kubeconfig", os.environ["KUBECONFIG"], "--context", "typo", "--image", IMAGE)
    assert (elsewhere.returncode, "create:" in elsewhere.stdout) == (1, False)
