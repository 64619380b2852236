"""The keywords of Ansible that carry over, and what to say of the others."""

import difflib

from vmflow.pipeline.playbooks.modules import COLLECTION, OTHERS

TASK_LISTS = ("pre_tasks", "tasks", "post_tasks")
NESTED_TASKS = ("block", "rescue", "always", "handlers")
_ANYWHERE = {"name", "vars", "connection", "module_defaults", "no_log"}
PLAY_KEYWORDS = {"hosts", "gather_facts", "collections", "vars_files", *_ANYWHERE, *TASK_LISTS}
TASK_KEYWORDS = {"register", "loop", "with_items", "loop_control", "delegate_to", *_ANYWHERE}
USE_THE_COLLECTION = (
    f"to keep the playbook as it is, run it with ansible-playbook and vmflow's modules: add collections: [{COLLECTION}]"
)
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
    "become": "remove it: nothing runs on a host",
    "tags": "remove it: a file is applied whole",
    "ignore_errors": "remove it: a failed step always fails the run",
    "check_mode": "remove it, and use vmflow plan",
    "vars_prompt": "give the values with --var",
    "environment": "set the variables before you run vmflow",
    "args": "put the options under the module's name",
    "local_action": "use the module's name as the key, with delegate_to: localhost",
    "set_fact": "declare the value under vars",
    "debug": "remove the task: the report shows each step's outputs",
    **dict.fromkeys(("block", "roles", "include", "include_tasks", "import_tasks", "import_playbook"), _INLINE_THEM),
}


def refusal(key: str, supported: set[str], *, may_be_module: bool = False) -> str:
    remedy = _REMEDIES.get(key.rpartition(".")[2])
    if remedy is None and may_be_module:
        remedy = f"the modules that carry over are {', '.join(OTHERS)}; leave this task to Ansible"
    if remedy is None:
        nearest = difflib.get_close_matches(key, supported, n=1, cutoff=0.8)
        remedy = f"did you mean {nearest[0]}?" if nearest else "remove it"
    return f"{key} is not supported; {remedy}"
