"""Cloud-init's configuration: read from the forms that people write it in, added to, and written as text."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from vmflow.core.secrets import from_secret, holds_secret, remember
from vmflow.core.values import typed

_TEXT_KEYS = frozenset({"permissions", "password", "passwd", "plain_text_passwd", "hostname", "content", "macaddress"})
_SECRET_KEY = re.compile(r"passw|secret|token|private", re.IGNORECASE)
_KEYS_OPTIONS = ("ssh_authorized_keys", "ssh-authorized-keys")
# YAML refuses these, or takes them for line breaks, unless they are escaped.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def read_user_data(given: Any) -> dict[str, Any]:
    """One mapping, from a mapping, cloud-config text, or a list of either. No error quotes the input."""
    parts = given if isinstance(given, list) else [given]
    merged: dict[str, Any] = reduce(_merge, map(_as_mapping, parts), {})
    for key, text in texts_in(merged):
        if _SECRET_KEY.search(key):
            remember(text)
    return merged


def with_user(data: Mapping[str, Any], user: str, keys: list[str], new_entry: Mapping[str, Any]) -> dict[str, Any]:
    """The keys are added to that user's entry if there is one, and otherwise `new_entry` is."""
    listed = data.get("users") or []
    users = list(listed) if isinstance(listed, list) else [listed]
    for position, entry in enumerate(users):
        if isinstance(entry, dict) and entry.get("name") == user:
            option = next((each for each in _KEYS_OPTIONS if each in entry), _KEYS_OPTIONS[0])
            own = entry.get(option) or []
            own = own if isinstance(own, list) else [own]
            users[position] = {**entry, option: [*own, *(key for key in keys if key not in own)]}
            break
    else:
        users.append({"name": user, **new_entry})
    return {**data, "users": users}


def with_administrator(data: Mapping[str, Any], user: str, keys: list[str]) -> dict[str, Any]:
    """Any list of users takes the image's own user away, unless it names that one."""
    entry = {_KEYS_OPTIONS[0]: keys, "sudo": "ALL=(ALL) NOPASSWD:ALL", "shell": "/bin/bash"}
    return with_user({"users": ["default"], **data}, user, keys, entry)


def as_yaml(data: Mapping[str, Any], *, heading: str = "#cloud-config\n", is_secret: bool = False) -> str:
    """Its values are JSON. A library's YAML may change with its version, and other text would owe each VM a restart."""

    def dumped(value: Any) -> str:
        text = json.dumps(value, ensure_ascii=False, default=as_json_text)
        return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)

    lines = (f"{key if key.isidentifier() else dumped(key)}: {dumped(value)}\n" for key, value in data.items())
    text = heading + "".join(lines)
    return from_secret(text) if is_secret or "chpasswd" in data or holds_secret(dict(data)) else text


def as_json_text(value: object) -> str:
    if isinstance(value, bytes):
        raise ValueError("!!binary works only as the content of write_files")
    return str(value)


def texts_in(tree: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string, with the key that it stands under."""
    if isinstance(tree, str):
        yield key, tree
    elif isinstance(tree, Mapping):
        for name, value in tree.items():
            yield from texts_in(value, name)
    elif isinstance(tree, list):
        for value in tree:
            yield from texts_in(value, key)


def _as_mapping(part: Any) -> dict[str, Any]:
    if isinstance(part, str):
        part = _parse(part)
    if not isinstance(part, Mapping):
        raise ValueError("expected a mapping, a list of mappings, or cloud-config text")
    data = dict(typed(part, _TEXT_KEYS))
    if isinstance(data.get("write_files"), list):
        data["write_files"] = [*map(_in_base64, data["write_files"])]
    json.dumps(data, default=as_json_text)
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


def _parse(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if text.lstrip().startswith(("#!", "## template", "#include", "Content-Type:")):
        raise ValueError("only plain cloud-config will do here; put a script under runcmd or write_files")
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
