"""Random pipelines for Kubernetes, and what the outsider does to their objects."""

from typing import ClassVar

from loss.sequence import Act, Author, options_of

DISKS, MACHINES, SET, POOL = ("a", "b", "c", "d"), ("db", "web"), "front", "farm"
MEMBER, POOL_TEMPLATE = f"{POOL}-0", "seed"
MISSING = "typo"
# Block volumes have no overhead, so every disk fits into every other.
STORAGE = {"volumeMode": "Block", "resources": {"requests": {"storage": "1Gi"}}}
_SIZE = {"size": "1Gi", "volume_mode": "Block"}
_URLS = ("https://images.example/1.img", "https://images.example/2.img")
_IMAGE = {"containerDisk": {"image": "registry.example/guest"}}


class KubeAuthor(Author):
    rounds = 5
    broken: ClassVar = {"kubevirt_dv": {"name": "broken", **_SIZE, "cdi_source": {"pvc": {"name": MISSING}}}}
    edits: ClassVar = {
        "put_disk": 4,
        "put_vm": 3,
        "change_vm": 6,
        "put_set": 1,
        "scale": 3,
        "remove": 4,
        "move": 2,
        "stop_and_replace": 1,
        "borrow": 2,
        "forget": 1,
        "consent": 1,
    }

    snapshot_and_restore = (
        {"kubevirt_snapshot": {"name": "before", "vm": "db", "fail_after": 2}},
        {"kubevirt_restore": {"snapshot": "before", "vm": "db", "fail_after": 2}},
    )
    writes_of_a_restore = range(1, 8)

    def __init__(self, seed):
        super().__init__(seed)
        self.has_pool = self.chance(0.35)

    def begin(self, file):
        for name in DISKS[: self.pick(1, 2, 2)]:
            self.put_disk(file, name, can_fail=False)
        self.put_vm(file, "db", can_fail=False)
        if not self.has_pool and self.chance(0.3):
            self.put_set(file)

    def scenery(self):
        return (Act("add_pool", (self.pick("Disabled", "Disabled", "Offline"),)),) if self.has_pool else ()

    def put_disk(self, file, name=None, can_fail=True):
        name = name or self.pick(*self._named(file, DISKS), self.pick(*DISKS))
        kind, source = self.pick("kubevirt_dv", "kubevirt_dv", "kubevirt_pvc"), self._source(file, name, can_fail)
        is_plain = kind == "kubevirt_pvc" and self.chance(0.3)
        file[name] = {kind: {"name": name, **_SIZE, **({} if is_plain else {"cdi_source": source})}}

    def put_vm(self, file, name=None, can_fail=True):
        name = name or self.pick(*MACHINES)
        options = {"name": name, "memory": "64Mi", "run_strategy": self.pick("Always", "Halted")}
        options |= {"disks": [], "data_volume_templates": []}
        for entry in ("root", "data")[: self.pick(1, 2)]:
            self._attach(file, options, entry, can_fail)
        file[name] = {"kubevirt_vm": options}

    def change_vm(self, file):
        described = [name for name in MACHINES if name in file and "disks" in options_of(file[name])]
        if not described:
            name = self.pick("db", *MACHINES, *[MEMBER] * self.has_pool)
            change = self.pick({"state": "stopped"}, {"state": "restarted"}, {"memory": "128Mi"})
            file[name], self.is_for_once = {"kubevirt_vm": {"name": name, **change}}, True
            return
        options = options_of(file[self.pick(*described)])
        match self.pick("memory", "power", "source", "source", "drop", "swap", "only_new"):
            case "memory":
                options["memory"] = "128Mi" if options["memory"] == "64Mi" else "64Mi"
            case "power":
                options.pop("run_strategy", None)
                options["state"] = self.pick("stopped", "started", "restarted")
            case "source":
                for template in options["data_volume_templates"][:1]:
                    template["spec"]["source"] = self._template_source(file, template["metadata"]["name"], True)
            case "drop":
                self._detach(options, self.pick("root", "data"))
            case "swap":
                self._detach(options, "root")
                self._attach(file, options, "root", True, suffix="2")
                options["disks"].insert(0, options["disks"].pop())
            case "only_new":
                options |= {"disks": [], "data_volume_templates": [], "keep_unlisted": self.chance(0.4) or None}
                self._attach(file, options, "more", True)

    def put_set(self, file):
        disks = self._named(file, DISKS)
        volume = {"persistentVolumeClaim": {"claimName": self.pick(*disks)}} if self.chance(0.4) else _IMAGE
        options = {"name": SET, "replicas": self.pick(0, 1, 1, 2), "memory": self.pick("64Mi", "128Mi")}
        options |= {"labels": {"app": SET}, "selector": {"matchLabels": {"app": SET}}}
        file[SET] = {"kubevirt_rs": {**options, "disks": [{"name": "root", "volume": volume}]}}

    def scale(self, file):
        if not self.has_pool and not self._is_named(SET):
            self.put_set(file)
            return
        name, kind = (POOL, "VirtualMachinePool") if self.has_pool else (SET, "VirtualMachineInstanceReplicaSet")
        file[name] = {"k8s_scale": {"kind": kind, "name": name, "replicas": self.pick(0, 1, 1, 2)}}
        self.is_for_once = True

    def remove(self, file):
        kinds = dict.fromkeys(self._named(file, (*DISKS, "db-root")), "kubevirt_dv")
        kinds |= dict.fromkeys(self._named(file, MACHINES), "kubevirt_vm")
        kinds |= {SET: "kubevirt_rs"} if self._is_named(SET) else {}
        kinds |= {MEMBER: "kubevirt_vm"} if self.has_pool else {}
        name = self.pick(*kinds)
        file[name], self.is_for_once = {kinds[name]: {"name": name, "state": "absent"}}, True

    def move(self, file):
        """Clone a disk, and then delete it."""
        old = self.pick(*self._named(file, DISKS[:-1]))
        new = self.pick(*DISKS[max(2, DISKS.index(old) + 1) :])
        if self.chance(0.7):
            file[new] = {"kubevirt_dv": {"name": new, **_SIZE, "cdi_source": {"pvc": {"name": old}}}}
        else:
            template = _template("web-root", _clone_of(old))
            new, disks = "web", [{"name": "root", "volume": {"dataVolume": {"name": "web-root"}}}]
            options = {"name": new, "memory": "64Mi", "disks": disks, "data_volume_templates": [template]}
            file[new] = {"kubevirt_vm": options}
        file[old] = {"needs": [new], "kubevirt_dv": {"name": old, "state": "absent"}}
        self.is_for_once = self.invites_clean_up = True

    def stop_and_replace(self, file):
        disk = self.pick(*self._named(file, DISKS))
        self.put_disk(file, disk)
        file["stop"] = {"kubevirt_vm": {"name": "db", "state": "stopped"}}
        file[disk]["needs"] = ["stop"]
        file["db"] = {"needs": [disk], "kubevirt_vm": {"name": "db", "state": "started"}}
        self.is_for_once = True

    def mend(self, file):
        super().mend(file)
        if "stop" in file and "db" in file:
            file["db"]["needs"] = [*file["db"].get("needs", []), "stop"]

    def meddle(self, name):
        """Often so that a deletion would take more, or something else, than its plan said."""
        if name in (*DISKS, *MACHINES) and self.chance(0.5):
            return Act("recreate", (name,)) if name in DISKS else Act("hang", (name, self.pick("plain", "Helm's")))
        return self.act(name)

    def disturb(self):
        """Something that bears on a restore of `db`."""
        disk = self.pick("db-root", "db-root", *DISKS[:2])
        return self.pick(Act("mount", (disk, self.pick("pod", "stopped VM", "clone"))), Act("unmount", (disk,)))

    def act(self, name):
        if name in (POOL, MEMBER):
            verb = self.pick("rescale", "rescale", "preserve", "hang", "mount")
            name = {"hang": MEMBER, "mount": f"{POOL_TEMPLATE}-0"}.get(verb, POOL)
        elif name == SET:
            verb = self.pick("rescale", "rescale", "hang", "track", "revert")
        elif name in MACHINES:
            verb = self.pick("restore", "restore", "hang", "hang", "revert", "switch", "track", "export", "mount")
            name = f"{name}-root" if verb == "mount" else name
        else:
            verb = self.pick("mount", "mount", "mount", "unmount", "recreate", "recreate", "track", "export")
        more = {
            "mount": ("pod", "pod", "stopped VM", "guest", "clone"),
            "rescale": (0, 1, 2, 3),
            "restore": ("in place", "under new names"),
            "hang": ("plain", "Helm's", "not as its controller"),
            "export": MACHINES if name in MACHINES else DISKS,
        }
        return Act(verb, (name, self.pick(*more[verb])) if verb in more else (name,))

    def _is_named(self, name, file=None):
        return any(f"'{name}'" in repr(each) for each in (file, *self.files.values()))

    def _named(self, file, names):
        return [name for name in names if self._is_named(name, file)] or [names[0]]

    def _source(self, file, name, can_fail):
        sources = [{"blank": True}, *({"http": {"url": url}} for url in _URLS)]
        # Only of an earlier name, so that no clones form a circle.
        sources += [{"pvc": {"name": other}} for other in self._named(file, DISKS) if other < name]
        if can_fail and self.chance(0.3):
            sources = [{"pvc": {"name": MISSING}}, {"http": {"url": _URLS[0], "secretRef": MISSING}}]
        return self.pick(*sources)

    def _template_source(self, file, name, can_fail):
        """Mostly that of the step on the same disk, if there is one: two that differ take consent at once."""
        source = self._source(file, name, can_fail)
        if name in file and not (can_fail and self.chance(0.3)):
            source = options_of(file[name]).get("cdi_source", source)
        if "pvc" in source:
            return _clone_of(source["pvc"]["name"])
        return {"blank": {}} if "blank" in source else source

    def _attach(self, file, options, entry, can_fail, suffix=""):
        """A disk from a template, under a name of its own or one that steps use too; or an existing one; or none."""
        taken = repr(options["disks"])
        shared = [name for name in self._named(file, DISKS) if f"'{name}'" not in taken]
        way = self.pick("template", "template", "template", "mount", "mount", "shared template", "image")
        name = self.pick(*shared) if shared and way != "template" else f"{options['name']}-{entry}{suffix}"
        if way == "image":
            volume = _IMAGE
        elif way == "mount" and shared:
            volume = {"persistentVolumeClaim": {"claimName": name}}
        else:
            volume = {"dataVolume": {"name": name}}
            options["data_volume_templates"].append(_template(name, self._template_source(file, name, can_fail)))
        options["disks"].append({"name": entry, "volume": volume})

    def _detach(self, options, entry):
        options["disks"] = [disk for disk in options["disks"] if disk["name"] != entry]
        left = [disk["volume"].get("dataVolume", {}).get("name") for disk in options["disks"]]
        templates = options["data_volume_templates"]
        options["data_volume_templates"] = [each for each in templates if each["metadata"]["name"] in left]


def _template(name, source):
    return {"metadata": {"name": name}, "spec": {"source": source, "storage": STORAGE}}


def _clone_of(name):
    return {"pvc": {"name": name, "namespace": "${{ vars.namespace }}"}}
