from vmflow.kube.kinds.disk.resource import DataVolume
from vmflow.runtime.resource_flow import resource_flow

kubevirt_dv = resource_flow(DataVolume, "Create, fill, grow or delete a CDI DataVolume.")
