"""What a run's parameters may not do. Loading touches no network, so the addresses here are never dialled."""

import json

import pytest
from support.safety import disk, machine, pipeline_of

from vmflow.errors import InvalidInput
from vmflow.flows import kubevirt_dv, run_pipeline
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.trust import Sender

ELSEWHERE = "https://elsewhere.invalid"
STORED, REDIRECTS = "Prefect stores in clear", "decides where credentials go"


def connected(platform, connection, **sections):
    step = disk("data", namespace="vms") if platform == "kubernetes" else {"decort_kvmvm": machine("web")}
    return {**sections, "connections": {platform: connection}, "steps": {"it": step}}


@pytest.mark.parametrize("form", [dict, json.dumps], ids=["mapping", "text"])
@pytest.mark.parametrize(
    ("platform", "option", "value", "reason"),
    [
        ("kubernetes", "api_key", "MARKER", STORED),
        ("kubernetes", "Password", "MARKER", STORED),
        ("kubernetes", "kubeconfig", {"users": [{"user": {"exec": {"command": "MARKER"}}}]}, STORED),
        ("kubernetes", "kubeconfig", "users:\n- user: {token: MARKER}", STORED),
        ("kubernetes", "proxy", "http://me:MARKER@proxy.invalid", STORED),
        ("kubernetes", "api_key", "${{ secrets.TOKEN }}", REDIRECTS),
        ("kubernetes", "host", ELSEWHERE, REDIRECTS),
        ("kubernetes", "proxy", ELSEWHERE, REDIRECTS),
        ("kubernetes", "no_proxy", "*", REDIRECTS),
        ("kubernetes", "validate_certs", False, REDIRECTS),
        ("kubernetes", "verify_ssl", "no", REDIRECTS),
        ("kubernetes", "ssl_ca_cert", "ca.pem", REDIRECTS),
        ("kubernetes", "client_cert", "admin.pem", REDIRECTS),
        ("kubernetes", "impersonate_user", "admin", REDIRECTS),
        ("kubernetes", "impersonate_groups", ["system:masters"], REDIRECTS),
        ("decort", "jwt", "MARKER", STORED),
        ("decort", "app_secret", "MARKER", STORED),
        ("decort", "controller_url", ELSEWHERE, REDIRECTS),
        ("decort", "oauth2_url", ELSEWHERE, REDIRECTS),
        ("decort", "verify_ssl", False, REDIRECTS),
        ("decort", "ca_cert", "ca.pem", REDIRECTS),
    ],
)
def test_an_inline_pipeline_may_neither_hold_a_credential_nor_aim_one(platform, option, value, reason, form):
    document = form(connected(platform, {option: value}))
    load_pipeline(document)
    for sender in (Sender.CALLER, Sender.ANYONE):
        with pytest.raises(InvalidInput, match=f"connections.{platform}.{option}: .*{reason}") as raised:
            load_pipeline(document, sender=sender)
        assert "MARKER" not in str(raised.value)


def test_a_credential_is_refused_also_in_a_connection_that_no_step_uses():
    document = connected("kubernetes", {})
    document["connections"]["decort"] = {"jwt": "MARKER"}
    with pytest.raises(InvalidInput, match=STORED):
        load_pipeline(document, sender=Sender.ANYONE)


@pytest.mark.parametrize("connection", [{"block": "lab"}, {"context": "lab", "validate_certs": True}, {"host": None}])
def test_an_inline_pipeline_may_choose_among_what_the_operator_has_set_up(connection):
    assert load_pipeline(connected("kubernetes", connection), sender=Sender.ANYONE).steps


def test_a_kubeconfig_may_be_named_by_code_in_the_process_but_not_through_the_server():
    document = connected("kubernetes", {"kubeconfig": "lab.yaml"})
    load_pipeline(document, sender=Sender.CALLER)
    with pytest.raises(InvalidInput, match=REDIRECTS):
        load_pipeline(document, sender=Sender.ANYONE)


def test_a_context_may_not_be_chosen_for_a_token_that_has_no_address_of_its_own(monkeypatch):
    monkeypatch.setenv("K8S_AUTH_API_KEY", "token")
    with pytest.raises(InvalidInput, match=REDIRECTS):
        load_pipeline(connected("kubernetes", {"context": "other"}), sender=Sender.ANYONE)


TOKEN = {"api_key": "${{ secrets.TOKEN }}"}


@pytest.mark.parametrize(
    ("connection", "given"),
    [
        ({"host": "${{ vars.x }}", **TOKEN}, ELSEWHERE),
        ({"host": "${{ vars.derived }}", **TOKEN}, "elsewhere.invalid"),
        ({"host": "${{ vars.x }}", **TOKEN}, None),
        ({"context": "${{ vars.x }}", **TOKEN}, "other"),
        ({"${{ vars.x }}": ELSEWHERE}, "proxy"),
        ({"validate_certs": "${{ vars.x }}"}, False),
        ("${{ vars.x }}", {"host": ELSEWHERE}),
    ],
)
def test_only_the_operators_variables_may_aim_a_files_credentials(write_pipeline, connection, given):
    variables = {"derived": "https://${{ vars.x }}"} if "derived" in str(connection) else {}
    file = write_pipeline(connected("kubernetes", connection, vars=variables))
    load_pipeline(file, {"x": given})
    with pytest.raises(InvalidInput, match=REDIRECTS):
        load_pipeline(file, {"x": given}, Sender.CALLER)


def test_a_file_keeps_its_own_connection_and_its_other_variables(write_pipeline):
    document = connected("kubernetes", {"host": "${{ vars.host }}", **TOKEN}, vars={"host": ELSEWHERE})
    document["steps"]["it"] = disk("${{ vars.name }}", namespace="vms")
    assert load_pipeline(write_pipeline(document), {"name": "mine"}, Sender.ANYONE).steps["it"].ref.name == "mine"


@pytest.mark.parametrize(
    ("host", "loop", "given"),
    [("{{ x }}", {}, ELSEWHERE), ("{{ item }}", {"loop": "{{ x }}"}, [ELSEWHERE])],
    ids=["directly", "by a loop"],
)
def test_variables_may_not_aim_a_playbooks_credentials(write_pipeline, host, loop, given):
    options = {"name": "{{ name }}", "namespace": "vms", "size": "1Gi", "host": host, "api_key": "token"}
    own = ["https://lab.invalid"] if loop else "https://lab.invalid"
    play = {"hosts": "localhost", "vars": {"x": own, "name": "a"}, "tasks": [{"kubevirt_pvc": options, **loop}]}
    file = write_pipeline([play])
    load_pipeline(file, {"x": given})
    load_pipeline(file, {"name": "b"}, Sender.ANYONE)
    with pytest.raises(InvalidInput, match=REDIRECTS):
        load_pipeline(file, {"x": given}, Sender.ANYONE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tokens.yaml", "MARKER: MARKER"),
        ("tokens.json", '[{"MARKER": "MARKER"}]'),
        ("tokens.yml", "MARKER: 1\nMARKER: 2"),
        ("tokens.yaml", "MARKER: [MARKER"),
        ("token", "steps: {MARKER: MARKER}"),
    ],
)
def test_naming_a_file_that_is_no_pipeline_shows_nothing_of_it(write_pipeline, name, content):
    with pytest.raises(InvalidInput) as raised:
        load_pipeline(write_pipeline(content, name), sender=Sender.ANYONE)
    assert "MARKER" not in str(raised.value)


def upload(**options):
    return {"steps": {"it": disk("golden", namespace="vms", cdi_source={"upload": options})}}


def bound(source, variables=None, sender=Sender.ANYONE):
    (step,) = load_pipeline(source, variables, sender).steps.values()
    return step.bind({}, {}).spec


def test_a_stranger_may_upload_only_from_the_upload_directory(tmp_path, monkeypatch):
    images = tmp_path / "images"
    images.mkdir()
    (images / "link.img").symlink_to(tmp_path / "private")
    inside = upload(path=str(images / "a.img"))
    assert bound(inside, sender=Sender.CALLER)
    with pytest.raises(InvalidInput, match="VMFLOW_UPLOAD_DIRECTORY"):
        bound(inside)

    monkeypatch.setenv("VMFLOW_UPLOAD_DIRECTORY", str(images))
    assert bound(inside)
    for outside in ("../private", "link.img"):
        with pytest.raises(InvalidInput, match="VMFLOW_UPLOAD_DIRECTORY"):
            bound(upload(path=str(images / outside)))
    for option, value in {"proxy_url": ELSEWHERE, "ca_cert": "ca.pem", "validate_certs": False}.items():
        with pytest.raises(InvalidInput, match=f"{option}: a run's parameters may not choose the upload proxy"):
            bound(upload(path=str(images / "a.img"), **{option: value}))


@pytest.mark.parametrize("step", [{}, {"for_each": ["${{ vars.image }}"]}], ids=["directly", "as an item"])
def test_a_file_uploads_what_it_likes_unless_a_variable_chooses(write_pipeline, step):
    document = upload(path="${{ item.path }}" if step else "${{ vars.image.path }}", proxy_url=ELSEWHERE)
    document["steps"]["it"] |= step
    document["steps"]["it"]["kubevirt_dv"]["size"] = "${{ vars.size }}"
    file = write_pipeline({"vars": {"image": {"path": "a.img"}, "size": "1Gi"}, **document})
    assert bound(file, {"size": "2Gi"})
    with pytest.raises(InvalidInput, match="VMFLOW_UPLOAD_DIRECTORY"):
        bound(file, {"image": {"path": "private"}})


async def test_the_flows_hold_their_parameters_to_these_rules(server, kube, proxy, write_pipeline):
    spec = disk("data", namespace=kube.namespace)["kubevirt_dv"]
    through_proxy = {"context": "lab", "host": proxy.url}
    pipeline = pipeline_of(kube.namespace, data=disk("data"))
    file = write_pipeline({**pipeline, "connections": {"kubernetes": {"context": "lab", "host": "${{ vars.host }}"}}})

    with pytest.raises(InvalidInput, match=REDIRECTS):
        await server.run_deployed(kubevirt_dv, spec=spec, connection=through_proxy)
    with pytest.raises(InvalidInput, match=REDIRECTS):
        await server.run_deployed(run_pipeline, pipeline=str(file), vars={"host": proxy.url})
    with pytest.raises(InvalidInput, match=REDIRECTS):
        await run_pipeline({**pipeline, "connections": {"kubernetes": through_proxy}})
    assert proxy.requests == []

    await kubevirt_dv(spec, through_proxy, dry_run=True)
    assert proxy.requests
