"""Prefect blocks that hold credentials. A flow or a pipeline names one, and it is loaded inside the run."""

import contextlib
import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import httpx
from prefect import get_client
from prefect.blocks.core import Block
from prefect.exceptions import ObjectNotFound
from pydantic import Field, SecretStr, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from vmflow.core.errors import InvalidInput, PlatformError
from vmflow.core.resource import Platform
from vmflow.core.spec import Options
from vmflow.kinds import session_type

__all__ = ["DecortCredentials", "KubernetesCredentials"]

# With null among its types, the UI would hide a field behind a choice of type.
_Unset = SkipJsonSchema[None]


class KubernetesCredentials(Block):
    """How vmflow reaches one Kubernetes cluster: a kubeconfig, or a host with a token."""

    # prefect-kubernetes has taken the plain name.
    _block_type_name = "vmflow Kubernetes Credentials"
    _block_type_slug = "vmflow-kubernetes-credentials"

    # Not drawn as a password, whose field would remove the line breaks.
    kubeconfig: Annotated[SecretStr | None, WithJsonSchema({"type": "string"})] = Field(
        default=None,
        description="Paste a kubeconfig, such as the output of: kubectl config view --flatten --minify",
    )
    context: str | _Unset = Field(default=None, description="The kubeconfig's context. Unset: its current one.")
    host: str | _Unset = Field(default=None, description="The API server's URL, in place of a kubeconfig.")
    api_key: SecretStr | _Unset = Field(default=None, title="Token", description="The bearer token for that host.")
    ca_cert: str | _Unset = Field(default=None, title="CA certificate", description="A private CA, as PEM text.")
    validate_certs: Annotated[bool | None, WithJsonSchema({"type": "string", "enum": ["yes", "no"]})] = Field(
        default=None, description="Verify the server's certificate. Unset: yes."
    )
    proxy: SecretStr | _Unset = Field(default=None, description="The URL of an HTTP or SOCKS5 proxy.")


class DecortCredentials(Block):
    """How vmflow reaches one DECORT controller: an application id and secret, a fixed token, or a user's login."""

    _block_type_name = "DECORT Credentials"
    _block_type_slug = "decort-credentials"

    controller_url: str = Field(title="Controller URL", description="The controller's address.")
    authenticator: Literal["oauth2", "jwt", "legacy"] | _Unset = Field(
        default=None, description="How to log in. Unset: it follows from the credentials given."
    )
    app_id: str | _Unset = Field(default=None, title="Application id", description="For oauth2.")
    app_secret: SecretStr | _Unset = Field(default=None, title="Application secret", description="For oauth2.")
    oauth2_url: str | _Unset = Field(
        default=None, title="SSO URL", description="For oauth2: the service that issues tokens."
    )
    jwt: SecretStr | _Unset = Field(default=None, title="JWT", description="A fixed token. It cannot be renewed.")
    user: str | _Unset = Field(default=None, description="For legacy.")
    password: SecretStr | _Unset = Field(default=None, description="For legacy.")
    verify_ssl: bool = Field(default=True, title="Verify TLS", description="Verify the servers' certificates.")
    ca_cert: str | _Unset = Field(default=None, title="CA certificate", description="A private CA, as PEM text.")


BLOCK_TYPES: dict[Platform, type[Block]] = {"kubernetes": KubernetesCredentials, "decort": DecortCredentials}
# The types of prefect-kubernetes. A block of the first may hold one of the second.
_CREDENTIALS, _CLUSTER_CONFIG = "kubernetes-credentials", "kubernetes-cluster-config"


async def load_connection(platform: Platform, name: str) -> Options:
    block_type = BLOCK_TYPES[platform]
    fields = await _own_fields(block_type, name)
    missing = f"there is no {block_type.get_block_type_name()} block named {name}"
    # Ours comes first, so that a block which is saved later for another tool moves no connection.
    if fields is None and platform == "kubernetes":
        fields = await _prefect_kubernetes_fields(name)
        missing += ", nor one of prefect-kubernetes"
    if fields is None:
        raise InvalidInput(f"{missing}; save one in Prefect")
    return session_type(platform).options_type.parse({key: value for key, value in fields.items() if value != ""})


async def load_secret(name: str) -> str | None:
    """The text as it is stored. `Secret.get` would parse it, and so turn 3.10 into 3.1."""
    # Block names take only lower-case letters, digits and dashes.
    name = name.lower().replace("_", "-")
    if (stored := await _stored("secret", name)) is None:
        return None
    value = stored.get("value")
    if isinstance(value, str):
        return value
    # A browser has parsed the rest. It sends 3.10 as 3.1 and 1234e567 as null, and rounds long numbers.
    if isinstance(value, dict | list) or (isinstance(value, int) and abs(value) < 2**53):
        return json.dumps(value)
    raise InvalidInput(
        f"the Secret block {name} holds a parsed number, so Prefect has not kept its exact text; "
        'save it again as text: on the form\'s "string" tab, or from Python as a str'
    )


async def _own_fields(block_type: type[Block], name: str) -> dict[str, Any] | None:
    with _asking_prefect(name):
        try:
            block = await block_type.aload(name)
        except ValueError:
            return None
    fields = {field: getattr(block, field) for field in block_type.model_fields}
    return {key: value.get_secret_value() if isinstance(value, SecretStr) else value for key, value in fields.items()}


async def _prefect_kubernetes_fields(reference: str) -> dict[str, Any] | None:
    """`reference` is a name, or a type's slug and a name with a slash between them."""
    chosen, _, name = reference.rpartition("/")
    found: dict[str, dict[str, Any]] = {}
    for slug in (_CREDENTIALS, _CLUSTER_CONFIG):
        if chosen in ("", slug) and (stored := await _stored(slug, name)) is not None:
            cluster = (stored.get("cluster_config") or {}) if slug == _CREDENTIALS else stored
            found[f"{slug}/{name}"] = {"kubeconfig": cluster.get("config"), "context": cluster.get("context_name")}
    if not found:
        return None
    fields, *others = found.values()
    if any(other != fields for other in others):
        raise InvalidInput(f"two blocks are named {name}, and they differ; name {' or '.join(found)}")
    # prefect-kubernetes would turn to the login of whichever machine it runs on. A block of ours names one cluster.
    if not fields["kubeconfig"]:
        raise InvalidInput(
            f"the block {next(iter(found))} holds no kubeconfig; give it a cluster config with one, in JSON, "
            "or name no block to use the worker's own login"
        )
    return fields


async def _stored(slug: str, name: str) -> dict[str, Any] | None:
    """A block's data, with that of the blocks in it. This needs no class for its type."""
    with _asking_prefect(name):
        async with get_client() as client:
            try:
                return (await client.read_block_document_by_name(name, slug)).data
            except ObjectNotFound:
                return None


@contextlib.contextmanager
def _asking_prefect(name: str) -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, RuntimeError) as error:
        raise PlatformError(f"cannot load the block {name} from Prefect: {error}") from None
