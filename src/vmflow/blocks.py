"""Prefect blocks that hold credentials. A flow or a pipeline names one, and it is loaded inside the run."""

import json
from typing import Annotated, Literal, TypeVar

import httpx
from prefect.blocks.core import Block
from prefect.blocks.system import Secret
from pydantic import Field, SecretStr, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from vmflow.core.errors import InvalidInput, PlatformError
from vmflow.core.resource import Platform
from vmflow.core.spec import Options
from vmflow.kinds import session_type

__all__ = ["DecortCredentials", "KubernetesCredentials"]

BlockT = TypeVar("BlockT", bound=Block)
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


async def load_connection(platform: Platform, name: str) -> Options:
    block_type = BLOCK_TYPES[platform]
    block = await _load(block_type, name)
    if block is None:
        raise InvalidInput(f"there is no {block_type.get_block_type_name()} block named {name}; save one in Prefect")
    fields = {field: getattr(block, field) for field in block_type.model_fields}
    revealed = {
        key: value.get_secret_value() if isinstance(value, SecretStr) else value for key, value in fields.items()
    }
    return session_type(platform).options_type.parse({key: value for key, value in revealed.items() if value != ""})


async def load_secret(name: str) -> str | None:
    # Block names take only lower-case letters, digits and dashes.
    block = await _load(Secret, name.lower().replace("_", "-"))
    if block is None:
        return None
    value = block.get()
    return value if isinstance(value, str) else json.dumps(value)


async def _load(block_type: type[BlockT], name: str) -> BlockT | None:
    try:
        return await block_type.aload(name)
    except ValueError:
        return None
    except (httpx.HTTPError, RuntimeError) as error:
        raise PlatformError(f"cannot load the block {name} from Prefect: {error}") from None
