"""Hand-written surroundings of a write, for the tables of its effects and of what the gate says to them."""

from typing import NamedTuple

from support.clock import skipping
from support.standins import claim, data_volume, guest, machine
from vmflow.core import resource
from vmflow.core.errors import NotReady, PlatformError
from vmflow.core.gate import Authority, Gate
from vmflow.core.listing import Mark
from vmflow.core.plan import Plan
from vmflow.core.spec import Spec
from vmflow.kube import objects
from vmflow.kube.api.list_watch import Traffic
from vmflow.kube.api.store import Store
from vmflow.kube.diff.merge import overlaid
from vmflow.kube.effects.consequences import effects_of
from vmflow.kube.effects.writes import Create, Delete
from vmflow.kube.objects import CLAIMS, DATA_VOLUMES, PODS, STORAGE_CLASSES, VM_POOLS, VMS, Api
from vmflow.kube.ownership import owner_mark, ownership_of, ref_of

DEFAULT_CLASS = {"storageclass.kubernetes.io/is-default-class": "true"}
_APIS = {
    each.kind: each for each in vars(objects).values() if isinstance(each, Api) and "subresources" not in each.group
}


def thing(api, name, spec=None, status=None, *, owner=None, of="shop", **metadata):
    """An object in the namespace `vms`. `of` is the pipeline whose mark it bears, unless it has an owner."""
    metadata = {
        "name": name,
        "uid": f"{api.kind}-{name}",
        **({"namespace": "vms"} if api.namespaced else {}),
        **metadata,
    }
    if owner:
        about = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
        metadata["ownerReferences"] = [about | {key: owner["metadata"][key] for key in ("name", "uid")}]
    obj = {
        "apiVersion": api.version,
        "kind": api.kind,
        "metadata": metadata,
        "spec": spec or {},
        "status": status or {},
    }
    return overlaid(obj, owner_mark(obj, Mark(of))) if of and not owner else obj


def disk(name, size="1Gi", **options):
    """A filled DataVolume, and its claim."""
    volume = thing(DATA_VOLUMES, name, data_volume(name, size=size)["spec"], {"phase": "Succeeded"}, **options)
    return volume, thing(CLAIMS, name, claim(name, size=size)["spec"], {"phase": "Bound"}, owner=volume)


def mounting(*disks):
    return guest(*({"dataVolume": {"name": each}} for each in disks))


def vm(name, *disks, strategy="Halted", templates=(), **options):
    spec = machine(strategy, mounting(*disks), dataVolumeTemplates=[*map(data_volume, templates)])["spec"]
    return thing(VMS, name, spec, **options)


def pool(replicas, *templates, **spec):
    member = vm("member", *templates, strategy="Always", templates=templates)["spec"]
    return thing(VM_POOLS, "farm", {"replicas": replicas, "virtualMachineTemplate": {"spec": member}, **spec})


def pod(name, disk):
    return thing(PODS, name, {"volumes": [{"name": "disk", "persistentVolumeClaim": {"claimName": disk}}]})


class Scene:
    """The reads of a `Cluster`, answered from these objects. The login may not list the `hidden` kinds."""

    def __init__(self, things, hidden=()):
        self._things = [thing(STORAGE_CLASSES, "standard", annotations=DEFAULT_CLASS), *things]
        self._hidden = hidden

    def store(self, api, namespace=None):
        store = Store(None, api, namespace, "", Traffic())

        async def sync(*names):
            if api in self._hidden:
                raise PlatformError("forbidden", 403)
            store.objects = {
                each["metadata"]["name"]: each
                for each in self._things
                if each["kind"] == api.kind and namespace in (None, each["metadata"].get("namespace"))
            }

        store.sync = sync
        return store

    async def read(self, path):
        def path_of(obj):
            return _APIS[obj["kind"]].path(obj["metadata"].get("namespace"), obj["metadata"]["name"])

        return next((each for each in self._things if path_of(each) == path), None)

    async def discover(self, path):
        served = (api for api in _APIS.values() if objects.version_path(api.version) == path)
        return {
            "resources": [
                {"name": api.plural, "kind": api.kind, "namespaced": api.namespaced, "verbs": ["get"]} for api in served
            ]
        }


class _Removal(Spec):
    @property
    def removes(self):
        return True


class Judged(NamedTuple):
    plan: Plan
    refusal: str
    """Why the write would not be sent. Empty if it would."""

    @property
    def effects(self):
        return {(each.type, each.subject.rpartition("/")[2]) for each in self.plan.effects}

    def says(self, words):
        """With no words: that the write would be sent."""
        return words in self.refusal if words else not self.refusal


async def judged(write, *around, destroy=False, repair=False, hidden=(), expected=(), **consents):
    """What the gate makes of a write by the pipeline `shop`: first for the plan, and then just before it is sent."""
    obj = write.manifest if isinstance(write, Create) else write.live
    authority = Authority("shop", is_destroy=destroy, is_repair=repair)
    removes = isinstance(write, Delete) and not write.replacement
    gate = Gate(authority, (_Removal if removes else Spec)(**consents), ref_of(obj), "it")
    scene = Scene(around if isinstance(write, Create) else [obj, *around], hidden)

    def look(fresh):
        return effects_of(write, scene, authority, expected, fresh=fresh)

    plan = Plan(action="delete" if removes else "update")
    plan = gate.review(plan, await look(False), ownership_of(obj, "shop"), expected)
    if plan.blocked or plan.action == "none":
        return Judged(plan, plan.blocked or plan.notes[0])
    try:
        with skipping(lambda _: True):
            waiter = resource.Waiter("it", 1, 1, lambda _: None)
            await gate.admit(look, lambda: waiter)
    except NotReady as error:
        return Judged(plan, str(error))
    return Judged(plan, "")
