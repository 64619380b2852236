# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: kubevirt_vm
short_description: 'A VirtualMachine: one guest that keeps its name and its disks'
description:
- 'A VirtualMachine: one guest that keeps its name and its disks.'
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
    description: 'Seconds to wait in all. Unset: 300, or 1800 for an import, clone or upload.'
    type: float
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
    description: present leaves the power alone; started, stopped and restarted keep the run strategy.
    type: str
    choices:
    - present
    - absent
    - started
    - stopped
    - restarted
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
  image:
    description: 'What its own root disk is filled from: https://..., docker://..., datasource:NAME or disk:NAME. A NAME may be NAMESPACE/NAME.'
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
    description: Labels of the VM and of its guest. Null removes one.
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
    - finished
  interface:
    description: Count only the addresses of this interface, by either name.
    type: str
  disk_size:
    description: The size of that root disk, such as 20Gi. It only grows.
    type: str
  annotations:
    description: Annotations of the VM and of its guest. Null removes one.
    type: dict
  run_strategy:
    description: 'When KubeVirt runs the guest. Unset: Always on creation.'
    type: str
    aliases:
    - runstrategy
    choices:
    - Always
    - Halted
    - Manual
    - RerunOnFailure
    - Once
    - WaitAsReceiver
  running:
    description: 'The older form of run_strategy: Always or Halted.'
    type: bool
  start_when_created:
    description: 'With state present and no run strategy: false creates the VM halted.'
    type: bool
    default: true
  instancetype:
    description: A name, or {name, kind}. An empty mapping removes it.
    type: raw
  preference:
    description: A name, or {name, kind}. An empty mapping removes it.
    type: raw
  data_volume_templates:
    description: DataVolumes that KubeVirt makes for the VM, each with metadata.name and spec.
    type: list
    aliases:
    - datavolumetemplates
  spec:
    description: The template's spec, as KubeVirt spells it. Options win over it.
    type: dict
  grace_period_seconds:
    description: Seconds that the guest gets to shut down when it is stopped. A restart takes only 0.
    type: int
  keep_source:
    description: A template's new source reaches only disks that are yet to be made.
    type: bool
    default: false
  snapshot_before_change:
    description: Take a snapshot before restarting the guest.
    type: bool
    default: false
  rollback_on_failure:
    description: Restore that snapshot if the guest does not reach wait_for. It takes allow_data_loss.
    type: bool
    default: false
  allow_partial:
    description: Accept that snapshot even if it lacks some disks.
    type: bool
    default: false
  max_unavailable:
    description: 'In a step with count or for_each: how many of its VMs are restarted at a time.'
    type: int
    default: 1
  delete_options:
    description: How the VM is deleted.
    type: dict
  hidden_fields:
    description: Paths to leave out of the changes and the object, such as metadata.annotations[a.io/b].
    type: list
  api_version:
    description: Accepted for Ansible's sake. Both versions are the same objects, and vmflow speaks v1.
    type: str
    choices:
    - kubevirt.io/v1
    - kubevirt.io/v1alpha3
  generate_name:
    description: 'Refused: every rerun would make another VM. Give a name.'
    type: str
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.kubevirt_vm:
    name: example-vm
    namespace: vms
    memory: 128Mi
    disks:
    - name: root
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
kubevirt_vm:
  description: The object.
  type: dict
  returned: where it applies
outputs:
  description: addresses, instances, name, namespace, phase, run_strategy, snapshot, uid.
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
    run("kubevirt_vm")
