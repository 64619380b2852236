"""A kubeconfig's `auth-provider: oidc`: an ID token, refreshed at its issuer when it has expired."""

import json
import logging
import shutil
import tempfile
import time
from pathlib import Path
from urllib.parse import quote_plus

import httpx
from ruamel.yaml import YAML

from vmflow.core.errors import PlatformError
from vmflow.core.secrets import remember
from vmflow.kube.api.access.addresses import basic, environment_proxy, server_url, without_login
from vmflow.kube.api.access.entries import AuthProvider, decode_base64
from vmflow.kube.api.access.kubeconfig import load_tree
from vmflow.kube.api.access.tls import Trust, read_file

_log = logging.getLogger(__name__)

_EARLY_SECONDS = 10
_REQUEST_SECONDS = 30
_TOKENS = ("id-token", "refresh-token")


class Oidc:
    def __init__(self, provider: AuthProvider, user_name: str, persist_to: Path | None) -> None:
        if provider.name != "oidc":
            raise PlatformError(
                f"the kubeconfig's auth-provider {provider.name} is not in kubectl or vmflow; "
                "use an exec plugin, such as gke-gcloud-auth-plugin or kubelogin"
            )
        self._config = _settings(provider)
        if not {"idp-issuer-url", "client-id"} <= self._config.keys():
            raise PlatformError("the kubeconfig's oidc auth-provider needs idp-issuer-url and client-id")
        self._issuer = server_url(self._config["idp-issuer-url"], "the kubeconfig's idp-issuer-url", "https")
        self._tokens = self._stored = _tokens(self._config)
        self._user_name = user_name
        self._persist_to = persist_to

    def notice(self, provider: AuthProvider) -> None:
        """Take over tokens that somebody else has stored meanwhile: a refresh token may work only once."""
        config = _settings(provider)
        is_same_client = all(config.get(name) == self._config[name] for name in ("idp-issuer-url", "client-id"))
        if is_same_client and _tokens(config) != self._stored:
            self._tokens = self._stored = _tokens(config)

    def token(self) -> tuple[str, float]:
        """The ID token, and when to ask for the next."""
        if _good_until(self._tokens.get("id-token")) <= time.time():
            self._tokens = self._tokens | self._refresh()
            if self._persist_to:
                self._persist(self._persist_to)
        return self._tokens["id-token"], _good_until(self._tokens["id-token"])

    def _refresh(self) -> dict[str, str]:
        if "refresh-token" not in self._tokens:
            raise PlatformError("the kubeconfig's id-token has expired, and it has no refresh-token; log in again")
        issuer = without_login(self._issuer)
        client, secret = self._config["client-id"], self._config.get("client-secret", "")
        form = {"grant_type": "refresh_token", "refresh_token": self._tokens["refresh-token"]}
        try:
            discovery = self._ask("GET", httpx.URL(f"{issuer}/.well-known/openid-configuration"))
            endpoint = httpx.URL(discovery.raise_for_status().json()["token_endpoint"])
            reply = self._ask("POST", endpoint, form, {"Authorization": basic(quote_plus(client), quote_plus(secret))})
            if reply.is_client_error:
                # Issuers differ in where they want the client's login.
                form |= {"client_id": client, **({"client_secret": secret} if secret else {})}
                reply = self._ask("POST", endpoint, form)
            answer = reply.raise_for_status().json()
            fresh = {"id-token": answer["id_token"], "refresh-token": answer.get("refresh_token")}
            return _tokens(_settings(AuthProvider(config=fresh))) | {"id-token": str(answer["id_token"])}
        except httpx.HTTPStatusError as error:
            reason = f"it answered {error.response.status_code}; log in again"
        except httpx.HTTPError as error:
            reason = str(error) or "no answer in time"
        except (httpx.InvalidURL, ValueError, LookupError, TypeError):
            reason = "it gave no ID token"
        raise PlatformError(f"cannot refresh the kubeconfig's id-token at {issuer}: {reason}")

    def _ask(
        self, method: str, url: httpx.URL, form: dict[str, str] | None = None, headers: dict[str, str] | None = None
    ) -> httpx.Response:
        tls, proxy = Trust(self._authority()).context(), environment_proxy(url)
        with httpx.Client(verify=tls, proxy=proxy, trust_env=False, timeout=_REQUEST_SECONDS) as client:
            return client.request(method, url, data=form, headers=headers, follow_redirects=method == "GET")

    def _authority(self) -> bytes:
        if data := self._config.get("idp-certificate-authority-data"):
            try:
                return decode_base64(data)
            except ValueError:
                raise PlatformError("the kubeconfig's idp-certificate-authority-data is not base64") from None
        path = self._config.get("idp-certificate-authority")
        return read_file(path, "idp-certificate-authority", show_path=True) if path else b""

    def _persist(self, file: Path) -> None:
        try:
            file = file.resolve()
            content = file.read_bytes()
            tree = load_tree(content)
            [user] = [each["user"] for each in tree["users"] if each.get("name") == self._user_name]
            config = user["auth-provider"]["config"]
            if _tokens(config) != self._stored:
                return  # Somebody has logged in again meanwhile, and theirs stay.
            config.update(self._tokens)
            with tempfile.TemporaryDirectory(dir=file.parent) as directory:
                draft = Path(directory, file.name)
                if content.lstrip().startswith(b"{"):
                    draft.write_text(json.dumps(tree, indent=2))
                else:
                    yaml = YAML(typ="safe", pure=True)
                    # kubectl reads YAML 1.1, in which more words need quotes.
                    yaml.version, yaml.default_flow_style = (1, 1), False
                    yaml.dump(tree, draft, transform=lambda text: text.removeprefix("%YAML 1.1\n---\n"))
                shutil.copymode(file, draft)
                draft.replace(file)
            self._stored = self._tokens
        except Exception as error:
            # The run has its token either way, and a parser's message would quote the file.
            _log.warning("cannot write the refreshed tokens to %s (%s)", file, type(error).__name__)


def _settings(provider: AuthProvider) -> dict[str, str]:
    for name in (*_TOKENS, "client-secret"):
        remember(provider.config.get(name))
    return {name: value for name, value in provider.config.items() if value}


def _tokens(config: dict[str, str]) -> dict[str, str]:
    return {name: config[name] for name in _TOKENS if config.get(name)}


def _good_until(token: str | None) -> float:
    if not token:
        return 0
    import jwt  # Slow to import, and few logins need it.

    try:
        return float(jwt.decode(token, options={"verify_signature": False}).get("exp", 0)) - _EARLY_SECONDS
    except (jwt.InvalidTokenError, TypeError, ValueError):
        raise PlatformError("the kubeconfig's id-token is not a JWT; log in again") from None
