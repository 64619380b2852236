"""One sequence's namespace."""

import asyncio
import json
import ssl
import time
import uuid
from collections import Counter
from unittest import mock

import httpx
from support.kube import KubeError
from support.snapshots import RESTORES, SNAPSHOTS
from support.standins import CLAIMS, SETS, VMIS, VMS
from support.waiting import PATIENCE

from loss.kube_author import KubeAuthor
from loss.kube_hazards import HazardAuthor
from loss.kube_objects import PLURALS, PODS, POOLS, SECRETS, SETTINGS, VOLUMES, Objects, at, is_filled, notes
from loss.kube_outsider import Outsider
from loss.ledger import Ledger
from loss.things import View
from vmflow.sandbox.access import OPERATOR

_DATA = "sandbox.vmflow.io/data"
HAZARDS_FROM = 500_000
"""From this seed on, a sequence is a short one about one hazard."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 2
_DELAYS = ("pod_start", "pod_termination", "vmi_start", "vmi_termination", "agent", "link_local", "address")
_SETTINGS = {f"{name}_seconds": 0 for name in _DELAYS} | {"import_seconds": 0, "clone_seconds": 0.1}
_TYPES = {
    POOLS: ("pool.kubevirt.io/v1beta1", "VirtualMachinePool"),
    SETS: ("kubevirt.io/v1", "VirtualMachineInstanceReplicaSet"),
    VMS: ("kubevirt.io/v1", "VirtualMachine"),
    VMIS: ("kubevirt.io/v1", "VirtualMachineInstance"),
    VOLUMES: ("cdi.kubevirt.io/v1beta1", "DataVolume"),
    CLAIMS: ("v1", "PersistentVolumeClaim"),
    SNAPSHOTS: ("snapshot.kubevirt.io/v1beta1", "VirtualMachineSnapshot"),
    RESTORES: ("snapshot.kubevirt.io/v1beta1", "VirtualMachineRestore"),
    PODS: ("v1", "Pod"),
    SECRETS: ("v1", "Secret"),
}


class KubeWorld:
    platform = "kubernetes"

    def __init__(self, seed, cluster):
        self.ledger, self.counts, self.view = Ledger(), Counter(), View()
        self.namespace = f"loss-{seed}-{uuid.uuid4().hex[:6]}"
        self.objects = Objects({plural: {} for plural in PLURALS})
        self._cluster, self._token = cluster, cluster.tokens[OPERATOR]
        self._outsider = Outsider(self)
        self._data = {}
        self._settings = dict(_SETTINGS)
        self.author = HazardAuthor if seed % 1_000_000 >= HAZARDS_FROM else KubeAuthor
        self._plurals = {CLAIMS, VOLUMES, VMS, VMIS}
        """The kinds to look at. The others are added once somebody may have made one."""

    async def __aenter__(self):
        self._http = httpx.AsyncClient(
            base_url=self._cluster.server,
            headers={"Authorization": f"Bearer {self._token}"},
            verify=ssl.create_default_context(cafile=self._cluster.certificate_authority),
            trust_env=False,
            timeout=60,
        )
        metadata = {"name": self.namespace, "annotations": {SETTINGS: json.dumps(_SETTINGS)}}
        await self._call("POST", "/api/v1/namespaces", {"metadata": metadata})

    async def __aexit__(self, *error):
        """Emptying the namespace takes far fewer requests than deleting it."""
        try:
            for plural in filter(self.objects.get, PLURALS):
                await self._call("DELETE", self._path(plural))
        finally:
            await self._http.aclose()

    async def document(self, document, round):
        for step in (step["k8s"] for step in document["steps"].values() if "k8s" in step):
            self._plurals.add(SECRETS if step["definition"]["kind"] == "Secret" else POOLS)
        if any("kubevirt_rs" in step for step in document["steps"].values()):
            self._plurals.add(SETS)
        if any("kubevirt_snapshot" in step for step in document["steps"].values()):
            self._plurals |= {SNAPSHOTS, RESTORES}
        login = {
            "host": self._cluster.server,
            "api_key": await self._disk_login() if round.sees_only_disks else self._token,
        }
        login["ca_cert"] = str(self._cluster.certificate_authority)
        here = {"namespace": self.namespace}
        return document | {"vars": here, "defaults": document["defaults"] | here, "connections": {"kubernetes": login}}

    async def _disk_login(self):
        here, name = f"namespaces/{self.namespace}", {"metadata": {"name": "disks"}}
        rbac = f"/apis/rbac.authorization.k8s.io/v1/{here}"
        await self._call("POST", f"/api/v1/{here}/serviceaccounts", name)
        rule = {"apiGroups": ["", "cdi.kubevirt.io"], "resources": [CLAIMS, VOLUMES], "verbs": ["*"]}
        await self._call("POST", f"{rbac}/roles", name | {"rules": [rule]})
        binding = {
            "roleRef": {"kind": "Role", "name": "disks"},
            "subjects": [{"kind": "ServiceAccount", "name": "disks"}],
        }
        await self._call("POST", f"{rbac}/rolebindings", name | binding)
        await self.settle()
        return (await self._call("POST", f"/api/v1/{here}/serviceaccounts/disks/token", {}))["status"]["token"]

    async def tune(self, **settings):
        self._settings |= settings
        patch = {"metadata": {"annotations": {SETTINGS: json.dumps(self._settings)}}}
        return await self._call("PATCH", f"/api/v1/namespaces/{self.namespace}", patch, "application/merge-patch+json")

    def lost_state(self):
        return self.objects.lost_state(self.ledger.firmware)

    @property
    def territory(self):
        return {"namespaces": [self.namespace]}

    @property
    def has_snapshot(self):
        return any(at(each, "status.readyToUse") for each in self.objects[SNAPSHOTS].values())

    def can_be_adopted(self, thing):
        return True

    def intercepting(self, run, send):
        client = run.sessions["kubernetes"].client
        deliver = client.request

        async def request(method, path, **options):
            is_write = method != "GET" and "dryRun" not in (options.get("params") or {})
            return await send(lambda: deliver(method, path, **options), is_write=is_write)

        return mock.patch.object(client, "request", request)

    async def act(self, act):
        if happened := await getattr(self._outsider, act.verb)(*act.arguments):
            self.counts["acts"] += 1
            await self.settle()
        return bool(happened)

    async def rest_mark(self):
        objects = await self._look()
        return None if any(objects.unrest()) else objects.mark()

    async def settle(self):
        deadline, pause = time.monotonic() + PATIENCE, _FIRST_PAUSE
        while True:
            await asyncio.sleep(pause)
            self.objects = await self._look()
            unrest = [*self.objects.unrest()] or await self._learn_identities()
            if not unrest:
                self._outsider.remember()
                self.view = View(self.objects.things(self._data))
                return self.view
            assert time.monotonic() < deadline, f"the namespace does not come to rest: {unrest}"
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def create(self, plural, manifest):
        api_version, kind = _TYPES[plural]
        self._plurals.add(plural)
        return await self._call("POST", self._path(plural), {"apiVersion": api_version, "kind": kind, **manifest})

    async def patch(self, plural, name, patch):
        """A merge patch, or a JSON patch if given a list."""
        media = f"application/{'merge' if isinstance(patch, dict) else 'json'}-patch+json"
        return await self._call("PATCH", f"{self._path(plural)}/{name}", patch, media)

    async def overwrite(self, volume):
        self._data[volume] += "+"
        patch = {"metadata": {"annotations": {_DATA: self._data[volume]}}}
        await self._call("PATCH", f"/api/v1/persistentvolumes/{volume}", patch, "application/merge-patch+json")

    async def delete(self, plural, name):
        return await self._call("DELETE", f"{self._path(plural)}/{name}")

    def reference(self, plural, obj, *, controller=True):
        api_version, kind = _TYPES[plural]
        names = {key: obj["metadata"][key] for key in ("name", "uid")}
        return {"apiVersion": api_version, "kind": kind, **names, "controller": controller}

    async def _look(self):
        """Every kind as of one moment: the sandbox has one etcd, so its versions hold across kinds."""
        objects, moment = Objects({plural: {} for plural in PLURALS}), ""
        objects.snapshots_need_source = self._settings.get("snapshots_need_source", False)
        for plural in list(self._plurals):
            found = await self._call("GET", self._path(plural) + moment)
            objects[plural] = {each["metadata"]["name"]: each for each in found["items"]}
            moment = f"?resourceVersionMatch=Exact&resourceVersion={found['metadata']['resourceVersion']}"
        return objects

    async def _learn_identities(self):
        """Returns the volumes that have none yet."""
        volumes = {claim["spec"]["volumeName"] for claim in self.objects[CLAIMS].values() if is_filled(claim)}
        for name in volumes - self._data.keys():
            reply = await self._http.get(f"/api/v1/persistentvolumes/{name}")
            if data := notes(reply.json()).get(_DATA):
                self._data[name] = data
        return sorted(volumes - self._data.keys())

    def _path(self, plural):
        api_version = _TYPES[plural][0]
        return f"/{'api' if api_version == 'v1' else 'apis'}/{api_version}/namespaces/{self.namespace}/{plural}"

    async def _call(self, method, path, body=None, media="application/json"):
        response = await self._http.request(method, path, json=body, headers={"Content-Type": media})
        if response.is_error:
            raise KubeError(response)
        return response.json()
