"""Reads custom resource definitions and installs them."""

import json
from pathlib import Path
from typing import Any

import httpx
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from vmflow.sandbox.errors import SandboxError

BUNDLED = Path(__file__).parent / "standins" / "crds"
_ENDPOINT = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def read_crds(directory: Path | None) -> dict[Path, list[dict[str, Any]]]:
    """The definitions in each file of `directory`, and the bundled ones for the kinds that it lacks."""
    given = _read_directory(directory) if directory else {}
    names = {crd["metadata"]["name"] for crds in given.values() for crd in crds}
    if directory and not names:
        raise SandboxError(f"crds: no CustomResourceDefinition in {directory}. Name a directory of their YAML files.")
    bundled = {
        file: [crd for crd in crds if crd["metadata"]["name"] not in names]
        for file, crds in _read_directory(BUNDLED).items()
    }
    return bundled | given


def _read_directory(directory: Path) -> dict[Path, list[dict[str, Any]]]:
    files = sorted(file for file in directory.glob("*") if file.suffix in (".yaml", ".yml", ".json"))
    return {file: _read_file(file) for file in files}


def _read_file(file: Path) -> list[dict[str, Any]]:
    try:
        documents = list(YAML(typ="safe").load_all(file))
    except (YAMLError, OSError) as error:
        raise SandboxError(f"crds: cannot read {file}: {error}") from error
    objects = [
        each for document in documents if isinstance(document, dict) for each in document.get("items", [document])
    ]
    crds = [each for each in objects if isinstance(each, dict) and each.get("kind") == "CustomResourceDefinition"]
    if not all((crd.get("metadata") or {}).get("name") for crd in crds):
        raise SandboxError(f"crds: a definition in {file} has no metadata.name.")
    return crds


def apply_crd(client: httpx.Client, crd: dict[str, Any], file: Path) -> str:
    name: str = crd["metadata"]["name"]
    response = client.patch(
        f"{_ENDPOINT}/{name}",
        params={"fieldManager": "vmflow-sandbox", "force": "true"},
        headers={"Content-Type": "application/apply-patch+yaml"},
        content=json.dumps(crd, default=str),  # YAML has timestamps, JSON does not
    )
    if response.is_error:
        raise SandboxError(f"crds: the API server refused {name} from {file}: {response.json()['message']}")
    return name


def is_established(client: httpx.Client, name: str) -> bool:
    conditions = client.get(f"{_ENDPOINT}/{name}").json().get("status", {}).get("conditions") or []
    return any(each["type"] == "Established" and each["status"] == "True" for each in conditions)
