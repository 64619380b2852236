from vmflow.flows._resource_flow import resource_flow
from vmflow.kube.replicaset import ReplicaSet

kubevirt_rs = resource_flow(ReplicaSet, "Create, change, scale or delete a replica set of KubeVirt VMIs.")
