# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: decort_restore
short_description: "Puts a DECORT VM's disks back as they were in a snapshot: in place, and once"
description:
- "Puts a DECORT VM's disks back as they were in a snapshot: in place, and once."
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
  vm:
    description: The VM's name. It needs the resource group too.
    type: str
  vm_id:
    description: The VM's id. It beats the name.
    type: int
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
  snapshot:
    description: The label of a snapshot of that VM.
    type: str
  name:
    description: A name for this restore. Give a new one to restore the same snapshot again.
    type: str
  allow_partial:
    description: Accept a snapshot that lacks some of the VM's disks.
    type: bool
    default: false
  ssh:
    description: The user and the private key to log in with, for C(wait_for).
    type: dict
  wait_for:
    description: 'What a guest that is to run must reach. Unset: cloud-init if C(ssh) has a private key.'
    type: str
    choices:
    - running
    - ssh
    - cloud-init
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.decort_restore:
    vm: example
    account_name: demo
    rg_name: demo
    snapshot: example
"""

RETURN = r"""
facts:
  description: The outputs, with a password only under C(show_secrets). The id of what does not exist is 0.
  type: dict
  returned: where it applies
outputs:
  description: snapshot, tech_status, vm_id.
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
    run("decort_restore")
