"""Short sequences on Kubernetes, each about one hazard that the long ones would hardly come upon."""

import copy
import json
from dataclasses import replace

from loss.kube_author import POOL, POOL_TEMPLATE, STORAGE, KubeAuthor
from loss.kube_objects import SETTINGS
from loss.sequence import AFTER_THE_PLAN, BEFORE_THE_WRITE, Act, Round, options_of

HAZARDS = (
    *("hot_plug", "namesake", "by_hand", "copied_mark", "few_rights", "bad_source", "pool"),
    *("tpm", "overlap", "secret", "fragile_snapshots", "shared_disk", "only_copy"),
)
_FAILS = {SETTINGS: json.dumps({"importer_error": "404 Not Found", "importer_backoff_seconds": 0.05})}


class HazardAuthor(KubeAuthor):
    def __init__(self, seed):
        super().__init__(seed)
        self.hazard = HAZARDS[seed % 500_000 % len(HAZARDS)]

    def sequence(self):
        self.file = {"a": _disk("a"), "db": _vm("db", "a")}
        return list(getattr(self, self.hazard)())

    def hot_plug(self):
        yield self._first()
        plug = Act("plug", ("db", self.pick("disk", "network")))
        self._db.update(self.pick({}, {"memory": "128Mi"}, {"keep_unlisted": self.chance(0.5)}))
        yield self._run(**self._acting(plug))
        self._db[self.pick("disks", "interfaces")].pop()
        yield self._run()

    def namesake(self):
        yield self._first()
        self._db.update(self.pick({"memory": "128Mi"}, {"state": "absent"}, {"interfaces": [], "keep_unlisted": False}))
        yield self._run("blog", {"db": self.file["db"]})

    def by_hand(self):
        yield self._run(destroy=True, beforehand=(Act("make", ("db", "a")),))
        yield self._run()
        yield self._run(destroy=True)

    def copied_mark(self):
        yield replace(self._first(), expires=True)
        ending = self.pick({"destroy": True}, {"is_expiry": True})
        yield self._run(**ending, **self._acting(Act("remake", ("db",))))

    def few_rights(self):
        self._db["run_strategy"] = self.pick("Always", "Halted")
        yield self._first()
        edit = self.pick({"state": "absent"}, {"cdi_source": _image(2)})
        yield self._run(steps={"a": {"kubevirt_dv": options_of(_disk("a")) | edit}}, sees_only_disks=True)

    def bad_source(self):
        """Each replacement may be cut short at any write."""
        is_template = self.chance(0.5)
        self.file = {"db": _vm("db", template="a")} if is_template else self.file
        self._db["run_strategy"] = "Halted"
        yield self._first()
        for number in (2, 2, 3):
            annotations = _FAILS if number == 2 and self.chance(0.6) else {}
            if is_template:
                [template] = self._db["data_volume_templates"]
                template["spec"]["source"], template["metadata"]["annotations"] = _image(number), annotations
            else:
                options_of(self.file["a"]).update(cdi_source=_image(number), annotations=annotations)
            yield self._run(flags=("allow_data_loss",), cut=self._cut(0.6, most=6))

    def pool(self):
        self.file = {POOL: _pool(1)}
        yield self._first()
        self.file = {POOL: _pool(2, self.pick({}, {}, {"updateStrategy": {"unmanaged": {}}}))}
        yield self._run()

    def tpm(self):
        self._db["spec"] = {"domain": {"devices": {"tpm": {"persistent": True}}}}
        yield self._first()
        yield self._run(destroy=True, beforehand=(Act("give_state", ("db",)),))
        yield self._run()

    def overlap(self):
        yield self._first()
        yield from self._restore(overlap=Round("shop", {"db": {"kubevirt_vm": self._db | {"wait_timeout": 4}}}))

    def fragile_snapshots(self):
        yield replace(self._first(), beforehand=(Act("keep_snapshots_in_volumes", ()),))
        yield from self._restore(cut=self._cut(0.6, most=9))

    def secret(self):
        for version in ("one", "two"):
            name = f"boot-{version}"
            self.file["boot"] = {
                "k8s": {"name": name, "definition": {"kind": "Secret", "stringData": {"userdata": "#cloud-config"}}}
            }
            self._db["disks"][1:] = [{"name": "boot", "volume": {"cloudInitNoCloud": {"secretRef": {"name": name}}}}]
            yield self._first() if version == "one" else self._run(also=("prune",))

    def shared_disk(self):
        way = self.pick({"template": "a"}, {"mount": "a"})
        self.file = {"db": _vm("db", **way)} if "template" in way else self.file
        yield self._first()
        yield self._run(self.pick("shop", "blog"), {"web": _vm("web", **way)})

    def only_copy(self):
        self.file = {"a": _disk("a")}
        yield self._first()
        steps = {
            name: {"kubevirt_dv": options_of(_disk(name)) | {"cdi_source": {"pvc": {"name": source}}}}
            for name, source in (("c", "a"), ("broken", "typo"))
        }
        steps["a"] = {"needs": ["c"], "kubevirt_dv": {"name": "a", "state": "absent"}}
        yield self._run(steps=steps, clean_up=True)

    @property
    def _db(self):
        return options_of(self.file["db"])

    def _first(self):
        return Round("shop", copy.deepcopy(self.file), len(self.file))

    def _run(self, pipeline="shop", steps=None, also=(), **options):
        chances = {"allow_data_loss": 0.5, "allow_restart": 0.3, "adopt": 0.1}
        flags = (*also, *(flag for flag, probability in chances.items() if self.chance(probability)))
        drawn = {"flags": flags, "approve": self.chance(0.3), "cut": self._cut(0.15, most=3)}
        return Round(pipeline, copy.deepcopy(steps or self.file), 1, **drawn | options)

    def _cut(self, probability, most):
        return (self.pick("before", "after"), self.random.randint(1, most)) if self.chance(probability) else None

    def _acting(self, act):
        moment = self.pick(None, None, AFTER_THE_PLAN, BEFORE_THE_WRITE)
        return {"meddling": (moment, act)} if moment else {"beforehand": (act,)}

    def _restore(self, **disturbed):
        snapshot, restore = ({"it": copy.deepcopy(step)} for step in self.snapshot_and_restore)
        options_of(restore["it"])["fail_after"] = 1
        both = ("allow_data_loss", "allow_restart")
        yield Round("ops", snapshot)
        yield Round("ops", restore, flags=both, beforehand=(Act("write", ("db", "if it runs")),), **disturbed)
        yield Round("ops", restore, flags=both)


def _image(number):
    return {"http": {"url": f"https://images.example/{number}.img"}}


def _disk(name):
    return {"kubevirt_dv": {"name": name, "size": "1Gi", "volume_mode": "Block", "cdi_source": _image(1)}}


def _vm(name, mount=None, template=None):
    options = {"name": name, "memory": "64Mi", "run_strategy": "Always"}
    options["disks"] = [{"name": "root", "volume": {"dataVolume": {"name": mount or template}}}]
    options["interfaces"] = [{"name": "lan", "network": {"multus": {"networkName": "lan"}}}]
    if template:
        options["data_volume_templates"] = [
            {"metadata": {"name": template}, "spec": {"source": _image(1), "storage": STORAGE}}
        ]
    return {"kubevirt_vm": options}


def _pool(image, more=None):
    domain = {"resources": {"requests": {"memory": "64Mi"}}, "devices": {"disks": [{"name": "root"}]}}
    machine = {
        "runStrategy": "Always",
        "dataVolumeTemplates": [
            {"metadata": {"name": POOL_TEMPLATE}, "spec": {"source": _image(image), "storage": STORAGE}}
        ],
        "template": {"spec": {"domain": domain, "volumes": [{"name": "root", "dataVolume": {"name": POOL_TEMPLATE}}]}},
    }
    labels = {"app": POOL}
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, **(more or {})}
    spec["virtualMachineTemplate"] = {"metadata": {"labels": labels}, "spec": machine}
    definition = {"apiVersion": "pool.kubevirt.io/v1beta1", "kind": "VirtualMachinePool", "spec": spec}
    return {"k8s": {"name": POOL, "definition": definition}}
