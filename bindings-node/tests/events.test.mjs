import { once } from "node:events";

import { connect, LockLost, ServerError } from "redkit";

import { assert, open, program, test, until, untilCounts } from "./support.mjs";

async function lose(client, namespace, name) {
  const guard = await client.lock(name).acquire();
  await client.del(namespace + name);
  await assert.rejects(guard.release(), LockLost);
}

test("an event goes to its own client's listeners, and otherwise to the console", async (t) => {
  const logged = t.mock.method(console, "error", () => {});
  const [heard, unheard] = [await open(t), await open(t)];
  const seen = [];
  heard.client.events.on("lockLost", ({ name }) => seen.push(name));
  heard.client.events.on("event", ({ kind }) => seen.push(kind));
  unheard.client.events.on("reconnected", () => seen.push("wrong"));
  await lose(heard.client, heard.namespace, "a");
  await lose(unheard.client, unheard.namespace, "b");

  await until(() => logged.mock.callCount() > 0);
  assert.deepEqual(seen, [`${heard.namespace}a`, "lockLost"]);
  assert.match(logged.mock.calls[0].arguments[1], /:b" was lost/);
});

test("a handler's error is emitted as it was thrown, and counted", async (t) => {
  const { client } = await open(t);
  const [queue, thrown, errors] = [client.queue("q", { maxAttempts: 1 }), new Error("boom"), []];
  client.events.on("event", ({ kind, error }) => kind === "handlerFailed" && errors.push(error));
  await queue.sendMany([true, false]);
  const worker = queue.consume(({ data }) => data || Promise.reject(thrown));
  await untilCounts(queue, { dead: 1 });
  await worker.stop();

  assert.ok(errors.length === 1 && errors[0] === thrown);
  assert.deepEqual(client.counters(), {
    locksAcquired: 0,
    locksLost: 0,
    messagesSent: 2,
    messagesReceived: 2,
    messagesAcked: 1,
    messagesDead: 1,
    handlerErrors: 1,
    reconnects: 0,
    eventsDropped: 0,
  });
});

test("health shows a handler that overruns, and why a worker stopped", async (t) => {
  const { namespace } = await open(t);
  const client = await connect(undefined, { namespace, warnAfter: 50 });
  t.after(() => client.close({ timeout: 0 }));
  client.events.on("event", () => {});
  const worker = client.queue("q").consume(() => new Promise(() => {}));
  assert.deepEqual(worker.health(), { healthy: true, state: "running", busy: 0, longest: 0 });
  await Promise.all([once(client.events, "messageHeldLong"), client.queue("q").send(1)]);
  const { longest, ...rest } = worker.health();
  assert.deepEqual([longest >= 50, rest], [true, { healthy: false, state: "stuck", busy: 1 }]);

  await client.set(`${namespace}text`, "not a list");
  const failed = client.queue("text").consume(() => {});
  await assert.rejects(failed.wait());
  assert.ok(failed.health().error instanceof ServerError);
});

test("a listener keeps no process alive, and hears what happened just before exit", async (t) => {
  const { namespace } = await open(t);
  const losing = `
    client.events.on("lockLost", ({ kind }) => console.log(kind));
    const guard = await client.lock("x").acquire();
    await client.del("${namespace}x");
    await guard.release().catch(() => {});`;
  const { line, status } = program(t, namespace, losing);
  assert.deepEqual([await line(), await status()], ["lockLost", 0]);
});

test("a listener that throws is an uncaught exception, and the worker goes on", async (t) => {
  const { namespace } = await open(t);
  const throwing = `
    process.on("uncaughtException", ({ message }) => console.log(message));
    client.events.on("handlerFailed", ({ error }) => { throw error; });
    await client.queue("q").sendMany(["first", "second"]);
    client.queue("q").consume(({ data }) => { throw new Error(data); });`;
  const { line } = program(t, namespace, throwing);
  assert.deepEqual([await line(), await line()], ["first", "second"]);
});
