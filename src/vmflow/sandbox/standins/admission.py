"""The admission webhooks, which apply KubeVirt's and CDI's rules."""

import base64
import json
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from vmflow.sandbox.standins import settings
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.guests import kubevirt_rules
from vmflow.sandbox.standins.guests.kubevirt_rules import Causes, within
from vmflow.sandbox.standins.objects import Json, annotations_of, controller_of, dig, is_terminating, key_of
from vmflow.sandbox.standins.storage import cdi, cdi_rules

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
        with suppress(KeyError, TypeError, AttributeError):
            if obj["kind"] == "VirtualMachine":
                defaulted = kubevirt_rules.defaulted_machine(obj, review["operation"] == "CREATE")
            else:
                defaulted = kubevirt_rules.defaulted_instance(obj)
        patch = [
            {"op": "add", "path": f"/{name}", "value": value} for name, value in defaulted.items() if value != obj[name]
        ]
        return _reply(review, patchType="JSONPatch", patch=base64.b64encode(json.dumps(patch).encode()).decode())

    async def _validate(self, request: Request) -> JSONResponse:
        review = (await request.json())["request"]
        found = [*_check_settings(review["object"]), *self._check_spec(review)]
        if not found and review["object"]["kind"] == "DataVolume" and review["operation"] == "CREATE":
            found = await self._check_name_is_free(review["object"]) or await self._check_may_clone(review)
        if not found and review["object"]["kind"] == "DataVolume" and not is_terminating(review["object"]):
            found = await self._check_source_is_there(review["object"], review["operation"])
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
                yield from kubevirt_rules.check_machine(obj)
                for index, template in enumerate(obj["spec"].get("dataVolumeTemplates", [])):
                    if not dig(template, "metadata", "name"):
                        yield f"spec.dataVolumeTemplates[{index}].metadata.name", "must not be empty"
                    yield from within(f"spec.dataVolumeTemplates[{index}].spec", cdi_rules.check_spec(template["spec"]))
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

    async def _check_source_is_there(self, volume: Json, operation: str) -> list[tuple[str, str]]:
        """CDI asks this on every update too, even of labels or owners."""
        namespace = dig(volume, "spec", "source", "pvc", "namespace")
        if operation == "UPDATE" and namespace and not await self._api.find(f"/api/v1/namespaces/{namespace}"):
            return [("spec.source.pvc.namespace", f"is gone: namespace {namespace} does not exist")]
        return []

    async def _check_may_clone(self, review: Json) -> list[tuple[str, str]]:
        namespace, user = dig(review, "object", "spec", "source", "pvc", "namespace"), review["userInfo"]
        if namespace in (None, review["namespace"]):
            return []
        for resource in (
            {"group": "cdi.kubevirt.io", "resource": "datavolumes", "subresource": "source"},
            {"resource": "pods"},
        ):
            attributes = {"namespace": namespace, "verb": "create", **resource}
            spec = {"user": user["username"], "groups": user.get("groups"), "resourceAttributes": attributes}
            answer = await self._api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
            if answer["status"]["allowed"]:
                return []
        message = f"User {user['username']} has insufficient permissions in clone source namespace {namespace}"
        return [("spec.source.pvc.namespace", f"is not open to cloning: {message}")]
