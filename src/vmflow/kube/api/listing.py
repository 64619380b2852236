"""A whole list from the API server, page by page."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from vmflow.core.errors import PlatformError
from vmflow.core.marks import MANAGED, OWNER, RECORD
from vmflow.kube.objects import Api, Object, dig

if TYPE_CHECKING:
    from vmflow.kube.api.client import Client, Params

FIELD_MANAGER = "vmflow"

_PAGE_SIZE = 2000
_GLANCE_SIZE = 200
_ADD_ONS = {
    "kubevirt.io": "KubeVirt",
    "pool.kubevirt.io": "KubeVirt",
    "snapshot.kubevirt.io": "a recent KubeVirt",
    "cdi.kubevirt.io": "CDI",
}


class Listing(NamedTuple):
    items: list[Object]
    version: str
    is_complete: bool = True


async def list_objects(
    client: "Client", api: Api, namespace: str | None, params: "Params", only_if_short: Callable[[], bool] = bool
) -> Listing:
    """While `only_if_short` says so, a long list is given up after a first glance."""

    async def page(**paging: str | int) -> Object:
        try:
            found = await client.request("GET", api.path(namespace), params={**params, **paging})
        except PlatformError as error:
            if error.status != 404:
                raise
            remedy = f"is {_ADD_ONS[api.group]} installed?" if api.group in _ADD_ONS else "is its CRD installed?"
            raise PlatformError(f"the cluster does not serve {api.kind} in {api.version}; {remedy}", 404) from None
        return {**found["metadata"], "items": [slimmed(api, item) for item in found.get("items") or []]}

    pages = [await page(limit=_GLANCE_SIZE if only_if_short() else _PAGE_SIZE)]
    while (token := pages[-1].get("continue")) and not only_if_short():
        try:
            pages.append(await page(limit=_PAGE_SIZE, **{"continue": token}))
        except PlatformError as error:
            if error.status != 410:
                raise
            pages = [await page()]  # The token has expired, and so might the next one. This list needs none.
    items = [item for each in pages for item in each["items"]]
    return Listing(items, pages[-1].get("resourceVersion", ""), is_complete=not token)


def slimmed(api: Api, obj: Object) -> Object:
    """Without the bookkeeping that is most of an object's bulk, and with the type that list items lack."""
    if (writers := obj["metadata"].pop("managedFields", None)) and "annotations" in obj["metadata"]:
        _drop_copied_marks(obj["metadata"]["annotations"], writers)
    obj["apiVersion"], obj["kind"] = api.version, api.kind
    return obj


def _drop_copied_marks(annotations: dict[str, str], writers: list[Object]) -> None:
    """Whoever makes an object from a saved manifest writes its marks too, and only this bookkeeping tells of that.

    Controllers pass marks on to what stands for the same thing, as from a DataVolume to its claim.
    """
    for key in annotations.keys() & {OWNER, RECORD, MANAGED}:
        names = [
            each.get("manager", "")
            for each in writers
            if f"f:{key}" in dig(each, "fieldsV1.f:metadata.f:annotations", {})
        ]
        if names and not any(name == FIELD_MANAGER or name.endswith("-controller") for name in names):
            del annotations[key]
