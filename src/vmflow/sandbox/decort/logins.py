"""The single sign-on service, the legacy login, and the check made on every call."""

import secrets
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from vmflow.sandbox.decort.endpoints import Form
from vmflow.sandbox.decort.errors import require
from vmflow.sandbox.decort.guesses import Guesses
from vmflow.sandbox.decort.model import USER


class Logins:
    def __init__(self, lifetime: float) -> None:
        self.lifetime = lifetime  # of session keys, and the longest that a token request can get
        self.app_id, self.app_secret = "demo-app", secrets.token_hex(16)
        self.user, self.password = "demo", secrets.token_hex(16)
        self._key = ec.generate_private_key(ec.SECP384R1())
        # What was issued is remembered with its expiry: a token need not carry one, and a look-up costs no signature.
        self._tokens: dict[str, float] = {}
        self._sessions: dict[str, float] = {}

    def issue_token(self, guesses: Guesses, lifetime: float) -> str:
        username, issuer = USER.split("@")
        expiry = int(time.time() + lifetime)
        claims = {"username": username, "iss": issuer, "jti": secrets.token_hex(8)}
        token = jwt.encode(claims | {"exp": expiry} if guesses.token_has_exp else claims, self._key, "ES384")
        self._tokens[token] = expiry
        return token

    def expire_all(self) -> None:
        self._tokens = dict.fromkeys(self._tokens, 0)
        self._sessions = dict.fromkeys(self._sessions, 0)

    def oauth2(self, guesses: Guesses, form: Form) -> str:
        require(form.get("grant_type") == ["client_credentials"], "grant_type must be client_credentials")
        require(form.get("response_type") == ["id_token"], "response_type must be id_token")
        known = (form.get("client_id"), form.get("client_secret")) == ([self.app_id], [self.app_secret])
        require(known, "invalid client credentials", "bad_token")
        validity = form.get("validity", [""])[0]
        require(not validity or validity.isdecimal(), "validity must be a number of seconds")
        return self.issue_token(guesses, min(int(validity), self.lifetime) if validity else self.lifetime)

    def legacy(self, guesses: Guesses, form: Form) -> str:
        known = (form.get("username"), form.get("password")) == ([self.user], [self.password])
        require(known, "invalid user name or password", "bad_token")
        key = secrets.token_hex(16)
        self._sessions[key] = time.time() + self.lifetime
        return f'"{key}"' if guesses.login_reply_quoted else key

    def check(self, guesses: Guesses, authorization: str, authkey: str) -> None:
        if authorization:
            scheme, _, token = authorization.partition(" ")
            require(scheme == "bearer", "the authorization scheme must be 'bearer'", "bad_token")
            expiry = self._tokens.get(token)
        else:
            expiry = self._sessions.get(authkey.strip('"') if guesses.quoted_authkey_accepted else authkey)
        require(expiry is not None, "not authenticated", "bad_token")
        require(expiry and time.time() < expiry, "the credential has expired", "bad_token")
