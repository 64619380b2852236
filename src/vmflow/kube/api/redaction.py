"""Keeps the secret fields of an object out of what is shown."""

from typing import Any

from vmflow.core.secrets import HIDDEN, remember, scrub
from vmflow.kube.api.rules import FieldRules


def redacted(tree: Any, rules: FieldRules, key: str = "") -> Any:
    """A copy that is safe to show. `key` is the field that the tree stands under."""
    if key in rules.secrets and tree is not None:
        return HIDDEN
    if isinstance(tree, dict):
        return {name: redacted(value, rules, name) for name, value in tree.items()}
    if isinstance(tree, list):
        return [redacted(item, rules) for item in tree]
    return scrub(tree) if isinstance(tree, str) else tree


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
    elif isinstance(tree, str) and "://" in tree and len(query := tree.partition("?")[2]) > 12:
        remember(query)
