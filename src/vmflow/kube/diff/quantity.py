"""Quantities such as `1Gi` and `500m`.

Parsed here because importing the `kubernetes` package would double the time that `vmflow validate` takes.
"""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator

from vmflow.core.secrets import HIDDEN, scrub_tree

MEBIBYTE = 2**20

_UNITS: dict[str, Fraction] = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", start=1)},
}
_QUANTITY = re.compile(r"(\+?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?)( *[A-Za-z]*)")
# Nobody means fewer bytes than this: a smaller bare number is megabytes or gigabytes without their unit.
_LEAST_BARE_BYTES = 16 * MEBIBYTE
_LEAST_CGROUP_SHARES = 256


def amount(quantity: object) -> Fraction | None:
    """The exact value, or None if it is no quantity."""
    return _amount(str(quantity))


@lru_cache(maxsize=1024)
def _amount(text: str) -> Fraction | None:
    match = _QUANTITY.fullmatch(text)
    return Fraction(match[1]) * _UNITS[match[2]] if match and match[2] in _UNITS else None


def in_mebibytes(quantity: str) -> str | None:
    """A note for a size in powers of ten, which is smaller than people expect."""
    value = amount(quantity)
    if value is None or quantity.endswith("i") or _is_secret(quantity):
        return None
    return f"{quantity} is {float(value / MEBIBYTE):.1f} MiB"


def _is_secret(text: str) -> bool:
    """Masking would not know its number again in another unit."""
    return bool(scrub_tree(text) != text)


def _size(value: Any) -> str:
    text = str(value).strip()
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError("expected a size such as 512Mi or 10Gi")
    number, unit = match[1], match[2]
    if _is_secret(text):
        number = HIDDEN
    if not unit and Fraction(match[1]) < _LEAST_BARE_BYTES:
        raise ValueError(f"{text} would mean {text} bytes; write {text}Mi or {text}Gi")
    if unit == "m":
        raise ValueError(f"{text} would mean thousandths of a byte; write {number}Mi")
    if unit not in _UNITS or unit in ("n", "u"):
        prefix = unit.strip()[:1].upper()
        suggestion = f"{number}{prefix}i" if f"{prefix}i" in _UNITS else "a size such as 512Mi or 10Gi"
        raise ValueError(f"{text} is not a Kubernetes size; write {suggestion}")
    if not amount(text):
        raise ValueError("expected a size above zero")
    return text


def _cpus(value: Any) -> str:
    text = str(value).strip()
    cpus = amount(text)
    if not cpus or not (text[-1].isdigit() or text.endswith("m")):
        raise ValueError("expected a number of CPUs such as 2, 0.5 or 500m")
    if cpus >= _LEAST_CGROUP_SHARES and text.isdigit():
        raise ValueError(f"{text} would mean {text} whole CPUs; write {text}m, or {text}000m if you do mean that")
    return text


Size = Annotated[str, BeforeValidator(_size)]
Cpus = Annotated[str, BeforeValidator(_cpus)]
