"""Reads a kubeconfig, or a list of them, and picks one context's cluster and user.

Not with the library's reader: that takes the last file's current context, fails on UTF-16 and on an empty file, and
takes "false" in quotes for true.
"""

import contextlib
import errno
import functools
import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor

from vmflow.core.errors import PlatformError
from vmflow.kube.auth.connection import kubeconfig_content

Entry = dict[str, Any]
"""A cluster or a user, with no blank fields and with absolute paths."""

_ONE_LINE = (
    "in a field of one line, paste the output of `kubectl config view --flatten --minify -o json`, "
    "or the file in base64"
)
_PLAIN_PATH = re.compile(r"[/~.][\w/~.@ -]{0,200}|[\w/.@-]{0,200}(config|\.ya?ml|\.json|\.conf)")
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_TEXTS = (
    *("current-context", "name", "cluster", "user", "server", "tls-server-name", "proxy-url", "token", "username"),
    *("password", "as", "as-uid", "command", "installHint", *_PATHS, *(f"{path}-data" for path in _PATHS)),
)
_FLAGS = ("insecure-skip-tls-verify", "disable-compression", "provideClusterInfo")
_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(_TEXTS, (str, "text; put it in quotes")),
    **dict.fromkeys(_FLAGS, (bool, "true or false, without quotes")),
    **dict.fromkeys(("as-groups", "args"), (list[str], "a list of texts")),
    **dict.fromkeys(("clusters", "users", "contexts", "extensions"), (list[Entry], "a list of mappings")),
    "as-user-extra": (dict[str, list[str]], "a list of texts for each key"),
    "env": (list[dict[str, str | None]], "names and values that are text"),
    "config": (dict[str, str | None], "settings that are text"),
}
_adapter = functools.cache(TypeAdapter)


@dataclass(frozen=True, repr=False)
class Choice:
    """One cluster with one user."""

    cluster: Entry
    user: Entry
    context: str | None = None
    user_name: str = ""
    user_file: Path | None = None
    files: tuple[Path, ...] = ()
    """The list that it was picked from."""


def choose(source: str | dict[str, Any], context: str | None) -> Choice:
    """`source` is a kubeconfig's content, or paths as in `KUBECONFIG`."""
    if (content := source if isinstance(source, dict) else kubeconfig_content(source)) is not None:
        return _pick([(None, _document(content, None))], context)
    paths = [path for path in str(source).split(os.pathsep) if path]
    files = tuple(dict.fromkeys(Path(os.path.expanduser(path)).absolute() for path in paths))  # noqa: PTH111
    if documents := _read(files):
        return _pick(documents, context, files)
    # What names no file may be a credential in the wrong field.
    if all(_PLAIN_PATH.fullmatch(path) for path in paths):
        raise PlatformError(f"the kubeconfig {source} does not exist; set KUBECONFIG or give a connection")
    raise PlatformError(f"the kubeconfig is neither the path of a file nor a kubeconfig's content; {_ONE_LINE}")


def same_user_now(pinned: Choice) -> Entry:
    """The user's entry as it is on disk. Empty if the context has come to mean another server or another user."""

    def meaning(choice: Choice) -> list[object]:
        return [
            choice.user_name,
            choice.user_file,
            *map(choice.cluster.get, ("server", "proxy-url", "tls-server-name")),
        ]

    with contextlib.suppress(PlatformError, OSError):
        # A pipe can be read only once.
        now = _pick(_read(tuple(file for file in pinned.files if file.is_file())), pinned.context)
        if meaning(now) == meaning(pinned):
            return now.user
    return {}


def replace_tokens(file: Path, user_name: str, old: dict[str, str], new: dict[str, str]) -> bool:
    """Unless somebody has logged in again meanwhile. The library's writer would undo that, and is not atomic."""
    content = (file := file.resolve()).read_bytes()
    tree = _load(content)
    [user] = [each["user"] for each in tree["users"] if each.get("name") == user_name]
    settings = user["auth-provider"]["config"]
    if any(settings.get(key) != token for key, token in old.items()):
        return False
    settings.update(new)
    with tempfile.TemporaryDirectory(dir=file.parent) as directory:
        draft = Path(directory, file.name)
        if content.lstrip().startswith(b"{"):
            draft.write_text(json.dumps(tree, indent=2))
        else:
            _yaml().dump(tree, draft, transform=lambda text: text.removeprefix("%YAML 1.1\n---\n"))
        shutil.copymode(file, draft)
        draft.replace(file)
    return True


def _pick(documents: list[tuple[Path | None, Entry]], name: str | None, files: tuple[Path, ...] = ()) -> Choice:
    """The first file that sets the current context, or that has an entry of a name, wins. Entries are not mixed."""
    contexts, clusters, users = (
        {name: (entry, file) for file, document in documents[::-1] for name, entry in document[section].items()}
        for section in ("contexts", "clusters", "users")
    )
    name = name or next((each["current-context"] for _, each in documents if "current-context" in each), None)
    if name not in contexts:
        known = f"name one of {', '.join(sorted(contexts))} as context" if contexts else "it has no contexts at all"
        raise PlatformError(f"the kubeconfig has no {f'context {name}' if name else 'current-context'}; {known}")
    cluster_name, user_name = (contexts[name][0].get(key, "") for key in ("cluster", "user"))
    if cluster_name not in clusters:
        raise PlatformError(f"the kubeconfig lacks the cluster {cluster_name!r}, which its context {name} names")
    user, user_file = users.get(user_name, ({}, None))
    return Choice(clusters[cluster_name][0], user, name, user_name, user_file, files)


def _read(files: tuple[Path, ...]) -> list[tuple[Path | None, Entry]]:
    documents: list[tuple[Path | None, Entry]] = []
    for file in files:
        try:
            documents.append((file, _document(file.read_bytes(), file)))
        except IsADirectoryError:
            raise PlatformError(f"{file} is a directory; name the kubeconfig file in it") from None
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) not in (errno.ENOENT, errno.ENAMETOOLONG):
                named = f" {file}" if _PLAIN_PATH.fullmatch(str(file)) else ""
                reason = getattr(error, "strerror", "not a path")
                raise PlatformError(f"cannot read the kubeconfig{named}: {reason}") from None
    return documents


class _AsInGo(SafeConstructor):
    def check_mapping_key(self, *_: Any) -> bool:
        """Of a repeated key the last counts, as in two kubeconfigs that were joined with `cat`."""
        return True


_AsInGo.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.version, yaml.default_flow_style = _AsInGo, (1, 1), False
    return yaml


def _load(content: bytes) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(content)
    try:
        return next(_yaml().load_all(content), None)
    except Exception as error:
        # The parser's own message quotes the text around the fault.
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"{f'line {mark.line + 1}' if mark else 'it'} is not valid YAML") from None


def _document(content: bytes | dict[str, Any], file: Path | None) -> Entry:
    """Its sections become mappings by name."""
    tree, directory = None, file.parent if file else Path.cwd()
    try:
        tree = content if isinstance(content, dict) else _load(content)
        document = _tidy(tree, "", directory)
        if (document.get("apiVersion", "v1"), document.get("kind", "Config")) != ("v1", "Config"):
            raise ValueError("expected a v1 Config")
        for kind in ("cluster", "user", "context"):
            listed, named = document.get(f"{kind}s", []), {}
            for number, each in enumerate(listed):
                name = _tidy({"name": each.get("name")}, f"{kind}s[{number}].", directory).get("name", "")
                if name in named:
                    raise ValueError(f"2 {kind}s are named {name!r}; keep one")
                named[name] = _tidy(each.get(kind), f"{kind}s[{number}].{kind}.", directory)
            document[f"{kind}s"] = named
    except ValueError as error:
        is_one_line = isinstance(content, bytes) and not file and len(content.strip().splitlines()) == 1
        is_mangled = is_one_line and not isinstance(tree, dict)
        problem = f"it is cut short, or YAML that has lost its line breaks; {_ONE_LINE}" if is_mangled else error
        raise PlatformError(f"the kubeconfig {f'{file} ' if file else ''}is malformed: {problem}") from None
    return document


def _tidy(given: Any, place: str, directory: Path) -> Entry:
    """As in kubectl, a blank field is an absent one, an unknown one is ignored, and a wrong type is an error."""
    if not isinstance(given, dict | None):
        raise ValueError(f"{place.rstrip('.') or 'it'} is not a mapping")
    entry = {key: value for key, value in (given or {}).items() if value not in (None, "")}
    for key, value in entry.items():
        kind, expected = _TYPES.get(key, (Any, ""))
        try:
            _adapter(kind).validate_python(value, strict=True)
        except ValidationError:
            raise ValueError(f"{place}{key}: expected {expected}") from None
        if key in ("exec", "auth-provider"):
            entry[key] = _tidy(value, f"{place}{key}.", directory)
        elif key in _PATHS or (key == "command" and os.sep in value):
            entry[key] = os.path.normpath(directory / value)
    return entry
