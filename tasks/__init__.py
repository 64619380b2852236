"""One Prefect task for each atomic step, to compose in flows of your own.

`ensure` does the whole job for one object. `build` and the stages after it do the same piece by piece.
"""

from vmflow.tasks.common import build, connect, ensure
from vmflow.tasks.decort import disks, networks, placement, port_forwards, power, power_off, provision, remove, resize
from vmflow.tasks.guest import run_script
from vmflow.tasks.kube import (
    apply,
    restart_vm,
    roll,
    start_vm,
    stop_vm,
    upload,
    wait_for_bound,
    wait_for_deletion,
    wait_for_disks,
    wait_for_import,
    wait_for_object,
    wait_for_replicas,
    wait_for_vm,
)
from vmflow.tasks.resource import Resource
from vmflow.tasks.snapshots import finish_restore, roll_back, take_snapshot, wait_for_restore, wait_for_snapshot
from vmflow.tasks.surroundings import find, lock

__all__ = [
    "Resource",
    "apply",
    "build",
    "connect",
    "disks",
    "ensure",
    "find",
    "finish_restore",
    "lock",
    "networks",
    "placement",
    "port_forwards",
    "power",
    "power_off",
    "provision",
    "remove",
    "resize",
    "restart_vm",
    "roll",
    "roll_back",
    "run_script",
    "start_vm",
    "stop_vm",
    "take_snapshot",
    "upload",
    "wait_for_bound",
    "wait_for_deletion",
    "wait_for_disks",
    "wait_for_import",
    "wait_for_object",
    "wait_for_replicas",
    "wait_for_restore",
    "wait_for_snapshot",
    "wait_for_vm",
]
