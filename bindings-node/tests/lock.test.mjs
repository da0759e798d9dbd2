import { once } from "node:events";
import { setImmediate as turn } from "node:timers/promises";

import { LockLost, LockTimeout } from "redkit";

import { assert, open, program, sleep, test, until } from "./support.mjs";

test("tasks that share a lock exclude each other, in order", async (t) => {
  const lock = (await open(t)).client.lock("x");
  const events = [];
  const task = (_, n) =>
    lock.run(async (guard) => {
      events.push(n);
      await turn();
      events.push(n);
      return guard.fence;
    });
  const fences = await Promise.all(Array.from({ length: 50 }, task));
  assert.deepEqual(
    events,
    fences.flatMap((_, n) => [n, n]),
  );
  assert.ok(
    fences.every((fence, n) => Number.isSafeInteger(fence) && fence > (fences[n - 1] ?? 0)),
  );
});

test("a busy lock is null, a timeout or an abort", async (t) => {
  const lock = (await open(t)).client.lock("x");
  const guard = await lock.acquire();
  assert.equal(await lock.tryAcquire(), null);
  await assert.rejects(lock.acquire({ wait: 20 }), LockTimeout);
  await assert.rejects(lock.acquire({ signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });
  const { signal } = guard;
  await guard[Symbol.asyncDispose]();
  await lock.run(() => {}, { wait: 2000 });
  assert.ok(!guard.held && !signal.aborted);
});

test("an acquire aborted at any point strands nothing", async (t) => {
  const lock = (await open(t)).client.lock("x");
  for (let spins = 0; spins < 200; spins++) {
    const controller = new AbortController();
    const acquiring = lock.acquire({ signal: controller.signal });
    for (const end = performance.now() + spins / 400; performance.now() < end;);
    controller.abort();
    await assert.rejects(acquiring, { name: "AbortError" });
    await lock.run(() => {}, { wait: 2000 });
  }
});

test("a loss aborts the signal and fails the run, but never hides the body's error", async (t) => {
  const { client, namespace } = await open(t);
  const lose = async ({ signal }) => {
    await Promise.all([
      once(signal, "abort"),
      client.call("DEL", `${namespace}x`),
      client.call("BLPOP", namespace, 0.6),
    ]);
    assert.ok(signal.reason instanceof LockLost);
  };
  const lock = client.lock("x", { lease: 900 });
  await assert.rejects(lock.run(lose), LockLost);
  await assert.rejects(
    lock.run((guard) => lose(guard).then(() => null.boom)),
    TypeError,
  );
});

test("the lock stays held while the event loop is blocked", async (t) => {
  await (await open(t)).client.lock("x", { lease: 1000 }).run((guard) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3200);
    assert.ok(guard.held);
  });
});

test("a collected guard is released", async (t) => {
  const code = `
    await client.lock("x").acquire().then(() => {});
    setInterval(gc, 10).unref();
    await client.lock("x", { wait: 10000 }).run(() => {});`;
  assert.equal(await program(t, (await open(t)).namespace, code, "--expose-gc").status(), 0);
});

test("readers share, weights count, and an operator sees who holds", async (t) => {
  const { client } = await open(t);
  const doc = client.rwlock("doc");
  await doc
    .read()
    .run(() => doc.read().run(async () => assert.equal(await doc.write().tryAcquire(), null)));
  await client.semaphore("gpu", { permits: 4, weight: 3, holder: "job" }).run(async () => {
    assert.equal(await client.semaphore("gpu", { permits: 4, weight: 2 }).tryAcquire(), null);
    await assert.rejects(client.semaphore("gpu", { permits: 5 }).acquire(), /4 permits/);
    const { kind, permits, holders } = await client.inspectLock("gpu");
    const [{ label, process: pid, weight, since }] = holders;
    assert.deepEqual([kind, permits, label, pid, weight], ["semaphore", 4, "job", process.pid, 3]);
    assert.ok(since <= new Date());
  });
});

test("only code inside a run re-enters, and only while that holds the lock", async (t) => {
  const { client } = await open(t);
  const lock = client.lock("a", { reentrant: true });
  const outsider = sleep(50).then(() => lock.tryAcquire());
  let later;
  await client.multiLock(["b", "a"], { reentrant: true }).run(async ({ fences }) => {
    assert.equal(await lock.run(({ fence }) => fence, { wait: 1000 }), fences.a);
    assert.equal(await outsider, null);
    later = until(async () => !(await client.inspectLock("a")).kind).then(() =>
      Promise.all([lock.tryAcquire(), lock.tryAcquire()]),
    );
  });
  const [first, second] = await later;
  assert.equal(second, null);
  await first.release();
});

test("a loss callback runs only on a loss", async (t) => {
  const { client } = await open(t);
  const [lock, losses] = [client.lock("x", { lease: 1000 }), []];
  await lock.run((guard) => guard.onLost((loss) => losses.push(loss)));
  const guard = await lock.acquire();
  guard.onLost((loss) => losses.push(loss));
  assert.equal(await client.revokeLock("x"), 1);
  await until(() => losses.length > 0);
  assert.match(`${losses}`, /^LockLost.*revoked$/);
  await assert.rejects(guard.release(), { code: "LockLost" });
});
