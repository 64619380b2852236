"""The tasks, called in the ways that Prefect and a type checker invite."""

import ast
import inspect
import pickle
import re
import subprocess
import sys
import textwrap
import tomllib

import pytest
from prefect import Task, flow, task
from support.checkout import ROOT
from support.decort import Lab
from support.disks import disk
from support.guests import PRIVATE_KEY, SSH
from support.runs import apply_document, container_disk, web_set

from vmflow import errors, tasks
from vmflow.core import errors as all_errors
from vmflow.core.refs import Ref
from vmflow.core.result import change
from vmflow.errors import InvalidInput
from vmflow.results import Result
from vmflow.sandbox.decort.model import Snapshot
from vmflow.specs import KubevirtPvcSpec

TASKS = [name for name in tasks.__all__ if name not in ("Resource", "connect", "lock")]
PROGRAM = """\
from vmflow import flows, sync, tasks
from vmflow.specs import DecortKvmvmSpec, KubevirtDvSpec, KubevirtVmSpec

spec = KubevirtDvSpec(name="a", namespace="vms", size="1Gi")
ok: bool = sync.kubevirt_dv(spec, dry_run=True).ok
DecortKvmvmSpec(id=1)


async def main() -> None:
    await flows.kubevirt_dv(spec)
    disk = await tasks.wait_for_bound(await tasks.apply(await tasks.build(spec, connection="prod")))
    seconds: float = disk.result().seconds + (await tasks.ensure(spec)).seconds
    await tasks.apply(spec)  # wrong
    disk.reslut()  # wrong
    (await tasks.ensure(spec)).ouputs  # wrong


KubevirtDvSpec(name="a", namespace="vms", sise="1Gi")  # wrong
sync.kubevirt_dv(KubevirtVmSpec(name="a", namespace="vms"))  # wrong
sync.kubevirt_dv(spec, dry_rnu=True)  # wrong
"""


def claim(namespace, **options):
    return {"kubevirt_pvc": disk(namespace, **options)}


@pytest.mark.parametrize("name", TASKS)
def test_each_is_a_plain_typed_task_with_a_timeout(name):
    found = getattr(tasks, name)
    assert (type(found), found.name) == (Task, name)
    assert found.timeout_seconds > 0
    assert "Any" not in str(inspect.signature(found.fn)).replace("list[dict[str, typing.Any]]", "manifests")


def test_a_sync_flow_submits_and_maps_them_and_passes_their_results_on(kube):
    @task
    def phase_of(step):
        return step.outputs["phase"]

    @flow
    def mine():
        built = tasks.build.map([claim(kube.namespace, name=name) for name in "ab"])
        bound = tasks.wait_for_bound.map(tasks.apply.with_options(retries=0).map(built))
        with tasks.connect("kubernetes") as cluster:
            whole = tasks.ensure.submit(cluster.resource("kubevirt_pvc", disk(kube.namespace, name="c")))
        return [*(each.result().outputs["phase"] for each in bound.result()), phase_of.submit(whole).result()]

    assert mine() == ["Bound"] * 3
    assert kube.names("persistentvolumeclaims") == ["a", "b", "c"]


async def test_an_async_flow_submits_them_too_and_a_spec_stands_for_a_step(kube):
    @flow
    async def mine():
        spec = KubevirtPvcSpec(name="disk", namespace=kube.namespace, size="1Gi")
        return tasks.ensure.submit(spec).result(), await tasks.ensure(spec)

    first, second = await mine()
    assert (first.action, second.status, len(kube.writes())) == ("create", "unchanged", 1)


async def test_one_works_outside_any_flow(kube):
    assert (await tasks.ensure(claim(kube.namespace))).outputs["phase"] == "Bound"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tasks.apply.fn(claim("vms")), "apply takes the resource that build has returned, and not a dict"),
        (lambda: tasks.apply.fn(tasks.Resource.of(claim("vms"))), "call build before apply"),
        (lambda: tasks.power.fn(tasks.Resource.of(claim("vms"))), "kubevirt_pvc has no stage power; its stages are"),
        (lambda: tasks.build.fn(disk("vms")), "expected a step with one kind"),
        (lambda: tasks.build.fn("disk"), "expected a step with one kind"),
        (lambda: tasks.build.fn({"kubevirt_pcv": {}}), "did you mean kubevirt_pvc"),
        (lambda: tasks.ensure.fn(claim("vms") | {"count": 3}), "count: only a pipeline takes this"),
        (lambda: tasks.ensure.fn(claim("vms", sise=1)), "sise: unknown option; did you mean size"),
        (lambda: tasks.ensure.fn(claim("vms", labels={"a": b"b"})), "labels: expected text, numbers"),
        (lambda: tasks.ensure.fn(claim("vms") | {"connection": "a"}, "b"), "is given twice"),
        (lambda: tasks.ensure.fn(claim("vms", name="${{ secrets.UNSET }}")), "secrets.UNSET is not set"),
    ],
)
async def test_what_cannot_be_meant_is_refused_with_the_remedy(call, message, sandbox):
    with pytest.raises(InvalidInput, match=message):
        await call()


def test_a_definition_of_several_objects_is_sent_to_the_flow():
    objects = [{"kind": "ConfigMap", "metadata": {"name": name, "namespace": "vms"}} for name in "ab"]
    with pytest.raises(InvalidInput, match="a task takes one object; map it over several, or call the flow k8s"):
        tasks.Resource.of({"k8s": {"definition": objects}})


def test_a_change_can_be_read_by_the_names_in_its_json():
    assert (change("size", 1, 2).from_, change("size", 1, 2).to) == (1, 2)


def test_every_error_crosses_a_process_boundary_whole():
    arguments = {
        "MissingDependency": ("no VM", Ref("vm", "vms", "db")),
        "InvalidInput": ("one", "two"),
        "RunFailed": ("red", Result(pipeline="p", ok=False, changed=False, steps={})),
    }
    kinds = [
        each for each in vars(all_errors).values() if inspect.isclass(each) and issubclass(each, errors.VmflowError)
    ]
    assert len(kinds) > len(errors.__all__)
    for kind in kinds:
        given = ("busy", 503) if issubclass(kind, errors.PlatformError) else arguments.get(kind.__name__, ("no",))
        sent = kind(*given)
        received = pickle.loads(pickle.dumps(sent))
        assert (type(received), str(received), vars(received)) == (kind, str(sent), vars(sent))


def example_of(name):
    return textwrap.dedent(re.search(r"```python\n(.*?) *```", getattr(tasks, name).__doc__, re.DOTALL)[1])


@pytest.mark.parametrize("name", [name for name in TASKS if name not in ("ensure", "upload", "find")])
async def test_the_example_in_each_docstring_works(name, kube, monkeypatch):
    """Without task runs, which would only take time."""
    example, lab = example_of(name), Lab("4.6")
    vm = lab.state.add_compute("web", id=1001, networks=[("VINS", 20)], tech_status="STARTED", cpu=1)
    vm.snapshots.append(Snapshot(label="before", data={each.id: "" for each in lab.state.disks_of(vm)}))
    there = {
        "db": {"kubevirt_vm": {"name": "db", "memory": "64Mi", "disks": container_disk("cirros")}},
        "before": {"kubevirt_snapshot": {"name": "before", "vm": "db"}},
        "web": {"kubevirt_rs": web_set(kube.namespace)},
    }
    if name == "run_script":
        there["db"]["kubevirt_vm"]["ssh"] = SSH
        monkeypatch.setenv("VMFLOW_SECRET_OPS_KEY", PRIVATE_KEY)
    if steps := {key: step for key, step in there.items() if f'"{key}"' in example and "decort" not in example}:
        assert (await apply_document({"defaults": {"namespace": kube.namespace}, "steps": steps})).ok

    names = {"tasks": type("Plain", (), {each: getattr(tasks, each).fn for each in TASKS})}
    code = compile(example.replace('"vms"', repr(kube.namespace)), name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    with lab.plugged_in():
        await eval(code, names)
    [resource] = [each for each in names.values() if isinstance(each, tasks.Resource)]
    assert f"tasks.{name}(" in example
    assert name not in resource.progress.stages_left


def test_the_example_of_ensure_works(kube):
    names = {"flow": flow, "tasks": tasks, "__name__": "example"}
    exec(example_of("ensure").replace('"vms"', repr(kube.namespace)), names)
    assert [each.action for each in names["disks"](["a", "b"])] == ["create"] * 2


async def test_the_examples_of_find_and_lock_work(kube):
    vms = {
        tier: {"name": tier, "labels": {"tier": tier}, "memory": "64Mi", "disks": container_disk("a")}
        for tier in ("web", "db")
    }
    steps = {tier: {"kubevirt_vm": vm | {"run_strategy": "Halted"}} for tier, vm in vms.items()}
    assert (await apply_document({"defaults": {"namespace": kube.namespace}, "steps": steps})).ok
    example, names = example_of("lock").replace("...", example_of("find")), {"tasks": tasks}
    code = compile(example.replace('"vms"', repr(kube.namespace)), "find", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    await eval(code, names)
    assert [each["metadata"]["name"] for each in names["vms"]] == ["web"]


async def test_the_example_of_upload_works(kube, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "disk.img").write_bytes(b"data" * 1000)
    example, names = example_of("upload").replace('"vms"', repr(kube.namespace)), {"tasks": tasks}
    await eval(compile(example, "upload", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    assert (await tasks.wait_for_import(names["disk"])).result().outputs["phase"] == "Succeeded"


def test_mypy_with_no_plugin_accepts_right_calls_and_finds_wrong_ones(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    assert "plugins" not in tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]
    # From the checkout, to share the linter's cache.
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    found = [int(line.split(":")[1]) for line in printed.splitlines() if ": error:" in line]
    assert found == [number for number, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line], printed
