from vmflow.kube.kinds.disk.resource import Pvc
from vmflow.runtime.resource_flow import resource_flow

kubevirt_pvc = resource_flow(Pvc, "Create, fill, grow or delete a PersistentVolumeClaim.")
