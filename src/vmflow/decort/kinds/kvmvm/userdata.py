"""Cloud-init data, from the forms that people write it in to the one JSON object that the platform takes."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from vmflow.core.secrets import remember
from vmflow.core.values import typed

_TEXT_KEYS = frozenset({"permissions", "password", "passwd", "plain_text_passwd", "hostname", "content"})
_SECRET_KEY = re.compile(r"passw|secret|token|private", re.IGNORECASE)
_SHORTEST_PRIVATE = 4


def read_user_data(given: Any) -> dict[str, Any]:
    """One mapping, from a mapping, cloud-config text, or a list of either. No error quotes the input."""
    parts = given if isinstance(given, list) else [given]
    merged: dict[str, Any] = reduce(_merge, map(_as_mapping, parts), {})
    for key, text in _texts(merged):
        if _SECRET_KEY.search(key):
            remember(text)
    return merged


def with_ssh_key(data: Mapping[str, Any], user: str, key: str) -> dict[str, Any]:
    """The key is added to that user's entry if there is one, and otherwise a new entry is."""
    listed = data.get("users") or []
    users = list(listed) if isinstance(listed, list) else [listed]
    for position, entry in enumerate(users):
        if isinstance(entry, dict) and entry.get("name") == user:
            option = "ssh_authorized_keys" if "ssh_authorized_keys" in entry else "ssh-authorized-keys"
            keys = entry.get(option) or []
            keys = keys if isinstance(keys, list) else [keys]
            users[position] = {**entry, option: keys if key in keys else [*keys, key]}
            break
    else:
        users.append({"name": user, "ssh-authorized-keys": [key], "shell": "/bin/bash"})
    return {**data, "users": users}


def encode(data: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The `userdata` parameter, and the parts of it that an error message must not repeat.

    The parts are not remembered as secrets for the whole run: a host name among them would be masked everywhere.
    """
    text = json.dumps(data, default=_as_text)
    remember(text)
    parts = (part for _, value in _texts(data) for part in (value, *value.splitlines()))
    return text, [text, *(part for part in parts if len(part.strip()) >= _SHORTEST_PRIVATE)]


def _as_mapping(part: Any) -> dict[str, Any]:
    if isinstance(part, str):
        part = _parse(part)
    if not isinstance(part, Mapping):
        raise ValueError("expected a mapping, a list of mappings, or cloud-config text")
    data = dict(typed(part, _TEXT_KEYS))
    if isinstance(data.get("write_files"), list):
        data["write_files"] = [*map(_in_base64, data["write_files"])]
    json.dumps(data, default=_as_text)
    return data


def _in_base64(file: Any) -> Any:
    """JSON has no bytes, which is what `!!binary` gives."""
    if not (isinstance(file, dict) and isinstance(file.get("content"), bytes)):
        return file
    encoding = str(file.get("encoding", "")).lower()
    content = file["content"].decode() if "b64" in encoding or "base64" in encoding else None
    if content is None:
        content, encoding = base64.b64encode(file["content"]).decode(), "gz+b64" if "gz" in encoding else "b64"
    return file | {"content": content, "encoding": encoding}


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        raise ValueError("DECORT takes !!binary only as the content of write_files")
    return str(value)


def _parse(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if text.lstrip().startswith(("#!", "## template", "#include", "Content-Type:")):
        raise ValueError("DECORT takes plain cloud-config only; put a script under runcmd or write_files")
    reader = YAML(typ="safe", pure=True)
    reader.version = (1, 1)  # As cloud-init reads it: `yes` is true and `0644` is octal.
    try:
        parsed = reader.load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError("is not valid YAML" + (f", at its line {mark.line + 1}" if mark else "")) from None
    return {} if parsed is None else parsed


def _merge(earlier: Any, later: Any) -> Any:
    """Mappings are merged and lists joined; otherwise the later value stands."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {**earlier, **{key: _merge(earlier.get(key), value) for key, value in later.items()}}
    return [*earlier, *later] if isinstance(earlier, list) and isinstance(later, list) else later


def _texts(tree: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string, with the key that it stands under."""
    if isinstance(tree, str):
        yield key, tree
    elif isinstance(tree, Mapping):
        for name, value in tree.items():
            yield from _texts(value, name)
    elif isinstance(tree, list):
        for value in tree:
            yield from _texts(value, key)
