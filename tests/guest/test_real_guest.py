"""Real cloud-init and a real sshd, behind the sandbox's tunnel, with the user data that vmflow has stored."""

import contextlib

import pytest
from support import qemu
from support.guests import PRIVATE_KEY, SHORT
from support.runs import apply_step
from support.standins import VMS

from vmflow.guest.baking import CLEAN, IDENTITY, IS_NEW
from vmflow.sandbox.processes import reserve_port

pytestmark = pytest.mark.qemu


class Machine:
    def __init__(self, kube, name, user="ops", **options):
        self.ssh, self.kube, self.name = {"user": user, "private_key": PRIVATE_KEY}, kube, name
        self.spec = {
            "name": name,
            "namespace": kube.namespace,
            **SHORT,
            "ssh": self.ssh,
            "wait_timeout": 900,
            **options,
        }

    @contextlib.asynccontextmanager
    async def on(self, disk):
        with contextlib.ExitStack() as stack:
            port = reserve_port(stack)
            self.kube.tune(ssh_server_port=port)
            assert (await apply_step("kubevirt_vm", self.spec | {"wait": False})).error is None
            volumes = self.kube.get(VMS, self.name)["spec"]["template"]["spec"]["volumes"]
            with qemu.booted(disk, self.name, volumes[-1]["cloudInitNoCloud"]["userData"], port):
                yield self.shown("boot", await apply_step("kubevirt_vm", self.spec))

    async def run(self, script, **options):
        place = {"vm": self.name, "namespace": self.kube.namespace, "ssh": self.ssh}
        return self.shown(script, await apply_step("guest_script", place | {"script": script, **options}))

    def shown(self, what, step):
        said = step.error or step.outputs.get("stdout", "")[:200]
        print(f"\n{self.name}: {what[:40]!r}: {step.status} after {step.seconds:.0f} s: {said}")
        return step


@pytest.fixture
def disk(tmp_path):
    return qemu.clone(qemu.debian() / "root.raw", tmp_path / "disk.qcow2")


async def test_a_good_boot_a_script_that_runs_once_and_a_clone_with_a_new_identity(kube, disk):
    builder = Machine(kube, "builder", "baker", cloud_init_nocloud={"runcmd": ["sleep 5; echo late >/etc/mark"]})
    count = "echo x | sudo tee -a /etc/runs >/dev/null; cat /etc/mark; wc -l </etc/runs"
    async with builder.on(disk) as boot:
        assert boot.error is None
        steps = [await builder.run(count) for _ in range(2)]
        assert [(each.status, each.outputs["stdout"]) for each in steps] == [
            ("changed", "late\n1"),
            ("unchanged", "late\n1"),
        ]
        stubborn = await builder.run("sudo sh -c 'trap \"\" TERM; sleep 1000'", wait_timeout=15)
        assert "the script was stopped" in stubborn.error
        assert (await builder.run("! pgrep -x sleep")).error is None
        cut_short = "sudo systemctl reboot --force; sleep 1000"
        for _ in range(2):
            assert "nothing says how it ended" in (await builder.run(cut_short, fail_after=600)).error
        assert (await builder.run(count)).status == "unchanged"
        identity = (await builder.run(IDENTITY)).outputs["stdout"]
        assert "is still the builder's" in (await builder.run(IS_NEW, env={"BUILDER": identity})).error
        assert (await builder.run(CLEAN)).error is None

    clone = Machine(kube, "clone")
    async with clone.on(qemu.clone(disk, disk.with_name("clone.qcow2"))) as boot:
        assert boot.error is None
        assert (await clone.run(IS_NEW, env={"BUILDER": identity})).error is None
        left = await clone.run(
            "hostname; cat /etc/runs; ls /home; sudo grep -rl baker /etc/passwd /etc/sudoers.d || true"
        )
        assert left.outputs["stdout"].split() == ["clone", "x", "debian", "ops"]


async def test_a_failing_runcmd_is_named_as_the_cause(kube, disk):
    async with Machine(kube, "broken", cloud_init_nocloud={"runcmd": ["ngnix -t"]}).on(disk) as boot:
        assert "in the module scripts_user, which runs runcmd" in boot.error
        assert boot.error.endswith("ngnix: not found")
