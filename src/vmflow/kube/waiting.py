"""How the Kubernetes kinds wait: on their watches, and with a look for the cause when nothing moves."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from vmflow.core.resource import Resource
from vmflow.core.waiting import READY, Verdict, waiting
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.objects import Api, Object, dig, is_terminating, name_of, namespace_of, uid_of
from vmflow.kube.api.store import Store
from vmflow.kube.causes.choosing import NEVER, Suspect
from vmflow.kube.causes.stall import Stall
from vmflow.kube.spec import KubeSpec

_SECONDS_TO_STALL = 5

SpecT = TypeVar("SpecT", bound=KubeSpec)


class WatchingResource(Resource[SpecT, Cluster]):
    async def wait(
        self,
        check: Callable[[], Awaitable[Verdict]],
        on: Sequence[tuple[Store, str | None]],
        suspects: Callable[[], Sequence[Suspect]] = tuple,
    ) -> Verdict:
        """Check whenever one of the stores has news of the name or the owner's UID beside it.

        If nothing moves, the `suspects` and what serves them are searched for the cause.
        """
        changed, followed = asyncio.Event(), set[tuple[Store, str | None]]()
        stall = Stall(self.session, min(_SECONDS_TO_STALL, self.spec.fail_after / 2, self.waiter.timeout / 4), changed)

        def follow(news: Iterable[tuple[Store, str | None]]) -> None:
            for store, key in news:
                if (store, key) not in followed:
                    followed.add((store, key))
                    stack.enter_context(store.notifying(changed, key or ""))

        async def check_and_explain() -> Verdict:
            verdict = await check()
            if not verdict.ready:
                verdict = await stall.explain(verdict, suspects())
                follow(stall.news)
            return verdict

        with contextlib.closing(stall), contextlib.ExitStack() as stack:
            follow(on)
            return await self.waiter.until(check_and_explain, changed=changed)

    async def wait_until_gone(self, api: Api, obj: Object, members: Api | None = None) -> None:
        """Until the object is gone or a namesake, and none of the `members` that it owned is left."""
        namespace, name, uid = namespace_of(obj), name_of(obj), uid_of(obj)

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

        stores: list[tuple[Store, str | None]] = [(self.session.store(api, namespace), name)]
        stores += [(self.session.store(members, namespace), uid)] if members else []

        def suspects() -> list[Suspect]:
            live = self.session.store(api, namespace).get(name)
            return [Suspect([live], NEVER)] if live and is_terminating(live) else []

        await self.wait(check, stores, suspects)
