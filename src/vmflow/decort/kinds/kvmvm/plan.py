"""The planner of `decort_kvmvm`: a pure function from a spec and an observation to an ordered list of calls."""

from typing import get_args

from vmflow.core.errors import InvalidInput, MissingDependency, NotReady, Problem
from vmflow.core.marks import OFFICE_HOURS_MARK, OWED_POWER, RESTORING
from vmflow.core.result import Change, Pending
from vmflow.core.spec import unknown_name
from vmflow.decort import checks
from vmflow.decort.api.cloud import matches, only
from vmflow.decort.api.records import BINNED, Compute, Image
from vmflow.decort.kinds.kvmvm.parts import (
    STAGES,
    Observed,
    VmPlan,
    plan_disks,
    plan_forwards,
    plan_networks,
    plan_placement,
    plan_size,
)
from vmflow.decort.kinds.kvmvm.spec import KIND, Architecture, DecortKvmvmSpec

STARTED, STOPPED, PAUSED, DOWN = "STARTED", "STOPPED", "PAUSED", "DOWN"
CREATE = {"X86_64": "kvmx86/create", "PPC64_LE": "kvmppc/create"}
CREATING_STATES = ("present", "poweredon", "poweredoff", "halted")

# The platform is not known to take an empty description in place of the mark.
DEFAULT_DESCRIPTION = "Created by vmflow"

_POWER_CALLS = {
    (STOPPED, STARTED): ["start"],
    (STOPPED, PAUSED): ["start", "pause"],
    (STARTED, STOPPED): ["stop"],
    (STARTED, PAUSED): ["pause"],
    (PAUSED, STARTED): ["resume"],
    (PAUSED, STOPPED): ["resume", "stop"],  # A paused guest cannot shut itself down.
}
_POWER_NEWS = {"start": "starting", "stop": "stopping", "pause": "pausing", "resume": "resuming"}


def read_mark(vm: Compute) -> tuple[str, str | None]:
    """The description without the mark, and the power state that an unfinished run owes the VM."""
    for power, mark in OWED_POWER.items():
        if mark in vm.desc:
            return vm.desc.replace(mark, "").strip(), power
    return vm.desc.strip(), None


def marked(description: str, power: str) -> str:
    return f"{description} {OWED_POWER[power]}".strip()


def plan_vm(
    spec: DecortKvmvmSpec, seen: Observed, new_mark: Change | None = None, *, group_is_expected: bool = False
) -> VmPlan:
    """`group_is_expected` says that an earlier step is about to create the VM's group."""
    vm, plan = seen.vm, VmPlan()
    if spec.removes:
        _plan_removal(plan, spec, vm)
    elif spec.state == "check" and vm:
        return plan
    elif vm is None or vm.gone:
        _plan_creation(plan, spec, seen)
        if not (plan.problems or (group_is_expected and seen.group is None)):
            checks.require_group(spec, seen.group, seen.group_names)
    else:
        _reconcile(plan, spec, _plan_revival(plan, spec, vm, seen), seen)
        plan.pending += _creation_only(spec, vm)
        if new_mark:
            plan.changes.append(new_mark)
            if all(action.call != "compute/update" for action in plan.actions):  # Any new description bears the mark.
                plan.add("placement", "compute/update", "marking it as this pipeline's", desc=vm.desc)
    if plan.problems:
        raise InvalidInput(*plan.problems)
    plan.undecided = seen.unlisted.undecided
    if plan.actions and vm and vm.live and RESTORING in vm.tags and RESTORING not in (spec.tags or {}):
        plan.blocked = (
            "a restore of it is unfinished; wait for that, or run it again, or give it up with "
            f"tags: {{{RESTORING}: null}}"
        )
    plan.actions.sort(key=lambda action: STAGES.index(action.stage))
    plan.stages = list(dict.fromkeys(action.stage for action in plan.actions))
    if plan.actions and plan.action == "none":
        plan.action = "update"
    return plan


def _plan_removal(plan: VmPlan, spec: DecortKvmvmSpec, vm: Compute | None) -> None:
    if vm is None or vm.gone or (vm.status == BINNED and not spec.permanently):
        return
    if vm.status not in ("ENABLED", "DISABLED", BINNED):
        raise _in_state(vm, vm.status, "it must be put right on the platform")
    plan.action, permanently = "delete", not spec.uses_recycle_bin
    plan.differs("state", vm.status, "DESTROYED" if permanently else BINNED)
    plan.add("remove", "compute/delete", "deleting", permanently=permanently, detachDisks=True)
    plan.outcome_notes.append("its boot disk is destroyed with it" if permanently else "it goes to the recycle bin")
    if vm.data_disks:
        plan.outcome_notes.append(f"its data disks are detached and kept: {', '.join(map(str, vm.data_disks))}")


def _plan_creation(plan: VmPlan, spec: DecortKvmvmSpec, seen: Observed) -> None:
    name, ref = checks.require_name(spec, "VM"), spec.ref(KIND)
    if spec.state not in CREATING_STATES or spec.lacking_to_create:
        checks.require_group(spec, seen.group, seen.group_names)
        remedy = f"to create it, give {', '.join(spec.lacking_to_create)}"
        if spec.state not in CREATING_STATES:
            remedy = f"state {spec.state} does not create one"
        raise MissingDependency(f"there is no VM {ref}; {remedy}", ref)
    if spec.rg_id:  # Without the group there is no account to check the rest in.
        checks.require_group(spec, seen.group, seen.group_names)

    plan.action = "create"
    image, policy = Image(id=0), None
    try:
        image = _choose_image(spec, seen)
    except InvalidInput as error:
        plan.problems += error.problems
    try:
        policy = checks.choose_policy(spec.storage_policy_id, seen.policies, plan.notes)
    except InvalidInput as error:
        plan.problems += error.problems
    boot_disk = max(spec.boot_disk or 0, image.size) or None
    if spec.boot_disk and spec.boot_disk < image.size:
        plan.notes.append(f"boot_disk is raised from {spec.boot_disk} to {image.size} GB, the size of the image")
    description = (spec.annotation or "").strip()
    if spec.state in ("present", "poweredon"):
        description = marked(DEFAULT_DESCRIPTION if spec.annotation is None else description, STARTED)
    plan.changes += checks.creation(
        name=name, cpu=spec.cpu, ram=spec.ram, image=image.name, boot_disk=boot_disk, annotation=spec.annotation
    )
    plan.add(
        "provision",
        CREATE[spec.arch or image.architecture or "X86_64"],
        "creating",
        rgId=seen.group.id if seen.group else None,
        name=name,
        cpu=spec.cpu,
        ram=spec.ram,
        imageId=image.id,
        bootDisk=boot_disk,
        sepId=spec.sep_id,
        pool=spec.pool,
        storage_policy_id=policy,
        desc=description or None,
        start=False,
    )
    created = Compute(id=0, status="ENABLED", tech_status=STOPPED, cpus=spec.cpu or 0, ram=spec.ram or 0)
    _reconcile(plan, spec, created.model_copy(update={"desc": description}), seen)


def _choose_image(spec: DecortKvmvmSpec, seen: Observed) -> Image:
    usable = [image for image in seen.images if image.status == "CREATED"]
    named = [image for image in usable if matches(image, spec.image_id, spec.image_name)]
    if len(named) > 1 and seen.group:  # From 3.8.7 on, the list is not limited to one account.
        named = [image for image in named if image.account_id in (0, seen.group.account_id)] or named
    fitting = [image for image in named if not spec.arch or image.architecture in ("", spec.arch)]
    image = only(fitting or named, "image", "image_id")
    if image is None and spec.image_id:
        raise checks.invalid("image_id", f"unknown image {spec.image_id}")
    if image is None:
        names = {image.name for image in usable}
        raise checks.invalid("image_name", unknown_name(f"image {spec.image_name}", spec.image_name, names))
    allowed = [spec.arch] if spec.arch else get_args(Architecture)
    if image.architecture not in ("", *allowed):
        raise InvalidInput(Problem(f"image {image} is for {image.architecture}, not {' or '.join(allowed)}", ("arch",)))
    return image


def _plan_revival(plan: VmPlan, spec: DecortKvmvmSpec, vm: Compute, seen: Observed) -> Compute:
    """Returns the VM as it will be once it is enabled."""
    description, owed = read_mark(vm)
    if vm.arch not in ("", *CREATE):
        raise NotReady(f"VM {vm} has the architecture {vm.arch}; only {' and '.join(CREATE)} are managed")
    if vm.status == "ENABLED" and (owed or not seen.restored):
        return vm
    if vm.status == BINNED:
        if spec.state not in ("present", "poweredon"):
            raise _in_state(vm, "DELETED (in the recycle bin)", "state present or poweredon restores it")
    elif vm.status not in ("ENABLED", "DISABLED") or not (owed or seen.restored):
        remedy = "enable it on the platform" if vm.status == "DISABLED" else "it must be put right on the platform"
        raise _in_state(vm, vm.status, remedy)
    plan.differs("state", vm.status, "ENABLED")
    plan.add("provision", "compute/restore", "restoring from the recycle bin")
    return vm.model_copy(update={"status": "ENABLED", "tech_status": STOPPED, "desc": marked(description, STARTED)})


def _reconcile(plan: VmPlan, spec: DecortKvmvmSpec, vm: Compute, seen: Observed) -> None:
    description, owed = read_mark(vm)
    goal = power_goal(spec, vm)
    power = STOPPED if vm.tech_status == DOWN else vm.tech_status
    if spec.state == "paused" and goal == STOPPED:
        plan.pending.append(Pending(reason="it stays stopped", remedy="only a running VM can be paused, so start it"))

    plan_networks(plan, spec, vm, seen)
    plan_disks(plan, spec, vm, seen)
    why_stop = plan_size(plan, spec, vm, seen)
    plan_placement(plan, spec, vm, seen.unlisted)
    if OFFICE_HOURS_MARK in vm.tags and spec.state in ("poweredoff", "halted"):  # Or the morning would start it.
        plan.differs(OFFICE_HOURS_MARK, vm.tags[OFFICE_HOURS_MARK], None)
        plan.add("placement", "compute/tagRemove", "taking it out of office hours", key=OFFICE_HOURS_MARK)
    plan_forwards(plan, spec, vm, seen)
    wanted = description if spec.annotation is None else spec.annotation.strip()
    if wanted != description:
        plan.differs("annotation", description, wanted)
    if goal != vm.tech_status or plan.action == "create":
        plan.differs("tech_status", vm.tech_status, goal)

    if power != STOPPED and (goal == STOPPED or why_stop):
        if goal != STOPPED:
            plan.needs_restart = True
            plan.without_consent = f"{why_stop}; set allow_restart to have it stopped and started again"
            plan.add("power_off", "compute/update", "noting that it is to run again", desc=marked(description, goal))
            owed = goal
        _plan_power(plan, "power_off", power, STOPPED)
        power = STOPPED
    if spec.state == "restarted" and power == STARTED and not seen.restarted:
        plan.needs_restart = True
        plan.differs("tech_status", STARTED, "restarted")
        plan.add("power", "compute/reboot", "rebooting")
    _plan_power(plan, "power", power, goal)

    if owed:
        if not plan.changes:
            plan.differs("provisioning", "unfinished", "finished")
        plan.add("power", "compute/update", "finishing", desc=wanted)
    elif wanted != description:
        plan.add("placement", "compute/update", "setting the description", desc=wanted)


def power_goal(spec: DecortKvmvmSpec, vm: Compute) -> str:
    """The power state that the VM is to end in."""
    power, owed = vm.tech_status, read_mark(vm)[1]
    if power not in (STARTED, STOPPED, PAUSED, DOWN):
        raise _in_state(vm, power, "it must be put right on the platform")
    if spec.state == "restarted" and power == PAUSED:
        raise _in_state(vm, power, "state poweredon resumes it")
    if spec.state in ("poweredon", "restarted"):
        return STARTED
    if power == DOWN and (not owed or spec.state in ("poweredoff", "halted")):
        raise _in_state(vm, "DOWN: it has failed", "state poweredon starts it again")
    if spec.state == "paused":
        return STOPPED if power == STOPPED and not owed else PAUSED
    return (owed or power) if spec.state == "present" else STOPPED


def power_calls(power: str, goal: str) -> list[tuple[str, str]]:
    """Each call on the way from one power state to another, with what to say of it."""
    return [(f"compute/{verb}", _POWER_NEWS[verb]) for verb in _POWER_CALLS.get((power, goal), [])]


def _plan_power(plan: VmPlan, stage: str, power: str, goal: str) -> None:
    for call, news in power_calls(power, goal):
        plan.add(stage, call, news)


def _creation_only(spec: DecortKvmvmSpec, vm: Compute) -> list[Pending]:
    image_name = None if spec.image_id or not vm.image_name else spec.image_name
    fixed = {
        "image_id": (spec.image_id, vm.image_id),
        "image_name": (image_name, vm.image_name),
        "arch": (spec.arch if vm.arch else None, vm.arch),
    }
    return checks.fixed_at_creation({"arch": fixed["arch"]} if spec.keep_source else fixed)


def _in_state(vm: Compute, state: str, remedy: str) -> NotReady:
    return NotReady(f"VM {vm} is {state or 'in no known state'}; {remedy}")
