// Generated from core/commands.txt; `make generate` rewrites it.

import type { Argument, Fields, Numeric, Reply, Result, Signature } from "./command.js";

/** Typed commands, as in ioredis. Where they are gathered, they can be chained. */
export interface Commands<Gathers extends boolean> {
  append(key: Argument, value: Argument): Result<Gathers, this, number>;
  appendBuffer(key: Argument, value: Argument): Result<Gathers, this, number>;
  decr(name: Argument): Result<Gathers, this, number>;
  decrBuffer(name: Argument): Result<Gathers, this, number>;
  decrby(name: Argument, amount: Numeric): Result<Gathers, this, number>;
  decrbyBuffer(name: Argument, amount: Numeric): Result<Gathers, this, number>;
  get(name: Argument): Result<Gathers, this, string | null>;
  getBuffer(name: Argument): Result<Gathers, this, Buffer | null>;
  getdel(name: Argument): Result<Gathers, this, string | null>;
  getdelBuffer(name: Argument): Result<Gathers, this, Buffer | null>;
  getex(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string | null>;
  getexBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer | null>;
  getrange(key: Argument, start: Numeric, end: Numeric): Result<Gathers, this, string>;
  getrangeBuffer(key: Argument, start: Numeric, end: Numeric): Result<Gathers, this, Buffer>;
  getset(name: Argument, value: Argument): Result<Gathers, this, string | null>;
  getsetBuffer(name: Argument, value: Argument): Result<Gathers, this, Buffer | null>;
  incr(name: Argument): Result<Gathers, this, number>;
  incrBuffer(name: Argument): Result<Gathers, this, number>;
  incrby(name: Argument, amount: Numeric): Result<Gathers, this, number>;
  incrbyBuffer(name: Argument, amount: Numeric): Result<Gathers, this, number>;
  incrbyfloat(name: Argument, amount: Numeric): Result<Gathers, this, string>;
  incrbyfloatBuffer(name: Argument, amount: Numeric): Result<Gathers, this, Buffer>;
  mget(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, (string | null)[]>;
  mgetBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, (Buffer | null)[]>;
  mset(fields: Fields): Result<Gathers, this, string>;
  mset(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string>;
  msetBuffer(fields: Fields): Result<Gathers, this, Buffer>;
  msetBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer>;
  msetnx(fields: Fields): Result<Gathers, this, number>;
  msetnx(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  msetnxBuffer(fields: Fields): Result<Gathers, this, number>;
  msetnxBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  psetex(name: Argument, time_ms: Numeric, value: Argument): Result<Gathers, this, string>;
  psetexBuffer(name: Argument, time_ms: Numeric, value: Argument): Result<Gathers, this, Buffer>;
  set(name: Argument, value: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string | null>;
  setBuffer(name: Argument, value: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer | null>;
  setex(name: Argument, time: Numeric, value: Argument): Result<Gathers, this, string>;
  setexBuffer(name: Argument, time: Numeric, value: Argument): Result<Gathers, this, Buffer>;
  setnx(name: Argument, value: Argument): Result<Gathers, this, number>;
  setnxBuffer(name: Argument, value: Argument): Result<Gathers, this, number>;
  setrange(name: Argument, offset: Numeric, value: Argument): Result<Gathers, this, number>;
  setrangeBuffer(name: Argument, offset: Numeric, value: Argument): Result<Gathers, this, number>;
  strlen(name: Argument): Result<Gathers, this, number>;
  strlenBuffer(name: Argument): Result<Gathers, this, number>;
  bitcount(key: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  bitcountBuffer(key: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  bitop(operation: Argument, dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  bitopBuffer(operation: Argument, dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  bitpos(key: Argument, bit: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  bitposBuffer(key: Argument, bit: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  getbit(name: Argument, offset: Numeric): Result<Gathers, this, number>;
  getbitBuffer(name: Argument, offset: Numeric): Result<Gathers, this, number>;
  setbit(name: Argument, offset: Numeric, value: Numeric): Result<Gathers, this, number>;
  setbitBuffer(name: Argument, offset: Numeric, value: Numeric): Result<Gathers, this, number>;
  copy(source: Argument, destination: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  copyBuffer(source: Argument, destination: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  del(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  delBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  exists(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  existsBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  expire(name: Argument, time: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  expireBuffer(name: Argument, time: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  expireat(name: Argument, when: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  expireatBuffer(name: Argument, when: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  persist(name: Argument): Result<Gathers, this, number>;
  persistBuffer(name: Argument): Result<Gathers, this, number>;
  pexpire(name: Argument, time: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  pexpireBuffer(name: Argument, time: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  pexpireat(name: Argument, when: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  pexpireatBuffer(name: Argument, when: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  pttl(name: Argument): Result<Gathers, this, number>;
  pttlBuffer(name: Argument): Result<Gathers, this, number>;
  rename(src: Argument, dst: Argument): Result<Gathers, this, string>;
  renameBuffer(src: Argument, dst: Argument): Result<Gathers, this, Buffer>;
  renamenx(src: Argument, dst: Argument): Result<Gathers, this, number>;
  renamenxBuffer(src: Argument, dst: Argument): Result<Gathers, this, number>;
  touch(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  touchBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  ttl(name: Argument): Result<Gathers, this, number>;
  ttlBuffer(name: Argument): Result<Gathers, this, number>;
  type(name: Argument): Result<Gathers, this, string>;
  typeBuffer(name: Argument): Result<Gathers, this, Buffer>;
  unlink(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  unlinkBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  hdel(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  hdelBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  hexists(name: Argument, key: Argument): Result<Gathers, this, number>;
  hexistsBuffer(name: Argument, key: Argument): Result<Gathers, this, number>;
  hget(name: Argument, key: Argument): Result<Gathers, this, string | null>;
  hgetBuffer(name: Argument, key: Argument): Result<Gathers, this, Buffer | null>;
  hgetall(name: Argument): Result<Gathers, this, Record<string, string>>;
  hgetallBuffer(name: Argument): Result<Gathers, this, Record<string, Buffer>>;
  hincrby(name: Argument, key: Argument, amount: Numeric): Result<Gathers, this, number>;
  hincrbyBuffer(name: Argument, key: Argument, amount: Numeric): Result<Gathers, this, number>;
  hincrbyfloat(name: Argument, key: Argument, amount: Numeric): Result<Gathers, this, string>;
  hincrbyfloatBuffer(name: Argument, key: Argument, amount: Numeric): Result<Gathers, this, Buffer>;
  hkeys(name: Argument): Result<Gathers, this, string[]>;
  hkeysBuffer(name: Argument): Result<Gathers, this, Buffer[]>;
  hlen(name: Argument): Result<Gathers, this, number>;
  hlenBuffer(name: Argument): Result<Gathers, this, number>;
  hmget(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, (string | null)[]>;
  hmgetBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, (Buffer | null)[]>;
  hset(name: Argument, fields: Fields): Result<Gathers, this, number>;
  hset(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  hsetBuffer(name: Argument, fields: Fields): Result<Gathers, this, number>;
  hsetBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  hsetnx(name: Argument, key: Argument, value: Argument): Result<Gathers, this, number>;
  hsetnxBuffer(name: Argument, key: Argument, value: Argument): Result<Gathers, this, number>;
  hstrlen(name: Argument, key: Argument): Result<Gathers, this, number>;
  hstrlenBuffer(name: Argument, key: Argument): Result<Gathers, this, number>;
  hvals(name: Argument): Result<Gathers, this, string[]>;
  hvalsBuffer(name: Argument): Result<Gathers, this, Buffer[]>;
  blmove(first_list: Argument, second_list: Argument, src: Argument, dest: Argument, timeout: Argument): Result<Gathers, this, string | null>;
  blmoveBuffer(first_list: Argument, second_list: Argument, src: Argument, dest: Argument, timeout: Argument): Result<Gathers, this, Buffer | null>;
  blpop(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, [string, string] | null>;
  blpopBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, [Buffer, Buffer] | null>;
  brpop(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, [string, string] | null>;
  brpopBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, [Buffer, Buffer] | null>;
  lindex(name: Argument, index: Numeric): Result<Gathers, this, string | null>;
  lindexBuffer(name: Argument, index: Numeric): Result<Gathers, this, Buffer | null>;
  linsert(name: Argument, where: Argument, refvalue: Argument, value: Argument): Result<Gathers, this, number>;
  linsertBuffer(name: Argument, where: Argument, refvalue: Argument, value: Argument): Result<Gathers, this, number>;
  llen(name: Argument): Result<Gathers, this, number>;
  llenBuffer(name: Argument): Result<Gathers, this, number>;
  lmove(first_list: Argument, second_list: Argument, src: Argument, dest: Argument): Result<Gathers, this, string | null>;
  lmoveBuffer(first_list: Argument, second_list: Argument, src: Argument, dest: Argument): Result<Gathers, this, Buffer | null>;
  lpop(name: Argument): Result<Gathers, this, string | null>;
  lpop(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[] | null>;
  lpopBuffer(name: Argument): Result<Gathers, this, Buffer | null>;
  lpopBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[] | null>;
  lpos(name: Argument, value: Argument): Result<Gathers, this, number | null>;
  lpos(name: Argument, value: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Reply<string>>;
  lposBuffer(name: Argument, value: Argument): Result<Gathers, this, number | null>;
  lposBuffer(name: Argument, value: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Reply<Buffer>>;
  lpush(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  lpushBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  lpushx(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  lpushxBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  lrange(name: Argument, start: Numeric, end: Numeric): Result<Gathers, this, string[]>;
  lrangeBuffer(name: Argument, start: Numeric, end: Numeric): Result<Gathers, this, Buffer[]>;
  lrem(name: Argument, count: Numeric, value: Argument): Result<Gathers, this, number>;
  lremBuffer(name: Argument, count: Numeric, value: Argument): Result<Gathers, this, number>;
  lset(name: Argument, index: Numeric, value: Argument): Result<Gathers, this, string>;
  lsetBuffer(name: Argument, index: Numeric, value: Argument): Result<Gathers, this, Buffer>;
  ltrim(name: Argument, start: Numeric, end: Numeric): Result<Gathers, this, string>;
  ltrimBuffer(name: Argument, start: Numeric, end: Numeric): Result<Gathers, this, Buffer>;
  rpop(name: Argument): Result<Gathers, this, string | null>;
  rpop(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[] | null>;
  rpopBuffer(name: Argument): Result<Gathers, this, Buffer | null>;
  rpopBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[] | null>;
  rpush(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  rpushBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  rpushx(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  rpushxBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  sadd(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  saddBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  scard(name: Argument): Result<Gathers, this, number>;
  scardBuffer(name: Argument): Result<Gathers, this, number>;
  sdiff(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  sdiffBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  sdiffstore(dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  sdiffstoreBuffer(dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  sinter(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  sinterBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  sinterstore(dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  sinterstoreBuffer(dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  sismember(name: Argument, value: Argument): Result<Gathers, this, number>;
  sismemberBuffer(name: Argument, value: Argument): Result<Gathers, this, number>;
  smembers(name: Argument): Result<Gathers, this, string[]>;
  smembersBuffer(name: Argument): Result<Gathers, this, Buffer[]>;
  smismember(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number[]>;
  smismemberBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number[]>;
  smove(src: Argument, dst: Argument, value: Argument): Result<Gathers, this, number>;
  smoveBuffer(src: Argument, dst: Argument, value: Argument): Result<Gathers, this, number>;
  spop(name: Argument): Result<Gathers, this, string | null>;
  spop(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[] | null>;
  spopBuffer(name: Argument): Result<Gathers, this, Buffer | null>;
  spopBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[] | null>;
  srandmember(name: Argument): Result<Gathers, this, string | null>;
  srandmember(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[] | null>;
  srandmemberBuffer(name: Argument): Result<Gathers, this, Buffer | null>;
  srandmemberBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[] | null>;
  srem(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  sremBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  sunion(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  sunionBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  sunionstore(dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  sunionstoreBuffer(dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  zadd(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  zaddBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  zcard(name: Argument): Result<Gathers, this, number>;
  zcardBuffer(name: Argument): Result<Gathers, this, number>;
  zcount(name: Argument, min: Argument, max: Argument): Result<Gathers, this, number>;
  zcountBuffer(name: Argument, min: Argument, max: Argument): Result<Gathers, this, number>;
  zincrby(name: Argument, amount: Numeric, value: Argument): Result<Gathers, this, string>;
  zincrbyBuffer(name: Argument, amount: Numeric, value: Argument): Result<Gathers, this, Buffer>;
  zlexcount(name: Argument, min: Argument, max: Argument): Result<Gathers, this, number>;
  zlexcountBuffer(name: Argument, min: Argument, max: Argument): Result<Gathers, this, number>;
  zmscore(key: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, (string | null)[]>;
  zmscoreBuffer(key: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, (Buffer | null)[]>;
  zpopmax(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  zpopmaxBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  zpopmin(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  zpopminBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  zrange(name: Argument, start: Argument, end: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  zrangeBuffer(name: Argument, start: Argument, end: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  zrangebylex(name: Argument, min: Argument, max: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  zrangebylexBuffer(name: Argument, min: Argument, max: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  zrangebyscore(name: Argument, min: Argument, max: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  zrangebyscoreBuffer(name: Argument, min: Argument, max: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  zrank(name: Argument, value: Argument): Result<Gathers, this, number | null>;
  zrankBuffer(name: Argument, value: Argument): Result<Gathers, this, number | null>;
  zrem(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  zremBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  zremrangebylex(name: Argument, min: Argument, max: Argument): Result<Gathers, this, number>;
  zremrangebylexBuffer(name: Argument, min: Argument, max: Argument): Result<Gathers, this, number>;
  zremrangebyrank(name: Argument, min: Numeric, max: Numeric): Result<Gathers, this, number>;
  zremrangebyrankBuffer(name: Argument, min: Numeric, max: Numeric): Result<Gathers, this, number>;
  zremrangebyscore(name: Argument, min: Argument, max: Argument): Result<Gathers, this, number>;
  zremrangebyscoreBuffer(name: Argument, min: Argument, max: Argument): Result<Gathers, this, number>;
  zrevrange(name: Argument, start: Numeric, end: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  zrevrangeBuffer(name: Argument, start: Numeric, end: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  zrevrangebyscore(name: Argument, max: Argument, min: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string[]>;
  zrevrangebyscoreBuffer(name: Argument, max: Argument, min: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer[]>;
  zrevrank(name: Argument, value: Argument): Result<Gathers, this, number | null>;
  zrevrankBuffer(name: Argument, value: Argument): Result<Gathers, this, number | null>;
  zscore(name: Argument, value: Argument): Result<Gathers, this, string | null>;
  zscoreBuffer(name: Argument, value: Argument): Result<Gathers, this, Buffer | null>;
  pfadd(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  pfaddBuffer(name: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  pfcount(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  pfcountBuffer(...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, number>;
  pfmerge(dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, string>;
  pfmergeBuffer(dest: Argument, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Buffer>;
  eval(script: Argument, numkeys: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Reply<string>>;
  evalBuffer(script: Argument, numkeys: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Reply<Buffer>>;
  evalsha(sha: Argument, numkeys: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Reply<string>>;
  evalshaBuffer(sha: Argument, numkeys: Numeric, ...rest: (Argument | readonly Argument[])[]): Result<Gathers, this, Reply<Buffer>>;
  script(subcommand: "LOAD" | "load", script: Argument): Result<Gathers, this, string>;
  scriptBuffer(subcommand: "LOAD" | "load", script: Argument): Result<Gathers, this, Buffer>;
  publish(channel: Argument, message: Argument): Result<Gathers, this, number>;
  publishBuffer(channel: Argument, message: Argument): Result<Gathers, this, number>;
  dbsize(): Result<Gathers, this, number>;
  dbsizeBuffer(): Result<Gathers, this, number>;
  echo(value: Argument): Result<Gathers, this, string>;
  echoBuffer(value: Argument): Result<Gathers, this, Buffer>;
  ping(): Result<Gathers, this, string>;
  pingBuffer(): Result<Gathers, this, Buffer>;
  time(): Result<Gathers, this, string[]>;
  timeBuffer(): Result<Gathers, this, Buffer[]>;
}

/** @internal */
export const signatures: Record<string, Signature> = {
  append: {},
  decr: {},
  decrby: {"numbers": [[2, "amount", "integer"]]},
  get: {},
  getdel: {},
  getex: {},
  getrange: {"numbers": [[2, "start", "integer"], [3, "end", "integer"]]},
  getset: {},
  incr: {},
  incrby: {"numbers": [[2, "amount", "integer"]]},
  incrbyfloat: {"numbers": [[2, "amount", "number"]]},
  mget: {},
  mset: {"fieldsAt": 0},
  msetnx: {"fieldsAt": 0},
  psetex: {"numbers": [[2, "time_ms", "integer"]]},
  set: {},
  setex: {"numbers": [[2, "time", "integer"]]},
  setnx: {},
  setrange: {"numbers": [[2, "offset", "integer"]]},
  strlen: {},
  bitcount: {},
  bitop: {},
  bitpos: {"numbers": [[2, "bit", "integer"]]},
  getbit: {"numbers": [[2, "offset", "integer"]]},
  setbit: {"numbers": [[2, "offset", "integer"], [3, "value", "integer"]]},
  copy: {},
  del: {},
  exists: {},
  expire: {"numbers": [[2, "time", "integer"]]},
  expireat: {"numbers": [[2, "when", "integer"]]},
  persist: {},
  pexpire: {"numbers": [[2, "time", "integer"]]},
  pexpireat: {"numbers": [[2, "when", "integer"]]},
  pttl: {},
  rename: {},
  renamenx: {},
  touch: {},
  ttl: {},
  type: {},
  unlink: {},
  hdel: {},
  hexists: {},
  hget: {},
  hgetall: {"toObject": true},
  hincrby: {"numbers": [[3, "amount", "integer"]]},
  hincrbyfloat: {"numbers": [[3, "amount", "number"]]},
  hkeys: {},
  hlen: {},
  hmget: {},
  hset: {"fieldsAt": 1},
  hsetnx: {},
  hstrlen: {},
  hvals: {},
  blmove: {},
  blpop: {},
  brpop: {},
  lindex: {"numbers": [[2, "index", "integer"]]},
  linsert: {},
  llen: {},
  lmove: {},
  lpop: {},
  lpos: {},
  lpush: {},
  lpushx: {},
  lrange: {"numbers": [[2, "start", "integer"], [3, "end", "integer"]]},
  lrem: {"numbers": [[2, "count", "integer"]]},
  lset: {"numbers": [[2, "index", "integer"]]},
  ltrim: {"numbers": [[2, "start", "integer"], [3, "end", "integer"]]},
  rpop: {},
  rpush: {},
  rpushx: {},
  sadd: {},
  scard: {},
  sdiff: {},
  sdiffstore: {},
  sinter: {},
  sinterstore: {},
  sismember: {},
  smembers: {},
  smismember: {},
  smove: {},
  spop: {},
  srandmember: {},
  srem: {},
  sunion: {},
  sunionstore: {},
  zadd: {},
  zcard: {},
  zcount: {},
  zincrby: {"numbers": [[2, "amount", "number"]]},
  zlexcount: {},
  zmscore: {},
  zpopmax: {},
  zpopmin: {},
  zrange: {},
  zrangebylex: {},
  zrangebyscore: {},
  zrank: {},
  zrem: {},
  zremrangebylex: {},
  zremrangebyrank: {"numbers": [[2, "min", "integer"], [3, "max", "integer"]]},
  zremrangebyscore: {},
  zrevrange: {"numbers": [[2, "start", "integer"], [3, "end", "integer"]]},
  zrevrangebyscore: {},
  zrevrank: {},
  zscore: {},
  pfadd: {},
  pfcount: {},
  pfmerge: {},
  eval: {"numbers": [[2, "numkeys", "integer"]]},
  evalsha: {"numbers": [[2, "numkeys", "integer"]]},
  script: {},
  publish: {},
  dbsize: {},
  echo: {},
  ping: {},
  time: {},
};
