"""Uploads through the stand-in for CDI's proxy, and through servers that misbehave."""

import asyncio
import hashlib
import random
import socket
import tracemalloc

import pytest
from support.standins import CLAIMS
from support.vms import Steps

from vmflow.core import retry
from vmflow.kube.kinds.disk import upload
from vmflow.sandbox.faults import Reply, Reset
from vmflow.sandbox.proxy import Proxy

MIB = 2**20


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(retry, "RETRY_DELAYS", (0.01,))


@pytest.fixture
def disk(kube):
    kube.tune(import_seconds=0)
    return Steps("kubevirt_dv", kube, "golden")


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "disk.img"
    path.write_bytes(random.Random(1).randbytes(MIB))
    return path


@pytest.fixture
def large_image(tmp_path):
    path = tmp_path / "large.img"
    with path.open("wb") as file:
        file.truncate(64 * MIB)
    return path


@pytest.fixture
def ingress(kube, tmp_path):
    """A fault-injecting proxy in front of the upload proxy."""
    status = kube.get("cdiconfigs", "config")["status"]
    authority = tmp_path / "upload-ca.pem"
    authority.write_text(status["uploadProxyCA"])
    with Proxy(status["uploadProxyURL"], authority) as running:
        yield running


@pytest.fixture
def deaf_url():
    """A server that lets a client connect, and never reads."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


def sending(path, size="1Gi", **options):
    return {"size": size, "cdi_source": {"upload": {"path": str(path), **options}}}


def recorded(kube, what):
    return kube.get(CLAIMS, "golden")["metadata"]["annotations"].get(f"sandbox.vmflow.io/upload-{what}")


def holds(kube, image):
    return recorded(kube, "sha256") == hashlib.sha256(image.read_bytes()).hexdigest()


@pytest.mark.parametrize(("kind", "populators"), [("kubevirt_pvc", False), ("kubevirt_dv", True)])
async def test_an_image_arrives_whole_and_a_rerun_needs_no_file(kube, image, kind, populators):
    kube.tune(populators=populators)
    disk = Steps(kind, kube, "golden")
    options = {**sending(image), "storage_class_name": "local"}
    step = await disk(**options)

    assert holds(kube, image) and step.notes == []
    assert kube.get(CLAIMS, "golden")["metadata"]["annotations"]["cdi.kubevirt.io/storage.pod.phase"] == "Succeeded"
    assert [v.progress for v in disk.heard.verdicts if v.progress is not None] == [0, 25, 50, 75, 100]
    image.unlink()
    await disk.writes_nothing(**options)


@pytest.mark.main_scenario
async def test_without_a_path_the_disk_is_left_ready_and_a_later_run_fills_it(disk, kube, image):
    assert "ready to receive" in (await disk(size="1Gi", cdi_source={"upload": True})).notes[0]
    step = await disk(**sending(image))
    assert (step.action, step.outputs["phase"], step.notes) == ("update", "Succeeded", [])


async def test_a_file_or_a_ca_that_cannot_be_used_is_refused_before_any_write(disk, kube, image, tmp_path):
    (tmp_path / "empty.img").touch()
    for options, complaint in [
        (sending(tmp_path / "nowhere.img"), "upload.path: cannot read"),
        (sending(tmp_path), "is not a file"),
        (sending(tmp_path / "empty.img"), "is empty"),
        (sending(image, ca_cert=str(image)), "upload.ca_cert: cannot be used"),
    ]:
        assert complaint in await disk.error(**options)
    assert kube.writes() == []


async def test_a_cluster_that_names_no_proxy_is_refused_before_any_write(disk, kube, image, proxy):
    proxy.inject(Reply.kubernetes(404), "GET", "/cdiconfigs/config$", times=None)
    disk.connection = {"kubeconfig": str(proxy.kubeconfig)}
    assert "proxy_url: is required" in await disk.error(**sending(image))
    assert kube.writes() == []

    status = kube.get("cdiconfigs", "config")["status"]
    host = status["uploadProxyURL"].removeprefix("https://")
    assert "not trusted" in await disk.error(**sending(image, proxy_url=host))
    await disk(**sending(image, proxy_url=host, ca_cert=status["uploadProxyCA"]))
    assert holds(kube, image)


async def test_an_authority_that_was_pasted_into_one_line_is_trusted(disk, kube, image):
    pasted = kube.get("cdiconfigs", "config")["status"]["uploadProxyCA"].replace("\n", " ")
    await disk(**sending(image, ca_cert=pasted))
    assert holds(kube, image)


async def test_memory_does_not_grow_with_the_image(disk, kube, large_image):
    await disk(size="1Gi", cdi_source={"upload": True})
    tracemalloc.start()
    try:
        await disk(**sending(large_image))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert recorded(kube, "bytes") == str(64 * MIB) and peak < 16 * MIB


@pytest.mark.parametrize(
    "settings",
    [
        *({"upload_failures": 1, "upload_failure_status": status} for status in (401, 500, 503)),
        {"upload_conversion_failures": 1},
    ],
)
async def test_a_failure_that_can_pass_is_tried_again_with_a_fresh_token(disk, kube, image, settings):
    kube.tune(**settings)
    step = await disk(**sending(image))
    assert step.outputs["phase"] == "Succeeded" and holds(kube, image)
    assert len(set(recorded(kube, "tokens").split())) == int(recorded(kube, "attempts")) == 2


@pytest.mark.parametrize(("status", "complaint"), [(500, "answered 500: Saving stream"), (503, "not taking the image")])
async def test_a_failure_that_stays_ends_with_the_proxys_own_words(disk, kube, image, status, complaint):
    kube.tune(upload_failures=1000, upload_failure_status=status)
    assert complaint in await disk.error(**sending(image), fail_after=1)


async def test_an_image_that_does_not_fit_is_sent_only_once(disk, kube, image):
    image.write_bytes(bytes(3 * MIB))
    error = await disk.error(**sending(image, size="2Mi"))
    assert "too small" in error and "raise size" in error and recorded(kube, "attempts") == "1"


@pytest.mark.parametrize("fault", [Reset(forward=True), Reply(409, forward=True)])
async def test_an_upload_that_arrived_counts_whatever_the_reply(disk, kube, image, ingress, fault):
    ingress.inject(fault, "POST")
    step = await disk(**sending(image, proxy_url=ingress.url))
    assert step.outputs["phase"] == "Succeeded" and holds(kube, image)


async def test_the_proxy_gets_an_upload_token_and_nothing_of_the_clusters(disk, kube, image):
    heads = []

    async def echo(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        await reader.readexactly(MIB)
        writer.write(f"HTTP/1.1 403 No\r\nContent-Length: {len(heads[0])}\r\n\r\n{heads[0]}".encode())
        writer.close()

    async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
        options = sending(image, proxy_url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        error = await disk.error(**options)

    (head,) = heads
    headers = dict(line.lower().split(": ", 1) for line in head.strip().splitlines()[1:])
    assert headers.keys() <= {
        *("host", "accept", "accept-encoding", "connection", "user-agent"),
        *("authorization", "content-type", "content-length"),
    }
    token = head.partition("Bearer ")[2].split()[0]
    assert kube.http.get("/api", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    assert "Bearer (hidden)" in error and token not in error


async def test_a_stalled_transfer_is_given_up(disk, large_image, deaf_url, monkeypatch):
    monkeypatch.setattr(upload, "STALL_SECONDS", 0.05)
    assert "stalled" in await disk.error(**sending(large_image, proxy_url=deaf_url))


async def test_the_deadline_cuts_a_transfer_short(disk, large_image, deaf_url):
    await disk(size="1Gi", cdi_source={"upload": True})
    error = await disk.error(**sending(large_image, proxy_url=deaf_url), wait_timeout=2)
    assert "timed out after 2 s: uploading large.img" in error


async def test_a_file_that_changes_on_the_way_never_fills_the_disk(disk, kube, image):
    def cut_short(key, verdict):
        if verdict.progress == 50:
            image.write_bytes(b"another image")

    disk.heard.step_moved = cut_short
    assert "changed while it was being uploaded" in await disk.error(**sending(image))
    assert recorded(kube, "sha256") is None


async def test_a_rerun_during_the_conversion_waits_for_it(disk, kube, image):
    kube.tune(hold_import=True)
    assert "may still be converting" in (await disk(**sending(image), wait=False)).notes[0]
    rerun = await disk.begin("not taking the image", **sending(image))
    kube.tune(hold_import=False)
    assert (await rerun).outputs["phase"] == "Succeeded"


async def test_the_flow_uploads_with_a_progress_bar(kube, image):
    from prefect import get_client
    from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterType

    from vmflow.flows import kubevirt_dv

    await kubevirt_dv({"name": "golden", "namespace": kube.namespace, **sending(image)})
    assert holds(kube, image)
    async with get_client() as client:
        bars = await client.read_artifacts(artifact_filter=ArtifactFilter(type=ArtifactFilterType(any_=["progress"])))
    assert 100 in [bar.data for bar in bars if kube.namespace in (bar.description or "")]
