"""What `prefect_internals` counts on. A failure here means that Prefect has changed."""

import ast
from uuid import uuid4

from prefect import flow
from prefect.client.schemas.objects import FlowRun
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner, _starter_engine
from prefect.types.entrypoint import EntrypointType
from support.checkout import ROOT

from vmflow.flowrun.prefect_internals import (
    also_serve,
    describe_deployment,
    start_runs_with,
    stop_serving,
)


def test_a_deployment_gets_the_flow_s_form_and_no_field_of_the_user_s():
    @flow
    def greet(name):
        """Says hello."""

    deployment = RunnerDeployment(name="default", flow_name="greet", entrypoint="greetings.greet")
    describe_deployment(deployment, greet)

    assert list(deployment._parameter_openapi_schema.properties) == ["name"]
    assert (deployment.description, deployment.entrypoint_type) == ("Says hello.", EntrypointType.MODULE_PATH)
    assert not deployment.model_fields_set & {"parameters", "schedules", "tags", "paused", "concurrency_limit"}


def test_a_runner_asks_for_the_runs_of_a_deployment_only_while_it_is_served():
    runner, deployment_id = Runner(), uuid4()
    also_serve(runner, deployment_id, "shop")
    assert runner._deployment_registry.get_deployment_ids() == {deployment_id}
    stop_serving(runner, deployment_id)
    assert runner._deployment_registry.get_deployment_ids() == set()


async def test_a_runner_starts_its_runs_with_the_function_that_it_is_given(monkeypatch):
    calls = []

    async def record(command, **options):
        calls.append((command[1:], options))

    monkeypatch.setattr(_starter_engine, "run_process", _starter_engine.run_process)
    start_runs_with(record)
    await _starter_engine.EngineCommandStarter().start(run := FlowRun(flow_id=uuid4()))
    [(command, options)] = calls
    assert (command, options["env"]["PREFECT__FLOW_RUN_ID"]) == (["-m", "prefect.engine"], str(run.id))
    assert options.keys() == {"env", "cwd", "stream_output", "task_status", "task_status_handler"}


def test_no_other_module_that_imports_prefect_reaches_for_a_private_name():
    def private_names(tree):
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("prefect"):
                yield from (
                    name for name in [*node.module.split("."), *(each.name for each in node.names)] if name[0] == "_"
                )
            elif isinstance(node, ast.Attribute) and node.attr[0] == "_" and not node.attr.endswith("__"):
                yield from [] if ast.unparse(node.value) in ("self", "cls") else [node.attr]

    sources = [path for folder in ("src", "flows", "tasks", "deployments") for path in (ROOT / folder).rglob("*.py")]
    users = [path for path in sources if "from prefect" in path.read_text()]
    assert [path.name for path in users if any(private_names(ast.parse(path.read_text())))] == ["prefect_internals.py"]
