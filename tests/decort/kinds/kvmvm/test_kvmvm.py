"""Creating and changing a VM."""

import json

import pytest
from support.clock import gives_up
from support.decort import EXTNET, IN_DEMO, NEW, RULE, VINS, WEB, Lab, description

from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.decort.kinds.kvmvm.resource import Kvmvm
from vmflow.sandbox.decort import VERSIONS, Guesses


def everything(lab):
    return {
        **NEW,
        "boot_disk": 20,
        "networks": [{**VINS, "ip_addr": "192.168.5.40"}, EXTNET],
        "data_disks": [lab.state.add_disk("data").id],
        "port_forwards": [{"ext_port": 2222, "int_port": 22}, {"ext_port": 53, "int_port": 53, "proto": "udp"}],
        "annotation": "front end",
        "tags": {"role": "web"},
        "affinity_label": "web",
        "aff_rule": [RULE],
        "aaff_rule": [{**RULE, "mode": "NE"}],
    }


def forwards(lab, vins_id=20):
    return sorted((rule.start, rule.local_ip, rule.local_port) for rule in lab.state.vinses[vins_id].forwards)


@pytest.mark.parametrize("version", VERSIONS)
async def test_create_rerun_change_and_destroy(version, guesses):
    lab = Lab(version, guesses)
    spec = everything(lab)
    [data], other = spec["data_disks"], lab.state.add_disk("other")

    planned = await lab.vm(spec, dry_run=True)
    assert (planned.action, lab.writes) == ("create", [])
    created = await lab.converge(spec)
    vm = lab.state.compute("web")
    assert created.changes == planned.changes
    assert lab.first_writes[0] == "kvmx86/create" and lab.first_writes[-2:] == ["compute/start", "compute/update"]
    assert (description(vm), vm.affinity_label, vm.affinity_rules) == ("front end", "web", [RULE])
    assert forwards(lab) == [(53, "192.168.5.40", 53), (2222, "192.168.5.40", 22)]
    outputs = dict(created.outputs)
    assert outputs.keys() == Kvmvm.output_names
    assert outputs.pop("password").get_secret_value() == vm.password
    assert outputs.pop("username")
    assert outputs == {
        **{"id": vm.id, "name": "web", "arch": "X86_64", "cpu": 2, "ram": 2048, "image_id": 55, "disk_size": 20},
        **{"data_disks": [data], "state": "ENABLED", "tech_status": "STARTED", "account_id": 7, "rg_id": 31},
        **{"public_ips": [vm.interfaces[1].ip], "private_ips": ["192.168.5.40"], "tags": {"role": "web"}},
        **{"ssh_address": vm.interfaces[1].ip, "ssh_port": 22, "ssh_user": None},
        "nat_ip": lab.state.vinses[20].ext_ip,
    }

    spec |= {
        "cpu": 1,
        "ram": 4096,
        "boot_disk": 30,
        "networks": [{**VINS, "ip_addr": "192.168.5.41"}],
        "data_disks": [other.id],
        "port_forwards": [{"ext_port": 2222, "int_port": 22}],
        "annotation": "",
        "tags": {"role": "db", "tier": "1"},
        "affinity_label": "",
        "aff_rule": [],
        "aaff_rule": [RULE],
        "keep_unlisted": False,
    }
    await lab.converge(spec, allow_restart=True)
    assert (vm.cpu, vm.ram, vm.tech_status, description(vm).strip()) == (1, 4096, "STARTED", "")
    assert [interface.ip for interface in vm.interfaces] == ["192.168.5.41"]
    assert [(disk.type, disk.size) for disk in lab.state.disks_of(vm)] == [("B", 30), ("D", 10)]
    assert (other.compute_id, forwards(lab)) == (vm.id, [(2222, "192.168.5.41", 22)])
    assert (vm.tags, vm.affinity_label) == ({"role": "db", "tier": "1"}, "")
    assert (vm.affinity_rules, vm.anti_affinity_rules) == ([], [RULE])

    await lab.converge({**spec, "state": "absent"})
    assert (vm.status, other.status, lab.state.disks[data].status) == ("DELETED", "CREATED", "CREATED")


@pytest.mark.parametrize("others", ["given", "omitted"])
async def test_changing_only_cpu_leaves_the_rest_alone(lab, others):
    spec = everything(lab)
    await lab.converge(spec)
    result = await lab.converge({**(spec if others == "given" else WEB), "cpu": 4})
    assert lab.first_writes == ["compute/resize"]
    assert [(each.field, each.before, each.after) for each in result.changes] == [("cpu", 2, 4)]


@pytest.mark.parametrize(("image_id", "cpu"), [(55, 1), (56, 4)], ids=["shrink", "grow without hotResize"])
@pytest.mark.parametrize("power", ["STARTED", "PAUSED"])
async def test_a_resize_that_needs_a_stop_needs_consent(lab, image_id, cpu, power):
    vm = lab.state.add_compute("web", cpu=2, image_id=image_id, tech_status=power, desc="ours")
    spec = {**WEB, "cpu": cpu, "tags": {"a": "b"}}

    assert (await lab.vm(spec, dry_run=True)).needs_restart
    assert "allow_restart" in (await lab.vm(spec)).error
    assert lab.writes == []
    await lab.converge({**spec, "allow_restart": True})
    assert (vm.cpu, vm.tech_status, description(vm)) == (cpu, power, "ours")


@pytest.mark.parametrize(
    ("state", "power", "calls"),
    [
        ("poweredoff", "STARTED", ["stop", "resize"]),
        ("poweredon", "STOPPED", ["resize", "start"]),
        ("restarted", "STARTED", ["update", "stop", "resize", "start", "update"]),
    ],
)
async def test_stop_comes_before_a_shrink_and_start_after(lab, state, power, calls):
    lab.state.add_compute("web", cpu=2, tech_status=power, desc="ours")
    assert (await lab.vm({**WEB, "cpu": 1, "state": state})).error is None
    assert lab.writes == [f"compute/{call}" for call in calls]


async def test_a_refused_change_does_not_leave_the_vm_down(lab):
    vm = lab.state.add_compute("web", cpu=2, image_id=56, tech_status="STARTED", desc="ours")
    lab.state.accounts[7].limits["CU_C"] = 4
    result = await lab.vm({**WEB, "cpu": 8, "allow_restart": True})
    assert "compute/resize answered" in result.error
    assert (vm.cpu, vm.tech_status, description(vm)) == (2, "STARTED", "ours")


async def test_a_detach_that_takes_a_stopped_vm_needs_consent():
    lab = Lab(guesses=Guesses(hot_detach=False))
    vm = lab.state.add_compute("web", tech_status="STARTED")
    disk = lab.state.add_disk("data", compute_id=vm.id)
    assert "allow_restart" in (await lab.vm({**WEB, "data_disks": [], "keep_unlisted": False})).error
    assert "compute/stop" not in lab.writes
    await lab.converge({**WEB, "data_disks": [], "keep_unlisted": False}, allow_restart=True)
    assert (disk.compute_id, vm.tech_status) == (0, "STARTED")


async def test_a_running_vm_moves_to_another_network_without_ever_having_none():
    lab = Lab(guesses=Guesses(first_interface_hot=False))
    vm = lab.state.add_compute("web", tech_status="STARTED", networks=[("VINS", 20)])
    await lab.converge({**WEB, "networks": [EXTNET], "keep_unlisted": False})
    assert [interface.net_type for interface in vm.interfaces] == ["EXTNET"]


async def test_with_two_gateways_forwards_go_to_the_first_and_spare_other_vms(lab):
    second = lab.state.add_vins("second", ext_net_id=3)
    await lab.converge({**NEW, "name": "db", "networks": [VINS], "port_forwards": [{"ext_port": 1, "int_port": 1}]})
    spec = {**NEW, "networks": [VINS, {"type": "VINS", "id": second.id}]}
    await lab.converge({**spec, "port_forwards": [{"ext_port": 80, "int_port": 8080}]})
    assert ([rule[0] for rule in forwards(lab)], second.forwards) == ([1, 80], [])
    await lab.converge({**spec, "port_forwards": [], "keep_unlisted": False})
    assert [rule[0] for rule in forwards(lab)] == [1]


async def test_only_the_named_tags_are_touched(lab):
    vm = lab.state.add_compute("web", tags={"old": "1", "theirs": "2", OFFICE_HOURS_MARK: "STARTED"})
    await lab.converge({**WEB, "tag": {"old": None, "new": "3"}})
    assert vm.tags == {"theirs": "2", OFFICE_HOURS_MARK: "STARTED", "new": "3"}


async def test_the_boot_disk_is_raised_to_the_image_and_never_shrinks(lab):
    created = await lab.converge({**NEW, "boot_disk": 5})
    assert (created.outputs["disk_size"], "raised from 5 to 10" in created.notes[0]) == (10, True)


@pytest.mark.parametrize("version", VERSIONS)
async def test_a_vm_without_networks_does_not_get_the_default_one(version, guesses):
    lab = Lab(version, guesses)
    await lab.converge(NEW)
    assert lab.state.compute("web").interfaces == []


async def test_the_architecture_follows_the_image(lab):
    result = await lab.converge({**NEW, "image_name": "ubuntu-22.04-ppc"})
    assert (lab.first_writes[0], result.outputs["arch"]) == ("kvmppc/create", "PPC64_LE")


async def test_names_match_exactly_and_an_id_beats_a_name(lab):
    lab.state.add_account("demo-2")
    elsewhere = lab.state.add_compute("web", rg_id=lab.state.add_group("demo-2").id)
    for name in ("web-2", "WEB"):
        lab.state.add_compute(name)
    lab.state.add_compute("web", status="DESTROYED")
    ours = lab.state.add_compute("web")

    async def found(**identity):
        return (await lab.vm({**identity, "state": "check"})).outputs["id"]

    assert await found(**WEB, id=0, rg_id="") == ours.id
    assert await found(**WEB, id=elsewhere.id) == elsewhere.id
    assert await found(**WEB, rg_id=elsewhere.rg_id) == elsewhere.id
    assert await found(name="web", rg_name="demo", account_id=7, account_name="empty") == ours.id


async def test_the_ssh_key_is_merged_into_the_user_data(lab):
    parts = [{"packages": ["git"], "users": [{"name": "ops"}]}, "#cloud-config\npackages: [vim]\nssh_pwauth: no\n"]
    await lab.converge({**NEW, "ci_user_data": parts, "ssh_key": "ssh-ed25519 AAAA", "ssh_key_user": "ops"})
    assert lab.state.compute("web").userdata == {
        "packages": ["git", "vim"],
        "ssh_pwauth": False,
        "users": [{"name": "ops", "ssh_authorized_keys": ["ssh-ed25519 AAAA"]}],
    }


async def test_user_data_and_passwords_stay_out_of_results():
    lab = Lab()
    spec = {**NEW, "user_data": {"hostname": "web", "runcmd": ["echo 'marker one'"], "password": "marker-two"}}
    echo = 'bad userdata for web: {\\"runcmd\\": [\\"echo \'marker one\'\\"]} password=marker-two echo+%27marker+one%27'
    lab.sim.add_fault("kvmx86/create", status=400, body=echo)
    refused = await lab.run({"web": {"decort_kvmvm": spec}})
    assert "kvmx86/create answered 400: bad userdata for web" in refused.steps["web"].error
    created = await lab.run({"web": {"decort_kvmvm": spec}})
    password = lab.state.compute("web").password
    assert "marker" not in refused.to_json() + created.to_json()
    assert password not in created.to_json() + repr(created)
    assert password in created.to_json(show_secrets=True)


async def test_a_call_that_is_answered_and_has_no_effect_is_not_success():
    lab = Lab()
    lab.state.add_compute("web")
    lab.sim.add_fault("compute/resize", status=200, body="true")
    await gives_up("still differs in cpu", lab.vm({**WEB, "cpu": 4}))


@pytest.mark.one_pass
async def test_a_hundred_vms_share_their_lookups_and_overlap():
    lab = Lab("4.6", latency=0.005)
    spec = {**NEW, **IN_DEMO, "name": "web-${{ item }}", "networks": [VINS], "tags": {"role": "web"}}
    steps = {"web": {"count": 100, "decort_kvmvm": spec}}

    assert (await lab.run(steps)).ok
    assert len(lab.calls) <= 8 * 100
    assert lab.sim.controller.peak_in_flight == 16
    assert len(lab.locks) == 2
    for lookup in ("oauth/access_token", "account/list", "rg/list", "image/list", "vins/get", "storage_policy/list"):
        assert sum(each.path == lookup and "page" not in each.params for each in lab.sim.requests) == 1, lookup
    again = await lab.run(steps)
    assert (again.ok, again.changed, lab.writes) == (True, False, [])
    assert len(lab.calls) <= 2 * 100


@pytest.mark.parametrize(("encoding", "sent"), [("", "b64"), ("encoding: gzip, ", "gz+b64")])
async def test_a_binary_file_arrives_as_its_bytes(encoding, sent):
    lab = Lab()
    await lab.converge(NEW | {"user_data": f"write_files: [{{path: /a, {encoding}content: !!binary H4sIAP8=}}]"})
    assert '"content": "H4sIAP8=", ' in (stored := json.dumps(lab.state.compute("web").userdata, sort_keys=True))
    assert f'"encoding": "{sent}"' in stored


async def test_the_vendor_s_name_for_oauth2_is_taken():
    lab = Lab()
    lab.env["DECORT_AUTHENTICATOR"] = "decs3o"
    assert (await lab.vm(NEW)).error is None


async def test_another_image_is_pending_unless_the_old_source_is_accepted():
    lab, other = Lab(), NEW | {"image_name": "centos-7"}
    await lab.converge(NEW)
    assert "keep_source" in str((await lab.vm(other)).pending[0])
    assert (await lab.vm(other | {"keep_source": True})).pending == []
