"""Each module's options mean what they meant to that module."""

import json

import pytest
from support.pipelines import problems, spec_of

from vmflow.core.errors import InvalidInput
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.trust import Sender

VM = {"name": "a", "namespace": "vms"}
IN_GROUP = {"name": "a", "account_name": "demo", "rg_name": "demo"}


def only_spec(pipeline):
    (key,) = pipeline.steps
    return spec_of(pipeline, key)


@pytest.mark.parametrize(
    ("module", "options", "expected"),
    [
        ("kubevirt_vm", {**VM, "memory": "64M"}, {"start_when_created": False, "wait": True}),
        ("community.kubevirt.kubevirt_vm", {**VM, "ephemeral": False}, {"start_when_created": False}),
        ("kubevirt_vm", {**VM, "state": "running"}, {"state": "started", "wait": True}),
        ("kubevirt_vm", {**VM, "memory": "64M", "running": True}, {"start_when_created": True, "wait": False}),
        ("vmflow.cloud.kubevirt_vm", {**VM, "memory": "64M"}, {"start_when_created": True, "wait": True}),
        ("redhat.openshift_virtualization.kubevirt_vm", VM, {"start_when_created": True, "wait": False}),
        ("kubernetes.core.k8s", {**VM, "kind": "ConfigMap"}, {"kind": "ConfigMap", "wait": False}),
        ("decort_disk", {"id": 7, "state": "absent", "size": 0, "type": "D"}, {"permanently": False, "size": None}),
        ("decort_disk", {"id": 7, "state": "absent", "permanently": True}, {"permanently": True}),
        ("decort_rg", {"rg_name": "a", "account_name": "demo", "permanently": True}, {"name": "a"}),
        ("decort_vins", {"vins_name": "a", "rg_id": 3, "ext_net_id": 0}, {"name": "a", "ext_net_id": 0}),
        ("decort_kvmvm", {**IN_GROUP, "tags": "some text"}, {"tags": None}),
        ("decort_kvmvm", {**IN_GROUP, "tags": "text", "tag": [{"key": "a", "value": "b"}]}, {"tags": {"a": "b"}}),
        ("decort_kvmvm", {**IN_GROUP, "cpu": 0, "ram": 0, "boot_disk": 0}, {"cpu": None, "ram": None}),
        ("decort_kvmvm", {**IN_GROUP, "data_disks": "900,901"}, {"data_disks": [900, 901]}),
        ("decort_kvmvm", {**IN_GROUP, "annotation": ""}, {"annotation": None}),
        ("decort_kvmvm", {**IN_GROUP, "affinity_label": ""}, {"affinity_label": None}),
    ],
)
def test_options_written_out(load, module, options, expected):
    spec = only_spec(load(json.dumps([{module: options, "no_log": True}])))
    assert {name: getattr(spec, name) for name in expected} == expected


def test_a_value_means_the_same_from_a_variable_or_an_item(load):
    options = {**IN_GROUP, "name": "{{ item.name }}", "cpu": "{{ item.cpu }}", "annotation": "{{ note }}"}
    items = [{"name": "a", "cpu": 0}, {"name": "b", "cpu": 2}]
    pipeline = load(json.dumps([{"decort_kvmvm": options, "loop": items, "vars": {"note": ""}}]))
    specs = [spec_of(pipeline, key) for key in pipeline.steps]
    assert [(spec.name, spec.cpu, spec.annotation) for spec in specs] == [("a", None, None), ("b", 2, None)]


def test_decs3o_is_oauth2(load):
    pipeline = load(json.dumps([{"decort_rg": {"rg_id": 3, "authenticator": "decs3o"}}]))
    assert pipeline.connections["decort"].bind({}).authenticator == "oauth2"


def test_the_collection_among_a_plays_collections_gives_short_names_its_meaning(load):
    play = {"hosts": "localhost", "collections": ["vmflow.cloud"], "tasks": [{"kubevirt_vm": {**VM, "memory": "64M"}}]}
    assert only_spec(load(json.dumps([play]))).start_when_created


def test_a_task_beats_the_defaults_of_its_module_which_beat_those_of_its_group(load):
    defaults = {
        "group/k8s": {"namespace": "vms", "size": "1Gi", "volume_mode": "Filesystem", "context": "lab"},
        "community.kubevirt.kubevirt_pvc": {"size": "2Gi", "volume_mode": "Block"},
        "uri": {"timeout": 5},
    }
    tasks = [{"kubevirt_pvc": {"name": "a", "storage": "3Gi"}}]
    pipeline = load(json.dumps([{"hosts": "localhost", "module_defaults": defaults, "tasks": tasks}]))
    spec = only_spec(pipeline)
    assert (spec.namespace, spec.size, spec.volume_mode) == ("vms", "3Gi", "Block")
    assert pipeline.connections["kubernetes"].bind({}).context == "lab"


def test_vars_files_beat_the_plays_vars_and_only_the_operator_chooses_among_them(load, write_pipeline):
    for env, size in (("dev", "2Gi"), ("prod", "3Gi")):
        write_pipeline({"size": size}, f"{env}.yml")
    play = {"hosts": "localhost", "vars": {"env": "dev", "size": "1Gi"}, "vars_files": ["{{ env }}.yml"]}
    text = json.dumps([{**play, "tasks": [{"kubevirt_pvc": {**VM, "size": "{{ size }}"}}]}], indent=1)
    assert only_spec(load(text)).size == "2Gi"

    assert only_spec(load_pipeline(write_pipeline(text), {"env": "prod"})).size == "3Gi"
    with pytest.raises(InvalidInput, match="a path that the playbook settles"):
        load_pipeline(write_pipeline(text), {"env": "prod"}, Sender.ANYONE)
    assert any("takes a playbook that is a file" in each for each in problems(text))
