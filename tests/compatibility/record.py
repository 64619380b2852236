"""Keeps what a release writes, for every later one to be tested against.

Run it with that release's interpreter, in its own sandbox, once `pipeline.yaml` stands in the directory:

    vmflow sandbox run -- python record.py released/COMMIT
"""

import asyncio
import inspect
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
from prefect.client.orchestration import get_client

from vmflow import flows, specs, tasks
from vmflow.blocks import DecortCredentials, KubernetesCredentials
from vmflow.sandbox import Sandbox

DIRECTORY = Path(sys.argv[1])
PIPELINE = str(DIRECTORY / "pipeline.yaml")
COLLECTIONS = {
    "datavolumes": "/apis/cdi.kubevirt.io/v1beta1",
    "persistentvolumeclaims": "/api/v1",
    "virtualmachines": "/apis/kubevirt.io/v1",
    "virtualmachineinstancereplicasets": "/apis/kubevirt.io/v1",
    "secrets": "/api/v1",
}
COMMANDS = [
    "validate",
    "plan",
    "apply",
    "destroy",
    "inventory",
    "convert",
    "schema",
    "serve",
    "setup",
    "doctor",
    "demo",
]


def keep(name, content):
    (DIRECTORY / f"{name}.json").write_text(json.dumps(content, indent=1, sort_keys=True) + "\n")


def vmflow(*arguments, env=os.environ):
    command = [sys.executable, "-m", "vmflow", *arguments]
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def parameters(function):
    return [
        [each.name] if each.default is each.empty else [each.name, each.default]
        for each in inspect.signature(getattr(function, "fn", function)).parameters.values()
    ]


def objects():
    with Sandbox.attach(os.environ["VMFLOW_SANDBOX"]).cluster.client() as http:
        found = {name: http.get(f"{api}/namespaces/vms/{name}").json()["items"] for name, api in COLLECTIONS.items()}
    for each in (each for items in found.values() for each in items):
        del each["metadata"]["managedFields"]
    return found


def cloud_vms():
    login = {"client_id": os.environ["DECORT_APP_ID"], "client_secret": os.environ["DECORT_APP_SECRET"]}
    login |= {"grant_type": "client_credentials", "response_type": "id_token"}
    token = httpx.post(f"{os.environ['DECORT_OAUTH2_URL']}/v1/oauth/access_token", data=login).text
    url = f"{os.environ['DECORT_CONTROLLER_URL']}/restmachine/cloudapi/compute/list"
    listed = httpx.post(url, data={"includedeleted": True}, headers={"Authorization": f"bearer {token}"}).json()
    return [{key: vm[key] for key in ("name", "desc", "tags", "techStatus", "status")} for vm in listed["data"]]


async def blocks():
    documents = []
    for block in (
        KubernetesCredentials(host="https://127.0.0.1:1", api_key="not-a-real-token", validate_certs=False),
        DecortCredentials(controller_url="http://127.0.0.1:1", user="demo", password="not-a-real-password"),
    ):
        async with get_client() as client:
            document = await client.read_block_document(await block.asave("released"))
        schema = document.block_schema.fields
        documents.append({"slug": document.block_type.slug, "schema": schema, "data": document.data})
    return documents


async def deployments():
    async with get_client() as client:
        return {
            f"{(await client.read_flow(each.flow_id)).name}/{each.name}": {
                "entrypoint": each.entrypoint,
                "parameters": each.parameters,
                "schedules": {schedule.slug: schedule.parameters for schedule in each.schedules},
            }
            for each in await client.read_deployments()
        }


with tempfile.TemporaryDirectory() as locks:
    alone = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    alone |= {"VMFLOW_LOCK_DIRECTORY": locks, "PREFECT_HOME": f"{locks}/home"}
    keep("result", json.loads(vmflow("apply", PIPELINE, "--json", env=alone)))
    names = sorted(path.name for path in Path(locks).glob("vmflow-*"))
    keep("locks", {"controller_url": os.environ["DECORT_CONTROLLER_URL"], "names": names})
keep("applied", {"kubernetes": objects(), "decort": cloud_vms()})
asyncio.run(flows.power("stop", ["vms"], "env=dev", tags={"env": "dev"}, account_name="demo"))
keep("stopped", {"kubernetes": objects(), "decort": cloud_vms()})
keep("blocks", asyncio.run(blocks()))
vmflow("setup", "--deploy")
keep(
    "interface",
    {
        "flows": {name: parameters(getattr(flows, name)) for name in flows.__all__},
        "tasks": {name: parameters(getattr(tasks, name)) for name in tasks.__all__},
        "specs": {
            name: sorted([*getattr(specs, name).model_fields, *getattr(specs, name).aliases]) for name in specs.__all__
        },
        "flags": {
            name: sorted({word for word in vmflow(name, "--help").split() if word[:2] == "--"}) for name in COMMANDS
        },
        "deployments": asyncio.run(deployments()),
    },
)
