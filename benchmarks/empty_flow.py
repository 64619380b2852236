"""`python empty_flow.py`: the least that a process can do with Prefect."""

import asyncio

from prefect import flow


@flow
async def empty() -> None:
    return


if __name__ == "__main__":
    asyncio.run(empty())
