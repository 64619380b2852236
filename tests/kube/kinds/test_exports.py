"""Objects that were read from a cluster, given back as `resource_definition`."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.disks import from_url
from support.runs import apply_step
from support.standins import CDI, CLAIMS, VMS, claim, data_volume, machine, replica_set

from vmflow.core.errors import InvalidInput
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.kinds.disk.manifest import build_disk
from vmflow.kube.kinds.disk.plan import plan_disk
from vmflow.kube.kinds.disk.status import SeenDisk
from vmflow.kube.kinds.replicaset.resource import ReplicaSet
from vmflow.kube.kinds.vm.plan import plan_vm
from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.kube.kinds.vm.status import SeenVm
from vmflow.specs import KubevirtDvSpec, KubevirtPvcSpec, KubevirtRsSpec, KubevirtVmSpec

EXPORTS = YAML(typ="safe").load(Path(__file__).with_name("exports.yaml"))
OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "1"}
COPY = {"name": "copy", "namespace": "vms"}


def disk_plan(definition, seen=None, **options):
    model = KubevirtDvSpec if definition.get("kind") == "DataVolume" else KubevirtPvcSpec
    spec = model.parse({"resource_definition": definition, **options})
    return plan_disk(spec, build_disk(spec), seen or SeenDisk(), bind_now=False)


def vm_manifest(definition, **options):
    return VirtualMachine.build(KubevirtVmSpec.parse({"resource_definition": definition, **options}), None)[0]


def test_a_new_claim_keeps_the_source_of_an_export_and_nothing_of_its_past():
    created = disk_plan(EXPORTS["copied-claim"], name="copy").create

    assert created["metadata"] == {"name": "copy", "namespace": "f1", "annotations": {"vmflow.io/managed": "true"}}
    assert created["spec"]["source"] == {"pvc": {"namespace": "f1", "name": "busy-root"}}
    assert created["spec"]["pvc"].keys() == {"accessModes", "resources", "storageClassName", "volumeMode"}


def test_a_restored_data_volume_does_not_pass_its_copy_off_as_filled():
    created = disk_plan(EXPORTS["restored-volume"], **COPY).create

    assert created["metadata"] == {**COPY, "annotations": {"vmflow.io/managed": "true"}}
    assert created["spec"] == EXPORTS["restored-volume"]["spec"]


@pytest.mark.parametrize("name", ["populated-claim", "restored-claim"])
def test_a_claim_that_no_longer_names_its_source_is_not_made_empty_unasked(name):
    with pytest.raises(InvalidInput, match="cdi_source: is required to create copy, as the exported claim"):
        disk_plan(EXPORTS[name], **COPY)

    created = disk_plan(EXPORTS[name], **COPY, cdi_source={"pvc": {"name": "old"}}).create
    assert not {"volumeName", "dataSource", "dataSourceRef"} & created["spec"].keys()
    assert disk_plan(EXPORTS[name], **COPY, volume_name="kept").create["spec"]["volumeName"] == "kept"


@pytest.mark.parametrize(
    ("export", "seen"),
    [
        ("populated-claim", {"claim": "populated-claim"}),
        ("copied-claim", {"claim": "copied-claim"}),
        ("restored-claim", {"claim": "restored-claim", "volume": "restored-volume"}),
        ("restored-volume", {"claim": "restored-claim", "volume": "restored-volume"}),
    ],
)
def test_an_exported_disk_is_no_change_to_itself(export, seen):
    plan = disk_plan(EXPORTS[export], SeenDisk(**{part: EXPORTS[name] for part, name in seen.items()}))
    assert (plan.action, plan.changes, plan.update) == ("none", [], [])


def test_an_exported_claim_is_no_change_where_its_data_volume_names_a_data_source():
    volume = {**EXPORTS["restored-volume"], "spec": {"sourceRef": {"kind": "DataSource", "name": "fedora"}}}
    seen = SeenDisk(EXPORTS["copied-claim"], overlaid(volume, {"status": {"phase": "Succeeded"}}))
    assert disk_plan(EXPORTS["copied-claim"], seen).action == "none"


def test_a_hand_written_manifest_is_sent_as_it_is():
    annotations = {
        f"{CDI}populatedFor": "a",
        f"{CDI}bind.immediate.requested": "true",
        "meta.helm.sh/release-name": "a",
    }
    metadata = {"ownerReferences": [OWNER], "finalizers": ["a.example/b"], "labels": {"vmflow.io/keep-running": "true"}}
    written = overlaid(claim("a", annotations, volumeName="nfs-1"), {"metadata": {**metadata, "namespace": "vms"}})
    generated = overlaid(written, {"metadata": {"creationTimestamp": None}, "status": {}})

    manifest = build_disk(KubevirtPvcSpec.parse({"resource_definition": generated}))

    assert manifest == {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **written}


def test_a_volume_that_a_person_chose_stays_with_the_claim_of_that_name():
    export = claim("a", {"pv.kubernetes.io/bind-completed": "yes"}, volumeName="nfs-1")
    assert disk_plan(export, namespace="vms").create["spec"]["volumeName"] == "nfs-1"
    assert "volumeName" not in disk_plan(export, **COPY).create["spec"]


def test_an_export_loses_the_marks_of_vmflow_and_of_other_tools_but_not_a_persons():
    labels = {"team": "shop", "vmflow.io/keep-running": "true"}
    tools_labels = {
        "vmflow.io/pipeline": "shop",
        "app.kubernetes.io/managed-by": "Helm",
        "kustomize.toolkit.fluxcd.io/name": "shop",
    }
    tools_annotations = [
        "vmflow.io/owner",
        "vmflow.io/parked",
        "meta.helm.sh/release-name",
        "argocd.argoproj.io/tracking-id",
        "kubectl.kubernetes.io/last-applied-configuration",
    ]
    metadata = {
        "labels": labels | tools_labels,
        "annotations": dict.fromkeys(tools_annotations, "x") | {"argocd.argoproj.io/sync-wave": "1"},
        "ownerReferences": [OWNER],
        "deletionTimestamp": "2026-01-01T00:00:00Z",
    }

    manifest = vm_manifest(overlaid(machine(), {"metadata": metadata}), **COPY)

    assert manifest["metadata"] == {**COPY, "labels": labels, "annotations": {"argocd.argoproj.io/sync-wave": "1"}}


def test_a_copy_of_a_vm_is_another_machine_and_the_same_vm_keeps_its_identity():
    export = EXPORTS["pool-member"]
    same, copy = vm_manifest(export), vm_manifest(export, **COPY)

    assert copy["metadata"] == {**COPY, "labels": {"env": "dev", "p": "keep"}}
    assert copy["spec"]["template"]["metadata"] == {"labels": {"a": "b"}}
    assert "firmware" not in copy["spec"]["template"]["spec"]["domain"]
    assert same["spec"]["template"]["spec"] == export["spec"]["template"]["spec"]
    assert plan_vm(KubevirtVmSpec.parse({"resource_definition": export}), same, SeenVm(export)).changes == []


def test_an_exported_vm_loses_its_revisions_and_the_past_of_its_disks_but_options_win():
    template = data_volume("root", annotations={f"{CDI}prePopulated": "root", "restore.kubevirt.io/name": "a"})
    template["metadata"]["creationTimestamp"] = None
    matchers = {key: {"name": "small", "revisionName": "old"} for key in ("instancetype", "preference")}
    export = overlaid(
        EXPORTS["pool-member"], {"spec": {"dataVolumeTemplates": [template | {"status": {}}], **matchers}}
    )

    export = overlaid(export, {"spec": {"template": {"spec": {"domain": {"memory": None}}}}})

    spec = vm_manifest(export, preference={"name": "small", "revisionName": "pinned"})["spec"]

    assert spec["dataVolumeTemplates"] == [{"metadata": {"name": "root"}, "spec": template["spec"]}]
    assert (spec["instancetype"], spec["preference"]["revisionName"]) == ({"name": "small"}, "pinned")


def test_an_exported_replica_set_keeps_the_labels_that_it_selects_by():
    labels = {"app": "web", "app.kubernetes.io/managed-by": "Helm"}
    template = {"metadata": {"labels": {**labels, "vmflow.io/template-hash": "1"}}}
    export = overlaid(replica_set(), {"metadata": {"uid": "1", "labels": labels}, "spec": {"template": template}})

    manifest, _ = ReplicaSet.build(KubevirtRsSpec.parse({"resource_definition": export, **COPY}), None)

    assert manifest["metadata"]["labels"] == {"app": "web"}
    assert manifest["spec"]["template"]["metadata"] == {"labels": labels}


async def test_a_claim_whose_definition_says_that_it_is_filled_is_filled_all_the_same(kube, images):
    notes = {"import.source": "http", "import.endpoint": images.url("a.img"), "pod.phase": "Succeeded"}
    definition = claim("disk", {CDI + key: value for key, value in notes.items()})

    step = await apply_step("kubevirt_pvc", {"namespace": kube.namespace, "resource_definition": definition})

    assert (step.status, step.error) == ("changed", None)
    assert "/a.img" in images.requests


@pytest.mark.parametrize(("kind", "plural"), [("kubevirt_pvc", CLAIMS), ("kubevirt_dv", "datavolumes")])
async def test_an_exported_disk_is_unchanged_under_its_name_and_filled_under_another(kube, images, kind, plural):
    await apply_step(kind, from_url(kube.namespace, images.url("a.img")))
    export = kube.get(plural, "disk")
    kube.forget_requests()
    images.requests.clear()

    assert (await apply_step(kind, {"resource_definition": export})).status == "unchanged"
    assert kube.writes() == []

    assert (await apply_step(kind, {"resource_definition": export, "name": "copy"})).error is None
    assert "/a.img" in images.requests
    assert kube.get(CLAIMS, "copy")["spec"]["volumeName"] != kube.get(CLAIMS, "disk")["spec"]["volumeName"]


async def test_an_exported_vm_is_unchanged_and_fills_its_own_disk_in_another_namespace(kube, new_kube, images):
    disks = [{"name": "root", "volume": {"dataVolume": {"name": "root"}}}]
    templates = [data_volume("root", {"http": {"url": images.url("a.img")}})]
    options = {"name": "db", "state": "started", "memory": "64Mi", "disks": disks, "data_volume_templates": templates}
    await apply_step("kubevirt_vm", {"namespace": kube.namespace, **options})
    export, other = kube.get(VMS, "db"), new_kube()
    images.requests.clear()

    assert (await apply_step("kubevirt_vm", {"resource_definition": export})).status == "unchanged"

    assert (
        await apply_step("kubevirt_vm", {"resource_definition": export, "namespace": other.namespace})
    ).error is None
    assert "/a.img" in images.requests
