"""Which variables a published pipeline offers, and what its runs can never decide."""

import json

import pytest
from prefect.utilities.schema_tools.validation import is_valid_schema, validate

from vmflow.errors import InvalidInput
from vmflow.pipeline.published import PublishedFile
from vmflow.server.variables_form import form

FILE = """\
name: preview-${{ vars.pr }}
inputs:
  pr: {type: integer, minimum: 1, description: The pull request}
  size: {choices: [small, large]}
  image: {type: string}
vars:
  size: small
  image: https://images.example/a.img?signature=marker-of-a-url
  sizes: {small: 1Gi, large: 9Gi}
  with_db: true
  release: 22.10
  apps: [api]
  password: marker-of-a-password
  key: ${{ secrets.KEY }}
  namespace: vms
steps:
  disk:
    for_each: ${{ vars.apps }}
    when: ${{ vars.with_db }}
    kubevirt_dv:
      name: pr-${{ vars.pr }}-${{ item }}
      namespace: ${{ vars.namespace }}
      size: ${{ vars.sizes[vars.size] }}
      cdi_source: {http: {url: "${{ vars.image }}"}}
"""
DISK = "name: a, namespace: vms, size: 1Gi"


def published(text, *var, checkout=None, **vars_files):
    return PublishedFile("shop.yaml", {"shop.yaml": text, **vars_files}, var, list(vars_files), checkout)


def fields_of(file, shows_defaults=True):
    schema = form(file.offers(), dry_run=True, shows_defaults=shows_defaults)
    is_valid_schema(schema)
    return schema["properties"]["vars"]["properties"]


def test_each_variable_is_a_typed_field_unless_it_is_fixed_a_table_or_worked_out():
    fields = fields_of(published(FILE, "namespace=dev"))
    assert {name: field.get("type") for name, field in fields.items()} == {
        "pr": "integer",
        "size": "string",
        "image": "string",
        "with_db": None,
        "release": "string",
        "apps": "array",
        "password": "string",
    }
    assert not any("default" in field for field in fields.values())
    assert [fields[name]["description"].rpartition("or else ")[2] for name in ("size", "with_db")] == ["small.", "yes."]
    assert (fields["pr"]["description"], fields["pr"]["minimum"]) == ("The pull request.", 1)
    assert "marker" not in json.dumps(fields)
    assert published(FILE).own_name() == "shop"


def test_a_default_that_git_may_change_is_not_shown():
    assert "small" not in fields_of(published(FILE), shows_defaults=False)["size"]["description"]


@pytest.mark.parametrize("shows_defaults", [True, False])
@pytest.mark.parametrize(
    ("parameters", "passes"),
    [
        ({"vars": {"pr": 7}}, True),
        ({"vars": {"pr": 7, "with_db": False}, "dry_run": "yes"}, True),
        ({"vars": {"pr": 7, "with_db": "no"}}, True),
        ({}, False),
        ({"vars": {"pr": 0}}, False),
        ({"vars": {"pr": 7, "size": "huge"}}, False),
        ({"vars": {"pr": 7, "sizes": {}}}, False),
        ({"vars": {"pr": 7}, "allow_data_loss": True}, False),
    ],
)
def test_the_server_checks_a_run_against_the_inputs(parameters, passes, shows_defaults):
    schema = form(published(FILE).offers(), dry_run=True, shows_defaults=shows_defaults)
    assert (validate(parameters, schema) == []) is passes


def test_a_run_gives_only_what_is_offered():
    file = published(FILE, **{"prod.yaml": "namespace: prod\nspare: 1"})
    offered = [each.name for each in file.offers()]
    [step] = file.pipeline({"pr": 7, "size": "large", "apps": None}, offered).steps.values()
    assert (str(step.ref), step.options["size"]) == ("prod/pr-7-api", "9Gi")
    for name in ("namespace", "sizes", "key"):
        with pytest.raises(InvalidInput, match=f"vars.{name}: unknown variable"):
            file.pipeline({"pr": 7, name: "x"}, offered)
    with pytest.raises(InvalidInput, match="cannot read a secret"):
        file.pipeline({"pr": 7, "password": "${{ secrets.KEY }}"}, offered)


@pytest.mark.parametrize(
    "rest",
    [
        f'steps: {{a: {{kubevirt_dv: {{{DISK}, allow_data_loss: "${{{{ vars.x }}}}"}}}}}}',
        f'defaults: {{Allow_Restart: "${{{{ vars.derived }}}}"}}\nsteps: {{a: {{kubevirt_dv: {{{DISK}}}}}}}',
        f'steps: {{a: {{for_each: ["${{{{ vars.x }}}}"], '
        f'kubevirt_dv: {{{DISK}, allow_data_loss: "${{{{ item }}}}"}}}}}}',
        'steps: {a: {kubevirt_dv: "${{ vars.tables[vars.x] }}"}}',
    ],
)
def test_no_variable_decides_on_consent_unless_the_publisher_has_fixed_it(rest):
    text = f'vars: {{x: "no", derived: "${{{{ vars.x }}}}", tables: {{"no": {{{DISK}}}, "yes": {{{DISK}}}}}}}\n{rest}'
    for attempt in (published(text).offers, lambda: published(text).pipeline({"x": "yes"}, ["x"])):
        with pytest.raises(InvalidInput, match="may not decide on consent"):
            attempt()
    assert published(text, "x=yes").offers() == []
    assert published(text, "x=yes").pipeline(None, []).steps


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"inputs: {{x: }}\nsteps: {{a: {{kubevirt_dv: {{{DISK}, sise: '${{{{ vars.x }}}}'}}}}}}", "did you mean size"),
        ("steps: {a: {k8s: {src: objects.yaml}}}", "or use --git"),
        ("- hosts: all", "is a playbook"),
        (
            f"connections: {{kubernetes: {{host: 'https://a', api_key: marker}}}}\n"
            f"steps: {{a: {{kubevirt_dv: {{{DISK}}}}}}}",
            "a credential is not published",
        ),
        (
            f"vars: {{x: 'https://a'}}\nconnections: {{kubernetes: {{host: '${{{{ vars.x }}}}'}}}}\n"
            f"steps: {{a: {{kubevirt_dv: {{{DISK}}}}}}}",
            "where credentials go",
        ),
    ],
)
def test_what_could_not_run_or_may_not_be_stored_is_refused_on_publishing(text, cause):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        published(text).offers()
    assert "marker" not in str(refusal.value)
