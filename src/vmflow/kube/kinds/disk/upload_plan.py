"""Whether a disk is to receive a local image, and whether that can work."""

import asyncio
import functools
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from vmflow.core.errors import InvalidInput, PlatformError, Problem
from vmflow.core.result import change
from vmflow.kube.api.cluster import Cluster
from vmflow.kube.kinds.disk.plan import DiskPlan
from vmflow.kube.kinds.disk.spec import UploadSource
from vmflow.kube.kinds.disk.status import AWAITS_UPLOAD, SeenDisk
from vmflow.kube.objects import CDI_CONFIGS, dig


@dataclass(frozen=True)
class SeenUpload:
    source: UploadSource
    path: Path
    proxy_url: str
    proxy_ca: str | None
    """The CA that the cluster names for its proxy."""
    problems: list[Problem]
    """They count only if there is something to upload: a filled disk needs neither the file nor the proxy."""

    async def digest(self) -> str | None:
        """None if the file cannot be read."""
        if any(problem.path[-1] == "path" for problem in self.problems):
            return None
        about = self.path.stat()
        return await asyncio.to_thread(_digest, self.path, about.st_size, about.st_mtime_ns)


@functools.lru_cache(maxsize=64)
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


async def observe_upload(source: UploadSource | None, cluster: Cluster) -> SeenUpload | None:
    """None unless there is a file to upload."""
    if source is None or source.path is None:
        return None
    try:
        config = await cluster.discover(CDI_CONFIGS.path(name="config"))
    except PlatformError as error:
        if error.status != 403:
            raise
        config = None
    path = Path(source.path).expanduser()
    url = source.proxy_url or dig(config, "status.uploadProxyURL", "")
    found = {
        "path": await asyncio.to_thread(_file_problem, path),
        "ca_cert": await asyncio.to_thread(_ca_problem, source.ca_cert),
        "proxy_url": None if url else "is required, since the cluster's CDIConfig does not tell the upload proxy's URL",
    }
    problems = [Problem(text, ("cdi_source", "upload", option)) for option, text in found.items() if text]
    url = url if re.match("https?://", url) else f"https://{url}"
    return SeenUpload(source, path, url.rstrip("/"), dig(config, "status.uploadProxyCA"), problems)


def _file_problem(path: Path) -> str | None:
    try:
        # Opening a pipe would block, and what it held could not be sent a second time.
        if path.exists() and not (path.is_file() or path.is_block_device()):
            return f"{path} is not a file; give the image's own path"
        with path.open("rb") as file:
            return None if file.seek(0, os.SEEK_END) else f"{path} is empty; for an empty disk, write blank: true"
    except OSError as error:
        return f"cannot read {path.absolute()}: {error.strerror}; it must be on the machine that runs this step"


def _ca_problem(ca_cert: str | None) -> str | None:
    from vmflow.core.http.tls import Trust, read_authority

    try:
        if ca_cert:
            Trust(read_authority(ca_cert)).context()
    except PlatformError as error:
        return f"cannot be used: {error}; give the path or the text of a PEM certificate"
    return None


def plan_upload(plan: DiskPlan, seen: SeenDisk, upload: SeenUpload) -> DiskPlan:
    """The disk's plan, with the upload if the disk is going to wait for one. No I/O."""
    if not plan.create and (seen.is_filled or not (seen.source and seen.source.kind == "upload")):
        plan.notes.append(f"it has its content already, so {upload.path.name} is not uploaded")
        return plan
    if upload.problems:
        raise InvalidInput(*upload.problems)
    plan.action = "update" if plan.action == "none" else plan.action
    if all(each.field != "content" for each in plan.changes):
        plan.changes.append(change("content", None, str(upload.path)))
    if plan.verdict is AWAITS_UPLOAD:
        plan.verdict = None
    plan.stages.append("upload")
    return plan
