"""The API server's address and users, and kubeconfigs for them."""

import json
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import httpx

CONTEXT = "lab"
NAMESPACE = "vms"

ADMIN = "admin"
OPERATOR = "sandbox:operator"  # sets things up, for the sandbox and for tests
STAND_INS = "sandbox:stand-ins"
CONTROLLER_MANAGER = "system:kube-controller-manager"
USERS = (ADMIN, OPERATOR, STAND_INS, CONTROLLER_MANAGER)


@dataclass(frozen=True)
class ClusterAccess:
    """How to reach the API server whose files are in `directory`."""

    directory: Path
    server: str
    tokens: dict[str, str]

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls(directory, **json.loads((directory / "access.json").read_text()))

    def save(self) -> None:
        (self.directory / "access.json").write_text(json.dumps({"server": self.server, "tokens": self.tokens}))

    @property
    def certificate_authority(self) -> Path:
        return self.directory / "ca.pem"

    @property
    def audit_log(self) -> Path:
        return self.directory / "audit.log"

    def client(self) -> httpx.Client:
        """A client with every permission, whose requests stay out of the audit log."""
        return httpx.Client(
            base_url=self.server,
            headers={"Authorization": f"Bearer {self.tokens[OPERATOR]}"},
            verify=ssl.create_default_context(cafile=self.certificate_authority),
            trust_env=False,
            timeout=60,
        )

    def write_kubeconfig(
        self, path: Path, *, token: str | None = None, namespace: str = NAMESPACE, server: str | None = None
    ) -> Path:
        """Write a kubeconfig: the administrator's, unless a token is given."""
        cluster = {"server": server or self.server, "certificate-authority": str(self.certificate_authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": CONTEXT,
            "clusters": [{"name": CONTEXT, "cluster": cluster}],
            "users": [{"name": CONTEXT, "user": {"token": token or self.tokens[ADMIN]}}],
            "contexts": [{"name": CONTEXT, "context": {"cluster": CONTEXT, "user": CONTEXT, "namespace": namespace}}],
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=2))
        return path
