"""Run the stand-ins until the process is ended, and write `ready` into the directory once they work."""

import argparse
import asyncio
import gc
import logging
from pathlib import Path

from starlette.responses import JSONResponse
from starlette.routing import Route

from vmflow.sandbox.standins.admission import Admission
from vmflow.sandbox.standins.cluster import Cluster
from vmflow.sandbox.standins.guests import power
from vmflow.sandbox.standins.guests.instances import Instances
from vmflow.sandbox.standins.guests.machines import Machines
from vmflow.sandbox.standins.guests.migrations import Migrations
from vmflow.sandbox.standins.guests.pools import Pools
from vmflow.sandbox.standins.guests.replicasets import ReplicaSets
from vmflow.sandbox.standins.guests.tunnel import Tunnel
from vmflow.sandbox.standins.install import install
from vmflow.sandbox.standins.kubelet import Kubelet
from vmflow.sandbox.standins.release import RELEASES
from vmflow.sandbox.standins.server import Server, discovery
from vmflow.sandbox.standins.snapshots.driver import VolumeSnapshots
from vmflow.sandbox.standins.snapshots.machines import Snapshots
from vmflow.sandbox.standins.snapshots.restores import Restores
from vmflow.sandbox.standins.storage import uploads
from vmflow.sandbox.standins.storage.contents import Contents
from vmflow.sandbox.standins.storage.datavolumes import DataVolumes
from vmflow.sandbox.standins.storage.provisioner import Provisioner, Reclaimer
from vmflow.sandbox.standins.storage.workers import Workers


async def _build_server(cluster: Cluster, directory: Path) -> Server:
    identity = await cluster.api.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    routes = [
        *Admission(cluster, identity["status"]["userInfo"]["username"]).routes,
        *power.Power(cluster).routes,
        Route(f"/apis/{power.GROUP_VERSION}/version", lambda _: JSONResponse({"gitVersion": cluster.release.name})),
        *Tunnel(cluster).routes,
        *uploads.Uploads(cluster).routes,
        discovery(power.GROUP_VERSION, "", "update", [f"virtualmachines/{action}" for action in power.ACTIONS]),
        discovery(uploads.GROUP_VERSION, "UploadTokenRequest", "create", ["uploadtokenrequests"]),
    ]
    return Server(routes, directory)


async def run(kubeconfig: Path, directory: Path, release: str) -> None:
    cluster = Cluster(kubeconfig)
    controllers = [
        Kubelet(cluster, cluster.pods),
        Provisioner(cluster, cluster.claims),
        Reclaimer(cluster, cluster.volumes),
        Workers(cluster, cluster.claims),
        Contents(cluster, cluster.claims),
        DataVolumes(cluster, cluster.data_volumes),
        Instances(cluster, cluster.instances),
        ReplicaSets(cluster, cluster.replica_sets),
        Machines(cluster, cluster.machines),
        Pools(cluster, cluster.pools),
        Migrations(cluster, cluster.migrations),
        VolumeSnapshots(cluster, cluster.volume_snapshots),
        Snapshots(cluster, cluster.snapshots),
        Restores(cluster, cluster.restores),
    ]
    server = await _build_server(cluster, directory)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.serve([server.socket]))
        for store in cluster.stores:
            tasks.create_task(store.run())
        await install(cluster, server, release)
        for store in cluster.stores:
            await store.synced.wait()
        for controller in controllers:
            tasks.create_task(controller.run())
        (directory / "ready").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kubeconfig", type=Path, required=True)
    parser.add_argument("--directory", type=Path, required=True)
    parser.add_argument("--release", choices=RELEASES, required=True)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    arguments.directory.mkdir(parents=True, exist_ok=True)
    gc.set_threshold(50_000)  # Most of what is allocated stays, in the stores.
    asyncio.run(run(arguments.kubeconfig, arguments.directory, arguments.release))


if __name__ == "__main__":
    main()
