import { once } from "node:events";
import { setImmediate as turn } from "node:timers/promises";

import { DeadLetter, Outgoing, Retry, Rollback } from "redkit";

import { assert, open, program, sleep, test, until, untilCounts } from "./support.mjs";

const range = (length) => Array.from({ length }, (_, n) => n);

test("bodies arrive as they were sent", async (t) => {
  const queue = (await open(t)).client.queue("q");
  const bodies = [
    Buffer.from([255]),
    Buffer.alloc(0),
    "é",
    "",
    { n: [0.1, 1e21, null] },
    ["x"],
    null,
    "x".repeat(1 << 20),
  ];
  for (const [n, id] of (await queue.sendMany(bodies)).entries()) {
    const message = await queue.receive();
    assert.deepEqual([message.id, message.data], [id, bodies[n]]);
    await message.ack();
  }
  assert.equal(await queue.receive({ wait: 0 }), null);
});

test("sends that are not awaited one by one keep their order", async (t) => {
  const queue = (await open(t)).client.queue("q");
  await Promise.all(range(900).map((n) => queue.send(n)));
  assert.deepEqual(
    (await queue.peek(900)).map(({ data }) => data),
    range(900),
  );
});

test("what a handler throws decides the outcome", async (t) => {
  const logged = t.mock.method(console, "error", () => {});
  const queue = (await open(t)).client.queue("q", { maxAttempts: 2, backoff: 10 });
  const seen = [];
  await queue.sendMany(["rollback", "retry", "dead", "error"]);
  queue.consume(async ({ data, attempt, rollbacks }) => {
    seen.push(`${data} ${attempt} ${rollbacks}`);
    if (data === "rollback" && !rollbacks) throw new Rollback();
    if (data === "retry") throw new Retry({ delay: 3_600_000 });
    if (data === "dead") throw new DeadLetter("why");
    if (data === "error") throw new RangeError("boom");
  });
  await untilCounts(queue, { delayed: 1, dead: 2 });
  assert.deepEqual(seen, [
    "rollback 1 0",
    "rollback 1 1",
    "retry 1 0",
    "dead 1 0",
    "error 1 0",
    "error 2 0",
  ]);
  const [dead, error] = await queue.deadLetters();
  assert.deepEqual([dead.error, error.error, error.attempts], ["why", "RangeError: boom", 2]);
  assert.ok(error.sentAt <= error.diedAt && error.diedAt <= new Date());
  assert.deepEqual(await queue.deadLetters({ after: dead.cursor }), [error]);
  const errors = logged.mock.calls.filter((call) => /handler failed/.test(call.arguments[1]));
  assert.equal(errors.length, 2);
  await queue.pause();
  assert.deepEqual(
    [await queue.redrive(), await queue.purge(), await queue.purgeDead()],
    [2, 3, 0],
  );
});

test("send options reach the queue", async (t) => {
  const queue = (await open(t)).client.queue("q", { maxLength: 3 });
  const later = await queue.send("later", { at: new Date(Date.now() + 3_600_000), dedupeKey: "k" });
  assert.equal(await queue.send("again", { dedupeKey: "k" }), later);
  const urgent = new Outgoing(
    { urgent: true },
    { priority: 9, group: "g", headers: { trace: "7" } },
  );
  await assert.rejects(queue.sendMany(["a", urgent, "b"], { priority: 1 }), {
    code: "QueueFull",
    sent: 2,
  });
  assert.deepEqual(
    (await queue.peek()).map(({ priority }) => priority),
    [9, 1],
  );
  assert.deepEqual([await queue.cancel(later), await queue.cancel(later)], [true, false]);
  const { data, group, headers } = await queue.receive();
  assert.deepEqual([data, group, headers], [{ urgent: true }, "g", { trace: "7" }]);
});

test("handlers run concurrently, and quick ones do not starve the event loop", async (t) => {
  const queue = (await open(t)).client.queue("q");
  await queue.sendMany(range(100_000));
  let [running, most, handled] = [0, 0, 0];
  queue.consume(
    async () => {
      most = Math.max(most, ++running);
      await (most < 20 ? until(() => most === 20) : undefined);
      running--;
      handled++;
    },
    { concurrency: 20 },
  );
  const glimpses = new Set();
  for (; handled < 100_000; await turn()) glimpses.add(handled >> 10);
  assert.equal(most, 20);
  assert.ok(glimpses.size > 10, `the loop turned at only ${glimpses.size} points`);
});

test("a batch handler settles some messages itself", async (t) => {
  const queue = (await open(t)).client.queue("q");
  await queue.sendMany(range(3));
  queue.consumeBatch(
    ([first, second]) => Promise.all([first.deadLetter("first"), second.retry(3_600_000)]),
    { batchSize: 3 },
  );
  await untilCounts(queue, { delayed: 1, dead: 1 });
});

test("the signal aborts when a stop runs out of time, or at the time limit", async (t) => {
  const queue = (await open(t)).client.queue("q", { maxAttempts: 1 });
  const signals = [];
  const handler = ({ signal }) => signals.push(signal) && once(signal, "abort");
  await queue.send("x");
  const worker = queue.consume(handler);
  await until(() => signals.length);
  await worker.stop({ timeout: 20 });
  await untilCounts(queue, { ready: 1 });
  queue.consume(handler, { timeLimit: 200 });
  await untilCounts(queue, { dead: 1 });
  assert.deepEqual(
    signals.map(({ aborted }) => aborted),
    [true, true],
  );
});

test("a handler may await its own worker's stop, at once or later", async (t) => {
  const queue = (await open(t)).client.queue("q");
  await queue.sendMany(range(3));
  for (const [before, ready] of [
    [undefined, 2],
    [() => sleep(5), 1],
  ]) {
    const started = Date.now();
    const worker = queue.consume(async () => {
      if (before) await before();
      await worker.stop();
    });
    await worker.wait();
    assert.ok(Date.now() - started < 10_000);
    await untilCounts(queue, { ready });
  }
});

test("an aborted receive takes nothing", async (t) => {
  const queue = (await open(t)).client.queue("q");
  await assert.rejects(queue.receive({ signal: AbortSignal.timeout(20) }), {
    name: "TimeoutError",
  });
  await queue.send("x");
  await untilCounts(queue, { ready: 1 });
});

test("SIGTERM stops a worker cleanly", async (t) => {
  const { client, namespace } = await open(t);
  await client.queue("q").sendMany(range(3));
  const code = `
    await client.queue("q").consume(async () => {
      console.log("started");
      await new Promise((resolve) => setTimeout(resolve, 500));
      console.log("finished");
    }).wait();`;
  const worker = program(t, namespace, code);
  await worker.line();
  worker.child.kill("SIGTERM");
  assert.deepEqual([await worker.line(), await worker.status()], ["finished", 0]);
  await untilCounts(client.queue("q"), { ready: 2 });
});

test("a worker drains the partitions that a sender opened", async (t) => {
  const { client } = await open(t);
  await client.queue("q", { partitions: 4 }).sendMany(range(20));
  await assert.rejects(client.queue("q").send("x"), /4 partitions/);
  const seen = new Set();
  client.queue("q").consume(({ data }) => seen.add(data));
  await until(() => seen.size === 20);
});
