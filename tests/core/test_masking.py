"""A secret stays hidden, however it is escaped, encoded, reflowed or cut."""

import base64
import html
import json
import re
from unittest import mock
from urllib.parse import quote, quote_plus

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vmflow.core import secrets
from vmflow.core.errors import InvalidInput, PlatformError, Problem, describe
from vmflow.core.result import change
from vmflow.core.secrets import remember, remember_url, scrub, scrub_tree
from vmflow.decort.api.transport import refusal

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def go_quoted(text):
    named = {'"': '\\"', "\\": "\\\\", "\a": "\\a", "\n": "\\n", "\t": "\\t"}
    return "".join(named.get(c) or (c if c.isprintable() else ascii(c)[1:-1]) for c in text)


ESCAPES = [
    repr,
    ascii,
    json.dumps,
    go_quoted,
    quote,
    html.escape,
    lambda text: repr(text.encode()),
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/").replace("<", "\\u003c"),
]
REWRITES = [str, quote_plus, lambda text: " ".join(text.split()), lambda text: text.replace("'", "''")]
# The letters of the marker appear in no escape, so any of them in the output is a leak.
odd_text = st.text("\"'\\/%&+<>@:; \n\t\a\x1b\xa0яé😀nu41", max_size=6)
secret_values = st.builds("QZ{}JK{}WQ".format, odd_text, odd_text)


@seeded
@given(secret_values, st.sampled_from(REWRITES), st.lists(st.sampled_from(ESCAPES), max_size=3))
def test_a_secret_is_hidden_through_layers_of_escapes(secret, rewrite, escapes):
    text = rewrite(f"before {secret} after")
    for escape in escapes:
        text = escape(text)

    with mock.patch.object(secrets, "_known", secrets._Secrets()):
        remember(secret)
        shown = scrub(text)

    assert not re.search("[QZJKW]", shown)
    assert "before" in shown and "after" in shown


@seeded
@given(odd_text, st.sampled_from(ESCAPES), st.integers(20, 70), st.sampled_from(["", "...", "…", "' is too long"]))
def test_what_is_left_of_a_secret_that_was_cut_is_hidden(odd, escape, length, ending):
    secret = f"{'QZJKW' * 4}{odd}{'WKJZQ' * 12}"

    with mock.patch.object(secrets, "_known", secrets._Secrets()):
        remember(secret)
        assert not re.search("[QZJKW]", scrub(f"got {escape(secret)[:length]}{ending}"))


def test_both_ends_of_a_secret_whose_middle_was_cut_out_are_hidden():
    remember("correct-horse-battery-staple")
    assert scrub("cannot read `correct...y-staple` as a map") == "cannot read `(hidden)...(hidden)` as a map"


@pytest.mark.parametrize("before", ["", "a", "ab", "ops:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_secret_is_hidden_inside_base64(before, encode):
    remember(secret := "tuna???~~~swordfish")
    shown = scrub(encode(f"{before}{secret}\n".encode()).decode())
    assert re.fullmatch(r".{0,8}\(hidden\).{0,4}", shown)


def test_secrets_that_overlap_are_both_hidden():
    remember("swordfish")
    remember("fishing-rod")
    remember("https")
    assert scrub("swordfishing-rod https://a.example/?sig=1") == "(hidden) (hidden)://a.example/?(hidden)"


def test_text_that_only_resembles_a_secret_stays():
    remember("test")
    remember("production-database-password")
    assert scrub("create stopped at production-db") == "create stopped at production-db"
    assert scrub_tree({"name": "production-database"}) == {"name": "production-database"}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ops:p@ss@a.example/a.img", "https://(hidden)@a.example/a.img"),
        ("https://ops:p/s'\"#s@a.example/a.img", "https://(hidden)@a.example/a.img"),
        ("https://token@a.example:8443/a.img", "https://(hidden)@a.example:8443/a.img"),
        ("https://:token@a.example", "https://(hidden)@a.example"),
        ("docker://ops:pw@a.example/web@sha256:00", "docker://(hidden)@a.example/web@sha256:00"),
        ("https://a.example/today's.img?sig=a'b\"c", "https://a.example/today's.img?(hidden)"),
        ("http://a.example,http://ops:pw@b.example", "http://a.example,http://(hidden)@b.example"),
        ("https:\\/\\/ops:pw@a.example\\/?sig=1", "https:\\/\\/(hidden)@a.example\\/?(hidden)"),
        ("https%3A%2F%2Fa.example%2F%3Fsig%3D1", "https%3A%2F%2Fa.example%2F%3F(hidden)"),
        ("docker://a.example:5000/web@sha256:00", None),
        ("https://[::1]:8443/images/a@2x.img", None),
    ],
)
def test_a_url_loses_its_login_and_its_query(url, shown):
    for sentence in ("{}", "cannot fetch '{}': 404", '{{"url":"{}","status":404}}'):
        once = scrub(sentence.format(url))
        assert once == scrub(once) == sentence.format(shown or url)


def test_a_space_does_not_end_a_url_that_is_a_whole_value():
    url = "https://ops:open sesame@a.example/my disk.img?sig=0123456789abcdef"
    assert scrub_tree(url) == "https://(hidden)@a.example/my disk.img?(hidden)"
    remember_url(url)
    assert scrub(f"cannot fetch {url}") == "cannot fetch https://(hidden)@a.example/my disk.img?(hidden)"


def test_a_secret_is_hidden_as_a_key_too():
    remember("swordfish")
    entry = change("labels.swordfish", None, {"swordfish": "yes"})
    assert (entry.field, entry.after) == ("labels.(hidden)", {"(hidden)": "yes"})


def test_decort_is_quoted_without_the_private_parts_of_that_request_only():
    command = 'echo "я"'
    reply = httpx.Response(400, text=f"<p>bad userdata: {html.escape(repr(json.dumps(command)))}</p>")
    assert "echo" not in str(refusal("kvmx86/create", reply, private=[command]))
    assert "echo" in str(refusal("kvmx86/create", reply))


def test_an_error_holds_nothing_that_a_terminal_would_act_on():
    assert str(PlatformError("a\x1b[2Jb\x9b\u202e\r\nc\rd")) == "a\\x1b[2Jb\\x9b\\u202e\nc\\rd"
    assert describe(OSError("a\x07\ud800")) == "unexpected OSError: a\\x07\\ud800"
    assert str(InvalidInput(Problem("unknown option", ("a\nb",)), "second")) == "a\\nb: unknown option\nsecond"


def test_each_of_many_similar_secrets_is_masked_whole_and_when_cut():
    for number in range(300):
        remember(f"hostname: some-long-host-name-{number}")
    text = "hostname: some-long-host-name-29, hostname: some-long-host-name-2999 and hostname: some-lo... but hostile"
    assert scrub(text) == "(hidden), (hidden)9 and (hidden)... but hostile"
