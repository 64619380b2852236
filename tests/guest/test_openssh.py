"""Scripts against a real OpenSSH server: directly, as a DECORT VM's guest, and through the API server's tunnel."""

import asyncio
import os
import signal
from pathlib import Path

import pytest
from support.clock import past_fail_after
from support.decort import EXTNET, IN_DEMO, WEB, Lab
from support.guests import PRIVATE_KEY, OpenSsh, new_key
from support.runs import apply_step, container_disk
from support.vms import Heard
from support.waiting import eventually

from vmflow.core.marks import HOST_KEY
from vmflow.guest.output import MOST_KEPT

LOGIN = {"user": "ops", "private_key": PRIVATE_KEY}
WAITS = "echo $$ >>begun; while [ ! -e go ]; do sleep 0.05; done; echo the end"


class Guest:
    def __init__(self, server, place):
        self.server, self.place, self.heard = server, place, Heard()

    async def run(self, script, **options):
        return await apply_step("guest_script", self.place | {"script": script, **options}, listeners=[self.heard])

    async def begin(self, script, **options):
        task = asyncio.create_task(self.run(script, **options))
        await asyncio.to_thread(eventually, lambda: self.server.lines("begun") or task.done())
        assert not task.done(), task.result()
        return task

    @property
    def logged(self):
        return [each.reason[2:] for each in self.heard.verdicts if each.reason.startswith("| ")]


@pytest.fixture
def server(tmp_path, port):
    server = OpenSsh(tmp_path, port).start()
    yield server
    (server.home / "go").touch()
    server.stop()


@pytest.fixture
def direct(server):
    lab = Lab()
    vm = lab.state.add_compute("web", networks=[("EXTNET", 3, "")], tech_status="STARTED")
    vm.interfaces[0].ip = "127.0.0.1"
    guest = Guest(server, {"vm": "web", **IN_DEMO, "ssh": LOGIN | {"port": server.port}})
    guest.lab, guest.vm = lab, vm
    with lab.plugged_in():
        yield guest


@pytest.fixture
async def tunnelled(server, kube):
    kube.tune(ssh_server_port=server.port)
    vm = {"name": "web", "namespace": kube.namespace, "memory": "64Mi", "disks": container_disk("os")}
    assert (await apply_step("kubevirt_vm", vm | {"ssh": LOGIN, "wait_for": "ssh"})).error is None
    return Guest(server, {"vm": "web", "namespace": kube.namespace, "ssh": LOGIN})


async def values_stay_text(guest):
    values = [
        "$(touch hacked) `touch hacked`; touch hacked",
        'it\'s "a" \\ * ~ $HOME\n-n ünï 🙂',
        "'; touch hacked; '",
        "",
    ]
    env = {f"V{number}": value for number, value in enumerate(values)} | {"vmflow_script": "touch hacked"}
    script = 'printf "[%s]" "$V0" "$V1" "$V2" "$V3"; echo once >>runs'
    first, again = await guest.run(script, env=env), await guest.run(script, env=env)
    assert (first.status, again.status, guest.server.lines("runs")) == ("changed", "unchanged", ["once"])
    assert first.outputs == again.outputs == {"exit_code": 0, "stdout": "".join(f"[{v}]" for v in values), "stderr": ""}
    assert not (guest.server.home / "hacked").exists()


async def a_lost_connection_loses_nothing(guest):
    task = await guest.begin(WAITS)
    guest.server.cut_connections()
    (guest.server.home / "go").touch()
    step = await task
    assert (step.error, step.outputs["stdout"], len(guest.server.lines("begun"))) == (None, "the end", 1)


async def a_flood_is_bounded(guest):
    step = await guest.run("seq 5000000; seq 100000 >&2")
    assert (step.error, step.outputs["stdout"][-16:]) == (None, "\n4999999\n5000000")
    assert MOST_KEPT / 2 < len(step.outputs["stdout"]) <= MOST_KEPT >= len(step.outputs["stderr"])
    assert 0 < len(guest.logged) <= 2002
    assert max(each.stat().st_size for each in guest.server.home.rglob("stdout")) < 21e6


SCENES = [values_stay_text, a_lost_connection_loses_nothing, a_flood_is_bounded]


@pytest.mark.parametrize("scene", SCENES)
async def test_directly(direct, scene):
    await scene(direct)


@pytest.mark.parametrize("scene", SCENES)
async def test_through_the_tunnel(tunnelled, scene):
    await scene(tunnelled)


async def test_the_tunnel_vouches_for_a_guest_whose_host_key_has_changed(tunnelled):
    assert (await tunnelled.run("true")).error is None
    tunnelled.server.stop()
    tunnelled.server.start()
    assert (await tunnelled.run("true")).status == "unchanged"


async def test_a_host_key_is_pinned_at_first_use_and_another_is_red(direct):
    spec = direct.place | {"script": "true"}
    assert ((await direct.lab.one("guest_script", spec, dry_run=True)).action, direct.vm.tags) == ("create", {})
    await direct.run("true")
    pinned = direct.vm.tags[HOST_KEY]
    direct.server.stop()
    direct.server.start()

    vm = WEB | {"networks": [EXTNET], "ssh": direct.place["ssh"], "wait_for": "ssh"}
    for step in (await direct.run("touch reached"), await direct.lab.vm(vm)):
        assert f"its host key has changed from {pinned} to SHA256:" in step.error
    assert not (direct.server.home / "reached").exists()

    assert (await direct.lab.vm(vm | {"tags": {HOST_KEY: None}})).error is None
    assert (direct.vm.tags[HOST_KEY] != pinned, (await direct.run("touch reached")).status) == (True, "changed")


async def test_a_failure_is_red_with_its_last_words_and_is_tried_again(direct, monkeypatch):
    monkeypatch.setenv("VMFLOW_SECRET_DB", "hunter2-hunter2")
    script, env = 'echo try >>runs; echo "no such $DB" >&2; test -e mended; echo never', {"DB": "${{ secrets.DB }}"}
    step = await direct.run(script, env=env)
    assert step.error.endswith("the script has ended with 1; its output ends: no such (hidden)")
    assert (step.outputs["exit_code"], direct.logged) == (1, ["no such (hidden)"])
    assert "hunter2" not in step.model_dump_json()
    (direct.server.home / "mended").touch()
    assert ((await direct.run(script, env=env)).outputs["stdout"], direct.server.lines("runs")) == (
        "never",
        ["try"] * 2,
    )


async def test_unless_is_never_tried_by_a_plan_and_counts_as_done(direct):
    options = {"unless": "echo asked >>asks"}
    await direct.lab.one("guest_script", direct.place | {"script": "touch ran", **options}, dry_run=True)
    assert direct.server.lines("asks") == []
    steps = [await direct.run("touch ran", **options) for _ in range(2)]
    assert ([each.status for each in steps], direct.server.lines("asks")) == (["unchanged"] * 2, ["asked"])
    assert not (direct.server.home / "ran").exists()


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("#!/usr/bin/env bash\n[[ a == a ]] && echo bash", "bash"),
        ("\ufeff#!/bin/sh -u\r\necho saved on Windows\r\n", "saved on Windows"),
        ("(while [ ! -e go ]; do sleep 0.1; done) &\necho it has left a daemon", "it has left a daemon"),
        ("cat; printf 'no input \\377'", "no input \ufffd"),
    ],
)
async def test_scripts_as_people_write_them(direct, script, said):
    assert (await direct.run(script)).outputs["stdout"] == said


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


async def test_a_cancelled_run_stops_its_script_and_the_next_runs_it_anew(direct):
    task = await direct.begin(WAITS)
    task.cancel()
    await asyncio.wait([task])
    assert not is_alive(direct.server.lines("begun")[0])
    (direct.server.home / "go").touch()
    assert ((await direct.run(WAITS)).status, len(direct.server.lines("begun"))) == ("changed", 2)


async def test_the_deadline_stops_a_script(direct):
    step = await direct.run(f"echo at work; {WAITS}", wait_timeout=3)
    assert step.error.endswith("after 3 s: the script is running; the script was stopped; its output ends: at work")
    assert not is_alive(direct.server.lines("begun")[0])


async def test_a_second_run_follows_a_script_that_is_still_running(direct):
    first = await direct.begin(WAITS)
    direct.heard = Heard()
    second = asyncio.create_task(direct.run(WAITS))
    await asyncio.to_thread(eventually, lambda: any("is running" in each.reason for each in direct.heard.verdicts))
    (direct.server.home / "go").touch()
    assert [each.outputs["stdout"] for each in await asyncio.gather(first, second)] == ["the end"] * 2
    assert len(direct.server.lines("begun")) == 1


async def test_after_an_unknown_outcome_only_unless_is_tried(direct):
    task = await direct.begin(WAITS)
    os.killpg(os.getpgid(int(direct.server.lines("begun")[0])), signal.SIGKILL)
    for step in (await task, await direct.run(WAITS), await direct.run(WAITS, unless="false")):
        assert "nothing says how it ended" in step.error
    assert ((await direct.run(WAITS, unless="true")).status, len(direct.server.lines("begun"))) == ("unchanged", 1)


async def test_a_refused_key_is_named(direct):
    with past_fail_after("refuses the key"):
        step = await direct.run("true", ssh=direct.place["ssh"] | {"private_key": new_key()[0]})
    assert "the guest refuses the key SHA256:" in step.error


async def test_a_key_that_a_form_has_put_on_one_line_works(direct):
    ssh = direct.place["ssh"] | {"private_key": " ".join(PRIVATE_KEY.split())}
    assert (await direct.run("true", ssh=ssh)).error is None
