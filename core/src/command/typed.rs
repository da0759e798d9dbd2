// Generated from core/commands.txt; `make generate` rewrites it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::{Arg, FromReply, Value};
use crate::{Command, Reply};

/// Typed commands. On a client or a transaction's reads they are futures. On a pipeline or a
/// transaction's writes they are gathered, and can be chained.
pub trait Commands: Sized {
    /// What a command whose reply is a `T` returns here.
    type Output<T: FromReply>;

    /// Any command, with its reply read as a `T`.
    fn command<T: FromReply>(self, command: Command) -> Self::Output<T>;

    /// `APPEND key value`
    fn append(self, key: impl Arg, value: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("APPEND").value(key).value(value))
    }

    /// `DECR name`
    fn decr(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("DECR").value(name))
    }

    /// `DECRBY name amount`
    fn decrby(self, name: impl Arg, amount: i64) -> Self::Output<i64> {
        self.command(Command::new("DECRBY").value(name).int(amount))
    }

    /// `GET name`
    fn get(self, name: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("GET").value(name))
    }

    /// `GETDEL name`
    fn getdel(self, name: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("GETDEL").value(name))
    }

    /// `GETEX name`
    fn getex(self, name: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("GETEX").value(name))
    }

    /// `GETRANGE key start end`
    fn getrange(self, key: impl Arg, start: i64, end: i64) -> Self::Output<Value> {
        self.command(Command::new("GETRANGE").value(key).int(start).int(end))
    }

    /// `GETSET name value`
    fn getset(self, name: impl Arg, value: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("GETSET").value(name).value(value))
    }

    /// `INCR name`
    fn incr(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("INCR").value(name))
    }

    /// `INCRBY name amount`
    fn incrby(self, name: impl Arg, amount: i64) -> Self::Output<i64> {
        self.command(Command::new("INCRBY").value(name).int(amount))
    }

    /// `INCRBYFLOAT name amount`
    fn incrbyfloat(self, name: impl Arg, amount: f64) -> Self::Output<f64> {
        self.command(Command::new("INCRBYFLOAT").value(name).value(amount))
    }

    /// `MGET keys`
    fn mget(self, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<Vec<Option<Value>>> {
        self.command(Command::new("MGET").values(keys))
    }

    /// `MSET mapping`
    fn mset(self, mapping: impl IntoIterator<Item = (impl Arg, impl Arg)>) -> Self::Output<()> {
        self.command(Command::new("MSET").pairs(mapping))
    }

    /// `MSETNX mapping`
    fn msetnx(self, mapping: impl IntoIterator<Item = (impl Arg, impl Arg)>) -> Self::Output<bool> {
        self.command(Command::new("MSETNX").pairs(mapping))
    }

    /// `PSETEX name time_ms value`
    fn psetex(self, name: impl Arg, time_ms: Duration, value: impl Arg) -> Self::Output<()> {
        self.command(Command::new("PSETEX").value(name).whole(time_ms, Duration::from_millis(1)).value(value))
    }

    /// `SET name value`
    fn set(self, name: impl Arg, value: impl Arg) -> Self::Output<()> {
        self.command(Command::new("SET").value(name).value(value))
    }

    /// `SET name value NX PX time`
    fn set_nx_px(self, name: impl Arg, value: impl Arg, time: Duration) -> Self::Output<bool> {
        self.command(Command::new("SET").value(name).value(value).arg("NX").arg("PX").whole(time, Duration::from_millis(1)))
    }

    /// `SETEX name time value`
    fn setex(self, name: impl Arg, time: Duration, value: impl Arg) -> Self::Output<()> {
        self.command(Command::new("SETEX").value(name).whole(time, Duration::from_secs(1)).value(value))
    }

    /// `SETNX name value`
    fn setnx(self, name: impl Arg, value: impl Arg) -> Self::Output<bool> {
        self.command(Command::new("SETNX").value(name).value(value))
    }

    /// `SETRANGE name offset value`
    fn setrange(self, name: impl Arg, offset: i64, value: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("SETRANGE").value(name).int(offset).value(value))
    }

    /// `STRLEN name`
    fn strlen(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("STRLEN").value(name))
    }

    /// `BITCOUNT key`
    fn bitcount(self, key: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("BITCOUNT").value(key))
    }

    /// `BITOP operation dest keys`
    fn bitop(self, operation: impl Arg, dest: impl Arg, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("BITOP").value(operation).value(dest).values(keys))
    }

    /// `BITPOS key bit`
    fn bitpos(self, key: impl Arg, bit: i64) -> Self::Output<i64> {
        self.command(Command::new("BITPOS").value(key).int(bit))
    }

    /// `GETBIT name offset`
    fn getbit(self, name: impl Arg, offset: i64) -> Self::Output<i64> {
        self.command(Command::new("GETBIT").value(name).int(offset))
    }

    /// `SETBIT name offset value`
    fn setbit(self, name: impl Arg, offset: i64, value: bool) -> Self::Output<i64> {
        self.command(Command::new("SETBIT").value(name).int(offset).int(u8::from(value)))
    }

    /// `COPY source destination`
    fn copy(self, source: impl Arg, destination: impl Arg) -> Self::Output<bool> {
        self.command(Command::new("COPY").value(source).value(destination))
    }

    /// `DEL names`
    fn delete(self, names: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("DEL").values(names))
    }

    /// `EXISTS names`
    fn exists(self, names: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("EXISTS").values(names))
    }

    /// `EXPIRE name time`
    fn expire(self, name: impl Arg, time: Duration) -> Self::Output<bool> {
        self.command(Command::new("EXPIRE").value(name).whole(time, Duration::from_secs(1)))
    }

    /// `EXPIREAT name when`
    fn expireat(self, name: impl Arg, when: i64) -> Self::Output<bool> {
        self.command(Command::new("EXPIREAT").value(name).int(when))
    }

    /// `PERSIST name`
    fn persist(self, name: impl Arg) -> Self::Output<bool> {
        self.command(Command::new("PERSIST").value(name))
    }

    /// `PEXPIRE name time`
    fn pexpire(self, name: impl Arg, time: Duration) -> Self::Output<bool> {
        self.command(Command::new("PEXPIRE").value(name).whole(time, Duration::from_millis(1)))
    }

    /// `PEXPIREAT name when`
    fn pexpireat(self, name: impl Arg, when: i64) -> Self::Output<bool> {
        self.command(Command::new("PEXPIREAT").value(name).int(when))
    }

    /// `PTTL name`
    fn pttl(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("PTTL").value(name))
    }

    /// `RENAME src dst`
    fn rename(self, src: impl Arg, dst: impl Arg) -> Self::Output<()> {
        self.command(Command::new("RENAME").value(src).value(dst))
    }

    /// `RENAMENX src dst`
    fn renamenx(self, src: impl Arg, dst: impl Arg) -> Self::Output<bool> {
        self.command(Command::new("RENAMENX").value(src).value(dst))
    }

    /// `TOUCH args`
    fn touch(self, args: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("TOUCH").values(args))
    }

    /// `TTL name`
    fn ttl(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("TTL").value(name))
    }

    /// `TYPE name`
    fn key_type(self, name: impl Arg) -> Self::Output<Value> {
        self.command(Command::new("TYPE").value(name))
    }

    /// `UNLINK names`
    fn unlink(self, names: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("UNLINK").values(names))
    }

    /// `HDEL name keys`
    fn hdel(self, name: impl Arg, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("HDEL").value(name).values(keys))
    }

    /// `HEXISTS name key`
    fn hexists(self, name: impl Arg, key: impl Arg) -> Self::Output<bool> {
        self.command(Command::new("HEXISTS").value(name).value(key))
    }

    /// `HGET name key`
    fn hget(self, name: impl Arg, key: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("HGET").value(name).value(key))
    }

    /// `HGETALL name`
    fn hgetall(self, name: impl Arg) -> Self::Output<HashMap<Value, Value>> {
        self.command(Command::new("HGETALL").value(name))
    }

    /// `HINCRBY name key amount`
    fn hincrby(self, name: impl Arg, key: impl Arg, amount: i64) -> Self::Output<i64> {
        self.command(Command::new("HINCRBY").value(name).value(key).int(amount))
    }

    /// `HINCRBYFLOAT name key amount`
    fn hincrbyfloat(self, name: impl Arg, key: impl Arg, amount: f64) -> Self::Output<f64> {
        self.command(Command::new("HINCRBYFLOAT").value(name).value(key).value(amount))
    }

    /// `HKEYS name`
    fn hkeys(self, name: impl Arg) -> Self::Output<Vec<Value>> {
        self.command(Command::new("HKEYS").value(name))
    }

    /// `HLEN name`
    fn hlen(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("HLEN").value(name))
    }

    /// `HMGET name keys`
    fn hmget(self, name: impl Arg, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<Vec<Option<Value>>> {
        self.command(Command::new("HMGET").value(name).values(keys))
    }

    /// `HSET name key value`
    fn hset(self, name: impl Arg, key: impl Arg, value: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("HSET").value(name).value(key).value(value))
    }

    /// `HSET name fields`
    fn hset_many(self, name: impl Arg, fields: impl IntoIterator<Item = (impl Arg, impl Arg)>) -> Self::Output<i64> {
        self.command(Command::new("HSET").value(name).pairs(fields))
    }

    /// `HSETNX name key value`
    fn hsetnx(self, name: impl Arg, key: impl Arg, value: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("HSETNX").value(name).value(key).value(value))
    }

    /// `HSTRLEN name key`
    fn hstrlen(self, name: impl Arg, key: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("HSTRLEN").value(name).value(key))
    }

    /// `HVALS name`
    fn hvals(self, name: impl Arg) -> Self::Output<Vec<Value>> {
        self.command(Command::new("HVALS").value(name))
    }

    /// `BLMOVE first_list second_list src dest timeout`
    fn blmove(self, first_list: impl Arg, second_list: impl Arg, src: impl Arg, dest: impl Arg, timeout: Duration) -> Self::Output<Option<Value>> {
        self.command(Command::new("BLMOVE").value(first_list).value(second_list).value(src).value(dest).value(timeout.as_secs_f64()))
    }

    /// `BLPOP keys timeout`
    fn blpop(self, keys: impl IntoIterator<Item = impl Arg>, timeout: Duration) -> Self::Output<Option<(Value, Value)>> {
        self.command(Command::new("BLPOP").values(keys).value(timeout.as_secs_f64()))
    }

    /// `BRPOP keys timeout`
    fn brpop(self, keys: impl IntoIterator<Item = impl Arg>, timeout: Duration) -> Self::Output<Option<(Value, Value)>> {
        self.command(Command::new("BRPOP").values(keys).value(timeout.as_secs_f64()))
    }

    /// `LINDEX name index`
    fn lindex(self, name: impl Arg, index: i64) -> Self::Output<Option<Value>> {
        self.command(Command::new("LINDEX").value(name).int(index))
    }

    /// `LINSERT name where refvalue value`
    fn linsert(self, name: impl Arg, side: impl Arg, refvalue: impl Arg, value: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("LINSERT").value(name).value(side).value(refvalue).value(value))
    }

    /// `LLEN name`
    fn llen(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("LLEN").value(name))
    }

    /// `LMOVE first_list second_list src dest`
    fn lmove(self, first_list: impl Arg, second_list: impl Arg, src: impl Arg, dest: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("LMOVE").value(first_list).value(second_list).value(src).value(dest))
    }

    /// `LPOP name`
    fn lpop(self, name: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("LPOP").value(name))
    }

    /// `LPOS name value`
    fn lpos(self, name: impl Arg, value: impl Arg) -> Self::Output<Option<i64>> {
        self.command(Command::new("LPOS").value(name).value(value))
    }

    /// `LPUSH name values`
    fn lpush(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("LPUSH").value(name).values(values))
    }

    /// `LPUSHX name values`
    fn lpushx(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("LPUSHX").value(name).values(values))
    }

    /// `LRANGE name start end`
    fn lrange(self, name: impl Arg, start: i64, end: i64) -> Self::Output<Vec<Value>> {
        self.command(Command::new("LRANGE").value(name).int(start).int(end))
    }

    /// `LREM name count value`
    fn lrem(self, name: impl Arg, count: i64, value: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("LREM").value(name).int(count).value(value))
    }

    /// `LSET name index value`
    fn lset(self, name: impl Arg, index: i64, value: impl Arg) -> Self::Output<()> {
        self.command(Command::new("LSET").value(name).int(index).value(value))
    }

    /// `LTRIM name start end`
    fn ltrim(self, name: impl Arg, start: i64, end: i64) -> Self::Output<()> {
        self.command(Command::new("LTRIM").value(name).int(start).int(end))
    }

    /// `RPOP name`
    fn rpop(self, name: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("RPOP").value(name))
    }

    /// `RPUSH name values`
    fn rpush(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("RPUSH").value(name).values(values))
    }

    /// `RPUSHX name values`
    fn rpushx(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("RPUSHX").value(name).values(values))
    }

    /// `SADD name values`
    fn sadd(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("SADD").value(name).values(values))
    }

    /// `SCARD name`
    fn scard(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("SCARD").value(name))
    }

    /// `SDIFF keys`
    fn sdiff(self, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<HashSet<Value>> {
        self.command(Command::new("SDIFF").values(keys))
    }

    /// `SDIFFSTORE dest keys`
    fn sdiffstore(self, dest: impl Arg, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("SDIFFSTORE").value(dest).values(keys))
    }

    /// `SINTER keys`
    fn sinter(self, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<HashSet<Value>> {
        self.command(Command::new("SINTER").values(keys))
    }

    /// `SINTERSTORE dest keys`
    fn sinterstore(self, dest: impl Arg, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("SINTERSTORE").value(dest).values(keys))
    }

    /// `SISMEMBER name value`
    fn sismember(self, name: impl Arg, value: impl Arg) -> Self::Output<bool> {
        self.command(Command::new("SISMEMBER").value(name).value(value))
    }

    /// `SMEMBERS name`
    fn smembers(self, name: impl Arg) -> Self::Output<HashSet<Value>> {
        self.command(Command::new("SMEMBERS").value(name))
    }

    /// `SMISMEMBER name values`
    fn smismember(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<Vec<i64>> {
        self.command(Command::new("SMISMEMBER").value(name).values(values))
    }

    /// `SMOVE src dst value`
    fn smove(self, src: impl Arg, dst: impl Arg, value: impl Arg) -> Self::Output<bool> {
        self.command(Command::new("SMOVE").value(src).value(dst).value(value))
    }

    /// `SPOP name`
    fn spop(self, name: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("SPOP").value(name))
    }

    /// `SRANDMEMBER name`
    fn srandmember(self, name: impl Arg) -> Self::Output<Option<Value>> {
        self.command(Command::new("SRANDMEMBER").value(name))
    }

    /// `SREM name values`
    fn srem(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("SREM").value(name).values(values))
    }

    /// `SUNION keys`
    fn sunion(self, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<HashSet<Value>> {
        self.command(Command::new("SUNION").values(keys))
    }

    /// `SUNIONSTORE dest keys`
    fn sunionstore(self, dest: impl Arg, keys: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("SUNIONSTORE").value(dest).values(keys))
    }

    /// `ZADD name mapping`
    fn zadd(self, name: impl Arg, mapping: impl IntoIterator<Item = (impl Arg, f64)>) -> Self::Output<i64> {
        self.command(Command::new("ZADD").value(name).pairs(mapping.into_iter().map(|(member, score)| (score, member))))
    }

    /// `ZCARD name`
    fn zcard(self, name: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("ZCARD").value(name))
    }

    /// `ZCOUNT name min max`
    fn zcount(self, name: impl Arg, min: impl Arg, max: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("ZCOUNT").value(name).value(min).value(max))
    }

    /// `ZINCRBY name amount value`
    fn zincrby(self, name: impl Arg, amount: f64, value: impl Arg) -> Self::Output<f64> {
        self.command(Command::new("ZINCRBY").value(name).value(amount).value(value))
    }

    /// `ZLEXCOUNT name min max`
    fn zlexcount(self, name: impl Arg, min: impl Arg, max: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("ZLEXCOUNT").value(name).value(min).value(max))
    }

    /// `ZMSCORE key members`
    fn zmscore(self, key: impl Arg, members: impl IntoIterator<Item = impl Arg>) -> Self::Output<Vec<Option<f64>>> {
        self.command(Command::new("ZMSCORE").value(key).values(members))
    }

    /// `ZPOPMAX name`
    fn zpopmax(self, name: impl Arg) -> Self::Output<Vec<(Value, f64)>> {
        self.command(Command::new("ZPOPMAX").value(name))
    }

    /// `ZPOPMIN name`
    fn zpopmin(self, name: impl Arg) -> Self::Output<Vec<(Value, f64)>> {
        self.command(Command::new("ZPOPMIN").value(name))
    }

    /// `ZRANGE name start end`
    fn zrange(self, name: impl Arg, start: impl Arg, end: impl Arg) -> Self::Output<Vec<Value>> {
        self.command(Command::new("ZRANGE").value(name).value(start).value(end))
    }

    /// `ZRANGE name start end WITHSCORES`
    fn zrange_with_scores(self, name: impl Arg, start: i64, end: i64) -> Self::Output<Vec<(Value, f64)>> {
        self.command(Command::new("ZRANGE").value(name).int(start).int(end).arg("WITHSCORES"))
    }

    /// `ZRANGEBYLEX name min max`
    fn zrangebylex(self, name: impl Arg, min: impl Arg, max: impl Arg) -> Self::Output<Vec<Value>> {
        self.command(Command::new("ZRANGEBYLEX").value(name).value(min).value(max))
    }

    /// `ZRANGEBYSCORE name min max`
    fn zrangebyscore(self, name: impl Arg, min: impl Arg, max: impl Arg) -> Self::Output<Vec<Value>> {
        self.command(Command::new("ZRANGEBYSCORE").value(name).value(min).value(max))
    }

    /// `ZRANK name value`
    fn zrank(self, name: impl Arg, value: impl Arg) -> Self::Output<Option<i64>> {
        self.command(Command::new("ZRANK").value(name).value(value))
    }

    /// `ZREM name values`
    fn zrem(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("ZREM").value(name).values(values))
    }

    /// `ZREMRANGEBYLEX name min max`
    fn zremrangebylex(self, name: impl Arg, min: impl Arg, max: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("ZREMRANGEBYLEX").value(name).value(min).value(max))
    }

    /// `ZREMRANGEBYRANK name min max`
    fn zremrangebyrank(self, name: impl Arg, min: i64, max: i64) -> Self::Output<i64> {
        self.command(Command::new("ZREMRANGEBYRANK").value(name).int(min).int(max))
    }

    /// `ZREMRANGEBYSCORE name min max`
    fn zremrangebyscore(self, name: impl Arg, min: impl Arg, max: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("ZREMRANGEBYSCORE").value(name).value(min).value(max))
    }

    /// `ZREVRANGE name start end`
    fn zrevrange(self, name: impl Arg, start: i64, end: i64) -> Self::Output<Vec<Value>> {
        self.command(Command::new("ZREVRANGE").value(name).int(start).int(end))
    }

    /// `ZREVRANGE name start end WITHSCORES`
    fn zrevrange_with_scores(self, name: impl Arg, start: i64, end: i64) -> Self::Output<Vec<(Value, f64)>> {
        self.command(Command::new("ZREVRANGE").value(name).int(start).int(end).arg("WITHSCORES"))
    }

    /// `ZREVRANGEBYSCORE name max min`
    fn zrevrangebyscore(self, name: impl Arg, max: impl Arg, min: impl Arg) -> Self::Output<Vec<Value>> {
        self.command(Command::new("ZREVRANGEBYSCORE").value(name).value(max).value(min))
    }

    /// `ZREVRANK name value`
    fn zrevrank(self, name: impl Arg, value: impl Arg) -> Self::Output<Option<i64>> {
        self.command(Command::new("ZREVRANK").value(name).value(value))
    }

    /// `ZSCORE name value`
    fn zscore(self, name: impl Arg, value: impl Arg) -> Self::Output<Option<f64>> {
        self.command(Command::new("ZSCORE").value(name).value(value))
    }

    /// `PFADD name values`
    fn pfadd(self, name: impl Arg, values: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("PFADD").value(name).values(values))
    }

    /// `PFCOUNT sources`
    fn pfcount(self, sources: impl IntoIterator<Item = impl Arg>) -> Self::Output<i64> {
        self.command(Command::new("PFCOUNT").values(sources))
    }

    /// `PFMERGE dest sources`
    fn pfmerge(self, dest: impl Arg, sources: impl IntoIterator<Item = impl Arg>) -> Self::Output<()> {
        self.command(Command::new("PFMERGE").value(dest).values(sources))
    }

    /// `EVAL script numkeys keys_and_args`
    fn eval(self, script: impl Arg, numkeys: i64, keys_and_args: impl IntoIterator<Item = impl Arg>) -> Self::Output<Reply> {
        self.command(Command::new("EVAL").value(script).int(numkeys).values(keys_and_args))
    }

    /// `EVALSHA sha numkeys keys_and_args`
    fn evalsha(self, sha: impl Arg, numkeys: i64, keys_and_args: impl IntoIterator<Item = impl Arg>) -> Self::Output<Reply> {
        self.command(Command::new("EVALSHA").value(sha).int(numkeys).values(keys_and_args))
    }

    /// `SCRIPT LOAD script`
    fn script_load(self, script: impl Arg) -> Self::Output<String> {
        self.command(Command::new("SCRIPT").arg("LOAD").value(script))
    }

    /// `PUBLISH channel message`
    fn publish(self, channel: impl Arg, message: impl Arg) -> Self::Output<i64> {
        self.command(Command::new("PUBLISH").value(channel).value(message))
    }

    /// `DBSIZE`
    fn dbsize(self) -> Self::Output<i64> {
        self.command(Command::new("DBSIZE"))
    }

    /// `ECHO value`
    fn echo(self, value: impl Arg) -> Self::Output<Value> {
        self.command(Command::new("ECHO").value(value))
    }

    /// `PING`
    fn ping(self) -> Self::Output<()> {
        self.command(Command::new("PING"))
    }

    /// `TIME`
    fn time(self) -> Self::Output<(i64, i64)> {
        self.command(Command::new("TIME"))
    }
}
