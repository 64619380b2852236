"""The options of `k8s`."""

import base64
import contextlib
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.secrets import remember
from vmflow.core.spec import MISSING, Options
from vmflow.core.values import Boolean, Seconds, Text, any_case, as_boolean, typed
from vmflow.kube.diff.redaction import remember_secrets
from vmflow.kube.diff.rules import FieldRules
from vmflow.kube.diff.server_fields import as_written
from vmflow.kube.fields import DnsLabel, OneOrMany
from vmflow.kube.kinds.k8s.rules import CLUSTER_SCOPED, rules_for
from vmflow.kube.objects import CLAIMS, CONFIG_MAPS, DATA_VOLUMES, SECRETS, VMI_SETS, VMS, Object, dig
from vmflow.kube.ownership import is_custom
from vmflow.kube.spec import KubeSpec, MergeType

ObjectState = Literal["present", "absent", "patched"]
OWN_KINDS = {
    (api.group, api.kind.lower()): kind
    for api, kind in (
        (VMS, "kubevirt_vm"),
        (VMI_SETS, "kubevirt_rs"),
        (DATA_VOLUMES, "kubevirt_dv"),
        (CLAIMS, "kubevirt_pvc"),
    )
}

_TEXT_KEYS = frozenset({"labels", "annotations", "matchLabels", "nodeSelector", "name", "namespace", "args", "command"})


def _status(value: Any) -> Any:
    return "Unknown" if str(value).lower() == "unknown" else str(as_boolean(value))


class WaitCondition(Options):
    """A condition in the object's status."""

    type: Text = Field(description="Such as Ready, Available or Complete.")
    status: Annotated[Literal["True", "False", "Unknown"], BeforeValidator(_status)] = Field(
        default="True", description="The status that it must have."
    )
    reason: Text | None = Field(default=None, description="The reason that it must give.")


class K8sSpec(KubeSpec):
    """Any Kubernetes objects. Each VM, replica set, DataVolume or claim among them becomes a step of its own kind."""

    aliases: ClassVar[dict[str, str]] = {
        "definition": "resource_definition",
        "inline": "resource_definition",
        "api": "api_version",
        "version": "api_version",
    }
    local_options: ClassVar[frozenset[str]] = frozenset({"src"})

    resource_definition: dict[str, Any] | list[Any] | str | None = Field(
        default=None, repr=False, description="An object, a list of objects, or YAML text with any number of them."
    )
    src: Text | None = Field(default=None, description="A file of objects, found from the pipeline file's directory.")
    api_version: Text = Field(default="v1", description="For an object that does not give its own.")
    kind: Text | None = Field(default=None, description="For an object that does not give its own.")
    name: Text | None = Field(default=None, description="For an object that does not give its own.")
    namespace: DnsLabel | None = Field(default=None, description="For an object that does not give its own.")
    state: Annotated[ObjectState, any_case(ObjectState)] = Field(
        default="present", description="Whether they should exist. patched changes those that do, and creates none."
    )
    wait_condition: WaitCondition | None = Field(
        default=None, description="Wait for this, in place of the kind's usual signs of readiness."
    )
    keep_unlisted: Boolean | None = Field(
        default=None,
        description="For named entries that a list leaves out and this pipeline did not add, such as a container: "
        "false removes them. Unset: they stay, and a guest's disks and networks refuse the step.",
    )
    force: Boolean = Field(
        default=False,
        description="Update with a guarded PUT. An object that cannot change, such as a Job, is replaced.",
    )
    merge_type: Annotated[list[Annotated[MergeType, any_case(MergeType)]], OneOrMany] | None = Field(
        default=None, description="Accepted for Ansible's sake. Updates are always merge patches."
    )
    wait_sleep: Seconds | None = Field(
        default=None, description="Accepted for Ansible's sake. Waits watch; they do not poll."
    )

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        options = {**options, **own_identity(options.get("resource_definition"))}
        if options.get("kind") in CLUSTER_SCOPED and not is_custom(str(options.get("api_version", "v1"))):
            options.pop("namespace", None)
        return options

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.src and self.resource_definition is not None:
            yield "src", "a definition is given too; keep one of the two"
        if not self.is_one_object:
            return
        if not self.kind:
            yield "kind", f"{MISSING}, in the definition or beside it"
        if not self.name and dig(self.resource_definition, "metadata.generateName"):
            yield "resource_definition", "generateName would make another object on every run; give a name instead"
        elif not self.name:
            yield "name", f"{MISSING}, in the definition's metadata or beside it"
        texts = ("data", "stringData") if self._holds_text else ()
        for path in ("metadata", "metadata.labels", "metadata.annotations", *texts):
            entries = dig(self.resource_definition, path, {})
            if not isinstance(entries, dict):
                yield f"resource_definition.{path}", "expected a mapping"
            elif path != "metadata" and not all(isinstance(each, str | None) for each in entries.values()):
                yield f"resource_definition.{path}", "expected text for each value; put it in quotes"

    def operator_only(self) -> Iterator[tuple[str, str]]:
        if self.src:
            yield "src", "a run's parameters may not name a file on the worker; give the objects themselves"

    @property
    def removes(self) -> bool:
        return self.state == "absent"

    @property
    def is_one_object(self) -> bool:
        return not self.src and isinstance(self.resource_definition, dict | None)

    @property
    def rules(self) -> FieldRules:
        return rules_for(self.api_version, self.kind or "")

    def require_one_object(self) -> None:
        """A pipeline has split its step by now, but a task is handed the spec as it was written."""
        if not self.is_one_object:
            raise InvalidInput(
                Problem("a task takes one object, as a mapping; the k8s flow takes several", ("definition",))
            )
        if own := own_kind(self.api_version, self.kind or ""):
            raise InvalidInput(Problem(f"a {self.kind} takes the tasks of {own}; ask for that kind", ("kind",)))

    def manifest(self) -> Object:
        """With the nulls that remove fields."""
        given = self.resource_definition if isinstance(self.resource_definition, dict) else {}
        own = typed(given, frozenset() if is_custom(self.api_version) else _TEXT_KEYS)
        own["metadata"] = typed(dig(given, "metadata", {}), _TEXT_KEYS)
        for key in given.keys() & {"data", "stringData"} if self._holds_text else ():
            own[key] = typed(given[key], as_typed=True)
        if self.kind == "Service" and dig(given, "spec.selector"):
            own["spec"]["selector"] = typed(given["spec"]["selector"], as_typed=True)
        own = as_written(own, self.rules, self.kind or "", self.name or "", self.namespace)
        metadata = {key: value for key, value in dig(own, "metadata", {}).items() if key != "namespace"}
        metadata |= {"name": self.name, **({"namespace": self.namespace} if self.namespace else {})}
        manifest = {**own, "apiVersion": self.api_version, "kind": self.kind, "metadata": metadata}
        if self._holds_text and self.kind == SECRETS.kind:
            return _as_the_server_stores(manifest)
        remember_secrets(manifest, self.rules)
        return manifest

    @property
    def _holds_text(self) -> bool:
        return self.api_version == "v1" and self.kind in (SECRETS.kind, CONFIG_MAPS.kind)


def own_kind(api_version: str, kind: str) -> str | None:
    """`v1` is also what a step gets that names no version."""
    group = api_version.rpartition("/")[0]
    return next((own for (home, name), own in OWN_KINDS.items() if name == kind.lower() and group in (home, "")), None)


def own_identity(definition: Any) -> dict[str, Any]:
    """As in kubernetes.core, what a definition says of itself wins over the options beside it."""
    paths = {"api_version": "apiVersion", "kind": "kind", "name": "metadata.name", "namespace": "metadata.namespace"}
    return {option: value for option, path in paths.items() if (value := dig(definition, path))}


def _as_the_server_stores(secret: Object) -> Object:
    """`stringData` is never read back."""
    data = {key: value and "".join(value.split()) for key, value in dig(secret, "data", {}).items()}
    for key, text in (secret.pop("stringData", None) or {}).items():
        data[key] = text and base64.b64encode(text.encode()).decode()
    for value in filter(None, data.values()):
        remember(value)
        with contextlib.suppress(ValueError):
            remember(base64.b64decode(value).decode())
    return {**secret, "data": data} if data else secret
