import { Conflict, ServerError } from "redkit";

import { assert, open, test, untilCounts } from "./support.mjs";

async function all(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items.sort();
}

test("concurrent commands run in the order they were called", async (t) => {
  const { client, namespace: key } = await open(t);
  const counts = await Promise.all(Array.from({ length: 5000 }, () => client.incr(key)));
  assert.ok(counts.every((count, n) => count === n + 1));
});

test("an error in a pipeline comes with the other replies", async (t) => {
  const { client, namespace: key } = await open(t);
  const fill = () => client.pipeline({ atomic: true }).set(key, 1).hgetall(key).getBuffer(key);
  const failure = await fill()
    .execute()
    .catch((error) => error);
  for (const [first, error, last] of [
    failure.replies,
    await fill().execute({ raiseOnError: false }),
  ]) {
    assert.deepEqual(
      [first, error instanceof ServerError, error.serverCode, last],
      ["OK", true, "WRONGTYPE", Buffer.from("1")],
    );
  }
  const discarded = fill();
  discarded.reset();
  assert.deepEqual([discarded.length, await discarded.execute()], [0, []]);
});

test("a bulk load, scans and batch deletes", async (t) => {
  const { client, namespace } = await open(t);
  const reports = [];
  async function* keys(count) {
    for (let n = 0; n < count; n++) yield `${namespace}${n}`;
  }
  const add = (pipeline, key) => pipeline.hset(key, { f: "v" });
  assert.equal(await client.bulkLoad(keys(12_000), add, (loaded) => reports.push(loaded)), 12_000);
  assert.deepEqual(reports, [10_000, 12_000]);
  assert.deepEqual(
    await all(client.scanIterator({ match: `${namespace}?`, type: "hash" })),
    await all(keys(10)),
  );
  assert.deepEqual(await all(client.hscanIterator(`${namespace}0`)), [["f", "v"]]);
  assert.equal(await client.deleteMany(await all(keys(2000))), 2000);
  assert.equal(await client.deleteMatching(`${namespace}*`), 10_000);
});

test("transactions under contention, under a guard and with an ack", async (t) => {
  const { client, namespace: key } = await open(t);
  const queue = client.queue("q");
  const add = async (read, write) => {
    const next = Number(await read.get(key)) + 1;
    write.set(key, next).send(queue, { next });
    return next;
  };
  const results = await Promise.all(Array.from({ length: 20 }, () => client.transaction(add)));
  assert.equal(new Set(results).size, 20);
  assert.equal(await client.lock("x").run((guard) => guard.transaction(add)), 21);
  const message = await queue.receive();
  assert.deepEqual(
    [message.data, await message.transaction(add), message.held],
    [{ next: 1 }, 22, false],
  );
  await untilCounts(queue, { ready: 21 });

  const spoil = (read) => read.get(key).then(() => client.incr(key));
  await assert.rejects(client.transaction(spoil, { maxAttempts: 2 }), Conflict);
  await assert.rejects(
    client.transaction((_, write) => write.del(key) && null.boom),
    TypeError,
  );
  assert.equal(await client.get(key), "24");
});

test("a subscription yields messages and gaps until it is closed", async (t) => {
  const { client, namespace: channel } = await open(t);
  const subscription = await client.subscribe([], { patterns: `${channel}*`, buffer: 5 });
  assert.equal(await subscription.receive({ wait: 10 }), null);
  await client.publish(channel, "é");
  const events = [];
  for await (const event of subscription) {
    events.push(event);
    if (event.type === "gap") subscription.close();
    else await client.call("CLIENT", "KILL", "TYPE", "pubsub");
  }
  assert.deepEqual(events, [
    { type: "message", channel, data: "é", buffer: Buffer.from("é"), pattern: `${channel}*` },
    { type: "gap" },
  ]);
});
