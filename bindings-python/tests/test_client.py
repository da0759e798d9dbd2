import asyncio
import pickle
import signal
import time
from datetime import datetime, timedelta

import pytest

import redkit
from redkit import _native


def test_call_converts_arguments_and_replies(client, server):
    client.call("RPUSH", "list", "é", b"\xff", bytearray(b"b"), 2**70, 0.1)
    assert client.call("LRANGE", "list", 0, -1) == [
        "é".encode(),
        b"\xff",
        b"b",
        b"%d" % 2**70,
        b"0.1",
    ]
    assert client.call("GET", "missing") is None
    assert redkit.Client(server.url, decode_responses=True).call("LINDEX", "list", 0) == "é"


def test_errors_have_their_class_and_survive_pickling(client):
    client.call("SET", "text", "x")
    with pytest.raises(redkit.ServerError) as caught:
        client.call("LLEN", "text")
    assert pickle.loads(pickle.dumps(caught.value)).code == "WRONGTYPE"
    client.close()
    with pytest.raises(redkit.Closed):
        client.call("PING")


def test_a_wrong_password_is_named_and_not_shown(server):
    url = server.url.replace("//", "//ada:hunter2@")
    with pytest.raises(redkit.AuthError, match="user or password") as caught:
        redkit.connect(url)
    assert "hunter2" not in f"{caught.value!r} {redkit.Client(url)!r}"


def test_fresh_credentials_and_a_strict_replica_count_reach_the_core(client, server):
    client.call("ACL", "SETUSER", "ada", "on", ">pw", "~*", "+@all")
    strict = redkit.connect(server.url, replicas=1, timeout=0.3)
    strict.set_credentials("ada", "pw")
    assert strict.call("ACL", "WHOAMI") == b"ada"
    with pytest.raises(redkit.OutcomeUnknown):
        strict.queue("q").send("x")


def test_the_url_comes_from_the_environment_or_is_an_error(server, monkeypatch):
    monkeypatch.setenv("REDIS_URL", server.url)
    assert redkit.connect().call("PING") == b"PONG"
    monkeypatch.delenv("REDIS_URL")
    with pytest.raises(redkit.InvalidArgument, match="REDIS_URL"):
        redkit.connect()


def test_a_frozen_server_is_unavailable_within_the_timeout(server):
    server.process.send_signal(signal.SIGSTOP)
    started = time.monotonic()
    with pytest.raises(redkit.Unavailable):
        redkit.connect(server.url, timeout=timedelta(seconds=1))
    assert time.monotonic() - started < 1.9


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda c: redkit.Client("localhost"), "redis://"),
        (lambda c: redkit.Client(6379), "URL must be a str"),
        (lambda c: redkit.Client("redis://h", timout=1), 'unknown option "timout"'),
        (lambda c: c.call("SET", "k", None), "argument 2 .* not NoneType"),
        (lambda c: c.call("SET", "k", True), "argument 2 .* not bool"),
        (lambda c: c.incrby("n", "many"), "amount must be an integer, not 'many'"),
        (lambda c: c.set("k", "v", ex=1.5), "ex must be a timedelta or a whole number"),
        (lambda c: c.hset("h", mapping={"f": [1]}), "argument 3 .* not list"),
        (lambda c: c.zadd("z", {"member": "high"}), "a score must be a number"),
        (lambda c: c.pipeline().set("a", 1).set("b", {}), "argument 2 .* not dict"),
        (lambda c: c.pipeline().set("a", 1).call("SELECT", 1).execute(), "own state"),
        (lambda c: c.transaction(lambda read, _: read.set("k", 1)), "give it to write"),
        (lambda c: c.transaction(lambda _, write: write.set("k", 1).set("j", None)), "NoneType"),
        (lambda c: c.call(), "command's name"),
        (lambda c: c.lock("x", timeout=5), "pass lease .* or wait"),
        (lambda c: c.lock("x", lease="30s"), 'lease must be a number of seconds.*"30s"'),
        (lambda c: c.lock("x", lease=-1), "lease .* not -1"),
        (lambda c: c.lock("x", lease=True), "lease .* not true"),
        (lambda c: c.lock("x").acquire(wait=float("nan")), "wait .* not NaN"),
        (lambda c: c.lock(42), "name must be a string"),
        (lambda c: c.queue("q", max_attempts=2.5), "max_attempts must be a whole number"),
        (lambda c: c.queue("q").send({1, 2}), "set is not JSON"),
        (lambda c: c.queue("q").send([float("inf")]), "Out of range"),
        (lambda c: c.queue("q").send("\ud800"), "surrogates"),
        (lambda c: c.queue("q").send("x", at=datetime(2030, 1, 1)), "with a time zone"),
        (lambda c: c.queue("q").send("x", at=60), "since 1970"),
        (lambda c: c.queue("q").send("x", priority=300), "from 0 to 9"),
        (lambda c: c.queue("q").send("x", headers={"n": 1}), "strings to strings"),
        (lambda c: c.queue("q").send_many("abc"), "use send for one"),
        (lambda c: c.queue("q").send_many(["fine", object()]), "not JSON"),
        (lambda c: c.queue("q").send_many([1, 2], dedupe_key="k"), "give each its own"),
        (lambda c: c.queue("q").consume(asyncio.sleep), "redkit.asyncio"),
        (lambda c: c.queue("q").cancel("nonsense"), "not a message id"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_sent(client, mistake, named):
    with pytest.raises(redkit.InvalidArgument, match=named):
        mistake(client)
    assert client.call("DBSIZE") == 0


def test_a_panic_becomes_an_error(client):
    with pytest.raises(redkit.Internal, match="on purpose"):
        client._run(_native.panic())
    with pytest.raises(redkit.Internal, match="on purpose"):
        asyncio.run(redkit.asyncio._loop.run(_native.panic()))
    assert client.call("PING") == b"PONG"
