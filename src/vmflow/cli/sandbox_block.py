"""Saves the sandbox's DECORT credentials as the block `ds1`."""

import asyncio
import os

from vmflow.blocks import DecortCredentials

if __name__ == "__main__":
    fields = {name: os.environ.get(f"DECORT_{name.upper()}") for name in DecortCredentials.model_fields}
    block = DecortCredentials.model_validate({name: value for name, value in fields.items() if value})
    asyncio.run(block.asave("ds1", overwrite=True))
