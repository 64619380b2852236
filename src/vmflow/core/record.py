"""What a named pipeline has written on an object, so that it can tell its own fields and entries from those of others.

A stored format. It holds digests, and no value: `v1 PIPELINE:FLAG:ENTRY,ENTRY:OPTION=DIGEST`, with one word for each
pipeline. No digest is ever taken of a secret.
"""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

_VERSION = "v1"
NO_OTHER = "all"
"""A key of `made_with`: the options that it lacks were not given."""


@lru_cache(maxsize=8192)
def digest(*parts: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(json.dumps(parts).encode()).digest()[:6]).decode()


@dataclass(frozen=True)
class Record:
    entries: frozenset[str] = frozenset()
    """The digests of the paths that it wrote."""
    is_whole: bool = False
    """Whether a step has described the object whole. One that only adjusts it then takes nothing away."""
    made_with: Mapping[str, str] = field(default_factory=dict)
    """A digest for each option that counts at creation, and that cannot be read back."""

    @classmethod
    def read(cls, text: str, pipeline: str | None) -> "Record":
        version, *words = text.split() or [""]
        for word in words if version == _VERSION and pipeline else ():
            match word.split(":"):
                case [owner, flag, entries, options] if owner == digest(pipeline or ""):
                    made_with = dict(each.split("=", 1) for each in options.split(",") if "=" in each)
                    return cls(frozenset(filter(None, entries.split(","))), flag == "w", made_with)
        return cls()

    def written_into(self, text: str, pipeline: str) -> str:
        """Beside the records of other pipelines. The text of a later release stays as it is."""
        version, *words = text.split() or [_VERSION]
        if version != _VERSION:
            return text
        owner = digest(pipeline)
        options = ",".join(f"{option}={value}" for option, value in sorted(self.made_with.items()))
        own = f"{owner}:{'w' * self.is_whole}:{','.join(sorted(self.entries))}:{options}"
        words = [word for word in words if not word.startswith(f"{owner}:")] + [own] * bool(self.entries or options)
        return " ".join([_VERSION, *sorted(words)]) if words else ""

    def differing(self, options: Mapping[str, str]) -> list[str]:
        """Those of these options that the object is known to have been made with another value of."""
        known = options.keys() if NO_OTHER in self.made_with else self.made_with
        return [option for option, value in options.items() if option in known and self.made_with.get(option) != value]
