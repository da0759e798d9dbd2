"""The same calls, in the same order, through redis-py and through redkit."""

# ruff: noqa: E501

import asyncio
import inspect
from datetime import datetime, timedelta  # noqa: F401

import pytest
import redis

import redkit
from redkit._commands import Commands

CALLS = """
ping(); echo("é"); dbsize()
set("s", "hello"); set("s", 1, nx=True); set("s", b"hi", xx=True, get=True); get("s"); get("none")
set("t", 1.5, ex=timedelta(hours=1)); set("t", 2, keepttl=True); persist("t"); ttl("t"); pttl("no")
set("t", 1, 100); set("t", 1, px=10**6); set("t", 1, exat=datetime(2100, 1, 1)); set("t", 1, pxat=1)
setex("e", 99, "v"); psetex("e", timedelta(hours=1), "v"); setnx("e", 1); setnx("f", 1); getdel("f")
getex("e", ex=99); getex("e", persist=True); getset("e", "w"); append("e", "xyz"); strlen("e")
getrange("e", 1, -1); setrange("e", 1, "__"); mset({"a": 1, "b": 2}); msetnx({"a": 1})
mget("a", "b"); mget(["a", "none"], "b")
incr("n"); incr("n", 5); incrby("n", "2"); decr("n"); decrby("n", amount=3); incrbyfloat("n", 0.5)
setbit("bits", 7, True); getbit("bits", 7); bitcount("bits"); bitcount("bits", 0, -1)
bitpos("bits", 1); bitpos("bits", 0, 0, -1); bitop("NOT", "flipped", "bits")
expire("a", 99); pexpire("a", timedelta(hours=1)); expireat("a", 4102444800); expire("none", 1)
pexpireat("a", datetime(2100, 1, 1)); exists("a", "b", "none"); touch("a"); type("a")
copy("a", "c"); copy("a", "c"); copy("a", "c", replace=True); rename("c", "d"); renamenx("d", "a")
delete("a", "none"); unlink("b", "d")
hset("h", "f", "v"); hset("h", mapping={"g": 1, 2: 2.5}); hset("h", "i", 1, {"j": 2}, ["k", 3])
hget("h", "f"); hgetall("h"); hgetall("none"); hexists("h", "f"); hmget("h", ["f", "x"], "g")
hkeys("h"); hvals("h"); hlen("h"); hstrlen("h", "f"); hsetnx("h", "f", 1); hdel("h", "f", "x")
hincrby("h", "g"); hincrby("h", "g", -5); hincrbyfloat("h", "g", 0.25)
rpush("l", *range(12)); lpush("l", "x"); lpushx("none", 1); rpushx("l", 3); llen("l"); lindex("l", 0)
lrange("l", 0, -1); linsert("l", "BEFORE", 2, "y"); lset("l", 0, "z"); lrem("l", 1, "y")
lpos("l", 3); lpos("l", 3, count=0); lpos("l", 3, rank=-1, maxlen=5); ltrim("l", 0, 11)
lpop("l"); lpop("l", 2); rpop("l"); rpop("l", 2); lpop("none"); lmove("l", "m")
lmove("l", "m", "RIGHT", "LEFT"); blmove("l", "m", 1); blpop("l"); brpop(["none", "l"], 1)
blpop("none", timeout=0.01)
sadd("x", 1, 2, 3); sadd("y", 3); scard("x"); smembers("x"); sismember("x", 1); smismember("x", [1, 9])
sdiff("x", "y"); sinter(["x", "y"]); sunion("x", "y"); sdiffstore("w", "x", "y")
sinterstore("w", ["x", "y"]); sunionstore("w", "x", "y"); srandmember("y"); srandmember("y", 2)
spop("y"); smove("x", "y", 1); spop("y", 1); srem("x", 2, 9)
zadd("z", {"a": 1, "b": 2.5, "c": 3, "d": 4, "e": float("inf")}); zadd("z", {"a": 0}, gt=True, ch=True)
zadd("z", {"a": 1}, incr=True); zadd("z", {"a": 1}, nx=True, incr=True); zincrby("z", -1, "a")
zcard("z"); zcount("z", "(1", "+inf"); zscore("z", "e"); zscore("z", "x"); zmscore("z", ["a", "x"])
zrank("z", "b"); zrevrank("z", "x"); zrange("z", 0, -1); zrange("z", 0, 1, True, True)
zrange("z", 0, 0, withscores=True, score_cast_func=int); zrange("z", 1, 3, byscore=True, offset=1, num=1)
zrevrange("z", 0, 1, withscores=True); zrangebyscore("z", 1, 3, 1, 1, withscores=True)
zrevrangebyscore("z", 3, 1); zpopmax("z"); zpopmin("z", 1); zrem("z", "b"); zremrangebyscore("z", 3, 3)
zremrangebyrank("z", 0, 0); zadd("lex", dict.fromkeys("abc", 0)); zlexcount("lex", "-", "[b")
zrangebylex("lex", "-", "+", 1, 1); zremrangebylex("lex", "[a", "[a")
pfadd("p", 1, 2); pfmerge("q", "p"); pfcount("p", "q"); publish("channel", "x")
eval("return {KEYS[1], ARGV[1], 3}", 1, "k", "a"); script_load("return 7")
evalsha("59b6ab2fbe0ee4b25733de0f62e6cda4899ef8e9", 0)
"""
LINES = [call.strip() for line in CALLS.strip().splitlines() for call in line.split(";")]


def typed(value):
    """Tells 1 from True and from 1.0, which `==` does not."""
    if isinstance(value, list | tuple):
        return type(value), [typed(item) for item in value]
    return type(value), value


def blocking(client):
    return [eval(f"client.{line}", globals() | {"client": client}) for line in LINES]


def pipelined(client):
    pipeline = client.pipeline()
    blocking(pipeline)
    return pipeline.execute()


def awaited(client):
    async def main():
        return [await call for call in blocking(client)]

    return asyncio.run(main())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("decode", [False, True])
@pytest.mark.parametrize("run", [blocking, pipelined, awaited])
def test_results_are_those_of_redis_py(server, run, decode):
    peer = redis.from_url(f"{server.url}/1", decode_responses=decode)
    kind = redkit.asyncio.Client if run is awaited else redkit.Client
    ours = run(kind(server.url, decode_responses=decode))
    for line, our, their in zip(LINES, ours, blocking(peer), strict=True):
        assert typed(our) == typed(their), line


def test_every_command_is_compared_and_has_the_parameters_of_redis_py(client):
    names = {name for name in vars(Commands) if not name.startswith("_")}
    assert names - {line.split("(")[0] for line in LINES} == {"time"}
    assert [type(part) for part in client.time()] == [int, int]
    for name in names:
        ours, theirs = (
            inspect.signature(getattr(c, name)).parameters for c in (Commands, redis.Redis)
        )
        assert list(ours) == list(theirs)[: len(ours)], name


def test_scans_yield_what_those_of_redis_py_do(client, server):
    client.mset({f"user:{n}": n for n in range(2500)})
    client.pipeline().hset("h", "f", "v").sadd("s", 1, 2).zadd("z", {"a": 1.5}).execute()
    scans = ['scan_iter("user:1*", 50)', 'scan_iter(_type="hash")', 'hscan_iter("h")']
    for scan in [*scans, 'sscan_iter("s", match=2)', 'zscan_iter("z")']:
        ours, theirs, aio = (
            eval(f"each.{scan}", {"each": each})
            for each in (client, redis.from_url(server.url), redkit.asyncio.Client(server.url))
        )

        async def gather(items):
            return {item async for item in items}

        assert set(ours) == set(theirs) == asyncio.run(gather(aio)) != set(), scan
    assert client.delete_many(f"user:{n}" for n in range(1500)) == 1500
    assert client.delete_matching("user:*") == 1000
