"""Somebody else's mutating webhook, on loopback, for one namespace."""

import base64
import copy
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.waiting import eventually
from vmflow.sandbox.tls import write_certificates

CONFIGURATIONS = "mutatingwebhookconfigurations"


def _handler(change, heard):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request, patch = review.pop("request"), []
            if request["kind"]["kind"] == "ConfigMap":
                heard.append(request)
            else:
                changed = copy.deepcopy(request["object"])
                change(changed)
                patch = [{"op": "add", "path": "/spec", "value": changed["spec"]}]
            encoded = base64.b64encode(json.dumps(patch).encode()).decode()
            response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": encoded}
            body = json.dumps({**review, "response": response}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    return Handler


@contextmanager
def mutating_webhook(kube, directory, group, plural, change):
    """`change` edits the spec of each object in place."""
    heard, context = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority, identity = write_certificates(directory)
    context.load_cert_chain(identity)

    def is_asked():
        heard.clear()
        kube.http.post(kube.path("configmaps"), params={"dryRun": "All"}, json={"metadata": {"name": "probe"}})
        return bool(heard)

    with ThreadingHTTPServer(("127.0.0.1", 0), _handler(change, heard)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        bundle = base64.b64encode(authority.read_bytes()).decode()
        rule = {"apiGroups": [group, ""], "apiVersions": ["*"], "resources": [plural, "configmaps"]}
        webhook = {
            "name": "policy.example.org",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": bundle},
            "rules": [{**rule, "operations": ["CREATE", "UPDATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        kube.create(CONFIGURATIONS, {"metadata": {"name": kube.namespace}, "webhooks": [webhook]})
        try:
            eventually(is_asked, "the webhook to be in force")
            yield
        finally:
            kube.delete(CONFIGURATIONS, kube.namespace)
            eventually(lambda: not is_asked(), "the webhook to be gone")
            server.shutdown()
