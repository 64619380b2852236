from vmflow.kube.kinds.scale.resource import Scale
from vmflow.runtime.resource_flow import resource_flow

k8s_scale = resource_flow(Scale, "Scale a workload, and wait until exactly that many replicas are ready.")
