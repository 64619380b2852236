"""The Python programs in the manual of the last release."""

import ast

import pytest
from support.decort import NEW, VINS, Lab
from support.disks import disk
from support.power import add_machine
from support.releases import Release
from support.standins import VMIS, in_phase

RELEASE = Release("0de987d")
PROGRAMS = RELEASE["programs"]


def test_each_page_with_a_program_has_a_test_here():
    assert sorted(PROGRAMS) == ["decort.md", "office-hours.md", "python.md", "sandbox.md", "virtual-machines.md"]


@pytest.mark.parametrize("number", range(len(PROGRAMS["python.md"])))
def test_the_python_page(number, namespace, capsys):
    exec(PROGRAMS["python.md"][number].replace('"vms"', repr(namespace)), {"__name__": "manual"})
    assert "Succeeded" in capsys.readouterr().out.splitlines()


async def test_the_decort_page(sandbox):
    [program], names, lab = PROGRAMS["decort.md"], {"__name__": "manual"}, Lab("4.6")
    exec(program, names)
    with lab.plugged_in():
        result = await names["one_vm"]({**NEW, "networks": [VINS]})
    assert (result.status, result.outputs["tech_status"]) == ("changed", "STARTED")


async def test_the_page_of_virtual_machines(kube):
    add_machine(kube, "db")
    kube.wait_until(VMIS, "db", in_phase("Running"))
    [program] = PROGRAMS["virtual-machines.md"]
    code = compile(program.replace('"vms"', repr(kube.namespace)), "manual", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    await eval(code, {})
    assert kube.names(VMIS) == []


def test_the_page_of_office_hours(kube):
    add_machine(kube, "db")
    before = kube.wait_until(VMIS, "db", in_phase("Running"))
    exec(PROGRAMS["office-hours.md"][0].replace('"vms"', repr(kube.namespace)), {})
    after = kube.get(VMIS, "db")
    assert (after["status"]["phase"], after["metadata"]["uid"] != before["metadata"]["uid"]) == ("Running", True)


@pytest.mark.server
@pytest.mark.slow
def test_the_sandbox_page(write_pipeline, tmp_path, monkeypatch, capfd):
    write_pipeline({"steps": {"disk": {"kubevirt_pvc": disk("vms")}}}, "shop.yaml")
    monkeypatch.chdir(tmp_path)
    exec(PROGRAMS["sandbox.md"][0], {})
    assert "1 created" in capfd.readouterr().out
