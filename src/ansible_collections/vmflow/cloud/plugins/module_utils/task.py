"""What every module of this collection does: read the options, hand them to vmflow, and return its answer."""

import json
import os
import sys

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

_NOT_SHOWN = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"


class _Discreet(AnsibleModule):
    """Any mapping may hold a secret, so the options go neither to the system log nor into a refusal."""

    def _log_invocation(self) -> None:
        return

    def fail_json(self, msg: str, **returned: object) -> None:
        super().fail_json(msg, **{"invocation": {"module_args": {}}, **returned})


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
    module = _Discreet({each.name: each.for_ansible() for each in arguments}, supports_check_mode=True)
    given = {each.name: module.params[each.name] for each in arguments}
    returned = run_task(name, given, check_mode=module.check_mode, diff=module._diff)

    hidden = {each.name: _NOT_SHOWN for each in arguments if each.may_hold_secret and given[each.name] is not None}
    for warning in returned.pop("warnings", []):
        module.warn(warning)
    end = module.fail_json if returned.pop("failed", False) else module.exit_json
    end(**returned, invocation={"module_args": given | hidden})
