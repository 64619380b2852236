"""What the Kubernetes kinds have in common."""

import contextlib
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

from vmflow.core.effects import Effect, Ownership
from vmflow.core.errors import (
    ConsentNeeded,
    InvalidInput,
    Malformed,
    MissingDependency,
    PlatformError,
    Problem,
    TransientError,
)
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.core.plan import Demand
from vmflow.core.refs import Ref, Use
from vmflow.core.resource import BUILD, Resource
from vmflow.core.result import Change, StepResult, change
from vmflow.core.secrets import scrub
from vmflow.core.waiting import Verdict
from vmflow.kube import quotas
from vmflow.kube.admission import Admission
from vmflow.kube.api.cluster import Cluster, path_of
from vmflow.kube.api.dry_runs import is_over_quota
from vmflow.kube.api.retry import retry_conflicts
from vmflow.kube.api.warnings import noted_in
from vmflow.kube.busy import Busy, BusyMemory
from vmflow.kube.diff.merge import merge_patch, overlaid
from vmflow.kube.diff.mismatches import Mismatch
from vmflow.kube.diff.redaction import sealed
from vmflow.kube.diff.rewrites import Rewrites
from vmflow.kube.diff.rules import METADATA_RULES, FieldRules
from vmflow.kube.effects.attachments import disks_taken_by
from vmflow.kube.effects.consequences import effects_of
from vmflow.kube.effects.copies import lost_original
from vmflow.kube.effects.dependents import OWNABLE, Dependents
from vmflow.kube.effects.writes import Create, Delete, PowerCall, Update, Write
from vmflow.kube.marking import Marking
from vmflow.kube.needs import Needs
from vmflow.kube.objects import (
    NAMESPACES,
    VM_CALLS,
    Api,
    Object,
    annotations_of,
    dig,
    name_of,
    namespace_of,
    uid_of,
)
from vmflow.kube.ownership import mark_on, namespace_ref, owner_mark, ownership_of, ref_of, without_mark
from vmflow.kube.spec import KubeSpec, ObjectSpec
from vmflow.kube.waiting import Watcher

IDENTITY_OUTPUTS = frozenset({"name", "namespace", "uid", "object"})


SpecT = TypeVar("SpecT", bound=KubeSpec)


class Created(NamedTuple):
    api: Api
    namespace: str
    name: str
    uid: str | None


@dataclass(kw_only=True)
class KubeMemory(BusyMemory):
    created: Created | None = None
    """What this very run brought into being."""
    rewritten: list[str] = field(default_factory=list)


class KubeResource(Resource[SpecT, Cluster]):
    platform = "kubernetes"
    memory_type: ClassVar[type[KubeMemory]] = KubeMemory
    rewrites_can_lapse: ClassVar[bool] = True
    """Whether to ask again for a value that the server once overruled."""

    memory: KubeMemory
    _is_stale = False
    """The watch may not show a write yet: one whose reply was lost, or somebody else's."""

    @classmethod
    def error_is_certain(cls, error: InvalidInput, unknown: Collection[str]) -> bool:
        if {"resource_definition", "spec"} & set(unknown):
            return False
        # A selector is judged against the labels.
        unsettled = {*unknown, *(["selector"] if "labels" in unknown else [])}
        return any(problem.path and problem.path[0] not in unsettled for problem in error.problems)

    @classmethod
    def add_needs(cls, spec: SpecT, needs: Needs) -> None:
        """What the step asks of the cluster, for `vmflow doctor`. By default, the rights to manage its own object."""
        assert isinstance(spec, ObjectSpec)
        api, namespace = spec.api, spec.namespace
        needs.use(api, namespace)
        if spec.removes or cls.could_create(spec):
            needs.look_at(OWNABLE, namespace)
        if spec.removes:
            needs.allow("apply", api, namespace, "delete")
            return
        needs.allow("apply", api, namespace, "update" if spec.force else "patch")
        if cls.could_create(spec):
            needs.allow("apply", api, namespace, "create")
            needs.allow("destroy", api, namespace, "delete")

    @classmethod
    def scopes(cls, spec: SpecT) -> list[Ref]:
        return [namespace_ref(spec.namespace)] if spec.namespace else []

    @classmethod
    def uses(cls, spec: SpecT) -> list[Use]:
        return [Use(namespace_ref(spec.namespace), "need")] if spec.namespace else []

    @classmethod
    def describe(cls, spec: SpecT) -> str:
        assert isinstance(spec, ObjectSpec)
        return f"{spec.api.kind} {spec.namespace}/{spec.name}"

    @cached_property
    def watch(self) -> Watcher:
        return Watcher(self)

    @cached_property
    def admission(self) -> Admission:
        return Admission(self.session, Rewrites(self.rules, self.memory.rewritten))

    @cached_property
    def marking(self) -> Marking:
        return Marking(self, self.observed, self.said(), self.rules)

    @cached_property
    def busy(self) -> Busy:
        return Busy(self, self.memory)

    @property
    def rules(self) -> FieldRules:
        return self.spec.rules if isinstance(self.spec, ObjectSpec) else METADATA_RULES

    @property
    def may_quote_values(self) -> bool:
        return True

    @abstractmethod
    def observed(self) -> tuple[Api, Object] | None:
        """The step's own object, as last seen."""

    def uids(self) -> list[str]:
        return [own[1]["metadata"]["uid"]] if (own := self.observed()) else []

    def said(self) -> Object | None:
        """What the file says of the step's object, whatever is there. A named pipeline keeps a record of it."""
        return None

    def to_store(self, wanted: Object, live: Object | None, detached: Container[str] = ()) -> Object:
        """What to lay over the live object, given what the server makes of it and what the record says."""
        return self.marking.to_store(self.admission.rewrites.as_stored(wanted, live), live, detached)

    @property
    def held_by(self) -> str | None:
        if (own := self.observed()) is None:
            return None
        is_parked = OFFICE_HOURS_MARK in annotations_of(own[1]) and not _is_to_run(own[1])
        return self.busy.with_another(own[1]) or ("office hours have stopped it" if is_parked else None)

    @property
    def asks_to_be_down(self) -> bool:
        """Whether the step itself says that no guest of its object is to run."""
        return False

    def asked(self, live: Object) -> Object | None:
        """What the step asks of its object, as far as a rerun would write it again."""
        return None

    def dry_run_writes(self) -> Iterable[tuple[Api, Create | Update]]:
        """The writes of the plan that a dry run can tell something about."""
        return ()

    async def dry_run(self, api: Api, write: Create | Update) -> list[Mismatch] | None:
        return await self.admission.dry_run(api, write)

    async def dry_run_plan(self) -> None:
        rewrites, own = self.admission.rewrites, self.observed()
        asked = own and self.rewrites_can_lapse and rewrites.doubts and self.asked(own[1])
        if own and asked and await self.admission.settle_doubts(*own, self.marking.beside_others(asked, own[1])):
            self.plan = self.decide()
        has_learnt = False
        for api, write in self.dry_run_writes():
            try:
                mismatches = await self.dry_run(api, write)
            except PlatformError as error:
                # A quota still counts an empty disk that is to be made anew.
                goes_first = any(isinstance(each, Delete) and each.is_empty for each in self.planned_writes())
                may_pass = self.expected or (goes_first and is_over_quota(error))
                if isinstance(error, Malformed) or not may_pass:
                    raise
                if self.expected and not self.is_partial:
                    self.plan.notes.append(f"unless an earlier step changes that, it will fail: {error}")
                return
            self.admission.was_answered = mismatches is not None
            has_learnt |= rewrites.learn(mismatches or ())
        if has_learnt and own:
            self.plan = self.decide()

    async def undone(self) -> Verdict | None:
        """A failure, if somebody has changed what the step asked for since it was stored."""
        if (own := self.observed()) is None or ("apply" in self.reported_plan.stages and not self.wrote):
            return None
        if not self.admission.has_changed(own[1]) or (asked := self.asked(own[1])) is None:
            return None
        asked = self.marking.beside_others(asked, own[1])
        return await self.admission.undone(*own, asked, with_values=self.may_quote_values)

    def result(self, error: str | None = None) -> StepResult:
        result = super().result(error)
        result.notes += map(scrub, self.admission.rewrites.notes(with_values=self.may_quote_values))
        return result

    def distrust(self) -> None:
        self._is_stale = True

    @abstractmethod
    def planned_writes(self) -> Iterable[Write]:
        """The writes of the plan. The gate refuses one that has effects and is not among them."""

    async def planned_effects(self) -> list[Effect]:
        self.plan.undecided = self.marking.undecided
        return await self.effects_of(self.planned_writes(), fresh=False)

    def ownership(self) -> Ownership | None:
        return ownership_of(own[1], self.gate.authority.owner) if (own := self.observed()) else None

    async def plan_again(self) -> None:
        await super().plan_again()
        plan, own = self.plan, self.observed()
        if plan.action in ("none", "update") and (changes := [*filter(None, [self.new_mark, self._kept_down])]):
            plan.action, plan.changes = "update", [*plan.changes, *changes]
            plan.stages = list(dict.fromkeys(["apply", *plan.stages]))
        plan.updates_marks = bool(own and not plan.blocked and self.marking.due(own[1]))

    @property
    def _kept_down(self) -> Change | None:
        """Or the morning would start what a later run has stopped on purpose."""
        own = self.observed()
        mark = annotations_of(own[1]).get(OFFICE_HOURS_MARK) if own and not self.gate.authority.is_repair else None
        return change(OFFICE_HOURS_MARK, mark, None) if mark and self.asks_to_be_down else None

    async def catch_up_marks(self) -> None:
        if "apply" not in self.plan.stages and await self.marking.catch_up() and self.plan.stages:
            await self.perform(BUILD)

    async def perform(self, stage: str, listener: Callable[[Verdict], None] | None = None) -> None:
        with noted_in(self.notes):
            await super().perform(stage, listener)

    def quota_uses(self) -> Iterable[quotas.Use]:
        return ()

    async def planned_demands(self) -> list[Demand]:
        return await quotas.demands_on(self.session, self.spec.namespace or "", self.quota_uses())

    def as_planned(self, obj: Any) -> Any:
        if dig(obj, "kind") == "List":
            return obj | {"items": [self.as_planned(each) for each in obj["items"]]}
        for write in (*(write for _, write in self.dry_run_writes()), *self.planned_writes()):
            if isinstance(write, Update) and uid_of(write.live) == uid_of(obj):
                return sealed(without_mark(write.desired), self.rules)
            if isinstance(write, Create) and ref_of(write.manifest) == self.ref(self.spec):
                return sealed(without_mark(write.manifest), self.rules)
        return obj

    async def carry_out(self, stage: str) -> None:
        async with self.busy.during(stage):
            await super().carry_out(stage)

    @abstractmethod
    async def write(self) -> None:
        """Send the plan's writes, through `create`, `update` and `delete`."""

    @abstractmethod
    async def reread(self) -> None:
        """Bring the stores up to date with the objects that `write` touches."""

    async def apply(self) -> None:
        """Controllers write to these objects all the time, so a lost race is routine: look again, and go on."""

        async def attempt() -> None:
            if self._is_stale:
                await self.perform(BUILD)
            self.require_consent()
            try:
                if "apply" in self.plan.stages:
                    await self._write_mark()
                if "apply" in self.plan.stages:
                    await self.admit(list(self.planned_writes()))
                    await self.write()
            except TransientError:
                self._is_stale = True
                raise

        await retry_conflicts(attempt)
        await self.marking.catch_up()

    async def admit(self, writes: Sequence[Write]) -> None:
        """Ask the gate about all of them, so that no first write is made for a last one that cannot be."""
        if writes:
            await self.gate.admit(lambda fresh: self.effects_of(writes, fresh=fresh), lambda: self.waiter)

    async def take_back(self, api: Api, write: Delete) -> None:
        """Delete something that this step has just created, and that has come to nothing."""
        self.begin_clean_up(await self.effects_of([write], fresh=True))
        await self.delete(api, write)

    async def _write_mark(self) -> None:
        if (self.new_mark or self._kept_down) and (own := self.observed()):
            api, live = own
            marks = owner_mark(live, self.gate.authority.mark) if self.new_mark else {}
            if self._kept_down:
                marks = overlaid(marks, {"metadata": {"annotations": {OFFICE_HOURS_MARK: None}}})
            await self.update(api, live, overlaid(live, marks))
            await self.perform(BUILD)
            self.require_consent()

    async def begin_observing(self) -> None:
        """Begin `observe` with this."""
        # A list in a namespace that does not exist is merely empty.
        namespace = self.spec.namespace
        if namespace and not self.spec.removes and await self.session.lacks(NAMESPACES, None, namespace):
            message = f"there is no namespace {namespace}; create it, or correct the name"
            if namespace_ref(namespace) not in self.expected:
                raise MissingDependency(Problem(message, ("namespace",)), namespace_ref(namespace))
        if self._is_stale:
            await self.reread()
            self._is_stale = False

    async def create(self, api: Api, manifest: Object, *, replacing: Object | None = None) -> Object:
        """The step's own object gets the pipeline's mark. A replacement keeps the mark of what it replaces."""
        is_own = "name" in manifest["metadata"] and ref_of(manifest) == self.ref(self.spec)
        if is_own:
            mark = (replacing and mark_on(replacing)) or owner_mark(manifest, self.gate.authority.mark)
            manifest = overlaid(overlaid(without_mark(manifest), mark), self.admission.rewrites.mark(replacing))
            manifest = overlaid(manifest, self.marking.due(manifest, is_new=True))
        async with self._sending(Create(manifest)):
            obj = await self.session.create(api, manifest)
        if is_own:
            self._learn_from_reply(obj, manifest)
            if self.reported_plan.action == "create":
                self.memory.created = Created(api, namespace_of(obj), name_of(obj), uid_of(obj))
        return obj

    async def update(
        self,
        api: Api,
        live: Object,
        desired: Object,
        *,
        force: bool = False,
        only_if_unchanged: bool = True,
        exact: bool = False,
        is_final: bool = False,
        is_restore: bool = False,
    ) -> Object:
        """A guarded write fails if the object has changed: in its spec or metadata or, if `exact`, at all.

        One that `is_final` makes the object all that the step asks, and so brings its marks up to date too.
        """
        desired = overlaid(desired, self.marking.due(desired)) if is_final else desired
        is_own = ref_of(live) == self.ref(self.spec)
        desired = overlaid(desired, self.admission.rewrites.mark(live)) if is_own else desired
        patch = merge_patch(live, desired)
        async with self._sending(Update(live, desired, is_restore)):
            if force:
                obj = await self.session.replace(api, desired)
            else:
                newest = live if exact else self._newest_alike(api, live, _without_status)
                obj = await self.session.patch(api, newest, patch, only_if_unchanged=only_if_unchanged)
        if is_own:
            self._learn_from_reply(obj, patch)
        return obj

    def _learn_from_reply(self, stored: Object, sent: Object) -> None:
        """It is needed where the dry run told nothing, and to tell the server's doing from somebody else's later."""
        if not self.admission.was_answered or self.asked(stored):
            self.admission.learn_from_reply(stored, sent)

    async def scale(self, api: Api, live: Object, replicas: int, *, only_if_unchanged: bool, exact: bool) -> None:
        """Set the count through `/scale`. It is guarded as an update is."""
        patch = {"spec": {"replicas": replicas}}
        async with self._sending(Update(live, overlaid(live, patch))):
            newest = live if exact else self._newest_alike(api, live, _without_status)
            precondition = (
                {"metadata": {"resourceVersion": newest["metadata"]["resourceVersion"]}} if only_if_unchanged else {}
            )
            await self.session.client.request("PATCH", path_of(api, live, "scale"), body=patch | precondition)

    def _newest_alike(self, api: Api, live: Object, what_matters: Callable[[Object], object]) -> Object:
        """The version to guard a write by. A controller writes faster than the gate looks, and that is no conflict."""
        now = self.session.store(api, namespace_of(live)).get(name_of(live))
        return now if now and what_matters(now) == what_matters(live) else live

    async def delete(self, api: Api, write: Delete, **options: object) -> None:
        """`options` go into the `DeleteOptions`. Only the write itself can say that it orphans."""
        if write.orphans or options.get("propagationPolicy") == "Orphan":
            options["propagationPolicy"] = "Orphan" if write.orphans else "Background"
        async with self._sending(replace(write, sparing=frozenset())):
            # Whose an object is, and whether it holds data, can change after the last look.
            only_if_unchanged = write.is_empty or self.gate.authority.is_destroy
            live = await self._newest_on_same_grounds(api, write) if only_if_unchanged else write.live
            await self.session.delete(api, live, only_if_unchanged=only_if_unchanged, **options)

    async def _newest_on_same_grounds(self, api: Api, write: Delete) -> Object:
        def grounds(obj: Object) -> tuple[object, ...]:
            return uid_of(obj), ownership_of(obj, self.gate.authority.owner), write.is_empty and _fill_state(obj)

        store, name = self.session.store(api, namespace_of(write.live)), name_of(write.live)
        if store.get(name):  # Some kinds keep no store, and need no right to list.
            await store.sync(name)
        return self._newest_alike(api, write.live, grounds)

    async def call(self, write: PowerCall, options: Object) -> None:
        path = VM_CALLS.path(namespace_of(write.vm), name_of(write.vm), write.action)
        async with self._sending(write):
            await self.session.client.request("PUT", path, body=options, accept="*/*")

    async def remove_created(self) -> bool:
        if self.memory.created is None:
            return False
        api, namespace, name, uid = self.memory.created
        live = await self.session.fresh(api, namespace, name)
        if live is None or uid_of(live) != uid:
            return False
        write = Delete(live, sparing=await self.older_belongings())
        going = await Dependents(self.session, namespace_of(live), fresh=True).going_with([live], write.sparing)
        for obj in going:
            if origin := await lost_original(obj, self.session, self.gate.authority.destroyed):
                raise ConsentNeeded(f"disk {ref_of(obj)} may be the only copy of its data, since {origin} is gone")
        self.begin_clean_up(await self.effects_of([write], fresh=True))
        await self.admit([write])
        await self.release_older_belongings()
        await self.delete(api, write)
        return True

    async def older_belongings(self) -> frozenset[str | None]:
        """The UIDs of what the created object has come to own, and was there before it. A clean-up leaves them."""
        return frozenset()

    async def release_older_belongings(self) -> None:
        return

    @contextlib.asynccontextmanager
    async def _sending(self, write: Write) -> AsyncIterator[None]:
        if not isinstance(write, Create):
            await self.busy.give_way(write.vm if isinstance(write, PowerCall) else write.live)
        async with contextlib.AsyncExitStack() as stack:
            # Or two VMs that are written at once would each find the disk free.
            for disk in disks_taken_by(write):
                await stack.enter_async_context(self.session.turns[disk])
            await stack.enter_async_context(self.writing(lambda fresh: self.effects_of([write], fresh=fresh)))
            yield

    async def effects_of(self, writes: Iterable[Write], *, fresh: bool) -> list[Effect]:
        authority = self.gate.authority
        # Just before a write, what an earlier step was to make has to be there.
        expected = frozenset() if fresh else self.expected
        return [
            each for write in writes for each in await effects_of(write, self.session, authority, expected, fresh=fresh)
        ]


def _is_to_run(obj: Object) -> bool:
    """Of a VM, a set or a pool."""
    spec = obj["spec"]
    has_guest = dig(obj, "status.created") and not dig(obj, "status.stateChangeRequests")
    is_halted = spec.get("runStrategy") == "Halted" or spec.get("running") is False
    return bool(
        spec.get("replicas")
        or spec.get("running")
        or spec.get("runStrategy") == "Always"
        or (has_guest and not is_halted)
    )


def _without_status(obj: Object) -> Object:
    return {**obj, "status": None, "metadata": {**obj["metadata"], "resourceVersion": None}}


def _fill_state(disk: Object) -> tuple[object, ...]:
    """What changes when data reaches a claim, a DataVolume or a snapshot, or when a restore begins."""
    notes = annotations_of(disk)
    is_filled = "Succeeded" in (dig(disk, "status.phase"), notes.get("cdi.kubevirt.io/storage.pod.phase"))
    populated_for = notes.get("cdi.kubevirt.io/storage.populatedFor")
    return is_filled, populated_for, dig(disk, "spec.volumeName"), dig(disk, "status.restores")


def could_not_create(lacking: Iterable[Problem], unknown: Collection[str]) -> bool:
    """Whether something that creation needs is lacking, whatever the `unknown` options stand for."""
    return "resource_definition" not in unknown and any(problem.path[0] not in unknown for problem in lacking)


def identity_outputs(name: str, namespace: str | None, live: Object | None, rules: FieldRules) -> dict[str, Any]:
    existing = {"uid": uid_of(live), "object": sealed(without_mark(live), rules)} if live else {}
    return {"name": name, "namespace": namespace, **existing}
