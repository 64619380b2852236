"""Writes the collection's modules and their documentation: `python -m vmflow.ansible.generate DIRECTORY`."""

import inspect
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from vmflow import kinds
from vmflow.ansible.arguments import MODULES, PIPELINE, Argument, Reporting, arguments_in, models_of
from vmflow.core.spec import Options
from vmflow.pipeline.playbooks.modules import COLLECTION

_GENERATED = "# Generated from the models by `make docs`. Edit their descriptions, not this file.\n"
_MAIN = """\
from ansible_collections.vmflow.cloud.plugins.module_utils.task import run

if __name__ == "__main__":
    run("{}")
"""
_PIPELINE_EXAMPLE = {"src": "shop.yaml", "vars": {"size": "large"}}

_OF_A_PIPELINE = {
    "pipeline": ("str", "Its name."),
    "steps": ("dict", "For each step: its status, action, changes, outputs and notes."),
    "connections": ("dict", "Where each connection led."),
    "orphans": ("list", "What the pipeline owns and its file no longer names."),
}
_OF_ANY_KIND = {
    "action": ("str", "create, update, replace, delete or none."),
    "notes": ("list", "What else there is to know."),
    "pending": ("list", "What was asked for and is not in effect, each with its reason and remedy."),
}
_OF_AN_OBJECT = {
    "result": ("dict", "The object, with its secrets masked. For several objects, C(results) lists them."),
    "method": ("str", "create, patch, replace or delete."),
}
_OF_ONE_KIND = {
    "kubevirt_rs": {"kubevirt_rs": ("dict", "The object.")},
    "kubevirt_vm": {"kubevirt_vm": ("dict", "The object.")},
    "k8s_scale": {
        "results": ("list", "If several objects match, each as C(result)."),
        "duration": ("int", "The seconds that it took."),
    },
}


def generated_files() -> Iterator[tuple[str, str]]:
    """By their paths in the collection."""
    for module in MODULES:
        yield f"plugins/modules/{module}.py", _module(module)
    shared: dict[str, type[Options]] = {
        platform: kinds.session_type(platform).options_type for platform in kinds.PLATFORMS
    }
    for name, model in (shared | {"reporting": Reporting}).items():
        constant = _constant("DOCUMENTATION", {"options": _options(model)})
        yield f"plugins/doc_fragments/{name}.py", f"{_GENERATED}\n\nclass ModuleDocFragment:\n    {constant}"
    yield "meta/runtime.yml", _GENERATED + _yaml(_runtime())


def _runtime() -> dict[str, Any]:
    groups = {each: [name for name in kinds.KINDS if kinds.platform_of(name) == each] for each in kinds.PLATFORMS}
    routes = {name: {"action_plugin": f"{COLLECTION}.beside_vmflow"} for name in MODULES}
    return {"requires_ansible": ">=2.16", "action_groups": groups, "plugin_routing": {"modules": routes}}


def _module(module: str) -> str:
    model, platforms = models_of(module)[0], [] if module == PIPELINE else [kinds.kind_named(module).platform]
    summary = _text(inspect.cleandoc(model.__doc__ or "").partition("\n\n")[0])
    documentation = {
        "module": module,
        "short_description": summary.partition(". ")[0].removesuffix("."),
        "description": [summary, "An option that is not given is left as it is. A second run changes nothing."],
        "author": "vmflow",
        "requirements": ["vmflow, in the Python that runs the module"],
        "attributes": {
            "check_mode": {"description": "Says what would change, and writes nothing.", "support": "full"},
            "diff_mode": {"description": "Shows the fields that differ, without secrets.", "support": "full"},
        },
        "extends_documentation_fragment": [f"{COLLECTION}.{name}" for name in (*platforms, "reporting")],
        "options": _options(model, module),
    }
    example = _PIPELINE_EXAMPLE if module == PIPELINE else kinds.kind_named(module).example
    returned = {
        name: {"description": text, "type": type, "returned": "where it applies"}
        for name, (type, text) in _returned(module).items()
    }
    constants = {
        "DOCUMENTATION": documentation,
        "EXAMPLES": [{"name": "An example", f"{COLLECTION}.{module}": example}],
        "RETURN": returned,
    }
    return "\n".join([_GENERATED, *(_constant(name, each) for name, each in constants.items()), _MAIN.format(module)])


def _returned(module: str) -> dict[str, tuple[str, str]]:
    if module == PIPELINE:
        return _OF_A_PIPELINE
    names = ", ".join(sorted(kinds.kind_named(module).output_names - {"object"}))
    facts = {
        "facts": (
            "dict",
            "The outputs, with a password only under C(show_secrets). The id of what does not exist is 0.",
        )
    }
    own = facts if kinds.platform_of(module) == "decort" else _OF_AN_OBJECT
    return {**own, **_OF_ONE_KIND.get(module, {}), "outputs": ("dict", f"{names}."), **_OF_ANY_KIND}


def _options(model: type[Options], module: str = "") -> dict[str, Any]:
    return {argument.name: _option(argument) for argument in arguments_in(model, module)}


def _option(argument: Argument) -> dict[str, Any]:
    field, description = argument.field, argument.field.description or ""
    default = field.default if argument.default is None else argument.default
    if argument.default is not None:
        description = description.partition(" Unset:")[0]
    return {
        "description": _text(description),
        "type": argument.type,
        **({"aliases": argument.aliases} if argument.aliases else {}),
        **({"choices": argument.choices} if argument.choices else {}),
        **({"default": default} if isinstance(default, str | int | float) else {}),
    }


def _text(markdown: str) -> str:
    return re.sub(r"`([^`]+)`", r"C(\1)", " ".join(markdown.split()))


def _constant(name: str, document: Any) -> str:
    return f'{name} = r"""\n{_yaml(document)}"""\n'


def _yaml(document: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width, yaml.representer.ignore_aliases = 4096, lambda _: True
    yaml.dump(document, text)
    return text.getvalue()


if __name__ == "__main__":
    for path, content in generated_files():
        file = Path(sys.argv[1], path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, encoding="utf-8")
