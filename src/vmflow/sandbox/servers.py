"""The Prefect server and the DECORT simulator. Each function returns the variables that lead to its server."""

import json
import secrets
import sys

from vmflow.sandbox.postgresql import start_postgresql
from vmflow.sandbox.processes import LOOPBACK, Processes, answers


def prefect_api_url(port: int) -> str:
    return f"http://{LOOPBACK}:{port}/api"


def new_login() -> str:
    return f"admin:{secrets.token_hex(12)}"


def start_prefect(processes: Processes, port: int | None, login: str | None, postgresql: bool) -> dict[str, str]:
    port = port or processes.free_port()
    url = prefect_api_url(port)
    # Any web page may call a server on loopback, and a runner starts processes on that server's word.
    login = login or new_login()
    settings = {
        "PREFECT_API_URL": url,
        "PREFECT_API_AUTH_STRING": login,
        "PREFECT_SERVER_API_AUTH_STRING": login,
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_API_PORT": str(port),
        "PREFECT_SERVER_UI_API_URL": "/api",
        # By default Prefect unpacks its UI inside the installed package.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(processes.directory / "prefect" / "ui"),
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT": "60",
        # One by one, task runs' states take a fifth of the server's time.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    }
    if postgresql:
        settings["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = start_postgresql(processes)
    processes.start("prefect", [sys.executable, "-P", "-m", "vmflow.sandbox.prefect_server", str(port)], settings)
    processes.wait_until("prefect", lambda: answers(f"{url}/health"))
    return {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": login}


def start_decort(processes: Processes, version: str, tls: bool) -> dict[str, str]:
    directory = processes.directory / "decort"
    directory.mkdir()
    arguments = ["--port", str(processes.free_port()), "--version", version, "--directory", str(directory)]
    if tls:
        arguments.append("--tls")
    processes.start("decort", [sys.executable, "-P", "-m", "vmflow.sandbox.decort", *arguments])
    processes.wait_until("decort", (directory / "env.json").exists)
    return dict(json.loads((directory / "env.json").read_text()))
