"""Prepares each module's run: its defaults and, on Ansible's own machine, its files and the Python that has vmflow."""

import sys
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action.normal import ActionModule as Normal


class ActionModule(Normal):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Any:
        task_vars = dict(task_vars or {})
        self._take_other_defaults()
        if self._connection.transport == "local":
            self._find_src()
            self._choose_python(task_vars)
        return super().run(tmp, task_vars)

    def _take_other_defaults(self) -> None:
        """Ansible would drop them without a word, and with them the choice of a cluster."""
        module = self._task.action.rpartition(".")[2]
        entries = {key: each for source in self._task.module_defaults or () for key, each in source.items()}
        if any(module == "pipeline" or "vmflow.cloud." not in key for key in entries):
            from vmflow.ansible.defaults import inherited

            self._task.args = inherited(module, entries, self._templar.template) | self._task.args

    def _find_src(self) -> None:
        if isinstance(src := self._task.args.get("src"), str):
            try:
                self._task.args["src"] = self._find_needle("files", src)
            except AnsibleError:
                return  # The module says that it is missing.

    def _choose_python(self, task_vars: dict[str, Any]) -> None:
        """Left to itself, Ansible would discover the system's. A choice that the user has made stands."""
        delegate = self._task.delegate_to
        variables = task_vars["ansible_delegated_vars"][delegate] if delegate else task_vars
        if str(constants.config.get_config_value("INTERPRETER_PYTHON", variables=variables)).startswith("auto"):
            chosen = {**variables, "ansible_python_interpreter": sys.executable}
            task_vars.update({"ansible_delegated_vars": {delegate: chosen}} if delegate else chosen)
