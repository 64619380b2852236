"""Random pipelines for DECORT, and what the outsider does to their objects."""

from typing import ClassVar

from loss.sequence import Act, Author, options_of

DISKS, MACHINES = ("a", "b", "c"), ("db", "web")
_NAMESAKES = ("recreate", "remake", "export")
_ACCOUNT = {"account_name": "demo"}
_GROUP = {**_ACCOUNT, "rg_name": "demo"}


class DecortAuthor(Author):
    rounds = 6
    # That account has no quota left.
    broken: ClassVar = {"decort_disk": {"name": "broken", "account_name": "empty", "size": 10}}
    edits: ClassVar = {"put_disk": 2, "put_vm": 3, "change_vm": 5, "remove": 5, "borrow": 2, "forget": 1, "consent": 1}

    snapshot_and_restore = (
        {"decort_snapshot": {"name": "before", "vm": "db", **_GROUP}},
        {"decort_restore": {"snapshot": "before", "vm": "db", **_GROUP}},
    )
    writes_of_a_restore = range(1, 9)

    def begin(self, file):
        for name in DISKS[:2]:
            self.put_disk(file, name)
        self.put_vm(file, "db")

    def scenery(self):
        return ()

    def put_disk(self, file, name=None):
        name = name or self.pick(*DISKS)
        file[name] = {"decort_disk": {"name": name, **_ACCOUNT, "size": 10}}
        self.invites_clean_up = True

    def put_vm(self, file, name=None):
        name = name or self.pick(*MACHINES)
        options = {"name": name, **_GROUP, "cpu": 2, "ram": 2048, "image_name": self.pick("ubuntu-22.04", "centos-7")}
        options |= {"networks": [{"type": "VINS", "id": 20}], "data_disks": self._some_disks()}
        file[name] = {"decort_kvmvm": options | ({"state": "poweredoff"} if self.chance(0.3) else {})}
        self.invites_clean_up = True

    def change_vm(self, file):
        name = self.pick("db", *(each for each in MACHINES if each in file))
        if "image_name" not in options_of(file.get(name, {"": {}})):
            file[name], self.is_for_once = {"decort_kvmvm": {"name": name, **_GROUP}}, True
        options_of(file[name]).update(
            self.pick(
                {"ram": self.pick(1024, 4096)},
                {"cpu": self.pick(1, 4)},
                {"data_disks": self._some_disks(), "keep_unlisted": self.pick(None, None, True, False)},
                {"networks": [self.pick({"type": "VINS", "id": 20}, {"type": "EXTNET", "id": 3})]},
                {"state": self.pick("poweredoff", "poweredon", "restarted")},
            )
        )

    def remove(self, file):
        name = self.pick("db", *MACHINES, *DISKS)
        kind, place = ("decort_kvmvm", _GROUP) if name in MACHINES else ("decort_disk", _ACCOUNT)
        finality = self.pick({}, {"permanently": True}, {"permanently": False})
        file[name], self.is_for_once = {kind: {"name": name, **place, "state": "absent", **finality}}, True

    def mend(self, file):
        ids = [_id_of(name) for name in DISKS if name in file and "size" in options_of(file[name])]
        for options in map(options_of, file.values()):
            if "data_disks" in options:
                options["data_disks"] = [each for each in options["data_disks"] if each in ids]

    def meddle(self, name):
        """Often so that a guest runs which did not when the plan was made."""
        return Act("switch", (name,)) if name in MACHINES and self.chance(0.5) else self.act(name)

    def disturb(self):
        """Something that bears on a restore of `db`."""
        disk = self.pick(*DISKS)
        return self.pick(Act("mount", (disk, self.pick("db", "other"))), Act("unmount", (disk,)))

    def act(self, name):
        if name in MACHINES:
            verb = self.pick("mount", "mount", "connect", "switch", "switch", "rescale", "bin", "restore", *_NAMESAKES)
        else:
            verb = self.pick("mount", "unmount", "unmount", "bin", "restore", "recreate", *_NAMESAKES)
        if verb == "mount":
            disk, vm = (self.pick(*DISKS, "extra"), name) if name in MACHINES else (name, self.pick(*MACHINES, "other"))
            return Act(verb, (disk, vm))
        if verb == "export":
            return Act(verb, (name, self.pick(*(MACHINES if name in MACHINES else DISKS))))
        return Act(verb, (name, self.pick(1, 2, 4)) if verb == "rescale" else (name,))

    def _some_disks(self):
        return [_id_of(name) for name in DISKS if self.chance(0.35)]


def _id_of(disk):
    return f"${{{{ steps.{disk}.outputs.id }}}}"
