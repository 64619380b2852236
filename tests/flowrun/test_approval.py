import pytest
from prefect.runtime import flow_run
from support.objects import vm
from support.runs import apply_document, container_disk
from support.safety import disk, pipeline_of, soon

from vmflow.errors import InvalidInput, RunFailed
from vmflow.flows import destroy_pipeline, run_pipeline


@pytest.fixture
def pipeline(namespace):
    return pipeline_of(namespace, data=disk("data"))


async def test_a_run_shows_its_plan_and_waits_without_a_lock_then_applies_on_yes(server, kube, pipeline):
    async with server.started(lambda: run_pipeline(pipeline, require_approval=True)) as (run, run_id):
        form = await soon(lambda: server.form(run_id))
        assert (form["title"], form["properties"]["approve"]["default"]) == ("Approval", False)
        assert "1 to create" in server.artifacts(run_id)["vmflow-plan"]
        assert (kube.writes(), server.locks(kube.namespace)) == ([], [])

        server.answer(run_id, approve=True)
        assert (await run).steps["data"].status == "changed"
    assert kube.names("datavolumes") == ["data"]

    # Nobody answers this one: it has nothing to ask.
    assert not (await run_pipeline(pipeline, require_approval=True, approval_timeout=1)).changed


async def test_a_run_can_be_answered_from_the_moment_that_it_says_that_it_waits(server, pipeline, monkeypatch):
    replies = []

    def answer_at_once(event, **_):
        if event.startswith("vmflow.object."):
            return
        reply = server.call("POST", f"/flow_runs/{flow_run.id}/resume", {"run_input": {"approve": True}})
        replies.append((event, reply["status"]))
        assert replies == [("vmflow.approval.waiting", "ACCEPT")]

    monkeypatch.setattr("vmflow.flowrun.events.emit_event", answer_at_once)
    assert (await run_pipeline(pipeline, require_approval=True)).steps["data"].status == "changed"
    assert replies == [("vmflow.approval.waiting", "ACCEPT")]


@pytest.mark.parametrize("answer", [{"approve": False}, {}], ids=["no", "an untouched form"])
async def test_anything_but_yes_applies_nothing(server, kube, pipeline, receiver, answer):
    def call():
        return run_pipeline(pipeline, require_approval=True, workflow_callback=receiver.url)

    async with server.started(call) as (run, run_id):
        await soon(lambda: server.form(run_id))
        server.answer(run_id, **answer)
        with pytest.raises(RunFailed, match="the plan was rejected, so nothing was applied"):
            await run
    assert kube.writes() == []
    assert server.run(run_id)["state_type"] == "FAILED"
    assert server.result(run_id)["steps"]["data"]["status"] == "skipped"
    assert receiver.last()["outcome"] == "not_applied"


async def test_no_answer_in_time_means_no(server, kube, pipeline):
    async with server.started(lambda: run_pipeline(pipeline, require_approval=True, approval_timeout=1)) as started:
        run, run_id = started
        with pytest.raises(RunFailed):
            await run
    state = server.run(run_id)["state"]
    assert state["type"] == "FAILED"
    assert "nobody approved the plan within 1 s" in state["message"]
    assert kube.writes() == []


async def test_a_plan_that_has_changed_is_not_applied_even_in_part(server, kube, namespace):
    both = pipeline_of(namespace, data=disk("data", size="2Gi"), logs=disk("logs"))
    async with server.started(lambda: run_pipeline(both, require_approval=True)) as (run, run_id):
        await soon(lambda: server.form(run_id))
        await run_pipeline(pipeline_of(namespace, data=disk("data")))
        kube.forget_requests()
        server.answer(run_id, approve=True)
        with pytest.raises(RunFailed, match="the plan for data has changed"):
            await run
    assert (kube.writes(), server.locks(namespace)) == ([], [])


async def test_approval_to_delete_one_object_does_not_reach_its_namesake(server, kube, pipeline):
    await apply_document(pipeline)
    async with server.started(lambda: destroy_pipeline(pipeline, allow_data_loss=True, require_approval=True)) as (
        run,
        run_id,
    ):
        await soon(lambda: server.form(run_id))
        await apply_document(pipeline, destroy=True, allow_data_loss=True)
        await apply_document(pipeline)
        server.answer(run_id, approve=True)
        with pytest.raises(RunFailed, match="has changed"):
            await run
    assert "deletionTimestamp" not in kube.get("datavolumes", "data")["metadata"]


async def test_the_text_no_is_not_consent_and_nonsense_is_refused(server, kube, pipeline):
    await run_pipeline(pipeline, dry_run="no", require_approval="false")
    await destroy_pipeline(pipeline, allow_data_loss="no")
    assert kube.names("datavolumes") == ["data"]

    with pytest.raises(InvalidInput, match=r"require_approval: expected true or false.*\napproval_timeout: expected"):
        await run_pipeline(pipeline, require_approval="maybe", approval_timeout=0)


async def test_a_restart_that_is_only_owed_takes_the_approval_too(server, kube):
    def pipeline(image):
        return pipeline_of(kube.namespace, db=vm("db", disks=container_disk(image)))

    for image in ("one", "two"):
        await apply_document(pipeline(image))
    kube.forget_requests()
    async with server.started(lambda: run_pipeline(pipeline("two"), require_approval=True, allow_restart=True)) as it:
        await soon(lambda: server.form(it[1]))
        assert kube.writes() == []
        server.answer(it[1], approve=True)
        assert [each.type for each in (await it[0]).steps["db"].effects] == ["interrupts_guest"]


async def test_the_question_names_a_disk_that_would_be_detached(server, kube):
    spare = {"name": "scratch", "volume": {"emptyDisk": {"capacity": "1Gi"}}}
    both, one = (
        pipeline_of(kube.namespace, db=vm("db", run_strategy="Halted", disks=[*container_disk("os"), *more]))
        for more in ([spare], [])
    )
    await apply_document(both)
    async with server.started(lambda: run_pipeline(one, require_approval=True)) as (run, run_id):
        question = str(await soon(lambda: server.form(run_id, "description")))
        server.answer(run_id, approve=True)
        await run
    assert ("scratch" in question, "nothing" in question) == (True, False)
