import asyncio
import gc
import threading

import redkit.asyncio


class LikeWindows(asyncio.SelectorEventLoop):
    def add_reader(self, *_):
        raise NotImplementedError


def test_a_loop_that_cannot_watch_a_socket_works_and_leaves_no_thread(server, until):
    before = set(threading.enumerate())

    async def use():
        async with await redkit.asyncio.connect(server.url) as client:
            # This reply comes too late to be polled for, so the loop has to be woken.
            assert await client.call("BLPOP", "empty", "0.1") is None
            return set(threading.enumerate()) - before

    with asyncio.Runner(loop_factory=LikeWindows) as runner:
        [relay] = runner.run(use())
    until(lambda: (gc.collect(), not relay.is_alive())[1])
