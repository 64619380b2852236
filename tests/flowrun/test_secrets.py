"""Marker secrets go in by every door, and must come out nowhere."""

import base64
import json
import threading
import uuid

import pytest
from prefect.blocks.system import Secret
from ruamel.yaml import YAML
from support.clock import past_fail_after
from support.runs import container_disk, web_set
from support.safety import disk, machine, pipeline_of, unique
from support.waiting import eventually

from vmflow.blocks import DecortCredentials, KubernetesCredentials
from vmflow.cli import main
from vmflow.errors import InvalidInput, RunFailed
from vmflow.flows import kubevirt_vm, run_pipeline
from vmflow.sandbox.faults import Reply
from vmflow.sandbox.proxy import Proxy

MARKER = f"marker{uuid.uuid4().hex[:8]}"
DEBUG = {
    "PREFECT_LOGGING_LEVEL": "DEBUG",
    "PREFECT_LOGGING_ROOT_LEVEL": "DEBUG",
}


def refuse_and_repeat(proxy, paths, *, spare):
    """From now on, a server that refuses these requests, and quotes their URL, login and body as it does."""

    class Echo(Reply):
        def repeats(self, request):
            """Each answers one request: a shared one would quote whichever of two arrived last."""
            said = f"bad {request.target} from {request.headers.get('authorization')}: {request.body.decode()}"
            with claiming:
                if spare in said or self.body:
                    return False
                object.__setattr__(self, "body", json.dumps({"message": said}))
                return True

    claiming = threading.Lock()
    for pattern in paths * 5:
        echo = Echo(400, headers={"Content-Type": "application/json"})
        proxy.inject(echo, "POST", pattern, when=echo.repeats)


def cloud_init(name, padding=0):
    lines = [f"  - echo {MARKER}-{name}-{number}" for number in range(padding)]
    return "\n".join(
        ["#cloud-config", f"password: {MARKER}-{name}", "runcmd:", f"  - echo '\"<{MARKER}>\"'", *lines, ""]
    )


def everything_about(server, run_id):
    """All that the server holds of a run, once the last of it has arrived."""
    logs = server.whole_log(run_id)
    of_run = {"flow_runs": {"id": {"any_": [run_id]}}}

    def events():
        found = []
        for place in ("resource", "related"):
            query = {"filter": {place: {"id": [f"prefect.flow-run.{run_id}"]}}}
            page = server.call("POST", "/events/filter", query)
            found += page["events"]
            while page["next_page"]:
                page = server.call("GET", page["next_page"])
                found += page["events"]
        names = {event["event"] for event in found}
        return names & {"prefect.flow-run.Completed", "prefect.flow-run.Failed"} and found

    def task_runs():
        found = server.call("POST", "/task_runs/filter", of_run)
        return all(task["state_type"] in ("COMPLETED", "FAILED") for task in found) and found

    tasks = eventually(task_runs, "the task runs")
    return {
        "run and parameters": server.run(run_id),
        "logs": logs,
        "states": server.call("GET", f"/flow_run_states/?flow_run_id={run_id}"),
        "task runs": tasks,
        "task states": [server.call("GET", f"/task_run_states/?task_run_id={task['id']}") for task in tasks],
        "artifacts": server.call("POST", "/artifacts/filter", of_run),
        "events": eventually(events, "the run's last event"),
    }


def leaks(places, secrets):
    texts = {place: json.dumps(content) for place, content in places.items()}
    return [
        (place, text[max(at - 150, 0) : at + 50])
        for place, text in texts.items()
        for secret in secrets
        if (at := text.find(secret)) >= 0
    ]


def in_base64(text):
    """The three ways in which the text can show within something that is encoded."""
    return [base64.b64encode(b"x" * shift + text.encode()).decode()[4:-4] for shift in range(3)]


def test_no_marker_comes_out_of_a_run_that_succeeds_or_fails_at_debug_level(
    server, new_kube, proxy, kube, sim, images, worker, receiver, write_pipeline
):
    token = YAML(typ="safe").load(kube.kubeconfig())["users"][0]["user"]["token"]
    block, secret_block = unique("lab"), unique("cloud-init")
    with Proxy(sim.url) as cloud:
        login = {"app_id": sim.env["DECORT_APP_ID"], "app_secret": sim.env["DECORT_APP_SECRET"]}
        DecortCredentials(controller_url=cloud.url, oauth2_url=sim.env["DECORT_OAUTH2_URL"], **login).save(block)
        KubernetesCredentials(host=proxy.url, api_key=token).save(block)
        Secret(value=cloud_init("block")).save(secret_block)

        def pipeline(namespace, name):
            def imported(url):
                return {"cdi_source": {"http": {"url": url}}}

            def guests(title, user_data):
                options = {"disks": container_disk("example/web"), "cloud_init_nocloud": {"userData": user_data}}
                labels = {"labels": {"app": title}, "selector": {"matchLabels": {"app": title}}}
                return {"kubevirt_rs": web_set(namespace, name=title, **labels, **options)}

            document = pipeline_of(
                namespace,
                signed=disk("signed", **imported(images.url(f"a.img?X-Amz-Signature={MARKER}-url&b=1"))),
                referred={"kubevirt_pvc": {"name": "referred", "size": "1Gi", **imported("${{ secrets.IMAGE }}")}},
                small=guests("small", f"${{{{ secrets.{secret_block} }}}}"),
                large=guests("large", cloud_init("large", padding=100)),
                cut_short=guests("cut", f"#cloud-config\nbootcmd: [{MARKER * 120}]"),
                vm={"decort_kvmvm": machine(name, user_data=cloud_init("decort"))},
                other={"connection": "ambient", "decort_kvmvm": {"id": sim.state.add_compute(unique("old")).id}},
            )
            connections = {"kubernetes": {"block": block}, "decort": {"block": block}, "ambient": {}}
            return {**document, "connections": connections}

        good, bad = pipeline(new_kube().namespace, "spared"), pipeline(kube.namespace, "refused")
        bad["steps"]["missing"] = disk("spared", cdi_source={"http": {"url": images.url(f"missing?sig={MARKER}")}})
        in_bad = ("datavolumes", "persistentvolumeclaims", "secrets", "virtualmachineinstancereplicasets")
        refuse_and_repeat(proxy, [f"/{kube.namespace}/{plural}$" for plural in in_bad], spare="spared")
        refuse_and_repeat(cloud, ["kvmx86/create"], spare="spared")

        working = worker({**DEBUG, "VMFLOW_SECRET_IMAGE": images.url(f"b.img?token={MARKER}-environment")})
        runs = [
            server.start(working.deployment, pipeline=str(write_pipeline(each)), workflow_callback=receiver.url)
            for each in (good, bad)
        ]
        assert [server.ended(run_id)["state_type"] for run_id in runs] == ["COMPLETED", "FAILED"]

    places = {f"{place} of {run_id}": it for run_id in runs for place, it in everything_about(server, run_id).items()}
    places |= {"callbacks": receiver.events, "the worker's output": working.output.read_text()}
    bearers = {request.headers["authorization"].split()[-1] for request in cloud.requests}
    guest_password = sim.state.compute("spared").password
    assert leaks(places, [MARKER, *in_base64(MARKER), token, login["app_secret"], guest_password, *bearers]) == []

    # The markers did go out, the servers did repeat them, the log was on, and names and addresses are left intact.
    assert all(MARKER.encode() in b"".join(request.body for request in each.requests) for each in (proxy, cloud))
    failed = server.result(runs[1])["steps"]
    assert all("bad /" in failed[key]["error"] for key in ("signed", "referred", "small", "large", "vm"))
    assert images.url("a.img") in failed["signed"]["error"]
    assert f"POST /api/v1/namespaces/{kube.namespace}/persistentvolumeclaims" in places["the worker's output"]
    assert f"HTTP Request: POST {cloud.url}" in places["the worker's output"]
    assert "httpcore.http11" in places["the worker's output"]


@pytest.mark.parametrize(
    "options",
    [
        f"{{name: a, namespace: vms, cloud_init_nocloud: {{userData: [{MARKER}]}}}}",
        f"{{name: a, namespace: vms, cloud_init_nocloud: {{userData: *{MARKER}}}}}",
        f"{{name: a, namespace: vms, cloud_init_nocloud: {{userData: '{MARKER}}}}}",
        "{name: '${{ secrets.NAME }}', namespace: vms}",
    ],
    ids=["a wrong type", "an alias", "bad YAML", "a secret that does not validate"],
)
async def test_input_that_is_refused_is_not_repeated(server, write_pipeline, receiver, monkeypatch, options):
    monkeypatch.setenv("VMFLOW_SECRET_NAME", f"Not A Name {MARKER}")
    file = write_pipeline(f"steps:\n  it:\n    kubevirt_rs: {options}\n")
    with pytest.raises((InvalidInput, RunFailed)):
        await run_pipeline(str(file), workflow_callback=receiver.url)
    assert receiver.last()["outcome"] == "refused"
    run_id = receiver.last()["flow_run_id"]
    places = {"run": server.run(run_id), "logs": server.whole_log(run_id), "callbacks": receiver.events}
    assert leaks(places, [MARKER]) == []


def test_the_command_line_keeps_the_values_of_its_variables_from_the_server(
    server, kube, write_pipeline, receiver, images
):
    step = disk("a", wait=False, cdi_source={"http": {"url": "${{ vars.url }}"}})
    file = write_pipeline(pipeline_of(kube.namespace, a=step))
    url = images.url(f"a.img?sig={MARKER}")
    assert main(["apply", str(file), "--var", f"url={url}", "--workflow-callback", receiver.url]) == 0
    assert kube.get("datavolumes", "a")["spec"]["source"]["http"]["url"] == url
    assert server.run(receiver.last()["flow_run_id"])["parameters"]["vars"] == {"url": "(hidden)"}


async def test_credentials_do_not_stay_among_a_run_s_parameters(server, kube, receiver):
    spec = {"name": "web", "namespace": kube.namespace, "memory": "64Mi", "cloud_init_nocloud": cloud_init("form")}
    url = receiver.url.replace("//", f"//ci:{MARKER}@") + f"?token={MARKER}"
    await kubevirt_vm(spec, dry_run=True, workflow_callback=url)
    parameters = server.run(receiver.last()["flow_run_id"])["parameters"]
    assert (parameters["spec"]["name"], leaks(parameters, [MARKER])) == ("web", [])


async def test_a_server_s_text_reaches_the_log_as_one_line_of_text(server, kube, receiver):
    kube.tune(importer_error="SAID \x1b[2J\x1b]0;title\x07\nFORGED LINE")
    step = disk("a", cdi_source={"http": {"url": "https://images.example/a.img"}})
    with past_fail_after("SAID"), pytest.raises(RunFailed):
        await run_pipeline(pipeline_of(kube.namespace, a=step), workflow_callback=receiver.url)
    log = "\n".join(server.whole_log(receiver.last()["flow_run_id"]))
    assert ("SAID" in log, "\x1b" in log, "\nFORGED" in log) == (True, False, False)
