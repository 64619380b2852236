# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: kubevirt_restore
short_description: 'Puts a VM and its disks back as they were in a snapshot: in place, and once'
description:
- 'Puts a VM and its disks back as they were in a snapshot: in place, and once.'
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
  namespace:
    description: The VM's namespace.
    type: str
  vm:
    description: The VM's name.
    type: str
  snapshot:
    description: The name of a snapshot of that VM.
    type: str
  name:
    description: A name for this restore. Give a new one to restore the same snapshot again.
    type: str
  allow_partial:
    description: Accept a snapshot that lacks some disks. Those stay as they are.
    type: bool
    default: false
  ssh:
    description: The user and the private key to log in with, for C(wait_for).
    type: dict
  wait_for:
    description: 'What the guest must reach, if it runs again afterwards. Unset: cloud-init if C(ssh) has a private key, and otherwise running.'
    type: str
    choices:
    - running
    - agent
    - address
    - ssh
    - cloud-init
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.kubevirt_restore:
    namespace: vms
    vm: example-vm
    snapshot: example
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
outputs:
  description: addresses, name, namespace, restored_at, snapshot, vm.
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
    run("kubevirt_restore")
