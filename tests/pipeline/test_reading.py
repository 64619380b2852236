import json
import subprocess
import sys

import pytest
from pydantic import SecretStr
from ruamel.yaml import YAML
from support.pipelines import EXAMPLE, claim, cloud_vm, meaning, problem, problems, spec_of

from vmflow.core.errors import InvalidInput
from vmflow.kinds import kind_named
from vmflow.pipeline.given import read_vars
from vmflow.pipeline.load import connection_from, load_pipeline, single_step

ONE_CLAIM = "steps:\n  a:\n    kubevirt_pvc:\n      name: a\n      namespace: vms\n      size: 1Gi\n"
EXAMPLE_DATA = YAML(typ="safe").load(EXAMPLE)


def test_the_example_is_expanded_and_ordered():
    pipeline = load_pipeline(EXAMPLE)
    assert pipeline.name == "reports"
    assert [(key, set(step.needs)) for key, step in pipeline.steps.items()] == [
        ("db", set()),
        ("disk[sales]", set()),
        ("disk[support]", set()),
        ("app[sales]", {"db", "disk[sales]"}),
        ("app[support]", {"db", "disk[support]"}),
    ]
    assert spec_of(pipeline, "db").ram == 4096
    assert pipeline.connections["decort"].block == "ds1"
    assert pipeline.connections["kubernetes"].bind({}).context == "lab"


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(EXAMPLE.encode("utf-8-sig"), id="BOM"),
        pytest.param(EXAMPLE.replace("\n", "\r\n").encode("utf-16"), id="PowerShell"),
        pytest.param(EXAMPLE.encode("utf-16-le"), id="UTF-16 without a mark"),
        pytest.param(EXAMPLE.replace("\n", "\r").encode(), id="CR"),
        pytest.param(f"# Магазин\n---\n{EXAMPLE}---\n".encode(), id="document markers"),
        pytest.param(json.dumps(EXAMPLE_DATA, indent="\t").encode(), id="JSON with tabs"),
        pytest.param(json.dumps(EXAMPLE_DATA, separators=(",", ":")).encode(), id="dense JSON"),
        pytest.param(EXAMPLE.replace("cpu: 2", 'CPU: "2"').replace("for_each", "For_Each").encode(), id="quoted"),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "shop.yaml").write_bytes(content)
    assert meaning(load_pipeline(tmp_path / "shop.yaml")) == meaning(load_pipeline(EXAMPLE_DATA))


def test_text_stays_as_typed_in_files_and_in_variables():
    labels = "      labels: {a: NO, b: 1.10, c: 010, d: 2024-01-02, 1e3: e, f: '${{ vars.f }}', gone: null}\n"
    spec = spec_of(load_pipeline(ONE_CLAIM + labels + "      State: Present\n", read_vars(["f=1.10"], [])), "a")
    assert spec.labels == {"a": "NO", "b": "1.10", "c": "010", "d": "2024-01-02", "1e3": "e", "f": "1.10", "gone": None}


def test_json_escapes_give_the_text():
    document = json.dumps({"steps": {"a": claim("a", annotations={"note": "Диск 💾"})}})
    assert spec_of(load_pipeline(document), "a").annotations == {"note": "Диск 💾"}


def test_merge_keys_give_way_to_own_keys():
    pipeline = load_pipeline("""
        x-base: &base {namespace: vms, size: 1Gi}
        steps: {a: {kubevirt_pvc: {size: 2Gi, <<: *base, name: a}}}""")
    assert (spec_of(pipeline, "a").size, spec_of(pipeline, "a").namespace) == ("2Gi", "vms")


def test_all_problems_come_at_once_with_their_lines(write_pipeline):
    path = write_pipeline("""\
defaults:
  namespace: vms
  wait: perhaps
  colour: red
steps:
  a:
    count: 500
    kubevirt_pvc:
      name: a-${{ item }}
      sise: 1Gi
  b:
    kubevirt_pcv: {}
  c:
    needs: [a, b, nobody]
    retries: -1
    decort_kvmvm:
      id: 1
      TAG: [x]
      networks:
        - {type: VINS, id: 1}
        - {type: LAN, id: 2}
""")
    expected = [
        "3: defaults.wait: expected true or false",
        "4: defaults.colour: unknown option",
        "10: steps.a.kubevirt_pvc.sise: unknown option; did you mean size?",
        "12: steps.b.kubevirt_pcv: unknown key; did you mean kubevirt_pvc?",
        "14: steps.c.needs[2]: unknown step nobody",
        "15: steps.c.retries: expected a whole number",
        "18: steps.c.decort_kvmvm.TAG: expected a mapping",
        "21: steps.c.decort_kvmvm.networks[1].type: expected 'VINS' or 'EXTNET'",
    ]
    found = [text.removeprefix(f"{path}:") for text in problems(path)]
    assert [text[: len(start)] for text, start in zip(found, expected, strict=True)] == expected


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("      size: 2Gi", "size is given twice, first on line 6"),
        ("\tvolume_name: hunter2", "tab"),
        ("      volume_name: *hunter2", "no anchor"),
        ("      volume_name: !hunter2 x", "tags are not supported"),
        ("      volume_name: @hunter2", "in quotes"),
        ("      volume_name: hunter2: x", "in quotes"),
        ('      volume_name: "hunter2', "not closed"),
        ('      volume_name: "\\hunter2"', "backslash"),
        ("      volume_name: hunter2\x07", "control character"),
        ("      labels: {a: ${{ vars.hunter2 }}}", "in quotes"),
        ("      volume_name: ${{ hunter2 }}", "one lookup"),
        ("      labels: {key:hunter2}", "space after the colon"),
        ("```", "code fence"),
        ("      volume_name:\u00a0hunter2", "non-breaking space"),
        ("--- hunter2", "second document"),
    ],
)
def test_a_broken_line_is_named_and_never_quoted(line, said):
    found = problem(f"{ONE_CLAIM}{line}\n")
    assert found.startswith("<pipeline>:7: ")
    assert said in found
    assert "hunter2" not in found


def test_files_that_cannot_be_read_say_why(tmp_path):
    (tmp_path / "old.yaml").write_bytes("name: a\n# Магазин\n".encode("cp1251"))
    (tmp_path / "empty.yaml").touch()
    (tmp_path / "large.yaml").write_bytes(b"#" * (10 * 2**20 + 1))
    assert "old.yaml:2: the encoding is not UTF-8" in problem(tmp_path / "old.yaml")
    assert "empty.yaml: expected a pipeline" in problem(tmp_path / "empty.yaml")
    assert "larger than 10 MB" in problem(tmp_path / "large.yaml")
    assert "none.yaml: cannot be read: No such file" in problem(tmp_path / "none.yaml")


def doubling(first, template, times):
    """Variables of which each is made of the one before: @ is its number, and # their own."""
    values = [first, *(template.replace("@", str(n)).replace("#", str(n + 1)) for n in range(times))]
    return "vars:\n" + "".join(f"  v{n}: {value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("document", "said"),
    [
        pytest.param("vars: " + "[" * 100 + "]" * 100 + "\n", "64 levels", id="nesting"),
        pytest.param(doubling("&a0 x", "&a# [*a@]", 70), "64 levels", id="nesting by alias"),
        pytest.param(doubling("&a0 x", "&a# [*a@, *a@]", 40), "2,000,000 values", id="aliases"),
        pytest.param(doubling("x" * 9999, "['${{ vars.v@ }}', '${{ vars.v@ }}']", 40), "2,000,000", id="variables"),
        pytest.param(doubling("x", "${{ vars.v@ }}${{ vars.v@ }}", 40), "10 MB", id="text"),
        pytest.param("steps: {a: {count: 999999999999, kubevirt_pvc: {}}}\n", "10,000 steps", id="count"),
    ],
)
def test_limits_give_a_clear_refusal(document, said):
    assert any(said in found for found in problems(document))


def test_a_mapping_that_holds_itself_is_refused():
    document = {}
    document["steps"] = document
    assert "64 levels" in problem(document)


def test_defaults_reach_the_kinds_that_have_the_option():
    steps = {"a": claim("a", storage="5Gi", size=None), "b": claim("b", wait=None), "vm": cloud_vm("vm")}
    pipeline = load_pipeline({"defaults": {"size": "9Gi", "wait": "no", "cpu": 4}, "steps": steps})
    assert (spec_of(pipeline, "a").size, spec_of(pipeline, "a").wait) == ("5Gi", False)
    assert spec_of(pipeline, "b").wait is True
    assert spec_of(pipeline, "vm").cpu == 4


def test_a_second_connection_takes_its_platform_from_its_steps():
    steps = {"a": claim("a"), "b": claim("a", {"connection": "east"})}
    pipeline = load_pipeline({"connections": {"east": {"api_key": "${{ secrets.EAST }}"}}, "steps": steps})
    assert {name: c.platform for name, c in pipeline.connections.items()} == dict.fromkeys(
        ("kubernetes", "east"), "kubernetes"
    )
    assert pipeline.secret_names == {"EAST"}
    assert pipeline.connections["east"].bind({"EAST": "t0ken"}).api_key.get_secret_value() == "t0ken"
    with pytest.raises(InvalidInput, match=r"secrets\.EAST has no value"):
        pipeline.connections["east"].bind({})


@pytest.mark.parametrize(
    ("connections", "name", "said"),
    [
        ({"kubernets": {"context": "lab"}}, None, "no step uses this connection"),
        ({"kubernetes": {"contxt": "lab"}}, None, "did you mean context?"),
        ({"kubernetes": {"block": "b", "context": "lab"}}, None, "complete in itself"),
        ({"kubernetes": {"context": "${{ steps.a.outputs.name }}"}}, None, "not the outputs of steps"),
        ({}, "east", "unknown connection east"),
        ({}, "decort", "needs one to kubernetes"),
    ],
)
def test_wrong_connections_are_refused(connections, name, said):
    assert said in problem({"connections": connections, "steps": {"a": claim("a", {"connection": name})}})


def test_later_variables_win_and_survive_json(tmp_path):
    (tmp_path / "1.yaml").write_text("a: 1\nb: 1\nc: [010]\n")
    (tmp_path / "2.json").write_text('{"a": 2, "b": 2}')
    found = read_vars(["b=x", "b=k=v", "d="], [tmp_path / "1.yaml", tmp_path / "2.json"])
    assert json.loads(json.dumps(found)) == {"a": "2", "b": "k=v", "c": ["010"], "d": ""}


def test_a_malformed_assignment_is_refused_without_being_shown():
    with pytest.raises(InvalidInput, match="number 2: expected NAME=VALUE") as refusal:
        read_vars(["a=1", "hunter2"], [])
    assert "hunter2" not in str(refusal.value)


def test_a_variable_that_the_file_has_no_use_for_is_refused():
    assert "did you mean teams?" in problem(EXAMPLE, {"team": 5})


def test_a_single_step_keeps_nulls_and_takes_secrets():
    options = {"name": "a", "namespace": "vms", "annotations": {"old": None, "key": "${{ secrets.KEY }}"}}
    for spec in (options, kind_named("kubevirt_pvc").spec_type.parse(options)):
        pipeline = single_step("kubevirt_pvc", spec, "lab-block")
        assert (pipeline.name, pipeline.connections["kubernetes"].block) == ("kubevirt_pvc vms/a", "lab-block")
        assert spec_of(pipeline, "kubevirt_pvc", secrets={"KEY": "v"}).annotations == {"old": None, "key": "v"}


@pytest.mark.parametrize("key", ["db", "disk[sales]", "app[sales]"])
def test_a_spec_object_passes_through_a_single_step_unchanged(key):
    pipeline = load_pipeline(EXAMPLE)
    kind, spec = pipeline.steps[key].kind.kind, spec_of(pipeline, key, {"db": {"private_ips": ["10.0.0.7"]}})
    assert spec_of(single_step(kind, spec), kind) == spec


def test_a_single_steps_problems_name_the_callers_fields():
    with pytest.raises(InvalidInput) as refusal:
        single_step("decort_kvmvm", {"id": 1, "cpu": "many"}, {"verify_ssl": "maybe"})
    assert {found.path for found in refusal.value.problems} == {("cpu",), ("connection", "verify_ssl")}


def test_a_connection_alone_keeps_its_secret_values():
    assert connection_from("decort", {"jwt": SecretStr("t0ken")}).bind({}).jwt.get_secret_value() == "t0ken"


def test_reading_imports_neither_prefect_nor_the_kubernetes_client():
    script = "import sys; from vmflow.pipeline.load import *; load_pipeline(sys.stdin.read()); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], input=EXAMPLE, capture_output=True, text=True, check=True)
    assert not {"prefect", "kubernetes.client"} & set(run.stdout.split())
