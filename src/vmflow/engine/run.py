"""Plans a pipeline, then applies it. Each step starts the moment the steps that it needs are done."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self, Unpack

from vmflow.core.errors import InvalidInput, Malformed, MissingDependency, VmflowError, describe
from vmflow.core.gate import Approval, Authority
from vmflow.core.journal import NO_JOURNAL
from vmflow.core.listing import end_of_life, expires_at
from vmflow.core.resource import BUILD, AnyResource, Session
from vmflow.core.result import KNOWN_AFTER_APPLY, Destination, Result, StepResult, change
from vmflow.core.secrets import scrub
from vmflow.core.spec import Spec
from vmflow.engine.destroy import reversed_for_destroy
from vmflow.engine.lock_names import pipeline_lock, rank
from vmflow.engine.options import CONSENTS, RunOptions, checked
from vmflow.engine.orphans import Orphans, find_orphans, with_pruning
from vmflow.engine.selection import narrowed
from vmflow.engine.sessions import Sessions, fetch_secrets
from vmflow.engine.steps.apply import Apply
from vmflow.engine.steps.blocked import check_quotas, hold_back
from vmflow.engine.steps.planned import Planned
from vmflow.engine.steps.runner import DIRECT, NO_LOCKS, Listener, Locks, Runner, perform_with_retries, walk
from vmflow.engine.steps.upstream import Upstream, Upstreams
from vmflow.pipeline.model import Binding, Pipeline, Secrets, Step


class Run:
    """One run of a pipeline: `async with Run(pipeline) as run`, then `plan()`, `apply()` or both."""

    def __init__(
        self,
        pipeline: Pipeline,
        *,
        destroy: bool = False,
        sessions: Sessions | None = None,
        is_thorough: bool = True,
        **options: Unpack[RunOptions],
    ) -> None:
        """`sessions` are for sharing with other runs, and stay open. Without them it has only the environment.

        Unless it `is_thorough` or prunes, it looks for no orphans of a kind that is slow to find and has no step.
        """
        options = checked(options)
        prune, only = options["prune"], options["only"]
        if prune and pipeline.owner is None:
            raise InvalidInput("pruning goes by the marks of a pipeline's name; give the file a name, and apply it")
        if prune and only:
            raise InvalidInput(
                "pruning takes the whole file, to tell what it no longer names; leave out only, or prune"
            )
        # What a removal depends on is the reverse, so a destroy is narrowed once it has been reversed.
        self.pipeline = narrowed(pipeline, only) if only and not destroy else pipeline
        self.specs: dict[str, Spec] = {}
        """Of the steps whose objects are known."""
        self.orphans: Orphans | None = None
        """None until they have been looked for."""
        self.planned: dict[str, Planned] = {}
        self.sessions: dict[str, Session] = {}
        self.descriptions: dict[str, str] = {}
        """The object of each step, as far as it is known."""
        self.reload: Callable[[], Awaitable[Pipeline]] | None = None
        self._destroy = destroy
        self._consent = {name: True for name in (*CONSENTS, "adopt") if options.get(name)}
        self._max_prune = options["max_prune"] if prune else None
        self._only = only
        self._lock_name = pipeline.lock_name
        self._identities: dict[str, str] = {}
        self.journal = NO_JOURNAL
        self._is_thorough = is_thorough or prune or destroy
        self._unpruned: Pipeline | None = None
        self._warnings = list(pipeline.warnings)
        self._shared_sessions = sessions
        self._destinations: dict[str, Destination] = {}
        self._authorities: dict[str, Authority] = {}
        self._approved: dict[str, Approval] | None = None
        self.secrets: Secrets = {}
        self._outputs: dict[str, dict[str, Any]] = {}
        self._upstreams = Upstreams({})
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with contextlib.AsyncExitStack() as stack:
            sessions = self._shared_sessions or await stack.enter_async_context(Sessions())
            self.secrets = await fetch_secrets(self.pipeline.secret_names, sessions.vault, required=not self._destroy)
            await self._add_idle_connections(sessions)
            for name, connection in self.pipeline.connections.items():
                self.sessions[name] = await sessions.open(connection, self.secrets)
                await self.sessions[name].forget()
                steps = (step for step in self.pipeline.steps.values() if step.connection == name)
                managed = frozenset(step.ref for step in steps if step.ref)
                self._authorities[name] = Authority(
                    self.pipeline.owner,
                    self._destroy,
                    managed,
                    expires_after=self.pipeline.expires_after,
                    name=self._lock_name,
                    is_repair=self.pipeline.is_repair,
                    shared=self.pipeline.shared,
                )
            if self._destroy:
                await self._reverse_for_destroy()
            self._stack = stack.pop_all()
        return self

    async def _add_idle_connections(self, sessions: Sessions) -> None:
        """Those of steps that are left out, to look for orphans on. A machine may well have no login for them."""
        idle = {each.connection.name: each.connection for each in self.pipeline.idle_scopes if self._knows_its_own}
        for name in sorted(idle.keys() - self.pipeline.connections.keys()):
            try:
                secrets = await fetch_secrets(idle[name].secret_names, sessions.vault)
                await (await sessions.open(idle[name], secrets)).destination()
            except VmflowError as error:
                if self._max_prune is not None:
                    self._warnings.append(f"nothing on {name} is pruned: {error}")
            else:
                self.pipeline = replace(self.pipeline, connections={**self.pipeline.connections, name: idle[name]})

    async def __aexit__(self, *exc_info: object) -> None:
        await self._stack.aclose()

    @property
    def refused(self) -> bool:
        """Whether the last plan found bad input."""
        return any(planned.refused for planned in self.planned.values())

    @property
    def writes(self) -> bool:
        """Whether the last plan has anything to approve."""
        return not self.refused and any(planned.writes for planned in self.planned.values())

    @property
    def locks(self) -> list[str]:
        """What the last plan must have to itself, in the order to take them in. None if it writes nothing."""
        writers = {key: each for key, each in self.planned.items() if each.writes or each.updates_marks}
        if not writers or self.refused:
            return []
        narrower = {name for planned in writers.values() if planned.resource for name in planned.resource.plan.locks}
        steps = (self.pipeline.steps[key] for key in writers)
        owners = {self._lock_of(step.removes_for, step.connection) for step in steps if step.removes_for}
        return sorted({*self.own_locks, *owners, *narrower}, key=rank)

    @property
    def own_locks(self) -> list[str]:
        return sorted({self._lock_of(self._lock_name, step.connection) for step in self.pipeline.steps.values()})

    def _lock_of(self, pipeline: str, connection: str) -> str:
        return pipeline_lock(pipeline, self._identities.get(connection, ""))

    async def identify(self) -> None:
        """Before its locks are named. A connection on which nothing could be planned is not asked again."""
        steps = self.pipeline.steps
        working = {steps[key].connection for key, each in self.planned.items() if not each.result.error}
        for name in sorted(working - self._identities.keys()):
            self._identities[name] = await self.sessions[name].identity()

    async def plan(self) -> Result:
        """Read everything afresh and say what an apply would do. Never writes."""
        if self.planned:
            await self.forget()
            self._unpruned = await self.reload() if self.reload else self._unpruned
        self.pipeline = self._unpruned = self._unpruned or self.pipeline
        await self._plan_steps()
        if self._knows_its_own and (self.orphans is None or self._max_prune is not None):
            self.orphans = await self._find_orphans()
        if self._max_prune is not None and self.orphans and self.orphans.found:
            consent = "allow_data_loss" in self._consent
            self.pipeline = with_pruning(
                self.pipeline, self.orphans, self._max_prune, destroy=self._destroy, allow_data_loss=consent
            )
            await self._plan_steps()
        return self.summarise({key: planned.result for key, planned in self.planned.items()}, planned=True)

    def judged(self, plan: Result) -> Result:
        """The last plan, for whoever only plans: a step that no consent and no earlier step can help is red."""
        hopeless = {
            key: each.result.model_copy(update={"status": "failed", "error": reason, "notes": _others(each, reason)})
            for key, each in self.planned.items()
            if (reason := each.why_hopeless)
        }
        return self.summarise(plan.steps | hopeless, planned=True) if hopeless else plan

    async def forget(self) -> None:
        await asyncio.gather(*(session.forget() for session in self.sessions.values()))

    @property
    def _knows_its_own(self) -> bool:
        return bool(self.pipeline.owner and self.pipeline.is_whole)

    async def _find_orphans(self) -> Orphans:
        prunes = self._max_prune is not None
        # The run is red by now, and a search on a connection that is down would only make it say so later.
        if not prunes and any(each.result.error for each in self.planned.values()):
            return Orphans()
        specs = {key: spec for key, spec in self.specs.items() if key in self.pipeline.steps}
        return await find_orphans(
            self.pipeline, specs, self.sessions, self.clusters, must_answer=prunes, is_thorough=self._is_thorough
        )

    async def _plan_steps(self) -> None:
        await self.destinations()
        self.planned, self._outputs, self._upstreams = {}, {}, Upstreams(self.clusters)
        async with asyncio.TaskGroup() as tasks:
            walk(self.pipeline.steps.values(), self._plan_step, tasks)
        check_quotas(self.pipeline.steps, self.planned, self.clusters)
        hold_back(self.pipeline.steps, self.planned, self.clusters)

    async def destinations(self) -> dict[str, Destination]:
        """Where each connection leads. One that cannot be resolved has no address, and its steps will say why."""

        async def resolve(name: str) -> Destination:
            try:
                return await self.sessions[name].destination()
            except VmflowError:
                return Destination(platform=self.pipeline.connections[name].platform)

        self._destinations = dict(zip(self.sessions, await asyncio.gather(*map(resolve, self.sessions)), strict=True))
        return self._destinations

    @property
    def clusters(self) -> dict[str, str]:
        """For each connection, where its objects are. Two logins to one cluster or cloud have the same."""
        return {name: f"{each.platform} {each.address or name}" for name, each in self._destinations.items()}

    def approve(self, approvals: dict[str, Approval] | None = None) -> None:
        """A person has said yes, by default to the last plan. From now on, no step destroys what that did not show."""
        self._approved = self.approvals() if approvals is None else approvals

    def approvals(self) -> dict[str, Approval]:
        return {
            key: Approval(each.resource.plan.effects if each.resource else (), each.is_tentative, writes=each.writes)
            for key, each in self.planned.items()
        }

    def approval(self, step: Step) -> Approval | None:
        return None if self._approved is None else self._approved.get(step.key, Approval((), writes=False))

    async def apply(
        self,
        runner: Runner = DIRECT,
        listeners: Iterable[Listener] = (),
        *,
        clean_up_on_failure: bool = False,
        locks: Locks = NO_LOCKS,
        just_planned: bool = False,
    ) -> Result:
        """Carry out the plan. A step that fails is in the result, not raised."""
        if not self.planned:
            await self.plan()
            just_planned = True
        apply = Apply(self, runner, list(listeners), locks, just_planned=just_planned, clean_up=clean_up_on_failure)
        return await apply.all_steps()

    def summarise(self, results: dict[str, StepResult], *, planned: bool = False) -> Result:
        steps = {key: results[key] for key in self.pipeline.steps}
        orphans = self.orphans or Orphans()
        pruned = {
            each.target
            for each in steps.values()
            if each.status == "changed" and each.action == "delete" and not planned
        }
        unmatched = [
            f"{key}: its selector matches nothing"
            for key, each in self.planned.items()
            if each.resource and each.resource.plan.matches_nothing and not self.pipeline.steps[key].needs
        ]
        ok = all(step.status in ("changed", "unchanged") for step in steps.values())
        own = None if self._destroy else self.pipeline.outputs
        outputs = own({key: step.outputs for key, step in steps.items()}) if own else {}
        lacking = [f"the output {name} has no value" for name, value in outputs.items() if value is None]
        unmatched += lacking if ok and self.pipeline.is_whole and not planned else []
        return Result(
            pipeline=self.pipeline.name,
            ok=ok,
            outputs=outputs,
            changed=any(step.status == "changed" for step in steps.values()),
            steps=steps,
            connections=self._destinations,
            orphans=[name for each in orphans.found if (name := scrub(each.found.description)) not in pruned],
            warnings=[scrub(each) for each in (*self._warnings, *orphans.warnings, *unmatched)],
            expires_at=self._expires_at(steps.values()),
            commit=self.pipeline.commit,
        )

    def _expires_at(self, steps: Iterable[StepResult]) -> datetime | None:
        seconds = self.pipeline.expires_after
        if seconds is None or self._destroy:
            return None
        found = [
            each for planned in self.planned.values() if planned.resource and (each := planned.resource.as_found())
        ]
        own = [each for each in found if each.belongs_to(self.pipeline.owner or "")]
        begins_anew = any(each.status == "changed" for each in steps) or any(
            each.mark and each.mark_can_change and each.mark.since is None for each in own
        )
        if begins_anew and not self.pipeline.is_repair:
            return end_of_life(datetime.now(UTC).replace(microsecond=0), seconds)
        return expires_at(own)

    def bind(self, step: Step, outputs: dict[str, dict[str, Any]]) -> Binding:
        binding = step.bind(outputs, self.secrets)
        if binding.spec is not None and self._consent:
            # What no file names is never adopted, and its step was made with the consent that it is to have.
            consent = {} if step.removes_for else self._consent
            return replace(binding, spec=binding.spec.model_copy(update=consent))
        return binding

    def resource(self, step: Step, spec: Spec) -> AnyResource:
        session, authority = self.sessions[step.connection], self._authorities[step.connection]
        if step.removes_for:
            authority = Authority(
                step.removes_for, is_destroy=True, destroyed=authority.destroyed, name=step.removes_for
            )
        resource = step.kind(spec, session, used_as=step.used_as, veto=step.veto, authority=authority)
        resource.keep_notes_in(self.journal, step.key)
        return resource

    async def _reverse_for_destroy(self) -> None:
        steps = self.pipeline.steps
        if any(self.bind(step, {}).unknown for step in steps.values()):
            # Which objects the steps mean can depend on the outputs of those that still exist.
            await self._plan_steps()
        bindings = {key: self.bind(step, self._outputs) for key, step in steps.items()}
        for key, binding in bindings.items():
            self._describe(steps[key], binding)
        self.pipeline = reversed_for_destroy(self.pipeline, bindings)
        if self._only:
            self.pipeline = replace(narrowed(self.pipeline, self._only), connections=self.pipeline.connections)
        self.planned = {}

    async def _plan_step(self, step: Step) -> None:
        upstream = self._upstreams.of(step)
        try:
            planned = await self._observe_and_plan(step, upstream)
        except Exception as error:
            refused = isinstance(error, InvalidInput)
            lacks_location = isinstance(error, InvalidInput) and not any(each.location for each in error.problems)
            message = f"{step.location}: {error}" if lacks_location and step.location else describe(error)
            planned = Planned(StepResult(kind=step.kind.kind, status="failed", error=message), refused=refused)
            planned.cannot_run = isinstance(error, Malformed)
            planned.lacks_dependency = isinstance(error, MissingDependency)
        planned.may_move = bool(upstream)
        planned.result.target = step.description or planned.result.target or self.descriptions.get(step.key)
        self._upstreams.record(step, busy=not planned.is_idle, changes=planned.result.status != "unchanged")
        self.planned[step.key] = planned
        self._outputs[step.key] = planned.result.outputs

    async def _observe_and_plan(self, step: Step, upstream: Upstream) -> Planned:
        if step.kept:
            return Planned(StepResult(kind=step.kind.kind, status="unchanged", notes=[step.kept]))
        binding = self.bind(step, self._outputs)
        self._describe(step, binding)
        unknown = [change(option, None, KNOWN_AFTER_APPLY) for option in binding.unknown]
        later = StepResult(kind=step.kind.kind, status="changed", action="create", changes=unknown)
        if binding.unknown and not upstream:
            raise binding.without_value()
        if binding.spec is None:
            return Planned(later, is_tentative=True)

        resource = self.resource(step, binding.spec)
        resource.expected, resource.is_partial = upstream, bool(binding.unknown)
        try:
            await perform_with_retries(BUILD, resource, step.retries)
        except InvalidInput as error:
            expected = isinstance(error, MissingDependency) and error.ref in upstream
            may_clear = binding.unknown and not step.kind.error_is_certain(error, binding.unknown)
            if not (expected or may_clear or step.ref in upstream):
                raise
            later.action = "update" if step.ref in upstream else "create"
            later.notes.append(f"known after apply; as things stand: {error}")
            return Planned(later, is_tentative=True)

        result = resource.result()
        result.changes = [*result.changes, *unknown]
        if step.ref in upstream:
            result.notes.append("known after apply: an earlier step changes this object first")
        if (unknown or step.ref in upstream) and result.action == "none":
            result.status, result.action = "changed", "delete" if binding.spec.removes else "update"
        return Planned(result, resource, is_tentative=bool(unknown) or step.ref in upstream)

    def _describe(self, step: Step, binding: Binding) -> None:
        if binding.spec is not None:
            self.descriptions[step.key] = scrub(step.kind.describe(binding.spec))
            if step.ref or not binding.unknown:
                self.specs[step.key] = binding.spec


def _others(planned: Planned, note: str) -> list[str]:
    return [each for each in planned.result.notes if each != note]
