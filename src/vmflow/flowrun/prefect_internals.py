"""All that rests on what Prefect does not promise. A test fails as soon as one of these stops working."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any
from uuid import UUID

from prefect import Flow
from prefect.types.entrypoint import EntrypointType

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment
    from prefect.runner import Runner


def describe_deployment(deployment: "RunnerDeployment", flow: Flow[..., Any]) -> None:
    """Give it the flow's form and description. The public constructors set every field, the user's changes too."""
    deployment._entrypoint_type = EntrypointType.MODULE_PATH
    deployment._set_defaults_from_flow(flow)


def also_serve(runner: "Runner", deployment_id: UUID, name: str) -> None:
    """The public way to add a deployment registers it anew, and so would undo what its publisher has set."""
    runner._deployment_registry.register_deployment(deployment_id, name)


def stop_serving(runner: "Runner", deployment_id: UUID) -> None:
    runner._deployment_registry._deployment_ids.discard(deployment_id)


def start_runs_with(run_process: Callable[..., Awaitable[Any]]) -> None:
    """A runner has no setting for how it starts a run's process. This holds for every runner of this process."""
    vars(import_module("prefect.runner._starter_engine"))["run_process"] = run_process
