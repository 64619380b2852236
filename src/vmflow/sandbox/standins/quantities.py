"""Kubernetes quantities: their value, and the form that a Go controller writes back."""

import math
import re
from fractions import Fraction
from typing import Any

from vmflow.sandbox.standins.objects import Json, dig

MEBIBYTE = 2**20
FILESYSTEM_OVERHEAD = Fraction(6, 100)

_BINARY = {f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
_UNITS = _BINARY | _DECIMAL
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)([KMGTPE]i|[numkMGTPE]?)")


def value_of(quantity: str | int) -> Fraction:
    match = _QUANTITY.fullmatch(str(quantity))
    if not match:
        raise ValueError(f"{quantity!r} is not a quantity")
    return Fraction(match[1]) * _UNITS[match[2]]


def canonical(quantity: str | int) -> str:
    text, value = str(quantity), value_of(quantity)
    if not value or re.search(r"[eE][+-]?\d", text):
        return text
    units = [*_DECIMAL.items()]
    if text.endswith("i") and value.denominator == 1:
        units = [("", Fraction(1)), *_BINARY.items()]
    return next((f"{value / unit}{suffix}" for suffix, unit in reversed(units) if value % unit == 0), text)


def normalised(value: Any, name: str = "", parent: str = "") -> Any:
    """A copy of a spec with every quantity in canonical form."""
    if isinstance(value, dict):
        return {key: normalised(item, key, name) for key, item in value.items()}
    if isinstance(value, list):
        return [normalised(item, name, parent) for item in value]
    is_quantity = parent in ("requests", "limits", "emptyDisk") or (
        parent == "memory" and name in ("guest", "maxGuest")
    )
    return canonical(value) if is_quantity and _QUANTITY.fullmatch(str(value)) else value


def requested_bytes(claim_spec: Json) -> int:
    return math.ceil(value_of(dig(claim_spec, "resources", "requests", "storage") or 0))


def with_overhead(size: int) -> int:
    return math.ceil(math.ceil(size / MEBIBYTE) * MEBIBYTE * (1 + FILESYSTEM_OVERHEAD))


def usable_bytes(claim_spec: Json) -> int:
    size = requested_bytes(claim_spec)
    return size if claim_spec.get("volumeMode") == "Block" else math.floor(size / (1 + FILESYSTEM_OVERHEAD))
