from vmflow.decort.kinds.rg.resource import ResourceGroup
from vmflow.runtime.resource_flow import resource_flow

decort_rg = resource_flow(ResourceGroup, "Create or delete a DECORT resource group.")
