"""What scaling asks of a cluster. No I/O."""

from vmflow.kube.api.discovery import is_known
from vmflow.kube.kinds.disk.needs import add_use_needs
from vmflow.kube.needs import FOLLOW, Needs, Permission
from vmflow.kube.objects import DEPLOYMENTS, JOBS, PODS, REPLICA_SETS, VM_POOLS, VMI_SETS, VMIS, VMS, Api

_MEMBERS = {VMI_SETS.kind: [VMIS], VM_POOLS.kind: [VMS], DEPLOYMENTS.kind: [REPLICA_SETS, PODS]}


def add_scale_needs(api: Api, namespace: str, needs: Needs) -> None:
    needs.use(api, namespace)
    for member in _MEMBERS.get(api.kind, [PODS]):
        needs.allow("plan", member, namespace, *FOLLOW)
    if api.kind == VM_POOLS.kind:
        add_use_needs(namespace, needs)
    whole, scale = (Permission("patch", api.group, api.plural, part, namespace) for part in ("", "scale"))
    if not is_known(api):
        needs.allow("plan", api, namespace, "get", subresource="scale")
    choice = (whole,) if api.kind == JOBS.kind else (scale, whole) if is_known(api) else (scale,)
    needs.permissions["apply", namespace].add(choice)
