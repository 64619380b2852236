from collections.abc import Mapping
from typing import Annotated, Any, Unpack

from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.runtime import flow_run
from pydantic import Field

from vmflow.core.result import Result
from vmflow.engine.approved import APPROVED, ASKED, PLANNED, ShownPlan
from vmflow.engine.options import APPROVAL, RunOptions
from vmflow.flowrun import approval
from vmflow.flowrun.attempt import entry_of, this_attempt
from vmflow.flowrun.children import Children
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flowrun.lateness import refuse_if_late
from vmflow.flowrun.publication import Publication
from vmflow.flowrun.run_name import name_run
from vmflow.operations.rollout import WAVE_SIZE, Rollout, merged, without_steps
from vmflow.report.markdown import markdown


@vmflow_flow("dry_run", *APPROVAL, "max_lateness")
async def rollout(
    pipeline: Annotated[str, Field(description="The name under which the pipeline is published.")],
    targets: Annotated[
        dict[str, dict[str, Any]] | list[dict[str, Any]],
        Field(description='The variables of each target, such as {"berlin": {"cluster": "de-1"}}, or a list of them.'),
    ],
    canaries: Annotated[int, Field(description="How many go first. If one of them fails, the rollout halts.")] = 1,
    wave_size: Annotated[int, Field(description="How many of the rest go at a time.")] = WAVE_SIZE,
    max_failures: Annotated[int, Field(description="It halts once more than this many have failed.")] = 0,
    **options: Unpack[RunOptions],
) -> Result:
    """Apply a published pipeline to many targets, as child runs: a canary first, and then the rest in waves."""
    refuse_if_late(options.pop("max_lateness", None))
    limits = {"canaries": canaries, "wave_size": wave_size, "max_failures": max_failures}
    wish = Rollout.parse({"pipeline": pipeline, "targets": targets, **limits, **options})
    name = wish.pipeline.removeprefix("pipeline/")
    publication = await Publication.named(name)
    wish.refuse_variables_but(publication.offered)
    async with get_client() as client:
        await name_run(client, f"roll out {name}{' (dry run)' * wish.dry_run}")
        children = Children(client, f"pipeline/{name}", wish.targets)
        async with children.cancelled_with_the_rollout():
            results = await children.run("plan", [*wish.targets])
            if not wish.dry_run:
                must_ask = wish.require_approval or bool(publication.options.get("require_approval"))
                results = await _apply(wish, client, children, results, must_ask=must_ask)
    return merged(name, {target: results[target] for target in wish.targets})


async def _apply(
    wish: Rollout, client: PrefectClient, children: Children, plans: dict[str, Result], *, must_ask: bool
) -> dict[str, Result]:
    good = [target for target in wish.targets if plans[target].ok]
    shown = {
        target: ShownPlan.model_validate(await entry_of(client, children.runs["plan", target].id, PLANNED))
        for target in good
    }
    left = [target for target in good if not shown[target].is_idle]
    results = {target: plan for target, plan in plans.items() if target not in left}

    def why_halt(more: Mapping[str, Result]) -> str | None:
        return wish.why_halt(
            [target for target, each in {**results, **more}.items() if not each.ok], left[: wish.canaries]
        )

    if must_ask and not why_halt({}):
        if any(step.writes for target in left for step in shown[target].steps.values()):
            await _ask(merged(wish.pipeline, {target: plans[target] for target in wish.targets}), wish, children)
        for target in left:
            await children.journal.put(children.key("apply", target), shown[target].model_dump(mode="json"))
    for number, wave in enumerate(wish.waves(left)):
        if why_halt({}):
            break
        children.say(f"{'Canary' if number == 0 and wish.canaries else 'Wave'}: {', '.join(wave)}")
        results |= await children.run("apply", wave, lambda so_far: bool(why_halt(so_far)))
    halted = without_steps("", note=f"not begun: {why_halt({})}")
    return dict.fromkeys(left, halted) | results


async def _ask(plan: Result, wish: Rollout, children: Children) -> None:
    """The plan is that of the children which have planned, and a later attempt finds the same ones."""
    journal = this_attempt().journal
    if not (journal.get(APPROVED) or (journal.get(ASKED) and await approval.answered(plan))):
        children.say(f"Waiting for approval. Resume this run in the Prefect UI: {flow_run.ui_url or flow_run.id}")
        in_full = markdown(plan, planned=True)
        await approval.ask(plan, in_full, wish.approval_timeout, lambda: journal.put(ASKED, True))
    await journal.put(APPROVED, True)
