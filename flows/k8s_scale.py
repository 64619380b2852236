from vmflow.flows._resource_flow import resource_flow
from vmflow.kube.scale import Scale

k8s_scale = resource_flow(Scale, "Scale a workload, and wait until exactly that many replicas are ready.")
