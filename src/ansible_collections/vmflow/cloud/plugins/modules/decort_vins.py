# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: decort_vins
short_description: 'A ViNS: a private network in a DECORT resource group'
description:
- 'A ViNS: a private network in a DECORT resource group.'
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
    - vins_id
  name:
    description: Its name, matched exactly. Needed to create it.
    type: str
    aliases:
    - vins_name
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
    description: C(absent) deletes the ViNS for good, if no VM is on it.
    type: str
    choices:
    - present
    - absent
    default: present
  ipcidr:
    description: 'Its segment, such as 192.168.5.0/24. Unset: the platform chooses. It cannot be changed.'
    type: str
  ext_net_id:
    description: 'The external network of its gateway: an id, 0 for the default one, or -1 for none. Unset: a new ViNS has none. It cannot be changed.'
    type: int
  ext_ip_addr:
    description: "The gateway's external address. Unset: the platform chooses. It cannot be changed."
    type: str
  annotation:
    description: A description. At creation only.
    type: str
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.decort_vins:
    name: example-net
    account_name: demo
    rg_name: demo
"""

RETURN = r"""
facts:
  description: The outputs, with a password only under C(show_secrets). The id of what does not exist is 0.
  type: dict
  returned: where it applies
outputs:
  description: account_id, id, ipcidr, name, nat_ip, rg_id, state.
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
    run("decort_vins")
