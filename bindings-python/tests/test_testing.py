import asyncio
import os
import socket
import threading

import pytest

import redkit
import redkit.asyncio.testing
from redkit.testing import LocalServer, drain, lose_lock


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_local_server_takes_arguments_and_leaves_nothing():
    with LocalServer("--maxmemory", "7mb") as server, redkit.connect(server.url) as client:
        assert client.call("CONFIG", "GET", "maxmemory")[1] == b"7340032"
        assert client.call("CONFIG", "GET", "bind")[1] == b"127.0.0.1"
    server.stop()
    assert not server.socket.parent.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(server.pid, 0)


def test_a_local_server_that_cannot_start_says_why(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with pytest.raises(redkit.Unavailable, match="no-such-option"):
        LocalServer("--no-such-option", "1")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(redkit.Unavailable, match="install Redis or Valkey"):
        LocalServer()
    assert not list(tmp_path.iterdir())


def test_a_local_server_outlives_a_forked_child_but_not_a_killed_owner(python, until):
    owner = python("""
        from redkit.testing import LocalServer
        server = LocalServer()
        if not os.fork():
            server.stop()
            sys.exit()
        os.wait()
        print(server.port, server.socket.parent)
        input()
        """)
    port, folder = owner.stdout.readline().split()
    assert listens(int(port))
    owner.kill()
    until(lambda: not os.path.exists(folder) and not listens(int(port)))


@pytest.mark.parametrize("_again", range(2))
def test_the_fixtures_give_each_test_an_empty_server_that_redis_url_names(redkit_client, _again):
    with redkit.connect() as apps:
        assert apps.incr("n") == 1
    assert redkit_client.get("n") == b"1"


def test_drain_runs_handlers_in_line_with_a_workers_outcomes(client):
    queue, seen = client.queue("q"), []
    queue.send_many(["rollback", "retry", "dead", "own ack", "more"])

    def handle(message):
        assert threading.current_thread() is threading.main_thread()
        seen.append(message.data)
        match message.data:
            case "rollback" if not message.rollbacks:
                raise redkit.Rollback
            case "retry":
                raise redkit.Retry(600)
            case "dead":
                raise redkit.DeadLetter("why")
            case "own ack":
                message.ack()
            case "more":
                queue.send("last")

    assert drain(queue, handle) == 7
    assert seen == ["rollback", "rollback", "retry", "dead", "own ack", "more", "last"]
    assert queue.stats() == redkit.Stats(0, 0, 1, 1, False)


def test_drain_raises_a_handlers_error_and_ends_a_loop(client):
    queue = client.queue("q", max_attempts=1)
    queue.send_many([0, 1])
    with pytest.raises(ZeroDivisionError):
        drain(queue, lambda message: 1 / message.data)
    assert "ZeroDivisionError" in queue.dead_letters()[0].error
    with pytest.raises(RuntimeError, match="after 3 deliveries"):
        drain(queue, lambda message: queue.send(1), limit=3)
    assert drain(queue, print, limit=1) == 1


@pytest.mark.parametrize("renewed", [False, True])
def test_a_forced_loss_is_a_real_one(server, caplog, until, renewed):
    client = redkit.connect(server.url, namespace="app:", warn_after=0.05 if renewed else None)
    with client, client.lock("other") as other:
        with pytest.raises(redkit.LockLost, match="a test took it"), client.lock("x") as guard:
            until(lambda: not renewed or "app:x" in caplog.text)
            lose_lock(client, "x")
            assert not guard.held and other.held
            rival = client.lock("x").try_acquire()
        rival.release()
        assert 'lock "app:x" was lost' in caplog.text
        with pytest.raises(redkit.InvalidArgument, match="does not hold"):
            lose_lock(client, "x")


def test_asyncio_has_the_same_aids(server):
    async def main():
        async with await redkit.asyncio.connect(server.url) as client:
            queue = client.queue("q")
            await queue.send_many([1, 2])
            add = lambda message: client.incrby("sum", message.data)  # noqa: E731
            assert await redkit.asyncio.testing.drain(queue, add) == 2
            assert await client.get("sum") == b"3"
            guard = await client.lock("x").acquire()
            await redkit.asyncio.testing.lose_lock(client, "x")
            assert not guard.held

    asyncio.run(main())
