"""The tasks, called in the ways that Prefect and a type checker invite."""

import subprocess
import sys
import tomllib

import pytest
from prefect import flow
from support.checkout import ROOT
from support.disks import disk

from vmflow import tasks
from vmflow.errors import InvalidInput

CALLS = {
    "submit": lambda claim: tasks.apply.submit(claim),
    "map": lambda claim: tasks.apply.map([claim]),
    "submit with options": lambda claim: tasks.apply.with_options(retries=0).submit(claim).result(),
    "map with options": lambda claim: tasks.apply.with_options(retries=0).map([claim]).result(),
}

PROGRAM = """\
from vmflow import flows, sync, tasks
from vmflow.specs import DecortKvmvmSpec, KubevirtDvSpec, KubevirtVmSpec

spec = KubevirtDvSpec(name="a", namespace="vms", size="1Gi")
ok: bool = sync.kubevirt_dv(spec, dry_run=True).ok
DecortKvmvmSpec(id=1)


async def main() -> None:
    await flows.kubevirt_dv(spec)
    async with tasks.connect("kubernetes") as cluster:
        disk = await tasks.wait_for_bound(await tasks.apply(await tasks.build(cluster.resource("kubevirt_dv", spec))))
        await tasks.wait_for_import(disk)
        await tasks.start_vm(disk)  # wrong


KubevirtDvSpec(name="a", namespace="vms", sise="1Gi")  # wrong
sync.kubevirt_dv(KubevirtVmSpec(name="a", namespace="vms"))  # wrong
"""


@pytest.mark.parametrize("call", CALLS)
async def test_submit_and_map_are_refused_in_one_sentence(kube, call):
    @flow
    async def mine():
        async with tasks.connect("kubernetes") as cluster:
            CALLS[call](await tasks.build(cluster.resource("kubevirt_pvc", disk(kube.namespace))))

    with pytest.raises(InvalidInput, match=r"^vmflow's tasks cannot be submitted or mapped, .*; await them"):
        await mine()
    assert kube.writes() == []


def test_mypy_with_no_plugin_accepts_right_calls_and_finds_wrong_ones(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    assert "plugins" not in tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]
    # From the checkout, to share the linter's cache.
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    found = [int(line.split(":")[1]) for line in printed.splitlines() if ": error:" in line]
    assert found == [number for number, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line], printed
