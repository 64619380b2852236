"""Keeps what a release writes, for every later one to be tested against.

Run it with that release's interpreter, in its own sandbox, once `pipeline.yaml` stands in the directory:

    vmflow sandbox run -- python record.py released/COMMIT CHECKOUT
"""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from prefect.blocks.system import Secret
from prefect.client.orchestration import get_client

from vmflow import sync
from vmflow.blocks import DecortCredentials, KubernetesCredentials
from vmflow.sandbox import Sandbox

DIRECTORY, CHECKOUT = map(Path, sys.argv[1:])
PIPELINE = str(DIRECTORY / "pipeline.yaml")
COLLECTIONS = {
    "datavolumes": "/apis/cdi.kubevirt.io/v1beta1",
    "persistentvolumeclaims": "/api/v1",
    "virtualmachines": "/apis/kubevirt.io/v1",
    "virtualmachineinstancereplicasets": "/apis/kubevirt.io/v1",
    "secrets": "/api/v1",
    "configmaps": "/api/v1",
    "virtualmachinesnapshots": "/apis/snapshot.kubevirt.io/v1beta1",
}
CLOUD_VM = {"vm": "cloud", "account_name": "demo", "rg_name": "demo"}
CONSENT = {"allow_restart": True, "allow_data_loss": True}
TO_PLAN = """\
name: planned
vars: {size: 10}
steps:
  data:
    decort_disk: {name: planned, account_name: demo, size: "${{ vars.size }}", annotation: "${{ secrets.NOTE }}"}
"""


def keep(name, content):
    (DIRECTORY / f"{name}.json").write_text(json.dumps(content, indent=1, sort_keys=True) + "\n")


def vmflow(*arguments, env=os.environ):
    command = [sys.executable, "-m", "vmflow", *arguments]
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def objects():
    with Sandbox.attach(os.environ["VMFLOW_SANDBOX"]).cluster.client() as http:
        found = {name: http.get(f"{api}/namespaces/vms/{name}").json()["items"] for name, api in COLLECTIONS.items()}
    for each in (each for items in found.values() for each in items):
        del each["metadata"]["managedFields"]
    return found


def listed(call, **form):
    login = {"client_id": os.environ["DECORT_APP_ID"], "client_secret": os.environ["DECORT_APP_SECRET"]}
    login |= {"grant_type": "client_credentials", "response_type": "id_token"}
    token = httpx.post(f"{os.environ['DECORT_OAUTH2_URL']}/v1/oauth/access_token", data=login).text
    url = f"{os.environ['DECORT_CONTROLLER_URL']}/restmachine/cloudapi/{call}"
    return httpx.post(url, data=form, headers={"Authorization": f"bearer {token}"}).json()["data"]


def cloud_vms():
    keys = ("id", "name", "desc", "tags", "techStatus", "status", "snapSets")
    return [{key: vm[key] for key in keys} for vm in listed("compute/list", includedeleted=True)]


def moment():
    disks = [{key: disk[key] for key in ("name", "desc")} for disk in listed("disks/list") if disk["type"] == "D"]
    return {"kubernetes": objects(), "decort": cloud_vms(), "decort_disks": disks}


def vm_during_a_restore(snapshot):
    """Its first version that bears the restore's mark."""
    path = f"{COLLECTIONS['virtualmachines']}/namespaces/vms/virtualmachines"
    with Sandbox.attach(os.environ["VMFLOW_SANDBOX"]).cluster.client() as http:
        since = {"watch": True, "resourceVersion": http.get(path).json()["metadata"]["resourceVersion"]}
        sync.kubevirt_restore({"namespace": "vms", "vm": "db", "snapshot": snapshot}, **CONSENT)
        with http.stream("GET", path, params=since) as events:
            vm = json.loads(next(line for line in events.iter_lines() if "vmflow.io/restoring" in line))["object"]
    del vm["metadata"]["managedFields"]
    return vm


def cloud_vm_during_a_restore(snapshot):
    with ThreadPoolExecutor() as pool:
        restore = pool.submit(sync.decort_restore, {**CLOUD_VM, "snapshot": snapshot}, **CONSENT)
        while "vmflow.io/rollback-sent" not in (vm := cloud_vms()[0])["tags"]:
            assert not restore.done()
        restore.result()
    return vm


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


keep("result", json.loads(vmflow("apply", PIPELINE, "--json")))
keep("applied", moment())
sync.power("stop", ["vms"], "env=dev", tags={"env": "dev"}, account_name="demo")
keep("stopped", moment())
sync.power("start", ["vms"], "env=dev", tags={"env": "dev"}, account_name="demo")

sync.take_snapshots(["vms"], "env=dev", tags={"env": "dev"}, account_name="demo")
keep("snapshots", taken := moment())
[snapshot], [cloud_snapshot] = taken["kubernetes"]["virtualmachinesnapshots"], taken["decort"][0]["snapSets"]
during = {
    "kubernetes": vm_during_a_restore(snapshot["metadata"]["name"]),
    "decort": cloud_vm_during_a_restore(cloud_snapshot["label"]),
}
keep("restores", {"during": during, "after": {"decort": cloud_vms()[0]}})

with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
    Path("planned.yaml").write_text(TO_PLAN)
    vmflow("plan", "planned.yaml", "--out", "plan.json", env=os.environ | {"VMFLOW_SECRET_NOTE": "not-a-real-secret"})
    saved = json.loads(Path("plan.json").read_text())
    vmflow("deploy", "planned.yaml", "--served", "--allow-restart", "--prune", "--max-prune", "3")
keep("plan", {"pipeline": TO_PLAN, "secrets": {"NOTE": "not-a-real-secret"}, "saved": saved})
keep("published", {"block": Secret.load("vmflow-pipeline-planned").get(), "deployments": asyncio.run(deployments())})

keep("blocks", asyncio.run(blocks()))
vmflow("setup", "--deploy")
keep("deployments", {name: each for name, each in asyncio.run(deployments()).items() if name.endswith("/default")})
pages = {page.name: page.read_text() for page in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md"))}
programs = {name: re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE) for name, text in pages.items()}
keep("programs", {name: found for name, found in programs.items() if found})
