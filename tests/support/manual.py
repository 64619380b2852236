"""The manual's examples, and a reader who follows them."""

import re
import shlex
from pathlib import Path

from support.checkout import ROOT
from vmflow.cli import main

DOCS = ROOT / "docs"


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def example(page, language, containing):
    [found] = [each for each in examples(page, language) if containing in each]
    return found


class Reader:
    """Follows a page in this process and a directory of its own. `own` replaces the names that tests would share."""

    def __init__(self, directory, monkeypatch, capsys):
        self.own = {}
        self._monkeypatch, self._capsys = monkeypatch, capsys
        monkeypatch.chdir(directory)

    def save(self, text, name=None):
        """A file of the manual has its name in its first line."""
        Path(name or text.split()[1]).write_text(self._owned(text))

    def type(self, text, *flags):
        """Each command must succeed. Gives what the last one has printed."""
        printed = ""
        for line in self._owned(text).splitlines():
            match shlex.split(line, comments=True):
                case ["export", assignment]:
                    self._monkeypatch.setenv(*assignment.split("=", 1))
                case [".", file]:
                    for assignment in shlex.split(Path(file).read_text())[1::2]:
                        self._monkeypatch.setenv(*assignment.split("=", 1))
                case ["vmflow", *words, ">", file]:
                    Path(file).write_text(self._run(*words, *flags))
                case ["vmflow", *words]:
                    printed = self._run(*words, *flags)
                case _:
                    raise AssertionError(f"no reader can type {line}")
        return printed

    def _owned(self, text):
        for pattern, own in self.own.items():
            text = re.sub(pattern, own, text, flags=re.MULTILINE)
        return text

    def _run(self, *words):
        self._capsys.readouterr()
        status = main(list(words))
        printed, said = self._capsys.readouterr()
        assert status == 0, (words, printed, said)
        return printed
