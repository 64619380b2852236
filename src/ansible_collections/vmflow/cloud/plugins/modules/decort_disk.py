# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: decort_disk
short_description: A data disk in a DECORT account
description:
- A data disk in a DECORT account. A VM attaches it by its id.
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
  state:
    description: C(absent) deletes the disk, if it is not attached.
    type: str
    choices:
    - present
    - absent
    default: present
  size:
    description: Its size in GB. Needed to create it. It only grows.
    type: int
  gid:
    description: "The location to create it in. Unset: the cloud's only one."
    type: int
  sep_id:
    description: The storage endpoint. At creation only.
    type: int
  pool:
    description: The pool of that storage endpoint. At creation only.
    type: str
  storage_policy_id:
    description: "The storage policy, where the platform has them. Unset: the account's only enabled one."
    type: int
  annotation:
    description: A description. At creation only.
    type: str
    aliases:
    - description
  permanently:
    description: 'For C(absent): true destroys the disk, also one in the recycle bin.'
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.decort_disk:
    name: example-data
    account_name: demo
    size: 10
"""

RETURN = r"""
facts:
  description: The outputs, with a password only under C(show_secrets). The id of what does not exist is 0.
  type: dict
  returned: where it applies
outputs:
  description: account_id, attached_to, gid, id, name, pool, sep_id, size, state.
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
    run("decort_disk")
