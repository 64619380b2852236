"""Expiry, from the marks alone."""

from datetime import UTC, datetime, timedelta

import pytest
from support.decort import NEW, Lab
from support.objects import actions, config_map, k8s, vm
from support.runs import apply_document, web_set
from support.safety import disk, pipeline_of
from support.standins import CLAIMS, SETS, VMS

from vmflow.core.errors import InvalidInput, NotApplied, VmflowError
from vmflow.engine.run import Run
from vmflow.engine.saved_plan import SavedPlan
from vmflow.engine.sessions import Sessions
from vmflow.flows import expire
from vmflow.kube.api.cluster import Cluster
from vmflow.operations.expire import ExpiryRequest, ExpiryRun
from vmflow.pipeline.load import load_pipeline


@pytest.fixture
def in_hours(monkeypatch):
    return lambda hours: monkeypatch.setattr(ExpiryRun, "now", lambda _: datetime.now(UTC) + timedelta(hours=hours))


@pytest.fixture
def meanwhile(monkeypatch):
    """Lets another run act after every check has passed, just before the first deletion is sent."""
    delete = Cluster.delete

    def arrange(other_run):
        async def overtaken(*args, **options):
            monkeypatch.setattr(Cluster, "delete", delete)
            assert (await other_run()).changed
            await delete(*args, **options)

        monkeypatch.setattr(Cluster, "delete", overtaken)

    return arrange


def preview(kube, expires_after, **more):
    steps = {"vm": vm("a", run_strategy="Halted"), "disk": disk("d"), **more}
    return pipeline_of(kube.namespace, **steps) | {"expires_after": expires_after}


async def expired(where, **flags):
    async with (
        Sessions() as sessions,
        ExpiryRun(ExpiryRequest.parse(where), sessions, **{"allow_data_loss": False} | flags) as run,
    ):
        return await run.apply()


async def test_the_flow_removes_what_has_expired_and_keeps_its_disks_unless_told_otherwise(kube, in_hours):
    await apply_document(preview(kube, "2h"))
    await apply_document(pipeline_of(kube.namespace, vm=vm("lasting", run_strategy="Halted")) | {"name": "lasting"})
    kube.forget_requests()

    in_hours(1)
    assert (await expire([kube.namespace])).steps == {}
    in_hours(3)
    assert list(actions(await expire([kube.namespace], dry_run=True)).values()) == ["delete"]
    with pytest.raises(InvalidInput, match=r"2 objects have expired .* the limit is 1"):
        await expire([kube.namespace], max_targets=1, allow_data_loss=True)
    assert kube.writes() == []

    await expire([kube.namespace])
    assert (kube.names(VMS), kube.names(CLAIMS)) == (["lasting"], ["d"])
    await expire([kube.namespace], allow_data_loss=True)
    assert (kube.names(VMS), kube.names(CLAIMS)) == (["lasting"], [])


@pytest.mark.parametrize("later", ["10h", "never"])
async def test_a_longer_life_takes_effect_with_the_next_apply(kube, in_hours, later):
    await apply_document(preview(kube, "1h", old=k8s(config_map("old"))))
    result = await apply_document(preview(kube, later))
    assert [(each.field, each.before) for each in result.steps["disk"].changes] == [("expires_after", "1h")]
    assert not (await apply_document(preview(kube, later))).changed
    in_hours(2)
    assert (await expired({"namespaces": [kube.namespace]})).steps == {}


async def test_an_orphan_that_holds_back_the_expiry_is_named(kube):
    await apply_document(preview(kube, "never", old=k8s(config_map("old"))))
    assert "will not expire on time" in (await apply_document(preview(kube, "1h"), is_thorough=True)).warnings[0]


async def test_a_life_that_is_extended_after_the_plan_is_not_cut_short(kube, in_hours):
    await apply_document(preview(kube, "1h"))
    in_hours(2)
    request = ExpiryRequest(namespaces=[kube.namespace])
    async with Sessions() as sessions, ExpiryRun(request, sessions, allow_data_loss=True) as run:
        assert len(actions(await run.plan())) == 2
        await apply_document(preview(kube, "5h"))
        await run.apply()
    assert (kube.names(VMS), kube.names(CLAIMS)) == (["a"], ["d"])


@pytest.mark.parametrize("change", ["extended", pytest.param("adopted", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("plural", "step"),
    [
        (VMS, lambda _: vm("a", run_strategy="Halted")),
        (SETS, lambda namespace: {"kubevirt_rs": web_set(namespace, name="a", replicas=0)}),
        (CLAIMS, lambda _: disk("a")),
        ("configmaps", lambda _: k8s(config_map("a"))),
    ],
    ids=["vm", "set", "disk", "k8s"],
)
async def test_a_mark_that_changes_just_before_the_deletion_saves_the_object(
    kube, in_hours, meanwhile, plural, step, change
):
    document = pipeline_of(kube.namespace, it=step(kube.namespace)) | {"expires_after": "1h"}
    await apply_document(document)
    in_hours(2)
    later = {"expires_after": "5h"} if change == "extended" else {"name": "heir"}
    meanwhile(lambda: apply_document(document | later, adopt=True))

    result = await expired({"namespaces": [kube.namespace]}, allow_data_loss=True)

    assert "a" in kube.names(plural)
    assert [(each.status, each.notes) for each in result.steps.values()] == [
        ("unchanged", ["kept: it, or its mark, has changed since it was found"])
    ]


async def test_another_change_just_before_the_deletion_does_not_save_it(kube, in_hours, meanwhile):
    await apply_document(preview(kube, "1h"))
    in_hours(2)
    labelled = {"kubevirt_vm": {"name": "a", "namespace": kube.namespace, "labels": {"team": "web"}}}
    meanwhile(lambda: apply_document({"steps": {"it": labelled}}))

    result = await expired({"namespaces": [kube.namespace]})

    assert (result.ok, list(actions(result).values()), kube.names(VMS)) == (True, ["delete"], [])


@pytest.mark.parametrize("is_marked", [True, False])
async def test_a_destroy_spares_what_another_pipeline_adopts_just_before_the_deletion(kube, meanwhile, is_marked):
    document = pipeline_of(kube.namespace, it=vm("a", run_strategy="Halted"))
    document = {key: value for key, value in document.items() if is_marked or key != "name"}
    await apply_document(document)
    meanwhile(lambda: apply_document(document | {"name": "heir"}, adopt=True))

    step = (await apply_document(document, destroy=True)).steps["it"]

    assert (kube.names(VMS), "the pipeline heir" in str([step.error, step.notes])) == (["a"], True)


async def test_on_decort_the_time_runs_from_the_newest_object_and_a_disk_s_old_mark_does_not_count(in_hours):
    lab = Lab()
    steps = {"vm": {"decort_kvmvm": NEW}, "disk": {"decort_disk": {"name": "d", "account_name": "demo", "size": 1}}}
    with lab.plugged_in():
        await apply_document({"name": "p", "expires_after": "100h", "steps": steps})
        await apply_document({"name": "p", "expires_after": "2h", "steps": steps})
        lab.live("computes", "web")[0].created -= 50 * 3600
        in_hours(1)
        assert not (await expired({"account_name": "demo"})).changed
        in_hours(3)
        assert actions(await expired({"account_name": "demo"})) == {"p[VM demo/demo/web]": "delete"}
    assert (lab.live("computes", "web"), len(lab.live("disks", "d"))) == ([], 1)


def test_it_must_be_told_where_to_look():
    with pytest.raises(InvalidInput, match="say where to look"):
        ExpiryRequest.parse({"namespaces": [], "account_name": ""})


async def test_a_span_that_is_given_late_counts_from_that_apply(in_hours):
    lab, steps = Lab(), {"vm": {"decort_kvmvm": NEW}}
    with lab.plugged_in():
        await apply_document({"name": "p", "steps": steps})
        lab.state.compute("web").created -= 30 * 86400
        result = await apply_document({"name": "p", "expires_after": "72h", "steps": steps})
        assert abs(result.expires_at - datetime.now(UTC) - timedelta(hours=72)) < timedelta(hours=1)
        in_hours(71)
        assert not (await expired({"account_name": "demo"})).changed
        in_hours(73)
        assert (await expired({"account_name": "demo"})).changed


async def test_a_saved_plan_holds_for_the_span_that_it_was_made_with(kube):
    async with Run(load_pipeline(preview(kube, "never"))) as run:
        saved = SavedPlan.of(run, await run.plan())
    async with Run(load_pipeline(preview(kube, "1s"))) as run:
        with pytest.raises(NotApplied, match="expires_after has changed"):
            saved.require_same(run, await run.plan())


async def test_a_copy_of_the_mark_does_not_expire(kube, in_hours):
    await apply_document(preview(kube, "1h"))
    exported = kube.get(VMS, "a")
    kube.delete(VMS, "a")
    kube.wait_until_gone(VMS, "a")
    metadata = {key: exported["metadata"][key] for key in ("name", "labels", "annotations")}
    kube.create(VMS, {"metadata": metadata, "spec": exported["spec"]})
    in_hours(2)
    await expired({"namespaces": [kube.namespace]})
    assert kube.names(VMS) == ["a"]


@pytest.mark.parametrize("groups", [["apps"], ["", "apps", "cdi.kubevirt.io"]], ids=["nothing", "all but the VMs"])
async def test_a_login_that_cannot_see_everything_is_red_and_removes_nothing(kube, in_hours, monkeypatch, groups):
    await apply_document(preview(kube, "1h", map=k8s(config_map("m"))))
    login = kube.service_account_kubeconfig([{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}])
    monkeypatch.setenv("KUBECONFIG", str(login))
    in_hours(2)
    with pytest.raises(VmflowError, match="forbidden"):
        await expired({"namespaces": [kube.namespace]}, allow_data_loss=True)
    assert "m" in kube.names("configmaps")


async def test_a_misspelt_namespace_does_not_pass_for_an_empty_one(sandbox):
    with pytest.raises(VmflowError, match="there is no namespace typo"):
        await expired({"namespaces": ["typo"]})
