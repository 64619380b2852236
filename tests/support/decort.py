"""Running pipelines against the DECORT simulator, with the engine alone and no socket."""

import contextlib
import os
import re
from unittest import mock

import httpx

from vmflow.decort import tracker
from vmflow.decort.api import client, cloud
from vmflow.engine.run import Run
from vmflow.engine.steps import runner
from vmflow.pipeline.load import load_pipeline
from vmflow.sandbox.decort import Guesses, Simulator

GUESSES = {"default": Guesses(), "contrary": Guesses.contrary()}
IN_DEMO = {"account_name": "demo", "rg_name": "demo"}
WEB = {"name": "web", **IN_DEMO}
NEW = {**WEB, "cpu": 2, "ram": 2048, "image_name": "ubuntu-22.04"}
VINS, EXTNET = {"type": "VINS", "id": 20}, {"type": "EXTNET", "id": 3}
RULE = {"topology": "compute", "policy": "RECOMMENDED", "mode": "EQ", "key": "role", "value": "web"}


class Killed(BaseException):
    """The end of the process, as far as the code under test can tell: nothing catches it."""


class Wire(httpx.ASGITransport):
    """Calls the simulator in process. It can die right after a write has taken effect."""

    die_after = None

    def __init__(self, sim):
        super().__init__(sim.app)
        self._sim = sim

    async def handle_async_request(self, request):
        response = await super().handle_async_request(request)
        if self.die_after is not None and len(self._sim.writes) >= self.die_after:
            self.die_after = None
            raise Killed
        return response


class Lab:
    """A simulated cloud, and the ways to run something against it. Each run starts with an empty request log."""

    def __init__(self, version="3.8.8", guesses=None, **options):
        self.sim = Simulator(version, guesses=guesses or Guesses(), **{"passing_seconds": 0, **options})
        self.state = self.sim.state
        self.wire = Wire(self.sim)
        self.env = dict(self.sim.env)

    @property
    def writes(self):
        return [request.path for request in self.sim.writes]

    @property
    def calls(self):
        return [request.path for request in self.sim.requests]

    @contextlib.contextmanager
    def plugged_in(self):
        wire = self.wire

        class WiredCloud(cloud.Cloud):
            def __init__(self, options=None, **settings):
                super().__init__(options, **settings | {"transport": wire})

        with (
            mock.patch.object(cloud, "Cloud", WiredCloud),
            mock.patch.dict(os.environ, self.env),
            mock.patch.object(runner, "stage_delay", lambda attempt: 0),
            mock.patch.object(tracker, "_FIRST_PAUSE_SECONDS", 0.01),
            mock.patch.object(client, "request_delay", lambda *_: 0),
        ):
            yield

    async def run(self, steps, *, name=None, dry_run=False, clean_up_on_failure=False, **flags):
        self.sim.requests.clear()
        with self.plugged_in():
            async with Run(load_pipeline({"name": name, "steps": steps}), **flags) as run:
                result = await run.plan()
                self.refused, self.locks = run.refused, run.locks
                return result if dry_run else await run.apply(clean_up_on_failure=clean_up_on_failure)

    async def one(self, kind, spec, **flags):
        return (await self.run({"it": {kind: spec}}, **flags)).steps["it"]

    async def vm(self, spec, **flags):
        return await self.one("decort_kvmvm", spec, **flags)

    async def converge(self, spec, kind="decort_kvmvm", **flags):
        """Apply, which must succeed; and again, which must find nothing to do. Returns the first result."""
        first = await self.one(kind, spec, **flags)
        assert first.error is None
        self.first_writes = self.writes
        second = await self.one(kind, spec, **flags)
        assert (second.status, second.error, self.writes) == ("unchanged", None, [])
        return first

    def live(self, table, name):
        return [item for item in getattr(self.state, table).values() if item.name == name and item.live]


def environment():
    """All four kinds, in the account that starts empty."""
    account = {"account_name": "empty"}
    group = {**account, "rg_name": "shop"}
    return {
        "db": {
            "decort_kvmvm": {
                "name": "db",
                **group,
                "cpu": 2,
                "ram": 4096,
                "image_name": "ubuntu-22.04",
                "networks": [{"type": "VINS", "id": "${{ steps.net.outputs.id }}", "ip_addr": "10.7.0.10"}],
                "data_disks": ["${{ steps.data.outputs.id }}"],
                "port_forwards": [{"ext_port": 2222, "int_port": 22}],
            }
        },
        "data": {"decort_disk": {"name": "data", **account, "size": 50}},
        "net": {"decort_vins": {"name": "net", **group, "ipcidr": "10.7.0.0/24", "ext_net_id": 3}},
        "group": {"decort_rg": {"name": "shop", **account}},
    }


def description(vm):
    """What the simulator holds, less the owner's mark and the record."""
    return re.sub(r" ?\[vmflow-(owner|record) [^]]*\]", "", vm.desc)
