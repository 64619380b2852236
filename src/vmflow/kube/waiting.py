"""How the Kubernetes kinds wait: on their watches, and with a look for the cause when nothing moves."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from vmflow.core.resource import Resource
from vmflow.core.waiting import READY, Verdict, waiting
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.api.store import Store
from vmflow.kube.causes.choosing import NEVER, Related
from vmflow.kube.causes.stall import Stall
from vmflow.kube.objects import Api, Object, dig, is_terminating, name_of, namespace_of, uid_of

_SECONDS_TO_STALL = 5


class Watcher:
    def __init__(self, step: Resource[Any, Cluster]) -> None:
        self._step = step
        self._cluster = step.session

    async def until(
        self,
        check: Callable[[], Awaitable[Verdict]],
        on: Sequence[tuple[Store, str | None]],
        related: Callable[[], Sequence[Related]] = tuple,
    ) -> Verdict:
        """Check whenever one of the stores hears of the name or the owner's UID beside it.

        If nothing moves, the `suspects` and what serves them are searched for the cause.
        """
        changed, followed = asyncio.Event(), set[tuple[Store, str | None]]()
        stall = Stall(
            self._cluster,
            min(_SECONDS_TO_STALL, self._step.spec.fail_after / 2, self._step.waiter.timeout / 4),
            changed,
        )

        def follow(triggers: Iterable[tuple[Store, str | None]]) -> None:
            for store, key in triggers:
                if (store, key) not in followed:
                    followed.add((store, key))
                    stack.enter_context(store.notifying(changed, key or ""))

        async def check_and_explain() -> Verdict:
            verdict = await check()
            if not verdict.ready:
                verdict = replace(await stall.explain(verdict, related()), ask_again=verdict.ask_again)
                follow(stall.triggers)
            return verdict

        with contextlib.closing(stall), contextlib.ExitStack() as stack:
            follow(on)
            return await self._step.waiter.until(check_and_explain, changed=changed)

    async def until_gone(self, api: Api, obj: Object, members: Api | None = None) -> None:
        """Until the object is gone or a namesake, and none of the `members` that it owned is left."""
        namespace, name, uid = namespace_of(obj), name_of(obj), uid_of(obj)

        async def check() -> Verdict:
            live = await self._cluster.cached(api, namespace, name)
            if members:
                await self._cluster.store(members, namespace).sync()
                left = self._cluster.store(members, namespace).owned_by(uid)
                if not left and uid_of(live) != uid:
                    # The two watches are not ordered against each other.
                    await self._cluster.select(members, namespace, dig(obj, "status.labelSelector", ""))
                    left = self._cluster.store(members, namespace).owned_by(uid)
                if left:
                    return waiting(f"{len(left)} of its {members.kind}s still shutting down")
            if uid_of(live) != uid:
                return READY
            finalizers = dig(live, "metadata.finalizers", [])
            if "kubernetes.io/pvc-protection" in finalizers:
                return waiting("being deleted, once no pod or VM uses it")
            return waiting("being deleted" + (f", held by {', '.join(finalizers)}" if finalizers else ""))

        stores: list[tuple[Store, str | None]] = [(self._cluster.store(api, namespace), name)]
        stores += [(self._cluster.store(members, namespace), uid)] if members else []

        def related() -> list[Related]:
            live = self._cluster.store(api, namespace).get(name)
            return [Related([live], NEVER)] if live and is_terminating(live) else []

        await self.until(check, stores, related)
