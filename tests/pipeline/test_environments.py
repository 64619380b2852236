"""One file for several environments: `when`, `inputs`, a variable as an index, and vars files with spare keys."""

import pytest
from support.pipelines import claim, cloud_vm, problem, problems, spec_of

from vmflow.pipeline.given import read_vars
from vmflow.pipeline.load import load_pipeline


@pytest.mark.parametrize(("value", "keys"), [("yes", ["a", "b"]), ("OFF", ["b"]), (False, ["b"]), ("true", ["a", "b"])])
def test_a_step_that_is_off_is_left_out_and_may_still_be_needed(value, keys):
    steps = {"a": claim("a", {"when": "${{ vars.on }}"}), "b": claim("b", {"needs": ["a"]})}
    assert list(load_pipeline({"steps": steps}, {"on": value}).steps) == keys


def test_what_needs_a_step_that_is_off_still_follows_what_that_needs():
    steps = {"a": claim("a"), "b": claim("b", {"when": False, "needs": ["a"]}), "c": claim("c", {"needs": ["b"]})}
    assert load_pipeline({"steps": steps}).steps["c"].needs == {"a"}


def test_when_is_judged_for_each_item():
    items = [{"name": "a", "on": True}, {"name": "b", "on": False}]
    disk = claim("${{ item.name }}", {"for_each": items, "when": "${{ item.on }}"})
    other = claim("x-${{ item.name }}", {"for_each": items, "needs": ["disk[item]"]})
    steps = load_pipeline({"steps": {"disk": disk, "other": other}}).steps
    assert {key: set(step.needs) for key, step in steps.items()} == {
        "disk[a]": set(),
        "other[a]": {"disk[a]"},
        "other[b]": set(),
    }


def test_a_step_that_is_off_needs_no_secret_and_no_connection():
    pipeline = load_pipeline(
        {"steps": {"a": claim("a"), "db": cloud_vm("db", {"when": False}, annotation="${{ secrets.X }}")}}
    )
    assert (pipeline.secret_names, list(pipeline.connections)) == (frozenset(), ["kubernetes"])


@pytest.mark.parametrize(
    ("when", "said"),
    [
        ("env == prod", "there are no expressions"),
        (None, "expected true or false"),
        (1, "expected true or false"),
        ("${{ secrets.X }}", "must be known before the run"),
        ("${{ vars.a == 1 }}", "holds one lookup"),
    ],
)
def test_a_when_that_is_no_boolean_is_refused(when, said):
    assert said in problem({"steps": {"a": claim("a", {"when": when})}})


def test_an_output_of_a_step_that_is_off_is_refused():
    steps = {"a": claim("a", {"when": False}), "b": claim("b", labels={"of": "${{ steps.a.outputs.uid }}"})}
    assert "a is off, so it has no outputs; give this step the same when" in problem({"steps": steps})


@pytest.mark.parametrize(
    "size",
    [
        "vars.sizes[vars.size]",
        "vars.sizes[ vars.chosen.size ]",
        "vars.list[vars.n]",
        "vars.sizes[item]",
        "vars.derived",
    ],
)
def test_an_index_may_be_a_variable(size):
    variables = {"derived": "${{ vars.sizes[vars.size] }}", "sizes": {"small": "1Gi", "large": "9Gi"}, "size": "small"}
    variables |= {"chosen": {"size": "${{ vars.size }}"}, "list": ["1Gi", "9Gi"], "n": 1}
    step = claim("a", {"for_each": ["large"]}, size=f"${{{{ {size} }}}}")
    pipeline = load_pipeline({"vars": variables, "steps": {"a": step}}, {"size": "large"})
    assert spec_of(pipeline, "a[large]").size == "9Gi"


def test_a_variable_may_pick_an_item_and_a_part_of_its_output():
    steps = {"vm": cloud_vm("vm-${{ item }}", {"count": 2})}
    steps["b"] = claim("b", annotations={"at": "${{ steps.vm[vars.which].outputs.private_ips[vars.n] }}"})
    pipeline = load_pipeline({"vars": {"which": 2, "n": 1}, "steps": steps})
    assert spec_of(pipeline, "b", {"vm[2]": {"private_ips": ["x", "y"]}}).annotations == {"at": "y"}


@pytest.mark.parametrize(
    ("size", "said"),
    [("huge", "unknown key huge; expected one of small"), (["small"], "must be text or a number")],
)
def test_a_bad_index_is_named(size, said):
    document = {"vars": {"sizes": {"small": "1Gi"}}, "steps": {"a": claim("a", size="${{ vars.sizes[vars.size] }}")}}
    assert said in problem(document, {"size": size})


def with_input(rule, **variables):
    return {"inputs": {"x": rule}, "vars": variables, "steps": {"a": claim("a")}}


@pytest.mark.parametrize(
    ("rule", "good", "bad", "said"),
    [
        ({"type": "integer"}, "12", "1.5", "expected a whole number"),
        ({"type": "number", "maximum": 2}, "1.5", "2.5", "expected at most 2"),
        ({"type": "integer", "minimum": 1}, "1", "0", "expected at least 1"),
        ({"type": "boolean"}, "No", "maybe", "expected true or false"),
        ({"type": "list"}, "[a, b]", "a", "expected a list"),
        ({"choices": ["small", 10]}, "10", "Small", "expected one of small, 10"),
    ],
)
def test_an_input_is_checked_wherever_its_value_is_given(rule, good, bad, said, tmp_path):
    (file := tmp_path / "vars.yaml").write_text(f"x: {bad}")
    load_pipeline(with_input(rule), read_vars([f"x={good}"], []))
    assert said in problem(with_input(rule), read_vars([f"x={bad}"], []))
    assert said in problem(with_input(rule), read_vars([], [file]))
    assert said in problem(with_input(rule), {"x": bad})
    assert said in problem(with_input(rule, x=bad))


def test_an_input_without_a_default_is_required():
    assert "give it with --var x=VALUE" in problem(with_input({"description": "Which."}))


def test_a_misspelt_input_rule_is_refused():
    assert "did you mean choices?" in problem(with_input({"choises": ["a"]}, x="a"))


def test_a_spare_key_is_a_warning_in_a_vars_file_and_an_error_on_the_command_line(tmp_path):
    (file := tmp_path / "prod.yaml").write_text("size: 2Gi\nsise: 3Gi\n")
    document = {"vars": {"size": "1Gi"}, "steps": {"a": claim("a", size="${{ vars.size }}")}}
    (warning,) = load_pipeline(document, read_vars([], [file])).warnings
    assert warning == f"{file}: the pipeline has no use for sise: unknown variable; did you mean size?"
    assert "no use for it" in problem(document, read_vars(["sise=1Gi"], [file]))


@pytest.mark.parametrize(("text", "seconds"), [("72h", 259200), ("1d 12h", 129600), ("90m", 5400), ("never", None)])
def test_expires_after_is_a_span_of_time(text, seconds):
    assert load_pipeline({"name": "a", "expires_after": text, "steps": {"a": claim("a")}}).expires_after == seconds


@pytest.mark.parametrize("text", [72, "0h", "-1h", "3 days", "1M", True])
def test_an_expiry_that_could_be_misread_is_refused(text):
    assert "such as 90m, 72h or 1d12h; or never" in problem(
        {"name": "a", "expires_after": text, "steps": {"a": claim("a")}}
    )


def test_an_expiry_takes_a_name():
    assert "give the file a name" in problems({"expires_after": "1h", "steps": {"a": claim("a")}})[0]
