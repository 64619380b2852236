"""What every module of this collection does: read the options, hand them to vmflow, and return its answer."""

import json
import os
import sys

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

_NOT_SHOWN = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"


def run(name: str) -> None:
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Looking for them reads every installed package.
    try:
        from vmflow.process import tune_for_one_run

        tune_for_one_run()
        from vmflow.ansible.arguments import arguments_of
        from vmflow.ansible.running import run_task
    except ImportError as error:
        print(json.dumps({"failed": True, "msg": missing_required_lib("vmflow", reason=f"for {name} ({error})")}))
        sys.exit(1)

    arguments = arguments_of(name)
    module = AnsibleModule({each.name: each.for_ansible() for each in arguments}, supports_check_mode=True)
    given = {each.name: module.params[each.name] for each in arguments}
    returned = run_task(name, given, check_mode=module.check_mode, diff=module._diff)

    # Ansible has kept these options out of the system log. It would also blank each of their words in the result, such
    # as a name in a manifest. vmflow has masked the real secrets, so only the credentials are left to Ansible.
    credentials = {given[each.name] for each in arguments if each.is_credential and each.type == "str"}
    module.no_log_values &= credentials
    hidden = {each.name: _NOT_SHOWN for each in arguments if each.may_hold_secret and given[each.name] is not None}
    for warning in returned.pop("warnings", []):
        module.warn(warning)
    end = module.fail_json if returned.pop("failed", False) else module.exit_json
    end(**returned, invocation={"module_args": given | hidden})
