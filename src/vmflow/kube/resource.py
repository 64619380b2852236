"""What the Kubernetes kinds have in common."""

import contextlib
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from vmflow.core.effects import Effect
from vmflow.core.errors import ConsentNeeded, InvalidInput, MissingDependency, PlatformError, Problem, TransientError
from vmflow.core.gate import Ownership
from vmflow.core.resource import BUILD
from vmflow.core.retry import request_delay, retry
from vmflow.core.target import Target, Use
from vmflow.kube.api.cluster import path_of
from vmflow.kube.api.merge import merge_patch, overlaid
from vmflow.kube.api.objects import (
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
from vmflow.kube.api.redaction import redacted
from vmflow.kube.api.rules import FieldRules
from vmflow.kube.asking import AskingResource
from vmflow.kube.effects.consequences import effects_of
from vmflow.kube.effects.copies import lost_original
from vmflow.kube.effects.surroundings import OWNABLE, Surroundings
from vmflow.kube.effects.writes import Create, Delete, PowerCall, Update, Write
from vmflow.kube.needs import Needs
from vmflow.kube.ownership import mark_on, namespace_target, owner_mark, ownership_of, target_of, without_mark
from vmflow.kube.spec import ObjectSpec
from vmflow.kube.waiting import SpecT

IDENTITY_OUTPUTS = frozenset({"name", "namespace", "uid", "object"})

_MOST_CONFLICTS = 8

T = TypeVar("T")


class KubeResource(AskingResource[SpecT]):
    platform = "kubernetes"

    created: tuple[Api, Object] | None = None
    """What this very run brought into being."""
    _outcome_unknown = False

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
    def scopes(cls, spec: SpecT) -> list[Target]:
        return [namespace_target(spec.namespace)] if spec.namespace else []

    @classmethod
    def uses(cls, spec: SpecT) -> list[Use]:
        return [Use(namespace_target(spec.namespace), "need")] if spec.namespace else []

    @classmethod
    def describe(cls, spec: SpecT) -> str:
        assert isinstance(spec, ObjectSpec)
        return f"{spec.api.kind} {spec.namespace}/{spec.name}"

    @abstractmethod
    def planned_writes(self) -> Iterable[Write]:
        """The writes of the plan. The gate refuses one that has effects and is not among them."""

    async def planned_effects(self) -> list[Effect]:
        return await self.effects_of(self.planned_writes(), fresh=False)

    def ownership(self) -> Ownership | None:
        return ownership_of(own[1], self.gate.mandate.owner) if (own := self.observed()) else None

    async def plan_again(self) -> None:
        await super().plan_again()
        if self.plan.action in ("none", "update") and (new_mark := self.new_mark):
            self.plan.action, self.plan.changes = "update", [*self.plan.changes, new_mark]
            self.plan.stages = list(dict.fromkeys(["apply", *self.plan.stages]))

    @abstractmethod
    async def write(self) -> None:
        """Send the plan's writes, through `create`, `update` and `delete`."""

    @abstractmethod
    async def reread(self) -> None:
        """Bring the stores up to date with the objects that `write` touches."""

    async def apply(self) -> None:
        """Controllers write to these objects all the time, so a lost race is routine: look again, and go on."""

        async def attempt() -> None:
            if self._outcome_unknown:
                await self.perform(BUILD)
            self.require_consent()
            try:
                if "apply" in self.plan.stages:
                    await self._write_mark()
                if "apply" in self.plan.stages:
                    await self.admit(list(self.planned_writes()))
                    await self.write()
            except TransientError:
                self._outcome_unknown = True
                raise

        await retry_conflicts(attempt)

    async def admit(self, writes: Sequence[Write]) -> None:
        """Ask the gate about all of them, so that no first write is made for a last one that cannot be."""
        if writes:
            await self.gate.admit(lambda fresh: self.effects_of(writes, fresh=fresh), lambda: self.waiter)

    async def take_back(self, api: Api, write: Delete) -> None:
        """Delete something that this step has just created, and that has come to nothing."""
        self.begin_clean_up(await self.effects_of([write], fresh=True))
        await self.delete(api, write)

    async def _write_mark(self) -> None:
        if self.new_mark and (own := self.observed()) and (owner := self.gate.mandate.mark):
            api, live = own
            await self.update(api, live, overlaid(live, owner_mark(live, owner)))
            await self.perform(BUILD)
            self.require_consent()

    async def begin_observing(self) -> None:
        """Begin `observe` with this."""
        # A list in a namespace that does not exist is merely empty.
        namespace = self.spec.namespace
        if namespace and not self.spec.removes and await self.session.lacks(NAMESPACES, None, namespace):
            message = f"there is no namespace {namespace}; create it, or correct the name"
            if namespace_target(namespace) not in self.expected:
                raise MissingDependency(Problem(message, ("namespace",)), namespace_target(namespace))
        # The watch may not yet show a write whose reply was lost.
        if self._outcome_unknown:
            await self.reread()
            self._outcome_unknown = False

    async def create(self, api: Api, manifest: Object, *, replacing: Object | None = None) -> Object:
        """The step's own object gets the pipeline's mark. A replacement keeps the mark of what it replaces."""
        is_own = "name" in manifest["metadata"] and target_of(manifest) == self.target(self.spec)
        owner = self.gate.mandate.mark
        if is_own:
            mark = (replacing and mark_on(replacing)) or (owner_mark(manifest, owner) if owner else {})
            manifest = overlaid(overlaid(without_mark(manifest), mark), self.rewrites.mark(replacing))
        async with self._sending(Create(manifest)):
            obj = await self.session.create(api, manifest)
        if is_own:
            self.learn_from_reply(obj, manifest)
            if self.reported_plan.action == "create":
                self.created = (api, obj)
        return obj

    async def update(
        self, api: Api, live: Object, target: Object, *, force: bool = False, guarded: bool = True, exact: bool = False
    ) -> Object:
        """A guarded write fails if the object has changed: in its spec or metadata or, if `exact`, at all."""
        is_own = target_of(live) == self.target(self.spec)
        target = overlaid(target, self.rewrites.mark(live)) if is_own else target
        patch = merge_patch(live, target)
        async with self._sending(Update(live, target)):
            if force:
                obj = await self.session.replace(api, target)
            else:
                newest = live if exact else self._newest_alike(api, live, _without_status)
                obj = await self.session.patch(api, newest, patch, guarded=guarded)
        if is_own:
            self.learn_from_reply(obj, patch)
        return obj

    async def scale(self, api: Api, live: Object, replicas: int, *, guarded: bool, exact: bool) -> None:
        """Set the count through `/scale`. It is guarded as an update is."""
        patch = {"spec": {"replicas": replicas}}
        async with self._sending(Update(live, overlaid(live, patch))):
            newest = live if exact else self._newest_alike(api, live, _without_status)
            guard = {"metadata": {"resourceVersion": newest["metadata"]["resourceVersion"]}} if guarded else {}
            await self.session.client.request("PATCH", path_of(api, live, "scale"), body=patch | guard)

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
            is_guarded = write.is_empty or self.gate.mandate.is_destroy
            live = await self._newest_on_same_grounds(api, write) if is_guarded else write.live
            await self.session.delete(api, live, only_if_unchanged=is_guarded, **options)

    async def _newest_on_same_grounds(self, api: Api, write: Delete) -> Object:
        def grounds(obj: Object) -> tuple[object, ...]:
            return uid_of(obj), ownership_of(obj, self.gate.mandate.owner), write.is_empty and _fill_state(obj)

        store, name = self.session.store(api, namespace_of(write.live)), name_of(write.live)
        if store.get(name):  # Some kinds keep no store, and need no right to list.
            await store.sync(name)
        return self._newest_alike(api, write.live, grounds)

    async def call(self, write: PowerCall, options: Object) -> None:
        path = VM_CALLS.path(namespace_of(write.vm), name_of(write.vm), write.action)
        async with self._sending(write):
            await self.session.client.request("PUT", path, body=options, accept="*/*")

    async def remove_created(self) -> bool:
        if self.created is None:
            return False
        api, made = self.created
        live = await self.session.fresh(api, namespace_of(made), name_of(made))
        if live is None or uid_of(live) != uid_of(made):
            return False
        write = Delete(live, sparing=await self.older_belongings())
        going = await Surroundings(self.session, namespace_of(live), fresh=True).going_with([live], write.sparing)
        for obj in going:
            if origin := await lost_original(obj, self.session, self.gate.mandate.destroyed):
                raise ConsentNeeded(f"disk {target_of(obj)} may be the only copy of its data, since {origin} is gone")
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

    def _sending(self, write: Write) -> contextlib.AbstractAsyncContextManager[None]:
        return self.writing(lambda fresh: self.effects_of([write], fresh=fresh))

    async def effects_of(self, writes: Iterable[Write], *, fresh: bool) -> list[Effect]:
        mandate = self.gate.mandate
        # Just before a write, what an earlier step was to make has to be there.
        expected = frozenset() if fresh else self.expected
        return [
            each for write in writes for each in await effects_of(write, self.session, mandate, expected, fresh=fresh)
        ]


async def retry_conflicts(attempt: Callable[[], Awaitable[T]]) -> T:
    """For a write that is guarded by a version. Each attempt must look at the object again."""
    return await retry(
        attempt,
        on=PlatformError,
        when=lambda error: error.status == 409,
        delay=lambda _, pauses: request_delay(0) * pauses,
        attempts=_MOST_CONFLICTS,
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
    existing = {"uid": uid_of(live), "object": redacted(without_mark(live), rules)} if live else {}
    return {"name": name, "namespace": namespace, **existing}
