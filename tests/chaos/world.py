"""One schedule's own namespace, DECORT cloud, proxies and copy of the example pipeline."""

import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import httpx
from ruamel.yaml import YAML
from support.kube import Kube
from support.standins import CLAIMS, SETS, claim, replica_set

from chaos.schedule import DECORT, KUBERNETES, PREFECT, Schedule
from vmflow.sandbox.decort import Guesses, Simulator
from vmflow.sandbox.proxy import Proxy


@dataclass
class World:
    schedule: Schedule
    kube: Kube
    cloud: Simulator
    proxies: dict[str, Proxy]
    directory: Path

    def pipeline(self, **defaults):
        """The example, under a name and a block of its own: the name is its lock, and the block leads to its cloud."""
        yaml, name = YAML(), self.kube.namespace
        document = yaml.load((files("vmflow.deployments") / "examples" / "shop.yaml").read_text())
        document["name"] = document["connections"]["decort"]["block"] = document["vars"]["namespace"] = name
        document["vars"]["storage_class"] = self.schedule.storage_class
        document["defaults"].update(defaults)
        yaml.dump(document, path := self.directory / "shop.yaml")
        return path

    @property
    def kubeconfig(self):
        return self.directory / "kubeconfig"

    def issue_kubeconfig(self, token=None):
        self.kube.kubeconfig(server=self.proxies[KUBERNETES].url, token=token).replace(self.kubeconfig)


@contextmanager
def new_world(schedule, cluster, prefect, directory):
    directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        name = f"chaos-{schedule.seed}-{uuid.uuid4().hex[:6]}"
        kube = Kube(cluster, stack.enter_context(cluster.client()), name, directory)
        kube.create("namespaces", {"metadata": {"name": name}})
        stack.callback(kube.delete, "namespaces", name)
        guesses = Guesses.contrary() if schedule.contrary_guesses else Guesses()
        cloud = Simulator(schedule.decort_version, guesses=guesses, passing_seconds=schedule.passing_seconds)
        upstreams = {KUBERNETES: cluster.server, DECORT: stack.enter_context(cloud).url, PREFECT: prefect.url}
        proxies = {
            platform: stack.enter_context(Proxy(url, cluster.certificate_authority))
            for platform, url in upstreams.items()
        }
        world = World(schedule, kube, cloud, proxies, directory)
        world.issue_kubeconfig()
        _save_block(world, prefect)
        _add_bystanders(kube, cloud.state)
        kube.tune(**schedule.delays)
        yield world


def _save_block(world, server):
    """Like the sandbox's `ds1`, through the proxy."""
    data = {
        name.removeprefix("DECORT_").lower(): value.replace(world.cloud.url, world.proxies[DECORT].url)
        for name, value in world.cloud.env.items()
    }
    with httpx.Client(base_url=server.url, auth=server.login, trust_env=False, verify=False, timeout=120) as prefect:
        model = prefect.get("/block_types/slug/decort-credentials/block_documents/name/ds1").raise_for_status().json()
        block = {"name": world.kube.namespace, "data": data}
        block |= {key: model[key] for key in ("block_schema_id", "block_type_id")}
        prefect.post("/block_documents/", json=block).raise_for_status()


def _add_bystanders(kube, state):
    """Each could be taken for something in the file: by a part of its name, or by its name in another place."""
    canary = replica_set()
    canary["metadata"]["name"] = "web-canary"
    canary["spec"]["selector"]["matchLabels"] = canary["spec"]["template"]["metadata"]["labels"] = {"app": "canary"}
    kube.create(SETS, canary)
    kube.create(CLAIMS, claim("base-image-old"))
    kube.create("secrets", {"metadata": {"name": "web"}, "stringData": {"key": "value"}})
    kube.wait_until(SETS, "web-canary", lambda found: found["status"]["readyReplicas"] == 1)
    kube.wait_until(CLAIMS, "base-image-old", lambda found: found["status"]["phase"] == "Bound")

    replica = state.add_compute("shop-postgres-2", tech_status="STARTED", networks=[("VINS", 20)])
    state.add_compute("shop-postgres", rg_id=state.add_group("demo-staging").id)
    state.add_disk("shop-pgdata-2", 200, compute_id=replica.id)
    state.add_disk("shop-pgdata", 200, account_id=8)
