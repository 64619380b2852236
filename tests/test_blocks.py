"""What comes out of the blocks of a real Prefect server."""

import json
import uuid

import pytest
from prefect.blocks.system import Secret

from vmflow.blocks import KubernetesCredentials, load_connection, load_secret
from vmflow.core.errors import InvalidInput
from vmflow.engine.run import Run
from vmflow.engine.sessions import Sessions
from vmflow.flowrun.vault import PrefectVault
from vmflow.pipeline.load import load_pipeline

CREDENTIALS, CLUSTER_CONFIG = "kubernetes-credentials", "kubernetes-cluster-config"
TEXTS = ["1234e567", "3.10", "-0", "NaN", "true", "null", '"quoted"', '{"b":1,  "a": "é"}\n', "[1,2]", " 7 ", ""]


@pytest.fixture
def name(sandbox):
    return f"block-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def save(api, name):
    """Saves a block as the UI does: with the server's own schema for the type, and no class."""

    def post(slug, name=name, **data):
        of_type = api.call("GET", f"/block_types/slug/{slug}")["id"]
        schema, *_ = api.call("POST", "/block_schemas/filter", block_schemas={"block_type_id": {"any_": [of_type]}})
        document = {"name": name, "data": data, "block_type_id": of_type, "block_schema_id": schema["id"]}
        return api.call("POST", "/block_documents/", **document)["id"]

    return post


@pytest.mark.parametrize("text", TEXTS)
async def test_a_secret_saved_from_python_keeps_its_text(name, text):
    await Secret(value=text).asave(name)
    assert await load_secret(name.upper().replace("-", "_")) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [*zip(TEXTS, TEXTS, strict=True), (True, "true"), (97531, "97531"), ({"pin": "3.10"}, '{"pin": "3.10"}')],
)
async def test_a_secret_saved_in_the_form_keeps_its_text(save, name, value, text):
    save("secret", value=value)
    assert await load_secret(name) == text


@pytest.mark.parametrize("from_python", [True, False])
@pytest.mark.parametrize("value", [97531.5, 97531 * 10**20, None], ids=str)
async def test_a_secret_that_was_parsed_before_it_was_stored_is_refused(save, name, value, from_python):
    """The JSON tab of the newer UI parses in the browser, which sends 1234e567 as null."""
    if from_python:
        await Secret(value=value).asave(name)
    else:
        save("secret", value=value)

    with pytest.raises(InvalidInput, match=f"block {name} holds a parsed number.*save it again as text") as caught:
        await load_secret(name)
    assert "97531" not in str(caught.value).replace(name, "")


async def test_a_secret_that_was_never_saved_is_none(name):
    assert await load_secret(name) is None


def holding(block_id):
    return {"cluster_config": {"$ref": {"block_document_id": block_id}}}


def cluster_config(context):
    return {"config": {"clusters": []}, "context_name": context}


@pytest.mark.parametrize("slugs", [[CLUSTER_CONFIG], [CREDENTIALS], [CREDENTIALS, CLUSTER_CONFIG]], ids=str)
async def test_a_block_of_prefect_kubernetes_leads_to_its_context(save, name, kube, slugs, monkeypatch):
    config = json.loads(kube.kubeconfig().read_text()) | {"current-context": "another"}
    inner = save(CLUSTER_CONFIG, name if CLUSTER_CONFIG in slugs else f"{name}-in", config=config, context_name="lab")
    if CREDENTIALS in slugs:
        save(CREDENTIALS, **holding(inner))
    monkeypatch.setenv("KUBECONFIG", "/no/such/file")
    claim = {"name": "disk", "namespace": kube.namespace, "size": "1Gi", "wait": False}
    document = {"connections": {"kubernetes": {"block": name}}, "steps": {"a": {"kubevirt_pvc": claim}}}

    async with Sessions(PrefectVault()) as sessions, Run(load_pipeline(document), sessions=sessions) as run:
        assert (await run.apply()).ok

    assert kube.names("persistentvolumeclaims") == ["disk"]


async def test_of_namesakes_our_own_block_wins_and_the_others_must_be_told_apart(save, name):
    save(CLUSTER_CONFIG, **cluster_config("bare"))
    save(CREDENTIALS, **holding(save(CLUSTER_CONFIG, f"{name}-in", **cluster_config("held"))))
    with pytest.raises(InvalidInput, match=f"they differ; name {CREDENTIALS}/{name} or {CLUSTER_CONFIG}/{name}"):
        await load_connection("kubernetes", name)

    await KubernetesCredentials(kubeconfig="{}", context="ours").asave(name)

    for prefix, context in {"": "ours", f"{CREDENTIALS}/": "held", f"{CLUSTER_CONFIG}/": "bare"}.items():
        assert (await load_connection("kubernetes", prefix + name)).context == context


@pytest.mark.parametrize(
    ("slug", "data"),
    [(CREDENTIALS, {}), (CREDENTIALS, {"cluster_config": None}), (CLUSTER_CONFIG, {"context_name": "lab"})],
    ids=["from the form", "from Python", "YAML, which the newer form drops"],
)
async def test_a_block_with_no_kubeconfig_does_not_fall_back_on_the_workers_login(save, name, slug, data):
    save(slug, **data)
    with pytest.raises(InvalidInput, match=f"{slug}/{name} holds no kubeconfig.*name no block"):
        await load_connection("kubernetes", name)


@pytest.mark.parametrize(
    ("platform", "prefix"), [("decort", ""), ("kubernetes", f"{CREDENTIALS}/"), ("kubernetes", "secret/")]
)
async def test_a_block_of_another_type_than_was_asked_for_is_not_found(save, name, platform, prefix):
    save(CLUSTER_CONFIG, **cluster_config("lab"))
    with pytest.raises(InvalidInput, match=f"there is no .* block named {prefix}{name}"):
        await load_connection(platform, prefix + name)
