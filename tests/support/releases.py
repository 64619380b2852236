"""What `tests/compatibility/record.py` has kept of each release, and the ways to put that back."""

import json

from support.checkout import ROOT
from support.decort import Lab
from support.standins import SETS, VMS, in_phase
from vmflow.pipeline.load import load_pipeline
from vmflow.pipeline.reader import read_file
from vmflow.sandbox.decort.model import Snapshot

DIRECTORY = ROOT / "tests" / "compatibility" / "released"


class Release:
    def __init__(self, commit):
        self.directory = DIRECTORY / commit
        self.has_no_owners = commit == "5812b38"

    def __getitem__(self, name):
        return json.loads((self.directory / f"{name}.json").read_text())

    def pipeline(self, platform, **vars):
        document = read_file(self.directory / "pipeline.yaml")
        for key, step in load_pipeline(document).steps.items():
            if step.kind.platform != platform:
                del document["steps"][key]
        return load_pipeline(document, vars)

    def restore(self, moment, kube):
        """What a controller made is left for the controllers to make again."""
        recorded, uids = moved_to(kube.namespace, self[moment]["kubernetes"]), {}
        for plural in ("datavolumes", "persistentvolumeclaims", VMS, SETS, "secrets", "configmaps"):
            for each in recorded.get(plural, ()):
                metadata = {key: each["metadata"].get(key) for key in ("name", "labels", "annotations")}
                owners = each["metadata"].get("ownerReferences", [])
                if any(owner.get("controller") for owner in owners) or metadata["name"] == "kube-root-ca.crt":
                    continue
                if plural == "persistentvolumeclaims":
                    del each["spec"]["volumeName"]
                    metadata["annotations"] = {k: v for k, v in metadata["annotations"].items() if "vmflow" in k}
                metadata["ownerReferences"] = [owner | {"uid": uids[owner["uid"]]} for owner in owners]
                content = {key: each[key] for key in ("spec", "data", "immutable") if key in each}
                uids[each["metadata"]["uid"]] = kube.create(plural, {"metadata": metadata, **content}, "vmflow")[
                    "metadata"
                ]["uid"]
        kube.wait_until("datavolumes", "db-root", in_phase("Succeeded"))

    def cloud(self, moment):
        recorded = self[moment]
        return cloud_with(*recorded["decort"], disks=recorded.get("decort_disks", [{"name": "data", "desc": ""}]))


def moved_to(namespace, recorded):
    """A mark names its object, with the namespace."""
    return json.loads(json.dumps(recorded).replace("vms/", f"{namespace}/"))


def cloud_with(*vms, disks=()):
    lab = Lab("4.6")
    for disk in disks:
        lab.state.add_disk(disk["name"], 10, desc=disk["desc"])
    for vm in vms:
        fields = {"id": vm.get("id"), "tech_status": vm["techStatus"], "tags": vm["tags"], "desc": vm["desc"]}
        made = lab.state.add_compute(vm["name"], ram=1024, **fields)
        data = {disk.id: "" for disk in lab.state.disks.values() if disk.compute_id == made.id}
        made.snapshots += [
            Snapshot(label=each["label"], data=data, guid=each["guid"], timestamp=each["timestamp"])
            for each in vm.get("snapSets", ())
        ]
    return lab
