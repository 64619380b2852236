"""`kubevirt_rs`: a replica set of VMIs."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import Any, ClassVar

from vmflow.core.census import Found, Search
from vmflow.core.errors import NotReady, PlatformError
from vmflow.core.resource import Kept
from vmflow.core.result import StepResult
from vmflow.core.target import Target
from vmflow.core.waiting import Verdict
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.dry_runs import under_another_name
from vmflow.kube.api.gaps import Gap, holds_zero
from vmflow.kube.api.merge import merge_patch
from vmflow.kube.api.objects import (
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
from vmflow.kube.census import listed
from vmflow.kube.effects.writes import Create, Delete, Update, Write
from vmflow.kube.kinds.disk.mounts import claims_verdict, mounted_disks, unfilled_claims
from vmflow.kube.kinds.disk.status import Attempts, SeenDisk
from vmflow.kube.kinds.guest.export import guests_by_owner
from vmflow.kube.kinds.guest.resource import GuestOwner
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.guest.status import addresses_of
from vmflow.kube.kinds.replicaset.export import found_set, set_options
from vmflow.kube.kinds.replicaset.plan import ReplicaSetPlan, lacking_for_guests, plan_replica_set
from vmflow.kube.kinds.replicaset.spec import KubevirtRsSpec
from vmflow.kube.kinds.replicaset.status import batch_verdict, guests_verdict, next_batch, without_address
from vmflow.kube.kinds.workload.status import Fleet, fleet_verdict, wanted_count
from vmflow.kube.kinds.workload.view import FleetView
from vmflow.kube.needs import Needs
from vmflow.kube.resource import IDENTITY_OUTPUTS, could_not_create, identity_outputs


class ReplicaSet(GuestOwner[KubevirtRsSpec]):
    kind = "kubevirt_rs"
    spec_type = KubevirtRsSpec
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
    _zeros_are_known = False
    _leaving: Object | None = None
    """A set of this name that is being deleted."""

    @classmethod
    def target(cls, spec: KubevirtRsSpec) -> Target:
        return Target(VMI_SETS.kind.lower(), spec.namespace, spec.name)

    @classmethod
    def for_destroy(cls, spec: KubevirtRsSpec, unknown: Collection[str] = ()) -> KubevirtRsSpec | Kept:
        if could_not_create(lacking_for_guests(spec, cls.build(spec, None)[0]), unknown):
            return Kept("left alone: this step only adjusts a replica set that was made elsewhere")
        return spec.model_copy(update={"state": "absent", "wait": True})

    @classmethod
    async def find(cls, session: Cluster, search: Search) -> list[Found]:
        sets = await listed(session, VMI_SETS, search, must_answer=not search.only_marked)
        guests = await guests_by_owner(session, search) if sets else {}
        return [found_set(cls.kind, each, guests.get(uid_of(each), [])) for each in sets]

    @classmethod
    async def exported(cls, session: Cluster, found: Found) -> dict[str, Any]:
        return set_options(found.record)

    def as_found(self) -> Found | None:
        guests = self.session.store(VMIS, self.spec.namespace).owned_by(uid_of(self.live))
        return found_set(self.kind, self.live, guests) if self.live else None

    @classmethod
    def add_needs(cls, spec: KubevirtRsSpec, needs: Needs) -> None:
        super().add_needs(spec, needs)
        if spec.allow_restart and not spec.removes:
            needs.allow("apply", VMIS, spec.namespace, "delete")

    @classmethod
    def own_fields(cls, spec: KubevirtRsSpec) -> Object:
        fields: Object = {}
        put(fields, "replicas", spec.replicas)
        put(fields, "selector", spec.selector and spec.selector.model_dump(exclude_none=True))
        return fields

    async def observe(self) -> None:
        await self.begin_observing()
        found = await self.session.cached(VMI_SETS, self.spec.namespace, self.spec.name)
        self.live, self._leaving = (None, found) if is_terminating(found) else (found, None)
        self.fleet = await FleetView(self.session, VMI_SETS, self.live).look() if self.live else Fleet(None)
        self.live = self.fleet.owner
        await self.observe_secret_and_disks()

    def decide(self) -> ReplicaSetPlan:
        if not self.spec.removes:
            wanted = self.rewrites.as_stored(self.build(self.spec, self.live)[0], self.live)
            return plan_replica_set(self.spec, wanted, self.fleet, secret_is_missing=self.secret_is_missing)
        waits = ["wait_for_deletion"] if self.spec.wait and (self.live or self._leaving) else []
        return ReplicaSetPlan(action="delete", stages=["apply", *waits]) if self.live else ReplicaSetPlan(stages=waits)

    def rehearsed_writes(self) -> Iterator[tuple[Api, Create | Update]]:
        if "apply" in self.plan.stages and self.plan.target:
            yield VMI_SETS, self.storing(self.plan.target)

    async def dry_run(self, api: Api, write: Create | Update) -> list[Gap] | None:
        """A set has no webhook that drops zero values: its controller does that later. A VM's webhook shows which."""
        gaps = await super().dry_run(api, write)
        target, sent = (
            (write.manifest,) * 2
            if isinstance(write, Create)
            else (write.target, merge_patch(write.live, write.target))
        )
        if gaps is None or not holds_zero(dig(sent, "spec.template")):
            return gaps
        metadata = {"name": self.spec.name, "namespace": self.spec.namespace}
        spec = {"runStrategy": "Halted", "template": target["spec"]["template"]}
        vm = under_another_name({"apiVersion": VMS.version, "kind": VMS.kind, "metadata": metadata, "spec": spec})
        with contextlib.suppress(PlatformError):
            if (dropped := await super().dry_run(VMS, Create(vm))) is not None:
                self._zeros_are_known = True
                return [*gaps, *(gap for gap in dropped if gap.is_zero)]
        return gaps

    def planned_writes(self) -> Iterator[Write]:
        if "apply" in self.plan.stages and self.plan.target:
            yield self.storing(self.plan.target)
        elif "apply" in self.plan.stages and self.live:
            yield Delete(self.live)
        if "roll" in self.plan.stages:
            yield from map(Delete, self.fleet.members[:1])

    def outputs(self) -> dict[str, Any]:
        outputs = identity_outputs(self.spec.name, self.spec.namespace, self.live, GUEST_RULES)
        if self.live:
            running = sorted((vmi for vmi in self.fleet.members if not is_terminating(vmi)), key=name_of)
            instances = {name_of(vmi): addresses_of(vmi, self.spec.interface) for vmi in running}
            outputs |= {
                "replicas": wanted_count(self.live),
                "ready_replicas": len(self.fleet.ready),
                "addresses": [address for addresses in instances.values() for address in addresses],
                "instances": instances,
            }
        return outputs

    def result(self, error: str | None = None) -> StepResult:
        result = super().result(error)
        if not (error or self.spec.removes) and (count := len(without_address(self.fleet, self.spec.interface))):
            result.notes.append(f"no address yet for {count} of its guests; wait_for: address waits for that")
        return result

    async def reread(self) -> None:
        await self.session.fresh(VMI_SETS, self.spec.namespace, self.spec.name)

    async def write(self) -> None:
        if self.plan.target:
            await self._wait_until_old_gone()
            if wanted_count(self.plan.target) > len(self.fleet.members):
                await self._wait_for_claims(self.plan.target)
            await self.write_with_secret(self.plan.target)
        elif self.live:
            # The set then stays until its VMIs are gone, so a run that is killed leaves the next something to wait on.
            await self.delete(VMI_SETS, Delete(self.live), propagationPolicy="Foreground")
            self.live, self._leaving = None, self.live

    async def roll(self) -> None:
        """KubeVirt never replaces VMIs after a template change. What is left to do shows in their labels."""
        while "roll" in self.plan.stages:
            await self._wait_for_claims(self.live)
            await self._wait_for(batch_verdict)
            batch = next_batch(self.fleet, self.spec.max_unavailable)
            if not batch:
                return
            self.report(f"replacing {', '.join(map(name_of, batch))}")
            for vmi in batch:
                await self.delete(VMIS, Delete(vmi))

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
                self._attempts[name] = self._attempts.get(name, Attempts()).after(disk)
            return claims_verdict(unfilled, self._attempts)

        if names and not (await check()).ready:
            self._fills_disks = True
            await self.wait(check, [(store, name) for store in (claims, volumes) for name in names])

    async def _wait_until_old_gone(self) -> None:
        if self._leaving:
            await self.wait_until_gone(VMI_SETS, self._leaving, VMIS)

    async def _wait_for(self, judge: Callable[[Fleet, int], Verdict]) -> None:
        if self.live is None:
            raise NotReady(f"{self.label} does not exist; apply it first")
        planned, view = wanted_count(self.live), FleetView(self.session, VMI_SETS, self.live)
        gives_count = dig(self.asked(self.live), "spec.replicas") is not None

        def judge_members(fleet: Fleet) -> Verdict:
            # Without a count of its own, the step leaves that to others, such as an autoscaler.
            verdict = judge(fleet, planned if gives_count or not fleet.owner else wanted_count(fleet.owner))
            return guests_verdict(fleet, self.spec, only_current=judge is batch_verdict) if verdict.ready else verdict

        async def check() -> Verdict:
            verdict = await view.verdict(judge_members)
            self.fleet = view.fleet
            if uid_of(view.fleet.owner):
                self.live = view.fleet.owner
            if verdict.state != "failed" and (undone := await self.undone()):
                return undone
            if verdict.state == "waiting" and planned and not (disks := await self.disks_verdict()).ready:
                return disks
            return verdict

        await self.wait(check, [*view.news, *self.disk_news()], lambda: [*view.suspects(), *self.disk_suspects()])

    async def undone(self) -> Verdict | None:
        """Where no dry run could tell which zero values the controller drops at first sight, they are noted now."""
        if self.created and self.live and not self._zeros_are_known:
            gaps = self.rewrites.unexplained(self.asked(self.live) or {}, self.live)
            if self.rewrites.learn(gap for gap in gaps if gap.is_zero):
                self.live = await self.update(VMI_SETS, self.live, self.live, guarded=False)
        return await super().undone()
