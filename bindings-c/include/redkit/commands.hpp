// Generated from core/commands.txt; `make generate` rewrites it.

#pragma once

#include "arguments.hpp"
#include "reply.hpp"

namespace redkit {

// Typed commands. A Client or a transaction's Reads returns the type that is named. A Pipeline or a
// transaction's Writes gathers the command, and returns itself.
template <class Target>
class Commands {
  template <class Result, class... Parts>
  decltype(auto) run(const Parts&... parts) const {
    return static_cast<const Target&>(*this).template command<Result>(detail::Line{parts...});
  }

 public:
  // Any command.
  decltype(auto) call(const Args& command) const { return run<Reply>(command); }

  decltype(auto) append(const Arg& key, const Arg& value) const { return run<std::int64_t>(Arg{"APPEND"}, key, value); }
  decltype(auto) decr(const Arg& name) const { return run<std::int64_t>(Arg{"DECR"}, name); }
  decltype(auto) decrby(const Arg& name, std::int64_t amount = 1) const { return run<std::int64_t>(Arg{"DECRBY"}, name, Arg{amount}); }
  decltype(auto) get(const Arg& name) const { return run<std::optional<std::string>>(Arg{"GET"}, name); }
  decltype(auto) getdel(const Arg& name) const { return run<std::optional<std::string>>(Arg{"GETDEL"}, name); }
  decltype(auto) getex(const Arg& name) const { return run<std::optional<std::string>>(Arg{"GETEX"}, name); }
  decltype(auto) getrange(const Arg& key, std::int64_t start, std::int64_t end) const { return run<std::string>(Arg{"GETRANGE"}, key, Arg{start}, Arg{end}); }
  decltype(auto) getset(const Arg& name, const Arg& value) const { return run<std::optional<std::string>>(Arg{"GETSET"}, name, value); }
  decltype(auto) incr(const Arg& name) const { return run<std::int64_t>(Arg{"INCR"}, name); }
  decltype(auto) incrby(const Arg& name, std::int64_t amount = 1) const { return run<std::int64_t>(Arg{"INCRBY"}, name, Arg{amount}); }
  decltype(auto) incrbyfloat(const Arg& name, double amount = 1.0) const { return run<double>(Arg{"INCRBYFLOAT"}, name, Arg{amount}); }
  decltype(auto) mget(const Args& keys) const { return run<std::vector<std::optional<std::string>>>(Arg{"MGET"}, keys); }
  decltype(auto) mset(const Pairs& mapping) const { return run<void>(Arg{"MSET"}, mapping); }
  decltype(auto) msetnx(const Pairs& mapping) const { return run<bool>(Arg{"MSETNX"}, mapping); }
  decltype(auto) psetex(const Arg& name, std::chrono::milliseconds time_ms, const Arg& value) const { return run<void>(Arg{"PSETEX"}, name, Arg{time_ms.count()}, value); }
  decltype(auto) set(const Arg& name, const Arg& value) const { return run<void>(Arg{"SET"}, name, value); }
  decltype(auto) set_nx_px(const Arg& name, const Arg& value, std::chrono::milliseconds time) const { return run<bool>(Arg{"SET"}, name, value, Arg{"NX"}, Arg{"PX"}, Arg{time.count()}); }
  decltype(auto) setex(const Arg& name, std::chrono::seconds time, const Arg& value) const { return run<void>(Arg{"SETEX"}, name, Arg{time.count()}, value); }
  decltype(auto) setnx(const Arg& name, const Arg& value) const { return run<bool>(Arg{"SETNX"}, name, value); }
  decltype(auto) setrange(const Arg& name, std::int64_t offset, const Arg& value) const { return run<std::int64_t>(Arg{"SETRANGE"}, name, Arg{offset}, value); }
  decltype(auto) strlen(const Arg& name) const { return run<std::int64_t>(Arg{"STRLEN"}, name); }
  decltype(auto) bitcount(const Arg& key) const { return run<std::int64_t>(Arg{"BITCOUNT"}, key); }
  decltype(auto) bitop(const Arg& operation, const Arg& dest, const Args& keys) const { return run<std::int64_t>(Arg{"BITOP"}, operation, dest, keys); }
  decltype(auto) bitpos(const Arg& key, std::int64_t bit) const { return run<std::int64_t>(Arg{"BITPOS"}, key, Arg{bit}); }
  decltype(auto) getbit(const Arg& name, std::int64_t offset) const { return run<std::int64_t>(Arg{"GETBIT"}, name, Arg{offset}); }
  decltype(auto) setbit(const Arg& name, std::int64_t offset, bool value) const { return run<std::int64_t>(Arg{"SETBIT"}, name, Arg{offset}, Arg{value ? 1 : 0}); }
  decltype(auto) copy(const Arg& source, const Arg& destination) const { return run<bool>(Arg{"COPY"}, source, destination); }
  decltype(auto) del(const Args& names) const { return run<std::int64_t>(Arg{"DEL"}, names); }
  decltype(auto) exists(const Args& names) const { return run<std::int64_t>(Arg{"EXISTS"}, names); }
  decltype(auto) expire(const Arg& name, std::chrono::seconds time) const { return run<bool>(Arg{"EXPIRE"}, name, Arg{time.count()}); }
  decltype(auto) expireat(const Arg& name, std::int64_t when) const { return run<bool>(Arg{"EXPIREAT"}, name, Arg{when}); }
  decltype(auto) persist(const Arg& name) const { return run<bool>(Arg{"PERSIST"}, name); }
  decltype(auto) pexpire(const Arg& name, std::chrono::milliseconds time) const { return run<bool>(Arg{"PEXPIRE"}, name, Arg{time.count()}); }
  decltype(auto) pexpireat(const Arg& name, std::int64_t when) const { return run<bool>(Arg{"PEXPIREAT"}, name, Arg{when}); }
  decltype(auto) pttl(const Arg& name) const { return run<std::int64_t>(Arg{"PTTL"}, name); }
  decltype(auto) rename(const Arg& src, const Arg& dst) const { return run<void>(Arg{"RENAME"}, src, dst); }
  decltype(auto) renamenx(const Arg& src, const Arg& dst) const { return run<bool>(Arg{"RENAMENX"}, src, dst); }
  decltype(auto) touch(const Args& args) const { return run<std::int64_t>(Arg{"TOUCH"}, args); }
  decltype(auto) ttl(const Arg& name) const { return run<std::int64_t>(Arg{"TTL"}, name); }
  decltype(auto) type(const Arg& name) const { return run<std::string>(Arg{"TYPE"}, name); }
  decltype(auto) unlink(const Args& names) const { return run<std::int64_t>(Arg{"UNLINK"}, names); }
  decltype(auto) hdel(const Arg& name, const Args& keys) const { return run<std::int64_t>(Arg{"HDEL"}, name, keys); }
  decltype(auto) hexists(const Arg& name, const Arg& key) const { return run<bool>(Arg{"HEXISTS"}, name, key); }
  decltype(auto) hget(const Arg& name, const Arg& key) const { return run<std::optional<std::string>>(Arg{"HGET"}, name, key); }
  decltype(auto) hgetall(const Arg& name) const { return run<std::map<std::string, std::string>>(Arg{"HGETALL"}, name); }
  decltype(auto) hincrby(const Arg& name, const Arg& key, std::int64_t amount = 1) const { return run<std::int64_t>(Arg{"HINCRBY"}, name, key, Arg{amount}); }
  decltype(auto) hincrbyfloat(const Arg& name, const Arg& key, double amount = 1.0) const { return run<double>(Arg{"HINCRBYFLOAT"}, name, key, Arg{amount}); }
  decltype(auto) hkeys(const Arg& name) const { return run<std::vector<std::string>>(Arg{"HKEYS"}, name); }
  decltype(auto) hlen(const Arg& name) const { return run<std::int64_t>(Arg{"HLEN"}, name); }
  decltype(auto) hmget(const Arg& name, const Args& keys) const { return run<std::vector<std::optional<std::string>>>(Arg{"HMGET"}, name, keys); }
  decltype(auto) hset(const Arg& name, const Arg& key, const Arg& value) const { return run<std::int64_t>(Arg{"HSET"}, name, key, value); }
  decltype(auto) hset_many(const Arg& name, const Pairs& fields) const { return run<std::int64_t>(Arg{"HSET"}, name, fields); }
  decltype(auto) hsetnx(const Arg& name, const Arg& key, const Arg& value) const { return run<std::int64_t>(Arg{"HSETNX"}, name, key, value); }
  decltype(auto) hstrlen(const Arg& name, const Arg& key) const { return run<std::int64_t>(Arg{"HSTRLEN"}, name, key); }
  decltype(auto) hvals(const Arg& name) const { return run<std::vector<std::string>>(Arg{"HVALS"}, name); }
  decltype(auto) blmove(const Arg& first_list, const Arg& second_list, const Arg& src, const Arg& dest, Duration timeout) const { return run<std::optional<std::string>>(Arg{"BLMOVE"}, first_list, second_list, src, dest, Arg{timeout.count() / 1000}); }
  decltype(auto) blpop(const Args& keys, Duration timeout) const { return run<std::optional<std::pair<std::string, std::string>>>(Arg{"BLPOP"}, keys, Arg{timeout.count() / 1000}); }
  decltype(auto) brpop(const Args& keys, Duration timeout) const { return run<std::optional<std::pair<std::string, std::string>>>(Arg{"BRPOP"}, keys, Arg{timeout.count() / 1000}); }
  decltype(auto) lindex(const Arg& name, std::int64_t index) const { return run<std::optional<std::string>>(Arg{"LINDEX"}, name, Arg{index}); }
  decltype(auto) linsert(const Arg& name, const Arg& where, const Arg& refvalue, const Arg& value) const { return run<std::int64_t>(Arg{"LINSERT"}, name, where, refvalue, value); }
  decltype(auto) llen(const Arg& name) const { return run<std::int64_t>(Arg{"LLEN"}, name); }
  decltype(auto) lmove(const Arg& first_list, const Arg& second_list, const Arg& src, const Arg& dest = "RIGHT") const { return run<std::optional<std::string>>(Arg{"LMOVE"}, first_list, second_list, src, dest); }
  decltype(auto) lpop(const Arg& name) const { return run<std::optional<std::string>>(Arg{"LPOP"}, name); }
  decltype(auto) lpos(const Arg& name, const Arg& value) const { return run<std::optional<std::int64_t>>(Arg{"LPOS"}, name, value); }
  decltype(auto) lpush(const Arg& name, const Args& values) const { return run<std::int64_t>(Arg{"LPUSH"}, name, values); }
  decltype(auto) lpushx(const Arg& name, const Args& values) const { return run<std::int64_t>(Arg{"LPUSHX"}, name, values); }
  decltype(auto) lrange(const Arg& name, std::int64_t start, std::int64_t end) const { return run<std::vector<std::string>>(Arg{"LRANGE"}, name, Arg{start}, Arg{end}); }
  decltype(auto) lrem(const Arg& name, std::int64_t count, const Arg& value) const { return run<std::int64_t>(Arg{"LREM"}, name, Arg{count}, value); }
  decltype(auto) lset(const Arg& name, std::int64_t index, const Arg& value) const { return run<void>(Arg{"LSET"}, name, Arg{index}, value); }
  decltype(auto) ltrim(const Arg& name, std::int64_t start, std::int64_t end) const { return run<void>(Arg{"LTRIM"}, name, Arg{start}, Arg{end}); }
  decltype(auto) rpop(const Arg& name) const { return run<std::optional<std::string>>(Arg{"RPOP"}, name); }
  decltype(auto) rpush(const Arg& name, const Args& values) const { return run<std::int64_t>(Arg{"RPUSH"}, name, values); }
  decltype(auto) rpushx(const Arg& name, const Args& values) const { return run<std::int64_t>(Arg{"RPUSHX"}, name, values); }
  decltype(auto) sadd(const Arg& name, const Args& values) const { return run<std::int64_t>(Arg{"SADD"}, name, values); }
  decltype(auto) scard(const Arg& name) const { return run<std::int64_t>(Arg{"SCARD"}, name); }
  decltype(auto) sdiff(const Args& keys) const { return run<std::set<std::string>>(Arg{"SDIFF"}, keys); }
  decltype(auto) sdiffstore(const Arg& dest, const Args& keys) const { return run<std::int64_t>(Arg{"SDIFFSTORE"}, dest, keys); }
  decltype(auto) sinter(const Args& keys) const { return run<std::set<std::string>>(Arg{"SINTER"}, keys); }
  decltype(auto) sinterstore(const Arg& dest, const Args& keys) const { return run<std::int64_t>(Arg{"SINTERSTORE"}, dest, keys); }
  decltype(auto) sismember(const Arg& name, const Arg& value) const { return run<bool>(Arg{"SISMEMBER"}, name, value); }
  decltype(auto) smembers(const Arg& name) const { return run<std::set<std::string>>(Arg{"SMEMBERS"}, name); }
  decltype(auto) smismember(const Arg& name, const Args& values) const { return run<std::vector<std::int64_t>>(Arg{"SMISMEMBER"}, name, values); }
  decltype(auto) smove(const Arg& src, const Arg& dst, const Arg& value) const { return run<bool>(Arg{"SMOVE"}, src, dst, value); }
  decltype(auto) spop(const Arg& name) const { return run<std::optional<std::string>>(Arg{"SPOP"}, name); }
  decltype(auto) srandmember(const Arg& name) const { return run<std::optional<std::string>>(Arg{"SRANDMEMBER"}, name); }
  decltype(auto) srem(const Arg& name, const Args& values) const { return run<std::int64_t>(Arg{"SREM"}, name, values); }
  decltype(auto) sunion(const Args& keys) const { return run<std::set<std::string>>(Arg{"SUNION"}, keys); }
  decltype(auto) sunionstore(const Arg& dest, const Args& keys) const { return run<std::int64_t>(Arg{"SUNIONSTORE"}, dest, keys); }
  decltype(auto) zadd(const Arg& name, const Scores& mapping) const { return run<std::int64_t>(Arg{"ZADD"}, name, detail::ScoresFirst{mapping}); }
  decltype(auto) zcard(const Arg& name) const { return run<std::int64_t>(Arg{"ZCARD"}, name); }
  decltype(auto) zcount(const Arg& name, const Arg& min, const Arg& max) const { return run<std::int64_t>(Arg{"ZCOUNT"}, name, min, max); }
  decltype(auto) zincrby(const Arg& name, double amount, const Arg& value) const { return run<double>(Arg{"ZINCRBY"}, name, Arg{amount}, value); }
  decltype(auto) zlexcount(const Arg& name, const Arg& min, const Arg& max) const { return run<std::int64_t>(Arg{"ZLEXCOUNT"}, name, min, max); }
  decltype(auto) zmscore(const Arg& key, const Args& members) const { return run<std::vector<std::optional<double>>>(Arg{"ZMSCORE"}, key, members); }
  decltype(auto) zpopmax(const Arg& name) const { return run<std::vector<std::pair<std::string, double>>>(Arg{"ZPOPMAX"}, name); }
  decltype(auto) zpopmin(const Arg& name) const { return run<std::vector<std::pair<std::string, double>>>(Arg{"ZPOPMIN"}, name); }
  decltype(auto) zrange(const Arg& name, const Arg& start, const Arg& end) const { return run<std::vector<std::string>>(Arg{"ZRANGE"}, name, start, end); }
  decltype(auto) zrange_with_scores(const Arg& name, std::int64_t start, std::int64_t end) const { return run<std::vector<std::pair<std::string, double>>>(Arg{"ZRANGE"}, name, Arg{start}, Arg{end}, Arg{"WITHSCORES"}); }
  decltype(auto) zrangebylex(const Arg& name, const Arg& min, const Arg& max) const { return run<std::vector<std::string>>(Arg{"ZRANGEBYLEX"}, name, min, max); }
  decltype(auto) zrangebyscore(const Arg& name, const Arg& min, const Arg& max) const { return run<std::vector<std::string>>(Arg{"ZRANGEBYSCORE"}, name, min, max); }
  decltype(auto) zrank(const Arg& name, const Arg& value) const { return run<std::optional<std::int64_t>>(Arg{"ZRANK"}, name, value); }
  decltype(auto) zrem(const Arg& name, const Args& values) const { return run<std::int64_t>(Arg{"ZREM"}, name, values); }
  decltype(auto) zremrangebylex(const Arg& name, const Arg& min, const Arg& max) const { return run<std::int64_t>(Arg{"ZREMRANGEBYLEX"}, name, min, max); }
  decltype(auto) zremrangebyrank(const Arg& name, std::int64_t min, std::int64_t max) const { return run<std::int64_t>(Arg{"ZREMRANGEBYRANK"}, name, Arg{min}, Arg{max}); }
  decltype(auto) zremrangebyscore(const Arg& name, const Arg& min, const Arg& max) const { return run<std::int64_t>(Arg{"ZREMRANGEBYSCORE"}, name, min, max); }
  decltype(auto) zrevrange(const Arg& name, std::int64_t start, std::int64_t end) const { return run<std::vector<std::string>>(Arg{"ZREVRANGE"}, name, Arg{start}, Arg{end}); }
  decltype(auto) zrevrange_with_scores(const Arg& name, std::int64_t start, std::int64_t end) const { return run<std::vector<std::pair<std::string, double>>>(Arg{"ZREVRANGE"}, name, Arg{start}, Arg{end}, Arg{"WITHSCORES"}); }
  decltype(auto) zrevrangebyscore(const Arg& name, const Arg& max, const Arg& min) const { return run<std::vector<std::string>>(Arg{"ZREVRANGEBYSCORE"}, name, max, min); }
  decltype(auto) zrevrank(const Arg& name, const Arg& value) const { return run<std::optional<std::int64_t>>(Arg{"ZREVRANK"}, name, value); }
  decltype(auto) zscore(const Arg& name, const Arg& value) const { return run<std::optional<double>>(Arg{"ZSCORE"}, name, value); }
  decltype(auto) pfadd(const Arg& name, const Args& values) const { return run<std::int64_t>(Arg{"PFADD"}, name, values); }
  decltype(auto) pfcount(const Args& sources) const { return run<std::int64_t>(Arg{"PFCOUNT"}, sources); }
  decltype(auto) pfmerge(const Arg& dest, const Args& sources) const { return run<void>(Arg{"PFMERGE"}, dest, sources); }
  decltype(auto) eval(const Arg& script, std::int64_t numkeys, const Args& keys_and_args) const { return run<Reply>(Arg{"EVAL"}, script, Arg{numkeys}, keys_and_args); }
  decltype(auto) evalsha(const Arg& sha, std::int64_t numkeys, const Args& keys_and_args) const { return run<Reply>(Arg{"EVALSHA"}, sha, Arg{numkeys}, keys_and_args); }
  decltype(auto) script_load(const Arg& script) const { return run<std::string>(Arg{"SCRIPT"}, Arg{"LOAD"}, script); }
  decltype(auto) publish(const Arg& channel, const Arg& message) const { return run<std::int64_t>(Arg{"PUBLISH"}, channel, message); }
  decltype(auto) dbsize() const { return run<std::int64_t>(Arg{"DBSIZE"}); }
  decltype(auto) echo(const Arg& value) const { return run<std::string>(Arg{"ECHO"}, value); }
  decltype(auto) ping() const { return run<void>(Arg{"PING"}); }
  decltype(auto) time() const { return run<std::pair<std::int64_t, std::int64_t>>(Arg{"TIME"}); }
};

}  // namespace redkit
