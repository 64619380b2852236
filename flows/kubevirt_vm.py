from vmflow.flows._resource_flow import resource_flow
from vmflow.kube.vm import VirtualMachine

kubevirt_vm = resource_flow(VirtualMachine, "Create, change, start, stop, restart or delete a KubeVirt VM.")
