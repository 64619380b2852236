"""What a namespace, an owner, a pool or a volume would take with it, and what a guest needs besides its disks."""

import pytest
from support.clock import gives_up, past_fail_after
from support.disk_world import blank, template, vm
from support.objects import deployment, k8s, manifest, secret
from support.snapshots import CONSENT, restore, snapshot
from support.standins import CLAIMS, VMIS, VMS, claim, guest, in_phase

TPM = {"spec": {"domain": {"devices": {"tpm": {"persistent": True}}}}}
STATE = "persistent-state-for-db-abcde"


def owned_by(obj):
    owner = {key: obj[key] for key in ("apiVersion", "kind")} | {key: obj["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [owner | {"controller": True}]}


def add_claim(kube, name, **metadata):
    kube.create(CLAIMS, claim(name) | {"metadata": {"name": name, **metadata}})
    return kube.wait_until(CLAIMS, name, in_phase("Bound"))


def add_state(kube):
    """As KubeVirt does when the guest first starts."""
    add_claim(kube, STATE, labels={"persistent-state-for": "db"}, **owned_by(kube.get(VMS, "db")))


@pytest.mark.parametrize(
    ("plural", "stranger"),
    [
        (VMIS, {"metadata": {"name": "theirs"}, "spec": guest()}),
        ("secrets", secret("theirs", key="only-copy")),
        ("deployments", deployment("theirs")),
    ],
    ids=["a guest", "a Secret", "a Deployment"],
)
async def test_a_namespace_stays_while_it_holds_what_the_pipeline_did_not_make(world, new_kube, plural, stranger):
    other = new_kube()
    step = {"k8s": {"kind": "Namespace", "name": other.namespace}}
    assert (await world.one(step, adopt=True)).error is None
    other.create(plural, stranger)

    kept = await world.one(step, destroy=True, allow_data_loss=True)

    assert "theirs" in str([kept.error, kept.notes])
    assert other.get("namespaces", other.namespace)["status"]["phase"] == "Active"


async def test_a_disk_is_found_below_owners_of_any_kind(world, kube):
    top = kube.create("configmaps", {"metadata": {"name": "app"}})
    middle = kube.create("secrets", {"metadata": {"name": "database", **owned_by(top)}})
    add_claim(kube, "data", **owned_by(middle))
    step = await world.one({"k8s": {"kind": "ConfigMap", "name": "app", "state": "absent"}})
    assert ("destroys the data of disk" in step.error, "allow_data_loss" in step.error) == (True, True)
    assert world.writes() == []


async def test_a_right_that_an_earlier_step_grants_counts_in_the_same_run(world, kube):
    await world.make(root=blank("root"), db=vm("db", "root", run_strategy="Halted"))
    everything = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
    login = kube.service_account_kubeconfig(
        [everything | {"apiGroups": ["", "cdi.kubevirt.io", "rbac.authorization.k8s.io"]}]
    )
    (role,) = kube.names("roles")
    grant = k8s(manifest("Role", role, "rbac.authorization.k8s.io/v1", rules=[everything]))
    # The server's authorizer learns of the role through a cache, which takes less time than filling a disk.
    steps = {"grant": grant, "meanwhile": {"needs": ["grant"], **blank("other")}}
    steps["it"] = {"needs": ["meanwhile"], "kubevirt_dv": {"name": "root", "state": "absent"}}
    with past_fail_after("in use by the VirtualMachine db"):
        result = await world.run(steps, login=login)
    assert "in use by the VirtualMachine db" in result.steps["it"].error


async def test_letting_a_released_volume_be_deleted_takes_consent(world, kube):
    name = add_claim(kube, "data")["spec"]["volumeName"]
    kube.patch("persistentvolumes", name, {"spec": {"persistentVolumeReclaimPolicy": "Retain"}})
    kube.delete(CLAIMS, "data")
    kube.wait_until("persistentvolumes", name, in_phase("Released"))
    step = await world.one(k8s(manifest("PersistentVolume", name, spec={"persistentVolumeReclaimPolicy": "Delete"})))
    assert ("allow_data_loss" in step.error, world.writes()) == (True, [])


async def test_a_secret_is_not_removed_while_a_guest_mounts_it(world, kube):
    def steps(name):
        disks = [{"name": "boot", "volume": {"cloudInitNoCloud": {"secretRef": {"name": name}}}}]
        return {"boot": k8s(secret(name, userdata="#cloud-config")), "db": vm("db", disks=disks)}

    await world.make(**steps("one"))
    await world.make(**steps("two"))
    *_, pruning = (await world.plans(steps("two"), prune=True)).steps.values()
    assert "in use by the guest db" in pruning.notes[0]
    removal = {"k8s": {"kind": "Secret", "name": "one", "state": "absent"}}
    await gives_up("in use by the guest db", world.one(removal, allow_data_loss=True))
    assert {"one", "two"} <= set(kube.names("secrets"))


async def test_a_snapshot_that_would_lack_the_tpm_s_state_is_refused(world, kube):
    options = {"data_volume_templates": [template("root")], "preference": {"name": "windows.11"}}
    await world.make(db=vm("db", "root", run_strategy="Halted", **options))
    add_state(kube)
    step = await world.one(snapshot())
    assert (STATE in step.error, "allow_partial" in step.error, world.writes()) == (True, True, [])


async def test_a_vm_that_is_made_again_finds_the_tpm_s_state_that_was_kept(world, kube):
    def uuid():
        return kube.get(VMS, "db")["spec"]["template"]["spec"]["domain"]["firmware"]["uuid"]

    file = vm("db", "root", data_volume_templates=[template("root")], run_strategy="Halted", **TPM)
    await world.make(db=file)
    add_state(kube)
    before = uuid()
    assert (await world.one(file, destroy=True)).action == "delete"
    await world.make(db=file)
    assert (uuid(), STATE in world.claims()) == (before, True)


async def test_a_vm_s_own_pod_holds_up_neither_its_restore_nor_its_removal(world, kube):
    file = vm("db", "root", data_volume_templates=[template("root")], **TPM)
    await world.make(db=file, before=snapshot())
    add_state(kube)
    volumes = [{"name": "vm-state", "persistentVolumeClaim": {"claimName": STATE}}]
    pod = {"containers": [{"name": "compute", "image": "virt-launcher"}], "volumes": volumes}
    kube.create("pods", {"metadata": {"name": "virt-launcher-db", **owned_by(kube.get(VMIS, "db"))}, "spec": pod})

    assert "in use" not in str((await world.plan(restore(), **CONSENT)).notes)
    await world.one(snapshot(state="absent"))
    step = await world.one(file, destroy=True, allow_data_loss=True)
    assert (step.error, kube.names(VMS)) == (None, [])
