"""What the simulator's calls do, seen through the API."""

import pytest
from support.decort_wire import Wire, disk, vm

from vmflow.sandbox.decort import VERSIONS
from vmflow.sandbox.decort.endpoints import ENDPOINTS

RULE = {"topology": "compute", "policy": "REQUIRED", "mode": "EQ", "key": "role", "value": "db"}


@pytest.fixture
def api():
    return Wire()


async def networks_of(api, vm_id):
    record = await api("compute/get", computeId=vm_id)
    return [(nic["netType"], nic["netId"], nic["ipAddress"]) for nic in record["interfaces"]]


async def test_the_calls_of_the_ansible_module_work_as_it_sends_them():
    api = Wire("3.8.6")

    async def call(path, **params):
        query = {name: str(value) for name, value in params.items()}  # True and False, and in the URL
        reply = await api.http.post(f"/restmachine/cloudapi/{path}", params=query, headers=api.headers)
        return reply.raise_for_status().json()

    account = (await call("account/list"))[0]["id"]
    assert (await call("account/get", accountId=account))["name"] == "demo"
    group = await call("rg/get", rgId=(await call("account/listRG", accountId=account))[0]["id"])
    assert await call("compute/list", includedeleted=True) == []
    image = (await call("image/list", accountId=account))[0]["id"]
    vm_id = await call("kvmx86/create", **vm(rgId=group["id"], imageId=image, netType="NONE", decs="typo"))
    [vins] = await call("vins/search", accountId=account, name="", show_all=False)
    assert [each["id"] for each in await call("rg/listVins", rgId=group["id"])] == [vins["id"]]
    assert (await call("extnet/list", accountId=account))[0]["ipcidr"] == "203.0.113.0/24"
    await call("compute/netAttach", computeId=vm_id, netType="VINS", netId=vins["id"], ipAddr="")
    for action in ("affinityRulesClear", "antiAffinityRulesClear", "start"):
        assert await call(f"compute/{action}", computeId=vm_id) is True
    api.settle()

    record = await call("compute/get", computeId=vm_id)
    assert (record["techStatus"], [nic["connId"] for nic in record["interfaces"]]) == ("STARTED", [vins["vxlanId"]])
    assert (await call("rg/get", rgId=group["id"]))["vms"] == [vm_id]


@pytest.mark.parametrize(
    ("version", "params", "expected"),
    [
        ("3.8.6", {"netType": "EXTNET", "netId": 3, "ipAddr": "203.0.113.9"}, [("EXTNET", 3, "203.0.113.9")]),
        ("3.8.6", {"interfaces": '{"netType":"VINS","netId":20}'}, []),
        ("3.8.8", {"netType": "NONE"}, [("VINS", 20, "192.168.5.2")]),
        ("3.8.8", {"interfaces": "[]"}, []),
        (
            "3.8.8",
            {"interfaces": ['{"netType":"VINS","netId":20}', '{"netType":"EXTNET","netId":3,"ipAddr":"203.0.113.9"}']},
            [("VINS", 20, "192.168.5.2"), ("EXTNET", 3, "203.0.113.9")],
        ),
    ],
)
async def test_each_version_reads_only_its_own_way_to_name_networks(version, params, expected):
    api = Wire(version)
    assert await networks_of(api, await api("kvmx86/create", **vm(**params))) == expected


@pytest.mark.parametrize(("path", "params"), [("kvmx86/create", vm()), ("disks/create", disk())])
async def test_4_6_requires_an_enabled_storage_policy(path, params):
    api = Wire("4.6")
    [policy] = (await api("storage_policy/list", account_id=7))["data"]
    off = api.state.add_policy("old", status="DISABLED")

    assert await api.refused(path, **params) == "400 storage_policy_id Field required"
    assert "is DISABLED" in await api.refused(path, **params, storage_policy_id=off.id)
    assert await api(path, **params, storage_policy_id=policy["id"]) > 0


@pytest.mark.parametrize("version", VERSIONS)
async def test_records_differ_by_endpoint_and_version(version):
    api = Wire(version)
    vm_id = api.state.add_compute("web").id

    async def first(path, **params):
        reply = await api(path, **params)
        return (reply if version == "3.8.6" else reply["data"])[0]

    full, listed = await api("compute/get", computeId=vm_id), await first("compute/list")
    assert (full["disks"][0]["type"], full["disks"][0]["sizeMax"]) == ("B", 10)
    assert listed["disks"][0].keys() == {"id", "pciSlot"}
    assert {"osUsers", "userdata", "imageName", "ACL"} <= full.keys() - listed.keys()
    assert listed.keys() - full.keys() == {"acl", "totalDisksSize", "vinsConnected"}
    assert not {"tags", "interfaces", "disks"} & (await first("rg/listComputes", rgId=31)).keys()
    assert "accountId" not in await first("account/listRG", accountId=7)
    assert (await first("disks/list"))["computes"] == {str(vm_id): "web"}
    assert (await first("locations/list"))["gid"] == full["gid"]
    assert "password" in (await api("image/get", imageId=55)).keys() - (await first("image/list")).keys()
    assert (await api("extnet/get", net_id=await api("extnet/getDefault")))["prefix"] == 24
    vins = await api("vins/get", vinsId=20)
    assert "externalIP" not in vins
    assert vins["vnfs"]["GW"]["config"]["ext_net_ip"] == (await api("vins/search"))[0]["externalIP"]
    assert ("Resources" in await api("rg/get", rgId=31)) == (version == "3.8.6")
    assert (await api.send("storage_policy/list")).status_code == (200 if version == "4.6" else 404)


async def test_every_list_filter_filters():
    api = Wire("4.6")
    api.state.add_compute("web", networks=[("EXTNET", 3)])
    owners = {"account/listRG": {"accountId": 7}, "rg/listComputes": {"rgId": 31}, "rg/listVins": {"rgId": 31}}
    for path, endpoint in ENDPOINTS.items():
        for name in endpoint.filters:
            value = {"shared": 1, "createdBefore": 1, "public": 0, "bootable": 0}.get(name, 99999999999)
            if name == "hotResize":
                assert await api.names(path, hotResize=False) == ["centos-7"]
            else:
                assert await api.names(path, **owners.get(path, {}), **{name: value}) == [], (path, name)


async def test_names_filter_by_substring_and_lists_page(api):
    for name in ("web", "web-2", "db", "old-web"):
        api.state.add_compute(name)

    assert await api.names("compute/list", name="web") == ["web", "web-2", "old-web"]
    assert await api.names("compute/list", name="web", page=2, size=2) == ["old-web"]
    assert (await api("compute/list", page=1, size=1))["entryCount"] == 4
    assert len(await api.names("compute/list", page=0, size=0)) == 4


@pytest.mark.parametrize(
    ("source", "action", "passing", "target"),
    [
        ("STOPPED", "start", "STARTING", "STARTED"),
        ("DOWN", "start", "STARTING", "STARTED"),
        ("STARTED", "stop", "STOPPING", "STOPPED"),
        ("STARTED", "pause", "PAUSING", "PAUSED"),
        ("STARTED", "reboot", "STARTING", "STARTED"),
        ("PAUSED", "resume", "STARTING", "STARTED"),
    ],
)
async def test_power_goes_through_a_passing_state_that_takes_no_change(api, source, action, passing, target):
    vm_id = api.state.add_compute("web", tech_status=source).id
    await api(f"compute/{action}", computeId=vm_id)

    assert await api.status(vm_id) == ("ENABLED", passing)
    assert passing in await api.refused("compute/resize", computeId=vm_id, cpu=4)
    api.settle()
    assert await api.status(vm_id) == ("ENABLED", target)


@pytest.mark.parametrize(
    ("fields", "action", "params", "message"),
    [
        ({"tech_status": "PAUSED"}, "start", {}, "it is PAUSED"),
        ({"tech_status": "STOPPED"}, "pause", {}, "it is STOPPED"),
        ({"status": "DISABLED"}, "start", {}, "is DISABLED"),
        ({"status": "DELETED"}, "delete", {"permanently": False}, "is DELETED"),
        ({"tech_status": "STARTED"}, "resize", {"cpu": 4, "ram": 512, "force": True}, "stopped to shrink"),
        ({"tech_status": "STARTED", "image_id": 56}, "resize", {"cpu": 4}, "no hot resize"),
        ({}, "netAttach", {"netType": "VINS", "netId": 20, "ipAddr": "10.0.0.5"}, "outside 192.168.5.0/24"),
        ({}, "netAttach", {"netType": "EXTNET", "netId": 3, "ipAddr": "203.0.113.2"}, "already in use"),
        ({}, "netAttach", {"netType": "VINS", "netId": 3}, "ViNS 3 not found"),
        ({}, "netDetach", {"ipAddr": "192.168.5.9"}, "no such interface"),
        ({}, "pfwAdd", {"publicPortStart": 80, "localBasePort": 80, "proto": "tcp"}, "no ViNS with a gateway"),
        ({}, "affinityRuleAdd", RULE | {"mode": "EN"}, "mode must be one of EQ, NE, ANY"),
        ({}, "resize", {"cpu": "two"}, "cpu must be an integer"),
        ({}, "stop", {"force": "maybe"}, "force must be a boolean"),
    ],
)
async def test_a_refused_call_says_why_and_changes_nothing(api, fields, action, params, message):
    vm_id = api.state.add_compute("web", **fields).id
    before = await api("compute/get", computeId=vm_id)

    assert message in await api.refused(f"compute/{action}", computeId=vm_id, **params)
    assert await api("compute/get", computeId=vm_id) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bootDisk": 5}, "smaller than the image"),
        ({"imageId": 57}, "is for PPC64_LE"),
        ({"userdata": "[1]"}, "userdata must be a JSON object"),
        ({"rgId": 7}, "resource group 7 not found"),
        ({"name": ""}, "name Field required"),
        ({"interfaces": '{"netType":"VINS","netId":20,"ipAddr":"10.0.0.5"}'}, "outside"),
    ],
)
async def test_a_refused_creation_leaves_nothing_behind(api, changes, message):
    assert message in await api.refused("kvmx86/create", **vm(**changes))
    assert api.state.computes == api.state.disks == {}


async def test_a_running_vm_grows_without_a_restart_and_zero_keeps_a_size(api):
    web = api.state.add_compute("web", tech_status="STARTED", ram=2048)
    await api("compute/resize", computeId=web.id, cpu=4, ram=0)
    assert (web.cpu, web.ram, web.boots) == (4, 2048, 0)


async def test_the_recycle_bin_keeps_a_name_until_the_vm_is_destroyed(api):
    vm_id = await api("kvmppc/create", **vm(imageId=57))
    await api("compute/delete", computeId=vm_id, permanently=False)
    assert await api.status(vm_id) == ("DELETING", "STOPPED")
    api.settle()
    assert await api.names("compute/list") == []
    assert await api.names("compute/list", includedeleted=1) == await api.names("compute/listDeleted") == ["web"]
    assert "already exists" in await api.refused("kvmx86/create", **vm())

    await api("compute/restore", computeId=vm_id)
    assert await api.status(vm_id) == ("DISABLED", "STOPPED")
    await api("compute/enable", computeId=vm_id)
    await api("compute/delete", computeId=vm_id, permanently=True)
    api.settle()
    assert await api.status(vm_id) == ("DESTROYED", "STOPPED")
    assert await api("kvmx86/create", **vm()) != vm_id


@pytest.mark.parametrize(("detach", "status"), [(True, "CREATED"), (False, "DESTROYED")])
async def test_data_disks_go_with_their_vm_unless_detached(api, detach, status):
    vm_id = api.state.add_compute("web").id
    disk_id = await api("compute/diskAdd", computeId=vm_id, diskName="data", size=5)
    await api("compute/delete", computeId=vm_id, permanently=True, detachDisks=detach)
    assert (await api("disks/get", diskId=disk_id))["status"] == status


async def test_a_disk_shares_its_name_only_grows_and_has_one_holder(api):
    web, db = api.state.add_compute("web"), api.state.add_compute("db")
    disk_id, _ = await api("disks/create", **disk()), await api("disks/create", **disk())
    await api("compute/diskAttach", computeId=web.id, diskId=disk_id)
    await api("disks/resize2", diskId=disk_id, size=20)

    assert await api.names("disks/list", type="D") == ["data", "data"]
    assert "20 GB and can only grow" in await api.refused(
        "compute/diskResize", computeId=web.id, diskId=disk_id, size=5
    )
    assert "is attached" in await api.refused("compute/diskAttach", computeId=db.id, diskId=disk_id)
    assert "is attached" in await api.refused("disks/delete", diskId=disk_id)
    assert "boot disk" in await api.refused("compute/diskDetach", computeId=db.id, diskId=api.state.disks_of(db)[0].id)
    await api("compute/diskDel", computeId=web.id, diskId=disk_id, permanently=False)
    assert await api.names("disks/list", type="D") == ["data"]


async def test_port_forwards_are_one_table_seen_from_the_vm_and_the_vins(api):
    web = api.state.add_compute("web", networks=[("VINS", 20, "192.168.5.7")])
    ssh = await api("compute/pfwAdd", computeId=web.id, publicPortStart=2222, localBasePort=22, proto="tcp")
    rule = {"vinsId": 20, "intIp": "192.168.5.7", "intPort": 80, "extPortStart": 2220, "extPortEnd": 2230}
    assert "already forwarded" in await api.refused("vins/natRuleAdd", **rule)
    await api("vins/natRuleAdd", **rule, proto="udp")

    rules = (await api("compute/pfwList", computeId=web.id))["data"]
    assert [(r["publicPortEnd"], r["localPort"], r["protocol"]) for r in rules] == [
        (2222, 22, "tcp"),
        (2230, 2220, "udp"),
    ]
    await api("compute/pfwDel", computeId=web.id, ruleId=ssh)
    assert [r["vmName"] for r in (await api("vins/natRuleList", vinsId=20))["data"]] == ["web"]
    await api("vins/natRuleDel", vinsId=20, ruleId=-1)
    assert (await api("compute/pfwList", computeId=web.id))["data"] == []


async def test_tags_labels_and_rules_read_back(api):
    web, db = api.state.add_compute("web", tags={"old": "1"}), api.state.add_compute("db", tags={"role": "db"})
    await api("compute/tagAdd", computeId=web.id, key="_tier", value="front")
    await api("compute/tagRemove", computeId=web.id, key="old")
    await api("compute/affinityLabelSet", computeId=web.id, affinityLabel="shop")
    for action in ("affinityRuleAdd", "antiAffinityRuleAdd", "affinityRuleRemove"):
        await api(f"compute/{action}", computeId=web.id, **RULE)

    record = await api("compute/get", computeId=web.id)
    assert (record["tags"], record["affinityLabel"]) == ({"_tier": "front"}, "shop")
    assert (record["affinityRules"], record["antiAffinityRules"]) == ([], [{"guid": "", **RULE}])
    assert (await api("compute/affinityRelations", computeId=web.id))["otherNode"] == [db.id]


async def test_an_environment_is_built_in_an_empty_account_and_taken_down_in_order(api):
    group = await api("rg/create", accountId=8, gid=212, name="shop", def_net="NONE")
    vins = await api("vins/createInRG", rgId=group, name="lan", ipcidr="10.9.0.0/24", extNetId=0)
    vm_id = await api("kvmx86/create", **vm(rgId=group, interfaces=f'{{"netType":"VINS","netId":{vins}}}'))

    assert await networks_of(api, vm_id) == [("VINS", vins, "10.9.0.2")]
    assert "another account" in await api.refused("compute/netAttach", computeId=vm_id, netType="VINS", netId=20)
    assert "connected computes: web" in await api.refused("vins/delete", vinsId=vins)
    assert "not empty: web, lan" in await api.refused("rg/delete", rgId=group)
    for path, params in [("compute", {"computeId": vm_id}), ("vins", {"vinsId": vins}), ("rg", {"rgId": group})]:
        await api(f"{path}/delete", **params, permanently=True)
        api.settle()
    assert await api.names("account/listRG", accountId=8) == []


async def test_a_group_comes_back_from_the_recycle_bin_disabled(api):
    web = api.state.add_compute("web")
    await api("rg/delete", rgId=31, force=True, permanently=False)
    api.settle()
    await api("rg/restore", rgId=31)
    assert "is DISABLED" in await api.refused("kvmx86/create", **vm("db"))
    await api("rg/enable", rgId=31)
    api.settle()
    assert ((await api("rg/get", rgId=31))["status"], web.status) == ("CREATED", "DELETED")


async def test_quotas_of_the_group_and_the_account_both_hold(api):
    group = await api("rg/create", accountId=7, gid=212, name="small", maxCPUCapacity=3)
    api.state.accounts[7].limits["CU_D"] = 15
    vm_id = await api("kvmx86/create", **vm(rgId=group))

    message = await api.refused("compute/resize", computeId=vm_id, cpu=4)
    assert message == "409 CPU quota of resource group small exceeded: 2 in use, 2 requested, limit 3"
    assert "disk quota of account demo" in await api.refused("disks/create", **disk(size=6))
    assert await api("disks/create", **disk(size=5)) > 0
