"""The start, stop and restart subresources of a VirtualMachine."""

import json

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from vmflow.sandbox.standins.api import MERGE_PATCH, ApiError
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.guests.machines import run_strategy
from vmflow.sandbox.standins.objects import Json, dig, has_ended, phase_of, uid_of

GROUP_VERSION = "subresources.kubevirt.io/v1"
_REASONS = {400: "BadRequest", 404: "NotFound", 409: "Conflict"}


def failure(code: int, message: str) -> JSONResponse:
    status = {"status": "Failure", "code": code, "reason": _REASONS.get(code, "InternalError"), "message": message}
    return JSONResponse({"apiVersion": "v1", "kind": "Status", **status}, code)


def _set_running(vm: Json, running: bool) -> Json:
    return {
        "spec": {"running": running} if "running" in vm["spec"] else {"runStrategy": "Always" if running else "Halted"}
    }


def _enqueue(vm: Json, *requests: Json) -> Json:
    if requests[-1]["action"] == "Start" and dig(vm, "status", "stateChangeRequests"):
        raise ApiError(500, "unable to complete request: stop/start already underway")
    return {"status": {"stateChangeRequests": requests}}


def _start(vm: Json, vmi: Json | None, options: Json) -> Json:
    strategy = run_strategy(vm)
    if vmi and not has_ended(vmi):
        raise ApiError(409, "VM is already running")
    if strategy in ("Always", "Once") or (strategy == "RerunOnFailure" and phase_of(vmi) == "Failed"):
        raise ApiError(409, f"{strategy} does not support manual start requests")
    return _set_running(vm, True) if strategy == "Halted" else _enqueue(vm, {"action": "Start"})


def _stop(vm: Json, vmi: Json | None, options: Json) -> Json:
    strategy = run_strategy(vm)
    if strategy in ("Always", "Once"):
        return _set_running(vm, False)
    if vmi is None or has_ended(vmi):
        raise ApiError(409, "VM is not running")
    if strategy != "Halted":
        return _enqueue(vm, {"action": "Stop", "uid": uid_of(vmi)})
    grace = options.get("gracePeriod")
    if grace is None or grace >= vmi["spec"].get("terminationGracePeriodSeconds", 30):
        raise ApiError(409, "Halted only supports manual stop requests with a shorter graceperiod")
    return {}


def _restart(vm: Json, vmi: Json | None, options: Json) -> Json:
    if options.get("gracePeriodSeconds"):
        raise ApiError(400, "For force restart, only gracePeriod=0 is supported for now")
    if run_strategy(vm) in ("Halted", "Once"):
        raise ApiError(409, f"RunStrategy {run_strategy(vm)} does not support manual restart requests")
    if vmi is None:
        raise ApiError(409, "VM is not running")
    return _enqueue(vm, {"action": "Stop", "uid": uid_of(vmi)}, {"action": "Start"})


ACTIONS = {"start": _start, "stop": _stop, "restart": _restart}


class Power:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._api = cluster.urgent_api
        path = f"/apis/{GROUP_VERSION}/namespaces/{{namespace}}/virtualmachines/{{name}}/{{action}}"
        self.routes = [Route(path, self._handle, methods=["PUT"])]

    async def _handle(self, request: Request) -> Response:
        namespace, name, action = (request.path_params[part] for part in ("namespace", "name", "action"))
        if action not in ACTIONS:
            return failure(404, f"virtualmachines/{action} is not served")
        try:
            options = dict(json.loads(await request.body() or "{}"))
        except (ValueError, TypeError) as error:
            return failure(400, f"Can not unmarshal Request body to struct, error: {error}")
        try:
            while not await self._try(namespace, name, action, options):
                continue
        except ApiError as error:
            return failure(error.code, str(error))
        return Response(status_code=202)

    async def _try(self, namespace: str, name: str, action: str, options: Json) -> bool:
        """Decide on fresh reads and write the result; false if the controller wrote in between."""
        machines = self._cluster.machines
        vm = await self._api.call("GET", machines.path(namespace, name))
        instance = self._cluster.instances.path(namespace, name)
        vmi = await self._api.find(instance)
        patch = ACTIONS[action](vm, vmi, options)
        grace = options.get("gracePeriod", options.get("gracePeriodSeconds"))
        if options.get("dryRun"):
            return True
        try:
            if vmi and grace is not None:
                await self._api.call("PATCH", instance, {"spec": {"terminationGracePeriodSeconds": grace}}, MERGE_PATCH)
            if patch:
                path = machines.path(namespace, name, "status" if "status" in patch else "")
                guard = {"metadata": {"resourceVersion": vm["metadata"]["resourceVersion"]}}
                await self._api.call("PATCH", path, patch | guard, MERGE_PATCH)
        except ApiError as error:
            if error.code != 409:
                # As in virt-api, whatever went wrong: a webhook's refusal, or a guest that has just gone.
                raise ApiError(500, f"Internal error occurred: {error}") from None
            return False
        return True
