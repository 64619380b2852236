"""What a VM asks of a cluster, beyond what any guest does. No I/O."""

from vmflow.kube.kinds.disk.needs import add_disk_needs, add_use_needs
from vmflow.kube.kinds.snapshot.taking import add_snapshot_needs
from vmflow.kube.kinds.vm.disks import disk_templates
from vmflow.kube.kinds.vm.restoring import add_restore_needs
from vmflow.kube.kinds.vm.spec import KubevirtVmSpec
from vmflow.kube.needs import Needs
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES, VM_CALLS, VMIS, Object, dig

_CALLS = {"started": "start", "stopped": "stop", "restarted": "restart"}


def add_vm_needs(spec: KubevirtVmSpec, manifest: Object, needs: Needs) -> None:
    namespace = spec.namespace
    needs.allow("plan", VMIS, namespace, "get")
    if spec.removes or disk_templates(manifest, namespace):
        add_use_needs(namespace, needs)
    if spec.removes:
        return
    for call in filter(None, (_CALLS.get(spec.state), "restart" if spec.allow_restart else None)):
        needs.allow("apply", VM_CALLS, namespace, "update", subresource=call)
    if spec.snapshot_before_change:
        add_snapshot_needs(namespace, needs)
    if spec.rollback_on_failure:
        add_restore_needs(namespace, needs)
    guest = dig(manifest, "spec.template.spec", {})
    mounted = (dig(volume, "serviceAccount.serviceAccountName") for volume in guest.get("volumes") or [])
    account = guest.get("serviceAccountName") or next(filter(None, mounted), "default")
    for template in disk_templates(manifest, namespace).values():
        add_disk_needs(template, namespace, needs, account)
        for api in (DATA_VOLUMES, CLAIMS):
            needs.use(api, namespace)
        if spec.allow_data_loss:
            needs.allow("apply", DATA_VOLUMES, namespace, "create", "delete")
