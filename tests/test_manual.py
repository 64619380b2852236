"""The manual's links lead somewhere, and its tutorial and Python examples work."""

import re
from pathlib import Path

import pytest

from vmflow import flows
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


def actions(result):
    return {key: step.action for key, step in result.steps.items()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    assert [link for link in links if not resolves(link, page)] == []


@pytest.mark.parametrize("page", ["snapshots.md", "fleets.md"])
def test_the_pipelines_of_the_how_tos_are_valid(page):
    assert {bool(load_pipeline(text).steps) for text in examples(page, "yaml")} == {True}


async def test_the_tutorials_pipeline_starts_a_vm_and_a_rerun_is_unchanged(kube, write_pipeline):
    (text,) = examples("tutorial.md", "yaml")
    path = write_pipeline(text.replace("name: tutorial\n", f"name: {kube.namespace}\n"))
    variables = {"namespace": kube.namespace}

    created = await flows.run_pipeline(path, variables)
    assert actions(created) == {"disk": "create", "vm": "create"}
    assert kube.get("datavolumes", "db-root")["status"]["phase"] == "Succeeded"
    assert kube.get("virtualmachineinstances", "db")["status"]["phase"] == "Running"
    assert created.steps["vm"].outputs["addresses"]

    kube.forget_requests()
    again = await flows.run_pipeline(path, variables)
    assert {step.status for step in again.steps.values()} == {"unchanged"}
    assert kube.writes() == []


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
    rows = re.findall(r"^\| (`(?:kubevirt|k8s|decort).*?) \| (.*) \|$", (DOCS / "python.md").read_text(), re.MULTILINE)
    listed = {kind: tuple(re.findall(r"\w+", stages)) for kinds, stages in rows for kind in re.findall(r"\w+", kinds)}
    assert listed == {name: kind_named(name).stages for name in KINDS}
