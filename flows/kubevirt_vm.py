from vmflow.kube.kinds.vm.resource import VirtualMachine
from vmflow.runtime.resource_flow import resource_flow

kubevirt_vm = resource_flow(VirtualMachine, "Create, change, start, stop, restart or delete a KubeVirt VM.")
