from vmflow.flows._resource_flow import resource_flow
from vmflow.kube.disk import DataVolume

kubevirt_dv = resource_flow(DataVolume, "Create, fill, grow or delete a CDI DataVolume.")
