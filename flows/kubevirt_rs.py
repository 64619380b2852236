from vmflow.kube.kinds.replicaset.resource import ReplicaSet
from vmflow.runtime.resource_flow import resource_flow

kubevirt_rs = resource_flow(ReplicaSet, "Create, change, scale or delete a replica set of KubeVirt VMIs.")
