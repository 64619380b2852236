"""etcd, kube-apiserver, kube-controller-manager and the stand-in controllers."""

import json
import secrets
import sys
from pathlib import Path
from typing import Any

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from vmflow.sandbox.access import CONTROLLER_MANAGER, NAMESPACE, OPERATOR, STAND_INS, USERS, ClusterAccess
from vmflow.sandbox.binaries import find_program
from vmflow.sandbox.crds import apply_crd, is_established
from vmflow.sandbox.processes import LOOPBACK, Processes
from vmflow.sandbox.tls import write_certificates

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [
        {"level": "None", "users": ["system:apiserver", CONTROLLER_MANAGER, STAND_INS, OPERATOR]},
        {"level": "Metadata"},
    ],
}


class ControlPlane:
    def __init__(self, processes: Processes, crds: dict[Path, list[dict[str, Any]]], kubevirt: str) -> None:
        self._processes = processes
        self._kubevirt = kubevirt
        self._crds = crds
        self._programs = {name: find_program(name) for name in ("etcd", "kube-apiserver", "kube-controller-manager")}
        self._directory = processes.directory / "kubernetes"
        self._signing_key = self._directory / "service-accounts.key"
        self._etcd_url = f"http://{LOOPBACK}:{processes.free_port()}"
        self._port = processes.free_port()
        tokens = {user: secrets.token_urlsafe(24) for user in USERS}
        self._access = ClusterAccess(self._directory, f"https://{LOOPBACK}:{self._port}", tokens)

    def start(self) -> dict[str, str]:
        self._write_configuration()
        self._start_etcd()
        self.start_apiserver()
        with self._access.client() as client:
            client.post("/api/v1/namespaces", json={"metadata": {"name": NAMESPACE}}).raise_for_status()
            # The garbage collector and the quotas would take half a minute to notice kinds that came later.
            names = [apply_crd(client, crd, file) for file, crds in self._crds.items() for crd in crds]
            self._processes.wait_until("kube-apiserver", lambda: all(is_established(client, name) for name in names))
            self._start_controller_manager()
            self._start_stand_ins()
            account = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/default"
            self._processes.wait_until("kube-controller-manager", lambda: client.get(account).is_success)
        return {"KUBECONFIG": str(self._access.write_kubeconfig(self._processes.directory / "kubeconfig"))}

    def start_apiserver(self) -> None:
        """Start the API server, killing the one that is running."""
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self._identity}",
            f"--tls-private-key-file={self._identity}",
            f"--token-auth-file={self._directory / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            # This plugin refuses pods in a new namespace until the default account has been made.
            "--disable-admission-plugins=ServiceAccount",
            f"--audit-policy-file={self._directory / 'audit-policy.json'}",
            f"--audit-log-path={self._access.audit_log}",
            "--audit-log-mode=blocking",
            "--audit-log-maxsize=100000",  # megabytes: never rotated, so that readers can keep an offset
            "--profiling=false",
        )
        self._processes.wait_until("kube-apiserver", self._apiserver_is_ready)

    def _write_configuration(self) -> None:
        self._directory.mkdir()
        # The RSA key that the server would make for itself costs far more in each handshake.
        _, self._identity = write_certificates(self._directory)
        self._access.save()
        rows = [f"{token},{user},{user},system:masters\n" for user, token in self._access.tokens.items()]
        (self._directory / "tokens.csv").write_text("".join(rows))
        (self._directory / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
        self._signing_key.write_bytes(
            ec.generate_private_key(ec.SECP256R1()).private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
            )
        )

    def _start_etcd(self) -> None:
        peer_url = f"http://{LOOPBACK}:{self._processes.free_port()}"
        self._start(
            "etcd",
            f"--data-dir={self._directory / 'etcd'}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        )

    def _apiserver_is_ready(self) -> bool:
        try:
            with self._access.client() as client:
                return client.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def _start_controller_manager(self) -> None:
        self._start(
            "kube-controller-manager",
            f"--kubeconfig={self._kubeconfig(CONTROLLER_MANAGER)}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            "--pvclaimbinder-sync-period=2s",  # the binder tries a write that conflicted again only then
            f"--service-account-private-key-file={self._signing_key}",
            f"--root-ca-file={self._access.certificate_authority}",
            f"--flex-volume-plugin-dir={self._directory / 'volume-plugins'}",  # it would create one under /usr
            # No node sends heartbeats, so these two would evict and delete every pod.
            "--controllers=*,-nodelifecycle,-podgc",
        )

    def _start_stand_ins(self) -> None:
        directory = self._processes.directory / "standins"
        directory.mkdir()
        arguments = [
            "--kubeconfig",
            str(self._kubeconfig(STAND_INS)),
            "--directory",
            str(directory),
            "--release",
            self._kubevirt,
        ]
        self._processes.start("stand-ins", [sys.executable, "-P", "-m", "vmflow.sandbox.standins", *arguments])
        self._processes.wait_until("stand-ins", (directory / "ready").exists)

    def _kubeconfig(self, user: str) -> Path:
        path = self._directory / f"{user.partition(':')[2]}.kubeconfig"
        return self._access.write_kubeconfig(path, token=self._access.tokens[user])

    def _start(self, program: str, *arguments: str) -> None:
        # Memory for time: with heaps this small, Go's collector would run all the while.
        self._processes.start(program, [self._programs[program], *arguments], {"GOGC": "300"})
