from vmflow.decort.kinds.kvmvm.resource import Kvmvm
from vmflow.runtime.resource_flow import resource_flow

decort_kvmvm = resource_flow(Kvmvm, "Create, change, power or delete a DECORT virtual machine.")
