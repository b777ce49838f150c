"""What one would deploy instead: `python serve.py saits|bolt|empty PORT`. FastAPI, orjson and dynamic batching."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson
import uvicorn
from batched import Run, bolt, saits
from fastapi import FastAPI, Request, Response

BATCH = 32


def padded(batches: list[np.ndarray]) -> np.ndarray:
    """With gaps before the shorter ones, which is how both peers take series of different lengths."""
    longest = max(each.shape[1] for each in batches)
    joined = np.full((sum(map(len, batches)), longest, *batches[0].shape[2:]), np.nan, np.float32)
    for stop, each in zip(np.cumsum(list(map(len, batches))), batches, strict=True):
        joined[stop - len(each) : stop, -each.shape[1] :] = each
    return joined


def batching(run: Run) -> Callable:
    waiting: list[tuple[np.ndarray, dict, asyncio.Future]] = []
    turn, thread = asyncio.Lock(), ThreadPoolExecutor(1)

    async def answer(request: Request) -> Response:
        fields, loop = orjson.loads(await request.body()), asyncio.get_running_loop()
        own = loop.create_future()
        waiting.append((np.array([each["values"] for each in fields["series"]], np.float32), fields, own))
        async with turn:
            if not own.done():
                count = max(BATCH // len(waiting[0][0]), 1)
                taken, waiting[:count] = waiting[:count], []
                found = await loop.run_in_executor(thread, run, padded([each[0] for each in taken]), fields)
                rows = iter(dict(zip(found, each, strict=True)) for each in zip(*found.values(), strict=True))
                for values, _, future in taken:
                    future.set_result([next(rows) for _ in values])
        return Response(orjson.dumps({"series": await own}, option=orjson.OPT_SERIALIZE_NUMPY))

    return answer


async def nothing(request: Request) -> Response:
    await request.body()
    return Response(b"{}")


if __name__ == "__main__":
    peer, port = sys.argv[1:]
    app = FastAPI()
    app.post("/{task}")(nothing if peer == "empty" else batching({"saits": saits, "bolt": bolt}[peer]()))
    app.get("/health/ready")(nothing)
    uvicorn.run(app, port=int(port), access_log=False, log_level="warning")
