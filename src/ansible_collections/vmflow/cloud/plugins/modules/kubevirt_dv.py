# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: kubevirt_dv
short_description: A CDI DataVolume and its claim
description:
- A CDI DataVolume and its claim.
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
  size:
    description: Such as 10Gi. A larger value grows the disk; it never shrinks.
    type: str
    aliases:
    - storage
  cdi_source:
    description: What CDI fills the disk from. Needed to create it.
    type: dict
  access_modes:
    description: 'Unset: ReadWriteOnce for a claim; for a DataVolume, what CDI knows of the class.'
    type: list
    choices:
    - ReadWriteOnce
    - ReadOnlyMany
    - ReadWriteMany
    - ReadWriteOncePod
  storage_class_name:
    description: 'Unset: the default class. "" means no class.'
    type: str
  volume_mode:
    description: Filesystem or Block.
    type: str
    choices:
    - Filesystem
    - Block
  volume_name:
    description: Bind to this PersistentVolume.
    type: str
  selector:
    description: Bind only to a PersistentVolume with these labels.
    type: dict
  labels:
    description: Labels to set. Null removes one.
    type: dict
  annotations:
    description: Annotations to set. Null removes one.
    type: dict
  bind_immediately:
    description: On WaitForFirstConsumer storage, fill the disk now instead of when a VM first uses it.
    type: bool
    default: false
  keep_source:
    description: Keep an existing disk even if it was filled from another source.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.kubevirt_dv:
    name: example-disk
    namespace: vms
    size: 1Gi
    cdi_source:
      blank: true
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
  description: capacity, name, namespace, phase, uid.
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
    run("kubevirt_dv")
