"""Manifests for `k8s` steps."""

import uuid


def manifest(kind, name, api_version="v1", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **fields.pop("metadata", {})}, **fields}


def k8s(definition, **options):
    return {"k8s": {"definition": definition, **options}}


def config_map(name, **data):
    return manifest("ConfigMap", name, data=data)


def secret(name, **texts):
    return manifest("Secret", name, stringData=texts)


def deployment(name, **container):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "app", **container}]}}
    return manifest("Deployment", name, "apps/v1", spec={"selector": {"matchLabels": labels}, "template": template})


def definition(kind, scope="Namespaced", *, has_status=False):
    """A CRD in a group of its own, since all tests share one cluster. Gives it and its objects' apiVersion."""
    group, plural = f"g{uuid.uuid4().hex[:8]}.example.com", f"{kind.lower()}-things"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    version |= {"subresources": {"status": {}}} if has_status else {}
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]}
    return manifest(
        "CustomResourceDefinition", f"{plural}.{group}", "apiextensions.k8s.io/v1", spec=spec
    ), f"{group}/v1"


def vm(name, **options):
    disks = [{"name": "root", "volume": {"containerDisk": {"image": "cirros"}}}]
    return {"kubevirt_vm": {"name": name, "memory": "64Mi", "disks": disks, **options}}


def actions(result):
    return {key: step.action for key, step in result.steps.items() if step.status == "changed"}
