"""`kubevirt_rs`: a replica set of VMIs."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from vmflow.core.errors import NotReady, PlatformError
from vmflow.core.listing import LiveObject, Search
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import BUILD, Kept, pending_in
from vmflow.core.result import Pending, StepResult
from vmflow.core.waiting import Verdict
from vmflow.kube import quotas
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.dry_runs import under_another_name
from vmflow.kube.diff.merge import merge_patch, overlaid
from vmflow.kube.diff.mismatches import Mismatch, holds_zero
from vmflow.kube.effects.writes import Create, Delete, Update, Write
from vmflow.kube.kinds.disk.mounts import claims_verdict, mounted_disks, unfilled_claims
from vmflow.kube.kinds.disk.status import FILL_TIMEOUT, Attempts, SeenDisk
from vmflow.kube.kinds.guest.export import guests_by_owner
from vmflow.kube.kinds.guest.owner import Built, GuestMemory, GuestOwner, add_guest_needs, build_owner, guest_uses
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.guest.status import addresses_of
from vmflow.kube.kinds.replicaset.export import found_set, set_options
from vmflow.kube.kinds.replicaset.plan import ReplicaSetPlan, lacking_for_guests, plan_replica_set
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec
from vmflow.kube.kinds.replicaset.status import batch_verdict, guests_verdict, next_batch, without_address
from vmflow.kube.kinds.workload.status import Fleet, fleet_verdict, wanted_count
from vmflow.kube.kinds.workload.view import FleetView
from vmflow.kube.listing import listed
from vmflow.kube.needs import Needs
from vmflow.kube.objects import (
    CLAIMS,
    DATA_VOLUMES,
    VMI_SETS,
    VMIS,
    VMS,
    Api,
    Object,
    dig,
    is_terminating,
    name_of,
    put,
    uid_of,
)
from vmflow.kube.resource import IDENTITY_OUTPUTS, KubeResource, could_not_create, identity_outputs


@dataclass(kw_only=True)
class SetMemory(GuestMemory):
    zeros_are_known: bool = False


class ReplicaSet(KubeResource[KubevirtRsSpec]):
    kind = "kubevirt_rs"
    spec_type = KubevirtRsSpec
    memory_type = SetMemory
    keeps_record = True
    power_fields = frozenset({"replicas", "VMIs on the old template"})
    stages = ("apply", "roll", "wait_for_replicas", "wait_for_deletion")
    read_only_stages = frozenset({"wait_for_replicas", "wait_for_deletion"})
    example: ClassVar[dict[str, Any]] = {
        "name": "example",
        "namespace": "vms",
        "replicas": 1,
        "memory": "128Mi",
        "labels": {"app": "example"},
        "selector": {"matchLabels": {"app": "example"}},
        "disks": [
            {
                "name": "root",
                "disk": {"bus": "virtio"},
                "volume": {"containerDisk": {"image": "kubevirt/cirros-container-disk-demo"}},
            }
        ],
    }
    output_names = IDENTITY_OUTPUTS | {"replicas", "ready_replicas", "addresses", "instances"}

    plan: ReplicaSetPlan
    fleet = Fleet(None)
    memory: SetMemory

    @cached_property
    def _set(self) -> GuestOwner:
        return GuestOwner(self, self.memory, self.build)

    @classmethod
    def ref(cls, spec: KubevirtRsSpec) -> Ref:
        return Ref(VMI_SETS.kind.lower(), spec.namespace, spec.name)

    @classmethod
    def uses(cls, spec: KubevirtRsSpec) -> list[Use]:
        return [*super().uses(spec), *guest_uses(cls.build(spec, None)[0], spec.namespace)]

    @classmethod
    def for_destroy(cls, spec: KubevirtRsSpec, unknown: Collection[str] = ()) -> KubevirtRsSpec | Kept:
        if could_not_create(lacking_for_guests(spec, cls.build(spec, None)[0]), unknown):
            return Kept("left alone: this step only adjusts a replica set that was made elsewhere")
        return spec.model_copy(update={"state": "absent", "wait": True})

    @classmethod
    async def find(cls, session: Cluster, search: Search) -> list[LiveObject]:
        sets = await listed(session, VMI_SETS, search, must_answer=search.must_see_all)
        guests = await guests_by_owner(session, search) if sets else {}
        return [found_set(cls.kind, each, guests.get(uid_of(each), [])) for each in sets]

    @classmethod
    async def exported(cls, session: Cluster, found: LiveObject) -> dict[str, Any]:
        return set_options(found.record)

    def as_found(self) -> LiveObject | None:
        guests = self.session.store(VMIS, self.spec.namespace).owned_by(uid_of(self._set.live))
        return found_set(self.kind, self._set.live, guests) if self._set.live else None

    @classmethod
    def add_needs(cls, spec: KubevirtRsSpec, needs: Needs) -> None:
        super().add_needs(spec, needs)
        add_guest_needs(spec, cls.build(spec, None), needs)
        if spec.allow_restart and not spec.removes:
            needs.allow("apply", VMIS, spec.namespace, "delete")

    @classmethod
    def build(cls, spec: KubevirtRsSpec, live: Object | None) -> Built:
        fields: Object = {}
        put(fields, "replicas", spec.replicas)
        put(fields, "selector", spec.selector and spec.selector.model_dump(exclude_none=True))
        return build_owner(spec, live, fields)

    @property
    def asks_to_be_down(self) -> bool:
        return bool(dig(self.said(), "spec.replicas") == 0)

    @property
    def default_timeout(self) -> float:
        return FILL_TIMEOUT if self.memory.fills_disks else super().default_timeout

    def observed(self) -> tuple[Api, Object] | None:
        return (VMI_SETS, self._set.live) if self._set.live else None

    def said(self) -> Object | None:
        return None if self.spec.removes else self.build(self.spec, None)[0]

    def asked(self, live: Object) -> Object | None:
        return None if self.spec.removes else self.build(self.spec, live)[0]

    async def observe(self) -> None:
        await self.begin_observing()
        await self._set.look()
        self.fleet = await FleetView(self.session, VMI_SETS, self._set.live).look() if self._set.live else Fleet(None)
        self._set.live = self.fleet.owner
        await self._set.observe_secret_and_disks()
        if not (self.spec.removes or self.asks_to_be_down):
            await self._set.inside.ask(self.fleet.members)

    def decide(self) -> ReplicaSetPlan:
        if not self.spec.removes:
            wanted = self._set.to_store(self.build(self.spec, self._set.live)[0])
            return plan_replica_set(
                self.spec, wanted, self.fleet, self._set.inside.answers, secret_is_missing=self._set.secret_is_missing
            )
        waits = ["wait_for_deletion"] if self.spec.wait and (self._set.live or self._set.leaving) else []
        return (
            ReplicaSetPlan(action="delete", stages=["apply", *waits])
            if self._set.live
            else ReplicaSetPlan(stages=waits)
        )

    def dry_run_writes(self) -> Iterator[tuple[Api, Create | Update]]:
        if "apply" in self.plan.stages and self.plan.desired:
            yield VMI_SETS, self._set.storing(self.plan.desired)

    async def dry_run(self, api: Api, write: Create | Update) -> list[Mismatch] | None:
        """A set has no webhook that drops zero values: its controller does that later. A VM's webhook shows which."""
        mismatches = await super().dry_run(api, write)
        desired, sent = (
            (write.manifest,) * 2
            if isinstance(write, Create)
            else (write.desired, merge_patch(write.live, write.desired))
        )
        if mismatches is None or not holds_zero(dig(sent, "spec.template")):
            return mismatches
        metadata = {"name": self.spec.name, "namespace": self.spec.namespace}
        spec = {"runStrategy": "Halted", "template": desired["spec"]["template"]}
        vm = under_another_name({"apiVersion": VMS.version, "kind": VMS.kind, "metadata": metadata, "spec": spec})
        with contextlib.suppress(PlatformError):
            if (dropped := await super().dry_run(VMS, Create(vm))) is not None:
                self.memory.zeros_are_known = True
                return [*mismatches, *(mismatch for mismatch in dropped if mismatch.is_zero)]
        return mismatches

    def planned_writes(self) -> Iterator[Write]:
        if self.plan.empties_first and (live := self._set.live):
            yield Update(live, _emptied(live))
            yield from (Delete(vmi, is_restart=True) for vmi in self.fleet.members[:1])
        if "apply" in self.plan.stages and self.plan.desired:
            yield self._set.storing(self.plan.desired)
        elif "apply" in self.plan.stages and self._set.live:
            yield Delete(self._set.live)
        if "roll" in self.plan.stages:
            yield from (Delete(vmi, is_restart=True) for vmi in self.fleet.members[:1])

    def outputs(self) -> dict[str, Any]:
        outputs = identity_outputs(self.spec.name, self.spec.namespace, self._set.live, GUEST_RULES)
        if self._set.live:
            running = sorted((vmi for vmi in self.fleet.members if not is_terminating(vmi)), key=name_of)
            instances = {name_of(vmi): addresses_of(vmi, self.spec.interface) for vmi in running}
            outputs |= {
                "replicas": wanted_count(self._set.live),
                "ready_replicas": len(self.fleet.ready),
                "addresses": [address for addresses in instances.values() for address in addresses],
                "instances": instances,
            }
        return outputs

    def pending(self) -> list[Pending]:
        is_as_it_stays = not self.spec.removes and (self._has_begun or self.reported_plan.action == "none")
        guests = guests_verdict(self.fleet, self.spec, self._set.inside.answers)
        return [*super().pending(), *(pending_in(guests) if is_as_it_stays else [])]

    def quota_uses(self) -> list[quotas.Use]:
        desired = self.plan.desired
        more = wanted_count(desired) - len(self.fleet.members) if desired else 0
        return quotas.uses_of_guests(dig(desired, "spec.template.spec", {}), more)

    def result(self, error: str | None = None) -> StepResult:
        result = super().result(error)
        if not (error or self.spec.removes) and (count := len(without_address(self.fleet, self.spec.interface))):
            result.notes.append(f"no address yet for {count} of its guests; wait_for: address waits for that")
        return result

    async def reread(self) -> None:
        await self.session.fresh(VMI_SETS, self.spec.namespace, self.spec.name)

    async def write(self) -> None:
        if self.plan.empties_first and (live := self._set.live):
            self._set.live = await self.update(VMI_SETS, live, _emptied(live))
            view = FleetView(self.session, VMI_SETS, self._set.live)
            await self.watch.until(lambda: view.verdict(lambda fleet: fleet_verdict(fleet, 0)), view.triggers)
            await self.reread()
            await self.perform(BUILD)
        if self.plan.desired:
            await self._wait_until_old_gone()
            if wanted_count(self.plan.desired) > len(self.fleet.members):
                await self._wait_for_claims(self.plan.desired)
            await self._set.write_with_secret(self.plan.desired)
        elif self._set.live:
            # The set then stays until its VMIs are gone, so a run that is killed leaves the next something to wait on.
            await self.delete(VMI_SETS, Delete(self._set.live), propagationPolicy="Foreground")
            self._set.was_deleted()

    async def roll(self) -> None:
        """KubeVirt never replaces VMIs after a template change. What is left to do shows in their labels."""
        while "roll" in self.plan.stages:
            await self._wait_for_claims(self._set.live)
            await self._wait_for(batch_verdict)
            batch = next_batch(self.fleet, self.spec, self._set.inside.answers)
            if not batch or self._set.live is None:
                return
            await self.busy.take(self._set.live, "a roll")
            self.report(f"replacing {', '.join(map(name_of, batch))}")
            for vmi in batch:
                await self.delete(VMIS, Delete(vmi, is_restart=True))

    async def wait_for_replicas(self) -> None:
        if not self.spec.removes:
            await self._wait_for(fleet_verdict)

    async def wait_for_deletion(self) -> None:
        if self.spec.removes:
            await self._wait_until_old_gone()

    async def _wait_for_claims(self, manifest: Object | None) -> None:
        names = mounted_disks(manifest)
        claims, volumes = (self.session.store(api, self.spec.namespace) for api in (CLAIMS, DATA_VOLUMES))

        async def check() -> Verdict:
            await volumes.sync_if_allowed(*names)
            await claims.sync_if_allowed(*names)
            unfilled = unfilled_claims(
                {name: SeenDisk(claims.get(name), volumes.get(name)) for name in names}, manifest
            )
            for name, disk in unfilled.items():
                self.memory.attempts[name] = self.memory.attempts.get(name, Attempts()).after(disk)
            return claims_verdict(unfilled, self.memory.attempts)

        if names and not (await check()).ready:
            self.memory.fills_disks = True
            await self.watch.until(check, [(store, name) for store in (claims, volumes) for name in names])

    async def _wait_until_old_gone(self) -> None:
        if self._set.leaving:
            await self.watch.until_gone(VMI_SETS, self._set.leaving, VMIS)

    async def _wait_for(self, judge: Callable[[Fleet, int], Verdict]) -> None:
        if self._set.live is None:
            raise NotReady(f"{self.label} does not exist; apply it first")
        planned, view = wanted_count(self._set.live), FleetView(self.session, VMI_SETS, self._set.live)
        inside = self._set.inside
        gives_count = dig(self.asked(self._set.live), "spec.replicas") is not None

        def judge_members(fleet: Fleet) -> Verdict:
            # Without a count of its own, the step leaves that to others, such as an autoscaler.
            verdict = judge(fleet, planned if gives_count or not fleet.owner else wanted_count(fleet.owner))
            guests = guests_verdict(fleet, self.spec, inside.answers, only_current=judge is batch_verdict)
            return guests if verdict.ready else verdict

        async def check() -> Verdict:
            await inside.ask((await view.look()).members)
            verdict = await view.verdict(judge_members)
            self.fleet = view.fleet
            if uid_of(view.fleet.owner):
                self._set.live = view.fleet.owner
            if verdict.state != "failed" and (undone := await self.undone()):
                return undone
            if verdict.state == "waiting" and planned and not (disks := await self._set.disks_verdict()).ready:
                return disks
            return verdict

        triggers = [*view.triggers, *self._set.disk_triggers()]
        async with inside.waiting():
            await self.watch.until(check, triggers, lambda: [*view.related(), *self._set.related_disks()])

    async def undone(self) -> Verdict | None:
        """Where no dry run could tell which zero values the controller drops at first sight, they are noted now."""
        if self.memory.created and self._set.live and not self.memory.zeros_are_known:
            mismatches = self.admission.rewrites.unexplained(self.asked(self._set.live) or {}, self._set.live)
            if self.admission.rewrites.learn(mismatch for mismatch in mismatches if mismatch.is_zero):
                self._set.live = await self.update(VMI_SETS, self._set.live, self._set.live, only_if_unchanged=False)
        return await super().undone()


def _emptied(live: Object) -> Object:
    return overlaid(live, {"spec": {"replicas": 0}})
