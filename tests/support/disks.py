"""Disks, for the tests that make them and those that change them."""

import pytest

from support.standins import data_volume, in_phase
from vmflow.flows import kubevirt_dv, kubevirt_pvc

FLOWS = {"kubevirt_pvc": kubevirt_pvc, "kubevirt_dv": kubevirt_dv}
both_kinds = pytest.mark.parametrize("kind", FLOWS)


def disk(namespace, **options):
    return {"name": "disk", "namespace": namespace, "size": "1Gi", **options}


def from_url(namespace, url, **options):
    return disk(namespace, cdi_source={"http": {"url": url}}, **options)


def filled_volume(kube, name="golden", size="512Mi"):
    kube.create("datavolumes", data_volume(name, size=size))
    kube.wait_until("datavolumes", name, in_phase("Succeeded"))
