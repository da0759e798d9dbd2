"""Plays a round for each line of input, as run.py describes."""

import asyncio
import sys
from contextlib import suppress

import redkit
import redkit.asyncio


async def handle(message):
    if message.data == 0 and message.attempt == 1:
        raise redkit.Retry(0.002)


async def count(read, write):
    await read.get("count")
    write.incr("count")


async def play(client, name):
    lock, queue = client.lock(f"{name}:lock"), client.queue(name)
    async with lock as guard:
        with suppress(redkit.LockTimeout):
            await lock.acquire(wait=0.002)
        with suppress(TimeoutError):
            await asyncio.wait_for(lock.acquire(), 0.002)
        await guard.transaction(count)

    await queue.send(bytes(2000), group=name, dedupe_key=name)
    await (await queue.receive()).dead_letter("on purpose")
    await queue.purge_dead()
    await client.queue("work").send_many(range(20))

    await (await client.semaphore(f"{name}:permits", 2).acquire()).release()
    await client.cache("cache", ttl=1).get(name, lambda key: asyncio.sleep(0, key))
    await client.rate_limiter("rate", 10).acquire(name)

    async with await client.subscribe(name) as events:
        await client.pipeline().publish(name, "news").delete("count").execute()
        await events.receive()
    with suppress(redkit.ServerError):
        await client.call("NONSENSE")


async def main():
    async with await redkit.asyncio.connect() as client:
        worker = client.queue("work").consume(handle, concurrency=4)
        lines, leaked = asyncio.StreamReader(), []
        protocol = asyncio.StreamReaderProtocol(lines)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
        while name := (await lines.readline()).decode().strip():
            await play(client, name)
            visitor = await redkit.asyncio.connect()
            helper = visitor.queue("work").consume(handle)
            await (await visitor.lock(name).acquire()).release()
            if name.startswith("leak"):
                await visitor.queue(name).send("left")
                leaked.append((visitor, helper, b"x" * 500_000))
            else:
                await visitor.close()
            print(name, flush=True)
        await worker.stop()


asyncio.run(main())
