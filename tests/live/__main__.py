"""`make test-live`: the journey on a cluster of your own. It never falls back on the current context."""

import argparse
import asyncio
import os
import sys

from live.journey import Broken, Journey, Site


def not_empty(text):
    if not text.strip():
        raise argparse.ArgumentTypeError("must be given")
    return text


async def travel(site):
    journey = Journey(site)
    print(f"In the new namespace {journey.namespace}, on the context {site.context} of {site.kubeconfig}")
    async with journey.own_namespace():
        await journey.travel()


def main():
    parser = argparse.ArgumentParser(prog="make test-live", description=__doc__)
    for name in ("kubeconfig", "context", "image"):
        parser.add_argument(f"--{name}", type=not_empty, required=True)
    parser.add_argument("--size", default=Site.size)
    parser.add_argument("--storage-class")
    parser.add_argument("--wait-for", default=Site.wait_for, choices=["running", "agent"])
    site = Site(**vars(parser.parse_args()))
    # These would overrule the kubeconfig.
    for name in [name for name in os.environ if name.startswith("K8S_AUTH_")]:
        del os.environ[name]
    try:
        asyncio.run(travel(site))
    except Broken as broken:
        print(f"BROKEN: {broken}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
