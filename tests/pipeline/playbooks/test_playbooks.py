import textwrap

import pytest
from ruamel.yaml import YAML
from support.pipelines import meaning, problem, problems, spec_of

from vmflow.core.errors import InvalidInput
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.playbooks.keywords import USE_THE_COLLECTION
from vmflow.pipeline.playbooks.playbook import convert

PLAYBOOK = """\
- name: The shop
  hosts: ansible_master
  gather_facts: no
  vars:
    ns: vms
    version: 1.10
    cloud: {url: "https://ds1.example", token: jwt-in-a-variable, account: demo}
    disk_name: "data-{{ item }}"
    sizes: [a, b]
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Create the database
      decort_kvmvm:
        controller_url: "{{ cloud.url }}"
        authenticator: jwt
        jwt: "{{ cloud.token }}"
        name: db
        account_name: "{{ cloud['account'] }}"
        rg_name: demo
      delegate_to: localhost
      register: db
    - name: Disk {{ item }}
      community.kubevirt.kubevirt_pvc:
        host: https://k8s.example
        api_key: literal-api-key
        verify_ssl: no
        name: "{{ disk_name }}"
        namespace: "{{ ns }}"
        size: 1Gi
        labels: {version: "{{ version }}", country: NO}
        annotations:
          db: "{{ db.facts.private_ips[0] }}"
          price: "${{ version }}"
          kept: !unsafe "${{ a }} {{ b }}"
          script: |
            echo ${#HOME} {% raw %}{{ v1.region }}{% endraw %}
      with_items: "{{ sizes }}"
      delegate_to: localhost
      register: disks
- hosts: localhost
  vars: {ns: other}
  tasks:
    - kubevirt_rs:
        name: web
        namespace: "{{ ns }}"
        replicas: 1
        hostname: "{{ disks.results[1].result.metadata.name }}"
        wait_sleep: 3
      register: web
    - kubernetes.core.k8s_scale:
        kind: VirtualMachineInstanceReplicaSet
        name: "{{ web.kubevirt_rs.metadata.name }}"
        namespace: "{{ ns }}"
        replicas: "{{ item }}"
        current_replicas: "{{ web.result.spec.replicas }}"
      loop: [0, 2]
"""
OUTPUTS = {
    "create-the-database": {"private_ips": ["10.0.0.7"]},
    "disk[b]": {"name": "data-b"},
    "kubevirt_rs": {"name": "web", "object": {"spec": {"replicas": 1}}},
}


def task(beside="", **options):
    options = {"name": "a", "namespace": "vms", "size": "1Gi", **options}
    lines = "".join(f"    {key}: {value}\n" for key, value in options.items())
    return f"- kubevirt_pvc:\n{lines}{textwrap.indent(beside, '  ')}\n"


def test_tasks_keep_their_order_and_their_modules_wait(load):
    pipeline = load(PLAYBOOK)
    assert [(key, set(step.needs), spec_of(pipeline, key, OUTPUTS).wait) for key, step in pipeline.steps.items()] == [
        ("create-the-database", set(), True),
        ("disk[a]", {"create-the-database"}, False),
        ("disk[b]", {"create-the-database"}, False),
        ("kubevirt_rs", {"disk[a]", "disk[b]"}, True),
        ("k8s_scale-1", {"kubevirt_rs"}, True),
        ("k8s_scale-2", {"k8s_scale-1", "kubevirt_rs"}, True),
    ]


def test_variables_items_and_results_are_looked_up(load):
    pipeline = load(PLAYBOOK)
    disk, web, scaled = (spec_of(pipeline, key, OUTPUTS) for key in ("disk[a]", "kubevirt_rs", "k8s_scale-2"))
    assert (disk.name, disk.namespace, disk.labels) == ("data-a", "vms", {"version": "1.10", "country": "NO"})
    assert disk.annotations == {
        "db": "10.0.0.7",
        "price": "$1.10",
        "kept": "${{ a }} {{ b }}",
        "script": "echo ${#HOME} {{ v1.region }}\n",
    }
    assert (web.namespace, web.hostname) == ("other", "data-b")
    assert (scaled.name, scaled.replicas, scaled.current_replicas) == ("web", 2, 1)


def test_connection_options_become_connections(load):
    pipeline = load(PLAYBOOK)
    secrets = {"JWT": "jwt-in-a-variable", "API_KEY": "literal-api-key"}
    cloud, first, second = (
        pipeline.connections[pipeline.steps[key].connection].bind(secrets if pipeline.secret_names else {})
        for key in ("create-the-database", "disk[a]", "kubevirt_rs")
    )
    assert (cloud.controller_url, cloud.jwt.get_secret_value()) == ("https://ds1.example", "jwt-in-a-variable")
    assert (first.api_key.get_secret_value(), first.validate_certs, second.host) == ("literal-api-key", False, None)


def test_a_converted_file_holds_no_credentials_and_says_what_to_set(write_pipeline):
    path = write_pipeline(PLAYBOOK)
    text = convert(path)
    assert "jwt-in-a-variable" not in text
    assert "literal-api-key" not in text
    assert f"# Set VMFLOW_SECRET_API_KEY to the api_key at {path}:25." in text
    assert YAML(typ="safe").load(text)["connections"]["decort"]["jwt"] == "${{ secrets.JWT }}"
    assert meaning(load_pipeline(text)) == meaning(load_pipeline(path))


def test_credentials_inside_other_options_are_taken_out_too(write_pipeline):
    kubeconfig = "{users: [{name: u, user: {token: hunter2}}]}"
    text = convert(write_pipeline(task(kubeconfig=kubeconfig, proxy="http://me:hunter3@proxy.example")))
    assert "hunter" not in text
    assert load_pipeline(text).secret_names == {"TOKEN", "PROXY"}


def test_a_credential_from_a_vault_becomes_a_secret(write_pipeline):
    text = convert(write_pipeline(task(api_key='"{{ vault_token }}"')))
    assert load_pipeline(text).secret_names == {"API_KEY"}
    assert "--var" not in text


def test_a_given_variable_counts_as_used_when_its_loop_is_written_out():
    text = task('loop: "{{ sizes }}"', size='"{{ item }}"')
    assert spec_of(load_pipeline(text, {"sizes": ["1Gi", "2Gi"]}), "kubevirt_pvc-2").size == "2Gi"
    assert "has no use for it" in problem(text, {"sizes": ["1Gi"], "sises": []})


def test_kubevirt_cores_vm_does_not_wait_by_default(load):
    pipeline = load("""\
- name: VM
  kubevirt.core.kubevirt_vm:
    name: db
    namespace: vms
    running: yes
    instancetype: {name: u1.medium}
    spec:
      domain: {devices: {}}
      volumes: [{name: root, containerDisk: {image: example/db:1}}]
""")
    assert (pipeline.steps["vm"].kind.kind, spec_of(pipeline, "vm").wait) == ("kubevirt_vm", False)


def test_the_key_alone_chooses_a_blank_source(load):
    assert spec_of(load(task(cdi_source="{blank: }")), "kubevirt_pvc").cdi_source.blank is not None


def test_a_given_variable_beats_every_play():
    pipeline = load_pipeline(PLAYBOOK, {"ns": "test", "sizes": "[p, q]"})
    assert {pipeline.steps[key].ref.scope for key in ("disk[q]", "kubevirt_rs")} == {"test"}


def test_a_variable_from_the_inventory_is_asked_for(load, write_pipeline):
    text = task(name='"{{ item }}"', namespace='"{{ ns }}"', beside='loop: "{{ names }}"')
    assert "give with --var or --vars-file: names, ns." in convert(write_pipeline(text))
    assert str(load(text, {"ns": "vms", "names": ["x"]}).steps["kubevirt_pvc[x]"].ref) == "vms/x"
    assert "<pipeline>:3: " in problem(task(namespace='"{{ ns }}"'))


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (task("with_items: [[a, b], c]", name='"{{ item }}"'), ["[a]", "[b]", "[c]"]),
        (task("loop: [{name: a}]\nloop_control: {loop_var: d, label: x}", name='"{{ d.name }}"'), ["[a]"]),
        (task("loop: [1Gi, 2Gi]", size='"{{ item }}"'), ["-1", "-2"]),
        (task("loop: [east, west]", name='"{{ item }}"', context='"{{ item }}"'), ["-1", "-2"]),
        (task("loop: [absent, present]", name='"{{ item }}"', state='"{{ item }}"'), ["-1", "-2"]),
    ],
)
def test_a_loop_runs_one_item_at_a_time_only_where_order_matters(load, text, keys):
    steps = load(text).steps
    assert list(steps) == [f"kubevirt_pvc{key}" for key in keys]
    assert any(step.needs for step in steps.values()) == keys[0].startswith("-")


def test_a_loop_over_registered_results(load):
    first = task("loop: [a, b]\nregister: made", name='"{{ item }}"')
    second = task('loop: "{{ made.results }}"', name='"{{ item.item }}-2"', volume_name='"{{ item.result.spec.v }}"')
    spec = spec_of(load(first + second), "kubevirt_pvc-2", {"kubevirt_pvc[b]": {"object": {"spec": {"v": "pv-b"}}}})
    assert (spec.name, spec.volume_name) == ("b-2", "pv-b")


def test_a_playbook_may_hold_a_secret_reference(load):
    assert load(task(api_key="${{ secrets.TOKEN }}")).secret_names == {"TOKEN"}


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (task("when: ready"), 5, "when is not supported"),
        (task("delegate_to: bastion"), 5, "localhost only"),
        (task() + "- name: x\n  ansible.builtin.shell: ls\n", 7, "ansible.builtin.shell is not supported"),
        (task() + "- block: []\n", 6, "block is not supported"),
        ("- hosts: localhost\n  vars_files: ['{{ env }}.yml']\n", 2, "a path that the playbook settles"),
        (task("module_defaults: {group/aws: {}}"), 5, "group/aws is not supported"),
        ("- kubevirt_pvc: name=a\n", 1, "expected a mapping"),
        ("- hosts: localhost\n  roles: [x]\n", 2, "roles is not supported"),
        ("- hosts: web\n  tasks:\n" + textwrap.indent(task(), "  "), 3, "add delegate_to: localhost"),
        (task(size="\"{{ s | default('hunter2|x') }}\""), 4, "the filter default is not supported"),
        (task(size="\"{{ lookup('env', 'S') }}\""), 4, "the call lookup() is not supported"),
        (task(size='"{% if a %}1{% endif %}"'), 4, "statement is not supported"),
        (task(size='"{{ inventory_hostname }}"'), 4, "inventory_hostname is not supported"),
        (task(size="{{ s }}"), 4, "in quotes"),
        (task(size="!vault hunter2"), 4, "!vault is not supported"),
        (task("register: r") + task(size='"{{ r.changed }}"'), 9, "return value changed"),
        (task("vars: {a: '{{ b }}', b: '{{ a }}'}", size='"{{ a }}"'), 5, "cycle: a -> b -> a"),
        (task(sise="1Gi"), 5, "did you mean size?"),
    ],
)
def test_anything_else_is_refused_by_name_and_line(write_pipeline, text, line, said):
    path = write_pipeline(text)
    found, *pointer = problems(path)
    assert pointer in ([], [f"{path}: {USE_THE_COLLECTION}"])
    assert found.startswith(f"{path}:{line}: ")
    assert said in found
    assert "hunter2" not in found
    with pytest.raises(InvalidInput) as refusal:
        convert(path)
    assert str(refusal.value) == "\n".join([found, *pointer])


def test_refusals_and_bad_options_come_together():
    *found, pointer = problems(task("when: x", sise="1Gi") + "- debug: {}\n")
    assert "collections: [vmflow.cloud]" in pointer
    assert [text.split(": ")[0] for text in found] == ["<pipeline>:5", "<pipeline>:6", "<pipeline>:7"]


def test_what_is_refused_inside_a_block_or_a_handler_is_listed_too():
    text = """\
- hosts: localhost
  tasks:
    - block:
        - shell: ls
      rescue:
        - kubevirt_pvc: {name: a, namespace: vms, sise: 1Gi}
  handlers:
    - debug: {}
"""
    assert {int(each.split(":")[1]) for each in problems(text)[:-1]} == {3, 4, 5, 6, 7, 8}
