"""Field types for Kubernetes specs: names, labels, selectors, and raw fragments of a manifest."""

import base64
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from vmflow.core.secrets import scrub_tree
from vmflow.core.spec import Options
from vmflow.core.values import Text, any_case, as_boolean, as_text, typed

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_LABEL_TEXT = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"

# A raw fragment has no model to say what an unquoted `010` or a quoted `"1"` is, so its keys say it.
_TEXT_KEYS = frozenset(
    [
        "labels",
        "annotations",
        "matchLabels",
        "nodeSelector",
        "key",
        "value",
        "values",
        "name",
        "namespace",
        "claimName",
        "secretName",
        "secretRef",
        "networkName",
        "macAddress",
        "pciAddress",
        "serial",
        "uuid",
        "hostname",
        "subdomain",
        "model",
        "tag",
        "image",
        "storageClassName",
        "volumeName",
        "userData",
        "networkData",
        "userDataBase64",
        "networkDataBase64",
        "requests",
        "limits",
        "guest",
        "command",
        "resourceVersion",
    ]
)
_INTEGER_KEYS = frozenset(
    [
        "replicas",
        "bootOrder",
        "cores",
        "sockets",
        "threads",
        "weight",
        "acpiIndex",
        "terminationGracePeriodSeconds",
        "tolerationSeconds",
        "initialDelaySeconds",
        "periodSeconds",
        "timeoutSeconds",
        "failureThreshold",
        "successThreshold",
        "port",
    ]
)
_BOOLEAN_KEYS = frozenset(
    [
        "paused",
        "running",
        "enabled",
        "readonly",
        "readOnly",
        "secureBoot",
        "shareable",
        "default",
        "hotpluggable",
        "preallocation",
        "dedicatedIOThread",
        "dedicatedCpuPlacement",
        "autoattachGraphicsDevice",
        "autoattachPodInterface",
    ]
)
# The fields that vmflow itself looks into. The server checks the shape of the others.
_SCALAR_KEYS = frozenset(
    [
        "name",
        "namespace",
        "claimName",
        "url",
        "key",
        "operator",
        "checksum",
        "contentType",
        "storageClassName",
        "volumeMode",
        "runStrategy",
        "userData",
        "networkData",
        "userDataBase64",
        "networkDataBase64",
    ]
)
_MAPPING_KEYS = frozenset(
    [
        "metadata",
        "spec",
        "template",
        "domain",
        "devices",
        "resources",
        "requests",
        "limits",
        "smm",
        "selector",
        "source",
        "sourceRef",
        "pvc",
        "http",
        "s3",
        "gcs",
        "registry",
        "snapshot",
        "blank",
        "upload",
        "cloudInitNoCloud",
        "cloudInitConfigDrive",
    ]
)
_TEXT_MAP_KEYS = frozenset({"labels", "annotations", "matchLabels"})
_OBJECT_LIST_KEYS = frozenset({"volumes", "networks", "disks", "interfaces", "matchExpressions", "dataVolumeTemplates"})


def _matching(pattern: str, longest: int, rule: str) -> Callable[[str], str]:
    compiled = re.compile(pattern)

    def check(text: str) -> str:
        if len(text) > longest or not compiled.fullmatch(text):
            quoted = repr(scrub_tree(text)[:80])
            if re.search(r"(?<!\$)\{\{", text):
                raise ValueError(f"{quoted} will not do: in a pipeline, a variable is ${{{{ vars.NAME }}}}")
            raise ValueError(f"{quoted} will not do: use {rule}, {longest} characters at most")
        return text

    return check


def raw(tree: Any) -> Any:
    return _unquoted(typed(tree, _TEXT_KEYS), "")


def _check_shape(value: Any, key: str) -> None:
    if key in _SCALAR_KEYS and isinstance(value, dict | list):
        raise ValueError(f"expected text for {key}")
    if key in _MAPPING_KEYS | _TEXT_MAP_KEYS and not isinstance(value, dict):
        raise ValueError(f"expected a mapping for {key}")
    if key in _TEXT_MAP_KEYS and not all(isinstance(text, str | None) for text in value.values()):
        raise ValueError(f"expected text for each of the {key}; put it in quotes")
    if key in _OBJECT_LIST_KEYS and not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        raise ValueError(f"expected a list of mappings for {key}")
    if key.endswith("Base64") and not is_base64(str(value)):
        raise ValueError(f"expected base64 for {key}; for plain text use {key.removesuffix('Base64')}")


def is_base64(text: str) -> bool:
    try:
        base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return False
    return True


def _unquoted(tree: Any, key: str) -> Any:
    if key in _SCALAR_KEYS and tree is not None:
        return as_text(tree)
    if isinstance(tree, dict) and key not in _TEXT_KEYS:
        for name, value in tree.items():
            if value is not None:
                _check_shape(value, name)
        return {name: _unquoted(value, name) for name, value in tree.items()}
    if isinstance(tree, list):
        return [_unquoted(item, key) for item in tree]
    if isinstance(tree, str) and key in _INTEGER_KEYS and re.fullmatch(r"[0-9]{1,18}", tree):
        return int(tree)
    return as_boolean(tree) if isinstance(tree, str) and key in _BOOLEAN_KEYS else tree


Name = Annotated[
    Text, AfterValidator(_matching(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*", 253, "lower-case letters, digits, - and ."))
]
DnsLabel = Annotated[Text, AfterValidator(_matching(_DNS_LABEL, 63, "lower-case letters, digits and -"))]
LabelKey = Annotated[
    Text,
    AfterValidator(_matching(rf"([-a-z0-9.]+/)?{_LABEL_TEXT}", 317, "letters, digits, -, _ and . after a prefix/")),
]
LabelValue = Annotated[Text, AfterValidator(_matching(f"({_LABEL_TEXT})?", 63, "letters, digits, -, _ and ."))]
Labels = dict[LabelKey, LabelValue | None]
Raw = Annotated[dict[str, Any], AfterValidator(raw)]

Operator = Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | Mapping) else value


OneOrMany = BeforeValidator(_as_list)


class Expression(Options):
    key: LabelKey = Field(description="The label's key.")
    operator: Annotated[Operator, any_case(Operator)] = Field(description="How the label is tested.")
    values: list[Text] | None = Field(default=None, description="What it is compared with.")


class Selector(Options):
    aliases: ClassVar[dict[str, str]] = {"match_labels": "matchLabels", "match_expressions": "matchExpressions"}

    matchLabels: Labels | None = Field(default=None, description="Labels that must all be there.")
    matchExpressions: list[Expression] | None = Field(default=None, description="Tests that must all pass.")

    @classmethod
    def complete(cls, options: dict[str, Any]) -> dict[str, Any]:
        if options and not options.keys() & cls.model_fields.keys():
            # The server would prune it to an empty selector, which matches everything in the namespace.
            key = next(iter(options))
            raise ValueError(f"a flat selector would match everything; write {{matchLabels: {{{key}: ...}}}}")
        return options
