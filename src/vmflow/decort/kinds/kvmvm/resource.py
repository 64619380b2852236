"""`decort_kvmvm`: a KVM virtual machine. `survey` reads its surroundings, `plan` decides, and this module writes."""

import contextlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

from vmflow.core.effects import Ownership
from vmflow.core.errors import InvalidInput, NotDelivered, NotReady, PlatformError, Problem, TransientError, VmflowError
from vmflow.core.gate import PlanOutdated
from vmflow.core.listing import Layer, LiveObject, Search
from vmflow.core.marks import OFFICE_HOURS_MARK, RESTORING
from vmflow.core.plan import Demand
from vmflow.core.refs import Use
from vmflow.core.resource import Kept
from vmflow.core.waiting import READY, Verdict, fault
from vmflow.decort import checks
from vmflow.decort.api.cloud import Cloud
from vmflow.decort.api.lookups import ANY_AGE, together
from vmflow.decort.api.records import BINNED, Compute
from vmflow.decort.effects import Call
from vmflow.decort.guest import UNREACHABLE, Endpoint, Login, endpoint_of
from vmflow.decort.kinds.disk.resource import ACCEPTED, GROWN_AFTER_RESTART
from vmflow.decort.kinds.kvmvm import entries
from vmflow.decort.kinds.kvmvm.export import vm_options
from vmflow.decort.kinds.kvmvm.parts import STAGES, Action, Observed, VmPlan
from vmflow.decort.kinds.kvmvm.plan import (
    CREATE,
    CREATING_STATES,
    STARTED,
    STOPPED,
    marked,
    plan_vm,
    power_calls,
    power_goal,
    read_mark,
)
from vmflow.decort.kinds.kvmvm.spec import KIND, DecortKvmvmSpec
from vmflow.decort.kinds.kvmvm.status import POWER_AFTER, power_verdict
from vmflow.decort.kinds.kvmvm.survey import Survey
from vmflow.decort.kinds.kvmvm.userdata import user_data_of
from vmflow.decort.listing import coverage
from vmflow.decort.ownership import identity_of, owner_mark, with_marks
from vmflow.decort.resource import DecortMemory, DecortResource
from vmflow.decort.spec import by_id
from vmflow.decort.tracker import group_of
from vmflow.guest.options import SSH_PORT

_QUOTAS = {"CU_C": ("CPUs", ""), "CU_M": ("RAM", " MB")}
_BEING_BUILT = ("MODELED", "CREATED", "ALLOCATED")


def _may_take_a_stopped_vm(call: str, vm: Compute) -> bool:
    """Some platforms detach, or attach a first interface, only on a stopped VM."""
    return call in ("compute/netDetach", "compute/diskDetach") or (call == "compute/netAttach" and not vm.interfaces)


@dataclass(kw_only=True)
class KvmvmMemory(DecortMemory):
    restarted: bool = False
    restored: bool = False
    interrupted: bool = False
    reboot_is_unanswered: bool = False
    earlier_boot: str | None = None
    """What the guest called the boot that this run has ended."""


class Kvmvm(DecortResource[DecortKvmvmSpec, Compute]):
    memory_type = KvmvmMemory
    kind = KIND
    example: ClassVar[dict[str, Any]] = {
        "name": "example",
        "account_name": "demo",
        "rg_name": "demo",
        "cpu": 1,
        "ram": 1024,
        "image_name": "ubuntu-22.04",
    }
    spec_type = DecortKvmvmSpec
    stages = STAGES
    read_only_stages = frozenset({"wait_for_vm"})
    has_guest = True
    output_names = frozenset(
        {"id", "name", "arch", "cpu", "ram", "image_id", "disk_size", "data_disks", "state", "tech_status"}
        | {"account_id", "rg_id", "username", "password", "public_ips", "private_ips", "nat_ip", "tags"}
        | {"ssh_address", "ssh_port", "ssh_user"}
    )
    noun = "VM"
    record_type = Compute
    names_are_unique = True
    description_can_change = True
    keeps_record = True
    power_fields = frozenset({"tech_status", "provisioning", OFFICE_HOURS_MARK})
    unreadable_options = ("sep_id", "pool", "storage_policy_id", "ssh_key", "ssh_key_user", "user_data", "ssh")
    layer = Layer.GUESTS

    plan: VmPlan
    memory: KvmvmMemory
    _behind = False
    """Whether `found` is from before the last write."""

    @cached_property
    def _survey(self) -> Survey:
        return Survey(self.session, self.spec, self.gate.authority.owner)

    @cached_property
    def _login(self) -> Login:
        return Login(self, self.spec.ssh, self.spec.wait_for)

    @property
    def _endpoint(self) -> Endpoint | None:
        seen = self._survey.seen
        return endpoint_of(self.found, seen.vinses, seen.forwards, self.spec.ssh) if self.found else None

    @classmethod
    def uses(cls, spec: DecortKvmvmSpec) -> list[Use]:
        return [
            *([] if spec.id else [Use(spec.group, "need")]),
            *(Use(by_id("decort_vins", each.id), "need") for each in spec.networks or () if each.type == "VINS"),
            *(Use(by_id("decort_disk", disk_id), "mount") for disk_id in spec.data_disks or ()),
        ]

    @classmethod
    def for_destroy(cls, spec: DecortKvmvmSpec, unknown: Collection[str] = ()) -> DecortKvmvmSpec | Kept:
        removal = super().for_destroy(spec, unknown)
        if isinstance(removal, Kept):
            return removal
        if spec.state not in CREATING_STATES or spec.lacking_to_create:
            return Kept("left alone: this step only checks or adjusts a VM that exists")
        return spec.for_teardown(permanently=spec.allow_data_loss)

    @classmethod
    def removal(cls, found: LiveObject, *, allow_data_loss: bool) -> DecortKvmvmSpec:
        spec = DecortKvmvmSpec.parse({**found.address, "allow_data_loss": allow_data_loss})
        return spec.for_teardown(permanently=allow_data_loss)

    @classmethod
    def entry(cls, entity: Compute, scopes: Iterable[object] = ()) -> LiveObject:
        return replace(
            super().entry(entity, scopes),
            state=entity.tech_status if entity.status == "ENABLED" else entity.status,
            is_ready=entity.tech_status == STARTED,
            addresses=[each.ip_address for net_type in ("EXTNET", "VINS") for each in entity.interfaces_on(net_type)],
            labels=entity.tags,
            holds=[by_id("decort_disk", each.id) for each in entity.disks],
        )

    @classmethod
    async def find(cls, session: Cloud, search: Search) -> list[LiveObject]:
        where = await coverage(session, search)
        vms = (
            await session.computes(next(iter(where.groups)) if len(where.groups) == 1 else None) if where.groups else []
        )
        return [cls.entry(vm, where.group_refs(vm.rg_id)) for vm in vms if vm.live and vm.rg_id in where.groups]

    @classmethod
    async def exported(cls, session: Cloud, found: LiveObject) -> dict[str, Any]:
        return await vm_options(session, found.record)

    @property
    def held_by(self) -> str | None:
        tags = self.found.tags if self.found and self.found.live else {}
        holders = {RESTORING: "a restore of it is unfinished", OFFICE_HOURS_MARK: "office hours have stopped it"}
        if self.found and self.found.tech_status == STARTED:  # Somebody has started it since.
            del holders[OFFICE_HOURS_MARK]
        return next((why for tag, why in holders.items() if tag in tags), None)

    @property
    def is_down(self) -> bool:
        if self.found and self.found.tech_status == STARTED:
            return self._login.is_wanted and not (self._is_to_stop or self._login.has_reached)
        return bool(self.found and read_mark(self.found)[1])

    @property
    def _is_to_stop(self) -> bool:
        return self.spec.state in ("poweredoff", "halted")

    async def observe(self) -> None:
        spec = self.spec

        async def locate() -> list[str]:
            self._survey.group, names = (None, []) if spec.id else await group_of(self.session, spec)
            await self._find(wait=spec.state != "check")
            return names

        # The networks are shared and will be needed either way, so their calls need not wait their turn.
        names, _ = await together(locate(), self._survey.vinses(Compute(id=0)))
        if self.found is None and spec.id and spec.state == "check":
            self.tracker.found = await self.session.get_unlisted(Compute, spec.id)  # Lists may leave out destroyed VMs.
        self._behind = False
        self._survey.seen = Observed(vm=self.found, group=self._survey.group, group_names=names)
        await self._survey.around(self.found)
        if not (spec.removes or self._is_to_stop):
            await self._login.look(self.found, self.memory.earlier_boot)

    async def _candidates(self, since: float) -> list[Compute]:
        return await self._survey.candidates(since)

    async def refresh(self) -> bool:
        if not self._behind:
            return False
        self.tracker.found, self._behind = await self.tracker.read(self._vm.id), False
        await self._survey.around(self.found)
        return True

    @property
    def _vm(self) -> Compute:
        if self.found is None or self.found.gone:
            raise NotReady(f"{self.label}: the VM does not exist; provision comes first")
        return self.found

    def _steady(self, entity: Compute | None) -> Verdict:
        if entity and entity.status in _BEING_BUILT and (self.memory.created_id or read_mark(entity)[1]):
            return fault(f"it is {entity.status}")
        return super()._steady(entity)

    async def _until_power(self, power: str) -> None:
        await self.tracker.until(self._vm.id, partial(power_verdict, power))
        self._behind = False

    def decide(self) -> VmPlan:
        record, memory = self.record, self.memory
        spec, unlisted = entries.settled(self.spec, self.found, record.entries, takes_away=self.takes_away(record))
        seen = replace(self._survey.seen, restarted=memory.restarted, restored=memory.restored, unlisted=unlisted)
        plan = plan_vm(spec, seen, self.new_mark, group_is_expected=not spec.id and spec.group in self.expected)
        plan.updates_marks = self._marks_are_behind and not plan.blocked
        if "provision" in plan.stages and self._survey.group:
            plan.locks = [self.session.lock(self._survey.group.account_id, self._survey.group.name)]
        if self._login.is_due(is_to_run=self._is_to_run, has_work=bool(plan.stages)):
            self._require_a_way_in()
            plan.stages.append("wait_for_vm")
        return plan

    @property
    def _is_to_run(self) -> bool:
        if self.spec.state != "present":
            return self.spec.state in ("poweredon", "restarted")
        vm = self.found
        return not (vm and vm.status == "ENABLED") or STARTED in (vm.tech_status, read_mark(vm)[1])

    def _require_a_way_in(self) -> None:
        spec = self.spec
        port = spec.ssh.port if spec.ssh else SSH_PORT
        is_public = any(each.type == "EXTNET" for each in spec.networks or ())
        is_forwarded = any((each.int_port, each.proto) == (port, "tcp") for each in spec.port_forwards or ())
        if not (is_public or is_forwarded or self._endpoint or self.is_partial):
            raise InvalidInput(Problem(f"{UNREACHABLE}, or wait_for: running", ("ssh",)))

    async def planned_demands(self) -> list[Demand]:
        """Of its group's quotas. Few logins can see all that an account holds."""
        group, vm = self._survey.group, self.found if self.found and self.found.live else Compute(id=0)
        more = {"CU_C": (self.spec.cpu or 0) - vm.cpus, "CU_M": (self.spec.ram or 0) - vm.ram}
        limits = {key: group.resource_limits.get(key, -1) for key in more} if group and not self.spec.removes else {}
        limited = [key for key, limit in limits.items() if limit >= 0 and more[key] > 0]
        vms = [each for each in await self._survey.candidates(ANY_AGE) if each.live] if limited else []
        used = {"CU_C": sum(each.cpus for each in vms), "CU_M": sum(each.ram for each in vms)}
        return [
            Demand(
                f"of the resource group {group}, for {_QUOTAS[key][0]}",
                more[key],
                limits[key] - used[key],
                _QUOTAS[key][1],
            )
            for key in limited
        ]

    def planned_calls(self) -> list[Call]:
        calls = [Call(action.call, action.form) for action in self.plan.actions]
        if self.found and self.found.tech_status != STOPPED and self.spec.may_restart:
            calls += [Call("compute/stop", {}) for each in calls if _may_take_a_stopped_vm(each.name, self.found)]
        return calls

    def outputs(self) -> dict[str, Any]:
        vm = self.found
        if vm is None or (vm.gone and self.spec.state in CREATING_STATES):
            return {"name": self.spec.name} if self.spec.name else {}
        user = vm.os_users[0] if vm.os_users and not vm.gone else None
        vinses = (self._survey.seen.vinses.get(interface.net_id) for interface in vm.interfaces_on("VINS"))
        endpoint = self._endpoint
        return {
            **vm.model_dump(include={"id", "name", "arch", "ram", "image_id", "account_id", "rg_id", "tags"}),
            "cpu": vm.cpus,
            "disk_size": vm.boot_disk.size_max if vm.boot_disk else vm.bootdisk_size,
            "data_disks": vm.data_disks,
            "state": vm.status,
            "tech_status": vm.tech_status,
            "username": user.login if user else None,
            "password": user.password if user else None,
            "public_ips": [interface.ip_address for interface in vm.interfaces_on("EXTNET")],
            "private_ips": [interface.ip_address for interface in vm.interfaces_on("VINS")],
            "nat_ip": next((vins.nat_ip for vins in vinses if vins and vins.nat_ip), None),
            "ssh_address": endpoint and endpoint.address,
            "ssh_port": endpoint and endpoint.port,
            "ssh_user": self.spec.ssh and self.spec.ssh.user,
        }

    async def provision(self) -> None:
        """Create the VM, stopped and unconnected, or bring it back from the recycle bin."""
        if not (action := self._next("provision")):
            return
        await (self._create_vm(action) if action.call in CREATE.values() else self._revive(action))
        # The rest was planned for a VM that could not be seen yet.
        await self._survey.around(self.found)
        await self.plan_again()

    async def power_off(self) -> None:
        """Stop the VM gracefully, if it is to end stopped or a change needs that."""
        await self._carry_out("power_off")

    async def networks(self) -> None:
        """Detach the surplus interfaces, then attach the missing ones."""
        await self._carry_out("networks")

    async def disks(self) -> None:
        """Grow the boot disk; detach and attach data disks."""
        await self._carry_out("disks")

    async def resize(self) -> None:
        """Set CPU and RAM."""
        await self._carry_out("resize")

    async def placement(self) -> None:
        """Set tags, the affinity label and rules, and the description."""
        await self._carry_out("placement")

    async def port_forwards(self) -> None:
        """Remove the surplus forwards, then add the missing ones."""
        await self._carry_out("port_forwards")

    async def power(self) -> None:
        """Start, resume, pause or reboot the VM."""
        await self._carry_out("power")

    async def wait_for_vm(self) -> None:
        """Wait until the guest takes a login, or cloud-init has ended."""
        await self.refresh()
        if self._login.is_wanted and self._is_to_run:
            await self._login.wait(self._vm, self.memory.earlier_boot)

    def _next(self, stage: str) -> Action | None:
        return next((action for action in getattr(self.plan, "actions", ()) if action.stage == stage), None)

    async def _create_vm(self, action: Action) -> None:
        spec, form = self.spec, dict(action.form)
        # Left unsaid, the platform connects the VM to the group's default network.
        form.update({"interfaces": "[]"} if await self.session.is_modern() else {"netType": "NONE"})
        form["desc"] = self._marked(form["desc"], form["rgId"], entries.said(spec))
        form["userdata"], private = user_data_of(spec)
        try:
            vm_id = await self._create(action.call, form, [text for text in private if text != spec.name])
        except PlatformError as error:
            if self.session.is_refusal(error) and form.get("storage_policy_id") and "polic" in str(error).lower():
                raise PlatformError(f"{error}; {checks.ATTACH_POLICY}", error.status) from None
            raise
        await self.tracker.until(vm_id, lambda vm: self._steady(vm) if vm else fault("the platform does not show it"))

    async def _revive(self, action: Action) -> None:
        """Restore and enable. The mark goes on as early as the platform takes it, for a run that dies halfway."""
        self.report(action.news)
        for status, call in ((BINNED, "compute/restore"), ("DISABLED", "compute/enable")):
            if self._vm.status == status:
                with contextlib.suppress(PlatformError):
                    await self._mark(STARTED)
                self.memory.restored = True
                await self.tracker.write(call, {"computeId": self._vm.id})
                await self.tracker.until(self._vm.id, lambda vm, left=status: self._has_left(left, vm))  # type: ignore[misc]
        await self._mark(STARTED)
        self.memory.restored = False

    def _has_left(self, status: str, vm: Compute | None) -> Verdict:
        return fault(f"it is still {status}") if vm and vm.status == status else self._steady(vm)

    async def _mark(self, power: str) -> None:
        description, owed = read_mark(self._vm)
        if owed != power:
            await self._describe(marked(description, power))

    async def _describe(self, description: str) -> None:
        vm = self._vm
        stored = with_marks(description, *self._marks)
        await self.tracker.write("compute/update", {"computeId": vm.id, "desc": stored})
        if not stored and (await self.session.get(Compute, vm.id)).desc.strip():
            # A controller may take an empty parameter for one that was left out.
            await self.tracker.write("compute/update", {"computeId": vm.id, "desc": " "})
        self.tracker.found = vm.model_copy(
            update=Compute(id=0, desc=stored).model_dump(include={"desc", "owner_mark", "record"})
        )

    @property
    def _marks(self) -> tuple[str, str]:
        """The owner's mark and the record, as they are to be. An entry stays on record until it has really gone."""
        vm, authority, ownership = self._vm, self.gate.authority, self.ownership() or Ownership()
        mark, text, record = vm.owner_mark, vm.record, self.record
        if self.new_mark or (ownership.is_ours and self.renews(ownership.mark)):
            mark = owner_mark(authority.mark, identity_of(Compute, vm.rg_id, vm.name))
        if authority.owner and self.spec.state not in ("absent", "check") and (self.new_mark or not ownership.manager):
            kept = record.entries & entries.present(vm, self._survey.seen.forwards)
            record = replace(record, entries=entries.said(self.spec) | kept, is_whole=record.is_whole or self.is_whole)
            text = record.written_into(text, authority.owner)
        return mark, text

    @property
    def _marks_are_behind(self) -> bool:
        vm = self.found
        if not (vm and vm.status == "ENABLED" and self.gate.authority.owner) or self.spec.state in ("absent", "check"):
            return False
        return self._marks != (vm.owner_mark, vm.record)

    async def catch_up_marks(self) -> None:
        if not self.plan.stages:
            await self._catch_up()

    async def _catch_up(self) -> None:
        """It goes past the gate and is no change, since it alters nothing but the marks."""
        await self.refresh()
        if not self._marks_are_behind:
            return
        await self.before_write()
        vm = self.tracker.found = await self.session.get(Compute, self._vm.id)
        try:
            await self.session.client.write(
                "compute/update", {"computeId": vm.id, "desc": with_marks(vm.desc, *self._marks) or " "}
            )
        except TransientError:
            raise
        except PlatformError as error:
            self.notes.append(f"vmflow's marks on it are out of date, and could not be written: {error}")

    async def _carry_out(self, stage: str) -> None:
        if not (self._next(stage) or self.wrote):
            return
        # What a new plan still has for an earlier stage was sent by that stage. The confirmation waits for it.
        self.plan.actions = [each for each in self.plan.actions if STAGES.index(each.stage) >= STAGES.index(stage)]
        try:
            while action := self._next(stage):
                self.report(action.news)
                try:
                    await self._send(action)
                except TransientError:
                    raise
                except PlatformError as refusal:
                    await self._stop_after(refusal, action)
                else:
                    self.plan.actions.remove(action)
        except PlatformError as error:
            if self.memory.interrupted and stage != "power" and not isinstance(error, TransientError):
                await self._end_interruption()
            raise
        if not self.plan.actions and self.spec.wait:
            await self.tracker.poll(self._confirm)
        if not self.plan.actions and (self._marks_are_behind or self.record.entries - entries.said(self.spec)):
            await self._catch_up()

    async def _send(self, action: Action) -> None:
        call, form, vm = action.call, dict(action.form), self._vm
        if call == "compute/update":
            return await self._describe(form["desc"])
        if call in POWER_AFTER:
            is_last = self.plan.actions == [action]
            return await self._switch(call, wait=self.spec.wait or not is_last)
        if call.startswith("compute/"):
            form["computeId"] = vm.id
        if call == "vins/natRuleAdd":
            if self._behind:
                self.tracker.found = vm = await self.session.get(Compute, vm.id)
            addresses = (each.ip_address for each in vm.interfaces_on("VINS") if each.net_id == form["vinsId"])
            form["intIp"] = next(addresses, None)
        self._behind = True
        if await self.tracker.write(call, form) == ACCEPTED and call == "disks/resize2" and vm.tech_status != STOPPED:
            self.verdict = GROWN_AFTER_RESTART
        return None

    async def _switch(self, call: str, *, wait: bool = True) -> None:
        stops = call == "compute/stop"
        self.memory.interrupted |= stops and read_mark(self._vm)[1] is not None
        self.memory.restarted |= call == "compute/start"
        self._behind = True
        if call == "compute/reboot":
            await self._reboot()
        else:
            await self.tracker.write(call, {"computeId": self._vm.id, "force": False if stops else None})
        if wait:
            await self._until_power(POWER_AFTER[call])

    async def _reboot(self) -> None:
        memory, doubt = self.memory, "nothing shows whether it has rebooted, so the call is not sent again"
        if memory.reboot_is_unanswered:
            raise NotReady(f"{self.label}: the run crashed while it asked for the reboot; {doubt}")
        memory.reboot_is_unanswered, memory.earlier_boot = True, self._login.boot_id
        try:
            await self.tracker.write("compute/reboot", {"computeId": self._vm.id})
        except VmflowError as error:
            if isinstance(error, TransientError) and not isinstance(error, NotDelivered | PlanOutdated):
                raise NotReady(f"{self.label}: {error}; {doubt}") from None
            memory.reboot_is_unanswered, memory.earlier_boot = False, None
            raise
        memory.reboot_is_unanswered, memory.restarted = False, True
        await self.note_down()

    def once_only(self) -> set[str]:
        return {"restarted", "reboot_is_unanswered", "earlier_boot"} if self.spec.state == "restarted" else set()

    async def _stop_after(self, refusal: PlatformError, action: Action) -> None:
        """Stop the VM, if that may be why the call was refused and a restart is allowed."""
        if not _may_take_a_stopped_vm(action.call, Compute(id=0)):
            raise refusal
        self.tracker.found = vm = await self.session.get(Compute, self._vm.id)
        if vm.tech_status == STOPPED or not _may_take_a_stopped_vm(action.call, vm):
            raise refusal
        if not self.spec.may_restart:
            raise PlatformError(f"{refusal}; if it takes a stopped VM, set allow_restart", refusal.status)
        self.notes.append(f"the VM was stopped and started again, because {refusal}")
        await self._mark(power_goal(self.spec, vm))
        await self._go_to(STOPPED)
        await self._survey.around(self.found)
        await self.plan_again()

    async def _go_to(self, power: str) -> None:
        for call, news in power_calls(self._vm.tech_status, power):
            self.report(news)
            await self._switch(call)

    async def _end_interruption(self) -> None:
        """The consent was to a restart, so a refused change must not leave the VM down."""
        description, owed = read_mark(self._vm)
        if owed is None or self._is_to_stop:
            return
        try:
            await self._go_to(owed)
            await self._describe(description)
            self.notes.append("the VM was started again without the change")
        except VmflowError as error:
            self.notes.append(f"the VM could not be started again: {error}")

    async def _confirm(self) -> Verdict:
        """Done means that a new plan would be empty, not that each call was answered."""
        if self._behind:
            self.tracker.found = await self.tracker.read(self._vm.id)
        self._behind = True
        if not (verdict := self._steady(self._vm)).ready:
            return verdict
        await self._survey.around(self.found)
        if left := self.decide().changes:
            return fault(f"the platform took the calls, and still differs in {', '.join(each.field for each in left)}")
        self._behind = False
        return READY

    def _deletion(self, entity_id: int, *, permanently: bool) -> Call:
        return Call("compute/delete", {"computeId": entity_id, "permanently": permanently, "detachDisks": True})

    async def _remove(self, entity: Compute, *, permanently: bool, wait: bool) -> None:
        if not permanently and entity.status == "ENABLED":
            # It may take no description again until it is restored and enabled, and a run can die in between.
            with contextlib.suppress(PlatformError):
                await self._mark(STARTED)
        await super()._remove(entity, permanently=permanently, wait=wait)
