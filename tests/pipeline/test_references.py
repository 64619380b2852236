import pytest
from pydantic import SecretStr
from support.pipelines import claim, cloud_disk, cloud_vm, problem, spec_of

from vmflow.core.errors import InvalidInput
from vmflow.pipeline.load import load_pipeline

VARS = {"n": 3, "site": {"zones": ["a", "b"], "x.y/z": "odd"}, "url": "u-${{ vars.n }}-${{ secrets.S }}", "no": None}


def noting(text):
    return {"vars": VARS, "steps": {"a": claim("a", annotations={"note": text})}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("${{ vars.n }}", "3"),
        ("x${{vars.n}}-${{ vars.site.zones[1] }}", "x3-b"),
        ("${{ vars.site['x.y/z'] }}", "odd"),
        ("${{ vars.url }}!", "u-3-${{ vars.n }}!"),
        ("$${{ vars.n }} ${{ vars.n }}", "${{ vars.n }} 3"),
        ("{{ v1.local_hostname }} ${HOME} $$", "{{ v1.local_hostname }} ${HOME} $$"),
    ],
)
def test_references_are_filled_in_once(text, value):
    assert spec_of(load_pipeline(noting(text)), "a", secrets={"S": "${{ vars.n }}"}).annotations == {"note": value}


def test_a_given_variable_is_only_a_value():
    pipeline = load_pipeline(noting("${{ vars.n }}"), {"n": "${{ vars.n }} ${{ github.sha }} $${{ secrets.S }}"})
    assert spec_of(pipeline, "a").annotations == {"note": "${{ vars.n }} ${{ github.sha }} ${{ secrets.S }}"}
    assert not pipeline.secret_names


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("${{ vars.n + 1 }}", "one lookup"),
        ("${{ vars.n", "one lookup"),
        ("${{ vars.sit }}", "did you mean site?"),
        ("${{ vars.site.zone }}", "did you mean zones?"),
        ("${{ vars.site.zones[2] }}", "has 2 items"),
        ("x${{ vars.site }}", "cannot be part of a text"),
        ("x${{ vars.no }}", "is null"),
        ("${{ item }}", "only inside a step with for_each or count"),
        ("${{ steps.b.outputs.name }}", "unknown step b"),
        ("${{ steps.a[1].outputs.name }}", "has no items"),
        ("${{ steps.a.outputs.nmae }}", "did you mean name?"),
    ],
)
def test_a_bad_reference_is_one_problem_at_its_field(text, said):
    found = problem(noting(text))
    assert found.startswith("steps.a.kubevirt_pvc.annotations.note: ")
    assert said in found


def test_variables_in_a_cycle_are_refused():
    document = noting("${{ vars.a }}") | {"vars": {"a": "${{ vars.b }}", "b": "${{ vars.a }}"}}
    assert "cycle: a -> b -> a" in problem(document)


def test_items_are_keyed_by_value_name_or_position():
    steps = {
        "a": claim("a-${{ item }}", {"for_each": "${{ vars.names }}"}),
        "b": claim("b-${{ item.id }}", {"for_each": [{"name": "x", "id": 1}, {"id": 7}]}),
    }
    pipeline = load_pipeline({"vars": {"names": []}, "steps": steps}, {"names": "[p, 010]"})
    targets = {key: step.ref.name for key, step in pipeline.steps.items()}
    assert targets == {"a[p]": "a-p", "a[010]": "a-010", "b[x]": "b-1", "b[2]": "b-7"}


@pytest.mark.parametrize(
    ("beside", "said"),
    [
        ({"for_each": ["a", "a"]}, "two items are called a"),
        ({"for_each": "a"}, "expected a list"),
        ({"for_each": ["a"], "count": 1}, "not both"),
        ({"count": "${{ secrets.N }}"}, "known before the run"),
        ({"for_each": ["ok", "Not_ok", "Nor_this"]}, "(in a[Not_ok] and 1 more)"),
    ],
)
def test_a_bad_fan_out_is_one_problem(beside, said):
    assert said in problem({"steps": {"a": claim("${{ item }}", beside)}})


def test_outputs_of_a_fan_out_by_item_and_as_a_list():
    steps = {
        "disk": cloud_disk("${{ item }}", {"for_each": ["a", "b"]}),
        "own": cloud_vm("${{ item }}", {"for_each": ["a", "b"]}, data_disks=["${{ steps.disk[item].outputs.id }}"]),
        "one": cloud_vm("one", data_disks=["${{ steps.disk[a].outputs.id }}"]),
        "all": cloud_vm("all", data_disks="${{ steps.disk.outputs.id }}"),
    }
    pipeline = load_pipeline({"steps": steps})
    outputs = {"disk[a]": {"id": 1}, "disk[b]": {"id": 2}}
    found = {
        key: (pipeline.steps[key].needs, spec_of(pipeline, key, outputs).data_disks) for key in ("own[b]", "one", "all")
    }
    assert found == {"own[b]": ({"disk[b]"}, [2]), "one": ({"disk[a]"}, [1]), "all": ({"disk[a]", "disk[b]"}, [1, 2])}


def after_db(step):
    return {"steps": {"db": cloud_vm("db"), "app": step}}


def test_options_without_a_value_yet_are_left_out_and_listed():
    step = cloud_vm("app", cpu=2, tag={"db": "${{ steps.db.outputs.private_ips[0] }}"}, annotation="${{ secrets.S }}")
    binding = load_pipeline(after_db(step)).steps["app"].bind({"db": {"private_ips": []}}, {})
    assert binding.unknown == {"tags": "steps.db.outputs.private_ips[0]", "annotation": "secrets.S"}
    assert (binding.spec.cpu, binding.spec.tags) == (2, None)


def test_a_spec_that_does_not_stand_without_an_output_is_none_until_then():
    pipeline = load_pipeline(after_db({"decort_kvmvm": {"name": "app", "rg_id": "${{ steps.db.outputs.rg_id }}"}}))
    assert (spec_of(pipeline, "app"), pipeline.steps["app"].ref) == (None, None)
    assert spec_of(pipeline, "app", {"db": {"rg_id": 5}}).rg_id == 5


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"networks": [{"type": "VINS", "id": "${{ steps.db.outputs.id }}", "ipaddr": "x"}]}, "did you mean ip_addr?"),
        ({"networks": [{"id": "${{ steps.db.outputs.id }}"}]}, "networks[0].type: is required"),
        ({"annotation": "${{ secrets.S }}", "ssh_key": "k"}, "give both"),
    ],
)
def test_a_mistake_beside_a_reference_is_found_before_the_run(options, said):
    assert said in problem(after_db(cloud_vm("app", **options)))


def test_a_secret_output_is_unwrapped():
    pipeline = load_pipeline(after_db(cloud_vm("app", annotation="pw=${{ steps.db.outputs.password }}")))
    assert spec_of(pipeline, "app", {"db": {"password": SecretStr("0pen-sesame")}}).annotation == "pw=0pen-sesame"


def test_a_value_that_does_not_fit_is_refused_with_its_line():
    pipeline = load_pipeline("steps:\n  a:\n    decort_kvmvm:\n      id: 1\n      cpu: ${{ secrets.CPU }}\n")
    with pytest.raises(InvalidInput, match=r"^<pipeline>:5: steps.a.decort_kvmvm.cpu: expected a whole number$"):
        spec_of(pipeline, "a", secrets={"CPU": "many"})
