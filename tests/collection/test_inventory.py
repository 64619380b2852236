import json

from support.objects import vm
from support.runs import apply_document, container_disk, web_set
from support.safety import machine, pipeline_of, unique


def listed(ansible, status=0, **options):
    file = ansible.directory / "it.vmflow.yml"
    file.write_text(json.dumps({"plugin": "vmflow.cloud.machines", **options}))
    shown = ansible("inventory", "-i", file, "--list", status=status)
    if status:
        return " ".join(ansible.said.split())
    inventory = json.loads(shown, object_hook=lambda each: each.get("__ansible_unsafe", each))
    groups = {name: sorted(group["hosts"]) for name, group in inventory.items() if "hosts" in group}
    return groups, inventory["_meta"]["hostvars"]


async def test_from_a_pipeline_and_from_a_selector(ansible, kube, write_pipeline):
    name = unique("cloud")
    tags = {"app": "web", "note": "{{ 6 * 7 }}", "test": name}
    pipeline = pipeline_of(
        kube.namespace,
        db=vm("db", labels={"app": "db"}, wait_for="address"),
        web={"kubevirt_rs": web_set(kube.namespace, replicas=2, disks=container_disk("a"), wait_for="address")},
        cloud={"decort_kvmvm": machine(name, networks=[{"type": "VINS", "id": 20}], tags=tags)},
    )
    steps = (await apply_document(pipeline)).steps
    members = sorted(steps["web"].outputs["instances"])

    groups, hosts = listed(ansible, pipeline=str(write_pipeline(pipeline)))
    assert groups == {"db": ["db"], "web": members, "cloud": [name]}
    assert hosts["db"] == {"ansible_host": steps["db"].outputs["addresses"][0]}

    where = {"namespaces": [kube.namespace], "account_name": "demo", "keyed_groups": [{"key": "vmflow_kind"}]}
    groups, hosts = listed(ansible, **where, selector=f"app=web,test!={name}x", compose={"note": "vmflow_labels.note"})
    assert groups[kube.namespace.replace("-", "_")] == groups["_kubevirt_rs"] == members
    assert (name in groups["demo_demo"], "db" in hosts, hosts[name]["note"]) == (True, False, "{{ 6 * 7 }}")

    assert "did you mean selector?" in listed(ansible, status=1, **where, selecter="app=web")
