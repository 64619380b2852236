"""Office hours: the tasks that stop and start each kind of match, and the flow."""

from typing import Annotated

from prefect import flow
from pydantic import Field

from vmflow import tasks
from vmflow.core.office_hours import OfficeHoursAction
from vmflow.core.result import Result
from vmflow.decort.office_hours import OfficeHoursKvmvm
from vmflow.engine.matching import MAX_TARGETS
from vmflow.engine.office_hours import OfficeHoursRequest, office_hours_pipeline
from vmflow.execution.options import RunOptions
from vmflow.kube.office_hours.resource import OfficeHoursPool, OfficeHoursSet, OfficeHoursVm
from vmflow.runtime.composition import StepTasks, tasks_of
from vmflow.runtime.execution import execute
from vmflow.runtime.forms import with_form
from vmflow.runtime.parameters import (
    APPROVAL_TIMEOUT,
    DEFAULT_MAX_LATENESS,
    AccountName,
    AllowDataLoss,
    ApprovalTimeout,
    DecortConnection,
    DryRun,
    KubernetesConnection,
    MaxLateness,
    MaxTargets,
    Namespaces,
    RequireApproval,
    RgName,
    Selector,
    Tags,
    WaitTimeout,
    WorkflowCallback,
    WorkflowContext,
)
from vmflow.tasks.office_hours import clear_mark

Action = Annotated[
    OfficeHoursAction, Field(title="Action", description="Stop what matches, or start what a stop stopped.")
]
Groups = Annotated[
    list[str] | None,
    Field(title="Groups", description="Selectors in the order of starting, such as tier=db. The rest starts last."),
]


@tasks_of(OfficeHoursVm)
async def vm_tasks(vm: OfficeHoursVm, step: StepTasks) -> None:
    await step.plan(tasks.build, vm)
    await step.run(tasks.apply, vm)
    await step.run(tasks.start_vm, vm)
    await step.run(tasks.stop_vm, vm)
    await step.run(tasks.wait_for_vm, vm)
    await step.run(clear_mark, vm)


@tasks_of(OfficeHoursPool)
@tasks_of(OfficeHoursSet)
async def workload_tasks(workload: OfficeHoursSet, step: StepTasks) -> None:
    await step.plan(tasks.build, workload)
    await step.run(tasks.apply, workload)
    await step.run(tasks.wait_for_replicas, workload)
    await step.run(clear_mark, workload)


@tasks_of(OfficeHoursKvmvm)
async def kvmvm_tasks(vm: OfficeHoursKvmvm, step: StepTasks) -> None:
    await step.plan(tasks.build, vm)
    await step.run(tasks.power_off, vm)
    await step.run(tasks.power, vm)
    await step.run(clear_mark, vm)


@with_form
@flow(validate_parameters=False, persist_result=False)
async def power(
    action: Action,
    namespaces: Namespaces = None,
    selector: Selector = None,
    tags: Tags = None,
    account_name: AccountName = None,
    rg_name: RgName = None,
    groups: Groups = None,
    max_targets: MaxTargets = MAX_TARGETS,
    wait_timeout: WaitTimeout = None,
    kubernetes_connection: KubernetesConnection = None,
    decort_connection: DecortConnection = None,
    dry_run: DryRun = False,
    allow_data_loss: AllowDataLoss = False,
    require_approval: RequireApproval = False,
    approval_timeout: ApprovalTimeout = APPROVAL_TIMEOUT,
    workflow_callback: WorkflowCallback = None,
    workflow_context: WorkflowContext = None,
    max_lateness: MaxLateness = DEFAULT_MAX_LATENESS,
) -> Result:
    """Stop the VMs that match labels or tags for the night, or start again those that it stopped."""
    request = {name: value for name, value in locals().items() if name in OfficeHoursRequest.model_fields}
    options = RunOptions.among(locals())
    return await execute(lambda sessions: office_hours_pipeline(OfficeHoursRequest.parse(request), sessions), options)
