"""Things for office hours to stop, and a way to run them without Prefect."""

from support.standins import SETS, VMIS, VMS, guest
from support.waiting import eventually
from vmflow.core.marks import OFFICE_HOURS_MARK
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.operations.power.request import OfficeHoursRequest, office_hours_pipeline

ENV = {"env": "dev"}


async def switch(action, *, dry_run=False, allow_data_loss=False, **request):
    async with Sessions() as sessions:
        pipeline = await office_hours_pipeline(OfficeHoursRequest.parse({"action": action, **request}), sessions)
        async with Run(pipeline, allow_data_loss=allow_data_loss, sessions=sessions) as run:
            return await (run.plan() if dry_run else run.apply())


def add_machine(kube, name, labels=ENV, annotations=None, **policy):
    template = {"metadata": {"annotations": annotations or {}}, "spec": guest()}
    spec = {**(policy or {"runStrategy": "Always"}), "template": template}
    kube.create(VMS, {"metadata": {"name": name, "labels": labels}, "spec": spec})


def add_set(kube, name, replicas, labels=ENV):
    """With the labels on its guests only, as `kubevirt_rs` makes it."""
    template = {"metadata": {"labels": {**labels, "app": name}}, "spec": guest()}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    kube.create(SETS, {"metadata": {"name": name}, "spec": spec})


def add_pool(kube, name, replicas, *disks):
    volumes = [{"dataVolume": {"name": disk["metadata"]["name"]}} for disk in disks]
    machine = {"runStrategy": "Always", "template": {"spec": guest(*volumes)}, "dataVolumeTemplates": disks}
    template = {"metadata": {"labels": {**ENV, "app": name}}, "spec": machine}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "virtualMachineTemplate": template}
    kube.create("virtualmachinepools", {"metadata": {"name": name, "labels": ENV}, "spec": spec})


def preserving(preservation):
    return {"scaleInStrategy": {"proactive": {"statePreservation": preservation}}}


def wait_until_up(kube, count):
    def running():
        return [vmi for vmi in kube.list(VMIS) if vmi.get("status", {}).get("phase") == "Running"]

    eventually(lambda: len(running()) == count, f"{count} running guests")


def mark_of(kube, plural, name):
    return kube.get(plural, name)["metadata"].get("annotations", {}).get(OFFICE_HOURS_MARK)
