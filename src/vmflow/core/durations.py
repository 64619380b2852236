"""Spans of time as people write them: 90m, 72h, 1d12h."""

import re

_UNITS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_TERM = r"([0-9]{1,6})\s*([wdhms])\s*"


def seconds_in(text: str) -> int:
    """A bare number is refused, since it could be seconds as well as hours."""
    text = text.strip()
    is_readable = re.fullmatch(f"(?:{_TERM})+", text)
    if is_readable and (seconds := sum(int(count) * _UNITS[unit] for count, unit in re.findall(_TERM, text))):
        return seconds
    raise ValueError("expected a number above 0 and one of s, m, h, d and w, such as 90m, 72h or 1d12h")


def spelt(seconds: float, most_units: int = 4) -> str:
    terms, left = [], max(int(seconds), 0)
    for unit in "dhms":
        count, left = divmod(left, _UNITS[unit])
        terms += [f"{count}{unit}"] if count else []
    return "".join(terms[:most_units]) or "0s"
