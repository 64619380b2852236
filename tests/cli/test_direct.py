"""--direct: the same run, without Prefect."""

import json
import signal

import pytest
from support.nodes import Nodes
from support.objects import vm
from support.safety import Receiver, disk, pipeline_of, process
from support.waiting import PATIENCE, eventually


@pytest.fixture
def direct(cli, sandbox):
    def run(*arguments, status=0, **options):
        done = cli(*arguments, "--direct", "--json", env={"PYTHONPROFILEIMPORTTIME": 1}, **options)
        lines = done.stderr.splitlines()
        imported = {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time:")}
        assert done.returncode == status, [line for line in lines if not line.startswith("import time:")]
        assert imported & {"pydantic", "prefect"} == {"pydantic"}
        return json.loads(done.stdout)

    return run


def test_every_command_that_writes(direct, kube, write_pipeline):
    nodes, where = Nodes(kube), ("--namespace", kube.namespace, "--selector", "env=dev")
    machine = vm("a", labels={"env": "dev"}, disks=[{"name": "root", "volume": {"containerDisk": {"image": "a"}}}])
    file = write_pipeline(pipeline_of(kube.namespace, it=machine))
    with Receiver() as receiver:
        assert direct("apply", file, "--workflow-callback", receiver.url)["changed"]
        assert (receiver.last()["outcome"], receiver.last()["flow_run_id"]) == ("succeeded", None)

    nodes.cordon(nodes.old)
    assert direct("evacuate", nodes.old)["changed"]
    assert nodes.guests_on(nodes.new) == ["a"]
    assert direct("snapshots", *where, "--allow-partial")["changed"]
    assert direct("power", "stop", *where)["changed"]
    assert kube.names("virtualmachineinstances") == []
    assert not direct("expire", "--namespace", kube.namespace)["changed"]

    kube.delete("virtualmachines", "a")
    kube.wait_until_gone("virtualmachines", "a")
    assert direct("drift", file, "--repair")["changed"]
    assert direct("destroy", file, input="yes\n")["changed"]
    assert kube.names("virtualmachines") == []


def test_what_only_prefect_has_is_refused_with_the_remedy(direct, kube, write_pipeline):
    with_block = {**pipeline_of(kube.namespace, a=disk("a")), "connections": {"kubernetes": {"block": "sandbox"}}}
    for command in ("apply", "destroy"):
        (error,) = direct(command, write_pipeline(with_block), status=2)["errors"]
        assert "leave out --direct" in error
    with_secret = pipeline_of(kube.namespace, a=disk("a", annotations={"a": "${{ secrets.WORD }}"}))
    errors = direct("apply", write_pipeline(with_secret), status=2)["errors"]
    assert (errors, kube.requests()) == (["secrets.WORD is not set; export VMFLOW_SECRET_WORD"], [])


def test_a_second_run_waits_its_turn_and_sigterm_passes_it_on(kube, write_pipeline, tmp_path):
    kube.tune(hold_import=True)
    file = write_pipeline(pipeline_of(kube.namespace, a=disk("a"), b={"needs": ["a"], **disk("b")}))
    logs = [tmp_path / name for name in ("first", "second")]
    with process("vmflow", "apply", file, "--direct", output=logs[0]) as first:
        kube.wait_until("datavolumes", "a")
        with process("vmflow", "apply", file, "--direct", output=logs[1]) as second:
            eventually(lambda: "Waiting for the lock" in logs[1].read_text(), "the second run to wait")
            first.send_signal(signal.SIGTERM)
            assert (first.wait(PATIENCE), kube.names("datavolumes")) == (130, ["a"])
            kube.tune(hold_import=False)
            assert second.wait(PATIENCE) == 0
    assert "interrupted after writing" in logs[0].read_text()
    assert [write.verb for write in kube.writes()] == ["create", "create"]
