import ctypes
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

import redkit


def test_threads_that_share_a_lock_exclude_each_other(client):
    lock, fences = client.lock("x"), []

    def add(_):
        with lock as guard:
            fences.append(guard.fence)
            client.call("SET", "n", int(client.call("GET", "n") or 0) + 1)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(400)))
    assert client.call("GET", "n") == b"400"
    assert fences == sorted(set(fences))


def test_a_busy_lock_is_none_or_a_timeout(client):
    lock = client.lock("x", wait=0.05)
    with lock.acquire(wait=float("inf")):
        assert lock.try_acquire() is None
        with pytest.raises(redkit.LockTimeout), lock:
            pass


def test_redis_py_locks_and_ours_exclude_each_other(client, server):
    theirs = redis.from_url(server.url).lock("x", timeout=30, thread_local=False)
    with client.lock("x"):
        assert not theirs.acquire(blocking=False)
    assert theirs.acquire(blocking=False)
    assert client.lock("x").try_acquire() is None
    threading.Timer(0.1, theirs.release).start()
    client.lock("x").acquire(wait=5).release()


def test_leaving_a_block_reports_a_loss_but_never_hides_its_exception(client):
    with pytest.raises(redkit.LockLost), client.lock("x"):
        client.call("DEL", "x")
    with pytest.raises(KeyError), client.lock("x"):
        client.call("DEL", "x")
        raise KeyError


def test_a_thread_that_lost_the_lock_does_not_release_its_successor(client, until):
    lock = client.lock("x", lease=0.9)
    first = lock.__enter__()
    client.call("DEL", "x")
    with ThreadPoolExecutor(1) as other:
        second = other.submit(lock.__enter__).result()
        until(lambda: not first.held)
        with pytest.raises(redkit.LockLost):
            lock.__exit__(None)
    second.check()
    lock.__exit__(None)
    assert client.call("EXISTS", "x") == 0


def test_the_lock_stays_held_while_the_gil_is_blocked(client):
    with client.lock("x", lease=1) as guard:
        ctypes.PyDLL(None).sleep(4)
        assert guard.held


def test_a_collected_guard_is_released_with_a_warning(client):
    with pytest.warns(ResourceWarning, match="never released"):
        client.lock("x").acquire()
    started = time.monotonic()
    client.lock("x").acquire().release()
    assert time.monotonic() - started < 10
