"""The modules and keywords of Ansible that carry over, and what to say of the others."""

import difflib
import re

from vmflow import kinds

WAITS_BY_DEFAULT = {
    "kubevirt_pvc": False,
    "kubevirt_rs": True,
    "kubevirt_vm": False,
    "k8s_scale": True,
    "decort_kvmvm": True,
}
TASK_LISTS = ("pre_tasks", "tasks", "post_tasks")
PLAY_KEYWORDS = {"name", "hosts", "connection", "gather_facts", "collections", "vars", *TASK_LISTS}
TASK_KEYWORDS = {"name", "vars", "register", "loop", "with_items", "loop_control", "delegate_to", "connection"}
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")

WITHOUT_EFFECT = {
    "workflow_callback": "it belongs to a whole run, so give --workflow-callback or the flow's parameter",
    "workflow_context": "it belongs to a whole run, so give --workflow-context or the flow's parameter",
}
CREDENTIALS = {
    *("api_key", "password", "jwt", "app_id", "app_secret"),
    *("basic_auth", "proxy_basic_auth"),  # in proxy_headers
    *("token", "client-key-data", "client-secret", "id-token", "access-token", "refresh-token"),  # in a kubeconfig
}
IDENTITY = {"name", "namespace", "kind", "label_selectors", "id", "rg_id", "rg_name", "account_id", "account_name"}
"""The options that tell which object a task acts on."""

_INLINE_THEM = "put the tasks themselves in this file"
_REMEDIES = {
    "when": "remove it, or keep the task in a file of its own",
    "until": "remove it: a step waits until its resource is ready",
    "retries": "remove it: what can pass is retried, and a step waits until its resource is ready",
    "delay": "remove it: a step waits until its resource is ready",
    "no_log": "remove it: secrets are kept out of logs and reports in any case",
    "become": "remove it: nothing runs on a host",
    "tags": "remove it: a file is applied whole",
    "ignore_errors": "remove it: a failed step always fails the run",
    "check_mode": "remove it, and use vmflow plan",
    "vars_files": "give the file with --vars-file",
    "vars_prompt": "give the values with --var",
    "module_defaults": "put the options on the tasks",
    "environment": "set the variables before you run vmflow",
    "args": "put the options under the module's name",
    "local_action": "use the module's name as the key, with delegate_to: localhost",
    "set_fact": "declare the value under vars",
    "debug": "remove the task: the report shows each step's outputs",
    **dict.fromkeys(("block", "roles", "include", "include_tasks", "import_tasks", "import_playbook"), _INLINE_THEM),
}


def kind_of(module: str) -> str | None:
    """The kind for a module's short or fully qualified name."""
    match = re.fullmatch(r"(\w+\.\w+\.)?(\w+)", module)
    if match is None or match[2] not in WAITS_BY_DEFAULT or match[2] not in kinds.KINDS:
        return None
    # The community collections had a kubevirt_vm too, with other options.
    return None if match[2] == "kubevirt_vm" and match[1] not in (None, "kubevirt.core.") else match[2]


def refusal(key: str, supported: set[str], *, may_be_module: bool = False) -> str:
    remedy = _REMEDIES.get(key.rpartition(".")[2])
    if remedy is None and may_be_module:
        modules = ("kubevirt.core." * (name == "kubevirt_vm") + name for name in WAITS_BY_DEFAULT if kind_of(name))
        remedy = f"the modules that carry over are {', '.join(modules)}; leave this task to Ansible"
    if remedy is None:
        nearest = difflib.get_close_matches(key, supported, n=1, cutoff=0.8)
        remedy = f"did you mean {nearest[0]}?" if nearest else "remove it"
    return f"{key} is not supported; {remedy}"
