# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: pipeline
short_description: Apply or destroy a whole pipeline file, with its independent steps side by side
description:
- Apply or destroy a whole pipeline file, with its independent steps side by side.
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
- vmflow.cloud.reporting
options:
  src:
    description: The pipeline file. A relative path is looked for in the role's files first.
    type: path
  vars:
    description: Values that override the file's vars.
    type: dict
  state:
    description: present applies it; absent destroys it.
    type: str
    choices:
    - present
    - absent
    default: present
  kubernetes:
    description: The options of the connection to Kubernetes, if the file gives none.
    type: dict
  decort:
    description: The same for DECORT.
    type: dict
  allow_restart:
    description: Consent to restart running guests for a change.
    type: bool
    default: false
  allow_data_loss:
    description: Consent to replace or destroy disks that hold data.
    type: bool
    default: false
  clean_up_on_failure:
    description: If a step fails, remove what this run created, and nothing else.
    type: bool
    default: false
  adopt:
    description: Take the existing objects that it describes for its own, whoever had them.
    type: bool
    default: false
  prune:
    description: Also remove what the pipeline owns and the file no longer names.
    type: bool
    default: false
  max_prune:
    description: Write nothing if more than this would be pruned.
    type: int
    default: 10
  only:
    description: Steps or items to run, with what they depend on.
    type: list
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.pipeline:
    src: shop.yaml
    vars:
      size: large
"""

RETURN = r"""
pipeline:
  description: Its name.
  type: str
  returned: where it applies
steps:
  description: 'For each step: its status, action, changes, outputs and notes.'
  type: dict
  returned: where it applies
connections:
  description: Where each connection led.
  type: dict
  returned: where it applies
orphans:
  description: What the pipeline owns and its file no longer names.
  type: list
  returned: where it applies
"""

from ansible_collections.vmflow.cloud.plugins.module_utils.task import run

if __name__ == "__main__":
    run("pipeline")
