"""`kubevirt_vm`: a VirtualMachine, its power, and the disks of its templates."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, ClassVar

from vmflow.core.effects import Effect
from vmflow.core.errors import TransientError
from vmflow.core.listing import LiveObject, Search
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import BUILD, Kept
from vmflow.core.result import Pending, StepResult
from vmflow.core.waiting import READY, Verdict
from vmflow.kube import quotas
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.restores import template_names
from vmflow.kube.effects.writes import Create, PowerCall, Update, Write
from vmflow.kube.kinds.disk.manifest import api_of, disk_ref, source_of, source_uses, spare_name
from vmflow.kube.kinds.disk.mounts import claims_verdict, unfilled_claims
from vmflow.kube.kinds.disk.resource import spare_of
from vmflow.kube.kinds.disk.status import FILL_TIMEOUT, Attempts
from vmflow.kube.kinds.guest.export import guests_by_owner
from vmflow.kube.kinds.guest.manifest import without_unplugged_interfaces
from vmflow.kube.kinds.guest.owner import Built, GuestOwner, add_guest_needs, build_owner, guest_uses
from vmflow.kube.kinds.guest.prerequisites import unmountable
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.guest.status import addresses_of, has_reached
from vmflow.kube.kinds.vm.disk_writes import DiskWrites
from vmflow.kube.kinds.vm.disks import disk_templates, template_disks_verdict
from vmflow.kube.kinds.vm.export import found_vm, vm_options
from vmflow.kube.kinds.vm.live_changes import unplugged_by
from vmflow.kube.kinds.vm.needs import add_vm_needs
from vmflow.kube.kinds.vm.pending import pending_for_disks, pending_for_guest, restart_pending
from vmflow.kube.kinds.vm.plan import (
    VmPlan,
    can_create,
    check_preconditions,
    plan_vm,
    plan_vm_removal,
    vm_ref,
    without,
)
from vmflow.kube.kinds.vm.power_calls import PowerCalls
from vmflow.kube.kinds.vm.rollback import Rollback
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec, strategy_in
from vmflow.kube.kinds.vm.status import SeenVm, vm_verdict
from vmflow.kube.kinds.vm.view import VmMemory, VmView
from vmflow.kube.listing import listed
from vmflow.kube.needs import Needs
from vmflow.kube.objects import (
    DATA_VOLUMES,
    VMIS,
    VMS,
    Api,
    Object,
    dig,
    has_ended,
    is_terminating,
    is_up,
    put,
    uid_of,
)
from vmflow.kube.ownership import only_marks
from vmflow.kube.resource import IDENTITY_OUTPUTS, KubeResource, identity_outputs


class VirtualMachine(KubeResource[KubevirtVmSpec]):
    kind = "kubevirt_vm"
    spec_type = KubevirtVmSpec
    memory_type = VmMemory
    keeps_record = True
    has_guest = True
    power_fields = frozenset({"state", "run_strategy", "running", "power", "guest", "snapshot", "restore"})
    stages: ClassVar[tuple[str, ...]] = (
        *("finish_restore", "wait_for_disks", "take_snapshot", "apply"),
        *("start_vm", "stop_vm", "restart_vm", "wait_for_vm", "wait_for_deletion"),
    )
    read_only_stages = frozenset({"wait_for_disks", "wait_for_vm", "wait_for_deletion"})
    example: ClassVar[dict[str, Any]] = {
        "name": "example-vm",
        "namespace": "vms",
        "memory": "128Mi",
        "disks": [{"name": "root", "volume": {"containerDisk": {"image": "kubevirt/cirros-container-disk-demo"}}}],
    }
    output_names = IDENTITY_OUTPUTS | {"phase", "run_strategy", "addresses", "instances", "snapshot"}

    plan: VmPlan
    memory: VmMemory

    @cached_property
    def _vm(self) -> GuestOwner:
        return GuestOwner(self, self.memory, self.build)

    @cached_property
    def view(self) -> VmView:
        return VmView(self, self._vm, self.memory)

    @cached_property
    def _disks(self) -> DiskWrites:
        return DiskWrites(self, self._vm)

    @cached_property
    def _rollback(self) -> Rollback:
        return Rollback(self, self.view, self.memory)

    @cached_property
    def _power(self) -> PowerCalls:
        return PowerCalls(self, self.view, self._rollback, self.memory)

    @property
    def live(self) -> Object | None:
        return self._vm.live

    @property
    def seen(self) -> SeenVm:
        return self.view.seen

    @classmethod
    def ref(cls, spec: KubevirtVmSpec) -> Ref:
        return vm_ref(spec)

    @classmethod
    def uses(cls, spec: KubevirtVmSpec) -> list[Use]:
        manifest = cls.build(spec, None)[0]
        sources = [source_of(template) for template in disk_templates(manifest, spec.namespace).values()]
        of_sources = [use for source in sources for use in source_uses(source)]
        return [*super().uses(spec), *guest_uses(manifest, spec.namespace), *of_sources]

    @classmethod
    def also_makes(cls, spec: KubevirtVmSpec) -> list[Ref]:
        names = disk_templates(cls.build(spec, None)[0], spec.namespace)
        return [disk_ref(spec.namespace, each) for name in names for each in (name, spare_name(name))]

    @classmethod
    def for_destroy(cls, spec: KubevirtVmSpec, unknown: Collection[str] = ()) -> KubevirtVmSpec | Kept:
        if not can_create(cls.build(spec, None)[0]):
            return Kept("left alone: this step only adjusts a VM that was made elsewhere")
        return spec.model_copy(update={"state": "absent", "wait": True})

    @classmethod
    async def find(cls, session: Cluster, search: Search) -> list[LiveObject]:
        vms = await listed(session, VMS, search, must_answer=search.must_see_all)
        guests = await guests_by_owner(session, search) if vms else {}
        return [found_vm(cls.kind, vm, guests.get(uid_of(vm), [])) for vm in vms]

    @classmethod
    async def exported(cls, session: Cluster, found: LiveObject) -> dict[str, Any]:
        volumes = session.store(DATA_VOLUMES, found.refs[0].scope)
        if dig(found.record, "spec.dataVolumeTemplates"):
            await volumes.sync_if_allowed()
        return vm_options(found.record, volumes.objects)

    def as_found(self) -> LiveObject | None:
        return found_vm(self.kind, self.live, [self.seen.vmi] if self.seen.vmi else []) if self.live else None

    @classmethod
    def add_needs(cls, spec: KubevirtVmSpec, needs: Needs) -> None:
        super().add_needs(spec, needs)
        built = cls.build(spec, None)
        add_guest_needs(spec, built, needs)
        add_vm_needs(spec, built[0], needs)

    @classmethod
    def build(cls, spec: KubevirtVmSpec, live: Object | None) -> Built:
        fields: Object = {}
        put(fields, "metadata.labels", spec.labels)
        put(fields, "metadata.annotations", spec.annotations)
        put(fields, "spec.template.metadata.annotations", spec.annotations)
        put(fields, "spec.template.spec", spec.spec)
        put(fields, "spec.dataVolumeTemplates", spec.all_disk_templates)
        for option, matcher in (("instancetype", spec.instancetype), ("preference", spec.preference)):
            if (name := dig(matcher, "name")) and name != dig(live, f"spec.{option}.name", name):
                # KubeVirt pins the old one in this field, and refuses a new name beside it.
                matcher = {"revisionName": None, **(matcher or {})}
            if matcher is not None:
                fields.setdefault("spec", {})[option] = matcher or None
        definition = overlaid(spec.written_definition, fields)
        manifest, secret = build_owner(spec.model_copy(update={"resource_definition": definition}), live, {})
        return without_unplugged_interfaces(manifest, live), secret

    @property
    def default_timeout(self) -> float:
        return FILL_TIMEOUT if self.memory.waits_for_filling else 300

    @property
    def longest_stage(self) -> float:
        return self.timeout * (3 if self.spec.snapshot_before_change else 1)

    @property
    def asks_to_be_down(self) -> bool:
        return self.spec.state == "stopped" or (bool(self.spec.policy) and strategy_in(self.spec.policy) == "Halted")

    @property
    def is_down(self) -> bool:
        vmi, spec = self.seen.vmi, self.spec
        is_there = vmi and is_up(vmi) and has_reached(vmi, spec.level, spec.interface, self.seen.inside)
        return self.plan.goal == "running" and not is_there

    async def observe(self) -> None:
        await self.begin_observing()
        await self._vm.look()
        self.view.wanted = self.build(self.spec, self.live)[0]
        await self.view.look()
        await self._vm.observe_secret_and_disks()
        if not self.spec.removes:
            await self.view.observe_instance_types()
            if not self.asks_to_be_down:
                await self.view.ask_guest()
            disks = self.seen.disks.items()
            templated = disk_templates(self.view.wanted, self.spec.namespace)
            self.memory.waits_for_filling |= any(
                not disk.is_filled for name, disk in disks if disk.source or name in templated
            )

    async def reread(self) -> None:
        await self.view.reread()

    def once_only(self) -> set[str]:
        memory = self.memory
        memory.was_down |= self.spec.state == "restarted" and self.plan.call != "restart" and not memory.restarted_from
        is_noteworthy = memory.restarted_from or memory.was_down or memory.snapshot
        return {"restarted_from", "was_down", "snapshot", "has_snapshot", "good_volumes"} if is_noteworthy else set()

    def observed(self) -> tuple[Api, Object] | None:
        return (VMS, self.live) if self.live else None

    def said(self) -> Object | None:
        return None if self.spec.removes else self.build(self.spec, None)[0]

    def asked(self, live: Object) -> Object | None:
        return None if self.spec.removes else self.build(self.spec, live)[0]

    def decide(self) -> VmPlan:
        if self.spec.removes:
            if self.live and not self.wrote:
                check_preconditions(self.spec, self.live)
            return plan_vm_removal(self.spec, self.view.wanted, self.seen, self.gate.authority)
        wanted = self._vm.to_store(self.view.wanted)
        plan = plan_vm(self.spec, wanted, self.seen, secret_is_missing=self._vm.secret_is_missing)
        self.memory.waits_for_filling |= bool(plan.disk_deletions or plan.spares)
        return plan

    @property
    def may_quote_values(self) -> bool:
        return not self.spec.hidden_fields

    def dry_run_writes(self) -> Iterator[tuple[Api, Create | Update]]:
        if "apply" in self.plan.stages and self.plan.desired:
            yield VMS, self._vm.storing(self.plan.desired)
            yield from ((api_of(live), Update(live, desired)) for live, desired in self.plan.disk_updates)

    async def dry_run_plan(self) -> None:
        await super().dry_run_plan()
        if "take_snapshot" in self.plan.stages and not self.wrote:
            await self._rollback.rehearse()

    def planned_writes(self) -> Iterator[Write]:
        plan = self.plan
        if self.spec.removes:
            yield from self._disks.removals(plan)
            return
        yield from self._disks.replacements(plan)
        if "apply" in plan.stages and plan.desired:
            yield self._vm.storing(plan.desired)
        for action in ("stop", "restart"):
            if self.live and f"{action}_vm" in plan.stages:
                yield PowerCall(self.live, action)

    async def planned_effects(self) -> list[Effect]:
        may_roll_back = "restart_vm" in self.plan.stages and self.spec.rolls_back
        return await super().planned_effects() + (await self._rollback.effects() if may_roll_back else [])

    def outputs(self) -> dict[str, Any]:
        outputs = identity_outputs(self.spec.name, self.spec.namespace, self.live, GUEST_RULES)
        if self.live:
            vmi = self.seen.vmi
            is_there = vmi is not None and not (has_ended(vmi) or is_terminating(vmi))
            addresses = addresses_of(vmi, self.spec.interface) if vmi and is_there else []
            outputs |= {
                "object": without(outputs["object"], self.spec.hidden_fields),
                "phase": dig(self.live, "status.printableStatus"),
                "run_strategy": SeenVm(self.live).strategy,
                "addresses": addresses,
                "instances": {self.spec.name: addresses} if is_there else {},
            }
        return outputs | ({"snapshot": self._rollback.way_back} if self._rollback.way_back else {})

    def pending(self) -> list[Pending]:
        if self.spec.removes or not self._has_observed:
            return []
        plan, heard = self.reported_plan, self.memory.restart_is_pending
        is_as_it_stays = self._has_begun or plan.action == "none"
        found = []
        if plan.leaves_restart_pending if heard is None else heard:
            found.append(restart_pending(self.seen.why_restart if is_as_it_stays else None))
        elif is_as_it_stays or not (plan.needs_restart or "stop_vm" in plan.stages or self.asks_to_be_down):
            found += pending_for_guest(self.spec, self.view.wanted, self.seen)
        if is_as_it_stays and not self.seen.has_guest:
            found += pending_for_disks(self.spec, self.view.wanted, self.seen)
        return found

    def quota_uses(self) -> Iterator[quotas.Use]:
        plan, seen = self.plan, self.seen
        if self.spec.removes:
            return
        for name, disk in disk_templates(self.view.wanted, self.spec.namespace).items():
            if name in seen.disks and not seen.disks[name].main:
                yield from quotas.uses_of_disk(disk)
        starts = not seen.vmi or (plan.needs_restart and not plan.leaves_restart_pending)
        if plan.goal == "running" and starts:
            guest = dig(plan.desired or self.live, "spec.template.spec", {})
            yield from quotas.uses_of_guests(guest, 1, filter(None, [seen.vmi]))

    def result(self, error: str | None = None) -> StepResult:
        """The plan could only foresee whether a change needs a restart."""
        result = super().result(error)
        if self.memory.restart_is_pending is not None:
            result.needs_restart = self.memory.restart_is_pending
        if result.status == "unchanged" and self.memory.restarted_from:
            result.status, result.action = "changed", "update"
        return result

    async def write(self) -> None:
        if self.spec.removes:
            self.memory.going = [*map(only_marks, self.plan.must_be_gone)]
            await self._disks.remove(self.plan)
            return
        if self.plan.disk_deletions:
            await self._disks.replace(self.plan)
            await self.reread()
            await self.perform(BUILD)
            if self.plan.disk_deletions:
                raise TransientError("KubeVirt made a disk from its old template once more", 409)
        # A stored template that still clones the spare must stay until the disk has been made from it.
        cloning = [name for name in self.plan.spares if name in template_names(self.live)]
        for name in cloning:
            await spare_of(self, name).finish()
        if cloning:
            await self.reread()
            await self.perform(BUILD)
        for live, desired in self.plan.disk_updates:
            await self.update(api_of(live), live, desired)
        if self._vm.leaving:
            await self.watch.until_gone(VMS, self._vm.leaving)
        if self.live is None:
            self.memory.older_disks = frozenset(name for name, disk in self.seen.disks.items() if disk.main)
        if self.plan.desired:
            self.memory.unplugged |= unplugged_by(self.live, self.plan.desired)
            await self._vm.write_with_secret(self.plan.desired)
        for name in self.plan.spares:
            await spare_of(self, name).finish()
        await self.view.look()

    async def older_belongings(self) -> frozenset[str | None]:
        await self.reread()
        await self.view.look()
        return frozenset(map(uid_of, self._older_disks))

    async def release_older_belongings(self) -> None:
        await self._disks.release(self._older_disks)

    @property
    def _older_disks(self) -> list[Object]:
        disks = [disk for name, disk in self.seen.disks.items() if name in self.memory.older_disks]
        return [part for disk in disks for part in (disk.volume, disk.claim) if part]

    async def finish_restore(self) -> None:
        if "finish_restore" in self.plan.stages:
            await self._rollback.finish_interrupted()
            await self.perform(BUILD)

    async def wait_for_disks(self) -> None:
        attempts: dict[str, Attempts] = {}

        async def check() -> Verdict:
            await self.view.look()
            claims = unfilled_claims(self.seen.disks, self.plan.desired)
            attempts.update({name: attempts.get(name, Attempts()).after(disk) for name, disk in claims.items()})
            return claims_verdict(claims, attempts)

        if "wait_for_disks" in self.plan.stages:
            await self.view.wait(check)
            # The VM may have changed meanwhile, and the next write is guarded by its version.
            await self.perform(BUILD)

    async def take_snapshot(self) -> None:
        if "take_snapshot" in self.plan.stages:
            await self._rollback.take_snapshot()
            await self.reread()
            await self.perform(BUILD)

    async def start_vm(self) -> None:
        if "start_vm" in self.plan.stages:
            await self._power.start()

    async def stop_vm(self) -> None:
        if "stop_vm" in self.plan.stages:
            await self._power.stop()

    async def restart_vm(self) -> None:
        if "restart_vm" in self.plan.stages:
            await self._power.restart(is_asked_for=self.plan.call == "restart" and not self.memory.was_down)

    async def wait_for_vm(self) -> None:
        if self.spec.removes:
            return
        goal, templated = self.plan.goal, list(disk_templates(self.view.wanted, self.spec.namespace))

        async def check() -> Verdict:
            if goal == "running":
                await self.view.look()
                await self.view.ask_guest()
            verdict = await self.view.judge(lambda seen: vm_verdict(seen, goal, self.spec.level, self.spec.interface))
            if verdict.state == "failed":
                return verdict
            if verdict.state == "waiting" and goal == "running" and self.seen.vmi:
                verdict = await unmountable(self.session, [self.seen.vmi]) or verdict
            # The disks name the cause of a VM that does not start. One that is to stop does not need them.
            if templated if verdict.ready else goal == "running":
                verdict = await self.view.with_disks(verdict)
            return verdict if not verdict.ready or (own := template_disks_verdict(self.seen, templated)).ready else own

        async with self._rollback.if_it_fails(), self._vm.inside.waiting():
            verdict = await self.view.wait(check)
        self.verdict = READY if verdict.remedy else verdict  # `pending` tells of that.
        self.memory.restart_is_pending = self.seen.restart_is_required

    async def wait_for_deletion(self) -> None:
        if not self.spec.removes:
            return
        if self._vm.leaving:
            await self.watch.until_gone(VMS, self._vm.leaving, None if self._disks.orphans else VMIS)
        await self._disks.wait_until_gone(self.memory.going or self.plan.must_be_gone)
