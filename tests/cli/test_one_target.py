"""A run has one target, names it wherever a person decides, and a yes holds for it alone."""

import os
import subprocess

import pytest
from ruamel.yaml import YAML
from support.operating import BIN
from support.standins import VMS, machine

from vmflow.cli import main
from vmflow.engine.run import Run
from vmflow.flows import check_drift, power
from vmflow.pipeline.load import load_pipeline
from vmflow.report.markdown import markdown
from vmflow.sandbox.faults import Hang
from vmflow.sandbox.proxy import Proxy


@pytest.fixture
def file(kube, write_pipeline):
    kube.create(VMS, machine("Halted"))
    steps = {
        "db": {"kubevirt_vm": {"name": "db", "memory": "128Mi"}},
        "disk": {"kubevirt_pvc": {"name": "a", "size": "1Gi"}},
    }
    return write_pipeline({"name": kube.namespace, "defaults": {"namespace": kube.namespace}, "steps": steps})


class Contexts:
    """A kubeconfig whose contexts `dev` and `prod` each lead through a proxy of their own."""

    def __init__(self, kube, dev, prod):
        self.path, self.dev, self.prod = kube.kubeconfig(server=dev.url), dev, prod
        self._config = YAML().load(self.path)
        user = self._config["users"][0]["name"]
        self._config["clusters"] = [
            {"name": name, "cluster": {"server": each.url}} for name, each in (("dev", dev), ("prod", prod))
        ]
        self._config["contexts"] = [
            {"name": name, "context": {"cluster": name, "user": user}} for name in ("dev", "prod")
        ]
        self.use("dev")

    def use(self, context):
        YAML().dump({**self._config, "current-context": context}, self.path)


@pytest.fixture
def contexts(kube, proxy, monkeypatch):
    with Proxy(kube.cluster.server, kube.cluster.certificate_authority) as prod:
        both = Contexts(kube, proxy, prod)
        monkeypatch.setenv("KUBECONFIG", str(both.path))
        yield both


def destroy_after(file, meanwhile):
    """What the prompt showed, and how the command ended, if `meanwhile` happens before the yes."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([BIN / "vmflow", "destroy", file, "--adopt"], env=os.environ, text=True, **pipes) as process:
        prompt = ""
        while not prompt.endswith("Type yes: ") and (more := process.stderr.read(1)):
            prompt += more
        meanwhile()
        output, _ = process.communicate("yes\n")
    return prompt, output, process.returncode


def test_a_yes_holds_for_the_cluster_that_was_shown(kube, file, contexts):
    prompt, _, status = destroy_after(file, lambda: contexts.use("prod"))
    assert f"On kubernetes at {contexts.dev.url} (context dev)" in prompt
    assert f"VirtualMachine {kube.namespace}/db" in prompt
    assert (status, kube.names(VMS), contexts.prod.requests) == (0, [], [])


def test_a_yes_does_not_hold_for_a_vm_that_has_been_made_anew(kube, file):
    def replace():
        kube.delete(VMS, "db")
        kube.wait_until_gone(VMS, "db")
        kube.create(VMS, machine("Halted"))

    _, output, status = destroy_after(file, replace)
    assert (status, "has changed since it was shown" in output, kube.writes()) == (1, True, [])


async def test_plans_and_reports_name_the_cluster_and_every_object(kube, file, contexts):
    objects = {f"VirtualMachine {kube.namespace}/db", f"PersistentVolumeClaim {kube.namespace}/a"}
    for destroy in (False, True):
        async with Run(load_pipeline(file), destroy=destroy) as run:
            for result in (await run.plan(), await run.apply()):
                assert {step.target for step in result.steps.values()} == objects
                assert result.model_dump()["connections"] == {
                    "kubernetes": {"platform": "kubernetes", "address": contexts.dev.url, "context": "dev"}
                }
                assert all(each in markdown(result, planned=True) for each in ("context dev", *objects))


def test_the_terminal_names_a_cloud_too(sandbox, write_pipeline, capsys):
    main(
        [
            "plan",
            str(write_pipeline({"steps": {"it": {"decort_disk": {"name": "a", "account_name": "demo", "size": 1}}}})),
        ]
    )
    printed = capsys.readouterr().out
    assert f"On decort at {sandbox.env['DECORT_CONTROLLER_URL']}" in printed
    assert "disk demo/a" in printed


@pytest.mark.parametrize("flow", ["power", "check_drift"])
async def test_a_flow_that_looks_before_it_acts_does_both_on_one_cluster(kube, file, contexts, flow):
    kube.patch(VMS, "db", {"metadata": {"labels": {"env": "dev"}}, "spec": {"runStrategy": "Always"}})

    def switch(request):
        contexts.use("prod")
        return False

    contexts.dev.inject(Hang(), when=switch)
    result = await (power("stop", [kube.namespace], "env=dev") if flow == "power" else check_drift(file, repair=True))
    assert (result.changed, contexts.prod.requests) == (True, [])
