# Generated from core/commands.txt; `make generate` rewrites it.

import builtins
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from . import _arguments as a
from . import _replies as r
from ._types import Argument


class Commands:
    _command: Callable[[tuple[Argument, ...], r.Shape], Any]

    def append(self, key: Argument, value: Argument) -> Any:
        return self._command(("APPEND", key, value,), None)

    def decr(self, name: Argument, amount: int = 1) -> Any:
        return self._command(("DECRBY", name, a.integer("amount", amount),), None)

    def decrby(self, name: Argument, amount: int = 1) -> Any:
        return self._command(("DECRBY", name, a.integer("amount", amount),), None)

    def get(self, name: Argument) -> Any:
        return self._command(("GET", name,), None)

    def getdel(self, name: Argument) -> Any:
        return self._command(("GETDEL", name,), None)

    def getex(self, name: Argument, ex: int | timedelta | None = None, px: int | timedelta | None = None, exat: int | datetime | None = None, pxat: int | datetime | None = None, persist: bool = False) -> Any:
        return self._command(("GETEX", name, *(() if ex is None else ("EX", a.seconds("ex", ex),)), *(() if px is None else ("PX", a.millis("px", px),)), *(() if exat is None else ("EXAT", a.unix("exat", exat),)), *(() if pxat is None else ("PXAT", a.unix_millis("pxat", pxat),)), *(("PERSIST", ) if persist else ()),), None)

    def getrange(self, key: Argument, start: int, end: int) -> Any:
        return self._command(("GETRANGE", key, a.integer("start", start), a.integer("end", end),), None)

    def getset(self, name: Argument, value: Argument) -> Any:
        return self._command(("GETSET", name, value,), None)

    def incr(self, name: Argument, amount: int = 1) -> Any:
        return self._command(("INCRBY", name, a.integer("amount", amount),), None)

    def incrby(self, name: Argument, amount: int = 1) -> Any:
        return self._command(("INCRBY", name, a.integer("amount", amount),), None)

    def incrbyfloat(self, name: Argument, amount: float = 1.0) -> Any:
        return self._command(("INCRBYFLOAT", name, a.number("amount", amount),), float)

    def mget(self, keys: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("MGET", *a.many(keys), *args,), None)

    def mset(self, mapping: Mapping[Any, Argument]) -> Any:
        return self._command(("MSET", *a.pairs(mapping),), bool)

    def msetnx(self, mapping: Mapping[Any, Argument]) -> Any:
        return self._command(("MSETNX", *a.pairs(mapping),), bool)

    def psetex(self, name: Argument, time_ms: int | timedelta, value: Argument) -> Any:
        return self._command(("PSETEX", name, a.millis("time_ms", time_ms), value,), bool)

    def set(self, name: Argument, value: Argument, ex: int | timedelta | None = None, px: int | timedelta | None = None, nx: bool = False, xx: bool = False, keepttl: bool = False, get: bool = False, exat: int | datetime | None = None, pxat: int | datetime | None = None) -> Any:
        return self._command(("SET", name, value, *(() if ex is None else ("EX", a.seconds("ex", ex),)), *(() if px is None else ("PX", a.millis("px", px),)), *(("NX", ) if nx else ()), *(("XX", ) if xx else ()), *(("KEEPTTL", ) if keepttl else ()), *(("GET", ) if get else ()), *(() if exat is None else ("EXAT", a.unix("exat", exat),)), *(() if pxat is None else ("PXAT", a.unix_millis("pxat", pxat),)),), None if get else r.true_or_none)

    def setex(self, name: Argument, time: int | timedelta, value: Argument) -> Any:
        return self._command(("SETEX", name, a.seconds("time", time), value,), bool)

    def setnx(self, name: Argument, value: Argument) -> Any:
        return self._command(("SETNX", name, value,), bool)

    def setrange(self, name: Argument, offset: int, value: Argument) -> Any:
        return self._command(("SETRANGE", name, a.integer("offset", offset), value,), None)

    def strlen(self, name: Argument) -> Any:
        return self._command(("STRLEN", name,), None)

    def bitcount(self, key: Argument, start: int | None = None, end: int | None = None, mode: Argument | None = None) -> Any:
        return self._command(("BITCOUNT", key, *(() if start is None else (a.integer("start", start),)), *(() if end is None else (a.integer("end", end),)), *(() if mode is None else (mode,)),), None)

    def bitop(self, operation: Argument, dest: Argument, *keys: Argument) -> Any:
        return self._command(("BITOP", operation, dest, *keys,), None)

    def bitpos(self, key: Argument, bit: int, start: int | None = None, end: int | None = None, mode: Argument | None = None) -> Any:
        return self._command(("BITPOS", key, a.integer("bit", bit), *(() if start is None else (a.integer("start", start),)), *(() if end is None else (a.integer("end", end),)), *(() if mode is None else (mode,)),), None)

    def getbit(self, name: Argument, offset: int) -> Any:
        return self._command(("GETBIT", name, a.integer("offset", offset),), None)

    def setbit(self, name: Argument, offset: int, value: int) -> Any:
        return self._command(("SETBIT", name, a.integer("offset", offset), 1 if value else 0,), None)

    def copy(self, source: Argument, destination: Argument, destination_db: int | None = None, replace: bool = False) -> Any:
        return self._command(("COPY", source, destination, *(() if destination_db is None else ("DB", a.integer("destination_db", destination_db),)), *(("REPLACE", ) if replace else ()),), bool)

    def delete(self, *names: Argument) -> Any:
        return self._command(("DEL", *names,), None)

    def exists(self, *names: Argument) -> Any:
        return self._command(("EXISTS", *names,), None)

    def expire(self, name: Argument, time: int | timedelta, nx: bool = False, xx: bool = False, gt: bool = False, lt: bool = False) -> Any:
        return self._command(("EXPIRE", name, a.seconds("time", time), *(("NX", ) if nx else ()), *(("XX", ) if xx else ()), *(("GT", ) if gt else ()), *(("LT", ) if lt else ()),), bool)

    def expireat(self, name: Argument, when: int | datetime, nx: bool = False, xx: bool = False, gt: bool = False, lt: bool = False) -> Any:
        return self._command(("EXPIREAT", name, a.unix("when", when), *(("NX", ) if nx else ()), *(("XX", ) if xx else ()), *(("GT", ) if gt else ()), *(("LT", ) if lt else ()),), bool)

    def persist(self, name: Argument) -> Any:
        return self._command(("PERSIST", name,), bool)

    def pexpire(self, name: Argument, time: int | timedelta, nx: bool = False, xx: bool = False, gt: bool = False, lt: bool = False) -> Any:
        return self._command(("PEXPIRE", name, a.millis("time", time), *(("NX", ) if nx else ()), *(("XX", ) if xx else ()), *(("GT", ) if gt else ()), *(("LT", ) if lt else ()),), bool)

    def pexpireat(self, name: Argument, when: int | datetime, nx: bool = False, xx: bool = False, gt: bool = False, lt: bool = False) -> Any:
        return self._command(("PEXPIREAT", name, a.unix_millis("when", when), *(("NX", ) if nx else ()), *(("XX", ) if xx else ()), *(("GT", ) if gt else ()), *(("LT", ) if lt else ()),), bool)

    def pttl(self, name: Argument) -> Any:
        return self._command(("PTTL", name,), None)

    def rename(self, src: Argument, dst: Argument) -> Any:
        return self._command(("RENAME", src, dst,), bool)

    def renamenx(self, src: Argument, dst: Argument) -> Any:
        return self._command(("RENAMENX", src, dst,), bool)

    def touch(self, *args: Argument) -> Any:
        return self._command(("TOUCH", *args,), None)

    def ttl(self, name: Argument) -> Any:
        return self._command(("TTL", name,), None)

    def type(self, name: Argument) -> Any:
        return self._command(("TYPE", name,), None)

    def unlink(self, *names: Argument) -> Any:
        return self._command(("UNLINK", *names,), None)

    def hdel(self, name: Argument, *keys: Argument) -> Any:
        return self._command(("HDEL", name, *keys,), None)

    def hexists(self, name: Argument, key: Argument) -> Any:
        return self._command(("HEXISTS", name, key,), bool)

    def hget(self, name: Argument, key: Argument) -> Any:
        return self._command(("HGET", name, key,), None)

    def hgetall(self, name: Argument) -> Any:
        return self._command(("HGETALL", name,), r.mapping)

    def hincrby(self, name: Argument, key: Argument, amount: int = 1) -> Any:
        return self._command(("HINCRBY", name, key, a.integer("amount", amount),), None)

    def hincrbyfloat(self, name: Argument, key: Argument, amount: float = 1.0) -> Any:
        return self._command(("HINCRBYFLOAT", name, key, a.number("amount", amount),), float)

    def hkeys(self, name: Argument) -> Any:
        return self._command(("HKEYS", name,), None)

    def hlen(self, name: Argument) -> Any:
        return self._command(("HLEN", name,), None)

    def hmget(self, name: Argument, keys: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("HMGET", name, *a.many(keys), *args,), None)

    def hset(self, name: Argument, key: Argument | None = None, value: Argument | None = None, mapping: Mapping[Any, Argument] | None = None, items: Iterable[Argument] | None = None) -> Any:
        return self._command(("HSET", name, *a.fields(key, value, mapping, items),), None)

    def hsetnx(self, name: Argument, key: Argument, value: Argument) -> Any:
        return self._command(("HSETNX", name, key, value,), None)

    def hstrlen(self, name: Argument, key: Argument) -> Any:
        return self._command(("HSTRLEN", name, key,), None)

    def hvals(self, name: Argument) -> Any:
        return self._command(("HVALS", name,), None)

    def blmove(self, first_list: Argument, second_list: Argument, timeout: float, src: Argument = "LEFT", dest: Argument = "RIGHT") -> Any:
        return self._command(("BLMOVE", first_list, second_list, src, dest, a.number("timeout", timeout or 0),), None)

    def blpop(self, keys: Argument | Iterable[Argument], timeout: float = 0) -> Any:
        return self._command(("BLPOP", *a.many(keys), a.number("timeout", timeout or 0),), r.optional_tuple)

    def brpop(self, keys: Argument | Iterable[Argument], timeout: float = 0) -> Any:
        return self._command(("BRPOP", *a.many(keys), a.number("timeout", timeout or 0),), r.optional_tuple)

    def lindex(self, name: Argument, index: int) -> Any:
        return self._command(("LINDEX", name, a.integer("index", index),), None)

    def linsert(self, name: Argument, where: Argument, refvalue: Argument, value: Argument) -> Any:
        return self._command(("LINSERT", name, where, refvalue, value,), None)

    def llen(self, name: Argument) -> Any:
        return self._command(("LLEN", name,), None)

    def lmove(self, first_list: Argument, second_list: Argument, src: Argument = "LEFT", dest: Argument = "RIGHT") -> Any:
        return self._command(("LMOVE", first_list, second_list, src, dest,), None)

    def lpop(self, name: Argument, count: int | None = None) -> Any:
        return self._command(("LPOP", name, *(() if count is None else (a.integer("count", count),)),), None)

    def lpos(self, name: Argument, value: Argument, rank: int | None = None, count: int | None = None, maxlen: int | None = None) -> Any:
        return self._command(("LPOS", name, value, *(() if rank is None else ("RANK", a.integer("rank", rank),)), *(() if count is None else ("COUNT", a.integer("count", count),)), *(() if maxlen is None else ("MAXLEN", a.integer("maxlen", maxlen),)),), None)

    def lpush(self, name: Argument, *values: Argument) -> Any:
        return self._command(("LPUSH", name, *values,), None)

    def lpushx(self, name: Argument, *values: Argument) -> Any:
        return self._command(("LPUSHX", name, *values,), None)

    def lrange(self, name: Argument, start: int, end: int) -> Any:
        return self._command(("LRANGE", name, a.integer("start", start), a.integer("end", end),), None)

    def lrem(self, name: Argument, count: int, value: Argument) -> Any:
        return self._command(("LREM", name, a.integer("count", count), value,), None)

    def lset(self, name: Argument, index: int, value: Argument) -> Any:
        return self._command(("LSET", name, a.integer("index", index), value,), bool)

    def ltrim(self, name: Argument, start: int, end: int) -> Any:
        return self._command(("LTRIM", name, a.integer("start", start), a.integer("end", end),), bool)

    def rpop(self, name: Argument, count: int | None = None) -> Any:
        return self._command(("RPOP", name, *(() if count is None else (a.integer("count", count),)),), None)

    def rpush(self, name: Argument, *values: Argument) -> Any:
        return self._command(("RPUSH", name, *values,), None)

    def rpushx(self, name: Argument, *values: Argument) -> Any:
        return self._command(("RPUSHX", name, *values,), None)

    def sadd(self, name: Argument, *values: Argument) -> Any:
        return self._command(("SADD", name, *values,), None)

    def scard(self, name: Argument) -> Any:
        return self._command(("SCARD", name,), None)

    def sdiff(self, keys: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("SDIFF", *a.many(keys), *args,), builtins.set)

    def sdiffstore(self, dest: Argument, keys: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("SDIFFSTORE", dest, *a.many(keys), *args,), None)

    def sinter(self, keys: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("SINTER", *a.many(keys), *args,), builtins.set)

    def sinterstore(self, dest: Argument, keys: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("SINTERSTORE", dest, *a.many(keys), *args,), None)

    def sismember(self, name: Argument, value: Argument) -> Any:
        return self._command(("SISMEMBER", name, value,), None)

    def smembers(self, name: Argument) -> Any:
        return self._command(("SMEMBERS", name,), builtins.set)

    def smismember(self, name: Argument, values: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("SMISMEMBER", name, *a.many(values), *args,), None)

    def smove(self, src: Argument, dst: Argument, value: Argument) -> Any:
        return self._command(("SMOVE", src, dst, value,), bool)

    def spop(self, name: Argument, count: int | None = None) -> Any:
        return self._command(("SPOP", name, *(() if count is None else (a.integer("count", count),)),), None)

    def srandmember(self, name: Argument, number: int | None = None) -> Any:
        return self._command(("SRANDMEMBER", name, *(() if number is None else (a.integer("number", number),)),), None)

    def srem(self, name: Argument, *values: Argument) -> Any:
        return self._command(("SREM", name, *values,), None)

    def sunion(self, keys: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("SUNION", *a.many(keys), *args,), builtins.set)

    def sunionstore(self, dest: Argument, keys: Argument | Iterable[Argument], *args: Argument) -> Any:
        return self._command(("SUNIONSTORE", dest, *a.many(keys), *args,), None)

    def zadd(self, name: Argument, mapping: Mapping[Any, float], nx: bool = False, xx: bool = False, ch: bool = False, incr: bool = False, gt: bool = False, lt: bool = False) -> Any:
        return self._command(("ZADD", name, *(("NX", ) if nx else ()), *(("XX", ) if xx else ()), *(("CH", ) if ch else ()), *(("INCR", ) if incr else ()), *(("GT", ) if gt else ()), *(("LT", ) if lt else ()), *a.scores(mapping),), r.optional_float if incr else None)

    def zcard(self, name: Argument) -> Any:
        return self._command(("ZCARD", name,), None)

    def zcount(self, name: Argument, min: Argument, max: Argument) -> Any:
        return self._command(("ZCOUNT", name, min, max,), None)

    def zincrby(self, name: Argument, amount: float, value: Argument) -> Any:
        return self._command(("ZINCRBY", name, a.number("amount", amount), value,), float)

    def zlexcount(self, name: Argument, min: Argument, max: Argument) -> Any:
        return self._command(("ZLEXCOUNT", name, min, max,), None)

    def zmscore(self, key: Argument, members: Argument | Iterable[Argument]) -> Any:
        return self._command(("ZMSCORE", key, *a.many(members),), r.optional_floats)

    def zpopmax(self, name: Argument, count: int | None = None) -> Any:
        return self._command(("ZPOPMAX", name, *(() if count is None else (a.integer("count", count),)),), r.scored_as(float))

    def zpopmin(self, name: Argument, count: int | None = None) -> Any:
        return self._command(("ZPOPMIN", name, *(() if count is None else (a.integer("count", count),)),), r.scored_as(float))

    def zrange(self, name: Argument, start: Argument, end: Argument, desc: bool = False, withscores: bool = False, score_cast_func: Callable[[Any], Any] = float, byscore: bool = False, bylex: bool = False, offset: int | None = None, num: int | None = None) -> Any:
        return self._command(("ZRANGE", name, start, end, *(("REV", ) if desc else ()), *(("WITHSCORES", ) if withscores else ()), *(("BYSCORE", ) if byscore else ()), *(("BYLEX", ) if bylex else ()), *(() if offset is None else ("LIMIT", a.integer("offset", offset),)), *(() if num is None else (a.integer("num", num),)),), r.scored_as(score_cast_func) if withscores else None)

    def zrangebylex(self, name: Argument, min: Argument, max: Argument, start: int | None = None, num: int | None = None) -> Any:
        return self._command(("ZRANGEBYLEX", name, min, max, *(() if start is None else ("LIMIT", a.integer("start", start),)), *(() if num is None else (a.integer("num", num),)),), None)

    def zrangebyscore(self, name: Argument, min: Argument, max: Argument, start: int | None = None, num: int | None = None, withscores: bool = False, score_cast_func: Callable[[Any], Any] = float) -> Any:
        return self._command(("ZRANGEBYSCORE", name, min, max, *(() if start is None else ("LIMIT", a.integer("start", start),)), *(() if num is None else (a.integer("num", num),)), *(("WITHSCORES", ) if withscores else ()),), r.scored_as(score_cast_func) if withscores else None)

    def zrank(self, name: Argument, value: Argument) -> Any:
        return self._command(("ZRANK", name, value,), None)

    def zrem(self, name: Argument, *values: Argument) -> Any:
        return self._command(("ZREM", name, *values,), None)

    def zremrangebylex(self, name: Argument, min: Argument, max: Argument) -> Any:
        return self._command(("ZREMRANGEBYLEX", name, min, max,), None)

    def zremrangebyrank(self, name: Argument, min: int, max: int) -> Any:
        return self._command(("ZREMRANGEBYRANK", name, a.integer("min", min), a.integer("max", max),), None)

    def zremrangebyscore(self, name: Argument, min: Argument, max: Argument) -> Any:
        return self._command(("ZREMRANGEBYSCORE", name, min, max,), None)

    def zrevrange(self, name: Argument, start: int, end: int, withscores: bool = False, score_cast_func: Callable[[Any], Any] = float) -> Any:
        return self._command(("ZREVRANGE", name, a.integer("start", start), a.integer("end", end), *(("WITHSCORES", ) if withscores else ()),), r.scored_as(score_cast_func) if withscores else None)

    def zrevrangebyscore(self, name: Argument, max: Argument, min: Argument, start: int | None = None, num: int | None = None, withscores: bool = False, score_cast_func: Callable[[Any], Any] = float) -> Any:
        return self._command(("ZREVRANGEBYSCORE", name, max, min, *(() if start is None else ("LIMIT", a.integer("start", start),)), *(() if num is None else (a.integer("num", num),)), *(("WITHSCORES", ) if withscores else ()),), r.scored_as(score_cast_func) if withscores else None)

    def zrevrank(self, name: Argument, value: Argument) -> Any:
        return self._command(("ZREVRANK", name, value,), None)

    def zscore(self, name: Argument, value: Argument) -> Any:
        return self._command(("ZSCORE", name, value,), r.optional_float)

    def pfadd(self, name: Argument, *values: Argument) -> Any:
        return self._command(("PFADD", name, *values,), None)

    def pfcount(self, *sources: Argument) -> Any:
        return self._command(("PFCOUNT", *sources,), None)

    def pfmerge(self, dest: Argument, *sources: Argument) -> Any:
        return self._command(("PFMERGE", dest, *sources,), bool)

    def eval(self, script: Argument, numkeys: int, *keys_and_args: Argument) -> Any:
        return self._command(("EVAL", script, a.integer("numkeys", numkeys), *keys_and_args,), None)

    def evalsha(self, sha: Argument, numkeys: int, *keys_and_args: Argument) -> Any:
        return self._command(("EVALSHA", sha, a.integer("numkeys", numkeys), *keys_and_args,), None)

    def script_load(self, script: Argument) -> Any:
        return self._command(("SCRIPT", "LOAD", script,), r.text)

    def publish(self, channel: Argument, message: Argument) -> Any:
        return self._command(("PUBLISH", channel, message,), None)

    def dbsize(self) -> Any:
        return self._command(("DBSIZE",), None)

    def echo(self, value: Argument) -> Any:
        return self._command(("ECHO", value,), None)

    def ping(self) -> Any:
        return self._command(("PING",), bool)

    def time(self) -> Any:
        return self._command(("TIME",), r.integers)


AwaitedCommands = GatheredCommands = Commands
