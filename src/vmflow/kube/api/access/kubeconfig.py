"""Reads a kubeconfig, or a list of them, and picks one context's cluster and user."""

import contextlib
import errno
import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor

from vmflow.core.errors import PlatformError, Problem
from vmflow.kube.api.access.entries import ClusterEntry, Document, UserEntry
from vmflow.kube.api.connection import kubeconfig_content

_ONE_LINE = (
    "in a field of one line, paste the output of `kubectl config view --flatten --minify -o json`, "
    "or the file in base64"
)
_PLAIN_PATH = re.compile(r"[/~.][\w/~.@ -]{0,200}|[\w/.@-]{0,200}(config|\.ya?ml|\.json|\.conf)")
_EXPECTED = {
    "string_type": "text; put it in quotes",
    "bool_type": "true or false, without quotes",
    "list_type": "a list",
    "value_error": "base64",
    "literal_error": "a v1 Config",
}


@dataclass(frozen=True)
class Choice:
    """One cluster with one user."""

    cluster: ClusterEntry
    user: UserEntry
    context: str | None = None
    user_name: str = ""
    user_file: Path | None = None
    files: tuple[Path, ...] = ()
    """The list that it was picked from."""


def choose(source: str | dict[str, Any], context: str | None) -> Choice:
    """`source` is a kubeconfig's content, or paths as in `KUBECONFIG`."""
    if isinstance(source, dict):
        return _pick([(None, _check(source, None))], context)
    if (content := kubeconfig_content(source)) is not None:
        return _pick([(None, _parse(content, None))], context)
    paths = [path for path in source.split(os.pathsep) if path]
    files = tuple(dict.fromkeys(Path(os.path.expanduser(path)).absolute() for path in paths))  # noqa: PTH111
    if documents := _read(files):
        return _pick(documents, context, files)
    # What names no file may be a credential in the wrong field.
    if all(_PLAIN_PATH.fullmatch(path) for path in paths):
        raise PlatformError(f"the kubeconfig {source} does not exist; set KUBECONFIG or give a connection")
    raise PlatformError(f"the kubeconfig is neither the path of a file nor a kubeconfig's content; {_ONE_LINE}")


def same_user_now(pinned: Choice) -> UserEntry | None:
    """The user's entry as it is on disk, unless the context has come to mean another server or another user."""
    with contextlib.suppress(PlatformError, OSError):
        # A pipe can be read only once.
        files = tuple(file for file in pinned.files if file.is_file())
        now = _pick(_read(files), pinned.context)
        if _meaning(now) == _meaning(pinned):
            return now.user
    return None


def _meaning(choice: Choice) -> tuple[object, ...]:
    cluster = choice.cluster
    return cluster.server, cluster.proxy_url, cluster.tls_server_name, choice.user_name, choice.user_file


def _pick(documents: list[tuple[Path | None, Document]], name: str | None, files: tuple[Path, ...] = ()) -> Choice:
    """The first file that sets the current context, or that has an entry of a name, wins. Entries are not mixed."""
    last_first = documents[::-1]
    contexts = {each.name: each.context for _, document in last_first for each in document.contexts}
    clusters = {each.name: each.cluster for _, document in last_first for each in document.clusters}
    users = {each.name: (each.user, file) for file, document in last_first for each in document.users}

    name = name or next((document.current_context for _, document in documents if document.current_context), None)
    known = f"name one of {', '.join(sorted(contexts))} as context" if contexts else "it has no contexts at all"
    if not name:
        raise PlatformError(f"the kubeconfig has no current-context; {known}")
    if name not in contexts:
        raise PlatformError(f"the kubeconfig has no context {name}; {known}")
    context = contexts[name]
    if context.cluster not in clusters:
        raise PlatformError(f"the kubeconfig lacks the cluster {context.cluster!r}, which its context {name} names")
    user, user_file = users.get(context.user, (UserEntry(), None))
    return Choice(clusters[context.cluster], user, name, context.user, user_file, files)


def _read(files: tuple[Path, ...]) -> list[tuple[Path | None, Document]]:
    documents: list[tuple[Path | None, Document]] = []
    for file in files:
        try:
            documents.append((file, _parse(file.read_bytes(), file)))
        except FileNotFoundError:
            continue
        except IsADirectoryError:
            raise PlatformError(f"{file} is a directory; name the kubeconfig file in it") from None
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) == errno.ENAMETOOLONG:
                continue
            named = f" {file}" if _PLAIN_PATH.fullmatch(str(file)) else ""
            reason = getattr(error, "strerror", "not a path")
            raise PlatformError(f"cannot read the kubeconfig{named}: {reason}") from None
    return documents


class _AsInGo(SafeConstructor):
    def check_mapping_key(self, *_: Any) -> bool:
        """Of a repeated key the last counts, as in two kubeconfigs that were joined with `cat`."""
        return True


_AsInGo.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def load_tree(content: bytes) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(content)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _AsInGo
    yaml.version = (1, 1)
    return next(yaml.load_all(content), None)


def _parse(content: bytes, file: Path | None) -> Document:
    try:
        tree = load_tree(content)
    except Exception as error:
        # The parser's own message quotes the text around the fault.
        mark = getattr(error, "problem_mark", None)
        problem = f"line {mark.line + 1} is not valid YAML" if mark else "it is not valid YAML"
    else:
        if isinstance(tree, dict | None):
            return _check(tree or {}, file)
        problem = "it is not a mapping"
    if file is None and len(content.strip().splitlines()) == 1:
        problem = f"it is cut short, or YAML that has lost its line breaks; {_ONE_LINE}"
    raise _malformed(file, problem)


def _check(tree: dict[str, Any], file: Path | None) -> Document:
    try:
        document = Document.model_validate(tree, context=file.parent if file else Path.cwd())
    except ValidationError as error:
        first = error.errors()[0]
        problem = Problem(f"expected {_EXPECTED.get(first['type'], 'a mapping')}", first["loc"])
        raise _malformed(file, str(problem)) from None
    for section in ("clusters", "users", "contexts"):
        for name, count in Counter(each.name for each in getattr(document, section)).items():
            if count > 1:
                raise _malformed(file, f"{count} {section} are named {name!r}; keep one")
    return document


def _malformed(file: Path | None, problem: str) -> PlatformError:
    return PlatformError(f"the kubeconfig {f'{file} ' if file else ''}is malformed: {problem}")
