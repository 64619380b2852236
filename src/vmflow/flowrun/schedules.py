"""What the shipped schedules do unless they are told otherwise.

In Prefect a schedule's parameters win over the deployment's. So these are no parameters, and yield to the user's.
"""

from typing import Any

from prefect.client.schemas.objects import FlowRun

_OFFICE = {"namespaces": ["vms"], "selector": "office-hours=true"}
DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    ("power", "evening-stop"): _OFFICE,
    ("power", "morning-start"): _OFFICE,
    ("expire", "hourly"): {"all_namespaces": True},
    ("take_snapshots", "nightly"): {
        "namespaces": ["vms"],
        "selector": "snapshots=nightly",
        "keep_daily": 7,
        "keep_weekly": 4,
    },
}
"""By flow and slug."""

_DECORT = {"tags", "account_name", "rg_name"}
_KEEP = {"keep_last", "keep_daily", "keep_weekly"}


def with_schedules_defaults(flow: str, parameters: dict[str, Any], run: FlowRun) -> dict[str, Any]:
    slug = run.created_by.display_value if run.auto_scheduled and run.created_by else None
    return parameters | left_open(DEFAULTS.get((flow, slug or ""), {}), parameters)


def left_open(defaults: dict[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """Those of the defaults that neither widen nor narrow what the user has said."""
    given = {name for name, value in parameters.items() if value or (value == 0 and value is not False)}
    only_decort = bool(given & _DECORT) and not given & {"namespaces", "selector"}
    settled = {
        "namespaces": only_decort,
        "selector": only_decort,
        "all_namespaces": bool(given & {"namespaces", *_DECORT}),
        **dict.fromkeys(_KEEP, bool(given & _KEEP)),
    }
    return {name: value for name, value in defaults.items() if name not in given and not settled[name]}
