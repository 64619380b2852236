"""A VirtualMachine's disks: those of its DataVolume templates, and the bare claims that it mounts. No I/O."""

from collections.abc import Iterable
from dataclasses import replace

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.marks import MANAGED
from vmflow.core.waiting import READY, Verdict, waiting
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.mounts import state_holder
from vmflow.kube.kinds.disk.plan import DiskPlan, plan_disk
from vmflow.kube.kinds.disk.spec import KubevirtDvSpec
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk, disk_verdict
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.kinds.vm.status import SeenVm
from vmflow.kube.objects import DATA_VOLUMES, Object, dig, is_terminating, name_of, owner_uid, uid_of


def disk_templates(vm: Object | None, namespace: str) -> dict[str, Object]:
    """The DataVolume that each template stands for, by name."""
    kind = {"apiVersion": DATA_VOLUMES.version, "kind": DATA_VOLUMES.kind}
    return {
        name: {**kind, "metadata": {**template["metadata"], "namespace": namespace}, "spec": template.get("spec", {})}
        for template in dig(vm, "spec.dataVolumeTemplates", [])
        if (name := dig(template, "metadata.name"))
    }


def belongs_to(obj: Object | None, vm: Object | None) -> bool:
    return any(owner["uid"] == uid_of(vm) for owner in dig(obj, "metadata.ownerReferences", []))


def own_disks(seen: SeenVm, templated: Iterable[str]) -> dict[str, SeenDisk]:
    """What the VM owns, and what its templates name and nothing else owns: a disk kept from an earlier VM."""
    names = set(templated)
    return {
        name: disk
        for name, disk in sorted(seen.disks.items())
        if belongs_to(disk.volume, seen.vm)
        or belongs_to(disk.claim, seen.vm)
        or (disk.main and not owner_uid(disk.main) and (name in names or _is_state_of(disk.main, seen.vm)))
    }


def _is_state_of(claim: Object, vm: Object | None) -> bool:
    """A restore leaves that claim with no owner."""
    return vm is not None and name_of(vm) in state_holder(claim)


def plan_template_disks(spec: KubevirtVmSpec, wanted: Object, seen: SeenVm) -> dict[str, DiskPlan]:
    """KubeVirt reads a template only to create a disk that is missing. What an edit means for one that exists."""
    plans = {}
    templates = disk_templates(wanted, spec.namespace)
    for name, manifest in templates.items():
        disk = seen.disks.get(name)
        if disk is None or disk.main is None or is_terminating(disk.claim) or is_terminating(disk.volume):
            continue
        if disk.volume and belongs_to(disk.volume, seen.vm):
            disk = replace(disk, volume=overlaid(disk.volume, {"metadata": {"annotations": {MANAGED: "true"}}}))
        as_step = KubevirtDvSpec.model_construct(
            name=name, namespace=spec.namespace, allow_data_loss=True, keep_source=spec.keep_source
        )
        try:
            plan = plan_disk(as_step, manifest, replace(disk, spare=None), bind_now=False)
        except InvalidInput as error:
            at = ("data_volume_templates", name)
            raise InvalidInput(*(Problem(found.message, (*at, *found.path)) for found in error.problems)) from None
        if plan.delete and name not in own_disks(seen, templates):
            message = "differs from the disk of that name, which belongs to something else; give it another name"
            raise InvalidInput(Problem(message, ("data_volume_templates", name)))
        # KubeVirt makes the new disk from the template alone.
        plans[name] = replace(plan, delete=[replace(deletion, replacement=manifest) for deletion in plan.delete])
    return plans


def template_disks_verdict(seen: SeenVm, names: Iterable[str]) -> Verdict:
    """Ready once each disk exists and, if it is filled, has its full size. Filling is judged as for any guest."""
    for name in names:
        disk = seen.disks.get(name)
        if disk and (disk.main is None or is_terminating(disk.main)):
            return waiting(f"disk {name}: KubeVirt has not made it yet")
        if disk and disk.is_filled and not (verdict := disk_verdict(disk, Attempts())).ready:
            return replace(verdict, reason=f"disk {name}: {verdict.reason}")
    return READY
