"""The short form, scripts and outputs, as far as a file alone tells."""

import pytest
from ruamel.yaml import YAML
from support.decort import IN_DEMO, NEW
from support.guests import IMAGE, PRIVATE_KEY, PUBLIC_KEY, SHORT, SSH

from vmflow import tasks
from vmflow.errors import InvalidInput
from vmflow.guest.options import Ssh, checked_login
from vmflow.kube.kinds.replicaset.export import set_options
from vmflow.kube.kinds.replicaset.resource import ReplicaSet
from vmflow.kube.kinds.vm.export import vm_options
from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.pipeline.load import load_pipeline, single_step
from vmflow.specs import KubevirtRsSpec, KubevirtVmSpec

WEB = {"name": "web", "namespace": "vms"}
VM = {"kubevirt_vm": WEB | SHORT | {"ssh": SSH}}
ON_DECORT = {"decort_kvmvm": NEW | {"ssh": SSH | {"user": "other"}}}


def manifest(**options):
    return VirtualMachine.build(KubevirtVmSpec.parse(WEB | options), None)[0]


def user_data(**options):
    text = manifest(**options)["spec"]["template"]["spec"]["volumes"][-1]["cloudInitNoCloud"]["userData"]
    assert text.startswith("#cloud-config\n")
    reader = YAML(typ="safe", pure=True)
    reader.version = (1, 1)
    return reader.load(text)


def script(**options):
    return {"guest_script": {"vm": "web", "script": "true", **options}}


def bound(steps, key, **sections):
    step = load_pipeline({"steps": steps, **sections}).steps[key]
    return step, step.bind({}, {}).spec


@pytest.mark.parametrize(
    ("image", "source"),
    [
        (IMAGE, {"source": {"http": {"url": IMAGE}}}),
        ("docker://images.example/os:1", {"source": {"registry": {"url": "docker://images.example/os:1"}}}),
        ("disk:golden", {"source": {"pvc": {"name": "golden", "namespace": "vms"}}}),
        ("datasource:images/os", {"sourceRef": {"kind": "DataSource", "name": "os", "namespace": "images"}}),
    ],
)
def test_the_short_form_is_what_a_person_would_have_written_and_export_gives_it_back(image, source):
    short = {"image": image, "disk_size": "9Gi", "cpu": 2, "memory": "1Gi", "node_selector": {"zone": "a"}}
    storage = {"resources": {"requests": {"storage": "9Gi"}}}
    domain = {"cpu": {"sockets": 2, "cores": 1, "threads": 1}, "memory": {"guest": "1Gi"}}
    assert manifest(**short) == manifest(
        data_volume_templates=[{"metadata": {"name": "web-root"}, "spec": {**source, "storage": storage}}],
        disks=[{"name": "root", "disk": {"bus": "virtio"}, "volume": {"dataVolume": {"name": "web-root"}}}],
        interfaces=[{"name": "default", "masquerade": {}, "network": {"pod": {}}}],
        spec={"domain": domain, "nodeSelector": {"zone": "a"}},
    )
    assert vm_options(manifest(**short), {}) == WEB | short


@pytest.mark.parametrize("image", ["docker://images.example/os", "disk:golden"])
def test_a_set_is_exported_in_the_short_form_too(image):
    options = WEB | {"image": image, "cpu": 2, "memory": "1Gi"}
    assert set_options(ReplicaSet.build(KubevirtRsSpec.parse(options), None)[0]) == options


def test_an_export_keeps_a_request_beside_cpu_what_it_is():
    long = manifest(memory="1Gi", spec={"domain": {"cpu": {"sockets": 2, "cores": 1, "threads": 1}}})
    assert manifest(**vm_options(long, {})) == long


@pytest.mark.parametrize("given", [{"runcmd": ["a: b", "yes"]}, "#cloud-config\nruncmd: ['a: b', 'yes']"])
@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: {"userData": data}])
def test_the_user_joins_the_user_data_in_any_form(given, wrap):
    user = {"name": "ops", "ssh_authorized_keys": [PUBLIC_KEY], "sudo": "ALL=(ALL) NOPASSWD:ALL", "shell": "/bin/bash"}
    login = {"user": "ops", "private_key": PRIVATE_KEY}
    found = user_data(**SHORT, ssh=login, cloud_init_nocloud=wrap(given))
    assert found == {"users": ["default", user], "runcmd": ["a: b", "yes"]}


def test_any_text_survives_in_a_mapping():
    data = {"write_files": [{"content": 'ünï 🙂 \x85 \u2028 \x7f \\ "\n', "permissions": "0644"}], "a b": "no"}
    assert user_data(cloud_init_nocloud=data) == data


@pytest.mark.parametrize("data", [{"password": "hunter2"}, {"chpasswd": {"list": "root:hunter2"}}])
def test_a_password_in_a_mapping_goes_into_a_secret(data):
    assert "hunter2" not in str(manifest(cloud_init_nocloud=data))


def test_a_private_key_alone_changes_nothing_of_a_vm_that_is_only_adjusted():
    assert manifest(ssh={"user": "ops", "private_key": PRIVATE_KEY}) == manifest()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"kubevirt_vm": WEB | SHORT | {"image": "ubuntu"}}, "image: expected https://..., docker://"),
        ({"kubevirt_vm": WEB | {"image": IMAGE}}, "disk_size: is required with image"),
        ({"kubevirt_vm": WEB | {"disk_size": "1Gi"}}, "disk_size: is that of image"),
        ({"kubevirt_vm": WEB | {"cpu": 2, "cpu_cores": 2}}, "cpu: the cores or the sockets are given too"),
        ({"kubevirt_vm": WEB | {"cpu": 2, "instancetype": "u1.small"}}, "cpu: the instancetype sets"),
        ({"kubevirt_vm": WEB | SHORT | {"spec": {"volumes": [{"name": "a"}]}}}, "the raw spec has disks or volumes"),
        ({"kubevirt_vm": WEB | {"ssh": SSH, "cloud_init_nocloud": "#!/bin/sh"}}, "cannot be added to this user data"),
        ({"kubevirt_vm": WEB | {"cloud_init_nocloud": {"userdta": "x"}}}, "did you mean"),
        ({"kubevirt_vm": WEB | {"ssh": {"user": "ops"}, "wait_for": "ssh"}}, "private_key: is required"),
        ({"kubevirt_vm": WEB | {"wait_for": "finished", "running": True}}, "only a guest that runs once"),
        ({"kubevirt_rs": WEB | {"image": IMAGE}}, "a set has no disks of its own"),
        ({"kubevirt_rs": WEB | {"wait_for": "finished"}}, "wait_for: expected"),
        (script(ssh=SSH), "say where the VM is"),
        (script(ssh=SSH, namespace="vms", **IN_DEMO), "say where the VM is"),
        (script(namespace="vms"), "ssh: is required, with user and private_key"),
        (script(ssh=SSH, namespace="vms", script="echo ${{ secrets.A }}"), "would run as code; give it under env"),
        (script(ssh=SSH, namespace="vms", env={"A;B": "1"}), "a variable's name takes"),
        (script(ssh=SSH, namespace="vms", env={"A": "x" * 100_001}), "at most 100,000 bytes"),
        (script(ssh=SSH | {"user": "-o x"}, namespace="vms"), "expected the name of a user"),
    ],
)
def test_bad_input(step, message):
    with pytest.raises(InvalidInput) as raised:
        load_pipeline({"steps": {"it": step}})
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"private_key": "~/.ssh/id_ed25519"}, "and not its path"),
        ({"private_key": PUBLIC_KEY}, "is a public key"),
        ({"authorized_keys": "~/.ssh/id_ed25519.pub"}, "expected a public key"),
    ],
)
def test_what_is_no_key_is_named(options, message):
    with pytest.raises(InvalidInput, match=message):
        checked_login(Ssh.parse(SSH | options), "ssh")


@pytest.mark.parametrize(
    ("own", "host", "connection", "user"),
    [
        ({"namespace": "vms"}, "kube", "lab", "ops"),
        ({"rg_name": "demo"}, "cloud", "decort", "other"),
        ({"vm": "${{ steps.kube.outputs.name }}"}, "kube", "lab", "ops"),
    ],
)
def test_a_script_takes_its_way_from_the_step_of_its_vm(own, host, connection, user):
    steps = {"it": script(**own), "kube": VM | {"connection": "lab"}, "cloud": ON_DECORT}
    step = load_pipeline({"steps": steps, "connections": {"lab": {"context": "lab"}}}).steps["it"]
    assert (step.needs, step.connection, step.options["ssh"]["user"]) == ({host}, connection, user)


def test_two_vms_of_one_name_must_be_told_apart():
    with pytest.raises(InvalidInput, match="kube and cloud have different VMs of that name"):
        load_pipeline({"steps": {"it": script(), "kube": VM, "cloud": ON_DECORT}})


def test_the_scripts_of_one_vm_go_in_the_order_of_the_file_unless_they_say_otherwise():
    steps = {"a": script() | {"needs": "c"}, "b": script(), "c": script(), "web": VM}
    needs = {key: step.needs - {"web"} for key, step in load_pipeline({"steps": steps}).steps.items()}
    assert needs == {"web": set(), "b": set(), "c": {"b"}, "a": {"c"}}


@pytest.mark.parametrize(("place", "platform"), [({"namespace": "vms"}, "kubernetes"), ({"vm_id": 7}, "decort")])
def test_a_single_script_goes_where_its_place_says(place, platform):
    [connection] = single_step("guest_script", script(ssh=SSH, **place)["guest_script"], "prod").connections.values()
    assert (connection.platform, connection.block) == (platform, "prod")


def test_defaults_that_were_meant_for_one_platform_do_not_reach_the_other():
    steps = {"old": {"kubevirt_vm": WEB | {"memory": "1Gi"}}, "cloud": {"decort_kvmvm": NEW}}
    steps["short"] = {"kubevirt_vm": WEB | SHORT | {"name": "short"}}
    old, cloud, short = (bound(steps, key, defaults={"cpu": 4, "wait_for": "address"})[1] for key in steps)
    assert (old.cpu, short.cpu, old.wait_for, cloud.wait_for) == (None, 4, "address", None)


def test_a_tasks_resource_holds_no_private_key():
    assert PRIVATE_KEY.splitlines()[1] not in tasks.Resource.of(VM).model_dump_json()


def test_outputs():
    steps = {"web": {"count": 2, "kubevirt_vm": WEB | {"name": "web-${{ item }}"}}, "off": VM | {"when": False}}
    outputs = {
        "all": "${{ steps.web.outputs.name }}",
        "url": "https://${{ steps.web[1].outputs.addresses[0] }}/${{ vars.path }}",
        "off": "${{ steps.off.outputs.name }}",
        "lacking": "${{ steps.web[2].outputs.addresses[0] }}",
    }
    pipeline = load_pipeline({"vars": {"path": "shop"}, "outputs": outputs, "steps": steps})
    found = pipeline.outputs({"web[1]": {"name": "a", "addresses": ["10.0.0.1"]}, "web[2]": {"name": "b"}})
    assert found == {"all": ["a", "b"], "url": "https://10.0.0.1/shop", "off": None, "lacking": None}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("secrets.A", "take no secrets"),
        ("steps.wob.outputs.name", "did you mean web"),
        ("steps.web.outputs.nme", "name"),
    ],
)
def test_bad_outputs(value, message):
    with pytest.raises(InvalidInput, match=f"outputs.a: .*{message}"):
        load_pipeline({"outputs": {"a": f"${{{{ {value} }}}}"}, "steps": {"web": VM}})
