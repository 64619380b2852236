"""What the Kubernetes kinds have in common."""

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from vmflow.core.errors import InvalidInput, PlatformError, Problem, TransientError
from vmflow.core.resource import BUILD, Kept, Resource
from vmflow.core.retry import request_delay, retry
from vmflow.core.waiting import READY, Verdict, waiting
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.merge import merge_patch
from vmflow.kube.api.objects import NAMESPACES, Api, Object, dig, name_of, uid_of
from vmflow.kube.api.redaction import redacted
from vmflow.kube.api.rules import FieldRules
from vmflow.kube.api.store import Store
from vmflow.kube.needs import Needs
from vmflow.kube.spec import KubeSpec, ObjectSpec

IDENTITY_OUTPUTS = frozenset({"name", "namespace", "uid", "object"})

_MOST_CONFLICTS = 8

T = TypeVar("T")
SpecT = TypeVar("SpecT", bound=KubeSpec)


class KubeResource(Resource[SpecT, Cluster]):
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
        if spec.removes:
            needs.allow("apply", api, namespace, "delete")
            return
        needs.allow("apply", api, namespace, "update" if spec.force else "patch")
        if not isinstance(cls.for_destroy(spec.model_copy(update={"allow_data_loss": True})), Kept):
            needs.allow("apply", api, namespace, "create")
            needs.allow("destroy", api, namespace, "delete")

    @abstractmethod
    async def write(self) -> None:
        """Send the plan's writes, through `writing`."""

    @abstractmethod
    async def reread(self) -> None:
        """Bring the stores up to date with the objects that `write` touches."""

    async def apply(self) -> None:
        """Controllers write to these objects all the time, so a lost race is routine: look again, and go on."""

        async def attempt() -> None:
            if self._outcome_unknown:
                await self.perform(BUILD)
            self.require_consent()
            if "apply" in self.plan.stages:
                try:
                    await self.write()
                except TransientError:
                    self._outcome_unknown = True
                    raise

        await retry_conflicts(attempt)

    async def begin_observing(self) -> None:
        """Begin `observe` with this."""
        # A list in a namespace that does not exist is merely empty.
        namespace = self.spec.namespace
        if namespace and not self.spec.removes and await self.session.lacks(NAMESPACES, None, namespace):
            raise InvalidInput(
                Problem(f"there is no namespace {namespace}; create it, or correct the name", ("namespace",))
            )
        # The watch may not yet show a write whose reply was lost.
        if self._outcome_unknown:
            await self.reread()
            self._outcome_unknown = False

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Around each write, to keep `wrote` true: a refused write has changed nothing."""
        wrote_before, self.wrote = self.wrote, True
        try:
            yield
        except PlatformError as error:
            if error.status and error.status < 500:
                self.wrote = wrote_before
            raise

    async def create(self, api: Api, manifest: Object) -> Object:
        with self.writing():
            obj = await self.session.create(api, manifest)
        if self.plan.action == "create":
            self.created = (api, obj)
        return obj

    async def update(self, api: Api, live: Object, target: Object, *, force: bool = False) -> Object:
        with self.writing():
            if force:
                return await self.session.replace(api, target)
            return await self.session.patch(api, live, merge_patch(live, target))

    async def delete(self, api: Api, live: Object, *, only_if_unchanged: bool = False, **options: object) -> None:
        with self.writing():
            await self.session.delete(api, live, only_if_unchanged=only_if_unchanged, **options)

    async def remove_created(self) -> bool:
        if self.created is None:
            return False
        api, obj = self.created
        if uid_of(await self.session.fresh(api, obj["metadata"]["namespace"], name_of(obj))) != uid_of(obj):
            return False
        await self.session.delete(api, obj)
        return True

    async def wait(self, check: Callable[[], Awaitable[Verdict]], on: Sequence[tuple[Store, str | None]]) -> Verdict:
        """Check whenever one of the stores has news of the name or the owner's UID beside it. `on` may grow."""
        changed, followed = asyncio.Event(), 0

        def follow() -> None:
            nonlocal followed
            for store, key in on[followed:]:
                stack.enter_context(store.notifying(changed, key or ""))
            followed = len(on)

        async def check_and_follow() -> Verdict:
            verdict = await check()
            follow()
            return verdict

        with contextlib.ExitStack() as stack:
            follow()
            return await self.waiter.until(check_and_follow, changed=changed)

    async def wait_until_gone(self, api: Api, obj: Object, members: Api | None = None) -> None:
        """Until the object is gone or a namesake, and none of the `members` that it owned is left."""
        namespace, name, uid = obj["metadata"]["namespace"], name_of(obj), uid_of(obj)

        async def check() -> Verdict:
            live = await self.session.cached(api, namespace, name)
            if members:
                await self.session.store(members, namespace).sync()
                left = self.session.store(members, namespace).owned_by(uid)
                if not left and uid_of(live) != uid:
                    # The two watches are not ordered against each other.
                    await self.session.select(members, namespace, dig(obj, "status.labelSelector", ""))
                    left = self.session.store(members, namespace).owned_by(uid)
                if left:
                    return waiting(f"{len(left)} of its {members.kind}s still shutting down")
            if uid_of(live) != uid:
                return READY
            finalizers = dig(live, "metadata.finalizers", [])
            if "kubernetes.io/pvc-protection" in finalizers:
                return waiting("being deleted, once no pod or VM uses it")
            return waiting("being deleted" + (f", held by {', '.join(finalizers)}" if finalizers else ""))

        stores = [(self.session.store(api, namespace), name)]
        await self.wait(check, [*stores, *([(self.session.store(members, namespace), uid)] if members else [])])


async def retry_conflicts(attempt: Callable[[], Awaitable[T]]) -> T:
    """For a write that is guarded by a version. Each attempt must look at the object again."""
    return await retry(
        attempt,
        on=PlatformError,
        when=lambda error: error.status == 409,
        delay=lambda _, pauses: request_delay(0) * pauses,
        attempts=_MOST_CONFLICTS,
    )


def could_not_create(lacking: Iterable[Problem], unknown: Collection[str]) -> bool:
    """Whether something that creation needs is lacking, whatever the `unknown` options stand for."""
    return "resource_definition" not in unknown and any(problem.path[0] not in unknown for problem in lacking)


def identity_outputs(name: str, namespace: str | None, live: Object | None, rules: FieldRules) -> dict[str, Any]:
    existing = {"uid": uid_of(live), "object": redacted(live, rules)} if live else {}
    return {"name": name, "namespace": namespace, **existing}
