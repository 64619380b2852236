"""Waiting for many guests at once, each through a tunnel and a login of its own."""

from collections.abc import Iterator

import asyncssh

from benchmarks.lab import INSTANCES, Lab, Sample
from benchmarks.table import Check, race

COUNT = 50
_BOOT = {"ssh_seconds": 15, "cloud_init_seconds": 25}


def guests(lab: Lab) -> Iterator[Check]:
    one, many = zip(*((_boot(lab, 1), _boot(lab, COUNT)) for _ in range(lab.repeats)), strict=True)
    yield race(f"Cloud-init of {COUNT} guests, direct", list(many), "of one", list(one), "at most", 1.5)


def _boot(lab: Lab, count: int) -> Sample:
    namespace, key = lab.namespace(**_BOOT), asyncssh.generate_private_key("ssh-ed25519")
    ssh = {"user": "ops", "private_key": "${{ secrets.KEY }}"}
    vm = {"name": "vm-${{ item }}", "image": "https://images.example/a.img", "disk_size": "1Gi", "memory": "1Gi"}
    steps = {"vm": {"count": count, "kubevirt_vm": vm | {"ssh": ssh}}}
    pipeline = lab.write({"name": namespace, "defaults": {"namespace": namespace}, "steps": steps})
    env = {"VMFLOW_SECRET_KEY": key.export_private_key().decode()}
    sample = lab.vmflow(f"{count} guests", "apply", "--direct", pipeline, env=env)
    lab.require_ready(INSTANCES, namespace, count)
    return sample
