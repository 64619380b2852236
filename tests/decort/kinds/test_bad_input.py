"""What is wrong is said clearly, and before any write."""

import subprocess
import sys

import pytest
from support.decort import EXTNET, NEW, VINS, WEB, Lab, environment

from vmflow.core.errors import InvalidInput
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.decort.kinds.kvmvm.spec import DecortKvmvmSpec

FORWARD = {"ext_port": 80, "int_port": 80}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"account_name": "dmeo"}, "account_name: unknown account dmeo; did you mean demo?"),
        ({"account_id": 99}, "unknown account 99"),
        ({"rg_name": "dem"}, "unknown resource group dem in account demo; did you mean demo?"),
        ({"rg_id": 99}, "unknown resource group 99"),
        ({"image_name": "ubuntu-22"}, "unknown image ubuntu-22; did you mean ubuntu-22.04?"),
        ({"image_id": 99}, "unknown image 99"),
        ({"arch": "PPC64_LE"}, "is for X86_64, not PPC64_LE"),
        ({"id": 99}, "there is no VM with id 99"),
        ({"cpu": None, "ram": None}, "to create it, give cpu, ram"),
        ({"networks": [{**VINS, "ip_addr": "192.168.6.4"}]}, "outside VINS 20, which is 192.168.5.0/24"),
        ({"networks": [VINS, {**EXTNET, "ip_addr": "10.0.0.4"}]}, "networks[1].ip_addr: 10.0.0.4 is outside EXTNET 3"),
        ({"networks": [{**VINS, "ip_addr": "192.168.5.1"}]}, "gateway address"),
        ({"networks": [{"type": "VINS", "id": 3}]}, "no network VINS 3"),
        ({"data_disks": [99]}, "no data disk 99"),
        ({"networks": [EXTNET], "port_forwards": [FORWARD]}, "a ViNS that has an external network"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_the_whole_run_is_refused(lab, options, said):
    result = await lab.run(
        {"good": {"decort_kvmvm": {**NEW, "name": "db"}}, "bad": {"decort_kvmvm": {**NEW, **options}}}
    )
    assert said in result.steps["bad"].error
    assert (lab.refused, lab.writes) == (True, [])


@pytest.mark.parametrize(
    ("table", "name"), [("account", "demo"), ("group", "demo"), ("image", "ubuntu-22.04"), ("compute", "web")]
)
async def test_an_ambiguous_name_is_refused_with_the_ids(lab, table, name):
    twins = [getattr(lab.state, f"add_{table}")(name) for _ in range(2)]
    error = (await lab.vm(NEW)).error
    assert "ambiguous" in error and all(str(twin.id) in error for twin in twins)
    assert lab.writes == []


async def test_a_group_that_is_yet_to_be_created_does_not_hide_other_errors(lab):
    group = {"decort_rg": {"name": "new", "account_name": "demo"}}
    vm = {"decort_kvmvm": {**NEW, "rg_name": "new", "image_name": "nope", "data_disks": [99]}}
    error = (await lab.run({"group": group, "vm": vm})).steps["vm"].error
    assert "unknown image nope" in error and "no data disk 99" in error
    assert lab.writes == []


@pytest.mark.parametrize("option", ["image_name", "rg_name", "account_name"])
async def test_references_that_are_not_known_yet_do_not_hide_an_unknown_name(lab, option):
    steps = environment()
    steps["db"]["decort_kvmvm"][option] = "nope"
    assert f"{option}: unknown" in (await lab.run(steps)).steps["db"].error
    assert lab.writes == []


async def test_what_another_vm_holds_is_not_taken(lab):
    other = lab.state.add_compute("db", networks=[("VINS", 20, "192.168.5.9")])
    disk = lab.state.add_disk("data", compute_id=other.id)
    for options in ({"data_disks": [disk.id]}, {"networks": [{**VINS, "ip_addr": "192.168.5.9"}]}):
        assert "VM db" in (await lab.vm({**NEW, **options})).error
        assert lab.writes == []


async def test_several_storage_policies_are_listed(guesses):
    lab = Lab("4.6", guesses)
    lab.state.add_policy("retired", status="DISABLED")
    fast = lab.state.add_policy("fast")
    assert "give one of" in (error := (await lab.vm(NEW)).error)
    assert "fast" in error and "standard" in error and "retired" not in error and lab.writes == []
    await lab.converge({**NEW, "storage_policy_id": fast.id})
    assert lab.state.disks_of(lab.state.compute("web"))[0].storage_policy_id == fast.id


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"name": None}, "name: is required"),
        ({"rg_name": ""}, "rg_name: is required"),
        ({"account_name": None}, "account_name: is required"),
        ({"ram": "2GB"}, "ram: expected a bare number of megabytes"),
        ({"ram": 4}, "for 4 GB write 4096"),
        ({"arch": "ARM"}, "'X86_64' or 'PPC64_LE'"),
        ({"ssh_key": "ssh-ed25519 AAAA"}, "ssh_key_user: ssh_key and ssh_key_user go together"),
        ({"networks": [{**VINS, "ip_addr": "192.168.5"}]}, "networks[0].ip_addr: expected an IPv4 address"),
        ({"port_forwards": [FORWARD, {**FORWARD, "int_port": 81}]}, "port 80/tcp is given twice"),
        ({"tags": {OFFICE_HOURS_MARK: None}}, "belongs to office hours"),
        ({"tags": {"a": ""}}, "a key and a value"),
        ({"user_data": "#!/bin/sh\necho marker"}, "only plain cloud-config will do"),
        ({"user_data": "a: 1\nb: [marker"}, "user_data: is not valid YAML"),
        ({"password": "marker"}, "password: unknown option"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_spec_names_the_option_and_the_remedy(options, said):
    with pytest.raises(InvalidInput) as caught:
        DecortKvmvmSpec.parse({**WEB, **options})
    assert said in str(caught.value) and "marker" not in str(caught.value)


def test_checking_a_spec_imports_no_network_library():
    program = (
        "import sys, vmflow.specs as specs;"
        "specs.DecortKvmvmSpec.parse({'id': 1}); print(sorted({'httpx', 'jwt', 'netaddr'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
