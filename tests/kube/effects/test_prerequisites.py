"""A disk is kept while anything that its replacement needs is missing."""

import pytest
from support.scene import disk, judged, thing
from support.standins import data_volume
from support.states import URL

from vmflow.core.refs import Ref
from vmflow.kube.effects.writes import Delete
from vmflow.kube.objects import CLAIMS, DATA_SOURCES, DATA_VOLUMES, SECRETS, VOLUME_SNAPSHOTS

MISSING = "vms/typo does not exist"
VOLUME, CLAIM = disk("data")
AROUND = [
    CLAIM,
    *disk("gold"),
    *disk("large", "2Gi"),
    thing(CLAIMS, "unbound", status={"phase": "Pending"}),
    thing(DATA_SOURCES, "os", {"source": {"pvc": {"name": "gold"}}}),
    thing(DATA_SOURCES, "dangling", {"source": {"pvc": {"name": "typo"}}}),
    thing(VOLUME_SNAPSHOTS, "slow", status={"readyToUse": False}),
    thing(SECRETS, "login"),
]


def new(source=None, **storage):
    return data_volume("data", source, **storage)["spec"]


def from_data_source(name):
    return {"storage": new()["storage"], "sourceRef": {"kind": "DataSource", "name": name}}


def replacing(spec, **options):
    write = Delete(VOLUME, replacement=thing(DATA_VOLUMES, "data", spec))
    return judged(write, *AROUND, allow_data_loss=True, **options)


@pytest.mark.parametrize(
    ("spec", "lack"),
    [
        (new({"snapshot": {"name": "typo"}}), MISSING),
        (new({"pvc": {"name": "typo"}}), MISSING),
        (new({"http": {"url": URL, "secretRef": "typo"}}), MISSING),
        (new({"http": {"url": URL, "secretExtraHeaders": ["typo"]}}), MISSING),
        (new({"http": {"url": URL, "certConfigMap": "typo"}}), MISSING),
        (from_data_source("typo"), MISSING),
        (from_data_source("dangling"), MISSING),
        (new({"pvc": {"name": "large"}}), "vms/large is larger than 1Gi"),
        (new({"pvc": {"name": "unbound"}}), "vms/unbound is not bound and filled"),
        (new({"snapshot": {"name": "slow"}}), "vms/slow is not ready to use"),
        (new(storageClassName="gold"), "the storage class gold does not exist"),
    ],
)
async def test_what_is_lacking_is_named(spec, lack):
    refusal = (await replacing(spec)).refusal
    assert refusal.startswith("disk vms/data is kept, since its replacement could not be made: ")
    assert refusal.endswith(lack)


@pytest.mark.parametrize(
    "spec",
    [
        new(),
        new({"pvc": {"name": "gold"}}),
        new({"pvc": {"name": "made-by-an-earlier-step"}}),
        new({"http": {"url": URL, "secretRef": "login"}}),
        from_data_source("os"),
    ],
)
async def test_with_all_of_it_there_the_disk_may_go(spec):
    assert (await replacing(spec, expected=[Ref("disk", "vms", "made-by-an-earlier-step")])).says("")
