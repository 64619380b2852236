"""`python floor.py MANIFESTS`: the least that a Python client can do. It creates DataVolumes and watches them.

No Prefect, no validation, no plan, no retries and no report.
"""

import asyncio
import json
import os
import ssl
import sys
from pathlib import Path
from typing import Any

import httpx

IN_FLIGHT = 16


async def create_and_wait(manifests: list[Any], kubeconfig: Any) -> None:
    cluster, user = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]
    tls = ssl.create_default_context(cafile=cluster["certificate-authority"])
    namespace = manifests[0]["metadata"]["namespace"]
    url = f"{cluster['server']}/apis/cdi.kubevirt.io/v1beta1/namespaces/{namespace}/datavolumes"
    unsent = iter(manifests)
    unready = {manifest["metadata"]["name"] for manifest in manifests}

    # One connection each: httpx is much slower with many in one pool.
    def connect() -> httpx.AsyncClient:
        headers = {"Authorization": f"Bearer {user['token']}"}
        return httpx.AsyncClient(verify=tls, headers=headers, timeout=600, trust_env=False)

    async def create() -> None:
        async with connect() as http:
            for manifest in unsent:
                (await http.post(url, json=manifest)).raise_for_status()

    async def watch() -> None:
        async with connect() as http:
            while True:  # The server ends a watch that falls behind.
                async with http.stream("GET", url, params={"watch": "true"}) as response:
                    async for line in response.raise_for_status().aiter_lines():
                        volume = json.loads(line)["object"]
                        if "spec" in volume and volume.get("status", {}).get("phase") == "Succeeded":
                            unready.discard(volume["metadata"]["name"])
                        if not unready:
                            return

    await asyncio.gather(watch(), *(create() for _ in range(IN_FLIGHT)))


if __name__ == "__main__":
    items = json.loads(Path(sys.argv[1]).read_text())["items"]
    asyncio.run(create_and_wait(items, json.loads(Path(os.environ["KUBECONFIG"]).read_text())))
