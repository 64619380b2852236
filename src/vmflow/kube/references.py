"""The other objects that a manifest names, so that the steps which make them come first. No I/O."""

from collections.abc import Iterator
from typing import Any

from vmflow.core.refs import Ref, Use
from vmflow.kube.objects import (
    CLAIMS,
    CONFIG_MAPS,
    NETWORKS,
    SECRETS,
    SERVICE_ACCOUNTS,
    STORAGE_CLASSES,
    Api,
    Object,
)
from vmflow.kube.ownership import ref_for

_SECRET_KEYS = (
    *("secret", "secretName", "secretRef", "secretKeyRef", "networkDataSecretRef", "secretExtraHeaders"),
    *("imagePullSecret", "imagePullSecrets", "cdi.kubevirt.io/storage.import.secretName"),
)
_CONFIG_MAP_KEYS = (
    "configMap",
    "configMapRef",
    "configMapKeyRef",
    "certConfigMap",
    "cdi.kubevirt.io/storage.import.certConfigMap",
)
_NAMES: dict[str, Api] = {
    **dict.fromkeys(_SECRET_KEYS, SECRETS),
    **dict.fromkeys(_CONFIG_MAP_KEYS, CONFIG_MAPS),
    "networkName": NETWORKS,
    "serviceAccountName": SERVICE_ACCOUNTS,
    "storageClassName": STORAGE_CLASSES,
    "claimName": CLAIMS,
}
_DEFAULT_KINDS = {
    "instancetype": "VirtualMachineClusterInstancetype",
    "preference": "VirtualMachineClusterPreference",
    "sourceRef": "DataSource",
}


def uses_in(manifest: Object, namespace: str) -> list[Use]:
    """A key of the same name in a stranger's kind may mean something else. At worst, that orders two steps."""
    return [
        Use(each, "mount" if each.type == "disk" else "need") for each in dict.fromkeys(_named(manifest, namespace))
    ]


def _named(tree: Any, namespace: str, key: str = "") -> Iterator[Ref]:
    if isinstance(tree, list):
        for item in tree:
            yield from _named(item, namespace, key)
        return
    name = tree.get("name") if isinstance(tree, dict) else tree
    if isinstance(name, str) and (api := _NAMES.get(key)):
        scope, _, name = name.rpartition("/")
        yield ref_for(api.kind, (scope or namespace) if api.namespaced else "", name, api.version)
    if isinstance(tree, dict):
        if isinstance(name, str) and key in _DEFAULT_KINDS:
            kind = str(tree.get("kind") or _DEFAULT_KINDS[key])
            yield ref_for(kind, "" if "cluster" in kind.lower() else str(tree.get("namespace") or namespace), name)
        for inner, value in tree.items():
            yield from _named(value, namespace, inner)
