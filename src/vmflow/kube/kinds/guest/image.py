"""What the option `image` names. No I/O."""

import re
from typing import NamedTuple, Self

from vmflow.kube.objects import Object, dig

ROOT = "root"

_IN_THE_CLUSTER = re.compile(r"(datasource|disk):(?:([a-z0-9-]+)/)?([a-z0-9.-]+)")
_URL = re.compile(r"(https?|docker)://\S+")
_FORMS = "https://..., docker://..., datasource:NAME or disk:NAME, where NAME may be NAMESPACE/NAME"


def root_name(vm: str) -> str:
    return f"{vm}-{ROOT}"


class Image(NamedTuple):
    form: str
    """http, docker, datasource or disk."""
    place: str
    namespace: str | None = None

    @classmethod
    def read(cls, text: str) -> Self:
        if found := _IN_THE_CLUSTER.fullmatch(text):
            return cls(found[1], found[3], found[2])
        if found := _URL.fullmatch(text):
            return cls(found[1].removesuffix("s"), text)
        raise ValueError(f"expected {_FORMS}")

    @property
    def shared_volume(self) -> Object | None:
        """For guests that have no disk of their own."""
        if self.form == "docker":
            return {"containerDisk": {"image": self.place.removeprefix("docker://")}}
        return {"ephemeral": {"persistentVolumeClaim": {"claimName": self.place}}} if self.form == "disk" else None

    def source(self, namespace: str) -> Object:
        """As a part of a DataVolume's spec."""
        named = {"name": self.place, "namespace": self.namespace or namespace}
        if self.form == "datasource":
            return {"sourceRef": {"kind": "DataSource", **named}}
        if self.form == "disk":
            return {"source": {"pvc": named}}
        return {"source": {"http" if self.form == "http" else "registry": {"url": self.place}}}


def image_in(spec: Object, namespace: str) -> str | None:
    """The option that gives just the source of this DataVolume's spec, if there is one."""
    named = dig(spec, "sourceRef") or dig(spec, "source.pvc") or {}
    scope = named.get("namespace") or namespace
    place = f"{scope}/" * (scope != namespace) + str(named.get("name"))
    candidates = (
        f"datasource:{place}",
        f"disk:{place}",
        dig(spec, "source.http.url"),
        dig(spec, "source.registry.url"),
    )
    source = {key: spec[key] for key in ("source", "sourceRef") if key in spec}
    valid = (each for each in candidates if _URL.fullmatch(str(each)) or _IN_THE_CLUSTER.fullmatch(str(each)))
    return next((each for each in valid if Image.read(each).source(namespace) == source), None)


def root_template(vm: str, namespace: str, image: str, size: str | None) -> Object:
    spec = {**Image.read(image).source(namespace), "storage": {"resources": {"requests": {"storage": size}}}}
    return {"metadata": {"name": root_name(vm)}, "spec": spec}
