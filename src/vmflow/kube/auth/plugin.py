"""An exec plugin. Not through the library's loader, which only logs a failure, and goes on with no credential."""

import base64
import itertools
import os
import re
import shutil
import sys
from pathlib import Path

from vmflow.core.errors import PlatformError
from vmflow.core.secrets import remember, scrub
from vmflow.kube.auth.kubeconfig import Entry

_SECONDS = 120
_LONGEST_COMPLAINT = 1500
_LAUNCHER = Path(__file__).with_name("plugin_launcher.py")
_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_TOLD = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
_SECRET_NAME = re.compile(r"(secret|token|password|key)$", re.IGNORECASE)


class Plugin:
    """The variables and the directory are those of its first use, because they too decide who it logs in as."""

    def __init__(self, entry: Entry, cluster: Entry, authority: bytes) -> None:
        from kubernetes import config

        variables = [{"name": each.get("name"), "value": each.get("value") or ""} for each in entry.get("env", [])]
        if "command" not in entry or not all(each["name"] for each in variables):
            raise _failed("its exec entry needs a command, and a name for each variable")
        if entry.get("apiVersion") not in _VERSIONS:
            raise _failed(f"its apiVersion must be {' or '.join(_VERSIONS)}")
        if entry.get("interactiveMode") not in (None, "Never", "IfAvailable", "Always"):
            raise _failed("its interactiveMode must be Never, IfAvailable or Always")
        self._entry = entry = entry | {"env": variables}
        _remember_inputs(entry)
        node = config.kube_config.ConfigNode
        told = node("cluster", _cluster_info(cluster, authority))
        self._provider = config.exec_provider.ExecProvider(node("exec", entry), Path.cwd(), told)
        self._program = shutil.which(entry["command"])

    def run(self) -> tuple[str, bytes, bytes, float | None]:
        """The token, the certificate, its key, and when they expire."""
        from kubernetes import config

        self._provider.args = self._command()
        try:
            status = self._provider.run()
            token, certificate, key, expiry = (
                status.get(name) or ""
                for name in ("token", "clientCertificateData", "clientKeyData", "expirationTimestamp")
            )
            if bool(certificate) != bool(key) or not (token.strip() or certificate):
                raise _failed("it must return a token, or a certificate with its key")
            expires = config.dateutil.parse_rfc3339(expiry).timestamp() if expiry else None
            return token, certificate.encode(), key.encode(), expires
        except config.ConfigException as error:
            reason = re.sub(r"^exec: (process returned 1\. )?", "", str(error))
            raise _failed(scrub(reason)[-_LONGEST_COMPLAINT:]) from None
        except (AttributeError, OSError, TypeError, ValueError):
            # On a terminal, the library trips over any failure. The launcher has then shown the reason.
            raise _failed("it gave no valid ExecCredential") from None

    def _command(self) -> list[str]:
        entry = self._entry
        if not self._program:
            # A command with spaces is a whole command line, secrets and all, in the wrong place.
            program, hint = re.split(r"\s+-", entry["command"])[0], " ".join(entry.get("installHint", "").split())
            raise _failed(f"cannot run {program}: there is no such program. {hint}")
        may_ask = entry.get("interactiveMode") != "Never" and os.isatty(0)
        if entry.get("interactiveMode") == "Always" and not may_ask:
            raise _failed("its interactiveMode is Always, and there is no terminal")
        terminal = "ask" if may_ask else "show" if os.isatty(2) else "none"
        launcher = [sys.executable, "-I", "-S", str(_LAUNCHER), str(_SECONDS), terminal]
        return [*launcher, self._program, *entry.get("args", [])]


def _cluster_info(cluster: Entry, authority: bytes) -> Entry:
    """The library would pass the entry as it is, and so a path in place of the authority."""
    info = {key: cluster.get(key) for key in _TOLD} | {
        "certificate-authority-data": base64.b64encode(authority).decode()
    }
    extensions = {each.get("name"): each.get("extension") for each in cluster.get("extensions", [])}
    return {key: value for key, value in info.items() if value} | {
        "config": extensions.get("client.authentication.k8s.io/exec")
    }


def _remember_inputs(entry: Entry) -> None:
    """A failing plugin may repeat what it was given. Hiding all of that would hide the names of clusters too."""
    arguments = entry.get("args", [])
    given = [(variable["name"], variable["value"]) for variable in entry["env"]]
    given += [argument.partition("=")[::2] for argument in arguments]
    given += [(flag, value) for flag, value in itertools.pairwise(arguments) if flag[:1] == "-" != value[:1]]
    for name, value in given:
        if _SECRET_NAME.search(name):
            remember(value)


def _failed(reason: str) -> PlatformError:
    return PlatformError(f"the kubeconfig's credential plugin failed: {reason.strip()}")
