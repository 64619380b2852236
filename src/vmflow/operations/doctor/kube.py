"""What `vmflow doctor` asks of a cluster. Nothing is stored: a review is a question, though it is sent by POST."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

from vmflow.core.errors import PlatformError
from vmflow.core.spec import Spec, unknown_name
from vmflow.kube.abilities import abilities_of
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.effects.prerequisites import is_default_class
from vmflow.kube.needs import Choice, Lookup, Needs, Permission, Purpose
from vmflow.kube.objects import (
    DATA_VOLUMES,
    NAMESPACES,
    STORAGE_CLASSES,
    UPLOAD_TOKENS,
    VM_CALLS,
    VMS,
    Api,
    Object,
    dig,
    is_terminating,
    name_of,
    version_path,
)
from vmflow.kube.resource import KubeResource
from vmflow.operations.doctor.findings import Check, Finding, together

__all__ = ["examine", "is_configured"]

_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
_CAN_I = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_CAN_IT = Api("authorization.k8s.io/v1", "LocalSubjectAccessReview", "localsubjectaccessreviews")
_CDIS = Api(DATA_VOLUMES.version, "CDI", "cdis", namespaced=False)
_LOG_IN = "check the connection's address and credentials; `kubectl auth whoami` should work with the same ones"
_LOOK = "see what the API server says: `kubectl get --raw /readyz` and `kubectl get apiservices`"
_PURPOSES: dict[Purpose, str] = {
    "plan": "plan",
    "apply": "apply",
    "destroy": "destroy",
    "guard": "check before deleting",
    "explain": "explain faults",
}


def is_configured() -> bool:
    """Whether the environment points at any cluster."""
    if any(value for name, value in os.environ.items() if name.startswith(("K8S_AUTH_", "KUBERNETES_SERVICE_HOST"))):
        return True
    if named := os.environ.get("KUBECONFIG"):
        return named != os.devnull
    return Path("~/.kube/config").expanduser().is_file()


async def examine(
    cluster: Cluster, steps: Sequence[tuple[type[KubeResource[Any]], Spec]] | None, seconds: float
) -> list[Finding]:
    """`steps` is None without a file."""
    login = Check("login")
    found = await login.run(_login(login, cluster), seconds, _LOG_IN)
    if found[0].status == "failed":
        return [*found, Check("cluster").skipped("the other checks need a login")]

    needs = Needs(kubevirt=steps is None)
    for kind, spec in steps or ():
        kind.add_needs(spec, needs)
    found += await together(
        Check(each.check).run(_look_up(each, cluster), seconds, each.remedy) for each in needs.lookups
    )
    return found + await _Checks(cluster, needs, seconds).run()


async def _login(check: Check, cluster: Cluster) -> Finding:
    client = cluster.client
    try:
        user = dig(await client.request("POST", _WHO_AM_I, body={}), "status.userInfo.username")
    except PlatformError as error:
        if error.status not in (403, 404):
            raise
        # Before Kubernetes 1.28 nobody can ask who they are. Discovery is open to all but the anonymous.
        await client.request("GET", "/apis")
        user = None
    version = (await client.request("GET", "/version")).get("gitVersion")
    return check.ok(f"{(await client.login()).host}, Kubernetes {version}" + (f", as {user}" if user else ""))


async def _look_up(lookup: Lookup, cluster: Cluster) -> list[Finding]:
    await lookup.add(cluster)
    return []


class _Checks:
    def __init__(self, cluster: Cluster, needs: Needs, seconds: float) -> None:
        self._cluster = cluster
        self._needs = needs
        self._seconds = seconds

    async def run(self) -> list[Finding]:
        needs = self._needs
        checks = [
            self._add_on("KubeVirt", VMS, VM_CALLS, needed=needs.kubevirt),
            Check("versions").run(self._versions(), self._seconds, _LOOK),
            self._add_on("CDI", DATA_VOLUMES, UPLOAD_TOKENS, needed=needs.cdi),
            Check("storage classes").run(self._storage(), self._seconds, _LOOK),
            *map(self._namespace, sorted(needs.namespaces - needs.namespaces_made)),
        ]
        for purpose in get_args(Purpose):
            places = sorted(namespace for wanted_for, namespace in needs.permissions if wanted_for == purpose)
            checks += [self._access(purpose, namespace) for namespace in places]
        checks += [self._account(*key) for key in sorted(needs.of_accounts)]
        return await together(checks)

    def _add_on(self, name: str, stored: Api, served: Api, *, needed: bool) -> Awaitable[list[Finding]]:
        """Its CRDs outlive it, so the API that its own pods serve is asked too."""
        check = Check(name)
        repair = f"look at the pods of {name}, and at `kubectl get apiservices`"

        async def probe() -> Finding:
            if not await self._cluster.discover(version_path(stored.version)):
                return check.failed(f"the cluster does not serve {stored.version}", f"install {name}", matters=needed)
            try:
                await self._cluster.client.request("GET", version_path(served.version))
            except PlatformError as error:
                return check.failed(f"its CRDs are there, but not {served.version}: {error}", repair, matters=needed)
            return check.ok(f"serves {stored.version} and {served.version}")

        return check.run(probe(), self._seconds, repair)

    async def _versions(self) -> Finding:
        check, abilities = Check("versions"), await abilities_of(self._cluster)
        if abilities.name is None:
            return check.skipped("KubeVirt does not tell this login its version")
        installed = dig(await self._cluster.told(_CDIS.path()), "items", [])
        cdi = [f"CDI {version}" for each in installed if (version := dig(each, "status.observedVersion"))]
        gates = ", ".join(abilities.gates) or ("none" if abilities.configuration is not None else "not readable")
        said = ", ".join([*cdi, f"KubeVirt {abilities.name} (feature gates: {gates})"])
        if why := abilities.why_unsupported or abilities.why_no_snapshots:
            matters = self._needs.kubevirt if abilities.why_unsupported else self._needs.snapshots
            return check.failed(f"{said}: {why}", "ask the cluster's administrator", matters=matters)
        return check.ok(said + "; a new disk takes a restart" * (not abilities.plugs_disks))

    def _namespace(self, name: str) -> Awaitable[list[Finding]]:
        check = Check(f"namespace {name}")

        async def probe() -> Finding:
            try:
                namespace = await self._cluster.read(NAMESPACES.path(name=name))
            except PlatformError as error:
                if error.status != 403:
                    raise
                return check.skipped("this login may not read namespaces")
            if namespace is None:
                return check.failed("it does not exist", f"correct the name, or `kubectl create namespace {name}`")
            if is_terminating(namespace):
                return check.failed("it is being deleted", "wait until it is gone, and create it again")
            return check.ok("exists")

        return check.run(probe(), self._seconds, _LOOK)

    async def _storage(self) -> list[Finding]:
        try:
            classes = {name_of(each): each for each in await self._cluster.select(STORAGE_CLASSES, None, "")}
        except PlatformError as error:
            if error.status != 403:
                raise
            return [Check("storage classes").skipped("this login may not list them")]
        return storage_findings(classes, self._needs.storage_classes)

    def _access(self, purpose: Purpose, namespace: str) -> Awaitable[list[Finding]]:
        check = Check(f"can {_PURPOSES[purpose]} {f'in {namespace}' if namespace else 'cluster-wide'}")
        choices = sorted(self._needs.permissions[purpose, namespace])

        async def probe() -> Finding:
            answers = await asyncio.gather(*map(self._granted, choices))
            denied = [choice[0] for choice, allowed in zip(choices, answers, strict=True) if not allowed]
            if not denied:
                return check.ok(f"may {_listed(sorted(set(filter(None, answers))))}")
            role = f"a Role in {namespace}" if namespace else "a ClusterRole"
            remedy = f"bind this login to {role} that grants it"
            return check.failed(f"may not {_listed(denied)}", remedy, matters=purpose in ("plan", "apply"))

        return check.run(probe(), self._seconds, _LOOK)

    def _account(self, namespace: str, name: str, origin: str) -> Awaitable[list[Finding]]:
        """KubeVirt clones a template's disk in the name of the VM's service account, whoever made the VM."""
        check = Check(f"service account {namespace}/{name} can clone from {origin}")
        groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}", "system:authenticated"]
        account = {"user": f"system:serviceaccount:{namespace}:{name}", "groups": groups}
        binding = f"{namespace}-{name} --namespace {origin} --role vmflow-clone-source"
        remedy = f"`kubectl create rolebinding {binding} --serviceaccount {namespace}:{name}`"

        async def probe() -> Finding:
            try:
                answers = [
                    await self._granted(each, account) for each in self._needs.of_accounts[namespace, name, origin]
                ]
            except PlatformError as error:
                if error.status != 403:
                    raise
                unknown = "it needs that for a VM's template, and this login may not ask whether it has it"
                return check.failed(unknown, f"unless it has: {remedy}", matters=False)
            if all(answers):
                return check.ok(f"may {_listed(filter(None, answers))}")
            return check.failed("it may not, and KubeVirt clones a template's disk in its name", remedy)

        return check.run(probe(), self._seconds, _LOOK)

    async def _granted(self, choice: Choice, account: Object | None = None) -> Permission | None:
        for permission in choice:
            review = {"spec": {"resourceAttributes": permission._asdict(), **(account or {})}}
            path = _CAN_IT.path(permission.namespace) if account else _CAN_I
            if dig(await self._cluster.client.request("POST", path, body=review), "status.allowed"):
                return permission
        return None


def storage_findings(classes: dict[str, Object], wanted: set[str | None]) -> list[Finding]:
    """The default class, and those in `wanted`, where None says that a step relies on the default."""
    check = Check("default storage class")
    if defaults := [name for name, each in classes.items() if is_default_class(each)]:
        found = [check.ok("; ".join(f"{name}: {_traits(classes[name])}" for name in defaults))]
    else:
        remedy = "set storage_class_name, or annotate a class with storageclass.kubernetes.io/is-default-class=true"
        detail = f"there is none; the classes are: {', '.join(classes) or 'none'}"
        found = [check.failed(detail, remedy, matters=None in wanted)]
    for name in sorted(filter(None, wanted)):
        check = Check(f"storage class {name}")
        if name in classes:
            found.append(check.ok(_traits(classes[name])))
        else:
            found.append(check.failed(unknown_name("class", name, classes), "correct storage_class_name, or create it"))
    return found


def _traits(storage_class: Object) -> str:
    late = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
    binding = "binds when a VM first uses the disk (WaitForFirstConsumer)" if late else "binds at once"
    return f"{binding}, disks {'can' if storage_class.get('allowVolumeExpansion') else 'cannot'} grow"


def _listed(permissions: Iterable[Permission]) -> str:
    verbs = defaultdict(list)
    for permission in permissions:
        verbs[permission.subject].append(permission.verb)
    return "; ".join(f"{', '.join(verbs[subject])} {subject}" for subject in sorted(verbs))
