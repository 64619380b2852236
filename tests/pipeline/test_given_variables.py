"""References in the variables that a run is given."""

import json

import pytest
from support.pipelines import claim, problem, spec_of

from vmflow.core.errors import InvalidInput
from vmflow.pipeline.given import read_vars
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.trust import Sender

NOTING = {"vars": {"pw": "", "team": "shop"}, "steps": {"a": claim("a", annotations={"note": "${{ vars.pw }}"})}}


def note(pipeline, key="a"):
    return spec_of(pipeline, key, secrets={"PW": "swordfish"}).annotations["note"]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${{ secrets.PW }}", "swordfish"),
        ("${{ vars.team }}:${{ secrets.PW }}", "shop:swordfish"),
        ("$${{ secrets.PW }} $${{ github.sha }}", "${{ secrets.PW }} ${{ github.sha }}"),
    ],
)
def test_the_command_line_resolves_references_as_a_file_does(write_pipeline, written, value):
    for variables in (read_vars([f"pw={written}"], []), read_vars([], [write_pipeline(f"pw: {written}")])):
        pipeline = load_pipeline(NOTING, variables)
        assert note(pipeline) == value
        assert pipeline.secret_names == ({"PW"} if "swordfish" in value else set())


def test_unsafe_text_in_a_vars_file_stays_text(write_pipeline):
    variables = read_vars([], [write_pipeline("pw: !unsafe ${{ secrets.PW }}")])
    assert note(load_pipeline(NOTING, variables)) == "${{ secrets.PW }}"


def test_a_list_on_the_command_line_may_hold_references():
    document = {"vars": {"pws": []}, "steps": {"a": claim("a", annotations={"note": "${{ vars.pws[1] }}"})}}
    variables = read_vars(['pws=[a, "$${{ x }} ${{ secrets.PW }}"]'], [])
    assert note(load_pipeline(document, variables)) == "${{ x }} swordfish"


def test_a_playbook_takes_a_secret_from_the_command_line(write_pipeline):
    playbook = write_pipeline(
        """\
- {name: a, kubevirt_pvc: {name: a, namespace: vms, annotations: {note: "{{ pw }}"}}}
- {name: b, kubevirt_pvc: {name: b, namespace: vms, annotations: {note: "{{ item.pw }}"}}, loop: "{{ users }}"}
"""
    )
    file = write_pipeline('{pw: "${{ secrets.PW }}", users: [{pw: "${{ secrets.PW }}"}]}')
    pipeline = load_pipeline(playbook, read_vars([], [file]))
    assert [note(pipeline, key) for key in pipeline.steps] == ["swordfish", "swordfish"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\npw: hunter2${{ secret.PW }}", r"yaml:2: pw: \$\{\{ }} holds one lookup"),
        ('tags: {"${{ vars.team }}": a}', "only a value may hold a reference"),
    ],
)
def test_a_reference_that_cannot_work_is_refused_with_its_line(write_pipeline, text, said):
    with pytest.raises(InvalidInput, match=said) as refusal:
        read_vars([], [write_pipeline(text)])
    assert "hunter2" not in str(refusal.value)


def test_a_given_variable_cannot_refer_to_itself():
    assert "cycle: pw -> pw" in problem(NOTING, read_vars(["pw=${{ vars.pw }}"], []))


@pytest.mark.parametrize("sender", Sender)
@pytest.mark.parametrize("value", ["${{ secrets.PW }}", {"a": ["x${{secrets.PW}}"]}, '["${{ secrets.PW }}"]'])
def test_a_parameter_that_names_a_secret_is_refused(sender, value):
    with pytest.raises(InvalidInput, match=r"vars\.pw.*: a run's parameter cannot read a secret"):
        load_pipeline(NOTING, json.loads(json.dumps({"pw": value})), sender)


@pytest.mark.parametrize("value", ['["\\x24{{ secrets.PW }}"]', '["$${{ secrets.PW }}"]', ["${{ vars.own }}"]])
def test_no_spelling_lets_a_parameter_read_a_secret(value):
    steps = {"a": claim("a", annotations={"note": "${{ vars.pws[0] }}"})}
    document = {"vars": {"pws": [], "own": "${{ secrets.PW }}"}, "steps": steps}
    pipeline = load_pipeline(document, {"pws": value}, Sender.ANYONE)
    assert note(pipeline).startswith("${{")
    assert not pipeline.secret_names
