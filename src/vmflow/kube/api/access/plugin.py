"""Runs a kubeconfig's exec plugin."""

import base64
import itertools
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from vmflow.core.errors import PlatformError
from vmflow.core.secrets import HIDDEN, remember, scrub
from vmflow.kube.api.access.entries import ClusterEntry, Entry, Exec

_SECONDS = 120
_LONGEST_COMPLAINT = 1500
_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_EXTENSION = "client.authentication.k8s.io/exec"
_SECRET_NAME = re.compile(r"(secret|token|password|key)$", re.IGNORECASE)
_PRINTED_SECRET = re.compile(r'"(?:token|clientKeyData)"\s*:\s*"([^"]+)')


class Status(Entry):
    token: str = ""
    certificate: str = Field(default="", alias="clientCertificateData")
    key: str = Field(default="", alias="clientKeyData")
    expires: Annotated[AwareDatetime, Field(strict=False)] | None = Field(default=None, alias="expirationTimestamp")


class _Answer(Entry):
    api_version: str = Field(default="", alias="apiVersion")
    kind: str = ""
    status: Status = Status()


class Plugin:
    """The variables and the directory are those of its first use, because they too decide who it logs in as."""

    def __init__(self, entry: Exec, cluster: ClusterEntry, authority: bytes) -> None:
        if not entry.command or not all(variable.name for variable in entry.env):
            raise _failed("its exec entry needs a command, and a name for each variable")
        if entry.api_version not in _VERSIONS:
            raise _failed(f"its apiVersion must be {' or '.join(_VERSIONS)}")
        if entry.interactive_mode not in ("", "Never", "IfAvailable", "Always"):
            raise _failed("its interactiveMode must be Never, IfAvailable or Always")
        self._entry = entry
        self._spec = {"cluster": _cluster_info(cluster, authority)} if entry.provide_cluster_info else {}
        self._variables = {**os.environ, **{variable.name: variable.value for variable in entry.env}}
        self._directory = Path.cwd()
        _remember_inputs(entry)

    def run(self) -> Status:
        printed = self._call()
        try:
            answer = _Answer.model_validate(json.loads(printed))
        except ValueError:
            raise _failed("what it printed is not an ExecCredential in JSON") from None
        status = answer.status
        if answer.api_version != self._entry.api_version or answer.kind not in ("ExecCredential", ""):
            raise _failed(f"what it printed is not an ExecCredential of {self._entry.api_version}")
        if bool(status.certificate) != bool(status.key) or not (status.token or status.certificate):
            raise _failed("it must return a token, or a certificate with its key")
        return status

    def _call(self) -> str:
        entry = self._entry
        interactive = entry.interactive_mode != "Never" and os.isatty(0)
        if entry.interactive_mode == "Always" and not interactive:
            raise _failed("its interactiveMode is Always, and there is no terminal")
        spec = {**self._spec, "interactive": interactive}
        request = json.dumps({"kind": "ExecCredential", "apiVersion": entry.api_version, "spec": spec}, default=str)
        try:
            done = subprocess.run(
                [entry.command, *entry.args],
                env={**self._variables, "KUBERNETES_EXEC_INFO": request},
                cwd=self._directory,
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                # A person must see its prompts, such as the address at which to log in.
                stderr=None if interactive or os.isatty(2) else subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise _failed(f"it did not finish in {_SECONDS} s") from None
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", "an argument or a variable is not valid")
            # A command with spaces is a whole command line, secrets and all, in the wrong place.
            program = re.split(r"\s+-", entry.command)[0]
            raise _failed(f"cannot run {program}: {reason}. {' '.join(entry.install_hint.split())}") from None
        for secret in _PRINTED_SECRET.findall(done.stdout):
            remember(secret.replace("\\n", "\n"))
        if done.returncode:
            complaint = done.stderr or ""
            if printed := done.stdout.strip():
                complaint = complaint.replace(printed, HIDDEN)
            raise _failed(f"it ended with status {done.returncode}. {scrub(complaint)[-_LONGEST_COMPLAINT:]}")
        return done.stdout


def _cluster_info(cluster: ClusterEntry, authority: bytes) -> dict[str, Any]:
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    config = next((each.extension for each in cluster.extensions if each.name == _EXTENSION), None)
    return {name: value for name, value in info.items() if value} | {"config": config}


def _remember_inputs(entry: Exec) -> None:
    """A failing plugin may repeat what it was given. Hiding all of that would hide the names of clusters too."""
    given = [(variable.name, variable.value) for variable in entry.env]
    given += [argument.partition("=")[::2] for argument in entry.args]
    given += [(flag, value) for flag, value in itertools.pairwise(entry.args) if flag[:1] == "-" != value[:1]]
    for name, value in given:
        if _SECRET_NAME.search(name):
            remember(value)


def _failed(reason: str) -> PlatformError:
    return PlatformError(f"the kubeconfig's credential plugin failed: {reason.strip()}")
