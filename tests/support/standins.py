"""Hand-written manifests and readers for the tests of the stand-ins, which use nothing of the product."""

from support.waiting import eventually

CDI = "cdi.kubevirt.io/storage."
SETS = "virtualmachineinstancereplicasets"
VMIS = "virtualmachineinstances"
VMS = "virtualmachines"
CLAIMS = "persistentvolumeclaims"


def guest(*volumes, domain=None, **spec):
    domain = {"devices": {}, "resources": {"requests": {"memory": "64Mi"}}, **(domain or {})}
    return {"domain": domain, "volumes": [{"name": f"disk{n}", **each} for n, each in enumerate(volumes)], **spec}


def replica_set(replicas=1, spec=None, **fields):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": spec or guest()}
    selector = {"matchLabels": {"app": "web"}}
    return {
        "metadata": {"name": "web"},
        "spec": {"replicas": replicas, "selector": selector, "template": template, **fields},
    }


def machine(strategy="Always", spec=None, **fields):
    return {
        "metadata": {"name": "db"},
        "spec": {"runStrategy": strategy, "template": {"spec": spec or guest()}, **fields},
    }


def claim(name, annotations=None, size="1Gi", **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
    return {"metadata": {"name": name, "annotations": annotations or {}}, "spec": spec}


def data_volume(name, source=None, size="1Gi", annotations=None, **storage):
    spec = {"source": source or {"blank": {}}, "storage": {"resources": {"requests": {"storage": size}}, **storage}}
    return {"metadata": {"name": name, "annotations": annotations or {}}, "spec": spec}


def condition(obj, kind):
    return {each["type"]: each for each in obj["status"]["conditions"]}[kind]


def in_phase(phase):
    return lambda obj: obj["status"]["phase"] == phase


def with_reason(kind, reason):
    return lambda obj: condition(obj, kind)["reason"] == reason


def annotated(name, value):
    return lambda obj: obj["metadata"]["annotations"][name] == value


def event(kube, reason):
    def matching():
        return [each for each in kube.list("events") if each["reason"] == reason]

    eventually(matching, f"an event with reason {reason}")
    return matching()[0]
