"""What a run's parameters may not do: hold a credential, or decide where stored credentials are sent."""

import os
import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from vmflow.core.errors import InvalidInput, Problem
from vmflow.core.spec import Spec
from vmflow.core.values import Unquoted
from vmflow.kube.auth.connection import kubeconfig_content
from vmflow.pipeline.reader import read_file
from vmflow.pipeline.references import references_in
from vmflow.pipeline.variables import Variables


class Sender(Enum):
    """On whose word a document or a variable is taken."""

    OPERATOR = "operator"
    """Whoever owns the process and its files: a pipeline file, or the command line."""
    CALLER = "caller"
    """Python code in this process. It may name the process's files, but Prefect stores what it passes."""
    ANYONE = "anyone"
    """Whoever can start a deployment's run."""


_CREDENTIALS = {"api_key", "password", "jwt", "app_secret", "proxy_headers"}
_VERIFICATION = {"validate_certs", "verify_ssl"}
_LOOSE_LOGINS = ("API_KEY", "PASSWORD", "CLIENT_CERT", "CERT_FILE")
_SUFFIXES = (".yaml", ".yml", ".json")

_REMEDY = "name a credentials block, or put the connection in a pipeline file on the worker"
_STORED = f"a credential may not be a run parameter, which Prefect stores in clear; replace this one, and {_REMEDY}"
REDIRECTS = f"a run's parameters may not set this, as it decides where credentials go or whose are used; {_REMEDY}"


@dataclass(frozen=True)
class Trust:
    sender: Sender = Sender.OPERATOR
    """Who gave the variables."""
    inline: bool = False
    """Whether the document is theirs too."""
    in_any_step: bool = False
    """Whether their variables may have been written into its steps already, as into those of a playbook's loop."""
    published: bool = False
    """Whether it has a deployment of its own, whose runs have no say in consent."""
    stored: bool = False
    """Whether Prefect keeps its text. It then has no files beside it, and no place for a credential."""

    def confines(self, model: type[Spec], written: list[Any], variables: Variables, *, steered_items: bool) -> bool:
        """Whether the sender has a say in what a step takes from this machine, by the options or the defaults."""
        if self.sender is not Sender.ANYONE or not model.local_options:
            return False
        if self.inline or self.in_any_step or steered_items:
            return True
        return variables.is_steered(_giving(model.local_options, model, written))

    def oversteps(self, model: type[Spec], written: list[Any], variables: Variables, *, steered_items: bool) -> bool:
        """Whether a published pipeline's run has a say in a step's consent, or in its code."""
        fixed = {"allow_restart", "allow_data_loss", "adopt", *model.code_options}
        consents = _giving(fixed, model, written) if self.published else []
        by_item = steered_items and any(reference.root == "item" for _, reference in references_in(consents))
        return by_item or variables.is_steered(consents)

    def objections(self, written: Any, filled: Any, variables: Variables) -> Iterator[tuple[str, str]]:
        """The options of a connection that the sender has a say in and may not, each with the reason."""
        if self.sender is Sender.OPERATOR or not isinstance(filled, dict):
            return
        entry = {str(key): value for key, value in filled.items()}
        plain = written if isinstance(written, dict) and all(isinstance(key, str) for key in written) else None
        for key, value in entry.items():
            if self.inline:
                is_theirs = value is not None
            else:
                is_theirs = variables.is_steered(written if plain is None else plain[key])
            if is_theirs and not _is_harmless(key, entry, self.sender):
                yield key, _STORED if holds_credential(key.lower(), value) else REDIRECTS
            elif self.stored and holds_credential(key.lower(), value) and not any(references_in(value)):
                yield key, "a credential is not published; name a credentials block, or write ${{ secrets.NAME }}"


FULL = Trust()


def _giving(options: Set[str], model: type[Spec], written: list[Any]) -> list[Any]:
    """The parts of a step's options and defaults that give one of these options, or could."""
    return [
        {key: value for key, value in part.items() if not isinstance(key, str) or model.option_named(key) in options}
        if isinstance(part, dict)
        else part
        for part in written
    ]


def read_named_file(path: Path) -> Any:
    """A pipeline file that anyone may have named. Of any other file, not even a key may show in an error."""
    refusal = InvalidInput(
        Problem(f"expected a pipeline file or a playbook that ends in {', '.join(_SUFFIXES)}", location=str(path))
    )
    if path.suffix.lower() not in _SUFFIXES:
        raise refusal
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (these never raise)
        raise refusal
    document = read_file(path, quote_keys=False)
    if not _is_pipeline(document):
        raise refusal
    return document


def _is_pipeline(document: Any) -> bool:
    from vmflow.pipeline.playbooks.keywords import TASK_LISTS
    from vmflow.pipeline.playbooks.modules import module_named

    if isinstance(document, list):
        keys = (key for entry in document if isinstance(entry, dict) for key in entry)
        return any(key in TASK_LISTS or module_named(key) for key in keys)
    return isinstance(document, dict) and any(key.lower() == "steps" for key in document)


def _is_harmless(key: str, entry: Mapping[str, Any], sender: Sender) -> bool:
    option, value = key.lower(), entry[key]
    if option in ("block", "authenticator"):
        return True
    if option in _VERIFICATION:
        return (value.value if isinstance(value, Unquoted) else value) is True
    if option == "context" or (option == "kubeconfig" and sender is Sender.CALLER and _is_path(value)):
        # A context pairs an address with its own login. Any other login, or any other address, would cross them.
        others = {other.lower() for other in entry if entry[other] is not None} - {
            "context",
            "kubeconfig",
            *_VERIFICATION,
        }
        has_loose_login = any(os.environ.get(f"K8S_AUTH_{name}") for name in _LOOSE_LOGINS)
        return not others and (not has_loose_login or bool(os.environ.get("K8S_AUTH_HOST")))
    return False


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and kubeconfig_content(value) is None


def holds_credential(option: str, value: Any) -> bool:
    if not isinstance(value, str | int | dict):
        return False
    inline_kubeconfig = option == "kubeconfig" and not _is_path(value)
    return option in _CREDENTIALS or inline_kubeconfig or bool(re.search(r"://[^/@]+@", str(value)))
