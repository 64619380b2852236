# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: k8s
short_description: Any Kubernetes objects
description:
- Any Kubernetes objects. Each VM, replica set, DataVolume or claim among them becomes a step of its own kind.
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
  resource_definition:
    description: An object, a list of objects, or YAML text with any number of them.
    type: raw
    aliases:
    - definition
    - inline
  src:
    description: A file of objects, found from the pipeline file's directory.
    type: str
  api_version:
    description: For an object that does not give its own.
    type: str
    aliases:
    - api
    - version
    default: v1
  kind:
    description: For an object that does not give its own.
    type: str
  name:
    description: For an object that does not give its own.
    type: str
  namespace:
    description: For an object that does not give its own.
    type: str
  state:
    description: Whether they should exist. patched changes those that do, and creates none.
    type: str
    choices:
    - present
    - absent
    - patched
    default: present
  wait_condition:
    description: Wait for this, in place of the kind's usual signs of readiness.
    type: dict
  keep_unlisted:
    description: "For named entries that a list leaves out and this pipeline did not add, such as a container: false removes them. Unset: they stay, and a guest's disks and networks refuse the step."
    type: bool
  force:
    description: Update with a guarded PUT. An object that cannot change, such as a Job, is replaced.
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
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: example
        namespace: vms
      data:
        greeting: hello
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
  description: addresses, name, namespace, uid.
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
    run("k8s")
