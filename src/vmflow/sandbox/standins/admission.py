"""The admission webhooks, which apply KubeVirt's and CDI's rules."""

import base64
import json
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from vmflow.sandbox.standins import settings
from vmflow.sandbox.standins.api import ApiError
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.guests import kubevirt_rules
from vmflow.sandbox.standins.guests.instancetypes import with_inferred_matchers
from vmflow.sandbox.standins.guests.kubevirt_rules import Causes, within
from vmflow.sandbox.standins.guests.migrations import migration_refusal
from vmflow.sandbox.standins.objects import Json, annotations_of, controller_of, dig, is_terminating, key_of
from vmflow.sandbox.standins.snapshots.restores import check_restore
from vmflow.sandbox.standins.storage import cdi, cdi_rules
from vmflow.sandbox.standins.storage.cloning import clone_refusal

MAX_CAUSES = 10


def _reply(review: Json, **response: object) -> JSONResponse:
    response = {"uid": review["uid"], "allowed": True, **response}
    return JSONResponse({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})


def _check_settings(obj: Json) -> Causes:
    try:
        settings.parse(annotations_of(obj).get(settings.ANNOTATION, ""))
    except ValueError as error:
        yield f"metadata.annotations[{settings.ANNOTATION}]", f"is invalid: {error}"


class Admission:
    def __init__(self, cluster: Cluster, own_user: str) -> None:
        self._cluster = cluster
        self._api = cluster.urgent_api
        self._own_user = own_user
        self.routes = [
            Route("/validate", self._validate, methods=["POST"]),
            Route("/mutate", self._mutate, methods=["POST"]),
        ]

    async def _mutate(self, request: Request) -> JSONResponse:
        review = (await request.json())["request"]
        obj = defaulted = review["object"]
        # Mutation comes before the schema is checked, and the schema has the better message for a malformed object.
        with suppress(KeyError, TypeError, AttributeError, ValueError):
            if obj["kind"] == "VirtualMachine":
                try:
                    inferred = await with_inferred_matchers(self._cluster, obj)
                except ApiError as error:
                    return _reply(review, allowed=False, status={"code": 400, "message": str(error)})
                defaulted = kubevirt_rules.defaulted_machine(inferred, review["operation"] == "CREATE")
            else:
                defaulted = kubevirt_rules.defaulted_instance(obj)
        patch = [
            {"op": "add", "path": f"/{name}", "value": value} for name, value in defaulted.items() if value != obj[name]
        ]
        return _reply(review, patchType="JSONPatch", patch=base64.b64encode(json.dumps(patch).encode()).decode())

    async def _validate(self, request: Request) -> JSONResponse:
        review = (await request.json())["request"]
        found = [*_check_settings(review["object"]), *self._check_spec(review)]
        if not found and review["object"]["kind"] == "Namespace":
            name, text = key_of(review["object"])[1], annotations_of(review["object"])[settings.ANNOTATION]
            self._cluster.admitted_settings[name] = text
        if not found and review["object"]["kind"] == "DataVolume" and review["operation"] == "CREATE":
            found = await self._check_name_is_free(review["object"])
        if not found and review["object"]["kind"] == "DataVolume" and not is_terminating(review["object"]):
            # On every update too, even of labels or owners.
            refusal = await clone_refusal(self._cluster, review["object"], review["userInfo"])
            found = [("spec.source", f"is not open to cloning: {refusal}")] if refusal else []
        if review["operation"] == "CREATE" and review["object"]["apiVersion"].startswith("snapshot.kubevirt.io/"):
            found += self._cluster.release.objections(review["object"])
        if not found and review["operation"] == "CREATE":
            if review["object"]["kind"] == "VirtualMachineRestore":
                found = await check_restore(self._cluster, review["object"])
            if review["object"]["kind"] == "VirtualMachineInstanceMigration":
                refusal = await migration_refusal(self._cluster, review["object"])
                return _reply(review, allowed=not refusal, status={"code": 400, "message": refusal} if refusal else {})
        if not found:
            return _reply(review)
        causes = [
            {"reason": "FieldValueInvalid", "field": field, "message": f"{field} {message}"}
            for field, message in found[:MAX_CAUSES]
        ]
        message = ", ".join(cause["message"] for cause in causes)
        status = {"code": 422, "reason": "Invalid", "message": message, "details": {"causes": causes}}
        return _reply(review, allowed=False, status=status)

    def _check_spec(self, review: Json) -> Causes:
        obj, old = review["object"], review.get("oldObject")
        if old and old.get("spec") == obj.get("spec"):
            return
        match obj["kind"]:
            case "VirtualMachineInstance":
                yield from kubevirt_rules.check_instance(obj, review["userInfo"]["username"] == self._own_user)
            case "VirtualMachineInstanceReplicaSet":
                yield from kubevirt_rules.check_replica_set(obj)
            case "VirtualMachinePool":
                yield from kubevirt_rules.check_pool(obj, old)
            case "VirtualMachine":
                yield from kubevirt_rules.check_machine(obj, old)
                for index, template in enumerate(obj["spec"].get("dataVolumeTemplates", [])):
                    field = f"spec.dataVolumeTemplates[{index}].spec"
                    yield from within(field, cdi_rules.check_shape(template["spec"]))
            case "VirtualMachineSnapshot" | "VirtualMachineRestore" | "VirtualMachineInstanceMigration" if old:
                yield "spec", "is immutable after creation"
            case "DataVolume" if old:
                yield from cdi_rules.check_update(obj["spec"], old["spec"])
            case "DataVolume":
                yield from within("spec", cdi_rules.check_spec(obj["spec"]))

    async def _check_name_is_free(self, volume: Json) -> list[tuple[str, str]]:
        if self._cluster.settings(volume).flat_ready_seconds is not None:
            return []
        claim = await self._api.find(self._cluster.claims.path(*key_of(volume)))
        if claim is None or dig(controller_of(claim), "kind") == "DataVolume" or cdi.may_adopt(volume, claim):
            return []
        return [("metadata.name", f"is taken: Destination PVC {'/'.join(key_of(claim))} already exists")]
