"""A program in which the library refreshes an ID token: settings in, and new settings or a reason out.

It has a process of its own because the library sets no time limit and logs the tokens, and so that what is replaced in
the library here touches no other user of it.
"""

import base64
import json
import sys
from functools import partial
from typing import Any

from kubernetes import config

_EXPIRED = "e30.{}.".format(base64.urlsafe_b64encode(b'{"exp":1}').decode())


class _OneLogin(config.kube_config.OAuth2Session):  # type: ignore[misc]
    """The library gives the client's login in a header and in the form at once, which OAuth forbids."""

    auto_refresh_kwargs: dict[str, str]

    def refresh_token(self, **request: Any) -> Any:
        form, self.auto_refresh_kwargs = self.auto_refresh_kwargs, {}
        try:
            return super().refresh_token(**request)
        except config.kube_config.oauthlib.oauth2.OAuth2Error:
            return super().refresh_token(**request | {"auth": None} | {key: form[key] for key in form if form[key]})


def main() -> int:
    settings, proxy_headers = json.load(sys.stdin)
    settings["id-token"] = _EXPIRED
    library = config.kube_config
    library.OAuth2Session = _OneLogin
    # Its first request is made for no host, and so would pass by the proxy.
    library.Configuration = partial(library.Configuration, host=settings["idp-issuer-url"], proxy_headers=proxy_headers)
    alone = {
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {}}],
        "users": [{"name": "it", "user": {"auth-provider": {"name": "oidc", "config": settings}}}],
    }
    try:
        config.load_kube_config_from_dict(alone, "it", library.Configuration())
    except Exception as error:
        print(_reason(error))
        return 1
    # The library passes over some refusals in silence.
    is_refreshed = settings["id-token"] != _EXPIRED
    print(json.dumps(settings) if is_refreshed else "it gave no ID token; log in again")
    return 0 if is_refreshed else 1


def _reason(error: Exception) -> str:
    """Not the error's own text, which may quote a token."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted; set idp-certificate-authority"
    if isinstance(error, config.kube_config.oauthlib.oauth2.OAuth2Error):
        return f"it answered {error.error}; log in again"
    kind = type(getattr(error, "reason", None) or error).__name__
    return f"it cannot be reached, or its settings or its answer are not valid ({kind})"


if __name__ == "__main__":
    sys.exit(main())
