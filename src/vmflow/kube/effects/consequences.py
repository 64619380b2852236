"""The effects of each write, worked out from the write itself and from what stands around its object."""

from collections.abc import Container
from dataclasses import replace

from vmflow.core.effects import Consent, Effect, Ownership
from vmflow.core.gate import Authority
from vmflow.core.marks import RESTORING
from vmflow.core.refs import Ref
from vmflow.core.selectors import LabelSelector
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.effects.attachments import detachments, takings
from vmflow.kube.effects.cascade import cascade_losses, is_snapshot
from vmflow.kube.effects.dependents import PARTS, Dependents
from vmflow.kube.effects.mounts import has_guests
from vmflow.kube.effects.prerequisites import lacking_for
from vmflow.kube.effects.restores import effects_of_restore
from vmflow.kube.effects.writes import Create, Delete, PowerCall, Update, Write
from vmflow.kube.objects import (
    CLAIMS,
    DATA_VOLUMES,
    RESTORES,
    STATEFUL_SETS,
    VM_POOLS,
    VMI_SETS,
    VMIS,
    VMS,
    VOLUMES,
    Object,
    annotations_of,
    dig,
    is_terminating,
    name_of,
    namespace_of,
    owner_uid,
    uid_of,
)
from vmflow.kube.ownership import is_custom, ownership_of, ref_of


async def effects_of(
    write: Write, cluster: Cluster, authority: Authority, expected: Container[Ref], *, fresh: bool
) -> list[Effect]:
    """What earlier steps are `expected` to make counts as there."""
    pipeline = authority.owner
    if isinstance(write, PowerCall):
        consent: Consent | None = "allow_restart" if write.action == "restart" else None
        return [] if write.action == "start" else [_interruption(write.vm, consent)]
    if isinstance(write, Update) and write.is_restore:
        return []
    obj = write.manifest if isinstance(write, Create) else write.live
    around = Dependents(cluster, namespace_of(obj), fresh=fresh)
    if is_custom(obj.get("apiVersion", "v1")):
        going = await around.going_with([obj]) if isinstance(write, Delete) else []
        effects = await _of_removing(going, around, pipeline)
    elif isinstance(write, Delete):
        effects = await _of_deletion(write, around, pipeline, expected)
        effects += await cascade_losses(obj, around, authority, expected)
    elif isinstance(write, Update):
        effects = await _of_update(write.live, write.desired, around, pipeline, expected)
    elif obj["kind"] == RESTORES.kind:
        effects = await effects_of_restore(write, around, expected)
        vm = (await around.store(VMS)).get(dig(obj, "spec.target.name", ""))
        if vm and has_guests(vm) and dig(obj, "spec.targetReadinessPolicy") == "StopTarget":
            effects.append(_interruption(vm, "allow_restart"))
    else:
        effects = await _of_selector(obj, around) if obj["kind"] == VMI_SETS.kind else []
    effects = [replace(effect, unseen=tuple(around.unseen)) for effect in effects] if around.unseen else effects
    if isinstance(write, Create | Update):
        # The watches will do, where a list for each VM of a wide step would not.
        effects += await takings(write, Dependents(cluster, namespace_of(obj), fresh=False), pipeline)
    return effects


def scaling_can_have_effects(workload: Object) -> bool:
    """Whatever its count and its policy are now: somebody may change either before the write arrives."""
    return workload["kind"] in (VMI_SETS.kind, VM_POOLS.kind) or bool(dig(workload, "spec.volumeClaimTemplates"))


async def _of_deletion(
    write: Delete, around: Dependents, pipeline: str | None, expected: Container[Ref]
) -> list[Effect]:
    if write.live["kind"] == VMIS.kind:
        interruption = _interruption(write.live, "allow_restart")
        return (
            [interruption] if write.is_restart else [*await _of_removing([write.live], around, pipeline), interruption]
        )
    live = await around.current(write.live)
    if write.orphans and live["kind"] == DATA_VOLUMES.kind and (await around.store(CLAIMS)).get(name_of(live)):
        return []  # The claim is the disk, and it stays.
    going = [live] if write.orphans else await around.going_with([live], write.sparing)
    effects = await _of_removing(going, around, pipeline, write.on_behalf_of)
    if write.replacement and write.on_behalf_of and not write.is_empty:
        # A stopped VM can do without its disk for a moment, but its guest cannot.
        users = await around.users_of(name_of(live), {uid_of(obj) for obj in going})
        effects[0] = replace(
            effects[0], users=(*effects[0].users, *(each for each in users if each.state != "dormant"))
        )
    if write.is_empty or write.is_spare:
        effects[0] = replace(effects[0], type="deletes", consent=None, is_spare=write.is_spare)
    elif write.on_behalf_of and not effects[0].manager:  # A VM's disk is whose the VM is.
        effects[0] = replace(effects[0], manager=await around.manager_of_controller(live, pipeline))
    if write.is_spare:
        effects[0] = effects[0].of(Ownership(is_ours=True))
    if write.replacement:
        lacking = None if write.is_empty else await lacking_for(write.replacement, around, expected)
        effects[0] = replace(effects[0], is_replaced=True, lacking=lacking)
    return effects + [_interruption(each) for each in going if has_guests(each) and not write.orphans]


async def _of_removing(
    going: list[Object], around: Dependents, pipeline: str | None, on_behalf_of: str | None = None
) -> list[Effect]:
    """One effect for each object, in order. A DataVolume stands for its claim."""
    uids = {*map(uid_of, going), on_behalf_of} - {None}
    effects: dict[Ref, Effect] = {}
    for obj in going:
        ref = ref_of(obj)
        if ref in effects or _is_temporary(obj, uids):
            continue
        if ref.type == "disk":
            users = tuple(await around.users_of(name_of(obj), uids))
            effect = Effect("destroys_data", f"disk {ref}", uid_of(obj), consent="allow_data_loss", users=users)
        elif is_snapshot(obj["kind"]):
            users = tuple(await around.restores_from(obj))
            subject = f"{obj['kind']} {ref}"
            effect = Effect("destroys_data", subject, uid_of(obj), consent="allow_data_loss", users=users)
        else:
            users = tuple(await around.users_of_part(ref, uids)) if ref.type in PARTS else ()
            effect = Effect("deletes", f"{obj['kind']} {ref}", uid_of(obj), users=users)
        effects[ref] = replace(effect, ref=ref).of(await around.ownership(obj, pipeline, uids))
    return list(effects.values())


async def _of_update(
    live: Object, desired: Object, around: Dependents, pipeline: str | None, expected: Container[Ref]
) -> list[Effect]:
    effects: list[Effect] = []
    if isinstance(replicas := dig(desired, "spec.replicas", 1), int) and replicas < dig(live, "spec.replicas", 1):
        effects += await _of_scale_in(live, dig(desired, "spec.replicas"), around, pipeline)
    if live["kind"] == VMI_SETS.kind and dig(live, "spec.selector") != dig(desired, "spec.selector"):
        effects += await _of_selector(desired, around)
    if live["kind"] == VM_POOLS.kind and has_guests(live) and _restarts_its_members(live, desired):
        effects.append(
            replace(_interruption(live, "allow_restart"), detail="the pool restarts them for a new template")
        )
    if live["kind"] == VMS.kind and has_guests(live) and _is_halted(desired) and not _is_halted(live):
        effects.append(_interruption(live, "allow_restart" if RESTORING in annotations_of(desired) else None))
    losses = await detachments(live, desired, around, expected) if live["kind"] in (VMS.kind, VMI_SETS.kind) else []
    if live["kind"] == VM_POOLS.kind:
        losses += await _of_new_disk_templates(live, desired, around, pipeline)
    if live["kind"] == VOLUMES.kind and _is_given_up(desired) and not _is_given_up(live):
        detail = "it is released, so that this policy erases it"
        losses.append(
            Effect(
                "destroys_data",
                f"{VOLUMES.kind} {name_of(live)}",
                uid_of(live),
                consent="allow_data_loss",
                detail=detail,
            )
        )
    manager = ownership_of(live, pipeline).manager if losses else None
    return effects + [replace(each, manager=manager) for each in losses]


async def _of_new_disk_templates(
    pool: Object, desired: Object, around: Dependents, pipeline: str | None
) -> list[Effect]:
    templates = "spec.virtualMachineTemplate.spec.dataVolumeTemplates"
    if _leaves_its_members(desired) or dig(pool, templates) == dig(desired, templates) or not has_guests(pool):
        return []
    disks = await _of_members_disks(pool, around, pipeline, spare_templates=False)
    loss = Effect(
        "destroys_data",
        f"{pool['kind']} {ref_of(pool)}",
        uid_of(pool),
        consent="allow_data_loss",
        detail="the pool deletes its VMs and their disks; updateStrategy: {unmanaged: {}} keeps them",
        users=tuple(user for disk in disks for user in disk.users),
    )
    return [loss] if disks or dig(pool, templates) else []


def _is_given_up(volume: Object) -> bool:
    is_erased = dig(volume, "spec.persistentVolumeReclaimPolicy") in ("Delete", "Recycle")
    return is_erased and dig(volume, "status.phase") in ("Released", "Failed")


async def _of_scale_in(live: Object, replicas: int, around: Dependents, pipeline: str | None) -> list[Effect]:
    before = dig(live, "spec.replicas", 1)
    detail = f"{before - replicas} of its {before} replicas"
    effects = [replace(_interruption(live), detail=detail)] if live["kind"] in (VMI_SETS.kind, VM_POOLS.kind) else []
    disks: list[Effect] = []
    if _deletes_its_claims(live):
        remedy = "whenScaled: Retain keeps them"
    elif live["kind"] != VM_POOLS.kind or _takes_no_disks(live):
        return effects
    else:
        is_preserving = dig(live, "spec.scaleInStrategy.proactive.statePreservation") in ("Offline", "Online")
        disks = await _of_members_disks(live, around, pipeline, spare_templates=is_preserving)
        if not disks and (is_preserving or not dig(live, "spec.virtualMachineTemplate.spec.dataVolumeTemplates")):
            return effects
        remedy = "scaleInStrategy.proactive.statePreservation: Offline keeps them"
        if is_preserving:
            remedy = f"statePreservation keeps only those of templates, and not {disks[0].subject}"
    loss = Effect(
        "destroys_data",
        f"{live['kind']} {ref_of(live)}",
        (uid_of(live), before, replicas),
        consent="allow_data_loss",
        detail=f"the disks of {detail}; {remedy}",
        users=tuple(user for disk in disks for user in disk.users),
    )
    return [*effects, loss]


async def _of_members_disks(
    pool: Object, around: Dependents, pipeline: str | None, *, spare_templates: bool
) -> list[Effect]:
    """Of all the members, because the controller chooses among them at random."""
    members, volumes = (await around.store(VMS)).owned_by(uid_of(pool)), await around.store(DATA_VOLUMES)
    templates = [each for vm in members for each in dig(vm, "spec.dataVolumeTemplates", []) if spare_templates]
    sparing = {uid_of(volumes.get(name_of(each))) for each in templates}
    going = [pool, *await around.going_with(members, sparing)]
    return [each for each in await _of_removing(going, around, pipeline) if each.type == "destroys_data"]


async def _of_selector(replica_set: Object, around: Dependents) -> list[Effect]:
    """A set takes over every guest that matches and has no controller, and deletes what it then has too many of."""
    selector = dig(replica_set, "spec.selector", {})
    return [
        replace(_interruption(vmi, "allow_restart"), detail="the selector matches it, so the set may delete it")
        for vmi in (await around.store(VMIS)).under(_unowned, "unowned")
        if LabelSelector.of(selector).matches(dig(vmi, "metadata.labels", {})) and not is_terminating(vmi)
    ]


def _is_temporary(obj: Object, going: Container[str | None]) -> bool:
    """A claim that a populator is filling on behalf of one that goes. That one stands for both."""
    owner = owner_uid(obj)
    return obj["kind"] == CLAIMS.kind and owner in going and owner is not None and owner in name_of(obj)


def _unowned(obj: Object) -> list[str]:
    return [] if owner_uid(obj) else ["unowned"]


def _interruption(obj: Object, consent: Consent | None = None) -> Effect:
    """A guest goes by its VM or its set, because a plan cannot know which guest will be there."""
    owners = dig(obj, "metadata.ownerReferences", []) if obj["kind"] == VMIS.kind else []
    itself = {"kind": obj["kind"], "name": name_of(obj), "uid": uid_of(obj)}
    owner = next((each for each in owners if each.get("controller")), itself)
    return Effect(
        "interrupts_guest", f"{owner['kind']} {namespace_of(obj)}/{owner['name']}", owner["uid"], consent=consent
    )


def _is_halted(vm: Object) -> bool:
    return bool(dig(vm, "spec.runStrategy") == "Halted" or dig(vm, "spec.running") is False)


def _deletes_its_claims(workload: Object) -> bool:
    policy = dig(workload, "spec.persistentVolumeClaimRetentionPolicy.whenScaled")
    has_claims = workload["kind"] == STATEFUL_SETS.kind and dig(workload, "spec.volumeClaimTemplates")
    return bool(has_claims and policy == "Delete")


def _restarts_its_members(pool: Object, desired: Object) -> bool:
    template = "spec.virtualMachineTemplate.spec.template"
    return not _leaves_its_members(desired) and dig(pool, template) != dig(desired, template)


def _leaves_its_members(pool: Object) -> bool:
    return bool(dig(pool, "spec.updateStrategy", {}).keys() & {"unmanaged", "opportunistic"})


def _takes_no_disks(pool: Object) -> bool:
    strategy = dig(pool, "spec.scaleInStrategy", {})
    return "unmanaged" in strategy or dig(strategy, "opportunistic.statePreservation") in ("Offline", "Online")
