"""`kubevirt_vm`: a VirtualMachine, its power, and the disks of its templates."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, ClassVar

from vmflow.core.census import Found, Search
from vmflow.core.errors import NotReady, PlatformError, TransientError, WaitTimeout
from vmflow.core.resource import BUILD, Kept
from vmflow.core.result import StepResult
from vmflow.core.secrets import scrub
from vmflow.core.target import Target, Use
from vmflow.core.waiting import Verdict
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.merge import merge_patch, overlaid
from vmflow.kube.api.objects import (
    DATA_VOLUMES,
    VM_CALLS,
    VMIS,
    VMS,
    Api,
    Object,
    dig,
    has_ended,
    is_terminating,
    is_up,
    name_of,
    put,
    uid_of,
)
from vmflow.kube.census import listed
from vmflow.kube.effects.writes import Create, Delete, PowerCall, Update, Write
from vmflow.kube.kinds.disk.manifest import api_of, source_of, source_uses
from vmflow.kube.kinds.disk.mounts import claims_verdict, unfilled_claims
from vmflow.kube.kinds.disk.rehearsal import rehearse_replacement
from vmflow.kube.kinds.disk.status import FILL_TIMEOUT, Attempts
from vmflow.kube.kinds.guest.export import guests_by_owner
from vmflow.kube.kinds.guest.manifest import without_unplugged_interfaces
from vmflow.kube.kinds.guest.prerequisites import unmountable
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.guest.status import addresses_of
from vmflow.kube.kinds.vm.disk_writes import release_disks, store_templates
from vmflow.kube.kinds.vm.disks import belongs_to, disk_templates, template_disks_verdict
from vmflow.kube.kinds.vm.export import found_vm, vm_options
from vmflow.kube.kinds.vm.guarding import GuardedVm
from vmflow.kube.kinds.vm.live_changes import unplugged_by
from vmflow.kube.kinds.vm.needs import add_vm_needs
from vmflow.kube.kinds.vm.plan import (
    VmPlan,
    can_create,
    check_preconditions,
    plan_vm,
    plan_vm_removal,
    vm_target,
    without,
)
from vmflow.kube.kinds.vm.power import Call
from vmflow.kube.kinds.vm.spec import DeleteOptions, KubevirtVmSpec
from vmflow.kube.kinds.vm.status import SeenVm, edit_verdict, in_effect_verdict, start_verdict, vm_verdict
from vmflow.kube.needs import Needs
from vmflow.kube.resource import IDENTITY_OUTPUTS, identity_outputs

RESTART_PENDING = "the running guest takes the change only when it restarts; allow_restart restarts it"


class VirtualMachine(GuardedVm):
    kind = "kubevirt_vm"
    spec_type = KubevirtVmSpec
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
    _restart_is_pending: bool | None = None
    """KubeVirt's own word, once a wait has heard it."""
    _inherited_disks: frozenset[str] = frozenset()
    """The disks that were there before this run created the VM."""
    _waits_for_filling = False

    @classmethod
    def target(cls, spec: KubevirtVmSpec) -> Target:
        return vm_target(spec)

    @classmethod
    def uses(cls, spec: KubevirtVmSpec) -> list[Use]:
        templates = disk_templates(cls.build(spec, None)[0], spec.namespace).values()
        return [*super().uses(spec), *(use for template in templates for use in source_uses(source_of(template)))]

    @classmethod
    def for_destroy(cls, spec: KubevirtVmSpec, unknown: Collection[str] = ()) -> KubevirtVmSpec | Kept:
        if not can_create(cls.build(spec, None)[0]):
            return Kept("left alone: this step only adjusts a VM that was made elsewhere")
        return spec.model_copy(update={"state": "absent", "wait": True})

    @classmethod
    async def find(cls, session: Cluster, search: Search) -> list[Found]:
        vms = await listed(session, VMS, search, must_answer=not search.only_marked)
        guests = await guests_by_owner(session, search) if vms else {}
        return [found_vm(cls.kind, vm, guests.get(uid_of(vm), [])) for vm in vms]

    @classmethod
    async def exported(cls, session: Cluster, found: Found) -> dict[str, Any]:
        volumes = session.store(DATA_VOLUMES, found.targets[0].scope)
        if dig(found.record, "spec.dataVolumeTemplates"):
            await volumes.sync_if_allowed()
        return vm_options(found.record, volumes.objects)

    def as_found(self) -> Found | None:
        return found_vm(self.kind, self.live, [self.seen.vmi] if self.seen.vmi else []) if self.live else None

    @classmethod
    def add_needs(cls, spec: KubevirtVmSpec, needs: Needs) -> None:
        super().add_needs(spec, needs)
        add_vm_needs(spec, cls.build(spec, None)[0], needs)

    @classmethod
    def build(cls, spec: KubevirtVmSpec, live: Object | None) -> tuple[Object, Object | None]:
        fields: Object = {}
        put(fields, "metadata.labels", spec.labels)
        put(fields, "metadata.annotations", spec.annotations)
        put(fields, "spec.template.metadata.annotations", spec.annotations)
        put(fields, "spec.template.spec", spec.spec)
        put(fields, "spec.dataVolumeTemplates", spec.data_volume_templates)
        for option, matcher in (("instancetype", spec.instancetype), ("preference", spec.preference)):
            if (name := dig(matcher, "name")) and name != dig(live, f"spec.{option}.name", name):
                # KubeVirt pins the old one in this field, and refuses a new name beside it.
                matcher = {"revisionName": None, **(matcher or {})}
            if matcher is not None:
                fields.setdefault("spec", {})[option] = matcher or None
        definition = overlaid(spec.written_definition, fields)
        manifest, secret = super().build(spec.model_copy(update={"resource_definition": definition}), live)
        return without_unplugged_interfaces(manifest, live), secret

    @property
    def default_timeout(self) -> float:
        return FILL_TIMEOUT if self._waits_for_filling else 300

    @property
    def is_down(self) -> bool:
        return self.plan.goal == "running" and not (self.seen.vmi and is_up(self.seen.vmi))

    async def observe(self) -> None:
        await self.begin_observing()
        found = await self.session.cached(VMS, self.spec.namespace, self.spec.name)
        self.live, self._leaving = (None, found) if is_terminating(found) else (found, None)
        self._wanted = self.build(self.spec, self.live)[0]
        await self._look()
        await self.observe_secret_and_disks()
        if not self.spec.removes:
            await self._observe_instance_types()
            disks = self.seen.disks.items()
            templated = disk_templates(self._wanted, self.spec.namespace)
            self._waits_for_filling |= any(
                not disk.is_filled for name, disk in disks if disk.source or name in templated
            )

    def decide(self) -> VmPlan:
        if self.spec.removes:
            if self.live and not self.wrote:
                check_preconditions(self.spec, self.live)
            return plan_vm_removal(self.spec, self._wanted, self.seen, self.gate.mandate)
        wanted = self.rewrites.as_stored(self._wanted, self.live)
        plan = plan_vm(self.spec, wanted, self.seen, secret_is_missing=self.secret_is_missing)
        self._waits_for_filling |= bool(plan.disk_deletions)
        return plan

    @property
    def may_quote_values(self) -> bool:
        return not self.spec.hidden_fields

    def rehearsed_writes(self) -> Iterator[tuple[Api, Create | Update]]:
        if "apply" in self.plan.stages and self.plan.target:
            yield VMS, self.storing(self.plan.target)
            yield from ((api_of(live), Update(live, target)) for live, target in self.plan.disk_updates)

    def planned_writes(self) -> Iterator[Write]:
        plan = self.plan
        if self.spec.removes:
            yield from [self._deletion(self.live)] if self.live else []
            yield from (replace(each, on_behalf_of=uid_of(self.seen.vm)) for each in self._loose_disks)
            return
        yield from self._replacements
        if "apply" in plan.stages and plan.target:
            yield self.storing(plan.target)
        for action in ("stop", "restart"):
            if self.live and f"{action}_vm" in plan.stages:
                yield PowerCall(self.live, action)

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
        return outputs | ({"snapshot": self.way_back} if self.way_back else {})

    def result(self, error: str | None = None) -> StepResult:
        """The plan could only foresee whether a change needs a restart."""
        result = super().result(error)
        plan = self.reported_plan
        is_pending = isinstance(plan, VmPlan) and plan.leaves_restart_pending
        if self._restart_is_pending is not None:
            result.needs_restart = is_pending = self._restart_is_pending
        if is_pending:
            why = self.seen.why_restart if self._has_begun or plan.action == "none" else None
            result.notes.append(scrub(RESTART_PENDING + (f" ({why})" if why else "")))
        if result.status == "unchanged" and self._restarted_from:
            result.status, result.action = "changed", "update"
        return result

    async def write(self) -> None:
        if self.spec.removes:
            await self._remove()
            return
        if self.plan.disk_deletions:
            await self._replace_disks()
        for live, target in self.plan.disk_updates:
            await self.update(api_of(live), live, target)
        if self._leaving:
            await self.wait_until_gone(VMS, self._leaving)
        if self.live is None:
            self._inherited_disks = frozenset(name for name, disk in self.seen.disks.items() if disk.main)
        if self.plan.target:
            self._unplugged |= unplugged_by(self.live, self.plan.target)
            await self.write_with_secret(self.plan.target)
        await self._look()

    async def older_belongings(self) -> frozenset[str | None]:
        await self.reread()
        await self._look()
        return frozenset(map(uid_of, self._older_disks))

    async def release_older_belongings(self) -> None:
        await release_disks(self, self._older_disks)

    @property
    def _older_disks(self) -> list[Object]:
        disks = [disk for name, disk in self.seen.disks.items() if name in self._inherited_disks]
        return [part for disk in disks for part in (disk.volume, disk.claim) if part]

    async def wait_for_disks(self) -> None:
        attempts: dict[str, Attempts] = {}

        async def check() -> Verdict:
            await self._look()
            claims = unfilled_claims(self.seen.disks, self.plan.target)
            attempts.update({name: attempts.get(name, Attempts()).after(disk) for name, disk in claims.items()})
            return claims_verdict(claims, attempts)

        if "wait_for_disks" in self.plan.stages:
            await self._wait(check)
            # The VM may have changed meanwhile, and the next write is guarded by its version.
            await self.perform(BUILD)

    async def start_vm(self) -> None:
        if "start_vm" in self.plan.stages:
            await self._wait_for(start_verdict)
            if not self.seen.has_guest and (self.seen.strategy == "Halted" or not self.seen.start_is_coming):
                await self._call("start", {})

    async def stop_vm(self) -> None:
        if "stop_vm" in self.plan.stages:
            grace = self.spec.grace_period_seconds
            await self._call("stop", {} if grace is None else {"gracePeriod": grace})

    async def restart_vm(self) -> None:
        if "restart_vm" not in self.plan.stages:
            return
        is_asked_for = self.plan.call == "restart"
        async with self._with_way_back():
            await self._wait_for(edit_verdict)
            is_needed = is_asked_for or self.seen.restart_is_required or await self._live_change_is_stuck()
        vmi = self.seen.vmi
        if vmi is None or self._restarted_from not in (None, uid_of(vmi)):
            return
        if not is_needed or self.seen.queue[:1] == ["Stop"]:
            return
        await self._secure_way_back()
        # Noted before the request, so that an attempt after a lost reply knows the new guest from the old.
        self._restarted_from = uid_of(vmi)
        if self.seen.strategy == "Once":
            # KubeVirt refuses to restart such a VM, but starts a guest whenever it has none.
            await self.delete(VMIS, Delete(vmi))
        elif not is_terminating(vmi):
            await self._call("restart", {"gracePeriodSeconds": 0} if self.spec.grace_period_seconds == 0 else {})

    async def _live_change_is_stuck(self) -> bool:
        """Give KubeVirt `fail_after` to begin what it has promised to do without a restart."""
        if self.spec.wait:
            try:
                await self._wait_for(in_effect_verdict)
            except NotReady as error:
                if not (self.seen.lacks_its_size and not isinstance(error, WaitTimeout) and not await self.undone()):
                    raise
                return True
        return self.seen.restart_is_required

    async def wait_for_vm(self) -> None:
        if self.spec.removes:
            return
        goal, templated = self.plan.goal, list(disk_templates(self._wanted, self.spec.namespace))

        async def check() -> Verdict:
            verdict = await self._judge(lambda seen: vm_verdict(seen, goal, self.spec.level, self.spec.interface))
            if verdict.state == "failed":
                return verdict
            if verdict.state == "waiting" and goal == "running" and self.seen.vmi:
                verdict = await unmountable(self.session, [self.seen.vmi]) or verdict
            # The disks name the cause of a VM that does not start. One that is to stop does not need them.
            if templated if verdict.ready else goal == "running":
                verdict = await self._with_disks(verdict)
            return verdict if not verdict.ready or (own := template_disks_verdict(self.seen, templated)).ready else own

        async with self._with_way_back():
            self.verdict = await self._wait(check)
        self._restart_is_pending = self.seen.restart_is_required

    async def wait_for_deletion(self) -> None:
        if not self.spec.removes:
            return
        if self._leaving:
            orphans = self._delete_options.propagationPolicy == "Orphan"
            await self.wait_until_gone(VMS, self._leaving, None if orphans else VMIS)
        await self._wait_until_disks_gone()

    @property
    def _delete_options(self) -> DeleteOptions:
        return self.spec.delete_options or DeleteOptions()

    def _deletion(self, vm: Object) -> Delete:
        orphans = self._delete_options.propagationPolicy == "Orphan"
        return Delete(vm, orphans=orphans, sparing=frozenset(map(uid_of, self.plan.kept)))

    @property
    def _loose_disks(self) -> list[Delete]:
        """A disk that an earlier VM left behind may have no owner to take it along."""
        return [each for each in self.plan.disk_deletions if not belongs_to(each.live, self.live)]

    async def _remove(self) -> None:
        await release_disks(self, self.plan.kept)
        loose = self._loose_disks
        if self.live:
            options = self._delete_options.model_dump(exclude={"preconditions"}, exclude_none=True)
            await self.delete(VMS, self._deletion(self.live), **options)
            self.live, self._leaving = None, self.live
        for deletion in loose:
            await self.delete(api_of(deletion.live), replace(deletion, on_behalf_of=uid_of(self._leaving)))

    async def _replace_disks(self) -> None:
        """KubeVirt makes a missing disk from its template, so that is stored first, and the rest planned afresh."""
        for deletion in self.plan.disk_deletions:
            await rehearse_replacement(self.session, deletion, [])
        if self.live and self.plan.target:
            await self.session.rehearse_patch(VMS, self.live, merge_patch(self.live, self.plan.target))
        # KubeVirt refuses a template that no volume mounts, so those that come or go wait for the rest.
        edited = {name_of(each): each for each in dig(self.plan.target, "spec.dataVolumeTemplates", [])}
        stored = dig(self.live, "spec.dataVolumeTemplates", [])
        await store_templates(self, [edited.get(name_of(each), each) for each in stored] or None)
        for deletion in self._replacements:
            await self.delete(api_of(deletion.live), deletion)
        await self._wait_until_disks_gone()
        await self.reread()
        await self.perform(BUILD)
        if self.plan.disk_deletions:
            raise TransientError("KubeVirt made a disk from its old template once more", 409)

    @property
    def _replacements(self) -> list[Delete]:
        return [replace(each, on_behalf_of=uid_of(self.live)) for each in self.plan.disk_deletions]

    async def _wait_until_disks_gone(self) -> None:
        for disk in self.plan.must_be_gone:
            await self.wait_until_gone(api_of(disk), disk)

    async def _call(self, action: Call, options: Object) -> None:
        if self.live is None:
            raise NotReady(f"{self.label} does not exist; apply it first")
        try:
            await self.call(PowerCall(self.live, action), options)
        except TransientError as error:
            # A 409 may mean "already there" or "not like this": only a fresh look tells.
            if error.status == 409:
                await self.reread()
                await self._look()
            if error.status != 409 or not self._is_under_way(action):
                self._outcome_unknown = True
                raise
        except PlatformError as error:
            if error.status != 404 or await self.session.fresh(VMS, self.spec.namespace, self.spec.name) is None:
                raise
            raise PlatformError(f"the cluster does not serve {VM_CALLS.version}; is virt-api running?") from None
        await self.session.fresh(VMS, self.spec.namespace, self.spec.name)
        await self._look()

    def _is_under_way(self, action: Call) -> bool:
        seen = self.seen
        if action == "stop":
            return seen.strategy == "Halted" or not (seen.has_guest or seen.start_is_coming)
        return action == "start" and (seen.strategy == "Always" or seen.start_is_coming or seen.has_guest)
