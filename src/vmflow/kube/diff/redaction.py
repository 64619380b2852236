"""Keeps the secret fields of an object out of what is shown."""

import base64
import contextlib
import itertools
import re
from typing import Any

from pydantic import SecretStr

from vmflow.core.secrets import HIDDEN, has_login_or_query, is_hidden, remember, remember_url
from vmflow.kube.diff.rules import FieldRules

_CLOUD_CONFIG = re.compile(r"\s*(## template: jinja\s*)?#cloud-config")
_SECTION = re.compile(r"^([a-z_]+):(?=\s)", re.MULTILINE)


def redacted(tree: Any, rules: FieldRules, key: str = "") -> Any:
    """A copy without the fields that are secret in any such object. `key` is the field that the tree stands under."""
    if key in rules.secrets and tree is not None:
        return HIDDEN
    if isinstance(tree, dict):
        return {name: redacted(value, rules, name) for name, value in tree.items()}
    if isinstance(tree, list):
        return [redacted(item, rules) for item in tree]
    return tree


def sealed(tree: Any, rules: FieldRules, *, is_secret: bool = False) -> Any:
    """For the outputs, which later steps read: nothing is altered, and each secret field is a `SecretStr`."""
    if isinstance(tree, dict):
        return {key: sealed(value, rules, is_secret=is_secret or key in rules.secrets) for key, value in tree.items()}
    if isinstance(tree, list):
        return [sealed(item, rules, is_secret=is_secret) for item in tree]
    if isinstance(tree, str) and (is_secret or is_hidden(tree) or ("://" in tree and has_login_or_query(tree))):
        return SecretStr(tree)
    return tree


def remember_secrets(tree: Any, rules: FieldRules, key: str = "") -> None:
    """Have the secrets in a manifest hidden wherever a server repeats them."""
    if isinstance(tree, dict):
        for name, value in tree.items():
            remember_secrets(value, rules, name)
    elif isinstance(tree, list):
        for item in tree:
            remember_secrets(item, rules, key)
    elif isinstance(tree, str) and key in rules.secrets:
        remember(tree)
        if key.endswith("Base64"):
            with contextlib.suppress(ValueError):
                remember(base64.b64decode(tree).decode())
    elif isinstance(tree, str):
        remember_url(tree)


def changed_parts(before: Any, after: Any, *, is_base64: bool = False) -> list[str]:
    """Where two hidden values differ, in words that give nothing away: keys, cloud-config's sections, or lines."""
    if isinstance(before or after, dict):
        return sorted({*(before or {}), *(after or {})})
    if not (isinstance(before, str) and isinstance(after, str)):
        return []
    if is_base64:
        before, after = (base64.b64decode(text).decode(errors="replace") for text in (before, after))
    if all(_CLOUD_CONFIG.match(text) for text in (before, after)):
        old, new = _sections(before), _sections(after)
        return [key for key in {**new, **old} if old.get(key) != new.get(key)]
    old_lines, new_lines = before.splitlines(), after.splitlines()
    pairs = enumerate(itertools.zip_longest(old_lines, new_lines), 1)
    first = next((number for number, (was, now) in pairs if was != now), len(new_lines))
    return [f"from line {first}"] if max(len(old_lines), len(new_lines)) > 1 else []


def _sections(cloud_config: str) -> dict[str, str]:
    head, *rest = _SECTION.split(cloud_config)
    return {"the heading": head, **dict(zip(rest[::2], rest[1::2], strict=True))}
