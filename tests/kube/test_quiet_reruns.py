"""Whatever the server drops, fills in or rewrites, a second run is unchanged; and a plan shows what it would refuse."""

import pytest
from support.disk_world import World, blank, mount, template, vm
from support.standins import CLAIMS, SETS, VMIS, VMS, claim
from support.vms import Steps
from support.webhook import mutating_webhook

from vmflow.errors import InvalidInput
from vmflow.kube.diff.merge import merged
from vmflow.kube.kinds.disk.manifest import build_disk, source_of
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.specs import KubevirtDvSpec, KubevirtVmSpec

READS = [{"apiGroups": ["", "kubevirt.io", "cdi.kubevirt.io"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
ZEROS = {
    "hostname": "",
    "readinessProbe": {"tcpSocket": {"port": 22}, "timeoutSeconds": 0},
    "domain": {"devices": {"disableHotplug": False}, "resources": {"overcommitGuestOverhead": False}},
}
DISKS = [{"name": "root", "serial": "", "volume": {"containerDisk": {"image": "registry.example/web:1"}}}]
SET = {"labels": {"app": "z"}, "selector": {"matchLabels": {"app": "z"}}, "allow_restart": True}


def guest_options(kind, spec):
    options = {"memory": "64Mi", "disks": DISKS, "resource_definition": {"spec": {"template": {"spec": spec}}}}
    return options | (SET if kind == "kubevirt_rs" else {"allow_restart": True})


def dry_runs(kube):
    return [each for each in kube.requests() if each.dry_run]


def reading_only(steps, kube):
    reader = Steps(steps.kind, kube, steps.name)
    reader.connection = {"kubeconfig": str(kube.service_account_kubeconfig(READS))}
    return reader


@pytest.mark.parametrize(("kind", "plural"), [("kubevirt_vm", VMS), ("kubevirt_rs", SETS)])
async def test_zero_values_that_are_dropped_are_no_difference_and_those_that_are_kept_are(kube, kind, plural):
    steps, options = Steps(kind, kube, "zero"), guest_options(kind, ZEROS)
    await steps(**options, wait=False)
    kube.wait_until(plural, "zero", lambda it: it["status"])
    await steps(**options)
    guests = kube.list(VMIS)
    step = await steps.writes_nothing(**options)
    assert (dry_runs(kube), step.needs_restart, "rewritten" in step.model_dump_json()) == ([], False, False)
    assert (await reading_only(steps, kube).plan(**options)).status == "unchanged"

    # As if another tool had made it.
    kube.patch(plural, "zero", {"metadata": {"annotations": {"vmflow.io/rewritten": None}}})
    await steps.writes_nothing(**options)
    assert [each["metadata"]["uid"] for each in kube.list(VMIS)] == [each["metadata"]["uid"] for each in guests]

    kept = guest_options(kind, {**ZEROS, "terminationGracePeriodSeconds": 0})
    assert (await steps.plan(**kept)).changes[0].field == "spec.template.spec.terminationGracePeriodSeconds"
    await steps(**kept)
    kube.patch(plural, "zero", {"spec": {"template": {"spec": {"terminationGracePeriodSeconds": None}}}})
    assert (await steps.plan(**kept)).status == "changed"


async def test_a_login_that_may_make_no_vm_learns_a_sets_zero_values_from_its_controller(kube):
    steps, options = Steps("kubevirt_rs", kube, "zero"), guest_options("kubevirt_rs", ZEROS)
    rules = [{"apiGroups": ["kubevirt.io"], "resources": [SETS, VMIS], "verbs": ["*"]}]
    steps.connection = {"kubeconfig": str(kube.service_account_kubeconfig(rules))}
    await steps(**options)
    await steps.writes_nothing(**options)


async def test_an_inferred_instance_type_stays_whatever_becomes_of_its_source(kube):
    labels = {"instancetype.kubevirt.io/default-instancetype": "u1.small"}
    kube.create(CLAIMS, {**claim("root"), "metadata": {"name": "root", "labels": labels}})
    steps = Steps("kubevirt_vm", kube, "db")
    options = {"instancetype": {"inferFromVolume": "root"}, "disks": [mount("root", "root")], "run_strategy": "Halted"}
    assert (
        '{"name": "u1.small"} in spec.instancetype, in place of {"inferFromVolume"'
        in (await steps(**options)).notes[-1]
    )
    kube.patch(VMS, "db", {"metadata": {"annotations": {"vmflow.io/rewritten": None}}})
    await steps.writes_nothing(**options)

    await steps(**options, labels={"tier": "gold"})
    kube.patch(CLAIMS, "root", {"metadata": {"labels": None}})
    await steps.writes_nothing(**options)
    await steps(**options, labels={"tier": "silver"})
    assert kube.get(VMS, "db")["spec"]["instancetype"] == {"name": "u1.small"}


async def test_a_value_that_a_policy_overrules_is_told_is_quiet_and_is_stored_once_the_policy_is_lifted(kube, tmp_path):
    def cap(vm):
        guest = vm["spec"]["template"]["spec"]
        guest["domain"]["resources"]["requests"]["memory"] = "1Gi"
        guest["volumes"] = [*guest["volumes"][:1], {"name": "audit", "emptyDisk": {"capacity": "1Gi"}}]

    steps, options = Steps("kubevirt_vm", kube, "db"), {"memory": "4Gi", "disks": DISKS, "run_strategy": "Halted"}
    told = 'the server has stored "1Gi" in spec.template.spec.domain.resources.requests.memory, in place of "4Gi"'
    with mutating_webhook(kube, tmp_path, "kubevirt.io", VMS, cap):
        for step in (await steps.plan(**options), await steps(**options), await steps.writes_nothing(**options)):
            assert told in step.notes
        assert (await reading_only(steps, kube).plan(**options)).status == "unchanged"
        assert [each.field for each in (await steps(**options, cpu_cores=2)).changes] == ["cpu_cores"]
    await steps(**options, keep_unlisted=False)
    assert kube.get(VMS, "db")["spec"]["template"]["spec"]["domain"]["resources"]["requests"]["memory"] == "4Gi"
    await steps.writes_nothing(**options)


async def test_a_disk_whose_class_and_url_a_policy_rewrote_is_never_replaced_for_that(kube, tmp_path):
    def redirect(volume):
        volume["spec"]["source"]["http"]["url"] = "https://mirror.example/a.img"
        volume["spec"]["storage"]["storageClassName"] = "fixed"

    steps = Steps("kubevirt_dv", kube, "data")
    options = {"size": "1Gi", "storage_class_name": "standard", "allow_data_loss": True}
    options["cdi_source"] = {"http": {"url": "https://images.example/a.img"}}
    with mutating_webhook(kube, tmp_path, "cdi.kubevirt.io", "datavolumes", redirect):
        assert sum("the server has stored" in note for note in (await steps(**options)).notes) == 2
    await steps.writes_nothing(**options)


async def test_a_filled_clone_of_a_populator_is_the_disk_without_its_data_volume(kube):
    kube.tune(populators=True)
    world, steps = World(kube), Steps("kubevirt_dv", kube, "copy")
    await world.make(gold=blank("gold"))
    options = {"size": "1Gi", "cdi_source": {"pvc": {"name": "gold"}}}
    await steps(**options)
    kube.delete("datavolumes", "copy", propagationPolicy="Orphan")
    kube.wait_until_gone("datavolumes", "copy")
    await steps.writes_nothing(**options, allow_data_loss=True)


async def test_an_instance_type_takes_the_place_of_cpus_and_memory(kube):
    steps = Steps("kubevirt_vm", kube, "db")
    await steps(memory="64Mi", cpu_cores=2, cpu_limit="2", run_strategy="Halted")
    await steps(instancetype="u1.small")
    await steps.writes_nothing(instancetype="u1.small")
    assert "write instancetype: {}" in await steps.error(memory="64Mi")
    await steps(instancetype={}, memory="64Mi")


@pytest.mark.parametrize("size", [{"memory": "1Gi"}, {"cpu_cores": 2}, {"spec": {"domain": {"cpu": {"sockets": 2}}}}])
def test_both_at_once_are_bad_input(size):
    with pytest.raises(InvalidInput, match="the instancetype sets the CPUs and the memory"):
        KubevirtVmSpec.parse({"name": "db", "namespace": "vms", "instancetype": "u1.small", **size})


@pytest.mark.parametrize("is_there", [False, True])
@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"spec": {"hostnmae": "a"}}, "hostnmae"), ({"disks": [{**DISKS[0], "serial": "a b"}]}, "must be made up of")],
)
async def test_a_plan_shows_what_the_server_would_refuse(kube, is_there, options, complaint):
    steps = Steps("kubevirt_vm", kube, "db")
    if is_there:
        await steps(memory="64Mi", run_strategy="Halted")
    kube.forget_requests()
    assert complaint in (await steps.plan(memory="64Mi", **options)).error
    assert kube.writes() == []
    assert (await reading_only(steps, kube).plan(memory="64Mi", **options)).status == "changed"


async def test_a_refusal_that_an_earlier_step_may_lift_is_a_note(kube):
    world, labels = World(kube), {"instancetype.kubevirt.io/default-instancetype": "u1.small"}
    inferring = {"name": "db", "instancetype": {"inferFromVolume": "root"}, "disks": [mount("root", "root")]}
    steps = {"root": blank("root", labels=labels), "db": {"kubevirt_vm": {**inferring, "run_strategy": "Halted"}}}
    plan = await world.plans(steps)
    assert plan.ok and "unless an earlier step changes that" in plan.steps["db"].notes[-1]
    await world.make(**steps)


async def test_no_guest_is_stopped_for_a_step_with_an_unknown_field(kube):
    world = World(kube)
    await world.make(db=vm("db"))
    edit = {**vm("db", spec={"hostnmae": "a"}), "needs": ["stop"]}
    result = await world.run({"stop": vm("db", state="stopped"), "edit": edit})
    assert ([step.status for step in result.steps.values()], world.writes()) == (["skipped", "failed"], [])


@pytest.mark.parametrize("may_write", [True, False])
async def test_a_fan_out_asks_once(kube, may_write):
    world, login = World(kube), None if may_write else kube.service_account_kubeconfig(READS)
    labels = {} if may_write else {"number": "${{ item }}"}
    assert (await world.plans({"disk": {"count": 20, **blank("d${{ item }}", labels=labels)}}, login=login)).ok
    assert len(dry_runs(kube)) == 1


async def test_a_new_template_beside_a_replaced_one_is_not_stored_before_its_volume(kube):
    world = World(kube)
    await world.make(db=vm("db", "root", run_strategy="Halted", data_volume_templates=[template("root")]))
    templates = [template("root", {"http": {"url": "https://images.example/a.img"}}), template("data")]
    edited = vm("db", "root", "data", data_volume_templates=templates)
    assert (await world.one(edited, allow_data_loss=True)).error is None


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("sku=a", "sku=b", False),
        ("sv=1&sp=a", "sv=2&sp=a", False),
        ("policy=a", "policy=b", False),
        ("sku=a&sig=x", "sku=b&sig=x", False),
        ("sv=1&se=2&skoid=3&sig=x", "sv=2&se=3&skoid=4&sig=y", True),
        ("Policy=a&Signature=x&Key-Pair-Id=k", "Policy=b&Signature=y&Key-Pair-Id=l", True),
    ],
)
def test_only_the_signature_of_a_url_is_no_difference(first, second, is_same):
    def source(query):
        options = {"name": "a", "namespace": "b", "cdi_source": {"http": {"url": f"https://images.example/a?{query}"}}}
        return source_of(build_disk(KubevirtDvSpec.parse(options)))

    assert (source(first) == source(second)) is is_same


@pytest.mark.parametrize(
    ("key", "old", "new"), [("capacity", "1000", "1k"), ("guest", "22.10", "22.1"), ("memory.guest", "1", "1.0")]
)
@pytest.mark.parametrize("section", ["labels", "annotations", "nodeSelector", "matchLabels"])
def test_a_key_of_the_users_own_is_no_quantity(section, key, old, new):
    assert merged({section: {key: old}}, {section: {key: new}}, GUEST_RULES) == {section: {key: new}}
