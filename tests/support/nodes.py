"""Nodes to evacuate."""

from support.standins import VMIS
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.operations.evacuate.request import EvacuationRequest, evacuation_pipeline


class Nodes:
    """Two of this test's own, since a cordon is for the whole cluster. Guests start on `old`."""

    def __init__(self, kube):
        self.kube, self.old, self.new = kube, f"{kube.namespace}-a", f"{kube.namespace}-b"
        for name in (self.old, self.new):
            kube.create("nodes", {"metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}})
        kube.tune(nodes=f"{self.old},{self.new}")

    def cordon(self, name, value=True):
        self.kube.patch("nodes", name, {"spec": {"unschedulable": value}})

    def guests_on(self, node):
        return [vmi["metadata"]["name"] for vmi in self.kube.list(VMIS) if vmi["status"].get("nodeName") == node]

    async def evacuate(self, allow_restart=False, **options):
        request = EvacuationRequest.parse({"node": self.old, **options})
        async with Sessions() as sessions:
            pipeline = await evacuation_pipeline(request, sessions)
            async with Run(pipeline, allow_restart=allow_restart, sessions=sessions) as run:
                return {key.partition("/")[2][:-1]: step for key, step in (await run.apply()).steps.items()}
