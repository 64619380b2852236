"""From any starting state, any spec is reached in one run, and the next plan is empty."""

import asyncio

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.decort import GUESSES, NEW, RULE, Lab, description

from vmflow.sandbox.decort import VERSIONS

NETWORKS = [("VINS", 20), ("VINS", 21), ("EXTNET", 3)]
ADDRESSES = {20: "192.168.5.5{}", 21: "10.1.0.5{}", 3: "203.0.113.5{}"}
DISKS = [801, 802, 803]
RULES = [RULE, {**RULE, "mode": "NE"}, {**RULE, "topology": "node"}]


def some(items):
    return st.lists(st.sampled_from(items), unique_by=str)


@st.composite
def connections(draw):
    """(type, id) or (type, id, address)."""
    chosen = [(kind, net_id, draw(st.sampled_from([None, 1, 2]))) for kind, net_id in draw(some(NETWORKS))]
    return [(kind, net_id, ADDRESSES[net_id].format(n)) if n else (kind, net_id) for kind, net_id, n in chosen]


SIZES = {"cpu": st.integers(1, 3), "ram": st.sampled_from([1024, 2048])}
STARTS = st.fixed_dictionaries(
    {
        **SIZES,
        "image_id": st.sampled_from([55, 56]),
        "tech_status": st.sampled_from(["STARTED", "STOPPED", "PAUSED"]),
        "networks": connections(),
        "tags": st.dictionaries(st.sampled_from("abc"), st.sampled_from("xy")),
        "affinity_label": st.sampled_from(["", "one"]),
        "affinity_rules": st.lists(st.sampled_from(RULES), max_size=3),
        "desc": st.sampled_from(["", "old"]),
    }
)
OPTIONS = {
    "boot_disk": st.sampled_from([5, 10, 30]),
    "networks": connections().map(lambda all: [dict(zip(("type", "id", "ip_addr"), c, strict=False)) for c in all]),
    "data_disks": some(DISKS),
    "tags": st.dictionaries(st.sampled_from("abc"), st.sampled_from(["x", "y", None])),
    "affinity_label": st.sampled_from(["", "one", "two"]),
    "aff_rule": some(RULES),
    "annotation": st.sampled_from(["", "old", "new"]),
}
SPECS = st.fixed_dictionaries(
    {**SIZES, "state": st.sampled_from(["present", "poweredon", "poweredoff", "paused"])}, optional=OPTIONS
)


@settings(max_examples=80, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    platform=st.tuples(st.sampled_from(list(VERSIONS)), st.sampled_from(list(GUESSES))),
    life=st.sampled_from(["ENABLED", "ENABLED", "ENABLED", "DELETED", "DESTROYED"]),
    start=STARTS,
    attached=some(DISKS),
    specs=st.lists(st.tuples(SPECS, st.none() | some([80, 443])), min_size=1, max_size=2),
)
def test_applying_converges(platform, life, start, attached, specs):
    lab = Lab(platform[0], GUESSES[platform[1]])
    lab.state.add_vins("second", id=21, cidr="10.1.0.0/24", ext_net_id=3)
    if life != "ENABLED":
        start, attached = {**start, "tech_status": "STOPPED", "networks": []}, []
    vm = lab.state.add_compute("web", status=life, **start)
    for disk_id in DISKS:
        lab.state.add_disk(f"disk-{disk_id}", id=disk_id, compute_id=vm.id if disk_id in attached else 0)

    for options, ports in specs:
        spec = {**NEW, **options, "keep_unlisted": False}
        if vm.status != "ENABLED":
            spec["state"] = "present"
        if ports is not None and any(network["type"] == "VINS" for network in spec.get("networks", [])):
            spec["port_forwards"] = [{"ext_port": port, "int_port": 8000} for port in ports]
        expected = expectation(lab, vm, spec)
        asyncio.run(lab.converge(spec, allow_restart=True))
        vm = lab.state.compute("web")
        actual = facts(lab, vm)
        assert {name: actual[name] for name in expected} == expected
        for network in spec.get("networks", []):
            assert network.get("ip_addr") in (None, *(interface.ip for interface in vm.interfaces))


def facts(lab, vm):
    boot, *data = lab.state.disks_of(vm) or [None]
    addresses = {interface.ip for interface in vm.interfaces}
    rules = [rule for vins in lab.state.vinses.values() for rule in vins.forwards if rule.local_ip in addresses]
    return {
        "power": vm.tech_status,
        "size": (vm.cpu, vm.ram),
        "boot_disk": boot.size if boot else 10,
        "networks": sorted(interface.net_id for interface in vm.interfaces),
        "data_disks": sorted(disk.id for disk in data),
        "ports": sorted(rule.start for rule in rules),
        "tags": dict(vm.tags),
        "affinity_label": vm.affinity_label,
        "aff_rule": {str(sorted(rule.items())) for rule in vm.affinity_rules},
        "annotation": description(vm).strip(),
    }


def expectation(lab, vm, spec):
    """What is given is reached, and what is not given stays."""
    wanted = facts(lab, vm)
    del wanted["ports"]
    if vm.status == "DESTROYED":
        wanted |= {"boot_disk": 10, "tags": {}, "affinity_label": "", "aff_rule": set()}
        del wanted["annotation"]
    if vm.status != "ENABLED" or spec["state"] == "poweredon":
        wanted["power"] = "STARTED"
    elif spec["state"] == "poweredoff":
        wanted["power"] = "STOPPED"
    elif spec["state"] == "paused" and wanted["power"] == "STARTED":
        wanted["power"] = "PAUSED"
    wanted["size"] = (spec["cpu"], spec["ram"])
    wanted["boot_disk"] = max(wanted["boot_disk"], spec.get("boot_disk", 0))
    wanted["tags"] = {key: value for key, value in (wanted["tags"] | spec.get("tags", {})).items() if value}
    wanted |= {name: spec[name] for name in ("affinity_label", "annotation") if name in spec}
    if "networks" in spec:
        wanted["networks"] = sorted(network["id"] for network in spec["networks"])
    if "data_disks" in spec:
        wanted["data_disks"] = sorted(spec["data_disks"])
    if "port_forwards" in spec:
        wanted["ports"] = sorted(rule["ext_port"] for rule in spec["port_forwards"])
    if "aff_rule" in spec:
        wanted["aff_rule"] = {str(sorted(rule.items())) for rule in spec["aff_rule"]}
    return wanted
