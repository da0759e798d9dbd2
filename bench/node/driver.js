// The Node driver. bench/run.py describes the protocol.

import assert from "node:assert/strict";

import { features } from "./features.js";
import { clients, limiters, locks, queues } from "./libraries.js";
import { repeat, timed } from "./timing.js";

const FILL_BATCH = 100;

function inLanes({ count, width }, stepFor) {
  return Promise.all(
    Array.from({ length: width }, (_, lane) => repeat(count / width, stepFor(lane))),
  );
}

function fill(queue, { count, body }, batch) {
  return repeat(count / batch, () => queue.sendMany(Array(batch).fill(body)));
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
    let [asked, admitted] = [0, 0];
    const step = async () => (await admits(`${asked++ % 1000}`)) && admitted++;
    const seconds = await timed(() => inLanes(job, () => step));
    assert.equal(admitted, job.count, "wrong number admitted");
    await close();
    return seconds;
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
      await fill(queue, job, FILL_BATCH);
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
