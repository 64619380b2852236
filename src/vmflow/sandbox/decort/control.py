"""`/_sim/...`: what `Simulator` offers in process, for a simulator that runs in another one."""

from dataclasses import asdict, replace
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from vmflow.sandbox.decort.app import Controller
from vmflow.sandbox.decort.guesses import Guesses
from vmflow.sandbox.decort.model import Resource
from vmflow.sandbox.decort.state import State

PREFIX = "/_sim/"
TABLES = {
    "accounts": "account",
    "groups": "group",
    "images": "image",
    "policies": "policy",
    "extnets": "extnet",
    "vinses": "vins",
    "disks": "disk",
    "computes": "compute",
}


async def control(controller: Controller, request: Request) -> Response:
    try:
        body = await request.json() if await request.body() else {}
        with controller.state.lock:
            controller.state.advance()
            return JSONResponse(_act(controller, request.method, request.url.path.removeprefix(PREFIX), body))
    except LookupError as error:
        return JSONResponse({"error": f"not found: {error}"}, 404)
    except (TypeError, ValueError) as error:
        return JSONResponse({"error": str(error)}, 400)


def _shown(item: Resource) -> dict[str, Any]:
    return {name: value for name, value in asdict(item).items() if name not in ("password", "userdata")}


def _change(state: State, table: str, item_id: str, fields: dict[str, Any]) -> Resource:
    item: Resource = getattr(state, table)[int(item_id)]
    vars(item).update(vars(replace(item, **fields)))  # `replace` rejects unknown fields
    return item


def _settings(controller: Controller, changes: dict[str, Any]) -> dict[str, float]:
    places = {
        "latency": (controller, "latency"),
        "passing_seconds": (controller.state, "passing_seconds"),
        "token_lifetime": (controller.logins, "lifetime"),
    }
    if unknown := changes.keys() - places.keys():
        raise ValueError(f"unknown setting {', '.join(sorted(unknown))}: choose from {', '.join(places)}")
    for name, value in changes.items():
        setattr(*places[name], float(value))
    return {name: getattr(*place) for name, place in places.items()}


def _act(controller: Controller, method: str, path: str, body: Any) -> Any:
    state, logins = controller.state, controller.logins
    if not isinstance(body, dict):
        raise TypeError("the body must be a JSON object")
    match method, *path.split("/"):
        case "GET", "requests" | "writes" as which:
            return [asdict(entry) for entry in controller.requests if entry.write or which == "requests"]
        case "DELETE", "requests":
            controller.requests.clear()
        case "GET", "state":
            return {table: [_shown(item) for item in getattr(state, table).values()] for table in TABLES}
        case "POST", "state", table if table in TABLES:
            return _shown(getattr(state, f"add_{TABLES[table]}")(**body))
        case "PATCH", "state", table, item_id if table in TABLES:
            return _shown(_change(state, table, item_id, body))
        case "GET", "faults":
            return [asdict(fault) for fault in controller.faults]
        case "POST", "faults":
            return asdict(controller.add_fault(**body))
        case "DELETE", "faults":
            controller.faults.clear()
        case "GET" | "POST", "settings":
            return _settings(controller, body)
        case "GET" | "POST", "guesses":
            state.guesses = replace(Guesses.contrary() if body.pop("contrary", False) else state.guesses, **body)
            return asdict(state.guesses)
        case "POST", "advance":
            state.advance(**body)
        case "POST", "credentials":
            token = logins.issue_token(state.guesses, body.get("lifetime", logins.lifetime))
            return {"DECORT_JWT": token, "DECORT_USER": logins.user, "DECORT_PASSWORD": logins.password}
        case "DELETE", "credentials":
            logins.expire_all()
        case _:
            raise LookupError(f"{method} {PREFIX}{path}")
    return True
