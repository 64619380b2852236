"""Any input gives a pipeline or a located error, never a traceback."""

import copy
import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML
from support.pipelines import EXAMPLE, meaning

from vmflow import kinds
from vmflow.core.errors import InvalidInput
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.outline import SECTIONS, STEP_KEYS
from vmflow.pipeline.playbooks.keywords import PLAY_KEYWORDS, TASK_KEYWORDS
from vmflow.pipeline.playbooks.playbook import convert
from vmflow.pipeline.reader import read_text
from vmflow.pipeline.writing import write_yaml

PLAYBOOK = """\
- hosts: localhost
  vars: {ns: vms, names: [a, b], cloud: {jwt: token}}
  tasks:
    - name: Database
      decort_kvmvm: {id: 7, jwt: "{{ cloud.jwt }}", tags: {a: b}}
      register: db
    - kubevirt_pvc: {name: "{{ item }}", namespace: "{{ ns }}", size: 1Gi, labels: {db: "{{ db.facts.id }}"}}
      loop: "{{ names }}"
      register: disks
    - k8s_scale: {kind: Deployment, name: web, namespace: vms, replicas: "{{ item }}", context: lab}
      with_items: [0, 2]
"""
MANIFESTS = """\
defaults: {namespace: vms}
steps:
  claim:
    kubevirt_pvc:
      definition: {metadata: {name: a, annotations: {k8s.io/CloneRequest: vms/b}}, spec: {resources: {requests: {}}}}
  volume:
    kubevirt_dv: {name: b, definition: {spec: {source: {pvc: {name: c}}, storage: {}}}}
  set:
    kubevirt_rs:
      name: c
      bootloader: efi
      interfaces: [{name: a, network: {pod: {}}}]
      cloud_init_nocloud: {userData: a}
      definition:
        spec:
          selector: {matchLabels: {a: b}}
          template:
            spec:
              domain: {features: {smm: {}}, devices: {disks: [{name: a}]}}
              volumes: [{name: a, cloudInitConfigDrive: {userDataBase64: YQ==}}]
  vm:
    kubevirt_vm:
      name: d
      spec: {volumes: [{name: a, dataVolume: {name: e}}]}
      data_volume_templates: [{metadata: {name: e}, spec: {source: {http: {url: "https://a.example"}}, pvc: {}}}]
"""
SAMPLES = {text: YAML(typ="safe").load(text) for text in (EXAMPLE, PLAYBOOK, MANIFESTS)}
OPTIONS = {name for kind in kinds.KINDS for name in kinds.kind_named(kind).spec_type.model_fields}
KEYS = sorted({*SECTIONS, *STEP_KEYS, *kinds.KINDS, *PLAY_KEYWORDS, *TASK_KEYWORDS, "block", "loop_var", "jwt", ""})
OURS = ["vars.teams", "vars.x", "item", "item.name", "secrets.S", "steps.disk.outputs.name", "steps.db.outputs.id"]
THEIRS = ["ns", "names", "names[0]", "cloud", "item", "item.x", "db", "db.facts.id", "disks", "disks.results", "x.y"]
WORDS = [*(f"${{{{ {x} }}}}" for x in OURS), *(f"{{{{ {x} }}}}" for x in THEIRS), "$", "disk", "disk[item]", "absent"]
SYNTAX = [*"\n\t\r\0:-[]{},#&*!|>'\"%@?\\\ufeff\x85", "<<: ", "&a ", "*a", "---\n", "%YAML 1.9\n", "!!", "\\U", "${{"]

keys = st.sampled_from(KEYS) | st.sampled_from(sorted(OPTIONS)) | st.sampled_from(WORDS)
texts = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), min_size=1, max_size=2).map("".join)
scalars = st.sampled_from(WORDS) | texts | st.none() | st.booleans() | st.integers(-2, 4) | st.floats()


def trees(leaves, keys):
    return st.recursive(leaves, lambda x: st.lists(x, max_size=3) | st.dictionaries(keys, x, max_size=3), max_leaves=5)


fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 50)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input.yaml"


def containers(tree):
    if isinstance(tree, dict | list):
        yield tree
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from containers(item)


def read_or_refuse(path):
    try:
        assert meaning(load_pipeline(path)) is not None
    except InvalidInput as error:
        assert error.problems
        assert all(problem.location.startswith(str(path)) for problem in error.problems)
    try:
        converted = convert(path)
    except InvalidInput as error:
        assert all(problem.location.startswith(str(path)) for problem in error.problems)
    else:
        assert "--vars-file" in converted or load_pipeline(converted)


@fuzz
@given(st.binary(max_size=40) | st.lists(st.sampled_from([*SYNTAX, " ", "a"])).map(lambda x: "".join(x).encode()))
def test_any_bytes(path, content):
    path.write_bytes(content)
    read_or_refuse(path)


@pytest.mark.parametrize("text", SAMPLES, ids=["pipeline", "playbook", "manifests"])
@fuzz
@given(st.data())
def test_slips_of_the_keyboard(path, text, data):
    for _ in range(data.draw(st.integers(1, 2))):
        at = data.draw(st.sampled_from(range(len(text))))
        text = text[:at] + data.draw(st.sampled_from(["", *SYNTAX])) + text[at + data.draw(st.integers(0, 3)) :]
    path.write_bytes(text.encode())
    read_or_refuse(path)


@pytest.mark.parametrize("text", SAMPLES, ids=["pipeline", "playbook", "manifests"])
@fuzz
@given(st.data())
def test_any_value_in_any_place(path, text, data):
    document = copy.deepcopy(SAMPLES[text])
    for _ in range(data.draw(st.integers(1, 3))):
        places = list(containers(document))
        place = places[data.draw(st.sampled_from(range(len(places))))]
        value = data.draw(trees(scalars, keys))
        if isinstance(place, list):
            place.insert(data.draw(st.integers(0, len(place))), value)
        else:
            place[data.draw(st.sampled_from([*place, "name"]) | keys)] = value
    path.write_text(json.dumps(document))
    read_or_refuse(path)


tricky = st.lists(st.sampled_from([*SYNTAX, " ", "a", "no", "1.10", "null", "~", "<<"]), max_size=4).map("".join)


@fuzz
@given(st.dictionaries(tricky, trees(tricky | st.text() | st.none(), tricky), min_size=1, max_size=3))
def test_what_convert_writes_reads_back_the_same(tree):
    assert read_text(write_yaml(tree), "written") == tree
