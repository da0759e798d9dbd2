"""Takes orders, and confirms them in the background. Run `uvicorn fastapi_app:app` here."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException, Request

import redkit

client = redkit.asyncio.Client(decode_responses=True)  # connects on first use, to $REDIS_URL
orders = client.queue("{shop}:orders")
limiter = client.rate_limiter("shop", limit=5, per=3600)


async def confirm(message: redkit.asyncio.Message) -> None:
    async def count(_: redkit.asyncio.Reads, write: redkit.Writes) -> None:
        write.incr(f"{{shop}}:confirmed:{message.data}")

    await message.transaction(count)  # applies once, however often the message is delivered


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    # Uvicorn owns the signals, so nothing calls `worker.wait()`. Closing stops the worker.
    async with client:
        orders.consume(confirm, concurrency=8)
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/orders/{order}", status_code=202)
async def place(order: str, request: Request) -> dict[str, str]:
    admission = await limiter.try_acquire(request.client.host if request.client else "")
    if not admission.allowed:
        raise HTTPException(429, headers={"Retry-After": str(math.ceil(admission.retry_after))})
    guard = await client.lock(f"lock:order:{order}").try_acquire()
    if guard is None:
        raise HTTPException(409, "another request is placing this order")
    async with guard:
        # Work that must not overlap, such as charging a card, goes here.
        return {"message": await orders.send(order, dedupe_key=order, dedupe_window=3600)}


@app.get("/orders/{order}")
async def show(order: str) -> dict[str, int]:
    return {"confirmed": int(await client.get(f"{{shop}}:confirmed:{order}") or 0)}
