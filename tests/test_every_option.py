"""A change to any option takes effect, is pending, or is refused. A new option fails here until it has a row."""

import pytest
from support.decort import EXTNET, IN_DEMO, NEW, RULE, VINS, Lab
from support.disk_world import BLANK, World, mount, template
from support.objects import config_map, deployment
from support.runs import container_disk, web_set

from vmflow import kinds
from vmflow.core.spec import Spec
from vmflow.errors import InvalidInput

EFFECT, PENDING, REFUSED = "takes effect", "is pending", "is refused"

WHICH_OBJECT = {
    *("name", "namespace", "id", "account_id", "account_name", "rg_id", "rg_name", "kind", "api_version"),
    *("vm", "vm_id", "snapshot", "label_selectors", "src"),
}
HOW_THE_STEP_GOES = {
    *Spec.model_fields,
    *("force", "merge_type", "wait_sleep", "wait_for", "wait_condition", "interface", "max_unavailable"),
    *("keep_source", "keep_unlisted", "allow_partial", "snapshot_before_change", "rollback_on_failure"),
    *("delete_options", "permanently", "grace_period_seconds", "hidden_fields", "start_when_created"),
    *("current_replicas", "resource_version", "continue_on_error"),
}
BY_THEIR_OWN_TESTS = {
    "guest_script": {"script", "unless", "env", "ssh"},
    **dict.fromkeys(("kubevirt_restore", "decort_restore"), frozenset({"ssh"})),
}

TERM = {"term": {"match_expressions": [{"key": "a", "operator": "Exists"}]}}
NEAR = {"soft": [{"weight": 1, "topology_key": "zone", **TERM}]}
LABELLED = {"metadata": {"labels": {"raw": "yes"}}}
GUEST = {
    "memory": ("128Mi", PENDING),
    "memory_limit": ("1Gi", PENDING),
    "cpu": (2, PENDING),
    "image": ("docker://images.example/other", REFUSED),
    "ssh": ({"user": "ops", "authorized_keys": ["ssh-ed25519 AAAA"]}, PENDING),
    "cpu_cores": (2, PENDING),
    "cpu_shares": ("500m", PENDING),
    "cpu_limit": ("2", PENDING),
    "cpu_model": ("host-passthrough", PENDING),
    "cpu_features": ([{"name": "pcid"}], PENDING),
    "machine_type": ("pc-q35-rhel9.4.0", PENDING),
    "bootloader": ("efi", PENDING),
    "smbios_uuid": ("5d307ca9-b3ef-428c-8861-06e72d69f223", PENDING),
    "headless": (True, PENDING),
    "hugepage_size": ("2Mi", PENDING),
    "tablets": ([{"name": "pen", "bus": "usb"}], PENDING),
    "hostname": ("other", PENDING),
    "subdomain": ("other", PENDING),
    "disks": (container_disk("other"), PENDING),
    "interfaces": ([{"name": "default", "masquerade": {}, "network": {"pod": {}}}], PENDING),
    "cloud_init_nocloud": ("#cloud-config", PENDING),
    "labels": ({"app": "web", "tier": "gold"}, PENDING),
    "resource_definition": (LABELLED, EFFECT),
}
PLACEMENT = {
    "node_selector": {"kubernetes.io/hostname": "sandbox"},
    "affinity": NEAR,
    "anti_affinity": NEAR,
    "node_affinity": {"soft": [{"weight": 1, **TERM}]},
}
DISK = {
    "cdi_source": ({"http": {"url": "https://images.example/a.img"}}, REFUSED),
    "access_modes": (["ReadWriteMany"], REFUSED),
    "storage_class_name": ("fixed", REFUSED),
    "volume_mode": ("Block", REFUSED),
    "volume_name": ("other", REFUSED),
    "selector": ({"matchLabels": {"a": "b"}}, REFUSED),
    "labels": ({"a": "b"}, EFFECT),
    "annotations": ({"a": "b"}, EFFECT),
    "resource_definition": (LABELLED, EFFECT),
    "size": ("2Gi", EFFECT),
    "state": ("absent", EFFECT),
}
"""`bind_immediately` needs another storage class, and has a row of its own."""

ON_KUBERNETES = [
    ("kubevirt_pvc", BLANK, DISK),
    ("kubevirt_dv", BLANK, DISK),
    *(
        (
            kind,
            {"size": "1Gi", "cdi_source": DISK["cdi_source"][0], "storage_class_name": "local"},
            {"bind_immediately": (True, EFFECT)},
        )
        for kind in ("kubevirt_pvc", "kubevirt_dv")
    ),
    (
        "kubevirt_rs",
        {key: value for key, value in web_set("", disks=container_disk("os")).items() if key != "namespace"},
        GUEST
        | {option: (value, PENDING) for option, value in PLACEMENT.items()}
        | {
            "selector": ({"matchLabels": {"app": "other"}}, REFUSED),
            "replicas": (2, EFFECT),
            "state": ("absent", EFFECT),
        },
    ),
    (
        "kubevirt_vm",
        {"memory": "64Mi", "disks": container_disk("os")},
        GUEST
        | {
            "annotations": ({"a": "b"}, PENDING),
            "preference": ("other", PENDING),
            "spec": ({"terminationGracePeriodSeconds": 5}, PENDING),
            "instancetype": ("u1.small", REFUSED),
            "generate_name": ("db-", REFUSED),
        }
        | {option: (value, EFFECT) for option, value in PLACEMENT.items()}
        | {"running": (False, EFFECT), "run_strategy": ("Always", EFFECT), "state": ("stopped", EFFECT)},
    ),
    (
        "kubevirt_vm",
        {"memory": "64Mi", "disks": [mount("root", "root")], "data_volume_templates": [template("root")]},
        {"data_volume_templates": ([template("root", DISK["cdi_source"][0])], REFUSED)},
    ),
    (
        "kubevirt_vm",
        {"memory": "64Mi", "image": "https://images.example/a.img", "disk_size": "1Gi", "run_strategy": "Halted"},
        {"disk_size": ("2Gi", EFFECT), "image": ("https://images.example/b.img", REFUSED)},
    ),
    ("kubevirt_snapshot", {"vm": "db"}, {"state": ("absent", EFFECT)}),
    (
        "k8s_scale",
        {"resource_definition": deployment("it"), "replicas": 1},
        {"resource_definition": (deployment("it") | {"kind": "StatefulSet"}, REFUSED), "replicas": (2, EFFECT)},
    ),
    (
        "k8s",
        {"resource_definition": config_map("it", a="1")},
        {"resource_definition": (config_map("it", a="2"), EFFECT), "state": ("absent", EFFECT)},
    ),
]

IN_ACCOUNT = {"name": "it", "account_name": "demo"}
ABSENT = {"state": ("absent", EFFECT)}
ON_DECORT = [
    (
        "decort_kvmvm",
        NEW | {"networks": [VINS], "ssh_key": "ssh-ed25519 AAAA", "ssh_key_user": "ops"},
        {
            "state": ("poweredoff", EFFECT),
            "cpu": (4, EFFECT),
            "ram": (1024, REFUSED),
            "boot_disk": (50, EFFECT),
            "image_id": (56, PENDING),
            "image_name": ("centos-7", PENDING),
            "arch": ("PPC64_LE", PENDING),
            "sep_id": (2, PENDING),
            "pool": ("other", PENDING),
            "storage_policy_id": (2, PENDING),
            "ssh_key": ("ssh-ed25519 BBBB", PENDING),
            "ssh_key_user": ("other", PENDING),
            "ssh": ({"user": "other", "authorized_keys": ["ssh-ed25519 AAAA"]}, PENDING),
            "user_data": ({"hostname": "other"}, PENDING),
            "networks": ([VINS, EXTNET], EFFECT),
            "data_disks": ([999], REFUSED),
            "port_forwards": ([{"ext_port": 2222, "int_port": 22}], EFFECT),
            "annotation": ("other", EFFECT),
            "tags": ({"a": "b"}, EFFECT),
            "affinity_label": ("other", EFFECT),
            "aff_rule": ([RULE], EFFECT),
            "aaff_rule": ([RULE], EFFECT),
        },
    ),
    (
        "decort_disk",
        IN_ACCOUNT | {"size": 5},
        ABSENT
        | {"size": (6, EFFECT), "pool": ("other", PENDING), "annotation": ("other", PENDING)}
        | dict.fromkeys(("gid", "sep_id", "storage_policy_id"), (99, PENDING)),
    ),
    (
        "decort_vins",
        {"name": "it", **IN_DEMO},
        ABSENT
        | {"ipcidr": ("10.99.0.0/24", REFUSED), "ext_net_id": (3, REFUSED), "ext_ip_addr": ("203.0.113.99", REFUSED)}
        | {"annotation": ("other", PENDING)},
    ),
    (
        "decort_rg",
        IN_ACCOUNT,
        ABSENT | {"gid": (99, PENDING), "quotas": ({"cpu": 4}, PENDING), "annotation": ("other", PENDING)},
    ),
    ("decort_snapshot", {"name": "it", "vm": "db", **IN_DEMO}, ABSENT),
]


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_each_option_has_a_row(kind):
    covered = {option for each, _, changes in (*ON_KUBERNETES, *ON_DECORT) if each == kind for option in changes}
    covered |= BY_THEIR_OWN_TESTS.get(kind, set())
    assert kinds.kind_named(kind).spec_type.model_fields.keys() - WHICH_OBJECT - HOW_THE_STEP_GOES - covered == set()


async def outcome_of(run):
    """Only what the plan shows as taking effect is applied, so that one object serves for many options."""
    try:
        planned = await run(dry_run=True)
    except InvalidInput:
        return REFUSED
    if planned.pending:
        return PENDING
    applied = await run(dry_run=False)
    if applied.error:
        return REFUSED
    if planned.status == "unchanged":
        return "is ignored"
    return EFFECT if not applied.pending and (await run(dry_run=True)).status == "unchanged" else "does not hold"


@pytest.mark.parametrize(("kind", "base", "changes"), ON_KUBERNETES, ids=[each[0] for each in ON_KUBERNETES])
async def test_on_kubernetes(kube, kind, base, changes):
    world, base, found = World(kube), {"name": "it", **base}, {}
    if kind == "kubevirt_snapshot":
        await world.make(db={"kubevirt_vm": {"name": "db", "memory": "64Mi", "run_strategy": "Halted"}})
    if kind == "k8s_scale":
        kube.create("deployments", deployment("it"))
    await world.make(it={kind: base})
    for option, (value, _) in changes.items():
        step = {kind: base | {option: value}}
        found[option] = await outcome_of(lambda dry_run, step=step: (world.plan if dry_run else world.one)(step))
        base |= {option: value} if found[option] == EFFECT and option != "running" else {}
    assert found == {option: expected for option, (_, expected) in changes.items()}


@pytest.mark.parametrize(("kind", "base", "changes"), ON_DECORT, ids=[each[0] for each in ON_DECORT])
async def test_on_decort(kind, base, changes):
    found = {}
    for option, (value, _) in changes.items():
        lab = Lab("4.6")
        lab.state.add_compute("db")
        await lab.converge(base, kind, name="shop")
        spec = base | {option: value}
        found[option] = await outcome_of(lambda lab=lab, spec=spec, **how: lab.one(kind, spec, name="shop", **how))
    assert found == {option: expected for option, (_, expected) in changes.items()}
