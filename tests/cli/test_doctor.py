"""`vmflow doctor`, as a command, against the sandbox."""

import json

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from vmflow.cli import main
from vmflow.engine.run import Run
from vmflow.kube.needs import Needs
from vmflow.operations.doctor.kube import storage_findings
from vmflow.pipeline.load import load_pipeline
from vmflow.sandbox.decort import Simulator
from vmflow.sandbox.faults import Hang, Reply
from vmflow.sandbox.proxy import Proxy

DISK = {"name": "root", "size": "1Gi", "cdi_source": {"blank": True}}
SET = {"name": "web", "memory": "64Mi", "labels": {"app": "web"}, "selector": {"matchLabels": {"app": "web"}}}
VM = {"name": "web", "account_name": "demo", "rg_name": "demo"}
READ = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}


class Report(dict):
    """Findings by the name of their check."""

    def having(self, status):
        return {name for name, finding in self.items() if finding["status"] == status}


@pytest.fixture
def doctor(sandbox, capsys, write_pipeline):
    def run(pipeline=None, *options, prefect=sandbox.env["PREFECT_API_URL"]):
        file = [str(write_pipeline(pipeline))] if pipeline else []
        with temporary_settings({PREFECT_API_URL: prefect}):
            status = main(["doctor", *file, "--json", *options])
        printed = json.loads(capsys.readouterr().out)
        report = Report((finding["check"], finding) for finding in printed["checks"])
        assert (status, printed["ok"]) == ((1, False) if report.having("failed") else (0, True))
        assert all(report[name]["remedy"] for name in report.having("failed") | report.having("warning"))
        return report

    return run


def in_namespace(kube, kubeconfig=None, **steps):
    connections = {"kubernetes": {"kubeconfig": str(kubeconfig)}} if kubeconfig else {}
    return {"connections": connections, "defaults": {"namespace": kube.namespace}, "steps": steps}


def test_a_sound_setup_passes_and_nothing_is_written(kube, doctor):
    template = {
        "metadata": {"name": "data"},
        "spec": {"source": {"blank": {}}, "storage": {"storageClassName": "fixed"}},
    }
    pipeline = in_namespace(
        kube,
        disk={"kubevirt_dv": {**DISK, "storage_class_name": "${{ vars.class }}"}},
        web={"kubevirt_rs": SET},
        db={"kubevirt_vm": {"name": "db", "memory": "64Mi", "state": "started", "data_volume_templates": [template]}},
        cloud={"decort_kvmvm": VM},
    )
    report = doctor({**pipeline, "vars": {"class": "standard"}}, "--var", "class=local")

    assert report.having("ok") == report.keys()
    assert {"prefect", "kubernetes: KubeVirt", "kubernetes: CDI", "decort: account demo"} <= report.keys()
    assert "WaitForFirstConsumer" in report["kubernetes: storage class local"]["detail"]
    assert "cannot grow" in report["kubernetes: storage class fixed"]["detail"]
    assert "kubevirt.io/start" in report[f"kubernetes: can apply in {kube.namespace}"]["detail"]
    assert [write for write in kube.writes() if write.resource != "selfsubjectaccessreviews"] == []


def test_a_reader_can_plan_and_is_told_what_applying_takes(kube, doctor):
    report = doctor(in_namespace(kube, kube.service_account_kubeconfig([READ]), disk={"kubevirt_dv": DISK}))

    apply = f"kubernetes: can apply in {kube.namespace}"
    assert report.having("failed") == {apply}
    assert report[apply]["detail"] == "may not create, patch datavolumes.cdi.kubevirt.io"
    assert f"kubernetes: can plan in {kube.namespace}" in report.having("ok")
    assert f"kubernetes: can destroy in {kube.namespace}" in report.having("warning")
    assert "kubernetes: storage classes" in report.having("skipped")


def test_a_login_that_could_not_name_a_missing_secret_or_certificate_map_is_warned(kube, doctor):
    source = {"http": {"url": "https://images.example/disk.img", "certConfigMap": "ca"}}
    steps = {
        "disk": {"kubevirt_dv": {**DISK, "cdi_source": source}},
        "web": {"kubevirt_rs": {**SET, "cloud_init_nocloud": {"secretRef": {"name": "boot"}}}},
    }
    report = doctor(in_namespace(kube, kube.service_account_kubeconfig([{**READ, "resources": ["events"]}]), **steps))

    finding = report[f"kubernetes: can explain faults in {kube.namespace}"]
    assert finding["status"] == "warning"
    assert "configmaps" in finding["detail"] and "secrets" in finding["detail"]


async def test_the_permissions_that_it_asks_for_are_enough_to_apply(kube):
    steps = {
        "disk": {"kubevirt_dv": DISK},
        "claim": {"kubevirt_pvc": {**DISK, "name": "claim"}},
        "web": {"kubevirt_rs": SET},
        "db": {"kubevirt_vm": {"name": "db", "memory": "64Mi", "run_strategy": "Manual", "state": "started"}},
    }
    needs = Needs()
    for step in load_pipeline(in_namespace(kube, **steps)).steps.values():
        step.kind.add_needs(step.bind({}, {}).spec, needs)
    rules = [
        {
            "apiGroups": [each.group],
            "resources": [f"{each.resource}/{each.subresource}".strip("/")],
            "verbs": [each.verb],
        }
        for purpose in ("plan", "apply")
        for each, *_ in needs.permissions[purpose, kube.namespace]
    ]
    async with Run(load_pipeline(in_namespace(kube, kube.service_account_kubeconfig(rules), **steps))) as run:
        assert [step.error for step in (await run.apply()).steps.values()] == [None] * 4


def test_scaling_takes_either_the_scale_subresource_or_the_object(kube, doctor):
    patch = {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["patch"]}
    steps = {kind: {"k8s_scale": {"kind": kind, "name": "a", "replicas": 1}} for kind in ("Deployment", "StatefulSet")}
    report = doctor(in_namespace(kube, kube.service_account_kubeconfig([READ, patch]), **steps))
    assert report[f"kubernetes: can apply in {kube.namespace}"]["detail"] == "may not patch statefulsets.apps/scale"


def test_every_mistake_is_reported_at_once(kube, doctor):
    report = doctor(
        in_namespace(
            kube,
            disk={"kubevirt_dv": {**DISK, "namespace": "nowhere", "storage_class_name": "standart"}},
            scale={"k8s_scale": {"kind": "Deploymnet", "name": "a", "replicas": 1}},
            cloud={"decort_kvmvm": {**VM, "account_name": "dmo", "annotation": "${{ secrets.unset }}"}},
        )
    )
    assert report.having("failed") == {
        "kubernetes: namespace nowhere",
        "kubernetes: storage class standart",
        "kubernetes: kinds to scale",
        "decort: account dmo",
        "secret unset",
    }
    assert "did you mean standard" in report["kubernetes: storage class standart"]["detail"]


def test_a_missing_add_on_fails_only_a_file_that_needs_it(kube, proxy, doctor):
    proxy.inject(Reply.kubernetes(404), "GET", r"^/apis/(cdi|subresources)\.kubevirt\.io/\w+$", times=None)
    report = doctor(in_namespace(kube, proxy.kubeconfig, disk={"kubevirt_dv": DISK}))
    assert (report.having("failed"), report.having("warning")) == ({"kubernetes: CDI"}, {"kubernetes: KubeVirt"})
    assert "its CRDs are there" in report["kubernetes: KubeVirt"]["detail"]


def test_no_default_class_fails_only_a_file_that_relies_on_it():
    classes = {"fast": {"metadata": {"name": "fast"}}}
    assert [finding.status for finding in storage_findings(classes, {None})] == ["failed"]
    assert [finding.status for finding in storage_findings(classes, {"fast"})] == ["warning", "ok"]


def test_refused_logins_are_told_apart_and_keep_their_secrets(kube, doctor, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig(token="not-the-token")))
    monkeypatch.setenv("DECORT_APP_SECRET", "not-the-secret")
    report = doctor()
    assert (report.having("failed"), report.having("ok")) == ({"kubernetes: login", "decort: login"}, {"prefect"})
    assert "not-the-" not in str(report)


def test_a_server_that_never_answers_fails_at_the_limit(proxy, doctor, monkeypatch):
    proxy.inject(Hang(), times=None)
    monkeypatch.setenv("KUBECONFIG", str(proxy.kubeconfig))
    assert doctor(None, "--timeout", "0.5")["kubernetes: login"]["detail"] == "no answer in 0.5 s"


def test_a_prefect_server_that_refuses_the_login_is_a_failure(sandbox, doctor):
    with Proxy(sandbox.env["PREFECT_API_URL"].removesuffix("/api")) as proxy:
        proxy.inject(Reply(401, "{}"), "POST", times=None)
        report = doctor(prefect=f"{proxy.url}/api")
    assert report.having("failed") == {"prefect"}
    assert "PREFECT_API_KEY" in report["prefect"]["remedy"]


def test_a_missing_block_is_a_failure(doctor):
    report = doctor({"connections": {"decort": {"block": "nowhere"}}, "steps": {"cloud": {"decort_kvmvm": VM}}})
    assert (report.having("failed"), report.having("skipped")) == ({"decort: login"}, {"kubernetes"})


def test_a_bad_file_is_a_failure_and_the_environment_is_checked_instead(doctor):
    report = doctor({"steps": {"disk": {"kubevirt_dvv": {}}}})
    assert report.having("failed") == {"file"}
    assert {"kubernetes: login", "decort: login"} <= report.having("ok")


@pytest.mark.parametrize(("version", "told"), [("3.8.6", "3.8.6 or earlier"), ("3.8.8", "3.8.7 or"), ("4.6", "4.x")])
def test_the_decort_version_is_told_by_reading_alone(doctor, monkeypatch, version, told):
    with Simulator(version) as sim:
        for name, value in {**sim.env, "KUBECONFIG": "/dev/null"}.items():
            monkeypatch.setenv(name, value)
        assert doctor()["decort: version"]["detail"].startswith(told)
        assert sim.writes == []


def test_what_is_not_configured_fails_only_a_file_that_needs_it(cli, write_pipeline, sandbox, tmp_path):
    bare = {**dict.fromkeys(sandbox.env), "HOME": tmp_path, "PREFECT_HOME": tmp_path}
    idle = cli("doctor", env=bare)
    assert (idle.returncode, idle.stdout.splitlines()[-1]) == (0, "3 skipped")

    needed = cli("doctor", write_pipeline({"steps": {"cloud": {"decort_kvmvm": VM}}}), env=bare)
    assert needed.returncode == 1
    assert "DECORT_CONTROLLER_URL" in needed.stdout
    assert "to do: " in needed.stdout
    assert not (tmp_path / "prefect.db").exists()
