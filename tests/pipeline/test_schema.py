import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML
from support.pipelines import DOCS, EXAMPLE, claim, cloud_vm

from vmflow.cli.options_page import option_reference
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.schema import pipeline_schema

AS_PEOPLE_WRITE = """
$schema: vmflow.schema.json
x-size: &size 1Gi
vars: {n: 2, labels: {a: b}}
defaults: {namespace: vms}
connections:
  east: {host: "https://east.example", api_key: "${{ secrets.EAST }}", verify_ssl: no}
steps:
  a:
    count: ${{ vars.n }}
    retries: "2"
    connection: east
    kubevirt_pvc: {name: "a${{ item }}", storage: *size, State: Present, wait: Yes, labels: {v: 1.10, old: null}}
  b:
    needs: a
    kubevirt_pvc: {name: b, size: 1Gi, labels: "${{ vars.labels }}", cdi_source: {upload: yes}, merge_type: merge}
  c:
    kubevirt_pvc: {name: c, size: 1Gi, cdi_source: {blank: {}}, access_modes: [ReadWriteOnce], selector: null}
  vm:
    decort_kvmvm: {id: "7", rg_id: 0, state: PoweredOn, networks: [{type: vins, id: "${{ vars.n }}"}], tag: {a: 1}}
"""


@pytest.fixture(scope="module")
def validator():
    return Draft202012Validator(pipeline_schema())


def test_the_schema_is_a_json_schema(validator):
    Draft202012Validator.check_schema(validator.schema)


@pytest.mark.parametrize("text", [EXAMPLE, AS_PEOPLE_WRITE], ids=["the example", "as people write"])
def test_what_loads_is_not_underlined(validator, text):
    load_pipeline(text)
    validator.validate(YAML(typ="safe").load(text))


@pytest.mark.parametrize(
    "step",
    [
        claim("a", sise="1Gi"),
        claim("a", state="gone"),
        claim("a", {"need": ["b"]}),
        claim("a", cloud_vm("a")),
        cloud_vm("a", cpu="many"),
        cloud_vm("a", networks=[{"type": "VINS", "idd": 1}]),
        {"count": 1},
    ],
)
def test_mistakes_are_underlined(validator, step):
    assert not validator.is_valid({"steps": {"a": step}})


def test_the_option_reference_is_current():
    assert (DOCS / "options.md").read_text() == option_reference(), "run make docs"
