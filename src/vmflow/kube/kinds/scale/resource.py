"""`k8s_scale`: the number of replicas of any workload."""

import asyncio
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any, ClassVar

from vmflow.core.errors import InvalidInput, MissingDependency, PlatformError, Problem
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Kept
from vmflow.core.waiting import READY, Verdict
from vmflow.kube.api.cluster import Cluster, path_of
from vmflow.kube.api.discovery import KNOWN, is_known, scalable
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.diff.rules import FieldRules
from vmflow.kube.effects.consequences import scaling_can_have_effects
from vmflow.kube.effects.writes import Update
from vmflow.kube.kinds.guest.rules import GUEST_RULES
from vmflow.kube.kinds.scale.needs import add_scale_needs
from vmflow.kube.kinds.scale.plan import ScalePlan, Workload, plan_scale
from vmflow.kube.kinds.scale.spec import K8sScaleSpec
from vmflow.kube.kinds.workload.status import count_field, custom_verdict, fleet_verdict, wanted_count
from vmflow.kube.kinds.workload.view import FleetView
from vmflow.kube.needs import Lookup, Needs
from vmflow.kube.objects import JOBS, PODS, Api, Object, annotations_of, dig, name_of
from vmflow.kube.resource import IDENTITY_OUTPUTS, KubeResource, identity_outputs


class Scale(KubeResource[K8sScaleSpec]):
    kind = "k8s_scale"
    spec_type = K8sScaleSpec
    stages = ("apply", "wait_for_replicas")
    read_only_stages = frozenset({"wait_for_replicas"})
    example: ClassVar[dict[str, Any]] = {
        "kind": "VirtualMachineInstanceReplicaSet",
        "name": "example",
        "namespace": "vms",
        "replicas": 2,
    }
    output_names = IDENTITY_OUTPUTS | {"replicas", "ready_replicas", "results"}

    plan: ScalePlan
    _api: Api
    _workloads: dict[str, Workload]

    @classmethod
    def ref(cls, spec: K8sScaleSpec) -> Ref | None:
        return Ref(spec.kind.lower(), spec.namespace or "", spec.name) if spec.name else None

    @classmethod
    def describe(cls, spec: K8sScaleSpec) -> str:
        kind = KNOWN[spec.kind.lower()].kind if spec.kind.lower() in KNOWN else spec.kind
        return f"{kind} {cls.ref(spec) or f'{spec.namespace}/* with ' + ','.join(spec.label_selectors or [])}"

    @classmethod
    def uses(cls, spec: K8sScaleSpec) -> list[Use]:
        return [*super().uses(spec), *([Use(ref, "scale")] if (ref := cls.ref(spec)) else [])]

    @classmethod
    def scopes(cls, spec: K8sScaleSpec) -> list[Ref]:
        """It only visits."""
        return []

    @classmethod
    def for_destroy(cls, spec: K8sScaleSpec, unknown: Collection[str] = ()) -> Kept:
        return Kept("left alone: a scale step creates nothing")

    @classmethod
    def add_needs(cls, spec: K8sScaleSpec, needs: Needs) -> None:
        async def add(cluster: Cluster) -> None:
            add_scale_needs(await scalable(cluster, spec.kind, spec.api_version), spec.namespace or "", needs)

        needs.lookups.append(Lookup("kinds to scale", "correct the step's kind or api_version", add))

    @property
    def label(self) -> str:
        spec = self.spec
        return f"{self.kind} {self.ref(spec) or ','.join(spec.label_selectors or [])}"

    @property
    def held_by(self) -> str | None:
        is_parked = any(OFFICE_HOURS_MARK in annotations_of(workload.obj) for workload in self._workloads.values())
        return super().held_by or ("office hours have stopped it" if is_parked else None)

    @property
    def asks_to_be_down(self) -> bool:
        return self.spec.replicas == 0

    def identities(self) -> list[Hashable]:
        return [self.ref(self.spec) or (self.label, self.spec.kind.lower(), self.spec.namespace)]

    async def observe(self) -> None:
        spec = self.spec
        self._api = await scalable(self.session, spec.kind, spec.api_version)
        if self._api.namespaced and not spec.namespace:
            raise InvalidInput(Problem(f"is required for a {self._api.kind}", ("namespace",)))
        await self.begin_observing()
        self._workloads = {}
        for obj in await self._matches():
            try:
                self._workloads[name_of(obj)] = await self._measure(obj)
            except PlatformError as error:
                if not spec.continue_on_error:
                    raise
                self.notes.append(f"{name_of(obj)} was passed over: {error}")

    def decide(self) -> ScalePlan:
        return plan_scale(self.spec, list(self._workloads.values()))

    def observed(self) -> tuple[Api, Object] | None:
        return next(((self._api, each.obj) for each in self._workloads.values() if self.spec.name), None)

    @property
    def rules(self) -> FieldRules:
        return GUEST_RULES

    def planned_writes(self) -> list[Update]:
        return [Update(workload.obj, self._scaled(workload.obj)) for workload in self.plan.scale]

    def outputs(self) -> dict[str, Any]:
        results = [
            identity_outputs(name, self.spec.namespace, workload.obj, GUEST_RULES)
            | {"replicas": workload.replicas, "ready_replicas": workload.ready_replicas}
            for name, workload in self._workloads.items()
        ]
        if self.spec.name and results:
            return results[0]
        objects = [result.pop("object") for result in results]
        return {"results": results, "object": {"apiVersion": "v1", "kind": "List", "items": objects}}

    async def reread(self) -> None:
        if self.spec.name:
            await self.session.fresh(self._api, self.spec.namespace, self.spec.name)

    async def write(self) -> None:
        for workload in self.plan.scale:
            obj = await self._scale(workload.obj)
            self._workloads[name_of(obj)] = replace(workload, obj=obj, replicas=self.spec.replicas)

    async def wait_for_replicas(self) -> None:
        await _all_or_first_error([asyncio.create_task(self._wait_for(w.obj)) for w in self.plan.wait_for])

    async def _matches(self) -> list[Object]:
        spec = self.spec
        if spec.label_selectors:
            matches = await self.session.select(self._api, spec.namespace, ",".join(spec.label_selectors))
            return [obj for obj in matches if spec.name in (None, name_of(obj))]
        ref = self.ref(spec)
        assert ref is not None  # The spec has a name where it has no selectors.
        if obj := await self.session.cached(self._api, spec.namespace, ref.name):
            return [obj]
        raise MissingDependency(f"name: there is no {self._api.kind} {ref} to scale; check name and namespace", ref)

    async def _measure(self, obj: Object) -> Workload:
        if is_known(self._api):
            fleet = await FleetView(self.session, self._api, obj).look()
            obj = fleet.owner or obj
            return Workload(obj, wanted_count(obj), len(fleet.ready), fleet_verdict(fleet, self.spec.replicas))
        live = await self.session.fresh(self._api, self.spec.namespace, name_of(obj))
        scale = await self.session.read(path_of(self._api, obj, "scale")) or {}
        selector = dig(scale, "status.selector")
        pods = await self.session.select(PODS, self.spec.namespace, selector) if selector else []
        ready = dig(live, "status.readyReplicas", dig(scale, "status.replicas", 0))
        verdict = custom_verdict(live, scale, pods, self.spec.replicas)
        return Workload(live or obj, dig(scale, "spec.replicas", 0), ready, verdict)

    def _scaled(self, obj: Object) -> Object:
        return overlaid(obj, {"spec": {count_field(self._api.kind): self.spec.replicas}})

    async def _scale(self, obj: Object) -> Object:
        """With a precondition, or with guests or disks at stake, the write names the version that it was checked on."""
        has_precondition = self.spec.current_replicas is not None or self.spec.resource_version is not None
        only_if_unchanged = has_precondition or scaling_can_have_effects(obj)
        if self._api.kind != JOBS.kind:
            try:
                await self.scale(
                    self._api, obj, self.spec.replicas, only_if_unchanged=only_if_unchanged, exact=has_precondition
                )
            except PlatformError as error:
                # KubeVirt's stock roles cover its kinds, but not their /scale.
                if error.status != 403 or not is_known(self._api):
                    raise
            else:
                return await self.session.fresh(self._api, self.spec.namespace, name_of(obj)) or obj
        return await self.update(
            self._api, obj, self._scaled(obj), only_if_unchanged=only_if_unchanged, exact=has_precondition
        )

    async def _wait_for(self, obj: Object) -> None:
        name, wanted = name_of(obj), self.spec.replicas
        view = FleetView(self.session, self._api, obj) if is_known(self._api) else None

        async def check() -> Verdict:
            if view is None:
                self._workloads[name] = await self._measure(obj)
            else:
                verdict = await view.verdict(lambda fleet: fleet_verdict(fleet, wanted))
                self._workloads[name] = Workload(view.fleet.owner or obj, wanted, len(view.fleet.ready), verdict)
            verdict = self._workloads[name].verdict
            if verdict.ready:
                return READY
            return verdict if self.spec.name else replace(verdict, reason=f"{name}: {verdict.reason}")

        await (
            self.watch.until(check, view.triggers, view.related)
            if view
            else self.waiter.until(check, poll_seconds=self.spec.wait_sleep)
        )


async def _all_or_first_error(waits: list[asyncio.Task[None]]) -> None:
    try:
        await asyncio.gather(*waits)
    finally:
        for wait in waits:
            wait.cancel()
