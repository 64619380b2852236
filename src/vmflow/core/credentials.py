"""Telling a credential that somebody has typed in clear, where no `${{ secrets.NAME }}` says what it is."""

import re
from typing import Any

from vmflow.core.secrets import HIDDEN, has_login_or_query, scrub

_NAME = r"(?<!no)passw(or)?d|passphrase|(api|private|secret|access|auth)[-_]?key|_private|secret|token|jwt"
_KEY = re.compile(rf"({_NAME}|extra_?headers|proxy_headers|string_?data|base64)$", re.IGNORECASE)
_NAMES_AN_OBJECT = re.compile(r"(imagePull)?secret|secretExtraHeaders", re.IGNORECASE)
_REFERENCE = re.compile(r"\$\{\{[^}]*\}\}")
_IN_TEXT = re.compile(
    rf"""({_NAME})["']?[ \t]*[:=][ \t]*+(?!["']?(\$\{{\{{|\{{|true\b|false\b|yes\b|no\b))\S"""
    r"|PRIVATE KEY-----|chpasswd:\s+list:",
    re.IGNORECASE,
)


def has_credential(text: str) -> bool:
    """Of cloud-init, a script, or a whole file."""
    return bool(_IN_TEXT.search(text))


def without_credentials(tree: Any, *, is_secret: bool = False) -> Any:
    """A reference to a secret stays, since it gives nothing away."""
    if isinstance(tree, dict):
        return {
            key: without_credentials(value, is_secret=is_secret or _is_for_secrets(str(key), tree))
            for key, value in tree.items()
        }
    if isinstance(tree, list):
        return [without_credentials(item, is_secret=is_secret) for item in tree]
    if not isinstance(tree, str | int) or isinstance(tree, bool) or not (text := _REFERENCE.sub("", str(tree))):
        return tree
    if is_secret or has_credential(str(tree)):
        return HIDDEN
    return scrub(str(tree)) if has_login_or_query(text) else tree


def _is_for_secrets(key: str, mapping: dict[Any, Any]) -> bool:
    if key in ("data", "value"):
        return mapping.get("kind") == "Secret" if key == "data" else bool(_KEY.search(str(mapping.get("name"))))
    return bool(_KEY.search(key)) and not _NAMES_AN_OBJECT.fullmatch(key)
