from pathlib import Path

from vmflow import flows
from vmflow.deployments.catalogue import CATALOGUE
from vmflow.deployments.project import project_file

ROOT = Path(__file__).parents[2]


def test_every_flow_is_in_the_catalogue_once():
    assert sorted(entry.flow for entry in CATALOGUE) == sorted(flows.__all__)


def test_prefect_yaml_is_what_the_catalogue_says():
    assert (ROOT / "prefect.yaml").read_text() == project_file(), "run `make docs`"


def test_nothing_but_the_example_is_preset():
    assert {tuple(entry.example) for entry in CATALOGUE} == {("spec",), ("pipeline",), ()}
