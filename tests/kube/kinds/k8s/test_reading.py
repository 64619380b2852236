"""How a `k8s` step becomes one step for each object, and in which order."""

import json

import pytest
from support.objects import config_map, definition, deployment, k8s, manifest, secret, vm
from support.pipelines import problem, spec_of

from vmflow.core.errors import InvalidInput
from vmflow.pipeline.load import load_pipeline, single_step
from vmflow.pipeline.trust import Sender

TWO = [config_map("a", k="1"), secret("b", k="2")]
AS_TEXT = "\n---\n".join(map(json.dumps, TWO))
IN_VMS = {"defaults": {"namespace": "vms"}}


def needs(**steps):
    return {key: set(step.needs) for key, step in load_pipeline(IN_VMS | {"steps": steps}).steps.items() if step.needs}


@pytest.mark.parametrize(
    "given", [TWO, f"---\n{AS_TEXT}\n---\n# end\n", {"kind": "List", "items": TWO}, [[TWO[0]], TWO[1]]]
)
def test_several_objects_are_a_step_each_and_what_needs_them_waits_for_all(given):
    assert needs(it=k8s(given), last={**k8s(config_map("c")), "needs": ["it"]}) == {
        "last": {"it[ConfigMap/a]", "it[Secret/b]"}
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_src_is_found_beside_the_pipeline_and_its_text_stays_text(write_pipeline, tmp_path, encoding):
    text = "kind: ConfigMap\r\nmetadata: {name: a}\r\ndata: {port: 8080, on: no, x: '${{ secrets.X }}'}\r\n"
    (tmp_path / "a.yaml").write_text(text, encoding=encoding)
    pipeline = load_pipeline(write_pipeline(IN_VMS | {"steps": {"it": {"k8s": {"src": "a.yaml"}}}}))
    assert spec_of(pipeline, "it").manifest()["data"] == {"port": "8080", "on": "no", "x": "${{ secrets.X }}"}


def test_a_definition_s_own_namespace_wins_and_a_cluster_wide_kind_takes_none():
    objects = [manifest("ConfigMap", "a", metadata={"namespace": "own"}), manifest("Namespace", "n")]
    steps = load_pipeline(IN_VMS | {"steps": {"it": k8s(objects)}}).steps.values()
    assert [str(step.ref) for step in steps] == ["own/a", "n"]


def test_what_vmflow_has_a_kind_for_becomes_a_step_of_that_kind_and_a_stranger_s_namesake_does_not():
    objects = [
        manifest("VirtualMachine", "a", "kubevirt.io/v1"),
        manifest("VirtualMachineInstanceReplicaSet", "b", "kubevirt.io/v1"),
        manifest("DataVolume", "c", "cdi.kubevirt.io/v1beta1"),
        manifest("PersistentVolumeClaim", "d"),
        manifest("VirtualMachine", "a", "vmoperator.vmware.com/v1alpha1"),
    ]
    kinds = [step.kind.kind for step in load_pipeline(IN_VMS | {"steps": {"it": k8s(objects)}}).steps.values()]
    assert kinds == ["kubevirt_vm", "kubevirt_rs", "kubevirt_dv", "kubevirt_pvc", "k8s"]


def test_order_follows_from_the_objects():
    crd, version = definition("Widget")
    source = {"http": {"url": "https://images.example/a", "secretRef": "login", "certConfigMap": "ca"}}
    keys = [{"sshPublicKey": {"source": {"secret": {"secretName": "keys"}}}}]
    assert needs(
        vm=vm(
            "vm",
            interfaces=[{"name": "b", "network": {"multus": {"networkName": "vms/net"}}}],
            spec={"accessCredentials": keys},
        ),
        volume={"kubevirt_dv": {"name": "v", "size": "1Gi", "cdi_source": source}},
        claim={"kubevirt_pvc": {"name": "c", "size": "1Gi", "cdi_source": source}},
        app=k8s(deployment("app", envFrom=[{"configMapRef": {"name": "ca"}}])),
        widget=k8s(manifest("Widget", "w", version), namespace="other"),
        **{name: k8s(secret(name), namespace="vms") for name in ("login", "keys")},
        ca=k8s(config_map("ca")),
        net=k8s(manifest("NetworkAttachmentDefinition", "net", "k8s.cni.cncf.io/v1")),
        crd=k8s(crd),
        ns=k8s(manifest("Namespace", "vms")),
    ) == {
        **dict.fromkeys(["login", "keys", "ca", "net"], frozenset({"ns"})),
        **dict.fromkeys(["volume", "claim"], frozenset({"ns", "login", "ca"})),
        "vm": {"ns", "net", "keys"},
        "app": {"ns", "ca"},
        "widget": {"crd"},
    }


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"src": "missing.yaml"}, "missing.yaml: cannot be read"),
        ({"src": "a.yaml", "definition": TWO}, "keep one of the two"),
        ({"definition": []}, "there is no object in it"),
        ({"definition": "just words"}, "expected Kubernetes objects"),
        ({"definition": "a: ["}, "not valid YAML"),
        ({"definition": "kind: Secret\nx: ${{ secrets.X }}"}, "must be known before the run"),
        ({"definition": {"metadata": {"name": "a"}}}, "kind: is required"),
        ({"definition": {"kind": "Job", "metadata": {"generateName": "a-"}}}, "another object on every run"),
        ({"definition": config_map("a", k=["x"])}, "expected text for each value"),
        ({"definition": [TWO[0], TWO[0]]}, "both act on vms/a"),
        ({"definition": TWO[0], "memory": "1Gi"}, "unknown option"),
        (
            {"kind": "PersistentVolumeClaim", "name": "a", "wait_condition": {"type": "X"}},
            "gets the waits of kubevirt_pvc",
        ),
    ],
)
def test_bad_input_is_named(options, said):
    assert said in problem(IN_VMS | {"steps": {"it": {"k8s": options}}})


def test_the_outputs_of_several_objects_are_refused():
    steps = {"it": k8s(TWO), "other": k8s(config_map("c", k="${{ steps.it.outputs.uid }}"))}
    assert "it has several objects" in problem(IN_VMS | {"steps": steps})


@pytest.mark.parametrize("text", [json.dumps(TWO[0]), AS_TEXT])
def test_a_manifest_in_a_pipeline_s_place_shows_the_step(write_pipeline, text):
    assert "steps: {manifests: {k8s: {src: app.yaml}}}" in problem(write_pipeline(text, "app.yaml"))


def test_whoever_starts_a_deployment_s_run_cannot_read_the_worker_s_files(write_pipeline, tmp_path):
    (private := tmp_path / "private.yaml").write_text(json.dumps(config_map("private")))
    step = {"k8s": {"src": "${{ vars.file }}"}}
    file = write_pipeline(IN_VMS | {"vars": {"file": str(private)}, "steps": {"it": step}})
    for load in (
        lambda: single_step("k8s", {"src": str(private)}, sender=Sender.ANYONE),
        lambda: load_pipeline({"steps": {"it": step}}, {"file": str(private)}, Sender.ANYONE),
        lambda: load_pipeline(file, {"file": str(private)}, Sender.ANYONE),
    ):
        with pytest.raises(InvalidInput, match="may not name a file on the worker"):
            load()
    assert load_pipeline(file, {}, Sender.ANYONE).steps["it"].ref.name == "private"
