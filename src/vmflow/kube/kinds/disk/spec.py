"""The options of `kubevirt_pvc` and `kubevirt_dv`."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, field_validator

from vmflow.core.settings import settings
from vmflow.core.spec import Options
from vmflow.core.values import Boolean, Text, TextMap, any_case, as_boolean
from vmflow.kube.diff.quantity import Size
from vmflow.kube.fields import DnsLabel, Labels, Name, OneOrMany, Raw, Selector
from vmflow.kube.kinds.disk.rules import DISK_RULES
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES
from vmflow.kube.spec import ObjectSpec

AccessMode = Literal["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]
VolumeMode = Literal["Filesystem", "Block"]
ContentType = Literal["kubevirt", "archive"]
PullMethod = Literal["pod", "node"]


def _chosen(value: Any) -> Any:
    """`blank: yes` and `blank: {}` both choose a source that needs no options."""
    if value is None or isinstance(value, Mapping | Options):
        return value
    return {} if as_boolean(value) else None


_Chosen = BeforeValidator(_chosen)


class UrlSource(Options):
    aliases: ClassVar[dict[str, str]] = {"secret_ref": "secretRef", "cert_config_map": "certConfigMap"}
    schemes: ClassVar[tuple[str, ...]] = ("http", "https", "gs")

    url: Text = Field(repr=False, description="Where the image is. Signature parameters are kept out of every report.")
    secretRef: Name | None = Field(default=None, description="A Secret with accessKeyId and secretKey.")
    certConfigMap: Name | None = Field(default=None, description="A ConfigMap with the server's CA.")

    @field_validator("url")
    @classmethod
    def _has_a_known_scheme(cls, url: str) -> str:
        if not re.match(rf"({'|'.join(cls.schemes)})://[^/\s]", url):
            hint = "; for S3, give the bucket's https URL" if url.startswith("s3:") else ""
            raise ValueError(f"expected a URL that starts with {' or '.join(f'{s}://' for s in cls.schemes)}{hint}")
        return url


class RegistrySource(UrlSource):
    schemes = ("docker", "oci-archive")


class DvHttpSource(UrlSource):
    checksum: Text | None = Field(default=None, description="algorithm:hash. A mismatch fails the import for good.")
    extraHeaders: list[Text] | None = Field(default=None, repr=False, description="Headers to send, as `Name: value`.")
    secretExtraHeaders: list[Name] | None = Field(default=None, description="Secrets that each hold a header.")
    insecureSkipVerify: Boolean | None = Field(default=None, description="Do not verify the server's certificate.")

    @field_validator("checksum")
    @classmethod
    def _names_its_algorithm(cls, checksum: str) -> str:
        if checksum and not re.fullmatch(r"[A-Za-z0-9]+:[0-9a-fA-F]+", checksum):
            raise ValueError("expected algorithm:hash, such as sha256:9f86d0...")
        return checksum


class DvRegistrySource(RegistrySource):
    pullMethod: Annotated[PullMethod, any_case(PullMethod)] | None = Field(
        default=None, description="Who pulls the image."
    )
    platform: Raw | None = Field(
        default=None, description="Which image of a multi-platform one: {architecture: amd64}."
    )


class GcsSource(UrlSource):
    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.certConfigMap:
            yield "certConfigMap", "CDI has no such option for gcs; remove it"


class NamedSource(Options):
    name: Name = Field(description="The source's name.")
    namespace: DnsLabel | None = Field(default=None, description="Its namespace. Unset: the disk's own.")


class BlankSource(Options):
    pass


class UploadSource(Options):
    aliases: ClassVar[dict[str, str]] = {"upload_host": "proxy_url", "upload_host_validate_certs": "validate_certs"}

    path: Annotated[Text, Field(min_length=1)] | None = Field(
        default=None,
        description="An image on the machine that runs the step. Unset: the disk is left ready to receive one.",
    )
    proxy_url: Text | None = Field(
        default=None, description="CDI's upload proxy. Unset: the one in the cluster's CDIConfig."
    )
    ca_cert: Text | None = Field(default=None, description="The proxy's CA: a path, or PEM text.")
    validate_certs: Boolean = Field(default=True, description="Verify the proxy's certificate.")

    @field_validator("proxy_url")
    @classmethod
    def _is_a_bare_address(cls, url: str) -> str:
        if not re.fullmatch(r"(https?://)?([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?", url):
            raise ValueError("expected https://host or https://host:port, with no login and no query")
        return url

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if self.path is None and (self.proxy_url or self.ca_cert):
            yield "path", "is required with proxy_url or ca_cert; give the image to upload"

    def operator_only(self) -> Iterator[tuple[str, str]]:
        """Any file could be uploaded, the worker's credentials too, and to any address."""
        chosen = {"proxy_url": self.proxy_url, "ca_cert": self.ca_cert, "validate_certs": not self.validate_certs}
        for option in filter(chosen.get, chosen):
            yield option, "a run's parameters may not choose the upload proxy; name it in the cluster's CDIConfig"
        directory = settings().upload_directory
        if self.path and not (directory and _is_within(self.path, directory)):
            yield "path", "a run's parameters may name only files under the worker's VMFLOW_UPLOAD_DIRECTORY"


def _is_within(path: str, directory: Path) -> bool:
    try:
        return Path(path).expanduser().resolve().is_relative_to(directory.expanduser().resolve())
    except (OSError, ValueError, RuntimeError):
        return False


class PvcSource(Options):
    """Exactly one source, and optionally its content type."""

    aliases: ClassVar[dict[str, str]] = {"contenttype": "content_type"}

    http: UrlSource | None = Field(default=None, description="Import from a web server.")
    s3: UrlSource | None = Field(default=None, description="Import from S3, by its https URL.")
    registry: RegistrySource | None = Field(default=None, description="Import a container disk.")
    pvc: NamedSource | None = Field(default=None, description="Clone another claim, from any namespace.")
    blank: Annotated[BlankSource | None, _Chosen] = Field(default=None, description="Make an empty disk image.")
    upload: Annotated[UploadSource | None, _Chosen] = Field(default=None, description="Receive an upload.")
    content_type: Annotated[ContentType, any_case(ContentType)] | None = Field(
        default=None, description="kubevirt for a disk image (the default), archive for a tar file to unpack."
    )

    @property
    def chosen(self) -> dict[str, Options]:
        return {kind: source for kind, source in self if isinstance(source, Options)}

    def conflicts(self) -> Iterator[tuple[str, str]]:
        if len(self.chosen) > 1:
            yield "", f"{' and '.join(self.chosen)} are both given; keep exactly one source"
        elif not self.chosen:
            kinds = ", ".join(name for name in type(self).model_fields if name != "content_type")
            yield "", f"give exactly one source: {kinds} (write blank: true for an empty disk)"
        elif self.content_type == "archive" and (self.blank or self.registry):
            yield "content_type", "archive does not go with a blank or registry source; remove it"


class DvSource(PvcSource):
    """Exactly one source, and optionally its content type."""

    aliases: ClassVar[dict[str, str]] = {**PvcSource.aliases, "datasource": "data_source", "sourceref": "data_source"}

    http: DvHttpSource | None = Field(default=None, description="Import from a web server.")
    registry: DvRegistrySource | None = Field(default=None, description="Import a container disk.")
    gcs: GcsSource | None = Field(default=None, description="Import from Google Cloud Storage.")
    snapshot: NamedSource | None = Field(default=None, description="Restore a VolumeSnapshot.")
    data_source: NamedSource | None = Field(default=None, description="Clone what a CDI DataSource points at.")


class DiskSpec(ObjectSpec):
    rules = DISK_RULES
    aliases: ClassVar[dict[str, str]] = {**ObjectSpec.aliases, "storage": "size"}

    size: Size | None = Field(
        default=None, description="Such as 10Gi. A larger value grows the disk; it never shrinks."
    )
    cdi_source: PvcSource | None = Field(default=None, description="What CDI fills the disk from.")
    access_modes: Annotated[list[Annotated[AccessMode, any_case(AccessMode)]], OneOrMany] | None = Field(
        default=None, description="Unset: ReadWriteOnce for a claim; for a DataVolume, what CDI knows of the class."
    )
    storage_class_name: Text | None = Field(default=None, description='Unset: the default class. "" means no class.')
    volume_mode: Annotated[VolumeMode, any_case(VolumeMode)] | None = Field(
        default=None, description="Filesystem or Block."
    )
    volume_name: Name | None = Field(default=None, description="Bind to this PersistentVolume.")
    selector: Selector | None = Field(default=None, description="Bind only to a PersistentVolume with these labels.")
    labels: Labels | None = Field(default=None, description="Labels to set. Null removes one.")
    annotations: TextMap | None = Field(default=None, description="Annotations to set. Null removes one.")
    bind_immediately: Boolean = Field(
        default=False,
        description="On WaitForFirstConsumer storage, fill the disk now instead of when a VM first uses it.",
    )
    keep_source: Boolean = Field(
        default=False, description="Keep an existing disk even if it was filled from another source."
    )

    def conflicts(self) -> Iterator[tuple[str, str]]:
        yield from super().conflicts()
        if self.cdi_source and self.cdi_source.content_type == "archive" and self.volume_mode == "Block":
            yield "volume_mode", "an archive is unpacked into a filesystem; use Filesystem"
        if self.bind_immediately and not (self.cdi_source or self.resource_definition):
            yield "bind_immediately", "it is CDI that binds a disk early, so give a cdi_source; blank: true will do"
        source = self.cdi_source.pvc if self.cdi_source else None
        if source and (source.name, source.namespace or self.namespace) == (self.name, self.namespace):
            yield "cdi_source.pvc", "a disk cannot be a clone of itself; name another claim"

    local_options: ClassVar[frozenset[str]] = frozenset({"cdi_source"})

    def operator_only(self) -> Iterator[tuple[str, str]]:
        if self.cdi_source and self.cdi_source.upload:
            yield from ((f"cdi_source.upload.{option}", why) for option, why in self.cdi_source.upload.operator_only())


class KubevirtPvcSpec(DiskSpec):
    """A PersistentVolumeClaim, optionally filled by CDI."""

    api = CLAIMS


class KubevirtDvSpec(DiskSpec):
    """A CDI DataVolume and its claim."""

    api = DATA_VOLUMES

    cdi_source: DvSource | None = Field(default=None, description="What CDI fills the disk from. Needed to create it.")
