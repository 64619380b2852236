"""The manual's links lead somewhere, and its tutorial and Python examples work."""

import re
import shlex
from pathlib import Path

import pytest
from support.guests import PRIVATE_KEY
from support.runs import apply_document

from vmflow.cli import app, main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    assert [link for link in links if not resolves(link, page)] == []


@pytest.mark.parametrize("page", ["disks.md", "virtual-machines.md"])
def test_the_files_and_commands_of_a_guide_work_in_their_order(page, kube, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("ubuntu.qcow2").write_bytes(b"data" * 1000)
    for text in examples(page, "yaml"):
        own = re.sub(r"(?m)^name: ", f"name: {kube.namespace}-", re.sub(r"\bvms\b", kube.namespace, text))
        Path(text.split()[1]).write_text(own)
    for command in "".join(examples(page, "sh")).splitlines():
        words = command.replace(" vms ", f" {kube.namespace} ").replace("node-7", "sandbox-2").split()
        assert main([*words[1:], "--direct"]) == 0, (command, capsys.readouterr())


@pytest.mark.parametrize("page", ["ansible.md", "commands.md", "environments.md", "guests.md", "prefect.md"])
def test_the_commands_of_the_other_pages_are_spelt_right(page):
    lines = (line.partition(" > ")[0] for line in "".join(examples(page, "sh")).splitlines())
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("vmflow ")]
    assert commands
    for words in commands:
        app.parse_args(words, exit_on_error=False)


@pytest.fixture
def ops_key(monkeypatch):
    monkeypatch.setenv("VMFLOW_SECRET_OPS_KEY", PRIVATE_KEY)


def test_the_tutorials_commands_print_what_it_shows(kube, ops_key, tmp_path, monkeypatch, capsys):
    def alike(text):
        text = text.replace(kube.namespace, "vms")
        return re.sub(r"10\.128\.[\d.]+|127\.0\.0\.1:\d+", "ADDRESS", text).replace("vms-tutorial", "tutorial")

    monkeypatch.chdir(tmp_path)
    [text] = examples("tutorial.md", "yaml")
    text = text.replace("name: tutorial", f"name: {kube.namespace}-tutorial").replace("vms}", f"{kube.namespace}}}")
    for command, *shown in (each.splitlines() for each in examples("tutorial.md", "console")[1:]):
        is_the_edit = any("->" in line for line in shown)
        text = text.replace("10Gi", "20Gi").replace("1Gi", "2Gi") if is_the_edit else text
        Path("db.yaml").write_text(text)
        assert main(command.split()[2:]) == (3 if is_the_edit else 0)
        pattern = "".join("(.*\n)*" if line == "…" else re.escape(alike(line)) + "\n" for line in shown)
        assert re.fullmatch(pattern, printed := alike(capsys.readouterr().out)), printed
    assert kube.names("datavolumes") == []


async def test_the_pipelines_of_the_readme_and_of_the_guide_end_inside_their_guests(new_kube, ops_key):
    for page in ("../README.md", "guests.md"):
        namespace = new_kube().namespace
        for text in examples(page, "yaml"):
            result = await apply_document(text.replace("namespace: vms", f"namespace: {namespace}"))
            assert [*result.steps.values()][-1].outputs["exit_code"] == 0, result.steps


@pytest.mark.parametrize("number", range(len(examples("python.md", "python"))))
def test_each_python_example_fills_its_disk(number, namespace, capsys):
    example = examples("python.md", "python")[number]
    exec(example.replace('"vms"', repr(namespace)), {"__name__": "manual"})
    assert "Succeeded" in capsys.readouterr().out.splitlines()


def test_the_readmes_flow_fills_its_disks(namespace, capsys):
    [example] = examples("../README.md", "python")
    exec(example.replace('"vms"', repr(namespace)), {"__name__": "manual"})
    assert "['Succeeded', 'Succeeded']" in capsys.readouterr().out.splitlines()
