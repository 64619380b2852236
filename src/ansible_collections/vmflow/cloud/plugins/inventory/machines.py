"""The inventory plugin."""

DOCUMENTATION = r"""
name: machines
short_description: The machines of a vmflow pipeline, or those that a selector matches
description:
  - Reads a file whose name ends in C(vmflow.yml) or C(vmflow.yaml). Machines without an address are left out.
  - With O(pipeline), each step is a group. Otherwise each namespace or resource group is one.
author: vmflow
extends_documentation_fragment: [ansible.builtin.constructed]
options:
  plugin: {description: This plugin's name., required: true, choices: [vmflow.cloud.machines]}
  pipeline: {description: "A pipeline file, found from this file's directory.", type: str}
  vars: {description: Values that override the pipeline's vars., type: dict}
  show_secrets: {description: Set C(ansible_password) for the pipeline's DECORT VMs., type: bool, default: false}
  namespaces: {description: "Without a pipeline: where to look on KubeVirt.", type: list, elements: str}
  all_namespaces: {description: Look in the whole cluster., type: bool, default: false}
  account_name: {description: "Without a pipeline: the DECORT account to look in.", type: str}
  rg_name: {description: Look only in this resource group., type: str}
  selector: {description: "Only what has these labels or DECORT tags, such as C(env=dev).", type: str}
  kubernetes: {description: "The connection's options, as the modules take them. Unset: the environment.", type: dict}
  decort: {description: The same for DECORT., type: dict}
"""

EXAMPLES = r"""
plugin: vmflow.cloud.machines
namespaces: [vms]
selector: env=dev
keyed_groups:
  - {key: vmflow_labels.tier, prefix: tier}
"""

import json
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Constructable
from ansible.utils.unsafe_proxy import wrap_var

from vmflow.ansible.inventory import machines
from vmflow.core.errors import VmflowError
from vmflow.core.spec import unknown_name

_OURS = ("pipeline", "vars", "show_secrets", "namespaces", "all_namespaces", "account_name", "rg_name", "selector")
_CONNECTIONS = ("kubernetes", "decort")


class InventoryModule(BaseInventoryPlugin, Constructable):
    NAME = "vmflow.cloud.machines"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("vmflow.yml", "vmflow.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        # A misspelt selector would otherwise match every machine.
        for key in self._read_config_data(path).keys() - (valid := self.get_options().keys()):
            raise AnsibleParserError(f"{key}: {unknown_name('option', key, valid)}")
        options = {name: self.get_option(name) for name in (*_OURS, *_CONNECTIONS)}
        try:
            # Through JSON, Ansible's own kinds of text become plain, and a vault's is decrypted.
            found = machines(json.loads(json.dumps(options, default=str)), Path(path).parent)
        except VmflowError as error:
            raise AnsibleParserError(str(error)) from None
        strict = self.get_option("strict")
        for name, group, variables in found:
            inventory.add_host(name, inventory.add_group(group))
            for key, value in variables.items():
                inventory.set_variable(name, key, wrap_var(value))  # A label is never a template.
            known = inventory.get_host(name).get_vars()
            self._set_composite_vars(self.get_option("compose"), known, name, strict)
            self._add_host_to_composed_groups(self.get_option("groups"), known, name, strict)
            self._add_host_to_keyed_groups(self.get_option("keyed_groups"), known, name, strict)
