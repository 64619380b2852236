"""A new VM's cloud-init, as the one JSON object that the platform takes."""

import json
from collections.abc import Mapping

from vmflow.core.secrets import remember
from vmflow.decort.kinds.kvmvm.spec import DecortKvmvmSpec
from vmflow.guest.cloud_config import as_json_text, texts_in, with_administrator, with_user

_SHORTEST_PRIVATE = 4


def user_data_of(spec: DecortKvmvmSpec) -> tuple[str | None, list[str]]:
    """The `userdata` parameter, and the parts of it that an error message must not repeat.

    The parts are not remembered as secrets for the whole run: a host name among them would be masked everywhere.
    """
    data = spec.user_data if isinstance(spec.user_data, Mapping) else {}
    if spec.ssh_key and spec.ssh_key_user:
        keys = [spec.ssh_key.strip()]
        data = with_user(data, spec.ssh_key_user, keys, {"ssh-authorized-keys": keys, "shell": "/bin/bash"})
    if spec.ssh and (keys := spec.ssh.public_keys(is_new_system=True)):
        data = with_administrator(data, spec.ssh.user, keys)
    if not data:
        return None, []
    text = json.dumps(data, default=as_json_text)
    remember(text)
    parts = (part for _, value in texts_in(data) for part in (value, *value.splitlines()))
    return text, [text, *(part for part in parts if len(part.strip()) >= _SHORTEST_PRIVATE)]
