"""Each mistake gets a message that names the field and the remedy."""

import pytest
from support.runs import apply_step, succeed, web_set

from vmflow.errors import InvalidInput
from vmflow.flows import kubevirt_pvc, kubevirt_rs
from vmflow.pipeline.load import single_step

DISK = {"name": "disk", "namespace": "vms", "size": "1Gi"}
WEB = web_set("vms")
URL = {"url": "https://images.example/a.img"}
NETWORK = {"name": "a", "network": {"pod": {}}}
VOLUME = {"name": "a", "volume": {"emptyDisk": {"capacity": "1Gi"}}}


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("kubevirt_pvc", {**DISK, "cdi_source": {"http": URL, "blank": True}}, "cdi_source: http and blank are both"),
        ("kubevirt_pvc", {**DISK, "cdi_source": {"content_type": "archive"}}, "cdi_source: give exactly one source"),
        ("kubevirt_pvc", {**DISK, "size": "10GB"}, "size: 10GB is not a Kubernetes size; write 10Gi"),
        ("kubevirt_pvc", {**DISK, "size": 10}, "size: 10 would mean 10 bytes; write 10Mi or 10Gi"),
        ("kubevirt_pvc", {**DISK, "storage": "2Gi"}, "storage: size is given twice"),
        ("kubevirt_pvc", {**DISK, "acces_modes": []}, "acces_modes: unknown option; did you mean access_modes?"),
        ("kubevirt_pvc", {**DISK, "name": "{{ disk }}"}, "name: '{{ disk }}' will not do: in a pipeline, a variable"),
        ("kubevirt_pvc", {**DISK, "name": "../Secrets"}, "name: '../Secrets' will not do: use lower-case letters"),
        ("kubevirt_pvc", {**DISK, "labels": {"v": 1.10}}, "labels.v: expected text, got 1.1; put it in quotes"),
        ("kubevirt_pvc", {**DISK, "definition": {"sepc": {}}}, "definition.sepc: unknown field; did you mean"),
        ("kubevirt_dv", {**DISK, "cdi_source": {"s3": {"url": "s3://b/a"}}}, "give the bucket's https URL"),
        ("kubevirt_dv", {**DISK, "cdi_source": {"pvc": {"name": "disk"}}}, "cannot be a clone of itself"),
        ("kubevirt_dv", {**DISK, "definition": {"spec": {"source": {"blank": True}}}}, "a mapping for blank"),
        ("kubevirt_rs", {**WEB, "memory": 2048}, "memory: 2048 would mean 2048 bytes; write 2048Mi"),
        ("kubevirt_rs", {**WEB, "memory": "64m"}, "memory: 64m would mean thousandths of a byte; write 64Mi"),
        ("kubevirt_rs", {**WEB, "memory": "2GB"}, "memory: 2GB is not a Kubernetes size; write 2Gi"),
        ("kubevirt_rs", {**WEB, "memory_limit": "1Mi"}, "memory_limit: is below memory; raise it to 64Mi"),
        ("kubevirt_rs", {**WEB, "cpu_shares": 1024}, "cpu_shares: 1024 would mean 1024 whole CPUs; write 1024m"),
        ("kubevirt_rs", {**WEB, "selector": {"app": "web"}}, "selector: a flat selector would match everything; write"),
        (
            "kubevirt_rs",
            {**WEB, "labels": {"app": "db"}},
            "selector: does not match the template's labels; add app: web",
        ),
        ("kubevirt_rs", {**WEB, "replicas": -1}, "replicas: expected at least 0"),
        ("kubevirt_rs", {**WEB, "bootloader": "uefi"}, "bootloader: expected 'bios' or 'efi'"),
        ("kubevirt_rs", {**WEB, "disks": [{"name": "a"}]}, "disks[0]: needs a volume"),
        ("kubevirt_rs", {**WEB, "disks": [{**VOLUME, "floppy": {}}]}, "disks[0]: KubeVirt no longer has floppy"),
        ("kubevirt_rs", {**WEB, "disks": [VOLUME, VOLUME]}, "disks: two are named a"),
        ("kubevirt_rs", {**WEB, "interfaces": [{**NETWORK, "slirp": {}}]}, "discontinued slirp; use masquerade"),
        ("kubevirt_rs", {**WEB, "definition": {"spec": {"template": {"metadata": {"lables": {}}}}}}, "mean labels?"),
        ("kubevirt_rs", {**WEB, "definition": {"spec": {"template": {"spec": {"volumes": [1]}}}}}, "list of mappings"),
        ("k8s_scale", {"kind": "Job", "replicas": 1}, "name: is required, unless label_selectors"),
        ("k8s_scale", {"src": "/no/such.yaml", "replicas": 1}, "src: cannot read /no/such.yaml"),
    ],
)
def test_a_mistake_is_found_without_a_cluster(kind, spec, message):
    with pytest.raises(InvalidInput) as raised:
        single_step(kind, spec)
    assert message in str(raised.value)


async def test_a_flow_reports_all_the_mistakes_at_once_and_sends_nothing(kube):
    with pytest.raises(InvalidInput) as raised:
        await kubevirt_pvc({"name": "A", "namespace": kube.namespace, "size": "10GB", "lables": {}})

    assert sorted(problem.path for problem in raised.value.problems) == [("lables",), ("name",), ("size",)]
    assert kube.requests() == []


@pytest.mark.parametrize(
    ("kind", "left_out", "message"),
    [
        ("kubevirt_pvc", "size", "size: is required to create disk"),
        ("kubevirt_dv", "cdi_source", "cdi_source: is required to create disk"),
        ("kubevirt_rs", "memory", "memory: is required"),
        ("kubevirt_rs", "selector", "selector: is required"),
    ],
)
async def test_what_only_creation_needs_is_asked_for_before_any_write(kube, kind, left_out, message):
    spec = {**(WEB if kind == "kubevirt_rs" else DISK), "namespace": kube.namespace, left_out: None}
    assert message in (await apply_step(kind, spec)).error
    assert kube.writes() == []


async def test_a_namespace_that_does_not_exist_is_bad_input_but_nothing_in_it_is_absent(sandbox):
    disk = {**DISK, "namespace": "no-such"}
    scale = {"kind": "Deployment", "namespace": "no-such", "label_selectors": ["app"], "replicas": 1}

    for kind, spec in (("kubevirt_pvc", disk), ("k8s_scale", scale)):
        assert "namespace: there is no namespace no-such" in (await apply_step(kind, spec)).error
    assert (await apply_step("kubevirt_pvc", {**disk, "state": "absent"})).status == "unchanged"


async def test_megabytes_are_accepted_and_shown_in_mebibytes(kube):
    step = await succeed(kubevirt_rs, web_set(kube.namespace, memory="64M"), dry_run=True)
    assert step.notes == ["64M is 61.0 MiB"]
