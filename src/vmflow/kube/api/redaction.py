"""The fields of Kubernetes objects that hold secrets."""

from typing import Any

from vmflow.core.secrets import HIDDEN, remember, scrub

_SECRET_FIELDS = {
    "userData",
    "userDataBase64",
    "networkData",
    "networkDataBase64",
    "extraHeaders",
    "kubectl.kubernetes.io/last-applied-configuration",
    "cdi.kubevirt.io/storage.clone.token",
    "cdi.kubevirt.io/storage.extended.clone.token",
    "cdi.kubevirt.io/storage.import.extraHeaders",
}


def redacted(tree: Any, key: str = "") -> Any:
    """A copy that is safe to show. `key` is the field that the tree stands under."""
    if key in _SECRET_FIELDS and tree is not None:
        return HIDDEN
    if isinstance(tree, dict):
        return {name: redacted(value, name) for name, value in tree.items()}
    if isinstance(tree, list):
        return [redacted(item) for item in tree]
    return scrub(tree) if isinstance(tree, str) else tree


def remember_secrets(tree: Any, key: str = "") -> None:
    """Have the secrets in a manifest hidden wherever a server repeats them."""
    if isinstance(tree, dict):
        for name, value in tree.items():
            remember_secrets(value, name)
    elif isinstance(tree, list):
        for item in tree:
            remember_secrets(item, key)
    elif isinstance(tree, str) and key in _SECRET_FIELDS:
        remember(tree)
    elif isinstance(tree, str) and "://" in tree and len(query := tree.partition("?")[2]) > 12:
        remember(query)
