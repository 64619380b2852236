"""The options of `k8s_scale`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from vmflow.core.values import Boolean, Count, FreeForm, Seconds, Text
from vmflow.kube.fields import DnsLabel, Name, OneOrMany
from vmflow.kube.objects import dig
from vmflow.kube.spec import KubeSpec

_FROM_DEFINITION = {
    "kind": "kind",
    "api_version": "apiVersion",
    "name": "metadata.name",
    "namespace": "metadata.namespace",
}


class K8sScaleSpec(KubeSpec):
    """The number of replicas of a built-in workload, a KubeVirt one, or any kind with /scale."""

    aliases: ClassVar[dict[str, str]] = {
        "definition": "resource_definition",
        "inline": "resource_definition",
        "api": "api_version",
        "version": "api_version",
        "apiversion": "api_version",
    }

    kind: Text = Field(description="The workload's kind, in any letter case.")
    name: Name | None = Field(default=None, description="Its name. Give this or label_selectors.")
    namespace: DnsLabel | None = Field(default=None, description="Its namespace.")
    replicas: Count = Field(description="How many replicas. For a Job, its parallelism.")
    api_version: Text | None = Field(default=None, description="Unset: the version that the cluster prefers.")
    label_selectors: Annotated[list[Text], OneOrMany] | None = Field(
        default=None, description="Scale every object that matches all of these, such as app=web."
    )
    current_replicas: Count | None = Field(default=None, description="Scale only if it has exactly this many now.")
    resource_version: Text | None = Field(
        default=None, description="Scale only if it has exactly this resourceVersion."
    )
    continue_on_error: Boolean = Field(
        default=False, description="Pass over a match whose count cannot be read, with a note."
    )
    resource_definition: FreeForm | None = Field(
        default=None, repr=False, description="A manifest that names the object."
    )
    src: Text | None = Field(default=None, description="The path of such a manifest. Its first document counts.")
    wait_sleep: Seconds = Field(
        default=1, description="Seconds between looks at a custom kind. All others are watched."
    )

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        definition = options.get("resource_definition")
        if definition is None and isinstance(options.get("src"), str):
            definition = _first_document(options["src"])
        named = {option: dig(definition, path) for option, path in _FROM_DEFINITION.items()}
        return {**{option: value for option, value in named.items() if value}, **options}

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.src and self.resource_definition:
            yield "src", "resource_definition is given too; keep one of them"
        if not self.name and not any(selector.strip() for selector in self.label_selectors or []):
            yield "name", "is required, unless label_selectors says what to scale"
        if self.api_version and not re.fullmatch(r"([a-z0-9][-a-z0-9.]*/)?v[a-z0-9]+", self.api_version):
            yield "api_version", "expected a version such as apps/v1"


def _first_document(path: str) -> Any:
    try:
        with Path(path).expanduser().open("rb") as file:
            return next(iter(YAML(typ="base", pure=True).load_all(file)), None)
    except OSError as error:
        raise ValueError(f"src: cannot read {path}: {error.strerror}") from None
    except YAMLError:
        raise ValueError(f"src: {path} is not valid YAML") from None
