"""Replica sets of VMIs, through their flow."""

import base64

import pytest
from support.clock import gives_up, times_out
from support.runs import apply_step, container_disk, fail, succeed, watched, web_set
from support.standins import CDI, CLAIMS, SETS, VMIS, claim, guest
from support.waiting import eventually

from vmflow.flows import kubevirt_rs

SOFT = "preferredDuringSchedulingIgnoredDuringExecution"
HARD = "requiredDuringSchedulingIgnoredDuringExecution"


def template_of(kube):
    return kube.get(SETS, "web")["spec"]["template"]["spec"]


def images_running(kube):
    return sorted(vmi["spec"]["volumes"][0]["containerDisk"]["image"] for vmi in kube.list(VMIS))


async def test_one_set_takes_every_option_at_once(kube):
    tests = [{"key": "zone", "operator": "In", "values": ["a"]}]
    term = {"term": {"match_expressions": tests}}
    pods = {"soft": [{"weight": 5, "topology_key": "rack", **term}], "hard": [{"topology_key": "zone", **term}]}
    spec = web_set(
        kube.namespace,
        replicas=2,
        selector={"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "app", "operator": "Exists"}]},
        memory="1024Mi",
        memory_limit="2Gi",
        cpu_cores=2,
        cpu_shares="1000m",
        cpu_limit=2,
        cpu_model="Haswell",
        cpu_features=[{"name": "apic", "policy": "require"}],
        machine_type="q35",
        bootloader="efi",
        smbios_uuid="5d307ca9-b3ef-428c-8861-06e72d69f223",
        headless="True",
        hugepage_size="2Mi",
        tablets=[{"name": "pen", "bus": "usb"}],
        hostname="web",
        subdomain="shop",
        disks=container_disk("example/web:1"),
        interfaces=[
            {"name": "default", "masquerade": {}, "network": {"pod": {}}},
            {"name": "back", "network": {"multus": {"networkName": "back"}}},
        ],
        cloud_init_nocloud={"userData": "#cloud-config\nhostname: {{ v1.local_hostname }}\n"},
        affinity=pods,
        anti_affinity=pods,
        node_affinity={"soft": [{"weight": 1, **term}], "hard": [term]},
        resource_definition={"metadata": {"labels": {"team": "shop"}}, "spec": {"replicas": 9}},
        merge_type=["merge"],
        force=False,
        wait=True,
        wait_timeout=120,
        wait_sleep=5,
    )

    step = await succeed(kubevirt_rs, spec)

    assert (step.action, step.outputs["ready_replicas"], len(kube.list(VMIS))) == ("create", 2, 2)
    assert "local_hostname" not in step.model_dump_json() + str(step.outputs["object"])
    pod_terms = {
        SOFT: [{"weight": 5, "podAffinityTerm": {"labelSelector": {"matchExpressions": tests}, "topologyKey": "rack"}}],
        HARD: [{"labelSelector": {"matchExpressions": tests}, "topologyKey": "zone"}],
    }
    assert template_of(kube) == {
        "affinity": {
            "podAffinity": pod_terms,
            "podAntiAffinity": pod_terms,
            "nodeAffinity": {
                SOFT: [{"weight": 1, "preference": {"matchExpressions": tests}}],
                HARD: {"nodeSelectorTerms": [{"matchExpressions": tests}]},
            },
        },
        "domain": {
            "cpu": {"cores": 2, "model": "Haswell", "features": [{"name": "apic", "policy": "require"}]},
            "devices": {
                "autoattachGraphicsDevice": False,
                "disks": [
                    {"name": "root", "disk": {"bus": "virtio"}},
                    {"name": "ansiblecloudinitdisk", "disk": {"bus": "virtio"}},
                ],
                "inputs": [{"name": "pen", "bus": "usb", "type": "tablet"}],
                "interfaces": [{"name": "default", "masquerade": {}}, {"name": "back", "bridge": {}}],
            },
            "firmware": {"bootloader": {"efi": {"secureBoot": False}}, "uuid": spec["smbios_uuid"]},
            "machine": {"type": "q35"},
            "memory": {"hugepages": {"pageSize": "2Mi"}},
            "resources": {"limits": {"cpu": "2", "memory": "2Gi"}, "requests": {"cpu": "1", "memory": "1Gi"}},
        },
        "hostname": "web",
        "subdomain": "shop",
        "networks": [{"name": "default", "pod": {}}, {"name": "back", "multus": {"networkName": "back"}}],
        "volumes": [
            {"name": "root", "containerDisk": {"image": "example/web:1"}},
            {"name": "ansiblecloudinitdisk", "cloudInitNoCloud": spec["cloud_init_nocloud"]},
        ],
    }

    kube.forget_requests()
    assert (await succeed(kubevirt_rs, spec)).status == "unchanged"
    assert kube.writes() == []


async def test_a_change_leaves_alone_what_it_does_not_mention(kube):
    interfaces = [{"name": "default", "masquerade": {}, "model": "virtio", "network": {"pod": {}}}]
    first = web_set(kube.namespace, disks=container_disk("a:1"), interfaces=interfaces, cpu_cores=2)
    await succeed(kubevirt_rs, {**first, "cloud_init_nocloud": {"userData": "#cloud-config"}})
    name = {"name": "web", "namespace": kube.namespace}

    disks = [{"name": "root", "volume": {"emptyDisk": {"capacity": "1Gi"}}}]
    bridged = [{"name": "default", "bridge": {}, "network": {"pod": {}}}]
    step = await succeed(kubevirt_rs, {**name, "disks": disks, "interfaces": bridged, "merge_type": "json"})

    guest = template_of(kube)
    assert [volume.keys() - {"name"} for volume in guest["volumes"]] == [{"emptyDisk"}, {"cloudInitNoCloud"}]
    assert guest["domain"]["devices"]["interfaces"] == [{"name": "default", "bridge": {}, "model": "virtio"}]
    assert guest["domain"]["devices"]["disks"][0] == {"name": "root", "disk": {"bus": "virtio"}}
    assert guest["domain"]["cpu"] == {"cores": 2}
    assert "volumes[root].emptyDisk" in [change.field for change in step.changes]
    assert "merge_type json is not honoured" in step.notes[0]

    await succeed(kubevirt_rs, {**name, "disks": [], "cloud_init_nocloud": {}, "keep_unlisted": False, "force": True})
    assert not template_of(kube).get("volumes")


@pytest.mark.parametrize(
    ("change", "waiting_for", "left"),
    [
        ({"replicas": 1}, "2 still to go", 1),
        ({"state": "absent"}, "3 of its", 0),
    ],
)
async def test_scaling_down_and_deleting_return_only_when_the_guests_are_gone(kube, change, waiting_for, left):
    await succeed(kubevirt_rs, web_set(kube.namespace, replicas=3))
    kube.tune(hold_termination=True)

    async with watched(succeed(kubevirt_rs, web_set(kube.namespace, **change))) as (run, listener):
        await listener.hears(waiting_for, run)
        if "replicas" in change:
            kube.wait_until(SETS, "web", lambda obj: obj["status"].get("readyReplicas", 0) == left)
        # A run that finds the work begun, but not done, waits too.
        await times_out(waiting_for, apply_step("kubevirt_rs", web_set(kube.namespace, **change)))
        assert not run.done()
        kube.tune(hold_termination=False)
        await run

    assert len(kube.list(VMIS)) == left


async def test_a_quota_refusal_fails_early_and_leaves_the_healthy_guests_alone(kube):
    limit = {"hard": {"count/virtualmachineinstances.kubevirt.io": "3"}}
    kube.create("resourcequotas", {"metadata": {"name": "guests"}, "spec": limit})
    kube.wait_until("resourcequotas", "guests", lambda quota: quota["status"]["used"])
    await succeed(kubevirt_rs, web_set(kube.namespace, replicas=3))
    healthy = kube.names(VMIS)
    kube.forget_requests()

    error = await gives_up("exceeded quota: guests", apply_step("kubevirt_rs", web_set(kube.namespace, replicas=5)))

    assert "3 of 5 ready" in error
    assert kube.names(VMIS) == healthy
    assert len([write for write in kube.writes() if write.code == 200]) == 1


@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (lambda kube: kube.patch(SETS, "web", {"spec": {"replicas": 4}}), "somebody scaled it to 4"),
        (lambda kube: kube.delete(SETS, "web"), "somebody deleted it"),
    ],
)
async def test_a_wait_stops_when_somebody_else_takes_over(kube, meddle, cause):
    kube.tune(hold_start=True)
    async with watched(fail(kubevirt_rs, web_set(kube.namespace))) as (run, listener):
        await listener.hears("0 of 1 ready", run)
        meddle(kube)
        assert cause in (await run).error


async def test_long_cloud_init_goes_through_a_secret_that_follows_the_set(kube):
    user_data = "#cloud-config\n" + "# padding to pass the inline limit\n" * 90
    spec = web_set(kube.namespace, cloud_init_nocloud={"userData": user_data, "networkData": "version: 2"})

    await succeed(kubevirt_rs, spec)
    (secret,) = kube.list("secrets")
    name = secret["metadata"]["name"]
    assert base64.b64decode(secret["data"]["userdata"]).decode() == user_data
    assert template_of(kube)["volumes"][0]["cloudInitNoCloud"] == {
        "secretRef": {"name": name},
        "networkData": "version: 2",
    }

    kube.forget_requests()
    assert (await succeed(kubevirt_rs, spec)).status == "unchanged"
    assert kube.writes() == []

    kube.delete("secrets", name)
    assert (await succeed(kubevirt_rs, spec)).status == "changed"
    assert kube.names("secrets") == [name]

    await succeed(kubevirt_rs, {**spec, "state": "absent"})
    kube.wait_until_gone("secrets", name)


@pytest.mark.main_scenario
async def test_a_template_change_waits_for_consent_and_then_rolls_in_batches(kube):
    await succeed(kubevirt_rs, web_set(kube.namespace, replicas=3, disks=container_disk("web:1"), wait_for="address"))
    new = web_set(kube.namespace, replicas=3, disks=container_disk("web:2"), max_unavailable=2)

    stored, again = await succeed(kubevirt_rs, new), await succeed(kubevirt_rs, new)
    assert (stored.status, stored.needs_restart, again.status) == ("changed", True, "unchanged")
    assert stored.pending == again.pending
    assert "3 of 3 still on the old template" in again.pending[0].reason
    assert images_running(kube) == ["web:1"] * 3

    kube.tune(hold_start=True)
    async with watched(succeed(kubevirt_rs, new, allow_restart=True)) as (run, listener):
        await listener.hears("1 of 3 still on the old template", run)
    # That run was interrupted in its first batch.
    eventually(lambda: images_running(kube) == ["web:1", "web:2", "web:2"])
    first_batch = {vmi["metadata"]["name"] for vmi in kube.list(VMIS) if "web:2" in str(vmi["spec"])}
    kube.tune(hold_start=False)

    rolled = await succeed(kubevirt_rs, {**new, "wait_for": "address"}, allow_restart=True)
    assert (rolled.notes, rolled.needs_restart) == ([], False)
    assert images_running(kube) == ["web:2"] * 3
    assert first_batch < set(kube.names(VMIS))
    assert (await succeed(kubevirt_rs, new, allow_restart=True)).status == "unchanged"


async def test_a_roll_halts_at_the_first_guest_that_does_not_come_up_and_a_fix_resumes_it(kube):
    def version(image, **options):
        return web_set(kube.namespace, replicas=3, disks=container_disk(image), allow_restart=True, **options)

    await apply_step("kubevirt_rs", version("web:1"))

    assert "2 of 3 still on the old template" in await gives_up(
        "ImagePull", apply_step("kubevirt_rs", version("missing:2"))
    )
    eventually(lambda: images_running(kube) == ["missing:2", "web:1", "web:1"])

    assert (await apply_step("kubevirt_rs", version("web:3"))).status == "changed"
    assert images_running(kube) == ["web:3"] * 3


async def test_undoing_another_tools_edit_of_the_template_needs_a_restart(kube):
    spec = web_set(kube.namespace, replicas=0, disks=container_disk("web:1"))
    await apply_step("kubevirt_rs", spec)
    edit = {"op": "replace", "path": "/spec/template/spec/volumes/0/containerDisk/image", "value": "theirs:1"}
    kube.patch(SETS, "web", [edit, {"op": "replace", "path": "/spec/replicas", "value": 1}])
    kube.wait_until(SETS, "web", lambda obj: obj["status"]["readyReplicas"] == 1)

    await apply_step("kubevirt_rs", {**spec, "replicas": 1, "allow_restart": True})

    assert images_running(kube) == ["web:1"]


async def test_an_exported_manifest_works_as_a_definition(kube):
    await apply_step("kubevirt_rs", web_set(kube.namespace))
    step = await apply_step("kubevirt_rs", {"resource_definition": kube.get(SETS, "web")})
    assert step.status == "unchanged"


async def test_an_unknown_field_in_a_definition_is_an_error_that_does_not_repeat_the_request(kube):
    spec = web_set(kube.namespace, cloud_init_nocloud={"userData": "password: swordfish"})
    bad = {**spec, "definition": {"spec": {"template": {"spec": {"domain": {"cpu": {"coers": 2}}}}}}}

    created = await apply_step("kubevirt_rs", bad)
    await apply_step("kubevirt_rs", spec)
    updated = await apply_step("kubevirt_rs", bad)

    for step in (created, updated):
        assert 'unknown field "spec.template.spec.domain.cpu.coers"' in step.error
        assert "swordfish" not in step.error


async def test_a_set_is_held_back_while_a_bound_claim_is_still_being_filled(kube):
    kube.tune(hold_import=True)
    kube.create(CLAIMS, claim("root", {f"{CDI}import.source": "none"}))
    disks = [{"name": "root", "volume": {"ephemeral": {"persistentVolumeClaim": {"claimName": "root"}}}}]
    spec = web_set(kube.namespace, disks=disks)

    async with watched(lambda it: apply_step("kubevirt_rs", spec, listeners=[it])) as (run, listener):
        await listener.hears("disk root: being filled", run)
        assert kube.writes() == []
        kube.tune(hold_import=False)
        assert (await run).outputs["ready_replicas"] == 1


async def test_guests_that_run_alone_are_not_adopted_and_deleted_unasked(kube):
    kube.create(VMIS, {"metadata": {"name": "pet", "labels": {"app": "web"}}, "spec": guest()})

    step = await apply_step("kubevirt_rs", web_set(kube.namespace, replicas=0, wait=False))

    assert "/pet (the selector matches it, so the set may delete it); consent with allow_restart" in step.error
    assert step.needs_restart
    assert kube.writes() == []


async def test_a_missing_secret_of_the_users_own_is_named_until_it_appears(kube):
    spec = web_set(kube.namespace, cloud_init_nocloud={"secretRef": {"name": "boot"}})
    await gives_up("0 of 1 ready: the Secret boot, which the guest web", apply_step("kubevirt_rs", spec))

    async with watched(lambda it: apply_step("kubevirt_rs", spec, listeners=[it])) as (run, listener):
        await listener.hears("the Secret boot", run)
        kube.create("secrets", {"metadata": {"name": "boot"}, "stringData": {"userdata": "#cloud-config"}})
        assert (await run).error is None

    kube.delete("secrets", "boot")
    assert (await apply_step("kubevirt_rs", spec)).error is None
