import asyncio
import gc
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvloop

import redkit


@pytest.fixture
def aio(server):
    return redkit.asyncio.Client(server.url)


async def settled(queue, **expected):
    async with asyncio.timeout(30):
        while True:
            stats = await queue.stats()
            if all(getattr(stats, n) == expected.get(n, 0) for n in ("ready", "active", "dead")):
                return
            await asyncio.sleep(0.005)


def test_one_client_works_on_successive_loops_on_uvloop_and_on_threads(aio, until):
    lock = aio.lock("x")

    async def add():
        async with lock:
            await aio.call("SET", "n", int(await aio.call("GET", "n") or 0) + 1)

    async def add_twenty():
        await asyncio.gather(*(add() for _ in range(20)))

    def descriptors():
        gc.collect()
        return len(os.listdir("/dev/fd"))

    uvloop.run(add_twenty())  # Its first run opens descriptors of its own.
    before = descriptors()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: run(add_twenty()), [asyncio.run, uvloop.run] * 7))
    assert asyncio.run(aio.call("GET", "n")) == b"300"
    until(lambda: descriptors() <= before)


def test_a_task_cancelled_at_any_point_strands_no_lock_and_no_message(aio):
    async def main():
        lock, queue = aio.lock("x"), aio.queue("q")
        await queue.send("x")

        async def take_both():
            async with lock:
                await (await queue.receive()).rollback()

        for turns in range(300):
            task = asyncio.create_task(take_both())
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            await (await lock.acquire(wait=2)).release()
        await settled(queue, ready=1)
        assert (await queue.receive()).attempt == 1

    asyncio.run(main())


def test_a_guard_tells_a_waiting_task_of_its_loss(aio):
    async def main():
        guard = await aio.lock("x", lease=0.6).acquire()
        await aio.call("DEL", "x")
        assert await guard.ended()
        with pytest.raises(redkit.LockLost):
            await guard.release()

    asyncio.run(main())


def test_handlers_run_concurrently_and_a_leaked_cancellation_is_a_failure(aio):
    async def main():
        queue, together = aio.queue("q", max_attempts=1), asyncio.Barrier(50)

        async def handle(message):
            await together.wait()
            if message.data == 7:
                raise asyncio.CancelledError

        await queue.send_many(range(100))
        async with queue.consume(handle, concurrency=50):
            await settled(queue, dead=1)
        assert [letter.data for letter in await queue.dead_letters()] == [7]

    asyncio.run(main())


def test_handlers_that_never_wait_do_not_starve_the_loop(aio):
    async def main():
        queue, seen = aio.queue("q"), []
        await queue.send_many(range(100_000))
        async with queue.consume(lambda message: seen.append(message.data)):
            glimpses = set()
            while len(seen) < 100_000:
                glimpses.add(len(seen))
                await asyncio.sleep(0)
        assert seen == list(range(100_000)) and len(glimpses) > 10

    asyncio.run(main())


def test_a_handler_is_cancelled_at_its_time_limit_or_when_a_stop_runs_out(aio):
    async def main():
        queue, started, cancelled = aio.queue("q", max_attempts=1), asyncio.Queue(), asyncio.Queue()

        async def hang(_):
            started.put_nowait(None)
            try:
                await asyncio.Future()
            finally:
                cancelled.put_nowait(None)

        await queue.send("x")
        worker = await queue.consume(hang)
        await started.get()
        await worker.stop(timeout=0.05)
        await cancelled.get()
        await settled(queue, ready=1)
        async with queue.consume_batch(hang, time_limit=0.05):
            await cancelled.get()
            await settled(queue, dead=1)
        assert "time limit" in (await queue.dead_letters())[0].error

    asyncio.run(main())


def test_a_handler_may_stop_its_own_worker(aio):
    async def main():
        queue = aio.queue("q")
        await queue.send_many(range(3))
        worker = queue.consume(lambda _: worker.stop())
        await asyncio.wait_for(worker.wait(), 10)
        await settled(queue, ready=2)

    asyncio.run(main())


def test_a_loop_that_ends_gives_back_what_its_worker_was_running(aio):
    async def main():
        started = asyncio.Event()
        await aio.queue("q").send("x")
        aio.queue("q").consume(lambda _: started.set() or asyncio.Future())
        await started.wait()

    asyncio.run(main())
    assert asyncio.run(aio.queue("q").receive(wait=10)).attempt == 1
