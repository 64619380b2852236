"""Real ansible-playbook, with the collection as it is installed beside it."""

import json
import os
from pathlib import Path
from textwrap import indent

import pytest
from support.manual import example
from support.objects import vm
from support.safety import pipeline_of
from support.standins import CLAIMS, SETS

from vmflow.sandbox.decort import Simulator


def test_roles_conditions_blocks_and_handlers_on_kubevirt(ansible, kube):
    token = json.loads(Path(os.environ["KUBECONFIG"]).read_text())["users"][0]["user"]["token"]

    def play(*flags):
        shown = ansible("playbook", "-i", "hosts.ini", "cluster.yml", *flags, ns=kube.namespace, token=token)
        return shown.partition("PLAY [")[2] + ansible.said

    checked = play("--check", "--diff")
    assert (ansible.recap["changed"], ansible.recap["rescued"], kube.writes()) == (5, 1, [])
    assert f"+++ after: PersistentVolumeClaim {kube.namespace}/image" in checked
    assert "it cannot be checked, and counts as a change" in checked

    done = play("-vvv", "--diff")
    assert ansible.recap["changed"] == 4
    assert (kube.names(CLAIMS), kube.get(SETS, "web")["status"]["readyReplicas"]) == (["image"], 2)
    assert [kube.get("configmaps", name)["data"] for name in ("settings", "news")] == [
        {"version": "1.10"},
        {"text": "${{ vars.a }}"},
    ]
    assert "module_args" in done
    assert [secret for secret in (token, "correct-horse") if secret in checked + done] == []

    kube.forget_requests()
    play()
    assert (ansible.recap["changed"], kube.writes()) == (0, [])


def test_decort_and_a_whole_pipeline(ansible, sandbox):
    with Simulator("4.6") as cloud:

        def play(*flags):
            ansible("playbook", "cloud.yml", *flags, url=cloud.url, login=cloud.user, word=cloud.password)
            return ansible.recap["changed"]

        assert (play("--check"), cloud.writes) == (3, [])
        assert play() == 3
        assert (cloud.state.compute("db").tags, cloud.state.compute("db").tech_status) == ({"env": "test"}, "STARTED")
        assert {"data-1", "data-2"} <= {disk.name for disk in cloud.state.disks.values()}
        writes = len(cloud.writes)
        assert (play(), len(cloud.writes)) == (0, writes)


@pytest.mark.slow
def test_the_manual_s_page(ansible, kube, reader, monkeypatch):
    monkeypatch.chdir(ansible.directory)
    reader.own = {r"\bvms\b": kube.namespace}
    reader.save(example("ansible.md", "yaml", "# site.yml"))
    recaps = []
    for command, *arguments in map(str.split, example("ansible.md", "sh", "ansible-doc").splitlines()):
        printed = ansible(command.removeprefix("ansible-"), *arguments)
        recaps.append(ansible.recap.get("changed"))
    assert (recaps, kube.names("virtualmachineinstances"), "cloud_init_nocloud" in printed) == (
        [2, 2, None],
        ["db"],
        True,
    )

    reader.type(example("ansible.md", "sh", "vmflow convert"))
    assert "2 unchanged" in reader.type("vmflow plan site.yaml")

    shop = pipeline_of(
        kube.namespace, web=vm("web", labels={"env": "dev", "tier": "${{ vars.env }}"}, wait_for="address")
    )
    reader.save(json.dumps(shop), "shop.yaml")
    reader.save(
        "- hosts: localhost\n  gather_facts: false\n  tasks:\n" + indent(example("ansible.md", "yaml", "src:"), "  "),
        "shop.yml",
    )
    ansible("playbook", "shop.yml")
    reader.save(example("ansible.md", "yaml", "plugin:"))
    assert json.loads(ansible("inventory", "-i", "dev.vmflow.yml", "--list"))["tier_test"]["hosts"] == ["web"]
