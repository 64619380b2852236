"""The options of `kubevirt_vm`."""

import pytest
from support.standins import data_volume

from vmflow.errors import InvalidInput
from vmflow.specs import KubevirtDvSpec, KubevirtVmSpec


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"name": None, "generate_name": "db-"}, "another VM on every run"),
        ({"running": True, "run_strategy": "Always"}, "running: a run strategy is given too"),
        ({"run_strategy": "halted", "state": "started"}, "state: a halted VM cannot be started"),
        ({"state": "restarted", "grace_period_seconds": 30}, "grace_period_seconds"),
        ({"spec": {"template": {}}}, "this is the template's spec"),
        ({"data_volume_templates": [{"spec": {}}]}, "needs a metadata.name"),
        ({"data_volume_templates": [data_volume("a"), data_volume("a")]}, "two are named a"),
        ({"resource_definition": {"spec": {"dataVolumeTemplates": ["root"]}}}, "expected a list of mappings"),
        ({"wait_for": "login"}, "wait_for: expected 'running', 'agent', 'address', 'ssh', "),
    ],
)
def test_bad_options_are_refused_with_the_reason(options, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        KubevirtVmSpec.parse({"name": "db", "namespace": "vms", **options})


@pytest.mark.parametrize("url", ["https://me:secret@proxy.example", "ftp://proxy.example", "https://"])
def test_an_upload_proxys_url_is_only_an_address(url):
    with pytest.raises(InvalidInput, match="proxy_url: expected"):
        KubevirtDvSpec.parse({"name": "a", "namespace": "b", "cdi_source": {"upload": {"path": "x", "proxy_url": url}}})


def test_disks_and_interfaces_as_a_form_sends_them():
    volume = {"dataVolume": {}, "containerDisk": {"image": "a"}}
    interfaces = [
        {"name": "a", "network": {"pod": "yes", "multus": {}}, "masquerade": "yes"},
        {"name": "b", "network": {"pod": "no", "multus": {"networkName": "b"}}, "masquerade": "no"},
    ]
    options = {"disks": [{"name": "root", "volume": volume}], "interfaces": interfaces}
    spec = KubevirtVmSpec.parse({"name": "db", "namespace": "vms", **options})
    assert spec.disks == [{"name": "root", "volume": {"containerDisk": {"image": "a"}}}]
    assert spec.interfaces == [
        {"name": "a", "network": {"pod": {}}, "masquerade": {}},
        {"name": "b", "network": {"multus": {"networkName": "b"}}},
    ]
