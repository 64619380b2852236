# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: decort_kvmvm
short_description: A KVM virtual machine in a DECORT resource group
description:
- A KVM virtual machine in a DECORT resource group.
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
- vmflow.cloud.decort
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
  id:
    description: The id of one that exists. It beats the name.
    type: int
  name:
    description: Its name, matched exactly. Needed to create it.
    type: str
  account_id:
    description: The id of the account. It beats C(account_name).
    type: int
  account_name:
    description: The name of the account.
    type: str
  rg_id:
    description: The id of the resource group. It beats C(rg_name).
    type: int
  rg_name:
    description: The name of the resource group. It needs the account too.
    type: str
  state:
    description: C(present) starts a new VM, and leaves the power of an existing one alone.
    type: str
    choices:
    - present
    - poweredon
    - poweredoff
    - halted
    - paused
    - restarted
    - absent
    - check
    default: present
  permanently:
    description: 'For C(absent): true destroys the VM, also one in the recycle bin. Unset: it goes there, unless data loss is allowed.'
    type: bool
  cpu:
    description: Virtual CPUs. Needed to create the VM.
    type: int
  ram:
    description: Memory in MB. Needed to create the VM.
    type: int
  boot_disk:
    description: 'The boot disk in GB: at least the image. It only grows.'
    type: int
    aliases:
    - disk_size
  image_id:
    description: The image's id. It beats C(image_name). At creation only.
    type: int
  image_name:
    description: The image's name. At creation only.
    type: str
    aliases:
    - image
  keep_source:
    description: Accept a VM that was made from another image.
    type: bool
    default: false
  arch:
    description: The architecture.
    type: str
    choices:
    - X86_64
    - PPC64_LE
    default: X86_64
  sep_id:
    description: The boot disk's storage endpoint. At creation only.
    type: int
  pool:
    description: The pool of that storage endpoint. At creation only.
    type: str
  storage_policy_id:
    description: "The storage policy, where the platform has them. Unset: the account's only enabled one."
    type: int
  ssh:
    description: A user for cloud-init to make, at creation only, and how to log in as that user.
    type: dict
  wait_for:
    description: 'What a guest that is to run must reach. Unset: cloud-init if C(ssh) has a private key.'
    type: str
    choices:
    - running
    - ssh
    - cloud-init
  ssh_key:
    description: A public key for C(ssh_key_user). At creation only.
    type: str
  ssh_key_user:
    description: The guest's user who gets C(ssh_key). At creation only.
    type: str
  user_data:
    description: 'Cloud-init: a mapping, a list of mappings to merge, or cloud-config text. At creation only.'
    type: raw
    aliases:
    - ci_user_data
  networks:
    description: Its interfaces.
    type: list
  data_disks:
    description: The ids of its data disks. One that is detached is kept.
    type: raw
  port_forwards:
    description: The ports that its ViNS gateway forwards to it.
    type: list
  keep_unlisted:
    description: 'For networks, data disks and forwards that the lists leave out and this pipeline did not add: true keeps them, and false detaches them.'
    type: bool
    default: false
  annotation:
    description: A description.
    type: str
  tags:
    description: Tags to set. Null removes one; those not named are left alone.
    type: raw
    aliases:
    - tag
  affinity_label:
    description: Its affinity label. Empty text removes it.
    type: str
  aff_rule:
    description: Its affinity rules.
    type: list
  aaff_rule:
    description: Its anti-affinity rules.
    type: list
  max_unavailable:
    description: 'In a step with count or for_each: how many of its VMs are restarted at a time.'
    type: int
    default: 1
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.decort_kvmvm:
    name: example
    account_name: demo
    rg_name: demo
    cpu: 1
    ram: 1024
    image_name: ubuntu-22.04
"""

RETURN = r"""
facts:
  description: The outputs, with a password only under C(show_secrets). The id of what does not exist is 0.
  type: dict
  returned: where it applies
outputs:
  description: account_id, arch, cpu, data_disks, disk_size, id, image_id, name, nat_ip, password, private_ips, public_ips, ram, rg_id, ssh_address, ssh_port, ssh_user, state, tags, tech_status, username.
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
    run("decort_kvmvm")
