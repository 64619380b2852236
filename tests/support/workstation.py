"""A home directory in which a test writes kubeconfigs, and from which kubectl and vmflow call the witnesses."""

import json
import os
import subprocess

from ruamel.yaml import YAML

from support.witnesses import b64, id_token
from vmflow.kube.api.client import Client
from vmflow.kube.auth.connection import KubeConnection

V1 = "client.authentication.k8s.io/v1"
BETA = "client.authentication.k8s.io/v1beta1"

_PLUGIN = """#!/bin/sh
here=${0%/*}
printf '%s\\n' "$KUBERNETES_EXEC_INFO" "$(pwd -P)" "$PROFILE" "$INHERITED" "$@" > "$here/plugin-saw"
printf x >> "$here/plugin-calls"
cat "$here/plugin-answer"
"""


def entry(**fields):
    """`as_` is `as`, and `proxy_url` is `proxy-url`. A field that is None is left out."""
    return {name.rstrip("_").replace("_", "-"): value for name, value in fields.items() if value is not None}


class Workstation:
    """Its attributes include the witnesses' own. Commands run in `work`, and kubeconfigs are kept elsewhere."""

    def __init__(self, witnesses, home, monkeypatch):
        self._witnesses, self._patch, self.home = witnesses, monkeypatch, home
        (home / "work").mkdir()
        monkeypatch.chdir(home / "work")
        for name in list(os.environ):
            if name.upper().endswith("_PROXY") or name.startswith(("KUBE", "K8S_AUTH_", "SSL_CERT_")):
                monkeypatch.delenv(name)
        # With no server to go to, kubectl would otherwise call whatever listens on port 8080.
        self.export(HOME=home, KUBERNETES_MASTER=self.fallback.url)

    def __getattr__(self, name):
        return getattr(self._witnesses, name)

    def export(self, **variables):
        for name, value in variables.items():
            self._patch.setenv(name, str(value))

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            yaml = YAML()
            yaml.representer.ignore_aliases = lambda _: True
            yaml.dump(content, path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    def config(self, name="dev", user=None, **cluster):
        """One context, cluster and user, all called `name`."""
        usual = {"server": getattr(self, name).url, "certificate_authority_data": b64(self.authority.pem)}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": entry(**usual | cluster)}],
            "users": [{"name": name, "user": {"token": f"{name}-token"} if user is None else user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }

    def use(self, *configs):
        """Write each into a directory of its own, `0`, `1` and so on, and list them in KUBECONFIG."""
        paths = [self.write(f"{number}/config", config) for number, config in enumerate(configs)]
        self.export(KUBECONFIG=os.pathsep.join(paths))

    def certificate(self, holder):
        return entry(client_certificate_data=b64(holder.pem), client_key_data=b64(holder.key))

    def plugin(self, status=None, version=V1, **fields):
        """A user whose exec plugin, `0/plugin`, answers with `status`."""
        command = self.write("0/plugin", _PLUGIN)
        (self.home / "0/plugin").chmod(0o700)
        self.plugin_answers({"token": "plugin-token"} if status is None else status, version)
        return {"exec": entry(**{"apiVersion": version, "command": command, "interactiveMode": "Never"} | fields)}

    def plugin_answers(self, status, version=V1):
        self.write("0/plugin-answer", json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))

    def plugin_saw(self):
        """Its request, directory, two variables and arguments, if it has run since the last look."""
        note = self.home / "0/plugin-saw"
        if not note.exists():
            return None
        text = note.read_text()
        note.unlink()
        request, end = json.JSONDecoder().raw_decode(text)
        return request, text[end:].lstrip().splitlines()

    def oidc(self, **fields):
        usual = {
            "idp_issuer_url": self.issuer.url,
            "idp_certificate_authority_data": b64(self.authority.pem),
            "client_id": "cli",
            "client_secret": "client-s3cret",
            "id_token": id_token("expired", expires=1),
            "refresh_token": "refresh-1",
        }
        return {"auth-provider": {"name": "oidc", "config": entry(**usual | fields)}}

    def kubectl(self, program, *arguments):
        return subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def client(self, **options):
        client = Client(KubeConnection.parse(options).with_environment())
        self.clients.append(client)
        return client

    async def call(self, client=None, **options):
        """What the server saw of vmflow's request."""
        await (client or self.client(**options)).request("GET", "/version")
        return self.requests[-1]
