"""Reading text through its escapes, and escaping what a terminal would act on."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

_MOST_LAYERS = 8
_LETTERS = {"a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "/": "/"}

# Each further layer of quoting doubles the backslashes, so any number of them counts as one.
_SLASH = r"(?<!\\)\\++"
_HEX = "[0-9a-fA-F]"
_BYTE = rf"(?:%|{_SLASH}x)"
_NEXT_BYTE = rf"(?:{_BYTE}[89abAB]{_HEX})"
_ESCAPE = re.compile(
    r"(?=[%\\&])(?:"  # This only lets the search pass quickly over other characters.
    rf"(?P<utf8>{_BYTE}(?:[cdCD]{_HEX}{_NEXT_BYTE}|[eE]{_HEX}{_NEXT_BYTE}{{2}}|[fF]{_HEX}{_NEXT_BYTE}{{3}}))"
    rf"|(?P<utf16>{_SLASH}u[dD][89abAB]{_HEX}{{2}}{_SLASH}u[dD][c-fC-F]{_HEX}{{2}})"
    rf"|(?P<number>{_BYTE}{_HEX}{{2}}|{_SLASH}(?:u{_HEX}{{4}}|U00(?:0{_HEX}|10){_HEX}{{4}}))"
    rf"|(?P<letter>{_SLASH}[{''.join(_LETTERS)}])"
    r"|&#?[0-9A-Za-z]{2,8};)"
)
# What is left is written in several ways: a space as a line break or a plus, a quote doubled or behind a backslash.
_LEVELLING = (
    (re.compile(r"\\(?![0-9A-Za-z])"), ""),
    (re.compile(r"[\s+\x00-\x1f\x7f-\x9f]{2,}|(?! )[\s+\x00-\x1f\x7f-\x9f]"), " "),
    (re.compile(r"""['"]{2,}|'"""), '"'),
)
_NOTHING_TO_READ = re.compile(r"[\w./:=,;()\[\]-]*+(?: [\w./:=,;()\[\]-]++)*+")
# Besides control characters: those that reorder a line or break it, and those that no encoding can write.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


class Reading(NamedTuple):
    text: str
    origins: Sequence[int]
    """Where each character, and the end, stood in the text that was read."""


def readings(text: str) -> Iterator[Reading]:
    """The text, and what it becomes as each layer of the escapes of JSON, Go, Python, URLs and HTML comes off."""
    reading = Reading(text, range(len(text) + 1))
    yield reading
    if _NOTHING_TO_READ.fullmatch(text):
        return
    for _ in range(_MOST_LAYERS):
        inner = _rewritten(reading, _ESCAPE, _unescaped)
        if inner.text == reading.text:
            break
        yield (reading := inner)
    level = reading
    for pattern, replacement in _LEVELLING:
        level = _rewritten(level, pattern, replacement)
    if level is not reading:
        yield level


def plainest(text: str) -> str:
    """The last of the text's readings. It is the same, whichever escapes the text has been through."""
    for _ in range(_MOST_LAYERS):
        text, escapes = _ESCAPE.subn(_unescaped, text)
        if not escapes:
            break
    for pattern, replacement in _LEVELLING:
        text = pattern.sub(replacement, text)
    return text


def printable(text: str) -> str:
    """With control characters written as escapes. Line breaks and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """Without line breaks and terminal escapes, which a server's message or a label could hold."""
    return printable(_CONTROL.sub(" ", text))


def _unescaped(escape: re.Match[str]) -> str:
    digits = re.sub(r"[%\\xuU]", "", escape[0])
    match escape.lastgroup:
        case "utf8":
            return bytes.fromhex(digits).decode(errors="replace")
        case "utf16":
            return bytes.fromhex(digits).decode("utf-16-be")
        case "number":
            return chr(int(digits, 16))
        case "letter":
            return _LETTERS[escape[0][-1]]
    return html.unescape(escape[0])


def _rewritten(reading: Reading, pattern: re.Pattern[str], new: str | Callable[[re.Match[str]], str]) -> Reading:
    text, origins = reading
    pieces: list[str] = []
    kept: list[int] = []
    position = 0
    for found in pattern.finditer(text):
        piece = new if isinstance(new, str) else new(found)
        pieces += [text[position : found.start()], piece]
        kept += [*origins[position : found.start()], *[origins[found.start()]] * len(piece)]
        position = found.end()
    return Reading("".join(pieces) + text[position:], [*kept, *origins[position:]]) if pieces else reading
