"""Each guess is a switch that a client can see."""

import json
from dataclasses import asdict

import jwt
import pytest
from support.decort_wire import PREFIX, Wire, disk, vm

from vmflow.sandbox.decort import Guesses

WEB, IDLE, PAUSED, BIN, GONE, DATA, LAN = range(101, 108)
RULE = {"computeId": WEB, "topology": "node", "policy": "REQUIRED", "mode": "EQ", "key": "k", "value": "v"}
FORWARD = {"computeId": WEB, "publicPortStart": 8000, "publicPortEnd": 8010, "localBasePort": 80, "proto": "tcp"}


def on(vm_id, action, **params):
    return f"compute/{action}", {"computeId": vm_id, **params}


SNAPSHOT, ROLLBACK = on(IDLE, "snapshotCreate", label="a"), on(IDLE, "snapshotRollback", label="a")

# The calls that show each guess. "*" stands for the reply to the call before.
PROBES = {
    "snapshot_passes_a_state": [SNAPSHOT, on(IDLE, "get")],
    "rolls_back_running": [on(WEB, "snapshotCreate", label="a"), on(WEB, "snapshotRollback", label="a")],
    "rollback_starts": [SNAPSHOT, ROLLBACK, on(IDLE, "get")],
    "rollback_drops_later_snapshots": [SNAPSHOT, on(IDLE, "snapshotCreate", label="b"), ROLLBACK, on(IDLE, "get")],
    "rollback_detaches_later_disks": [SNAPSHOT, on(IDLE, "diskAdd", diskName="b", size=1), ROLLBACK, on(IDLE, "get")],
    "missing_status": [on(1, "get")],
    "duplicate_status": [("kvmx86/create", vm("web"))],
    "quota_status": [("kvmx86/create", vm("new", cpu=100))],
    "wrong_state_status": [on(IDLE, "pause")],
    "json_errors": [on(1, "get")],
    "refusal_is_false": [on(IDLE, "pause")],
    "restore_reply_is_text": [on(BIN, "restore")],
    "nulls_for_empty": [on(IDLE, "get")],
    "unknown_parameters": [on(IDLE, "get", colour="red")],
    "reads_query_on_4": [("image/get?imageId=55", {})],
    "policy_list_takes_post": [("storage_policy/list?", {})],
    "first_page": [("image/list", {"page": 1, "size": 1})],
    "page_size_cap": [("image/list", {"size": 50})],
    "entry_count": [("image/list", {"size": 1})],
    "newest_first": [("image/list", {})],
    "filters_ignore_case": [("image/list", {"name": "UBUNTU"})],
    "destroyed_in_lists": [("compute/listDeleted", {})],
    "destroyed_answers_get": [on(GONE, "get")],
    "deleted_in_rg_computes": [("rg/listComputes", {"rgId": 31})],
    "deleted_disks_in_list": [("disks/list", {})],
    "default_start": [("kvmx86/create", vm("new", start="")), on("*", "get")],
    "default_permanently": [on(WEB, "delete"), on(WEB, "get")],
    "default_detach_disks": [on(WEB, "delete"), ("disks/get", {"diskId": DATA})],
    "default_net_type": [("kvmx86/create", vm("new")), on("*", "get")],
    "default_ext_net_id": [("vins/createInRG", {"rgId": 31, "name": "new"}), ("vins/get", {"vinsId": "*"})],
    "status_after_restore": [on(BIN, "restore"), on(BIN, "get")],
    "deleted_keeps_interfaces": [on(WEB, "delete"), on(WEB, "get")],
    "disable_stops": [on(WEB, "disable"), on(WEB, "get")],
    "repeats_refused": [on(WEB, "start")],
    "stop_when_paused": [on(PAUSED, "stop")],
    "starts_without_interface": [on(IDLE, "start")],
    "forced_resize_restarts": [on(WEB, "resize", ram=512, force=True)],
    "hot_detach": [on(WEB, "diskDetach", diskId=DATA)],
    "first_interface_hot": [on(PAUSED, "netAttach", netType="VINS", netId=20)],
    "tag_add_overwrites": [on(WEB, "tagAdd", key="k", value="1"), on(WEB, "tagAdd", key="k", value="2")],
    "duplicate_rules_refused": [("compute/affinityRuleAdd", RULE)] * 2,
    "disk_passes_creating": [("disks/create", disk()), ("disks/get", {"diskId": "*"})],
    "hot_disk_resize_status": [("disks/resize2", {"diskId": DATA, "size": 50})],
    "vins_status": [("vins/list", {})],
    "vins_network_has_prefix": [("vins/list", {})],
    "natable_vins_ip": [on(WEB, "get")],
    "forward_vins": [("compute/pfwAdd", FORWARD), on(WEB, "pfwList")],
    "rules_survive_detach": [
        ("compute/pfwAdd", FORWARD),
        on(WEB, "netDetach", ipAddr="192.168.5.7"),
        on(WEB, "pfwList"),
    ],
    "range_keeps_local_port": [("compute/pfwAdd", FORWARD), on(WEB, "pfwList")],
    "attach_twice": [on(WEB, "netAttach", netType="VINS", netId=20)],
    "addresses_from_top": [on(IDLE, "netAttach", netType="VINS", netId=20)],
}
VERSION_OF = {"reads_query_on_4": "4.6", "policy_list_takes_post": "4.6", "default_net_type": "3.8.6"}
OPPOSITES = asdict(Guesses.contrary(starts_without_interface=False))


async def last_reply(name, **guesses):
    api = Wire(VERSION_OF.get(name, "3.8.8"), **guesses)
    state = api.state
    state.groups[31].limits["CU_C"] = 50
    state.add_vins("lan", id=LAN, ext_net_id=3)
    state.add_compute("web", id=WEB, tech_status="STARTED", networks=[("VINS", 20, "192.168.5.7"), ("VINS", LAN)])
    state.add_compute("idle", id=IDLE)
    state.add_compute("paused", id=PAUSED, tech_status="PAUSED")
    state.add_compute("bin", id=BIN, status="DELETED")
    state.add_compute("gone", id=GONE, status="DESTROYED")
    state.add_disk("data", id=DATA, compute_id=WEB)
    reply = None
    for path, params in PROBES[name]:
        reply = await api.send(path, **{key: reply.text if value == "*" else value for key, value in params.items()})
    if not reply.is_success:
        return reply.status_code, reply.text

    def without_chance(record):
        return {
            key: value
            for key, value in record.items()
            if key not in ("password", "guid", "timestamp") and not key.endswith("Time")
        }

    return reply.status_code, json.loads(reply.text, object_hook=without_chance)


@pytest.mark.parametrize("name", PROBES)
async def test_a_guess_changes_what_a_client_sees(name):
    usual = await last_reply(name)
    assert usual == await last_reply(name)
    assert usual != await last_reply(name, **{name: OPPOSITES[name]})


def test_no_guess_goes_untested():
    tested_below = {"cap_applies_unpaged", "bad_token_status", "token_has_exp", "login_reply_quoted"}
    assert OPPOSITES.keys() == {*PROBES, *tested_below, "quoted_authkey_accepted", "new_groups_have_policies"}


@pytest.mark.parametrize("has_policies", [True, False])
async def test_a_new_group_may_lack_the_storage_policies(has_policies):
    api = Wire("4.6", new_groups_have_policies=has_policies)
    group = await api("rg/create", accountId=7, gid=(await api("rg/get", rgId=31))["gid"], name="new")
    policy = (await api("storage_policy/list"))["data"][0]["id"]
    vm = {"rgId": group, "name": "web", "cpu": 1, "ram": 1024, "imageId": 55, "storage_policy_id": policy}
    assert (await api.send("kvmx86/create", **vm)).is_success == has_policies


@pytest.mark.parametrize(("unpaged", "count"), [(False, 3), (True, 2)])
async def test_the_page_cap_reaches_unpaged_lists_only_on_request(unpaged, count):
    assert len(await Wire(page_size_cap=2, cap_applies_unpaged=unpaged).names("image/list")) == count


@pytest.mark.parametrize("contrary", [False, True])
async def test_the_guesses_about_logins_can_be_reversed(contrary):
    api = Wire(**(OPPOSITES if contrary else {}))
    login = {"username": api.sim.user, "password": api.sim.password}
    key = (await api.http.post(f"{PREFIX}user/authenticate", data=login)).text
    quoted = await api.http.post(f"{PREFIX}account/list", data={"authkey": json.dumps(key.strip('"'))})
    claims = jwt.decode(api.sim.issue_token(), options={"verify_signature": False})

    seen = (key.startswith('"'), quoted.status_code, "exp" in claims)
    assert seen == ((False, 403, False) if contrary else (True, 200, True))
