"""`k8s`: one object of any kind."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, ClassVar

from vmflow.core.errors import InvalidInput, MissingDependency, NotReady, PlatformError, Problem
from vmflow.core.listing import LiveObject, Search
from vmflow.core.parts import DocumentReader, Part
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import Kept
from vmflow.core.selectors import LabelSelector
from vmflow.core.waiting import READY, Verdict, failed, waiting
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.discovery import reports_status, served, served_anywhere
from vmflow.kube.api.dry_runs import under_another_name
from vmflow.kube.api.store import EVERYTHING
from vmflow.kube.causes.choosing import REPEATEDLY, Related
from vmflow.kube.diff.rules import FieldRules
from vmflow.kube.effects.cascade import is_snapshot, takes_a_lot_along
from vmflow.kube.effects.dependents import MOUNTERS, OWNABLE, PARTS
from vmflow.kube.effects.writes import Create, Delete, Update, Write
from vmflow.kube.kinds.k8s.export import (
    find_objects,
    found_object,
    object_options,
    service_addresses,
    without_assigned_ports,
)
from vmflow.kube.kinds.k8s.parts import parts_of
from vmflow.kube.kinds.k8s.plan import ObjectPlan, plan_object, plan_removal, plan_replacement
from vmflow.kube.kinds.k8s.spec import K8sSpec
from vmflow.kube.kinds.k8s.status import object_verdict, pods_verdict
from vmflow.kube.needs import Lookup, Needs
from vmflow.kube.objects import (
    DEFINITIONS,
    NAMESPACES,
    PODS,
    SERVICES,
    SNAPSHOT_CONTENTS,
    Api,
    Object,
    dig,
    is_terminating,
    name_of,
    namespace_of,
    uid_of,
)
from vmflow.kube.ownership import namespace_ref, ref_for
from vmflow.kube.references import uses_in
from vmflow.kube.resource import IDENTITY_OUTPUTS, KubeResource, identity_outputs

_WORKLOAD_GROUPS = ("apps", "batch", "pool.kubevirt.io")
_IMMUTABLE = re.compile(r"immutable|may not change|updates to \w+ spec .* are forbidden|cannot change roleRef")
_SECONDS_FOR_A_FIRST_STATUS = 5
_SECONDS_BETWEEN_LOOKS = 0.1


class AnyObject(KubeResource[K8sSpec]):
    kind = "k8s"
    spec_type = K8sSpec
    keeps_record = True
    power_fields = frozenset({"spec.replicas"})
    stages = ("apply", "wait_for_object", "wait_for_deletion")
    read_only_stages = frozenset({"wait_for_object", "wait_for_deletion"})
    example: ClassVar[dict[str, Any]] = {
        "definition": {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "example", "namespace": "vms"},
            "data": {"greeting": "hello"},
        }
    }
    output_names = IDENTITY_OUTPUTS | {"addresses"}

    plan: ObjectPlan
    live: Object | None = None
    _leaving: Object | None = None
    _api: Api

    @classmethod
    def parts(cls, options: dict[str, Any], read: DocumentReader) -> list[Part] | None:
        return parts_of(options, read)

    @classmethod
    def ref(cls, spec: K8sSpec) -> Ref:
        return ref_for(spec.kind or "", spec.namespace or "", spec.name or "", spec.api_version)

    @classmethod
    def describe(cls, spec: K8sSpec) -> str:
        return f"{spec.kind} {cls.ref(spec)}"

    @classmethod
    def uses(cls, spec: K8sSpec) -> list[Use]:
        named = uses_in(dig(spec.manifest(), "spec", {}), spec.namespace or "")
        return [
            *super().uses(spec),
            Use(_definition_of(spec.api_version.rpartition("/")[0], spec.kind), "need"),
            *named,
        ]

    @classmethod
    def provides(cls, spec: K8sSpec) -> list[Ref]:
        group, kind = (dig(spec.resource_definition, f"spec.{path}") for path in ("group", "names.kind"))
        return [_definition_of(group, kind)] if spec.kind == DEFINITIONS.kind and group and kind else []

    @classmethod
    def scopes(cls, spec: K8sSpec) -> list[Ref]:
        return [cls.ref(spec)] if cls.ref(spec) == namespace_ref(spec.name or "") else super().scopes(spec)

    @classmethod
    def for_destroy(cls, spec: K8sSpec, unknown: Collection[str] = ()) -> K8sSpec | Kept:
        if (takes_a_lot_along(spec.kind or "") or is_snapshot(spec.kind or "")) and not spec.allow_data_loss:
            return Kept(f"the {cls.describe(spec)} is kept if it exists; destroying it takes --allow-data-loss")
        if spec.state == "patched":
            return Kept("left alone: this step only patches an object that was made elsewhere")
        return spec.model_copy(update={"state": "absent", "wait": True})

    @classmethod
    def removal(cls, found: LiveObject, *, allow_data_loss: bool) -> K8sSpec | Kept:
        return cls.for_destroy(K8sSpec.parse({**found.address, "allow_data_loss": allow_data_loss}))

    @classmethod
    async def find(cls, session: Cluster, search: Search) -> list[LiveObject]:
        return await find_objects(session, search)

    @classmethod
    async def exported(cls, session: Cluster, found: LiveObject) -> dict[str, Any]:
        obj = found.record
        if (obj["apiVersion"], obj["kind"]) == (SERVICES.version, SERVICES.kind) and dig(
            obj, "spec.type"
        ) != "ClusterIP":
            obj = without_assigned_ports(obj, await session.read(SERVICES.path(namespace_of(obj), name_of(obj))))
        return object_options(obj)

    @classmethod
    def add_needs(cls, spec: K8sSpec, needs: Needs) -> None:
        async def add(cluster: Cluster) -> None:
            # A kind that the cluster lacks may be one that the file defines.
            if api := await served(cluster, spec.api_version, spec.kind or ""):
                namespace = (spec.namespace or "") if api.namespaced else ""
                needs.use(api, namespace)
                needs.allow(
                    "apply",
                    api,
                    namespace,
                    *(["delete"] if spec.removes else ["create", "update" if spec.force else "patch"]),
                )
                needs.allow("destroy", api, namespace, "delete")
                needs.look_at(OWNABLE, namespace)
                if cls.ref(spec).type in PARTS:
                    needs.look_at((*MOUNTERS, SNAPSHOT_CONTENTS), namespace)

        needs.lookups.append(Lookup("kinds of objects", "correct the step's kind or apiVersion", add))
        if spec.kind == NAMESPACES.kind and spec.name and not spec.removes:
            needs.namespaces_made.add(spec.name)

    @property
    def label(self) -> str:
        return f"{self.kind} {self.description}"

    @property
    def rules(self) -> FieldRules:
        return self.spec.rules

    async def observe(self) -> None:
        self.spec.require_one_object()
        api = await self._served()
        # An earlier destroy may have removed its CRD. In any other step, the kind may as well be misspelt.
        if api is None and self.gate.authority.is_destroy:
            self.live = self._leaving = None
            return
        self._settle_identity(api)
        await self.begin_observing()
        # One GET and no list: a role may well allow reading one Secret, and not all of them.
        found = await self.session.fresh(self._api, self.spec.namespace, self._name)
        self.live, self._leaving = (None, found) if is_terminating(found) else (found, None)

    async def _served(self) -> Api | None:
        kind = self.spec.kind or ""
        if (api := await served(self.session, self.spec.api_version, kind)) or self.spec.api_version != "v1":
            return api
        found = await served_anywhere(self.session, kind)
        if len(found) > 1:
            versions = " or ".join(each.version for each in found)
            raise InvalidInput(
                Problem(f"the cluster has several kinds named {kind}; give {versions}", ("api_version",))
            )
        return next(iter(found), None)

    def _settle_identity(self, api: Api | None) -> None:
        spec = self.spec
        if api is None:
            remedy = "check kind and apiVersion, or install its CRD first"
            definition = _definition_of(spec.api_version.rpartition("/")[0], spec.kind)
            raise MissingDependency(f"the cluster serves no {spec.kind} in {spec.api_version}; {remedy}", definition)
        if api.namespaced and not spec.namespace:
            raise InvalidInput(Problem(f"a {api.kind} needs one, in its metadata or beside it", ("namespace",)))
        identity = {"api_version": api.version, "kind": api.kind, **({} if api.namespaced else {"namespace": None})}
        self._api, self.spec = api, spec.model_copy(update=identity)
        self.gate.ref = self.ref(self.spec)

    def decide(self) -> ObjectPlan:
        if self.spec.removes:
            return plan_removal(self.spec, self.live or self._leaving)
        return plan_object(self.spec, self.to_store(self.spec.manifest(), self.live), self.live)

    def observed(self) -> tuple[Api, Object] | None:
        return (self._api, self.live) if self.live else None

    def as_found(self) -> LiveObject | None:
        return found_object(self.live) if self.live else None

    def said(self) -> Object | None:
        return None if self.spec.removes else self.spec.manifest()

    @property
    def asks_to_be_down(self) -> bool:
        return bool(dig(self.said(), "spec.replicas") == 0)

    def asked(self, live: Object) -> Object | None:
        return None if self.spec.removes else self.spec.manifest()

    async def dry_run_plan(self) -> None:
        try:
            await super().dry_run_plan()
        except PlatformError as error:
            if not (self.plan.action == "update" and error.status == 422 and _IMMUTABLE.search(str(error))):
                raise
            if not self.spec.force or self.spec.state == "patched":
                raise PlatformError(f"{error}; force: true replaces the object", error.status) from None
            self.plan = plan_replacement(self.spec, self.plan)
            await super().dry_run_plan()

    def dry_run_writes(self) -> Iterator[tuple[Api, Create | Update]]:
        if self.plan.desired and self.plan.action == "replace":
            yield self._api, Create(under_another_name(self.plan.desired))
        elif self.plan.desired and not (self.is_partial or self._leaving):
            yield self._api, Update(self.live, self.plan.desired) if self.live else Create(self.plan.desired)

    @property
    def grants_rights(self) -> bool:
        return self.spec.api_version.startswith("rbac.authorization.k8s.io/")

    def planned_writes(self) -> Iterator[Write]:
        goes = self.plan.action in ("delete", "replace")
        if self.live and goes:
            yield Delete(self.live)
        if self.plan.desired:
            yield Update(self.live, self.plan.desired) if self.live and not goes else Create(self.plan.desired)

    def outputs(self) -> dict[str, Any]:
        outputs = identity_outputs(self._name, self.spec.namespace, self.live, self.spec.rules)
        return outputs | ({"addresses": service_addresses(self.live)} if self.live else {})

    async def reread(self) -> None:
        """`observe` keeps no store."""

    async def write(self) -> None:
        if self.live and self.plan.action in ("delete", "replace"):
            # The garbage collector takes up to half a minute to learn of a new kind, and Foreground would wait for it.
            policy = "Foreground" if self._api.group in _WORKLOAD_GROUPS else "Background"
            await self.delete(self._api, Delete(self.live), propagationPolicy=policy)
            self.live, self._leaving = None, self.live
        if self.live and self.plan.desired:
            self.live = await self.update(self._api, self.live, self.plan.desired, force=self.spec.force, is_final=True)
        elif self.plan.desired:
            if self._leaving:
                await self.watch.until_gone(self._api, self._leaving)
            self.live = await self.create(self._api, self.plan.desired)

    async def wait_for_deletion(self) -> None:
        if not (self.spec.removes and self._leaving):
            return
        if uid_of(await self.session.fresh(self._api, self.spec.namespace, self._name)) == uid_of(self._leaving):
            await self.watch.until_gone(self._api, self._leaving)

    async def wait_for_object(self) -> None:
        if self.spec.removes:
            return
        if self.live is None:
            raise NotReady(f"{self.label} does not exist; apply it first")
        if await self._awaits_first_status():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(_SECONDS_FOR_A_FIRST_STATUS, self.timeout / 2)):
                    await self._watch(lambda live: READY if live.get("status") else waiting("it has no status yet"))
            self.notes += [] if self.live.get("status") else ["no controller has reported on it"]
        self.verdict = object_verdict(self.live, self.spec.wait_condition)
        if not self.verdict.ready:
            self.verdict = await self._watch(lambda live: object_verdict(live, self.spec.wait_condition))
        if self._api.kind == DEFINITIONS.kind:
            await self.waiter.until(self._is_served, poll_seconds=_SECONDS_BETWEEN_LOOKS)

    async def _awaits_first_status(self) -> bool:
        """A new object of a custom kind looks ready only because its controller has not got to it."""
        is_silent = "." in self._api.group and not dig(self.live, "status") and self.spec.wait_condition is None
        return is_silent and await reports_status(self.session, self._api)

    async def _watch(self, judge: Callable[[Object], Verdict]) -> Verdict:
        uid, store = uid_of(self.live), self.session.store(self._api, self.spec.namespace)
        pods = self.session.store(PODS, self.spec.namespace)
        has_pods = self._api.group in _WORKLOAD_GROUPS[:2] and await pods.sync_if_allowed()

        async def check() -> Verdict:
            live = await self.session.cached(self._api, self.spec.namespace, self._name)
            if live is None or uid_of(live) != uid:
                return failed("somebody deleted it")
            self.live = live
            verdict = judge(live)
            if verdict.state == "waiting":
                verdict = pods_verdict(live, members()) or verdict
            return (verdict.ready and await self.undone()) or verdict

        def members() -> list[Object]:
            selector = dig(self.live, "spec.selector") if has_pods else None
            return [
                pod
                for pod in pods.objects.values()
                if selector and LabelSelector.of(selector).matches(dig(pod, "metadata.labels", {}))
            ]

        def related() -> list[Related]:
            own = [Related([self.live], REPEATEDLY, progress=self.live.get("status"))] if self.live else []
            return (
                [*own, *(Related([pod], label=f"pod {name_of(pod)}: ") for pod in members())]
                if self._api.namespaced
                else []
            )

        return await self.watch.until(check, [(store, self._name), *[(pods, EVERYTHING)] * has_pods], related)

    async def _is_served(self) -> Verdict:
        spec = dig(self.live, "spec", {})
        for version in (each["name"] for each in spec["versions"] if each.get("served")):
            if not await served(self.session, f"{spec['group']}/{version}", spec["names"]["kind"]):
                return waiting(f"the cluster does not list {version} yet")
        return READY

    @property
    def _name(self) -> str:
        return self.spec.name or ""


def _definition_of(group: object, kind: object) -> Ref:
    """A CRD goes by its plural, which an object of its kind does not know."""
    return Ref("kind", str(group), str(kind))
