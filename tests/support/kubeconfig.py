"""Plain HTTP as the user of a kubeconfig that the sandbox wrote."""

import ssl
from pathlib import Path

import httpx
from ruamel.yaml import YAML


def client_for(kubeconfig):
    config = YAML(typ="safe").load(Path(kubeconfig))
    cluster = config["clusters"][0]["cluster"]
    return httpx.Client(
        base_url=cluster["server"],
        verify=ssl.create_default_context(cafile=cluster["certificate-authority"]),
        headers={"Authorization": f"Bearer {config['users'][0]['user']['token']}"},
        timeout=60,
    )
