"""Two connections to one cluster or cloud see the same objects."""

from support.decort import NEW, WEB, Lab
from support.disk_world import World, vm
from support.runs import apply_document, plan_document


async def test_on_decort():
    lab = Lab()
    resize = {"decort_kvmvm": {**WEB, "cpu": 4}, "needs": ["create"]}
    steps = {"create": {"decort_kvmvm": NEW, "connection": "sso"}, "resize": resize}
    document = {"connections": {"sso": {"authenticator": "oauth2"}}, "steps": steps}
    with lab.plugged_in():
        assert (await plan_document(document)).ok
        result = await apply_document(document)
    assert [step.action for step in result.steps.values()] == ["create", "update"] and result.ok


async def test_on_kubernetes(kube):
    stop = {"kubevirt_vm": {"name": "db", "state": "stopped"}, "needs": ["create"], "connection": "operator"}
    document = World(kube).document({"create": vm("db"), "stop": stop})
    document["connections"] = {"operator": {"kubeconfig": str(kube.kubeconfig())}}
    assert (await plan_document(document)).ok
    assert (await apply_document(document)).steps["stop"].outputs["phase"] == "Stopped"
