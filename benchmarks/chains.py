"""Chains of an import, a clone and a VM. With uneven delays, a run that waits for a whole stage falls far behind."""

import random
from collections.abc import Iterator
from typing import Any

from benchmarks.flat import SOURCE
from benchmarks.lab import DATA_VOLUMES, INSTANCES, Lab, Sample, tuning
from benchmarks.table import Check, seconds

COUNT = 50
_DELAYS = ("import_seconds", "clone_seconds", "vmi_start_seconds")


def chains(lab: Lab) -> Iterator[Check]:
    dice = random.Random(0)
    delays = [{name: round(dice.uniform(1, 10), 1) for name in _DELAYS} for _ in range(COUNT)]
    longest = max(sum(chain.values()) for chain in delays)
    took = seconds([_apply(lab, delays) for _ in range(lab.repeats)])
    measured = f"{took:.2f} s; the longest chain's delays {longest:.1f} s"
    yield Check(
        f"{COUNT} chains of import, clone and VM, direct", measured, "seconds over", took - longest, "at most", 5
    )


def _apply(lab: Lab, delays: list[dict[str, float]]) -> Sample:
    namespace = lab.namespace()
    items = [{"name": f"chain-{number}", "tuning": tuning(**chain)} for number, chain in enumerate(delays)]
    image, disk, annotations = "${{ item.name }}-image", "${{ item.name }}-disk", "${{ item.tuning }}"
    volume = {"size": "1Gi", "annotations": annotations}
    machine = {
        "name": "${{ item.name }}",
        "state": "started",
        "memory": "512Mi",
        "disks": [{"name": "root", "volume": {"dataVolume": {"name": disk}}}],
        "resource_definition": {"spec": {"template": {"metadata": {"annotations": annotations}}}},
    }
    steps: dict[str, Any] = {
        "image": {"for_each": items, "kubevirt_dv": {"name": image, "cdi_source": SOURCE, **volume}},
        "disk": {"for_each": items, "kubevirt_dv": {"name": disk, "cdi_source": {"pvc": {"name": image}}, **volume}},
        "vm": {"for_each": items, "kubevirt_vm": machine},
    }
    pipeline = lab.write({"name": namespace, "defaults": {"namespace": namespace}, "steps": steps})
    sample = lab.vmflow(f"{COUNT} chains", "apply", "--direct", pipeline)
    lab.require_ready(DATA_VOLUMES, namespace, 2 * COUNT)
    lab.require_ready(INSTANCES, namespace, COUNT)
    return sample
