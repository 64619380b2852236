from vmflow.flows._resource_flow import resource_flow
from vmflow.kube.disk import Pvc

kubevirt_pvc = resource_flow(Pvc, "Create, fill, grow or delete a PersistentVolumeClaim.")
