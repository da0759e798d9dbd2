// Plays a round for each line of input, as run.py describes.

import { rejects } from "node:assert/strict";
import { createInterface } from "node:readline";

import { connect, LockTimeout, Retry, ServerError } from "redkit";

// One signal for every call, as a program's shutdown signal would be.
const { signal } = new AbortController();

function handle(message) {
  if (message.data === 0 && message.attempt === 1) throw new Retry(2);
}

async function count(read, write) {
  await read.get("count");
  write.incr("count");
}

async function play(client, name) {
  const [lock, queue] = [client.lock(`${name}:lock`), client.queue(name)];
  await lock.run(async (guard) => {
    await rejects(lock.acquire({ wait: 2, signal }), LockTimeout);
    await rejects(lock.acquire({ signal: AbortSignal.timeout(2) }));
    guard.signal.throwIfAborted();
    await guard.transaction(count);
  });

  await queue.send(Buffer.alloc(2000), { group: name, dedupeKey: name });
  await (await queue.receive({ signal })).deadLetter("on purpose");
  await queue.purgeDead();
  await client.queue("work").sendMany(Array(20).keys());

  await client.semaphore(`${name}:permits`, { permits: 2 }).run(() => {});
  await client.cache("cache", { ttl: 1000 }).get(name, String);
  await client.rateLimiter("rate", { limit: 10 }).acquire(name);

  const events = await client.subscribe(name);
  await client.pipeline().publish(name, "news").del("count").execute();
  await events.receive({ signal });
  events.close();
  await rejects(client.call("NONSENSE"), ServerError);
}

const client = await connect();
client.queue("work").consume(handle, { concurrency: 4 });
const leaked = [];
for await (const name of createInterface(process.stdin)) {
  await play(client, name);
  const visitor = await connect();
  const helper = visitor.queue("work").consume(handle);
  await (await visitor.lock(name).acquire()).release();
  if (name.startsWith("leak")) {
    await visitor.queue(name).send("left");
    leaked.push([visitor, helper, Buffer.alloc(500_000, 1)]);
  } else {
    await visitor.close();
  }
  // Garbage is not a leak.
  if (name.endsWith("00")) globalThis.gc();
  console.log(name);
}
await Promise.all([client, ...leaked.map(([visitor]) => visitor)].map((each) => each.close()));
