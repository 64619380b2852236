"""What a write will later ask of a namespace's quotas. The server itself refuses only the claim or pod that follows."""

from collections.abc import Iterable
from fractions import Fraction

from vmflow.core.plan import Demand
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.diff.quantity import amount
from vmflow.kube.objects import DATA_VOLUMES, Api, Object, dig, name_of

QUOTAS = Api("v1", "ResourceQuota", "resourcequotas")
Use = tuple[str, Fraction]
"""A resource as a quota calls it, and the least that will be asked of it. KubeVirt and CDI add their overheads."""


def uses_of_disk(disk: Object) -> list[Use]:
    spec = disk["spec"]
    claim = (spec.get("pvc") or spec.get("storage") or {}) if disk["kind"] == DATA_VOLUMES.kind else spec
    uses = [("requests.storage", amount(dig(claim, "resources.requests.storage")) or Fraction())]
    uses.append(("persistentvolumeclaims", Fraction(1)))
    of_class = f"{claim.get('storageClassName')}.storageclass.storage.k8s.io/"
    return [*uses, *((of_class + name, size) for name, size in uses)]


def uses_of_guests(guest: Object, count: int, going: Iterable[Object] = ()) -> list[Use]:
    """`guest` is a template's spec, and `going` are the VMIs that make way."""
    memory = count * _memory(guest) - sum(_memory(each["spec"]) for each in going)
    return [(name, memory) for name in ("requests.memory", "memory")]


def _memory(guest: Object) -> Fraction:
    """Without a request, the cluster's overcommit decides how much of a guest's memory counts."""
    return amount(dig(guest, "domain.resources.requests.memory")) or Fraction()


async def demands_on(cluster: Cluster, namespace: str, uses: Iterable[Use]) -> list[Demand]:
    """Empty if the login may not read the quotas. One with scopes may not apply, and is left to the server."""
    quotas, uses = cluster.store(QUOTAS, namespace), [each for each in uses if each[1] > 0]
    if not (uses and await quotas.sync_if_allowed()):
        return []
    return [
        Demand(
            f"{name_of(quota)} of the namespace {namespace}, for {resource}",
            float(wanted),
            float(hard - (amount(dig(quota, "status.used", {}).get(resource)) or 0)),
            *(("", 1) if resource.endswith("claims") else (" GiB", 2**30)),
        )
        for quota in quotas.objects.values()
        if not (dig(quota, "spec.scopes") or dig(quota, "spec.scopeSelector"))
        for resource, wanted in uses
        if (hard := amount(dig(quota, "spec.hard", {}).get(resource))) is not None
    ]
