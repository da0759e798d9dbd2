// The Node driver. bench/drivers.py describes the protocol.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { features } from "./features.js";
import { clients, limiters, locks, queues } from "./libraries.js";
import { repeat, timed } from "./timing.js";

const FILL_BYTES = 1e7;
const KEYS = 1000;

function inLanes({ count, width }, stepFor) {
  return Promise.all(
    Array.from({ length: width }, (_, lane) => repeat(count / width, stepFor(lane))),
  );
}

async function fill(queue, { count, body }, batch) {
  for (let left = count; left > 0; left -= batch)
    await queue.sendMany(Array(Math.min(left, batch)).fill(body));
}

// Times calls that each say whether they came out as they should. Each gets a number of its own.
async function timeCalls(job, callFor, close) {
  let [next, right] = [0, 0];
  const stepFor =
    (lane, call = callFor(lane)) =>
    async () =>
      (await call(next++)) && right++;
  const seconds = await timed(() => inLanes(job, stepFor));
  assert.equal(right, job.count, "wrong number of right answers");
  await close();
  return seconds;
}

async function withQueue({ library, url, name }, leaves, work) {
  const queue = await queues[library](url, name);
  const seconds = await work(queue);
  assert.equal(await queue.backlog(), leaves, "wrong number of messages queued");
  await queue.close();
  return seconds;
}

async function cycleLocks(job, kind, nameEach) {
  const client = await locks[job.library](job.url);
  const nameFor = (lane) => (nameEach ? `${job.name}:${lane}` : job.name);
  const seconds = await timed(() => inLanes(job, (lane) => client[kind](nameFor(lane))));
  await client.close();
  return seconds;
}

const cases = {
  ...features,

  async get(job) {
    const { client, close } = await clients[job.library](job.url);
    await client.set(job.name, job.body);
    let read = 0;
    const step = async () => {
      const { length } = await client.get(job.name);
      read += length;
    };
    const seconds = await timed(() => inLanes(job, () => step));
    assert.equal(read, job.count * job.body.length, "wrong number of bytes read");
    await close();
    return seconds;
  },

  async pipeline({ library, url, name, count, width, body }) {
    const { hsetAll, close } = await clients[library](url);
    let [next, added] = [0, 0];
    const step = async () => {
      const replies = await hsetAll(
        Array.from({ length: width }, () => `${name}:${next++}`),
        body,
      );
      added += replies.reduce((sum, reply) => sum + reply);
    };
    const seconds = await timed(() => repeat(count / width, step));
    assert.equal(added, count, "wrong number of fields added");
    await close();
    return seconds;
  },

  lock: (job) => cycleLocks(job, "mutex", true),
  several: (job) => cycleLocks(job, "several", true),
  semaphore: (job) => cycleLocks(job, "semaphore", false),
  reader: (job) => cycleLocks(job, "reader", false),

  async limit(job) {
    const { admits, close } = await limiters[job.library](job.url, job.name);
    return timeCalls(job, () => (number) => admits(`${number % KEYS}`), close);
  },

  async transaction(job) {
    const { incrementer, close } = await clients[job.library](job.url);
    function callFor(lane) {
      const increment = incrementer(`${job.name}:${lane}`);
      let done = 0;
      return async () => (await increment()) === done++;
    }
    return timeCalls(job, callFor, close);
  },

  async cache(job) {
    const { client, close } = await clients[job.library](job.url);
    const [cache, keys] = [
      client.cache(job.name),
      Math.min(KEYS, Math.floor(FILL_BYTES / job.body.length)),
    ];
    for (let key = 0; key < keys; key++) await cache.get(key, () => job.body);
    const hit = async (number) =>
      (await cache.get(number % keys, String)).length === job.body.length;
    return timeCalls(job, () => hit, close);
  },

  async bloom(job) {
    const { client, close } = await clients[job.library](job.url);
    const bloom = client.bloom(job.name, { capacity: 1e6 });
    await bloom.addMany(Array(KEYS).keys());
    return timeCalls(job, () => (number) => bloom.contains(number % KEYS), close);
  },

  // From just before a send to its handler, in an idle worker with a client of its own.
  async latency(job) {
    const delays = [];
    await withQueue(job, 0, (producer) =>
      withQueue(job, 0, async (consumer) => {
        consumer.consume(
          async ({ data }) => void delays.push((performance.now() - data) / 1000),
          job.width,
        );
        await sleep(100);
        await repeat(job.count, () => producer.send(`${performance.now()}`).then(() => sleep(2)));
        while (delays.length < job.count) await sleep(2);
        await consumer.settle();
      }),
    );
    const at = (part) => delays.toSorted((a, b) => a - b)[Math.floor(job.count * part)];
    return { seconds: delays.reduce((sum, delay) => sum + delay), p50: at(0.5), p99: at(0.99) };
  },

  send: (job) =>
    withQueue(job, job.count, (queue) =>
      timed(() => inLanes(job, () => () => queue.send(job.body))),
    ),

  bulk: (job) => withQueue(job, job.count, (queue) => timed(() => fill(queue, job, job.width))),

  async consume(job) {
    const expected = job.count * job.body.length;
    let seen = 0;
    const seconds = await withQueue(job, 0, async (queue) => {
      await fill(queue, job, Math.min(100, Math.floor(FILL_BYTES / job.body.length)));
      return timed(async () => {
        await new Promise((complete) => {
          queue.consume(async ({ data }) => {
            seen += data.length;
            if (seen === expected) complete();
          }, job.width);
        });
        await queue.settle();
      });
    });
    assert.equal(seen, expected, "wrong number of bytes handled");
    return seconds;
  },
};

const [caseName, library, url, ...numbers] = process.argv.slice(2);
const [warmup, count, width, size] = numbers.map(Number);
const job = { library, url, width, body: "x".repeat(size) };
await cases[caseName]({ ...job, name: "warmup", count: warmup });
const figures = await cases[caseName]({ ...job, name: "bench", count });
console.log(JSON.stringify(typeof figures === "number" ? { seconds: figures } : figures));
