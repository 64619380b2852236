"""`k8s` steps on the API server."""

import base64
import uuid

import pytest
from support.clock import past_fail_after
from support.objects import actions, config_map, definition, deployment, k8s, manifest, secret, vm
from support.runs import apply_document, plan_document, watched
from support.safety import disk, pipeline_of

from vmflow import flows


@pytest.fixture
def crd(kube):
    """Installs a CRD for this test, and gives the path of its objects."""
    made = []

    def define(*arguments, **options):
        made.append(definition(*arguments, **options))
        return made[-1]

    yield define
    for each, _ in made:
        kube.http.delete(kube.path("customresourcedefinitions", each["metadata"]["name"]))


async def converge(kube, document, **flags):
    result = await apply_document(document, **flags)
    assert result.ok, result.to_json()
    kube.forget_requests()
    assert not (await apply_document(document)).changed
    assert kube.writes() == []
    return result


async def test_string_data_reruns_quietly_and_a_change_names_its_key_and_no_value(kube):
    first = await converge(kube, pipeline_of(kube.namespace, it=k8s(secret("s", user="first-user", word="first-word"))))
    second = await converge(kube, pipeline_of(kube.namespace, it=k8s(secret("s", user=None, word="second-word"))))

    assert kube.get("secrets", "s")["data"] == {"word": base64.b64encode(b"second-word").decode()}
    assert [(each.field, each.before, each.after) for each in second.steps["it"].changes] == [
        ("data.word", "(hidden)", "(hidden)"),
        ("data.user", "(hidden)", None),
    ]
    shown = f"{first!r} {second!r} {first.to_json()} {second.to_json()}"
    assert not [text for text in ("-word", "-user", "Zmlyc3Qt", "c2Vjb25k") if text in shown]


async def test_a_change_of_cloud_init_names_its_sections(kube):
    def with_packages(packages):
        text = f"#cloud-config\nhostname: a\npackages: [{packages}]\n"
        return pipeline_of(kube.namespace, it=vm("a", run_strategy="Halted", cloud_init_nocloud={"userData": text}))

    await apply_document(with_packages("nginx"))
    plan = await plan_document(with_packages("apache"))

    (change,) = plan.steps["it"].model_dump()["changes"]
    assert (change["from"], change["to"], change["parts"]) == ("(hidden)", "(hidden)", ("packages",))
    assert "apache" not in plan.to_json()


async def test_kubevirt_s_rules_stay_out_of_other_kinds(kube, crd):
    definition, version = crd("VirtualMachine")

    def document(size, **volume):
        spec = {"resources": {"requests": {"memory": size}}, "volumes": [{"name": "a", **volume}], "replicas": "many"}
        thing = manifest("VirtualMachine", "a", version, spec=spec | {"tags": []})
        return pipeline_of(
            kube.namespace, thing=k8s(thing), map=k8s(config_map("m", userData=size)), crd=k8s(definition)
        )

    assert set(actions(await plan_document(document("1Gi", one=1))).values()) == {"create"}
    await converge(kube, document("1Gi", one=1))
    result = await converge(kube, document("1024Mi", two=2))

    assert result.steps["map"].changes[0].after == "1024Mi"
    assert result.steps["thing"].outputs["object"]["spec"] == {
        "resources": {"requests": {"memory": "1024Mi"}},
        "volumes": [{"name": "a", "two": 2}],
        "replicas": "many",
        "tags": [],
    }


async def test_a_cluster_wide_custom_kind_ignores_the_default_namespace(kube, crd):
    definition, version = crd("Widget", "Cluster")
    document = pipeline_of(kube.namespace, thing=k8s(manifest("Widget", "w", version)), crd=k8s(definition))
    assert (await converge(kube, document)).steps["thing"].target == "Widget w"
    assert actions(await apply_document(document, destroy=True)) == {"thing": "delete"}


@pytest.mark.main_scenario
async def test_a_deployment_is_waited_for_keeps_what_others_added_and_goes_with_its_pods(kube):
    def document(**variable):
        resources = {"requests": {"cpu": "0.5", "memory": "1024Mi"}}
        return pipeline_of(
            kube.namespace, it=k8s(deployment("app", env=[{"name": "A", **variable}], resources=resources))
        )

    await converge(kube, document(value="1"))
    assert kube.get("deployments", "app")["status"]["availableReplicas"] == 1
    kube.patch("deployments", "app", {"spec": {"replicas": 2}})
    await converge(kube, document(valueFrom={"fieldRef": {"fieldPath": "metadata.name"}}))
    assert kube.get("deployments", "app")["status"]["updatedReplicas"] == 2

    assert actions(await apply_document(document(value="1"), destroy=True)) == {"it": "delete"}
    assert kube.names("pods") == []


async def test_a_deployment_that_a_quota_holds_back_fails_with_the_cause(kube):
    kube.create("resourcequotas", {"metadata": {"name": "q"}, "spec": {"hard": {"pods": "0"}}})
    with past_fail_after("quota"):
        result = await apply_document(pipeline_of(kube.namespace, it=k8s(deployment("app"))))
    assert "quota" in result.steps["it"].error


async def test_a_custom_object_is_not_green_before_its_controller_says_so(kube, crd):
    definition, version = crd("Widget", has_status=True)
    document = pipeline_of(kube.namespace, crd=k8s(definition), it=k8s(manifest("Widget", "w", version)))
    document["steps"]["it"]["k8s"]["wait_condition"] = {"type": "Ready"}
    path = f"/apis/{version}/namespaces/{kube.namespace}/widget-things/w/status"

    def report(status):
        body = {"status": {"conditions": [{"type": "Ready", "status": status, "reason": "Warming"}]}}
        kube.http.patch(path, json=body, headers={"Content-Type": "application/merge-patch+json"}).raise_for_status()

    async with watched(lambda listener: apply_document(document, [listener])) as (run, listener):
        await listener.hears("no condition Ready yet", run)
        report("False")
        await listener.hears("Warming", run)
        report("True")
        assert (await run).ok


async def test_a_custom_object_that_nothing_reports_on_says_so(kube, crd):
    definition, version = crd("Widget", has_status=True)
    await apply_document(pipeline_of(kube.namespace, crd=k8s(definition)))
    result = await apply_document(pipeline_of(kube.namespace, it=k8s(manifest("Widget", "w", version), wait_timeout=4)))
    assert result.steps["it"].notes == ["no controller has reported on it"]


@pytest.mark.parametrize(
    ("obj", "said"),
    [
        (manifest("Widget", "w", "example.com/v1"), "the cluster serves no Widget in example.com/v1"),
        (manifest("ConfigMap", "m", date={"a": "b"}), 'unknown field "date"'),
        (manifest("ConfigMap", "m", metadata={"namespace": "nowhere"}), "there is no namespace nowhere"),
    ],
)
async def test_the_plan_names_what_cannot_be_applied(kube, obj, said):
    assert said in (await plan_document(pipeline_of(kube.namespace, it=k8s(obj)))).steps["it"].error


async def test_the_flow_gives_a_claim_the_guards_of_its_own_kind(kube):
    def claim(size):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        return {
            "definition": [manifest("PersistentVolumeClaim", "c", spec=spec), config_map("m")],
            "namespace": kube.namespace,
        }

    result = await flows.k8s(claim("2Gi"))
    assert result.steps["k8s[PersistentVolumeClaim/c]"].outputs["phase"] == "Bound"
    plan = await plan_document({"steps": {"it": {"k8s": claim("1Gi")}}})
    assert "shrink" in plan.steps["it[PersistentVolumeClaim/c]"].error


async def test_destroy_keeps_an_object_that_the_file_only_laid_fields_over(kube):
    kube.create("configmaps", {"metadata": {"name": "theirs"}, "data": {"a": "1"}})
    document = {
        "defaults": {"namespace": kube.namespace},
        "steps": {"it": k8s([config_map("theirs", b="2"), config_map("ours")])},
    }
    await converge(kube, document)

    assert actions(await apply_document(document, destroy=True)) == {"it[ConfigMap/ours]": "delete"}
    assert kube.get("configmaps", "theirs")["data"] == {"a": "1", "b": "2"}
    assert actions(await apply_document(document, destroy=True, adopt=True)) == {"it[ConfigMap/theirs]": "delete"}


async def test_deleting_a_namespace_a_volume_a_pool_or_a_crd_takes_consent_to_lose_data(kube, crd):
    storage = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "none",
        "hostPath": {"path": "/x"},
    }
    template = {
        "metadata": {"labels": {"a": "b"}},
        "spec": {"runStrategy": "Halted", "template": {"spec": {"domain": {"devices": {}}}}},
    }
    pool = {"replicas": 0, "selector": {"matchLabels": {"a": "b"}}, "virtualMachineTemplate": template}
    objects = [
        manifest("Namespace", f"{kube.namespace}-more"),
        manifest("PersistentVolume", kube.namespace, spec=storage),
        manifest("VirtualMachinePool", "pool", "pool.kubevirt.io/v1beta1", spec=pool),
        crd("Widget")[0],
    ]
    document = pipeline_of(kube.namespace, it=k8s(objects, wait=False))
    assert (await apply_document(document)).ok
    absent = pipeline_of(kube.namespace, it=k8s(objects, state="absent", wait=False))

    assert actions(await apply_document(document, destroy=True)) == {}
    refused = await apply_document(absent)
    assert ["consent with allow_data_loss" in step.error for step in refused.steps.values()] == [True] * 4
    gone = await apply_document(absent, allow_data_loss=True)
    assert [(step.action, step.loses_data, step.error) for step in gone.steps.values()] == [("delete", True, None)] * 4


async def test_destroy_keeps_its_own_namespace_while_somebody_else_s_disk_is_in_it(kube):
    name = f"test-{uuid.uuid4().hex[:10]}"
    document = pipeline_of(name, ns=k8s(manifest("Namespace", name)), ours=disk("ours"))
    await apply_document(document)
    await apply_document({"defaults": {"namespace": name}, "steps": {"theirs": disk("theirs")}})

    result = await apply_document(document, destroy=True, allow_data_loss=True)

    assert actions(result) == {"ours": "delete"}
    assert f"disk {name}/theirs is managed by somebody who left no mark" in result.steps["ns"].notes[0]
    assert "deletionTimestamp" not in kube.get("namespaces", name)["metadata"]
