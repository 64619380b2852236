"""Kubernetes' label selectors, judged here so that the same text serves for labels and for DECORT's tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

_KEY = r"\s*(?P<key>\w[-\w./]*)\s*"
_TERMS = [
    re.compile(rf"\s*(?P<negated>!)?{_KEY}"),
    re.compile(rf"{_KEY}(?:(?P<negated>!=)|==?)\s*(?P<values>[-\w.]*)\s*"),
    re.compile(rf"{_KEY}\s(?P<negated>not)?in\s*\((?P<values>[-\w.,\s]+)\)\s*"),
]
_COMMA_BETWEEN_TERMS = re.compile(r",(?![^()]*\))")


@dataclass(frozen=True)
class _Term:
    key: str
    values: frozenset[str] | None
    negated: bool

    def holds(self, labels: Mapping[str, str]) -> bool:
        return (self.key in labels and (self.values is None or labels[self.key] in self.values)) != self.negated


@dataclass(frozen=True)
class LabelSelector:
    terms: tuple[_Term, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError`, also for an empty selector."""
        if not text.strip():
            raise ValueError("is empty, and would match everything; give a selector such as env=dev")
        return cls(tuple(map(_term, _COMMA_BETWEEN_TERMS.split(text))))

    @classmethod
    def of(cls, selector: Mapping[str, Any]) -> Self:
        """As a manifest has it. An operator that Kubernetes does not know matches nothing."""
        terms = [_Term(key, frozenset([value]), False) for key, value in (selector.get("matchLabels") or {}).items()]
        for test in selector.get("matchExpressions") or []:
            operator, listed = test.get("operator"), frozenset(test.get("values") or [])
            values = {"In": listed, "NotIn": listed, "Exists": None, "DoesNotExist": None}.get(operator, frozenset())
            terms.append(_Term(test.get("key", ""), values, operator in ("NotIn", "DoesNotExist")))
        return cls(tuple(terms))

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(term.holds(labels) for term in self.terms)


def _term(text: str) -> _Term:
    for pattern in _TERMS:
        if found := pattern.fullmatch(text):
            listed = found.groupdict().get("values")
            values = None if listed is None else frozenset(value.strip() for value in listed.split(","))
            return _Term(found["key"], values, bool(found["negated"]))
    raise ValueError(f"cannot read '{text.strip()}'; expected terms such as env=dev, tier!=db, tier in (a,b) or !beta")
