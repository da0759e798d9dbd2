// The queue's features, each timed from the first send until the server has the last ack.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { loadRedkit, require, untilEmpty } from "./libraries.js";
import { repeat, timed } from "./timing.js";

const HOUR = 3_600_000;
const traceparent = "0".repeat(55);

// Both take options as redkit names them. A handler gets the attempt, and returns "retry" or "die" to fail.
const libraries = {
  async redkit({ url, name, body, width }, { timeLimit, batchSize, ...settings }) {
    const { connect, DeadLetter, Outgoing, Retry } = loadRedkit();
    const client = await connect(url);
    const queue = client.queue(name, settings);
    return Object.assign(queue, {
      client,
      sendAll: (all) =>
        queue.sendMany(all.map((options) => (options ? new Outgoing(body, options) : body))),
      work(handler) {
        function handle({ data, attempt }) {
          const failure = handler(data, attempt);
          if (failure) throw failure === "die" ? new DeadLetter("no") : new Retry(0);
        }
        if (batchSize) queue.consumeBatch((batch) => batch.forEach(handle), { batchSize });
        else queue.consume(handle, { concurrency: width, timeLimit });
      },
      async live() {
        const { ready, active, delayed } = await queue.stats();
        return ready + active + delayed;
      },
      async listDead() {
        let count = 0;
        for (
          let page = [];
          (page = await queue.deadLetters({ after: page.at(-1)?.cursor })).length;
        )
          count += page.length;
        return count;
      },
      close: () => client.close(),
    });
  },

  async bullmq({ url, name, body, width }, { rateLimit }) {
    const { Queue, UnrecoverableError, Worker } = require("bullmq");
    const connection = { url };
    const queue = new Queue(name, {
      connection,
      defaultJobOptions: { removeOnComplete: true, attempts: 10 },
    });
    await queue.waitUntilReady();
    const job = ({ dedupeKey, headers, ...opts } = {}) => ({
      name: "",
      data: headers ? { body, headers } : body,
      opts: dedupeKey ? { deduplication: { id: dedupeKey } } : opts,
    });
    let worker;
    return {
      sendAll: async (all) => (await queue.addBulk(all.map(job))).map(({ id }) => id),
      work(handler) {
        async function handle({ data, attemptsMade }) {
          const failure = handler(data.body ?? data, attemptsMade + 1);
          if (failure) throw failure === "die" ? new UnrecoverableError("no") : new Error("again");
        }
        const limiter = rateLimit && { max: rateLimit, duration: 1000 };
        worker = new Worker(name, handle, { connection, concurrency: width, limiter });
      },
      live: () => queue.getJobCountByTypes("waiting", "active", "delayed", "prioritized"),
      async listDead() {
        let count = 0;
        for (let page; (page = await queue.getFailed(count, count + 99)).length;)
          count += page.length;
        return count;
      },
      redrive: () => queue.retryJobs({ state: "failed" }),
      cancel: (id) => queue.remove(id),
      purge: () => queue.drain(true),
      pause: () => queue.pause(),
      resume: () => queue.resume(),
      peek: (count) => queue.getJobs(["waiting"], 0, count - 1, true),
      close: () => Promise.all([worker?.close(), queue.close()]),
    };
  },
};

async function send(queue, { count, body }, optionsFor = () => {}) {
  const [batch, ids] = [body.length > 10_000 ? 10 : 100, []];
  for (let first = 0; first < count; first += batch) {
    ids.push(
      ...(await queue.sendAll(Array.from({ length: batch }, (_, n) => optionsFor(first + n)))),
    );
  }
  return ids;
}

// Makes a case of `work`, which must leave the queue empty.
const using = (settings, work) => async (job) => {
  const queue = await libraries[job.library](job, settings);
  let figures;
  const seconds = await timed(async () => (figures = await work(queue, job)));
  assert.equal(await queue.live(), 0, "messages are left");
  await queue.close();
  return { seconds, ...figures };
};

// Starts the worker, and gives a function that waits until `expected` messages have succeeded.
function startWorker(queue, { body }, expected, fails = () => {}) {
  let done = 0;
  const all = new Promise((resolve) =>
    queue.work((data, attempt) => {
      assert.equal(data.length, body.length);
      return fails(attempt) || void (++done === expected && resolve());
    }),
  );
  return async () => {
    await all;
    await untilEmpty(queue.live);
    assert.equal(done, expected, "wrong number of messages handled");
  };
}

const cycle = (optionsFor, settings = {}, fails = undefined) =>
  using(settings, async (queue, job) => {
    await send(queue, job, optionsFor);
    await startWorker(queue, job, job.count, fails)();
  });

export const features = {
  plain: cycle(),
  large: cycle(),
  delay: cycle(() => ({ delay: 1 })),
  priority: cycle((n) => ({ priority: 1 + (n % 9) })),
  headers: cycle(() => ({ headers: { traceparent } })),
  fewGroups: cycle((n) => ({ group: `${n % 10}` })),
  manyGroups: cycle((n) => ({ group: `${n % 100_000}` })),
  retry: cycle(undefined, {}, (attempt) => attempt === 1 && "retry"),
  rateLimit: cycle(undefined, { rateLimit: 1_000_000 }),
  timeLimit: cycle(undefined, { timeLimit: HOUR }),
  batch: cycle(undefined, { batchSize: 100 }),

  dedupe: using({}, async (queue, job) => {
    await send(queue, job, (n) => ({ dedupeKey: `key${n >> 1}` }));
    await startWorker(queue, job, job.count / 2)();
  }),

  maxLength: using({ maxLength: 2000 }, async (queue, job) => {
    const finished = startWorker(queue, job, job.count);
    await send(queue, job, () => ({ wait: HOUR }));
    await finished();
  }),

  dead: using({}, async (queue, job) => {
    let deaths = 0;
    await send(queue, job);
    const finished = startWorker(queue, job, job.count, () => deaths++ < job.count && "die");
    await untilEmpty(queue.live);
    assert.equal(await queue.listDead(), job.count);
    await queue.redrive();
    await finished();
  }),

  cancel: using({}, async (queue, job) => {
    for (const id of await send(queue, job, () => ({ delay: HOUR }))) await queue.cancel(id);
  }),

  purge: using({}, async (queue, job) => {
    await send(queue, job);
    await queue.purge();
  }),

  inspect: using({}, async (queue, job) => {
    await send(queue, { ...job, count: 100 });
    await repeat(job.count, async () => {
      await queue.pause();
      assert.equal((await queue.peek(10)).length, 10);
      await queue.resume();
    });
    await queue.purge();
  }),

  lateness: using({}, async (queue, { count }) => {
    const late = [];
    queue.consume(({ data: due }) => late.push(Date.now() - due));
    await repeat(count, async () => {
      const at = Date.now() + 5 + Math.floor(Math.random() * 1500);
      await queue.send(at, { at });
      await sleep(10);
    });
    await untilEmpty(queue.live);
    assert.ok(
      late.length === count && Math.min(...late) >= 0,
      "a message came early, or not at all",
    );
    return { latest: Math.max(...late) };
  }),

  // Each message waits, is delayed, dies, is redriven and is purged, with all the others in that state too.
  stall: using({}, async (queue, job) => {
    const { client } = queue;
    await client.call(
      "CONFIG",
      "SET",
      "slowlog-log-slower-than",
      500,
      "slowlog-max-len",
      1_000_000,
    );
    await client.call("SLOWLOG", "RESET");
    const mixed = (n) =>
      [undefined, { priority: n % 10 }, { group: `${n % 100_001}` }, { dedupeKey: `${n}` }][n % 4];
    await send(queue, job, mixed);
    await queue.purge();
    await send(queue, job, (n) => ({ ...mixed(n), delay: 1 }));
    queue.work(() => "die");
    await untilEmpty(queue.live);
    await queue.pause();
    assert.equal(await queue.redrive(), job.count);
    await queue.purge();
    const slowest = (await client.call("SLOWLOG", "GET", -1)).reduce(
      (most, [, , micros]) => Math.max(most, micros),
      500,
    );
    await client.call("CONFIG", "SET", "slowlog-log-slower-than", 10_000, "slowlog-max-len", 128);
    return { stall: slowest / 1000 };
  }),
};
