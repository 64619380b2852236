"""The options that every kind has which manages one named object."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from vmflow.core.spec import Spec, unknown_name
from vmflow.core.values import Boolean, Seconds, any_case
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.diff.redaction import remember_secrets
from vmflow.kube.diff.rules import METADATA_RULES, FieldRules
from vmflow.kube.diff.server_fields import as_written
from vmflow.kube.fields import DnsLabel, Name, OneOrMany, Raw
from vmflow.kube.objects import Api, Object, dig

State = Literal["present", "absent"]
MergeType = Literal["json", "merge", "strategic-merge"]

_METADATA = {"name", "generateName", "namespace", "labels", "annotations", "finalizers", "ownerReferences"}


class KubeSpec(Spec):
    if TYPE_CHECKING:
        namespace: str | None  # Each kind says whether it is required.


class ObjectSpec(KubeSpec):
    """The options of a kind that manages one named object."""

    aliases: ClassVar[dict[str, str]] = {"definition": "resource_definition", "inline": "resource_definition"}
    api: ClassVar[Api]
    rules: ClassVar[FieldRules] = METADATA_RULES

    name: Name = Field(description="The object's name.")
    namespace: DnsLabel = Field(description="Its namespace, which must exist.")
    state: Annotated[State, any_case(State)] = Field(default="present", description="Whether it should exist.")
    resource_definition: Raw | None = Field(
        default=None,
        repr=False,
        description="A manifest to start from. Options win over it; an unknown field is an error.",
    )
    force: Boolean = Field(default=False, description="Update with a guarded PUT instead of a patch. It never deletes.")
    merge_type: Annotated[list[Annotated[MergeType, any_case(MergeType)]], OneOrMany] | None = Field(
        default=None, description="Accepted for Ansible's sake. Updates are always merge patches."
    )
    wait_sleep: Seconds | None = Field(
        default=None, description="Accepted for Ansible's sake. Waits watch; they do not poll."
    )

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        named = {key: dig(options, f"resource_definition.metadata.{key}") for key in ("name", "namespace")}
        return {**{key: value for key, value in named.items() if value}, **options}

    def conflicts(self) -> Iterator[tuple[str, str]]:
        definition = self.written_definition
        if definition.get("kind", self.api.kind) != self.api.kind:
            yield "resource_definition.kind", f"this step manages a {self.api.kind}; correct the kind or leave it out"
        for key in definition.keys() - {"apiVersion", "kind", "metadata", "spec"}:
            yield f"resource_definition.{key}", unknown_name("field", key, ["apiVersion", "kind", "metadata", "spec"])
        # The server's strict validation does not look into a template's metadata.
        for path in ("metadata", "spec.template.metadata"):
            for key in dig(definition, path, {}).keys() - _METADATA:
                yield f"resource_definition.{path}.{key}", unknown_name("field", key, _METADATA)

    @property
    def removes(self) -> bool:
        return self.state == "absent"

    @property
    def written_definition(self) -> Object:
        """`resource_definition` without what a cluster wrote into it."""
        if not self.resource_definition:
            return {}
        return as_written(self.resource_definition, self.rules, self.api.kind, self.name, self.namespace)

    def manifest(self, options: Object) -> Object:
        """What the options ask for, over the raw definition."""
        definition = self.written_definition
        metadata = {**dig(definition, "metadata", {}), "name": self.name, "namespace": self.namespace}
        manifest = overlaid(
            {**definition, "apiVersion": self.api.version, "kind": self.api.kind, "metadata": metadata}, options
        )
        remember_secrets(manifest, self.rules)
        return manifest

    def update_notes(self) -> list[str]:
        return merge_type_notes(self.merge_type, force=self.force)


def merge_type_notes(merge_type: list[MergeType] | None, *, force: bool) -> list[str]:
    if merge_type and "merge" not in merge_type and not force:
        return [f"merge_type {', '.join(merge_type)} is not honoured: the update is a merge patch"]
    return []
