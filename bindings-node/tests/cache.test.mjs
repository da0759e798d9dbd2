import { assert, open, sleep, test } from "./support.mjs";

const unused = (key) => assert.fail(`${key} was loaded`);

test("concurrent gets share one load, and values keep their kind", async (t) => {
  const cache = (await open(t)).client.cache("c");
  for (const [key, value] of [
    Buffer.from([255]),
    "",
    0,
    false,
    ["x"],
    { a: null },
    null,
  ].entries()) {
    let loads = 0;
    const load = async () => (loads++, sleep(5, value));
    const values = await Promise.all(Array.from({ length: 20 }, () => cache.get(key, load)));
    assert.deepEqual([values, loads], [Array(20).fill(value), 1]);
  }
});

test("a loader that fails, or a wait that is aborted, strands nobody", async (t) => {
  const cache = (await open(t)).client.cache("c", { wait: 2000 });
  await assert.rejects(
    cache.get("k", () => Promise.reject(new Error("down"))),
    /down/,
  );
  await assert.rejects(
    cache.get("k", () => NaN),
    { code: "InvalidArgument" },
  );
  const waitingInside = async () => {
    await assert.rejects(cache.get("k", unused, { signal: AbortSignal.timeout(20) }), {
      name: "TimeoutError",
    });
    return "v";
  };
  assert.equal(await cache.get("k", waitingInside), "v");
});

test("a batch loader gives a map or an object", async (t) => {
  const cache = (await open(t)).client.cache("c");
  assert.deepEqual(
    [...(await cache.getMany([1, 2, 3], () => ({ 1: "a", 2: "b" })))],
    [
      [1, "a"],
      [2, "b"],
    ],
  );
  await cache.invalidate(2);
  const found = await cache.getMany(new Set("123"), (keys) => new Map(keys.map((key) => [key, 0])));
  assert.deepEqual(Object.fromEntries(found), { 1: "a", 2: 0 });
  await assert.rejects(
    cache.getMany([4], (keys) => keys),
    /a Map or an object/,
  );
});

test("a filter stands in front, and a limiter refuses past its burst", async (t) => {
  const { client } = await open(t);
  const bloom = client.bloom("ids", { capacity: 1000, errorRate: 1e-6 });
  assert.deepEqual([await bloom.add(1), await bloom.addMany(["1", 2n])], [true, 1]);
  assert.deepEqual(await bloom.containsMany([Buffer.from("2"), 3]), [true, false]);
  assert.equal(await client.cache("c", { bloom }).get(3, unused), null);

  const limiter = client.rateLimiter("api", { limit: 3, per: 3_600_000 });
  await limiter.acquire("a");
  assert.deepEqual(await limiter.tryAcquire("a"), { allowed: true, retryAfter: 0, remaining: 1 });
  const { allowed, retryAfter, remaining } = await limiter.tryAcquire("a", { cost: 2 });
  assert.ok(!allowed && retryAfter > 1_100_000 && remaining === 1);
  await assert.rejects(limiter.acquire("a", { cost: 2, wait: 1000 }), { code: "LockTimeout" });
});
