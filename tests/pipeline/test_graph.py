import pytest
from support.pipelines import claim, cloud_vm, problem, replica_set, scale

from vmflow.pipeline.load import load_pipeline


def load(**steps):
    return load_pipeline({"steps": steps}).steps


def needs(**steps):
    return {key: set(step.needs) for key, step in load(**steps).items()}


def clone_of(name):
    return {"pvc": {"namespace": "vms", "name": name}}


def test_each_guest_waits_for_its_own_disk_only():
    both = {"for_each": ["a", "b"]}
    found = needs(vm=replica_set("${{ item }}", "d-${{ item }}", beside=both), disk=claim("d-${{ item }}", both))
    assert found == {"disk[a]": set(), "vm[a]": {"disk[a]"}, "disk[b]": set(), "vm[b]": {"disk[b]"}}


def test_steps_keep_the_files_order_where_they_may():
    assert list(load(c=claim("c"), b=claim("b", {"needs": "a"}), a=claim("a"), d=claim("d"))) == ["c", "a", "b", "d"]


def test_a_step_knows_what_the_others_want_of_it():
    steps = load(
        golden=claim("golden"),
        disk=claim("disk", cdi_source=clone_of("golden")),
        web=replica_set("web", "disk", beside={"needs": ["disk"]}),
        more=scale("web", 2),
        last=claim("last", {"needs": ["golden"]}),
    )
    used_as = {key: step.used_as for key, step in steps.items() if step.used_as}
    assert used_as == {"golden": {"clone", "need"}, "disk": {"mount"}, "web": {"scale"}}


def test_a_claim_that_is_named_by_reference_is_mounted():
    steps = load(disk=claim("d"), web=replica_set("web", "${{ steps.disk.outputs.name }}"))
    assert steps["disk"].used_as == {"mount"}


def test_a_secret_beside_a_claim_does_not_hide_the_claim():
    web = replica_set("web", "d")
    web["kubevirt_rs"]["disks"].append({"name": "x", "volume": {"containerDisk": {"image": "${{ secrets.IMAGE }}"}}})
    assert needs(web=web, disk=claim("d"))["web"] == {"disk"}


def test_objects_on_other_connections_are_other_objects():
    steps = {"a": claim("d", {"connection": "east"}), "b": claim("d"), "web": replica_set("web", "d")}
    assert load_pipeline({"connections": {"east": {"context": "east"}}, "steps": steps}).steps["web"].needs == {"b"}


def test_scale_down_change_scale_up_runs_as_written():
    found = needs(
        up=scale("web", 3),
        down=scale("web", 0),
        disk=claim("d", {"needs": ["down"]}),
        web=replica_set("web", "d"),
    )
    assert found == {"down": set(), "disk": {"down"}, "web": {"disk"}, "up": {"web"}}


def test_a_guest_is_removed_before_its_disk():
    found = needs(disk=claim("d", state="absent"), web=replica_set("web", "d", state="absent"))
    assert found == {"web": set(), "disk": {"web"}}


def test_a_temporary_source_is_cloned_before_it_is_removed():
    found = needs(
        make=claim("tmp"),
        drop=claim("tmp", {"needs": "make"}, state="absent"),
        copy=claim("c", cdi_source=clone_of("tmp")),
    )
    assert found == {"make": set(), "copy": {"make"}, "drop": {"make", "copy"}}


def test_needs_name_a_fan_out_one_item_or_the_same_item():
    found = needs(
        d=claim("d${{ item }}", {"count": 2}),
        same=claim("s${{ item }}", {"count": 2, "needs": ["d[item]"]}),
        one=claim("one", {"needs": ["d[1]"]}),
        whole=claim("whole", {"needs": ["d"]}),
    )
    assert (found["same[2]"], found["one"], found["whole"]) == ({"d[2]"}, {"d[1]"}, {"d[1]", "d[2]"})


def test_order_holds_across_a_fan_out_without_items():
    found = needs(a=claim("a"), none=claim("n", {"count": 0, "needs": "a"}), b=claim("b", {"needs": "none"}))
    assert found == {"a": set(), "b": {"a"}}


def in_new_group(name):
    return {"decort_kvmvm": {"name": name, "rg_id": "${{ steps.first.outputs.rg_id }}"}}


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ({"a": claim("a", {"needs": "b"}), "b": claim("b", {"needs": "a"})}, "cycle: a -> b -> a"),
        ({"a": claim("a", {"needs": "a"})}, "cycle: a -> a"),
        ({"a": claim("a", cdi_source=clone_of("b")), "b": claim("b", cdi_source=clone_of("a"))}, "cycle: a -> b -> a"),
        ({"a": claim("x"), "b": claim("x")}, "a and b both act on vms/x, in no order; add needs: ['a']"),
        ({"a": claim("x", {"count": 50})}, "put ${{ item }} in the name"),
        ({"web": replica_set("web"), "a": scale("web", 1), "b": scale("web", 2)}, "a and b both act on vms/web"),
        ({"first": cloud_vm("first"), "a": in_new_group("x"), "b": in_new_group("x")}, "both act on one object"),
        ({"a": claim("a${{ item }}", {"count": 1}), "b": claim("b", {"needs": "a[2]"})}, "unknown item a[2]"),
    ],
)
def test_what_cannot_be_ordered_is_refused(steps, said):
    assert said in problem({"steps": steps})


def test_the_widest_pipeline_shares_its_dependencies():
    steps = load(a=claim("a${{ item }}", {"count": 5000}), b=claim("b${{ item }}", {"count": 5000, "needs": "a"}))
    assert (len(steps), len(steps["b[1]"].needs)) == (10_000, 5000)
    assert steps["b[1]"].needs is steps["b[5000]"].needs


def test_a_long_chain_is_ordered_without_recursion():
    steps = {f"s{n}": claim("same", {"needs": f"s{n + 1}" if n < 1500 else None}) for n in range(1501)}
    assert list(load(**steps)) == list(reversed(steps))
