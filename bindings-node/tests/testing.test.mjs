import { once } from "node:events";
import { existsSync } from "node:fs";

import { connect, DeadLetter, InvalidArgument, LockLost, Rollback, Unavailable } from "redkit";
import { drain, LocalServer, loseLock } from "redkit/testing";

import { assert, open, test } from "./support.mjs";

test("a local server takes arguments, and leaves nothing", async (t) => {
  const server = new LocalServer({ args: ["--maxmemory", "7mb"] });
  t.after(() => server.stop());
  const client = await connect(server.url);
  assert.deepEqual(await client.call("CONFIG", "GET", "maxmemory"), ["maxmemory", "7340032"]);

  const reconnected = [];
  client.events.on("reconnected", ({ name }) => reconnected.push(name));
  await client.call("CLIENT", "KILL", "TYPE", "normal", "SKIPME", "no");
  await client.connect();
  await client.close();
  assert.deepEqual(reconnected, [`127.0.0.1:${server.port}`]);

  server.stop();
  assert.ok(!existsSync(server.socket));
  assert.throws(() => process.kill(server.pid, 0), { code: "ESRCH" });
  assert.throws(() => new LocalServer({ program: "no-such-server" }), Unavailable);
  assert.throws(() => new LocalServer({ args: ["--port", 1] }), InvalidArgument);
});

test("drain runs handlers in line, rejects with their errors, and ends a loop", async (t) => {
  const { client } = await open(t);
  client.events.on("messagesDead", () => {});
  const [queue, seen] = [client.queue("q", { maxAttempts: 1 }), []];
  await queue.sendMany(["rollback", "dead", "own ack"]);
  const handled = await drain(queue, async (message) => {
    seen.push(message.data);
    if (message.data === "rollback" && message.rollbacks === 0) throw new Rollback();
    if (message.data === "dead") throw new DeadLetter("why");
    if (message.data === "own ack") await message.ack();
  });
  assert.deepEqual([handled, seen], [4, ["rollback", "rollback", "dead", "own ack"]]);

  await queue.sendMany([1, 2]);
  await assert.rejects(
    drain(queue, () => Promise.reject(new RangeError("boom"))),
    RangeError,
  );
  assert.deepEqual(await queue.stats(), {
    ready: 1,
    active: 0,
    delayed: 0,
    dead: 2,
    paused: false,
  });
  await assert.rejects(
    drain(queue, () => queue.send(1), { limit: 3 }),
    /after 3 deliveries/,
  );
});

test("a forced loss aborts the guard's signal, and frees the lock for a rival", async (t) => {
  const { client } = await open(t);
  const lost = once(client.events, "lockLost");
  const running = client.lock("x").run(async (guard) => {
    const { signal } = guard;
    await loseLock(client, "x");
    assert.ok(signal.aborted);
    await (await client.lock("x").tryAcquire()).release();
  });
  await assert.rejects(running, LockLost);
  assert.match((await lost)[0].message, /a test took it away/);
  await assert.rejects(loseLock(client, "x"), /does not hold/);
});
