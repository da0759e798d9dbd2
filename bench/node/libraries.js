// redkit and its peers behind one interface. Each is loaded on use, so a process holds only the
// library that it times.

import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

export const require = createRequire(import.meta.url);

export const loadRedkit = () =>
  createRequire(new URL("../../package.json", import.meta.url))("redkit");
const connectRedkit = (url) => loadRedkit().connect(url);

// A peer's shutdown is not part of the work, so its acks are awaited by watching the server.
export async function untilEmpty(backlog) {
  while ((await backlog()) > 0) await sleep(1);
}

// `hsetAll(keys, body)` sends one pipeline, and gives its replies. `incrementer(key)` gives a function that
// adds one in a transaction, and gives the count that it read.
export const clients = {
  async redkit(url) {
    const client = await connectRedkit(url);
    const hsetAll = (keys, body) =>
      keys.reduce((all, key) => all.hset(key, "field", body), client.pipeline()).execute();
    const incrementer = (key) => () =>
      client.transaction(async (read, write) => {
        const count = Number(await read.get(key));
        write.set(key, count + 1);
        return count;
      });
    return { client, hsetAll, incrementer, close: () => client.close() };
  },

  async "node-redis"(url) {
    const client = await require("redis").createClient({ url }).connect();
    const hsetAll = (keys, body) =>
      keys.reduce((all, key) => all.hSet(key, "field", body), client.multi()).execAsPipeline();
    return { client, hsetAll, close: () => client.close() };
  },

  async ioredis(url) {
    const client = new (require("ioredis").Redis)(url);
    async function hsetAll(keys, body) {
      const results = await keys
        .reduce((all, key) => all.hset(key, "field", body), client.pipeline())
        .exec();
      return results.map(([, reply]) => reply);
    }
    const connections = [client];
    function incrementer(key) {
      // WATCH needs a connection to itself.
      const own = client.duplicate();
      connections.push(own);
      return async () => {
        const [, count] = await Promise.all([own.watch(key), own.get(key)]);
        await own
          .multi()
          .set(key, Number(count) + 1)
          .exec();
        return Number(count);
      };
    }
    return {
      client,
      hsetAll,
      incrementer,
      close: () => Promise.all(connections.map((one) => one.quit())),
    };
  },
};

const PERMITS = 1000;
const pairOf = (name) => [`${name}:a`, `${name}:b`];

async function openIoredis(url) {
  const client = new (require("ioredis").Redis)(url);
  await client.ping();
  return client;
}

// Each kind's `(name)` gives a function that takes and releases that lock.
export const locks = {
  async redkit(url) {
    const client = await connectRedkit(url);
    const cycle = (lock) => async () => (await lock.acquire()).release();
    return {
      mutex: (name) => cycle(client.lock(name)),
      semaphore: (name) => cycle(client.semaphore(name, { permits: PERMITS })),
      reader: (name) => cycle(client.rwlock(name).read()),
      several: (name) => cycle(client.multiLock(pairOf(name))),
      close: () => client.close(),
    };
  },

  async "redis-semaphore"(url) {
    const { Mutex, MultiSemaphore, Semaphore } = require("redis-semaphore");
    const client = await openIoredis(url);
    const cycle = (make) => async () => {
      const lock = make();
      await lock.acquire();
      await lock.release();
    };
    return {
      mutex: (name) => cycle(() => new Mutex(client, name)),
      semaphore: (name) => cycle(() => new Semaphore(client, name, PERMITS)),
      // It has no read-write lock. This is the reader of one whose writer takes every permit.
      reader: (name) => cycle(() => new MultiSemaphore(client, name, PERMITS, 1)),
      several: (name) => async () => {
        const pair = pairOf(name).map((one) => new Mutex(client, one));
        for (const mutex of pair) await mutex.acquire();
        await Promise.all(pair.map((mutex) => mutex.release()));
      },
      close: () => client.quit(),
    };
  },
};

const PLENTY = 1e9;

// `admits(key)` spends one unit of a limit that is never reached.
export const limiters = {
  async redkit(url, name) {
    const client = await connectRedkit(url);
    const limiter = client.rateLimiter(name, { limit: PLENTY, per: 1e9 });
    return {
      admits: async (key) => (await limiter.tryAcquire(key)).allowed,
      close: () => client.close(),
    };
  },

  async "rate-limiter-flexible"(url, keyPrefix) {
    const { RateLimiterRedis } = require("rate-limiter-flexible");
    const storeClient = await openIoredis(url);
    const limiter = new RateLimiterRedis({
      storeClient,
      keyPrefix,
      points: PLENTY,
      duration: 3600,
    });
    return {
      admits: async (key) => (await limiter.consume(key)).remainingPoints > 0,
      close: () => storeClient.quit(),
    };
  },
};

// `backlog()` counts the messages not yet acked; `settle()` waits until the server has every ack.
export const queues = {
  async redkit(url, name) {
    const client = await connectRedkit(url);
    const queue = client.queue(name);
    let worker;
    return {
      send: (body) => queue.send(body),
      sendMany: (bodies) => queue.sendMany(bodies),
      consume(handler, concurrency) {
        worker = queue.consume(handler, { concurrency });
      },
      settle: () => worker.stop(),
      async backlog() {
        const { ready, active, delayed, dead } = await queue.stats();
        return ready + active + delayed + dead;
      },
      close: () => client.close(),
    };
  },

  async "bee-queue"(url, name) {
    const BeeQueue = require("bee-queue");
    const queue = new BeeQueue(name, {
      redis: { url },
      getEvents: false,
      sendEvents: false,
      storeJobs: false,
      removeOnSuccess: true,
    });
    await queue.ready();
    async function backlog() {
      const { waiting, active, delayed, failed } = await queue.checkHealth();
      return waiting + active + delayed + failed;
    }
    return {
      send: (body) => queue.createJob(body).save(),
      sendMany: (bodies) => queue.saveAll(bodies.map((body) => queue.createJob(body))),
      consume: (handler, concurrency) => queue.process(concurrency, handler),
      settle: () => untilEmpty(backlog),
      backlog,
      close: () => queue.close(),
    };
  },

  async bullmq(url, name) {
    const { Queue, Worker } = require("bullmq");
    const connection = { url };
    const queue = new Queue(name, { connection, defaultJobOptions: { removeOnComplete: true } });
    await queue.waitUntilReady();
    const backlog = () => queue.getJobCountByTypes("waiting", "active", "delayed", "failed");
    let worker;
    return {
      send: (body) => queue.add("", body),
      sendMany: (bodies) => queue.addBulk(bodies.map((data) => ({ name: "", data }))),
      consume(handler, concurrency) {
        worker = new Worker(name, handler, { connection, concurrency });
      },
      settle: () => untilEmpty(backlog),
      backlog,
      close: () => Promise.all([worker?.close(), queue.close()]),
    };
  },
};
