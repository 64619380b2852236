"""What the modules take and return, without the time that Ansible takes to start each."""

import json

import pytest
from support.checkout import ROOT
from support.objects import config_map
from support.runs import container_disk, web_set
from support.safety import disk, machine, pipeline_of, unique
from support.standins import CLAIMS

from vmflow import kinds
from vmflow.ansible.arguments import MODULES, arguments_of
from vmflow.ansible.generate import generated_files
from vmflow.ansible.running import run_task

AUTH = "kubeconfig context host api_key username password validate_certs verify_ssl ca_cert ssl_ca_cert client_cert"
OBJECT = f"{AUTH} cert_file client_key key_file name namespace resource_definition definition inline wait wait_timeout"
SEEDS = {
    "kubevirt_pvc": (
        f"{OBJECT} state force merge_type annotations labels selector access_modes size storage storage_class_name "
        "volume_mode volume_name cdi_source",
        {"wait": False, "wait_timeout": 300},
    ),
    "kubevirt_rs": (
        f"{OBJECT} state force merge_type wait_sleep replicas selector labels memory memory_limit cpu_cores cpu_limit "
        "cpu_shares cpu_model cpu_features disks interfaces machine_type cloud_init_nocloud bootloader smbios_uuid "
        "headless hugepage_size tablets affinity anti_affinity node_affinity hostname subdomain",
        {"wait_timeout": 120, "wait_sleep": 5},
    ),
    "k8s_scale": (
        f"{OBJECT} replicas current_replicas resource_version kind api_version api version src wait_sleep "
        "label_selectors continue_on_error",
        {"wait_timeout": 20},
    ),
    "decort_kvmvm": (
        "account_id account_name annotation app_id app_secret arch authenticator boot_disk controller_url cpu "
        "data_disks id image_id image_name jwt name networks oauth2_url password ram rg_id rg_name ssh_key "
        "ssh_key_user state tags tag user verify_ssl workflow_callback workflow_context sep_id pool ci_user_data "
        "affinity_label aff_rule aaff_rule",
        {"arch": "X86_64"},
    ),
}


def task(module, check_mode=False, **options):
    return run_task(module, options, check_mode=check_mode, diff=True)


def test_the_generated_files_are_current():
    collection, generated = ROOT / "src/ansible_collections/vmflow/cloud", dict(generated_files())
    assert {path: (collection / path).read_text() for path in generated} == generated, "run make docs"
    assert {file.stem for file in collection.glob("plugins/modules/*.py")} == {*MODULES}


@pytest.mark.parametrize("module", SEEDS)
def test_the_replaced_modules_keep_their_options_aliases_and_defaults(module):
    names, defaults = SEEDS[module]
    arguments = arguments_of(module)
    assert set(names.split()) <= {name for each in arguments for name in (each.name, *each.aliases)}
    assert defaults.items() <= {each.name: each.default for each in arguments}.items()
    assert all(each.may_hold_secret for each in arguments if each.name in ("api_key", "password", "jwt", "kubeconfig"))


def test_ansible_doc_reads_every_plugin(ansible):
    modules = [f"vmflow.cloud.{name}" for name in MODULES]
    pages = json.loads(ansible("doc", "--json", *modules))
    assert {name: set(page["doc"]["options"]) for name, page in pages.items()} == {
        name: {each.name for each in arguments_of(name.rpartition(".")[2])} for name in modules
    }
    assert "keyed_groups" in ansible("doc", "--type", "inventory", "vmflow.cloud.machines")
    assert "[WARNING]" not in ansible.said


def test_a_claim_through_its_life(kube):
    claim = {"name": "data", "namespace": kube.namespace}
    assert task("kubevirt_pvc", **claim, size="1Gi")["method"] == "create"
    labelled = task("kubevirt_pvc", **claim, labels={"a": "b"})
    assert (labelled["method"], labelled["result"]["metadata"]["labels"]["a"]) == ("patch", "b")
    assert list(labelled["diff"][0]["after"].values()) in (["b"], [{"a": "b"}])

    checked = task("kubevirt_pvc", True, **claim, state="absent")
    assert (checked["changed"], checked["diff"][0]["after"]["exists"], kube.names(CLAIMS)) == (True, False, ["data"])
    gone = [task("kubevirt_pvc", **claim, state="absent") for _ in range(2)]
    assert [(each["changed"], each["method"], each["result"]) for each in gone] == [
        (True, "delete", {}),
        (False, "delete", {}),
    ]


def test_a_change_that_waits_for_a_restart_is_a_warning(kube):
    vm = {"name": "a", "namespace": kube.namespace, "disks": container_disk("cirros")}
    assert task("kubevirt_vm", **vm, memory="64Mi", state="running")["kubevirt_vm"]["status"]["ready"]
    (warning,) = task("kubevirt_vm", **vm | {"disks": container_disk("fedora")})["warnings"]
    assert "allow_restart" in warning


def test_several_objects_come_as_results(kube):
    made = task("k8s", namespace=kube.namespace, resource_definition=[config_map("a"), config_map("b")])
    assert [each["result"]["metadata"]["name"] for each in made["result"]["results"]] == ["a", "b"]

    for name in "ab":
        labelled = {"metadata": {"labels": {"tier": "web"}}}
        task("kubevirt_rs", **web_set(kube.namespace, name=name, replicas=0, resource_definition=labelled))
    matching = {"kind": "VirtualMachineInstanceReplicaSet", "label_selectors": ["tier=web"]}
    scaled = task("k8s_scale", namespace=kube.namespace, replicas=0, **matching)
    assert [each["result"]["metadata"]["name"] for each in scaled["results"]] == ["a", "b"]


def test_only_a_check_forgives_a_namespace_that_an_earlier_task_would_make(sandbox):
    claim = {"name": "data", "namespace": "not-yet", "size": "1Gi"}
    checked, run = task("kubevirt_pvc", True, **claim), task("kubevirt_pvc", **claim)
    assert (checked["changed"], "failed" in checked, run["changed"], run["failed"]) == (True, False, False, True)
    assert all("there is no namespace not-yet" in each for each in (checked["warnings"][0], run["msg"]))


def test_a_pipeline_is_destroyed_under_the_same_consent(kube, write_pipeline):
    src = str(write_pipeline(pipeline_of(kube.namespace, a=disk("a"))))
    assert task("pipeline", src=src)["steps"]["a"]["outputs"]["phase"] == "Succeeded"
    assert not task("pipeline", src=src, state="absent")["changed"]
    assert task("pipeline", src=src, state="absent", allow_data_loss=True)["changed"]
    assert kube.names(CLAIMS) == []


def test_a_check_warns_of_what_a_run_would_refuse_and_a_snapshot_has_no_made_up_facts(sandbox):
    place = {"account_name": "demo", "name": unique("it")}
    data = task("decort_disk", **place, size=5)["facts"]["id"]
    vm = task("decort_kvmvm", **machine(place["name"], data_disks=[data]))["facts"]["id"]
    (warning,) = task("decort_disk", True, **place, state="absent")["warnings"]
    assert warning.startswith("as things stand, a real run fails")
    assert task("decort_snapshot", vm_id=vm, name="before")["facts"].keys().isdisjoint({"id", "state"})


def test_a_guest_s_password_is_returned_only_if_asked_for(sandbox):
    vm = machine(unique("it"))
    assert "password" not in task("decort_kvmvm", **vm)["facts"]
    assert len(task("decort_kvmvm", **vm, show_secrets=True)["facts"]["password"]) > 5


@pytest.mark.parametrize("module", [*kinds.KINDS, "pipeline"])
def test_no_list_or_mapping_is_no_log_since_ansible_would_blank_its_words_in_the_whole_play(module):
    assert {each.type for each in arguments_of(module) if each.for_ansible()["no_log"]} <= {"str"}
