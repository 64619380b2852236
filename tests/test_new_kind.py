"""A kind is one module and one registration: this module is such a kind, and the tests of what it then gets."""

import json
import sys
from typing import ClassVar

import pytest
from prefect.utilities.callables import parameter_schema
from support.pipelines import problem
from support.runs import only_step, plan_document

from vmflow import kinds, tasks
from vmflow.cli import main
from vmflow.cli.options_page import option_reference
from vmflow.core.plan import Plan
from vmflow.core.refs import Ref
from vmflow.core.values import Text
from vmflow.deployments.catalogue import catalogue
from vmflow.flowrun.flow import vmflow_flow
from vmflow.flows import run_pipeline
from vmflow.flows.running import single_run
from vmflow.kube.diff.merge import differences, merged
from vmflow.kube.diff.rules import METADATA_RULES, FieldRules
from vmflow.kube.effects.writes import Delete
from vmflow.kube.objects import CONFIG_MAPS
from vmflow.kube.resource import IDENTITY_OUTPUTS, KubeResource, identity_outputs
from vmflow.kube.spec import ObjectSpec
from vmflow.pipeline.schema import pipeline_schema


class NoteSpec(ObjectSpec):
    """A line of text in a ConfigMap."""

    api = CONFIG_MAPS
    rules = METADATA_RULES | FieldRules(secrets={"signature"})

    text: Text
    signature: Text | None = None


class Note(KubeResource[NoteSpec]):
    kind = "note"
    spec_type = NoteSpec
    stages = ("apply",)
    output_names = IDENTITY_OUTPUTS
    example: ClassVar = {"name": "example", "namespace": "vms", "text": "hello"}

    @classmethod
    def ref(cls, spec):
        return Ref("configmap", spec.namespace, spec.name)

    @classmethod
    def for_destroy(cls, spec, unknown=()):
        return spec.model_copy(update={"state": "absent"})

    async def observe(self):
        await self.begin_observing()
        self.live = await self.session.cached(CONFIG_MAPS, self.spec.namespace, self.spec.name)

    def decide(self):
        spec = self.spec
        if spec.removes:
            return Plan(action="delete", stages=["apply"]) if self.live else Plan()
        wanted = spec.manifest({"data": spec.model_dump(include={"text", "signature"}, exclude_none=True)})
        self.wanted = merged(self.live, wanted, spec.rules)
        changes = differences(self.live, self.wanted, {"data.text": "text"}, spec.rules)
        return (
            Plan(action="update" if self.live else "create", changes=changes, stages=["apply"]) if changes else Plan()
        )

    def observed(self):
        return self.live and (CONFIG_MAPS, self.live)

    def planned_writes(self):
        return [Delete(self.live)] if self.plan.action == "delete" else []

    def outputs(self):
        return identity_outputs(self.spec.name, self.spec.namespace, self.live, self.spec.rules)

    async def reread(self):
        await self.session.fresh(CONFIG_MAPS, self.spec.namespace, self.spec.name)

    async def write(self):
        if self.spec.removes:
            await self.delete(CONFIG_MAPS, Delete(self.live))
        elif self.live:
            self.live = await self.update(CONFIG_MAPS, self.live, self.wanted)
        else:
            self.live = await self.create(CONFIG_MAPS, self.wanted)


@vmflow_flow("dry_run")
async def note(spec, connection: str | None = None, **options):
    async with single_run("note", spec, connection, options) as run:
        resource = await tasks.build(run.resource)
        if await run.go_ahead():
            await tasks.apply(resource)
    return run.result()


@pytest.fixture(autouse=True)
def registered(monkeypatch, request):
    monkeypatch.setitem(sys.modules, "notes", request.module)
    kinds.register("note", "notes:Note", flow="notes.note")
    yield
    del kinds.KINDS["note"]


def pipeline(namespace, **options):
    return {"name": namespace, "steps": {"hello": {"note": {"name": "hello", "namespace": namespace, **options}}}}


def test_a_name_is_registered_only_once():
    with pytest.raises(ValueError, match="the kind note is registered already, as notes:Note"):
        kinds.register("note", "others:Note")


def test_files_are_validated_against_its_spec():
    assert problem(pipeline("vms", text="a", signatur="b")).endswith("unknown option; did you mean signature?")


def test_it_is_in_the_schema_the_page_of_options_and_the_catalogue():
    assert "note" in pipeline_schema()["$defs"]["step"]["properties"]
    assert "## note\n\nA line of text in a ConfigMap." in option_reference()
    assert (catalogue()[-1].entrypoint, catalogue()[-1].example) == ("notes.note", {"spec": Note.example})


def test_its_flow_has_a_form_with_its_options():
    fields, _ = parameter_schema(note).properties["spec"]["anyOf"]
    assert fields["required"] == ["name", "namespace", "text"]


async def test_it_is_planned_and_applied_in_a_pipeline_and_by_its_own_flow(kube, namespace):
    document = pipeline(namespace, text="first", signature="only for my eyes")
    planned = only_step(await plan_document(document))
    assert {each.field: each.after for each in planned.changes} == {"text": "first", "data.signature": "(hidden)"}
    assert kube.writes() == []

    assert only_step(await run_pipeline(document)).action == "create"
    assert not (await run_pipeline(document)).changed
    assert only_step(await note({"name": "hello", "namespace": namespace, "text": "second"})).action == "update"
    assert kube.get("configmaps", "hello")["data"]["text"] == "second"


def test_the_doctor_asks_for_its_permissions(kube, write_pipeline, capsys):
    reader = kube.service_account_kubeconfig(
        [{"apiGroups": [""], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    )
    connections = {"kubernetes": {"kubeconfig": str(reader)}}
    main(["doctor", "--json", str(write_pipeline(pipeline(kube.namespace, text="a") | {"connections": connections}))])
    failed = [each["detail"] for each in json.loads(capsys.readouterr().out)["checks"] if each["status"] == "failed"]
    assert failed == ["may not create, patch configmaps"]
