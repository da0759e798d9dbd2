import { createRequire } from "node:module";

import * as redkit from "redkit";

import { assert, open, program, test } from "./support.mjs";

const require = createRequire(import.meta.url);

test("import and require give the same classes", () => {
  const required = require("redkit");
  assert.ok(Object.keys(required).length > 20);
  for (const name of Object.keys(required)) assert.equal(redkit[name], required[name], name);
});

test("call converts arguments and replies", async (t) => {
  const { client, namespace: key } = await open(t);
  await client.call("RPUSH", key, "é", Buffer.from([255]), 0.5, 2n ** 70n);
  assert.deepEqual(await client.call("LRANGE", key, 2, -1), ["0.5", `${2n ** 70n}`]);
  assert.deepEqual(await client.callBuffer("LRANGE", key, 0, 1), [
    Buffer.from("é"),
    Buffer.from([255]),
  ]);
  assert.equal(await client.call("GET", `${key}missing`), null);
  assert.equal(await client.call("INCRBY", `${key}n`, 2n ** 53n + 1n), 2n ** 53n + 1n);
});

test("errors have a class and a code", async (t) => {
  const { client, namespace: key } = await open(t);
  await client.call("SET", key, "x");
  await assert.rejects(client.call("LLEN", key), { code: "ServerError", serverCode: "WRONGTYPE" });
  await assert.rejects(
    redkit.connect(process.env.REDIS_URL.replace("//", "//ada:wrong@")),
    redkit.AuthError,
  );
  await assert.rejects(redkit.connect("unix:///no/such/socket"), redkit.Unavailable);
  await client.close();
  await assert.rejects(
    client.call("PING"),
    (error) => error instanceof redkit.RedkitError && error.code === "Closed",
  );
});

test("a mistake is named and nothing is sent", async (t) => {
  const { client, namespace } = await open(t);
  const queue = client.queue("q");
  const cycle = {};
  cycle.self = cycle;
  for (const [mistake, message] of [
    [() => redkit.connect("localhost"), /redis:\/\//],
    [() => redkit.connect({ host: "localhost" }), /URL must be a string/],
    [() => client.call("SET", namespace, undefined), /argument 2 .* not undefined/],
    [() => client.call("SET", namespace, {}), /argument 2 .* not this Object/],
    [() => client.incrby(namespace, 1.5), /amount must be an integer, not "1.5"/],
    [() => client.hset(namespace, { f: null }), /argument 3 .* not null/],
    [() => client.pipeline().set(namespace, 1).set(namespace, {}), /argument 2/],
    [
      () => client.transaction((_, write) => write.set(namespace, 1).set(namespace, true)),
      /argument 2/,
    ],
    [() => client.lock("x", { timeout: 5 }), /pass lease .* or wait/],
    [() => client.lock("x", { lease: "30s" }), /lease must be a number of milliseconds/],
    [() => client.lock("x", { lease: 30 }), /lease must be at least 100ms/],
    [() => client.lock("x", { max_hold: 900 }), /unknown option "max_hold".*maxHold/],
    [() => client.lock("x", 5000), /options must be an object/],
    [() => client.lock("x").acquire({ wait: NaN }), /wait .* not NaN/],
    [() => client.lock("x").acquire({ timeout: 1 }), /unknown option "timeout"/],
    [() => client.lock(undefined), /name must be a string/],
    [() => queue.send(undefined), /cannot hold undefined/],
    [() => queue.send({ n: 1n }), /BigInt/],
    [() => queue.send({ n: [NaN] }), /cannot hold NaN/],
    [() => queue.send({ seen: new Set([1]) }), /cannot hold this Set/],
    [() => queue.send(cycle), /circular/],
    [() => queue.send("\ud800"), /surrogate/],
    [() => queue.send("x", { at: new Date(NaN) }), /at must be a Date/],
    [() => queue.send("x", { headers: { n: 1 } }), /strings to strings/],
    [() => queue.sendMany("abc"), /use send for one/],
    [() => queue.consume({ concurrency: 2 }), /handler must be a function/],
  ]) {
    await assert.rejects(async () => mistake(), { code: "InvalidArgument", message });
  }
  assert.deepEqual(await client.call("KEYS", `${namespace}*`), []);
});

test("fresh credentials reach the core", async (t) => {
  const { client, namespace: user } = await open(t);
  await client.call("ACL", "SETUSER", user, "on", ">pw", "+@all");
  client.setCredentials(user, "pw");
  assert.equal(await client.call("ACL", "WHOAMI"), user);
});

test("a panic becomes an error", async () => {
  const { run } = require("../dist/run.js");
  await assert.rejects(
    run((inbox) => inbox.panic()),
    { code: "Internal", message: /on purpose/ },
  );
});

test("an idle client does not keep the process alive, and exit releases its locks", async (t) => {
  const { client, namespace } = await open(t);
  const idle = program(
    t,
    namespace,
    `globalThis.guard = await client.lock("x").acquire(); guard.signal;`,
  );
  assert.equal(await idle.status(), 0);
  assert.equal(await client.call("EXISTS", `${namespace}x`), 0);
});

test("exit with work in flight gives it back", async (t) => {
  const { client, namespace } = await open(t);
  await client.queue("q").send("x");
  const code = `client.queue("q").consume(() => { client.call("BLPOP", "${namespace}", 0); process.exit(3); });`;
  assert.equal(await program(t, namespace, code).status(), 3);
  assert.equal((await client.queue("q").receive({ wait: 0 })).attempt, 1);
});

test("worker threads work, and can be terminated mid-call", async (t) => {
  const { namespace } = await open(t);
  const inThread = `
    const client = new (require("redkit").Client)();
    (async () => { for (;;) await client.lock("${namespace}x").run(() => require("worker_threads").parentPort.postMessage(0)); })();`;
  const code = `
    const { Worker } = await import("worker_threads");
    for (let round = 0; round < 5; round++) {
      const thread = new Worker(${JSON.stringify(inThread)}, { eval: true, execArgv: [] });
      await new Promise((resolve) => thread.once("message", resolve));
      await thread.terminate();
      await client.lock("x", { wait: 5000 }).run(() => {});
    }`;
  assert.equal(await program(t, namespace, code).status(), 0);
});

test("calls made together keep their order, their clients and their own outcomes", async (t) => {
  const [{ client, namespace }, other] = [
    await open(t),
    await redkit.connect(`${process.env.REDIS_URL}/3`),
  ];
  t.after(() => other.close());
  const [key, large] = [`${namespace}k`, "x".repeat(100_000)];
  const calls = Array.from({ length: 200 }, () => client.incr(key));
  calls.push(
    client.lpush(key, 1),
    other.get(key),
    client.call("SELECT", 1),
    client.append(key, large),
    client.strlen(key),
    client.getrangeBuffer(key, 0, 3),
  );
  const outcomes = (await Promise.allSettled(calls)).map(
    ({ value, reason }) => reason?.code ?? value,
  );
  const counts = Array.from({ length: 200 }, (_, n) => n + 1);
  assert.deepEqual(outcomes, [
    ...counts,
    "ServerError",
    null,
    "InvalidArgument",
    100_003,
    100_003,
    Buffer.from("200x"),
  ]);
  await assert.rejects(client.lpush(key, 1), /call "LPUSH": WRONGTYPE/);
});
