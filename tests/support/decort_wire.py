"""Bare calls to the DECORT simulator, with none of the product's client in between."""

import httpx

from vmflow.sandbox.decort import Guesses, Simulator

PREFIX = "/restmachine/cloudapi/"


class Wire:
    """Passing states last until `settle`, so that no test races them."""

    def __init__(self, version="3.8.8", **guesses):
        self.sim = Simulator(version, guesses=Guesses(**guesses), passing_seconds=1000)
        self.state = self.sim.state
        self.headers = {"Authorization": f"bearer {self.sim.issue_token()}"}
        self.http = httpx.AsyncClient(transport=httpx.ASGITransport(self.sim.app), base_url=self.sim.url)

    def settle(self):
        self.state.advance(1000)

    async def send(self, path, /, **params):
        method = "GET" if path == "storage_policy/list" else "POST"
        return await self.http.request(method, PREFIX + path, data=params, headers=self.headers)

    async def __call__(self, path, /, **params):
        reply = await self.send(path, **params)
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def refused(self, path, /, **params):
        """The status and the message of a call that must fail."""
        reply = await self.send(path, **params)
        assert reply.is_error, reply.text
        return f"{reply.status_code} {reply.json()['error']}"

    async def names(self, path, /, **params):
        return [row["name"] for row in (await self(path, **params))["data"]]

    async def status(self, vm_id):
        record = await self("compute/get", computeId=vm_id)
        return record["status"], record["techStatus"]


def vm(name="web", **changes):
    return {"rgId": 31, "name": name, "cpu": 2, "ram": 2048, "imageId": 55, "start": False} | changes


def disk(name="data", **changes):
    return {"accountId": 7, "gid": 212, "name": name, "type": "D", "size": 10} | changes
