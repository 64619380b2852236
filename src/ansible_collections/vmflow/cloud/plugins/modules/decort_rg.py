# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: decort_rg
short_description: A resource group in a DECORT account
description:
- A resource group in a DECORT account.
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
    aliases:
    - rg_id
  name:
    description: Its name, matched exactly. Needed to create it.
    type: str
    aliases:
    - rg_name
  account_id:
    description: The id of the account. It beats C(account_name).
    type: int
  account_name:
    description: The name of the account.
    type: str
  state:
    description: C(absent) deletes the group for good, if it is empty.
    type: str
    choices:
    - present
    - absent
    default: present
  gid:
    description: "The location to create it in. Unset: the cloud's only one."
    type: int
  quotas:
    description: Limits on what it may hold. At creation only.
    type: dict
  annotation:
    description: A description. At creation only.
    type: str
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.decort_rg:
    name: example
    account_name: demo
"""

RETURN = r"""
facts:
  description: The outputs, with a password only under C(show_secrets). The id of what does not exist is 0.
  type: dict
  returned: where it applies
outputs:
  description: account_id, gid, id, name, state.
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
    run("decort_rg")
