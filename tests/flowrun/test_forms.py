"""The parameter schemas, checked by the code that Prefect's server checks them with."""

import inspect
import json
import re

import pytest
from prefect.utilities.callables import parameter_schema
from prefect.utilities.schema_tools.validation import is_valid_schema, validate

from vmflow import flows, kinds
from vmflow.blocks import BLOCK_TYPES
from vmflow.deployments.catalogue import catalogue
from vmflow.flowrun.forms import with_labels
from vmflow.pipeline.load import single_step

every_flow = pytest.mark.parametrize("name", flows.__all__)


def schema_of(name):
    return parameter_schema(getattr(flows, name)).model_dump_for_openapi()


def fields(schema, path=()):
    """Every field that the form can draw, with its path."""
    for name, field in schema.get("properties", {}).items():
        yield (*path, name), field
        yield from fields(field, (*path, name))
    for inner in [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]:
        yield from fields(inner, path)


@every_flow
def test_every_field_has_a_title_and_help(name):
    schema = schema_of(name)
    is_valid_schema(schema)
    assert list(schema["properties"]) == list(inspect.signature(getattr(flows, name).fn).parameters)
    assert [path for path, field in fields(schema) if not field["title"][0].isupper()] == []
    assert [path for path, field in fields(schema) if not field.get("description")] == []


@every_flow
def test_the_form_has_no_value_to_send_for_an_untouched_option(name):
    defaults = {path: field["default"] for path, field in fields(schema_of(name)) if "default" in field}
    signature = inspect.signature(getattr(flows, name).fn).parameters
    assert defaults == {
        (key,): each.default for key, each in signature.items() if each.default not in (None, each.empty)
    }


@every_flow
def test_no_field_takes_a_credential_or_an_address_for_one(name):
    connection_options = {option for block in BLOCK_TYPES.values() for option in block.model_fields}
    assert not {path[-1] for path, _ in fields(schema_of(name)) if path[-2:] != ("ssh", "user")} & connection_options
    assert "connection" not in schema_of(name)["properties"] or validate(
        {"connection": {"host": "x"}}, schema_of(name), ignore_required=True
    )


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_the_form_of_a_kind_offers_its_options_and_their_choices(kind):
    drawn = {path[1]: field for path, field in fields(schema_of(kind)) if len(path) == 2}
    left_out = kinds.kind_named(kind).spec_type.model_fields.keys() - drawn.keys()
    assert left_out <= {"allow_restart", "allow_data_loss", "adopt", "merge_type", "wait_sleep", "generate_name"}
    assert {"name", "vm"} & {*list(drawn)[:4]}
    assert "state" not in drawn or {"present", "absent"} <= set(drawn["state"]["enum"])


@pytest.mark.parametrize(
    ("kind", "required"),
    [
        ("kubevirt_vm", "name namespace"),
        ("decort_kvmvm", "name rg_name account_name"),
        ("decort_disk", "name account_name"),
    ],
)
def test_required_fields_say_so(kind, required):
    assert schema_of(kind)["properties"]["spec"]["anyOf"][0]["required"] == required.split()
    assert validate({"spec": {"id": 1}}, schema_of(kind)) == []


def test_an_error_names_the_form_s_labels():
    said = with_labels(
        "kubevirt_vm: disk_size: expected a size\nkubevirt_dv: it takes allow_data_loss, or --allow-data-loss"
    )
    assert (
        said
        == "kubevirt_vm: “Disk size”: expected a size\nkubevirt_dv: it takes “Allow data loss”, or --allow-data-loss"
    )


def test_the_common_fields_come_first():
    drawn = sorted((field["position"], path[1]) for path, field in fields(schema_of("kubevirt_vm")) if len(path) == 2)
    assert [name for _, name in drawn[:8]] == [
        "name",
        "namespace",
        "state",
        "image",
        "disk_size",
        "cpu",
        "memory",
        "ssh",
    ]


@every_flow
def test_help_is_in_the_words_of_the_form(name):
    options = {
        option for kind in kinds.KINDS for option in kinds.kind_named(kind).spec_type.model_fields if "_" in option
    }
    for path, field in fields(schema_of(name)):
        assert not {"`", *options} & {*field["description"], *re.findall(r"\w+", field["description"])}, path


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_no_option_is_a_switch_which_the_v1_ui_would_send_untouched(kind):
    assert '"boolean"' not in json.dumps(schema_of(kind)["properties"]["spec"])


@pytest.mark.parametrize("block", BLOCK_TYPES.values())
def test_no_field_of_a_block_is_behind_a_choice_of_type(block):
    schema = block.model_json_schema()
    assert [name for name, field in schema["properties"].items() if "type" not in field] == []
    assert set(schema["secret_fields"]) in ({"kubeconfig", "api_key", "proxy"}, {"app_secret", "jwt", "password"})


@pytest.mark.parametrize("entry", catalogue(), ids=lambda entry: entry.flow)
def test_the_examples_and_the_schedules_pass_the_check(entry):
    for parameters in [schedule.parameters for schedule in entry.schedules] or [{}]:
        is_complete = entry.schedules and entry.flow != "bake_image"  # Only its user knows what to bake.
        assert validate(entry.example | parameters, schema_of(entry.flow), ignore_required=not is_complete) == []


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("kubevirt_pvc", {"wait": "no", "force": "Yes", "wait_timeout": "30"}),
        ("kubevirt_pvc", {"State": "Present", "storage": "1Gi", "access_modes": "readwriteonce"}),
        ("kubevirt_pvc", {"labels": {"version": 3, "old": None}, "size": None}),
        ("kubevirt_dv", {"cdi_source": {"blank": "yes"}}),
        ("kubevirt_dv", {"cdi_source": {"http": {"url": "${{ secrets.URL }}", "secret_ref": "login"}}}),
        ("kubevirt_rs", {"replicas": "3", "cpu_cores": "${{ secrets.CORES }}", "headless": "off"}),
        ("kubevirt_rs", {"name": None, "definition": {"metadata": {"name": "web"}}}),
        ("k8s_scale", {"Kind": "deployment", "replicas": "0", "label_selectors": "app=web"}),
    ],
)
def test_what_a_file_accepts_passes_the_check(kind, options):
    spec = {"name": "web", "namespace": "vms", **options}
    single_step(kind, spec)
    assert validate({"spec": spec}, schema_of(kind)) == []


@pytest.mark.parametrize("pipeline", ["shop.yaml", "steps:\n  a: {}", {"steps": {}}, [{"hosts": "all"}]])
def test_a_pipeline_may_be_a_path_or_text_or_the_document(pipeline):
    assert validate({"pipeline": pipeline, "vars": None}, schema_of("run_pipeline")) == []


def test_the_flows_own_flags_and_numbers_may_be_text():
    parameters = {"pipeline": "shop.yaml", "dry_run": "yes", "allow_restart": "Off", "approval_timeout": "60"}
    assert validate(parameters, schema_of("run_pipeline")) == []
