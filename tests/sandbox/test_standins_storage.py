"""The provisioner and CDI do what the real ones were seen to do."""

import hashlib
import ssl

import httpx
import pytest
from support.standins import CDI, CLAIMS, annotated, claim, condition, data_volume, event, in_phase, with_reason

FILLED = annotated(CDI + "pod.phase", "Succeeded")
DATA = "sandbox.vmflow.io/data"


def test_a_claim_is_bound_before_its_data_arrives_and_can_grow(kube, images):
    kube.tune(hold_import=True)
    kube.create(CLAIMS, claim("disk", {CDI + "import.endpoint": images.url()}))
    assert kube.wait_until(CLAIMS, "disk", annotated(CDI + "pod.phase", "Running"))["status"]["phase"] == "Bound"
    kube.tune(hold_import=False)
    kube.wait_until(CLAIMS, "disk", FILLED)
    assert images.requests == ["/disk.img"]
    kube.patch(CLAIMS, "disk", {"spec": {"resources": {"requests": {"storage": "2Gi"}}}})
    kube.wait_until(CLAIMS, "disk", lambda disk: disk["status"]["capacity"]["storage"] == "2Gi")


def test_a_data_volume_is_rewritten_inflated_and_refilled_when_its_claim_goes(kube):
    kube.tune(hold_import=True)
    kube.create("datavolumes", data_volume("disk", {"registry": {"url": "docker://example/disk"}}, "1024Mi"))
    running = kube.wait_until("datavolumes", "disk", lambda volume: volume["status"]["progress"] == "50.00%")
    assert running["status"]["phase"] == "ImportInProgress"
    kube.tune(hold_import=False)
    volume, first = kube.wait_until("datavolumes", "disk", in_phase("Succeeded")), kube.get(CLAIMS, "disk")
    assert volume["spec"]["storage"]["resources"]["requests"]["storage"] == "1Gi"
    assert first["spec"]["resources"]["requests"]["storage"] == "1138166334"
    kube.delete(CLAIMS, "disk")
    kube.wait_until(CLAIMS, "disk", lambda new: new["metadata"]["uid"] != first["metadata"]["uid"] and FILLED(new))


def test_a_failing_importer_restarts_for_ever_and_blanks_its_message_on_each_attempt(kube, images):
    kube.tune(importer_backoff_seconds=0.1, hold_import=True)
    kube.create("datavolumes", data_volume("disk", {"http": {"url": images.url("missing.img")}}))
    failed = with_reason("Running", "Error")
    volume = kube.wait_until("datavolumes", "disk", lambda each: each["status"]["restartCount"] >= 2 and failed(each))
    assert volume["status"]["phase"] == "ImportInProgress"
    assert "got 404" in condition(volume, "Running")["message"]
    images.add("missing.img")
    retrying = kube.wait_until(CLAIMS, "disk", annotated(CDI + "condition.running", "true"))
    assert retrying["metadata"]["annotations"][CDI + "condition.running.message"] == ""


def test_each_import_fault_shows_its_own_cause(kube, images):
    kube.tune(importer_backoff_seconds=600)
    qcow2 = b"QFI\xfb" + bytes(20) + (2**31).to_bytes(8, "big")
    faults = {
        "large": ({"http": {"url": images.add("large", qcow2)}}, "Running", "Error"),
        "corrupt": ({"http": {"url": images.url(), "checksum": "md5:" + "0" * 32}}, "Running", "ChecksumError"),
        "locked": ({"http": {"url": images.url(), "secretRef": "login"}}, "Running", "CreateContainerConfigError"),
        "orphan": ({"pvc": {"namespace": kube.namespace, "name": "absent"}}, "Bound", "CloneWithoutSource"),
    }
    kube.create("datavolumes", data_volume("classless", storageClassName="absent"))
    for name, (source, *_) in faults.items():
        kube.create("datavolumes", data_volume(name, source))
    seen = {name: kube.wait_until("datavolumes", name, with_reason(*fault[1:])) for name, fault in faults.items()}
    assert [each["status"]["phase"] for each in seen.values()] == [
        "ImportInProgress",
        "Failed",
        "ImportScheduled",
        "Pending",
    ]
    assert "too small to contain image" in condition(seen["large"], "Running")["message"]
    kube.wait_until("datavolumes", "classless", with_reason("Bound", "ErrClaimNotValid"))
    kube.create("secrets", {"metadata": {"name": "login"}, "stringData": {"accessKeyId": "a", "secretKey": "b"}})
    kube.wait_until("datavolumes", "locked", in_phase("Succeeded"))


@pytest.mark.parametrize(("resource", "kind"), [("persistentvolumeclaims", "Bound"), ("pods", "Running")])
def test_a_quota_holds_a_data_volume_back_until_it_is_lifted(kube, resource, kind):
    kube.create("resourcequotas", {"metadata": {"name": "none"}, "spec": {"hard": {resource: "0"}}})
    kube.wait_until("resourcequotas", "none", lambda quota: quota["status"]["used"])
    kube.create("datavolumes", data_volume("disk"))
    kube.wait_until("datavolumes", "disk", with_reason(kind, "ErrExceededQuota"))
    kube.delete("resourcequotas", "none")
    kube.wait_until("datavolumes", "disk", in_phase("Succeeded"))


def test_a_clone_needs_a_data_volume(kube, new_kube):
    other = new_kube()
    kube.create(CLAIMS, claim("golden"))
    request = {"k8s.io/CloneRequest": f"{kube.namespace}/golden"}
    other.create(CLAIMS, claim("bare", request))
    other.wait_until(CLAIMS, "bare", annotated(CDI + "pod.ready", "true"))
    kube.create(CLAIMS, claim("copy", request))
    kube.create(CLAIMS, claim("small", request, "1Mi"))
    other.create("datavolumes", data_volume("proper", {"pvc": {"namespace": kube.namespace, "name": "golden"}}))
    kube.wait_until(
        CLAIMS, "copy", annotated(CDI + "condition.source.running.message", "Error getting env var OWNER_UID")
    )
    other.wait_until("datavolumes", "proper", in_phase("Succeeded"))
    assert other.get(CLAIMS, "bare")["metadata"]["annotations"][CDI + "pod.phase"] == "Running"
    assert event(kube, "ErrIncompatiblePVC")["involvedObject"]["name"] == "small"


@pytest.mark.parametrize(
    ("populators", "parked", "binding"),
    [(False, "WaitForFirstConsumer", "Bound"), (True, "PendingPopulation", "Pending")],
)
def test_local_storage_waits_for_a_consumer_unless_told_to_bind(kube, populators, parked, binding):
    kube.tune(populators=populators, hold_import=True)
    kube.create("datavolumes", data_volume("lone", storageClassName="local"))
    forced = {CDI + "bind.immediate.requested": "false"}
    kube.create("datavolumes", data_volume("forced", annotations=forced, storageClassName="local"))
    kube.wait_until("datavolumes", "forced", in_phase("ImportInProgress"))
    assert kube.get(CLAIMS, "forced")["status"]["phase"] == binding
    kube.tune(hold_import=False)
    kube.wait_until("datavolumes", "forced", in_phase("Succeeded"))
    kube.wait_until("datavolumes", "lone", in_phase(parked))


def test_a_flat_data_volume_succeeds_without_a_claim(kube):
    kube.create(
        "datavolumes", data_volume("disk", annotations={"sandbox.vmflow.io/settings": '{"flat_ready_seconds": 0}'})
    )
    kube.wait_until("datavolumes", "disk", in_phase("Succeeded"))
    assert kube.names(CLAIMS) == []


@pytest.mark.parametrize("path", ["upload", "upload-async"])
def test_the_upload_proxy_checks_tokens_and_records_what_it_received(kube, path):
    kube.tune(upload_failures=1)
    kube.create("datavolumes", data_volume("disk", {"upload": {}}, "1Mi"))
    kube.wait_until("datavolumes", "disk", in_phase("UploadReady"))
    config, content = kube.get("cdiconfigs", "config")["status"], b"image" * 1000
    tokens = f"/apis/upload.cdi.kubevirt.io/v1beta1/namespaces/{kube.namespace}/uploadtokenrequests"
    trust = ssl.create_default_context(cadata=config["uploadProxyCA"])

    def send(body=content, token=None):
        token = token or kube.http.post(tokens, json={"spec": {"pvcName": "disk"}}).json()["status"]["token"]
        url, headers = f"{config['uploadProxyURL']}/v1beta1/{path}", {"Authorization": f"Bearer {token}"}
        return httpx.post(url, content=body, headers=headers, verify=trust, trust_env=False, timeout=60).status_code

    assert [send(token="wrong"), send(), send(bytes(2**21)), send(), send()] == [401, 500, 400, 200, 503]
    kube.wait_until("datavolumes", "disk", in_phase("Succeeded"))
    record = kube.get(CLAIMS, "disk")["metadata"]["annotations"]
    assert record["sandbox.vmflow.io/upload-sha256"] == hashlib.sha256(content).hexdigest()
    assert record["sandbox.vmflow.io/upload-bytes"] == "5000"
    assert len(set(record["sandbox.vmflow.io/upload-tokens"].split())) == 4


def data_in(kube, name):
    volume = kube.wait_until(CLAIMS, name, in_phase("Bound"))["spec"]["volumeName"]
    recorded = kube.wait_until("persistentvolumes", volume, lambda each: each["metadata"]["annotations"][DATA])
    return recorded["metadata"]["annotations"][DATA]


@pytest.mark.parametrize("populators", [False, True])
def test_the_identity_of_data_follows_it_into_a_clone(kube, populators):
    kube.tune(populators=populators)
    kube.create("datavolumes", data_volume("first"))
    kube.create("datavolumes", data_volume("other"))
    kube.create("datavolumes", data_volume("copy", {"pvc": {"name": "first", "namespace": kube.namespace}}))
    assert data_in(kube, "copy") == data_in(kube, "first") != data_in(kube, "other")


def test_a_restore_in_place_keeps_the_data_volume_and_brings_the_data_back(kube):
    kube.create("datavolumes", data_volume("disk"))
    data = data_in(kube, "disk")
    kube.patch("datavolumes", "disk", {"metadata": {"annotations": {CDI + "prePopulated": "disk"}}})
    kube.delete(CLAIMS, "disk")
    kube.wait_until("datavolumes", "disk", with_reason("Bound", "NotFound"))
    snapshot = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": data}
    kube.create(CLAIMS, claim("disk", {CDI + "populatedFor": "disk"}, dataSource=snapshot))
    kube.wait_until("datavolumes", "disk", in_phase("Succeeded"))
    assert data_in(kube, "disk") == data
