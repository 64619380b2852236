"""The README, the tutorial and the Python page."""

import re
from pathlib import Path

import pytest
from support.guests import PRIVATE_KEY
from support.manual import example, examples

from vmflow.cli import main


@pytest.fixture
def ops_key(monkeypatch):
    monkeypatch.setenv("VMFLOW_SECRET_OPS_KEY", PRIVATE_KEY)


def test_the_tutorials_commands_print_what_it_shows(kube, ops_key, reader, capsys):
    def alike(text):
        text = text.replace(kube.namespace, "vms")
        return re.sub(r"10\.128\.[\d.]+|127\.0\.0\.1:\d+", "ADDRESS", text).replace("vms-tutorial", "tutorial")

    [text] = examples("tutorial.md", "yaml")
    text = text.replace("name: tutorial", f"name: {kube.namespace}-tutorial").replace("vms}", f"{kube.namespace}}}")
    for command, *shown in (each.splitlines() for each in examples("tutorial.md", "console")[1:]):
        is_the_edit = any("->" in line for line in shown)
        text = text.replace("10Gi", "20Gi").replace("1Gi", "2Gi") if is_the_edit else text
        Path("db.yaml").write_text(text)
        assert main(command.split()[2:]) == (3 if is_the_edit else 0)
        pattern = "".join("(.*\n)*" if line == "…" else re.escape(alike(line)) + "\n" for line in shown)
        assert re.fullmatch(pattern, printed := alike(capsys.readouterr().out)), printed
    assert kube.names("datavolumes") == []

    reader.own = {"namespace=mine": f"namespace={kube.namespace}", "^export KUBECONFIG.*\n": ""}
    assert "2 to create" in reader.type(example("tutorial.md", "sh", "vmflow doctor"))


def test_the_readme_s_commands_for_a_real_cluster_end_inside_its_guest(reader, namespace, ops_key):
    reader.own = {r"\bvms\b": namespace}
    reader.save(example("../README.md", "yaml", "kubevirt_vm"), "web.yaml")
    commands = example("../README.md", "sh", "vmflow doctor")
    assert "web: 2 created" in reader.type(commands[commands.index("vmflow doctor") :])


@pytest.mark.parametrize("number", range(len(examples("python.md", "python"))))
def test_each_python_example_fills_its_disk(number, namespace, capsys):
    example = examples("python.md", "python")[number]
    exec(example.replace('"vms"', repr(namespace)), {"__name__": "manual"})
    assert "Succeeded" in capsys.readouterr().out.splitlines()


def test_the_readmes_flow_fills_its_disks(namespace, capsys):
    [example] = examples("../README.md", "python")
    exec(example.replace('"vms"', repr(namespace)), {"__name__": "manual"})
    assert "['Succeeded', 'Succeeded']" in capsys.readouterr().out.splitlines()
