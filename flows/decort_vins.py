from vmflow.decort.kinds.vins.resource import PrivateNetwork
from vmflow.runtime.resource_flow import resource_flow

decort_vins = resource_flow(PrivateNetwork, "Create or delete a DECORT private network (ViNS).")
