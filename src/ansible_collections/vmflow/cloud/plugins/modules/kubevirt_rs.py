# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: kubevirt_rs
short_description: 'A VirtualMachineInstanceReplicaSet: any number of identical, stateless guests'
description:
- 'A VirtualMachineInstanceReplicaSet: any number of identical, stateless guests.'
- An option that is not given is left as it is. A second run changes nothing.
author: vmflow
requirements:
- vmflow, in the Python that runs the module
attributes:
  check_mode:
    description: Says what would change, and writes nothing.
    support: full
  diff_mode:
    description: Shows the fields that differ, without secrets.
    support: full
extends_documentation_fragment:
- vmflow.cloud.kubernetes
- vmflow.cloud.reporting
options:
  wait:
    description: Wait until the resource is really ready, or really gone.
    type: bool
    default: true
  wait_timeout:
    description: Seconds to wait in all.
    type: float
    default: 120
  fail_after:
    description: Seconds for which a fault that could clear is tolerated.
    type: float
    default: 60
  allow_restart:
    description: Consent to restart running guests for a change.
    type: bool
    default: false
  allow_data_loss:
    description: Consent to replace or destroy a disk that holds data.
    type: bool
    default: false
  adopt:
    description: Treat the object as this run's own, whoever had it.
    type: bool
    default: false
  name:
    description: The object's name.
    type: str
  namespace:
    description: Its namespace, which must exist.
    type: str
  state:
    description: Whether it should exist.
    type: str
    choices:
    - present
    - absent
    default: present
  resource_definition:
    description: A manifest to start from. Options win over it; an unknown field is an error.
    type: dict
    aliases:
    - definition
    - inline
  force:
    description: Update with a guarded PUT instead of a patch. It never deletes.
    type: bool
    default: false
  merge_type:
    description: Accepted for Ansible's sake. Updates are always merge patches.
    type: list
    choices:
    - json
    - merge
    - strategic-merge
  wait_sleep:
    description: Accepted for Ansible's sake. Waits watch; they do not poll.
    type: float
    default: 5
  image:
    description: 'What the guests boot from: docker://..., or disk:NAME. What they write is not kept.'
    type: str
  cpu:
    description: The CPUs that a guest sees.
    type: int
  ssh:
    description: A user for cloud-init to make, and how to log in as that user.
    type: dict
  node_selector:
    description: Run only on nodes with these labels.
    type: dict
  labels:
    description: The guests' labels. Null removes one.
    type: dict
  memory:
    description: A guest's memory, such as 2Gi.
    type: str
  memory_limit:
    description: The most memory that a guest's pod may use.
    type: str
  cpu_cores:
    description: The cores that a guest sees.
    type: int
  cpu_shares:
    description: 'CPU to request: 500m is half a CPU.'
    type: str
  cpu_limit:
    description: The most CPU that a guest may use.
    type: str
  cpu_model:
    description: Such as host-passthrough.
    type: str
  cpu_features:
    description: CPU features to require or disable.
    type: list
  machine_type:
    description: Such as q35. Clusters refuse pc by default.
    type: str
  bootloader:
    description: efi comes without Secure Boot, unless the definition enables SMM.
    type: str
    choices:
    - bios
    - efi
  smbios_uuid:
    description: The firmware's UUID. All replicas would share it.
    type: str
  headless:
    description: Leave out the graphics device.
    type: bool
  hugepage_size:
    description: Back the memory with huge pages, such as 2Mi.
    type: str
  tablets:
    description: Tablet input devices.
    type: list
  hostname:
    description: The guests' hostname.
    type: str
  subdomain:
    description: The guests' subdomain.
    type: str
  disks:
    description: KubeVirt disks, each with a name and its volume.
    type: list
  interfaces:
    description: KubeVirt interfaces, each with a name and its network. The binding defaults to bridge.
    type: list
  keep_unlisted:
    description: 'For disks and interfaces that the lists leave out and this pipeline did not add: true keeps them, and false detaches them.'
    type: bool
    default: false
  cloud_init_nocloud:
    description: 'Cloud-init: the user data, as a mapping or as text, or else the options of its volume. An empty mapping detaches it.'
    type: raw
  affinity:
    description: Run near the pods and VMs that match.
    type: dict
  anti_affinity:
    description: Run away from the pods and VMs that match.
    type: dict
  node_affinity:
    description: Run on the nodes that match.
    type: dict
  wait_for:
    description: 'What a guest that is to run must reach. Unset: cloud-init if C(ssh) has a private key, address if C(interface) is given, and otherwise running.'
    type: str
    choices:
    - running
    - agent
    - address
    - ssh
    - cloud-init
  interface:
    description: Count only the addresses of this interface, by either name.
    type: str
  replicas:
    description: 'How many guests. Unset: 1 on creation.'
    type: int
  selector:
    description: Which VMIs are the set's. It must match labels.
    type: dict
  max_unavailable:
    description: 'With allow_restart: how many guests are replaced at a time after a template change.'
    type: int
    default: 1
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.kubevirt_rs:
    name: example
    namespace: vms
    replicas: 1
    memory: 128Mi
    labels:
      app: example
    selector:
      matchLabels:
        app: example
    disks:
    - name: root
      disk:
        bus: virtio
      volume:
        containerDisk:
          image: kubevirt/cirros-container-disk-demo
"""

RETURN = r"""
result:
  description: The object, with its secrets masked. For several objects, C(results) lists them.
  type: dict
  returned: where it applies
method:
  description: create, patch, replace or delete.
  type: str
  returned: where it applies
kubevirt_rs:
  description: The object.
  type: dict
  returned: where it applies
outputs:
  description: addresses, instances, name, namespace, ready_replicas, replicas, uid.
  type: dict
  returned: where it applies
action:
  description: create, update, replace, delete or none.
  type: str
  returned: where it applies
notes:
  description: What else there is to know.
  type: list
  returned: where it applies
pending:
  description: What was asked for and is not in effect, each with its reason and remedy.
  type: list
  returned: where it applies
"""

from ansible_collections.vmflow.cloud.plugins.module_utils.task import run

if __name__ == "__main__":
    run("kubevirt_rs")
