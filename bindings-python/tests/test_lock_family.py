import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import redkit


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def is_free(lock):
    guard = lock.try_acquire()
    return guard is not None and guard.release() is None


def test_threads_share_one_reader_and_each_leaves_its_own_guard(client):
    lock, inside = client.rwlock("doc"), threading.Barrier(4)

    def read(_):
        with lock.read() as guard:
            inside.wait(30)
            assert guard.held
            assert not is_free(lock.write())
        return guard.held

    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(read, range(4)))
    assert is_free(lock.write())


def test_a_semaphore_is_inspected_and_callers_must_agree_on_it(client):
    with client.semaphore("gpu", permits=4, weight=3, holder="job"):
        assert is_free(client.semaphore("gpu", 4))
        assert not is_free(client.semaphore("gpu", 4, weight=2))
        with pytest.raises(redkit.InvalidArgument, match="4 permits"):
            client.semaphore("gpu", 5).acquire()
        state = client.inspect_lock("gpu")
    [holder] = state.holders
    assert (state.kind, state.permits, state.waiters) == ("semaphore", 4, [])
    assert (holder.label, holder.process, holder.weight) == ("job", os.getpid(), 3)
    assert holder.since <= datetime.now(UTC) and 0 < holder.expires_in <= 30
    assert client.inspect_lock("gpu") == redkit.LockState(None, None, [], [])


def test_re_entry_is_for_the_thread_that_holds_it(client):
    lock = client.lock("a", reentrant=True)
    with client.multi_lock({"b", "a"}, reentrant=True) as both:
        with lock as outer, lock as inner:
            assert outer.fence == inner.fence == both.fences["a"]
        assert both.held
        assert not in_thread(lambda: is_free(lock))
        assert not is_free(client.lock("a"))
    assert in_thread(lambda: is_free(lock))


def test_a_loss_callback_runs_only_on_a_loss(client, until):
    losses, lock = [], client.lock("x", lease=1)
    with lock as guard:
        guard.on_lost(lambda: losses.append("released"))
    guard = lock.acquire()
    guard.on_lost(lambda: losses.append("revoked"))
    assert client.revoke_lock("x") == 1
    assert until(lambda: losses) == ["revoked"]
    with pytest.raises(redkit.LockLost, match="revoked"):
        guard.release()


def test_a_watched_lock_is_released_at_exit(client, python):
    program = python("guard = client.lock('x').acquire()\nguard.on_lost(print)")
    assert (program.wait(), client.exists("x")) == (0, 0)


def test_asyncio_re_enters_by_task_and_awaits_its_callback(server):
    async def main():
        async with await redkit.asyncio.connect(server.url) as client:
            lock, lost = client.rwlock("x", reentrant=True, lease=1), asyncio.Queue()
            with pytest.raises(redkit.LockLost):
                async with lock.write() as guard, lock.read():
                    assert await asyncio.create_task(lock.read().try_acquire()) is None
                    assert (await client.inspect_lock("x")).kind == "read-write"
                    guard.on_lost(lambda: lost.put("lost"))
                    await client.revoke_lock("x")
                    await asyncio.wait_for(lost.get(), 30)

    asyncio.run(main())
