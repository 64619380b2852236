"""Keeps the secret fields of an object out of what is shown."""

import base64
import contextlib
from typing import Any

from vmflow.core.secrets import HIDDEN, remember, remember_url, scrub_tree
from vmflow.kube.api.rules import FieldRules


def redacted(tree: Any, rules: FieldRules, key: str = "") -> Any:
    """A copy that is safe to show. `key` is the field that the tree stands under."""
    if key in rules.secrets and tree is not None:
        return HIDDEN
    if isinstance(tree, dict):
        return {name: redacted(value, rules, name) for name, value in tree.items()}
    if isinstance(tree, list):
        return [redacted(item, rules) for item in tree]
    return scrub_tree(tree)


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
