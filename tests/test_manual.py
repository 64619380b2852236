"""The manual's links lead somewhere, and its tutorial and Python examples work."""

import re
from pathlib import Path

import pytest
from support.guests import PRIVATE_KEY
from support.runs import apply_document

from vmflow.cli import main
from vmflow.kinds import KINDS, kind_named
from vmflow.pipeline.load import load_pipeline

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


@pytest.mark.parametrize("page", ["snapshots.md", "fleets.md"])
def test_the_pipelines_of_the_how_tos_are_valid(page):
    assert {bool(load_pipeline(text).steps) for text in examples(page, "yaml")} == {True}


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


def test_the_table_of_tasks_is_that_of_the_kinds():
    rows = re.findall(
        r"^\| (`(?:kubevirt|k8s|decort|guest).*?) \| (.*) \|$", (DOCS / "python.md").read_text(), re.MULTILINE
    )
    listed = {kind: tuple(re.findall(r"\w+", stages)) for kinds, stages in rows for kind in re.findall(r"\w+", kinds)}
    assert listed == {name: kind_named(name).stages for name in KINDS}
