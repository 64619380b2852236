"""How time and requests grow with the size of a run. The VMs stay halted, so that the stand-ins are not measured."""

from collections.abc import Iterator
from typing import Any

from benchmarks.lab import DATA_VOLUMES, MACHINES, Lab, Sample, Void
from benchmarks.programs import vmflow_executable
from benchmarks.table import Check, race

OPEN_FILES = 256
_HALTED = {"memory": "1Gi", "run_strategy": "Halted"}


def _apply(lab: Lab, label: str, steps: dict[str, Any]) -> Sample:
    limited = "/bin/sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$@"', "sh"
    file = lab.write({"name": lab.fresh_name(), "steps": steps})
    return lab.time(label, *limited, vmflow_executable(), "apply", "--direct", file)


def _require_machines(lab: Lab, namespace: str, count: int) -> None:
    if (found := len(lab.objects(MACHINES, namespace))) != count:
        raise Void(f"{namespace} has {found} VMs of {count}")


def _spread(lab: Lab, count: int) -> Sample:
    """A disk and a VM in each namespace."""
    names, place = [lab.namespace(flat_ready_seconds=0.1) for _ in range(count)], {"namespace": "${{ item }}"}
    disk = {"name": "root", "size": "1Gi", "cdi_source": {"blank": True}, **place}
    machine = {
        "name": "vm",
        "disks": [{"name": "root", "volume": {"dataVolume": {"name": "root"}}}],
        **place,
        **_HALTED,
    }
    steps = {"disk": {"for_each": names, "kubevirt_dv": disk}, "vm": {"for_each": names, "kubevirt_vm": machine}}
    sample = _apply(lab, f"{count} namespaces", steps)
    for namespace in names:
        lab.require_ready(DATA_VOLUMES, namespace, 1)
        _require_machines(lab, namespace, 1)
    return sample


def _fleet(lab: Lab, count: int, namespace: str) -> Sample:
    cloud_init = "#cloud-config\nhostname: some-long-host-name-${{ item }}\n"
    machine = {"name": "vm-${{ item }}", "namespace": namespace, "cloud_init_nocloud": cloud_init, **_HALTED}
    sample = _apply(lab, f"{count:,} VMs", {"vm": {"count": count, "kubevirt_vm": machine}})
    _require_machines(lab, namespace, count)
    return sample


def namespaces(lab: Lab) -> Iterator[Check]:
    small, large = ([_spread(lab, count)] for count in (20, 200))
    yield race(f"200 namespaces, direct, with {OPEN_FILES} open files, once", large, "20", small, "at most", 10)


def cloud_inits(lab: Lab) -> Iterator[Check]:
    small, large = ([_fleet(lab, count, lab.namespace())] for count in (300, 3000))
    workload = f"3,000 VMs with a cloud-init each, direct, with {OPEN_FILES} open files, once"
    yield race(workload, large, "300", small, "at most", 10)


def looking(lab: Lab) -> Iterator[Check]:
    places = {count: lab.namespace() for count in (100, 1000)}
    for count, namespace in places.items():
        _fleet(lab, count, namespace)
    for command in ("status", "export"):
        few, many = (lab.vmflow(f"{command} of {n:,}", command, "--namespace", each) for n, each in places.items())
        measured = f"{many.requests} requests; of 100 VMs {few.requests}"
        yield Check(f"`{command}` of 1,000 VMs", measured, "more requests", many.requests - few.requests, "at most", 0)
