# Generated from the models by `make docs`. Edit their descriptions, not this file.

DOCUMENTATION = r"""
module: k8s_scale
short_description: The number of replicas of a built-in workload, a KubeVirt one, or any kind with /scale
description:
- The number of replicas of a built-in workload, a KubeVirt one, or any kind with /scale.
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
    description: Seconds to wait in all.
    type: float
    default: 20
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
  kind:
    description: The workload's kind, in any letter case.
    type: str
  name:
    description: Its name. Give this or label_selectors.
    type: str
  namespace:
    description: Its namespace.
    type: str
  replicas:
    description: How many replicas. For a Job, its parallelism.
    type: int
  api_version:
    description: 'Unset: the version that the cluster prefers.'
    type: str
    aliases:
    - api
    - version
    - apiversion
  label_selectors:
    description: Scale every object that matches all of these, such as app=web.
    type: list
  current_replicas:
    description: Scale only if it has exactly this many now.
    type: int
  resource_version:
    description: Scale only if it has exactly this resourceVersion.
    type: str
  continue_on_error:
    description: Pass over a match whose count cannot be read, with a note.
    type: bool
    default: false
  resource_definition:
    description: A manifest that names the object.
    type: dict
    aliases:
    - definition
    - inline
  src:
    description: The path of such a manifest. Its first document counts.
    type: str
  wait_sleep:
    description: Seconds between looks at a custom kind. All others are watched.
    type: float
    default: 5
"""

EXAMPLES = r"""
- name: An example
  vmflow.cloud.k8s_scale:
    kind: VirtualMachineInstanceReplicaSet
    name: example
    namespace: vms
    replicas: 2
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
results:
  description: If several objects match, each as C(result).
  type: list
  returned: where it applies
duration:
  description: The seconds that it took.
  type: int
  returned: where it applies
outputs:
  description: name, namespace, ready_replicas, replicas, results, uid.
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
    run("k8s_scale")
