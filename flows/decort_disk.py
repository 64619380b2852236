from vmflow.decort.kinds.disk.resource import DataDisk
from vmflow.runtime.resource_flow import resource_flow

decort_disk = resource_flow(DataDisk, "Create, grow or delete a DECORT data disk.")
