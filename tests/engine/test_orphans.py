"""Orphans, prune and `only`."""

import pytest
from support.clock import past_the_deadline
from support.decort import NEW, Lab, environment
from support.objects import actions, config_map, k8s, manifest, secret, vm
from support.runs import apply_document, plan_document
from support.safety import disk, pipeline_of
from support.standins import CLAIMS, VMS

from vmflow.engine.run import Run
from vmflow.errors import InvalidInput
from vmflow.flows import check_drift
from vmflow.pipeline.load import load_pipeline

KEPT = k8s(config_map("kept"))


def stopped(name, **options):
    return vm(name, run_strategy="Halted", **options)


async def test_orphans_of_every_kind_are_reported_and_pruned_and_disks_stay_without_consent(kube):
    ns = kube.namespace
    mounted = [{"name": "root", "volume": {"dataVolume": {"name": "d"}}}]
    role = manifest("Role", "r", "rbac.authorization.k8s.io/v1")
    await apply_document(pipeline_of(ns, kept=KEPT, vm=stopped("a", disks=mounted), d=disk("d"), r=k8s(role)))
    smaller, orphans = pipeline_of(ns, kept=KEPT), [f"VirtualMachine {ns}/a", f"DataVolume {ns}/d", f"Role {ns}/r"]
    kube.forget_requests()

    for result in (
        await plan_document(smaller),
        await apply_document(smaller),
        await plan_document(smaller, prune=True),
    ):
        assert result.orphans == orphans
    drift = await check_drift(smaller, repair=True, return_state=True)
    assert (drift.name, orphans[0] in drift.message, kube.writes()) == ("Drifted", True, [])

    assert (await apply_document(smaller, prune=True)).orphans == [orphans[1]]
    assert (kube.names(VMS), kube.names("roles"), kube.names(CLAIMS)) == ([], [], ["d"])
    result = await apply_document(smaller, prune=True, allow_data_loss=True)
    assert (result.orphans, result.steps[f"prune[{orphans[1]}]"].loses_data, kube.names(CLAIMS)) == ([], True, [])


async def test_prune_touches_only_what_bears_this_pipeline_s_own_mark(kube):
    ns = kube.namespace
    await apply_document(pipeline_of(ns, kept=KEPT, helm=k8s(config_map("helm")), ours=k8s(config_map("ours"))))
    await apply_document(pipeline_of(ns, other=k8s(config_map("other"))) | {"name": "other"})
    ours = kube.get("configmaps", "ours")["metadata"]
    kube.create(
        "configmaps", {"metadata": {"name": "copy", "labels": ours["labels"], "annotations": ours["annotations"]}}
    )
    kube.create("configmaps", {"metadata": {"name": "unmarked"}})
    kube.patch("configmaps", "helm", {"metadata": {"annotations": {"meta.helm.sh/release-name": "x"}}})

    result = await apply_document(pipeline_of(ns, kept=KEPT), prune=True, allow_data_loss=True, adopt=True)

    assert actions(result) == {f"prune[ConfigMap {ns}/ours]": "delete"}


@pytest.mark.parametrize("off", [{"count": 0}, {"when": False}])
async def test_a_step_that_is_left_out_still_says_where_to_look(kube, off):
    await apply_document(pipeline_of(kube.namespace, it=stopped("a")))
    assert (await apply_document(pipeline_of(kube.namespace, it=stopped("a") | off), prune=True)).changed
    assert kube.names(VMS) == []


async def test_prune_stays_within_the_namespaces_that_the_file_names(new_kube):
    dev, prod = new_kube(), new_kube()
    for each in (dev, prod):
        await apply_document(
            pipeline_of(each.namespace, ns=k8s(manifest("Namespace", each.namespace)), it=KEPT)
            | {"name": dev.namespace},
            adopt=True,
        )
    result = await apply_document(pipeline_of(dev.namespace, it=KEPT), prune=True, allow_data_loss=True)
    assert (result.orphans, result.changed) == ([], False)


async def test_with_too_many_to_prune_nothing_is_written(kube):
    def maps(count, **more):
        return pipeline_of(kube.namespace, it=k8s(config_map("m-${{ item }}")) | {"count": count}, **more)

    await apply_document(maps(12))
    kube.forget_requests()
    with pytest.raises(InvalidInput, match=r"11 objects would be pruned .* the limit is 10"):
        await apply_document(maps(1, new=KEPT), prune=True)
    assert kube.writes() == []
    assert len(actions(await apply_document(maps(1), prune=True, max_prune=11))) == 11


async def test_nothing_is_pruned_after_a_failure_or_from_under_a_step_that_uses_it(kube):
    ns = kube.namespace
    user = stopped("a", cloud_init_nocloud={"secretRef": {"name": "init"}})
    await apply_document(
        pipeline_of(ns, init=k8s(secret("init", userdata="#cloud-config")), vm=user, old=stopped("old"))
    )
    never = k8s(config_map("new"), wait_condition={"type": "Never"})

    with past_the_deadline("Never"):
        failed = await apply_document(pipeline_of(ns, vm=user, new=never), prune=True)
    assert (failed.ok, kube.names(VMS)) == (False, ["a", "old"])
    result = await apply_document(pipeline_of(ns, vm=user), prune=True)
    assert result.steps[f"prune[Secret {ns}/init]"].notes == ["kept: the step vm still uses it"]
    assert (kube.names(VMS), kube.names("secrets")) == (["a"], ["init"])


async def test_nothing_is_an_orphan_while_a_step_s_object_is_unknown(kube):
    await apply_document(pipeline_of(kube.namespace, it=KEPT))
    steps = {
        "first": k8s(config_map("first", next="kept")),
        "it": k8s(config_map("${{ steps.first.outputs.object.data.next }}")),
    }
    result = await apply_document(pipeline_of(kube.namespace, **steps), prune=True)
    assert (result.ok, result.orphans, "kept" in kube.names("configmaps")) == (True, [], True)
    assert "it cannot be told" in result.warnings[0]


async def test_an_orphan_that_is_adopted_after_the_plan_is_kept(kube):
    await apply_document(pipeline_of(kube.namespace, kept=KEPT, it=stopped("a")))
    async with Run(load_pipeline(pipeline_of(kube.namespace, kept=KEPT)), prune=True) as run:
        assert (await run.plan()).changed
        await apply_document(pipeline_of(kube.namespace, it=stopped("a")) | {"name": "other"}, adopt=True)
        await run.apply()
    assert kube.names(VMS) == ["a"]


async def test_a_login_with_few_rights_finds_the_orphans_that_it_may_list(kube):
    await apply_document(pipeline_of(kube.namespace, kept=KEPT, a=k8s(config_map("a")), b=k8s(secret("b"))))
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list"]}]
    login = {"connections": {"kubernetes": {"kubeconfig": str(kube.service_account_kubeconfig(rules))}}}
    plan = await plan_document(pipeline_of(kube.namespace, kept=KEPT) | login)
    assert (plan.ok, plan.orphans, plan.warnings) == (True, [f"ConfigMap {kube.namespace}/a"], [])


@pytest.mark.parametrize(
    ("document", "options", "said"),
    [
        ({}, {"prune": True}, "give the file a name"),
        ({"name": "a"}, {"prune": True, "only": ["kept"]}, "takes the whole file"),
        ({}, {"only": ["kep"]}, "unknown step kep; did you mean kept?"),
    ],
)
def test_what_cannot_be_meant_is_refused(document, options, said):
    with pytest.raises(InvalidInput, match=said):
        Run(load_pipeline(document | {"steps": {"kept": KEPT}}), **options)


async def test_only_runs_an_item_with_what_it_depends_on_and_destroys_in_reverse(kube):
    mounted = [{"name": "root", "volume": {"dataVolume": {"name": "d-${{ item }}"}}}]
    steps = {"d": disk("d-${{ item }}") | {"count": 2}, "vm": stopped("v-${{ item }}", disks=mounted) | {"count": 2}}
    document = pipeline_of(kube.namespace, **steps, other=k8s(secret("s", k="${{ secrets.UNSET }}")))

    assert list(actions(await apply_document(document, only=["vm[2]"]))) == ["d[2]", "vm[2]"]
    result = await apply_document(document, only=["vm"])
    assert (list(actions(result)), result.orphans) == (["d[1]", "vm[1]"], [])
    assert list(actions(await apply_document(document, destroy=True, only=["d[1]"], allow_data_loss=True))) == [
        "vm[1]",
        "d[1]",
    ]


async def test_on_decort_an_object_may_be_named_in_any_way_and_a_pruned_vm_goes_to_the_recycle_bin():
    lab = Lab()
    await lab.run({name: {"decort_kvmvm": NEW | {"name": name}} for name in "abcd"}, name="shop")
    by_other_names = {
        "a": {"decort_kvmvm": {"name": "a", "rg_id": 31}},
        "b": {"decort_kvmvm": {"id": lab.live("computes", "b")[0].id}},
        "c": {"decort_kvmvm": {"name": "c", "account_id": 7, "rg_name": "demo"}},
    }
    assert actions(await lab.run(by_other_names, name="shop", prune=True)) == {"prune[VM demo/demo/d]": "delete"}
    assert [each.status for each in lab.state.computes.values() if each.name == "d"] == ["DELETED"]


async def test_a_destroy_that_prunes_leaves_a_resource_group_empty_enough_to_go():
    lab, steps = Lab(), environment()
    await lab.run(steps, name="shop")
    group = {key: step for key, step in steps.items() if "decort_rg" in step}
    result = await lab.run(group, name="shop", destroy=True, prune=True, allow_data_loss=True)
    assert (result.ok, len(actions(result)), lab.live("groups", "shop")) == (True, 4, [])
