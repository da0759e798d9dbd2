// The same calls, in the same order, through ioredis and through redkit.

import { createRequire } from "node:module";

import { Redis } from "ioredis";
import { connect } from "redkit";

import { assert, test } from "./support.mjs";

const words = `
ping; echo é; dbsize; set s hello; set s 1 NX; set s hi XX GET; get s; get none; getBuffer s
set t 1.5 EX 99; persist t; ttl t; pttl none; setex e 99 v; psetex e 99000 v; setnx e 1; getdel t
getex e PERSIST; getset e w; append e xyz; strlen e; getrange e 1 -1; setrange e 1 __; mset a 1 b 2
msetnx a 1; mget a none b; mgetBuffer a none; incr n; incrby n 2; decr n; decrby n 3; incrbyfloat n 0.5
setbit bits 7 1; getbit bits 7; bitcount bits 0 -1; bitpos bits 1; bitop NOT flipped bits
expire a 99; pexpire a 99000; expireat a 4102444800; pexpireat a 4102444800000; exists a b none
touch a; type a; copy a c REPLACE; rename c d; renamenx d a; del a none; unlink b d
hset h f v g 1 __proto__ x; hget h f; hgetall h; hgetallBuffer h; hgetall none; hexists h f; hmget h f x
hkeys h; hvals h; hlen h; hstrlen h f; hsetnx h f 1; hdel h f x; hincrby h g -5; hincrbyfloat h g 0.25
rpush l 0 1 2 3 4 5 6 7 8 9 3; lpush l x; lpushx none 1; rpushx l 3; llen l; lindex l 0; lrange l 0 -1
linsert l BEFORE 2 y; lset l 0 z; lrem l 1 y; lpos l 3; lpos l 3 COUNT 0; ltrim l 0 11; lpop l; lpop l 2
rpop l; lmove l m RIGHT LEFT; blmove l m LEFT LEFT 1; blpop l 0; brpop none l 1; blpop none 0.01
sadd x 1 2 3; sadd y 3; scard x; smembers x; sismember x 1; smismember x 1 9; sdiff x y; sinter x y
sunion x y; sdiffstore w x y; sinterstore w x y; sunionstore w x y; srandmember y; spop y; smove x y 1
srem x 2 9; zadd z 1 a 2.5 b 3 c 4 d inf e; zadd z INCR 1 a; zincrby z -1 a; zcard z; zcount z (1 +inf
zscore z e; zmscore z a x; zrank z b; zrevrank z x; zrange z 0 -1 WITHSCORES; zrevrange z 0 1
zrangebyscore z 1 3 LIMIT 1 1; zrevrangebyscore z 3 1; zpopmax z; zpopmin z 1; zrem z b
zremrangebyscore z 3 3; zremrangebyrank z 0 0; zadd lex 0 a 0 b; zlexcount lex - [b; zrangebylex lex - +
zremrangebylex lex [a [a; pfadd p 1 2; pfmerge q p; pfcount p q; publish channel x; call STRLEN s`;

const calls = [
  ...words
    .trim()
    .split(/;\s|\n/)
    .map((line) => line.split(" ")),
  ["hset", "o", { a: 1, b: Buffer.from("é") }],
  ["hset", "o", new Map([["c", 2.5]])],
  ["hset", "o", ["d", 4]],
  ["hgetall", "o"],
  ["mset", { u: 1, v: 2 }],
  ["del", ["u", "v"], "o"],
  ["eval", "return {KEYS[1], ARGV[1], 3}", 1, "k", "a"],
  ["script", "LOAD", "return 7"],
  ["evalsha", "59b6ab2fbe0ee4b25733de0f62e6cda4899ef8e9", 0],
];

async function oneByOne(client) {
  const replies = [];
  for (const [name, ...args] of calls) replies.push(await client[name](...args));
  return replies;
}

const pipelined = (client) =>
  calls.reduce((pipeline, [name, ...args]) => pipeline[name](...args), client.pipeline()).execute();

for (const [index, run] of [oneByOne, pipelined].entries()) {
  test(`results are those of ioredis: ${run.name}`, async (t) => {
    const peer = new Redis(`${process.env.REDIS_URL}/${index + 1}`);
    t.after(() => peer.disconnect());
    const [ours, theirs] = [
      await run(await connect(`${process.env.REDIS_URL}/${index + 3}`)),
      await oneByOne(peer),
    ];
    calls.forEach((call, n) => assert.deepEqual(ours[n], theirs[n], call.join(" ")));
  });
}

test("every command is compared", () => {
  const { signatures } = createRequire(import.meta.url)("../dist/commands.js");
  assert.deepEqual(
    Object.keys(signatures).filter((name) => !calls.some(([called]) => called === name)),
    ["time"],
  );
});

test("arguments keep their bounds, whatever they contain", async () => {
  const client = await connect();
  for (const items of [[""], ["", "a", ""], ["a\0b", "\0"], ["x".repeat(5000), ""]]) {
    const replies = await client.pipeline().del("bounds").rpush("bounds", items).execute();
    assert.deepEqual([replies[1], await client.lrange("bounds", 0, -1)], [items.length, items]);
  }
});
