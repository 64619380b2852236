"""`k8s` on what a playbook or a person may hand it."""

import pytest
from support.clock import past_fail_after
from support.disk_world import World
from support.objects import config_map, deployment, k8s, manifest, vm
from support.runs import plan_document

from vmflow.ansible.running import run_task
from vmflow.errors import InvalidInput
from vmflow.kube.api.discovery import served
from vmflow.pipeline.load import load_pipeline


@pytest.fixture
def world(kube):
    return World(kube)


def job(image):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}
    return manifest("Job", "it", "batch/v1", spec={"template": {"spec": pod}})


async def test_choosing_one_alternative_drops_the_other(world, kube):
    kube.create("deployments", deployment("app", readinessProbe={"httpGet": {"port": 80}}))
    edited = deployment("app", readinessProbe={"tcpSocket": {"port": 80}})
    edited["spec"]["strategy"] = {"type": "Recreate"}
    assert (await world.one(k8s(edited, wait=False))).error is None
    stored = kube.get("deployments", "app")["spec"]
    assert (stored["strategy"], "httpGet" in str(stored)) == ({"type": "Recreate"}, False)


async def test_an_object_that_cannot_change_is_replaced_only_with_force(world, kube):
    await world.make(it=k8s(job("one")))
    error = (await world.one(k8s(job("two")))).error
    assert ("force: true replaces the object" in error, world.writes()) == (True, [])
    forced = k8s(job("two"), force=True)
    step = await world.one(forced)
    assert (step.action, step.error, (await world.plan(forced)).status) == ("replace", None, "unchanged")
    assert "managed by the pipeline shop" in (await world.one(k8s(job("three"), force=True), "other")).error


async def test_a_kind_is_found_without_its_version_and_in_any_case_and_is_never_gone_for_a_typo(world, kube):
    kube.create("deployments", deployment("web"))
    absent = {"name": "web", "state": "absent"}
    assert "serves no Deploymnet" in (await world.one({"k8s": absent | {"kind": "Deploymnet"}})).error
    assert ((await world.one({"k8s": absent | {"kind": "deployment"}})).action, kube.names("deployments")) == (
        "delete",
        [],
    )


async def test_patched_changes_one_container_and_creates_nothing(world, kube):
    spec = {"template": {"spec": {"containers": [{"name": "main", "image": "app:2"}]}}}
    step = k8s(manifest("Deployment", "web", "apps/v1", spec=spec), state="patched", wait=False)
    assert ("no such object" in str((await world.one(step)).pending), world.writes()) == (True, [])

    both = deployment("web")
    both["spec"]["template"]["spec"]["containers"].append({"name": "side", "image": "side:1"})
    kube.create("deployments", both)
    await world.one(step)
    containers = kube.get("deployments", "web")["spec"]["template"]["spec"]["containers"]
    assert [each["image"] for each in containers] == ["app:2", "side:1"]


async def test_an_image_that_cannot_be_pulled_is_the_cause(world):
    pod = manifest("Pod", "p", spec={"containers": [{"name": "main", "image": "missing"}]})
    steps = {"pod": k8s(pod), "app": k8s(deployment("app", image="missing"))}
    with past_fail_after("ImagePull"):
        assert ['image "missing"' in step.error for step in (await world.run(steps)).steps.values()] == [True, True]


async def test_a_failed_migration_is_red(world, kube):
    await world.make(db=vm("db"))
    kube.tune(migration_error="the target has no such CPU")
    migration = manifest("VirtualMachineInstanceMigration", "move", "kubevirt.io/v1", spec={"vmiName": "db"})
    assert "its status is Failed" in (await world.one(k8s(migration))).error


async def test_a_daemon_set_gets_a_pod_on_each_node(world, kube):
    await world.make(it=k8s(deployment("agent") | {"kind": "DaemonSet"}))
    assert {"sandbox", "sandbox-2"} <= {pod["spec"].get("nodeName") for pod in kube.list("pods")}


async def test_the_server_s_warnings_are_notes(world):
    step = await world.one(k8s(deployment("app", env=[{"name": "A"}, {"name": "A"}]), wait=False))
    assert [
        note.startswith("the cluster warns: ") and 'hides previous definition of "A"' in note for note in step.notes
    ] == [True]


def test_a_check_returns_the_object_as_it_would_be(kube):
    kube.create("configmaps", config_map("old", a="1"))
    kube.create("deployments", deployment("web"))

    def check(module, **options):
        return run_task(module, {"namespace": kube.namespace, **options}, check_mode=True, diff=False)["result"]

    assert check("k8s", resource_definition=config_map("old", b="2"))["data"] == {"a": "1", "b": "2"}
    assert check("k8s", resource_definition=config_map("new", b="2"))["data"] == {"b": "2"}
    assert (check("k8s_scale", kind="Deployment", name="web", replicas=3)["spec"]["replicas"], kube.writes()) == (3, [])


async def test_an_export_has_a_disk_s_grown_size_and_only_the_node_ports_that_somebody_chose(world, kube, cli):
    for size in ("1Gi", "2Gi"):
        await world.make(disk={"kubevirt_dv": {"name": "up", "size": size, "cdi_source": {"blank": True}}})
    ports = [{"name": "ssh", "port": 22}, {"name": "web", "port": 80, "nodePort": 30011}]
    kube.create("services", {"metadata": {"name": "desk"}, "spec": {"type": "NodePort", "ports": ports}})
    text = cli("export", "-n", kube.namespace, "--name", "shop").stdout
    plan = await plan_document(text)
    kube.delete("services", "desk")
    assert (plan.ok, plan.changed, text.count("nodePort"), "30011" in text) == (True, False, 1, True)


async def test_of_two_resources_of_one_kind_the_one_that_can_be_read_is_taken():
    class OpenShift:
        async def discover(self, path):
            verbs = {"processedtemplates": ["create"], "templates": ["create", "get"]}
            about = {"kind": "Template", "namespaced": True}
            return {"resources": [about | {"name": name, "verbs": each} for name, each in verbs.items()]}

    assert (await served(OpenShift(), "template.openshift.io/v1", "Template")).plural == "templates"


def test_what_src_holds_counts_towards_the_limit_for_each_item(write_pipeline):
    bundle = write_pipeline(config_map("ca", bundle="x" * 900_000))
    step = {"count": 3000, "k8s": {"namespace": "team-${{ item }}", "src": bundle.name}}
    with pytest.raises(InvalidInput, match="values"):
        load_pipeline(write_pipeline({"steps": {"bundle": step}}))
