"""Keeping secrets out of everything that a person or a server gets to read."""

import base64
import functools
import json
import logging
import re
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Iterator
from operator import itemgetter
from os.path import commonprefix
from typing import Any

from pydantic import SecretStr

from vmflow.core.escapes import plainest, readings

HIDDEN = "(hidden)"

# Masking a value as short as "1" would shred names and addresses, and would hide nothing.
_SHORTEST_SECRET = 4
_SHORTEST_PART = 16
_SHORTEST_MARKED_PART = 6
_SHORTEST_QUERY = 13

# A cut may fall inside an escape.
_BROKEN_ESCAPE = r"(?:[%&\\\x80-\xff\ud800-\udbff]\S{0,12}?)?"
_ELLIPSIS = re.compile(r"\.\.\.|…")
_MARKED_CUT = re.compile(rf"{_BROKEN_ESCAPE}(?:{_ELLIPSIS.pattern})|(?<=\.)\.\.")
_POSSIBLE_CUT = re.compile(rf"""{_BROKEN_ESCAPE}(?:$|[\s"'`(\[<])|(?<=[\s"'])""")

_URL_IN_TEXT = re.compile(r"""://(?:(?!"[,:}\]]|</)\S)+""")
_URL_ALONE = re.compile(r"[a-zA-Z][a-zA-Z0-9+-]{0,15}(://.*)")
# A password may hold any character, so a login ends at the last @. Only a colon that no port follows tells it from
# an @ in the path, and an image's digest is no host.
_LOGIN = re.compile(r"(?:[^\s/:\[]*+:(?!\d*+(?:[/?\s]|$)).*|[^\s/]+)(?=@(?!sha\d+:))")
_AFTER_URL = ".,:;)]}>'\"`\\"

Span = tuple[int, int]


class _Secrets:
    def __init__(self) -> None:
        self.added: set[str] = set()
        self.fields: set[str] = set()
        """The whole values of the fields that a secret was filled into, however short."""
        self.former: set[str] = set()
        """What the platform holds in such fields."""
        # By their first characters, and sorted, so that a search takes no longer for the thousands of a wide run.
        self._forms: dict[str, list[str]] = {}

    def add(self, secret: str) -> None:
        if len(secret) < _SHORTEST_SECRET or secret in self.added:
            return
        lines = {line for line in map(str.strip, secret.splitlines()) if len(line) >= _SHORTEST_PART}
        forms = {secret, json.dumps(secret)[1:-1], *lines, *_in_base64(secret)}
        forms |= {plainest(spelling).strip() for spelling in {secret, *lines}}
        for form in forms:
            if len(form) >= _SHORTEST_SECRET:
                alike = self._forms.get(form[:_SHORTEST_SECRET], [])
                before, after = bisect_left(alike, form), bisect_right(alike, form)
                # A new list, because another thread may be searching the old one.
                self._forms[form[:_SHORTEST_SECRET]] = [*alike[:before], form, *alike[after:]]
        self.added.add(secret)

    def find(self, text: str, *, cut: bool) -> Iterator[Span]:
        """With `cut`, also what is left of a secret that somebody has shortened."""
        if not self._forms:
            return
        for start in range(len(text)):
            if (first := text[start : start + _SHORTEST_SECRET]) not in self._forms:
                continue
            for end, is_whole in _matches(text, start, self._forms[first]):
                if is_whole or (cut and _is_cut_at(text, end, end - start)):
                    yield start, end
        if cut:
            yield from self._after_ellipses(text)

    def _after_ellipses(self, text: str) -> Iterator[Span]:
        starts: dict[str, list[int]] = {}
        for ellipsis in _ELLIPSIS.finditer(text):
            piece = text[ellipsis.end() : ellipsis.end() + _SHORTEST_MARKED_PART]
            if len(piece.strip()) == _SHORTEST_MARKED_PART:
                starts.setdefault(piece, []).append(ellipsis.end())
        for piece, places in starts.items():
            forms = [form for alike in list(self._forms.values()) for form in alike if piece in form]
            for rest in {form[found.start() :] for form in forms for found in re.finditer(re.escape(piece), form)}:
                yield from ((start, _end_of_match(text, start, rest)) for start in places)


_known = _Secrets()
_held: dict[str, str] = {}
_held_names: dict[str, str] = {}


def remember(secret: str | None) -> None:
    """Have this value hidden from now on, also where it is escaped, encoded, reflowed or cut short."""
    _known.add(secret or "")


def from_secret(value: str) -> str:
    """Have each field of just this value hidden, together with whatever it takes the place of."""
    _known.fields.update(_leaves(value))
    return value


def holds_secret(tree: Any) -> bool:
    return bool(_known.fields) and not _known.fields.isdisjoint(_leaves(tree))


def conceal(tree: Any) -> None:
    """The value of a field that came from a secret which this run was not given."""
    _known.former.update(_leaves(tree))
    remember(tree if isinstance(tree, str) else None)


def is_hidden(value: object) -> bool:
    return value in _known.fields or value in _known.former if isinstance(value, str) else False


def _leaves(tree: Any) -> Iterator[str]:
    if isinstance(tree, dict | list | tuple):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from _leaves(item)
    elif tree is not None and tree != "":
        yield str(tree)


def hold(secret: str) -> str:
    """A name that stands for the value in plain data. It means something in this process only."""
    name = _held_names.setdefault(secret, f"held_{uuid.uuid4().hex}")
    _held[name] = secret
    return name


def is_held_name(name: str) -> bool:
    return bool(re.fullmatch("held_[0-9a-f]{32}", name))


def held(name: str) -> str | None:
    return _held.get(name)


def secrets_known() -> Hashable:
    """Changes with each new secret. A cache of masked text has it in its key."""
    return _known, len(_known.added), len(_known.fields), len(_known.former)


def remember_url(value: str) -> None:
    """If the value is a URL, have its login and its query hidden also where they are quoted without the rest."""
    if url := _URL_ALONE.match(value):
        for start, end in _logins(value, *url.span(1)):
            user, colon, password = value[start:end].partition(":")
            # A short name with no password, such as git, is no token.
            if colon or len(user) >= _SHORTEST_PART:
                remember(value[start:end])
                remember(password)
    if "://" in value and len(query := value.partition("?")[2]) >= _SHORTEST_QUERY:
        remember(query)


def has_login_or_query(text: str) -> bool:
    """Whether it holds a URL that would be masked, whichever secrets are known by now."""
    return any(_spans(text, [], cut=False))


def scrub(text: str, also: Iterable[str] = ()) -> str:
    """A message without remembered secrets, the logins and query strings of URLs, and the values of `also`."""
    if not also:
        return _masked_message(text, _known, len(_known.added))
    private = _Secrets()
    for value in also:
        private.add(value)
    return _masked(text, _spans(text, [_known, private], cut=True))


def scrub_tree(value: Any) -> Any:
    """Data without secrets. Nobody has cut it, so a name that only begins like a secret stays."""
    if isinstance(value, SecretStr) or is_hidden(value):
        return HIDDEN
    if isinstance(value, str):
        return _masked_value(value, _known, len(_known.added))
    if isinstance(value, dict):
        return {scrub_tree(key): scrub_tree(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrub_tree(item) for item in value]
    return value


def scrub_http_logs() -> None:
    """httpx logs each URL, and httpcore the headers of each reply, to whoever has turned their loggers on."""
    for name in ("httpx", "httpcore.http11", "httpcore.http2", "httpcore.proxy"):
        logging.getLogger(name).addFilter(_scrub_record)


def _scrub_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = scrub(record.getMessage()), ()
    return True


# These two are cached until there is a new secret, since the steps of a fan-out have most of their text in common.
@functools.lru_cache(maxsize=4096)
def _masked_message(text: str, secrets: _Secrets, _version: int) -> str:
    return _masked(text, _spans(text, [secrets], cut=True))


@functools.lru_cache(maxsize=16384)
def _masked_value(value: str, secrets: _Secrets, _version: int) -> str:
    spans = [*_spans(value, [secrets], cut=False)]
    if url := _URL_ALONE.match(value):  # Here not even a space ends it.
        spans += [*_logins(value, *url.span(1)), *_query(value, *url.span(1))]
    return _masked(value, spans)


def _in_base64(secret: str) -> Iterator[str]:
    """By itself, and inside longer data, where it may begin at any of the three bytes of a group."""
    data = secret.encode(errors="replace")
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        for skipped in range(3):
            groups = data[skipped : len(data) - (len(data) - skipped) % 3]
            if len(groups) >= _SHORTEST_SECRET:
                yield encode(groups).decode()


def _end_of_match(text: str, start: int, form: str) -> int:
    return start + len(commonprefix([form, text[start : start + len(form)]]))  # noqa: RUF071 (no path)


def _matches(text: str, start: int, forms: list[str]) -> Iterator[tuple[int, bool]]:
    """Each place up to which the text agrees with one of the sorted forms, and whether that is all of the form."""
    low, high = 0, len(forms)
    while low < high:
        shared = commonprefix([forms[low], forms[high - 1]])  # noqa: RUF071 (no path)
        if not text.startswith(shared, start):
            yield _end_of_match(text, start, shared), False
            return
        end = start + len(shared)
        if forms[low] == shared:
            yield end, True
            low += 1
        left, beginning, going_on = high - low, itemgetter(slice(len(shared) + 1)), text[start : end + 1]
        low = bisect_left(forms, going_on, low, high, key=beginning)
        high = bisect_right(forms, going_on, low, high, key=beginning)
        if high - low < left:
            yield end, False


def _is_cut_at(text: str, end: int, length: int) -> bool:
    if length >= _SHORTEST_MARKED_PART and _MARKED_CUT.match(text, end):
        return True
    return length >= _SHORTEST_PART and bool(_POSSIBLE_CUT.match(text, end))


def _spans(text: str, secrets: list[_Secrets], *, cut: bool) -> Iterator[Span]:
    for reading, origins in readings(text):
        found = [span for each in secrets for span in each.find(reading, cut=cut)]
        for url in _URL_IN_TEXT.finditer(reading):
            found += [*_logins(reading, *url.span()), *_query(reading, *url.span())]
        yield from ((origins[start], origins[end]) for start, end in found)


def _logins(text: str, start: int, end: int) -> Iterator[Span]:
    """Of the URLs between the two positions, where one may follow another with only a comma."""
    for part in text[start:end].split("://"):
        if login := _LOGIN.match(part):
            yield start, start + login.end()
        start += len(part) + len("://")


def _query(text: str, start: int, end: int) -> Iterator[Span]:
    address, _, rest = text[start:end].partition("?")
    query = rest.rstrip(_AFTER_URL)
    if query not in ("", HIDDEN.rstrip(_AFTER_URL)):
        yield start + len(address) + 1, start + len(address) + 1 + len(query)


def _masked(text: str, spans: Iterable[Span]) -> str:
    """All are found before any is replaced: hiding one secret could otherwise break up another that overlaps it."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not pieces:
            pieces += [text[position:start], HIDDEN]
        position = max(position, end)
    return "".join(pieces) + text[position:] if pieces else text
