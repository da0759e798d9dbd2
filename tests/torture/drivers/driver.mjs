// The Node driver; see README.md.

import { createInterface } from "node:readline";

import { Client, DeadLetter, OutcomeUnknown, RedkitError, Retry, Rollback } from "redkit";

const RETRY_DELAY = 20;
const [url, ...numbers] = process.argv.slice(2);
const [timeout, lease, replicas] = numbers.map((word) => (word === "-" ? undefined : Number(word)));
const client = new Client(url, { timeout, replicas });
const [talks, queues] = [new Map(), new Map()];
let jobs = 0;

class Talk {
  cancel = new AbortController();
  orders = [];

  constructor(id) {
    this.id = id;
    talks.set(id, this);
  }

  say(...words) {
    process.stdout.write(`${this.id} ${words.join(" ")}\n`);
  }

  tell(words) {
    this.orders.push(words);
    this.wake?.();
  }

  async hear() {
    if (!this.orders.length) await new Promise((resolve) => (this.wake = resolve));
    return this.orders.shift();
  }

  report(error) {
    const kind = error === this.cancel.signal.reason ? "Cancelled" : error.name;
    this.say("error", kind, error.sent ?? 0, error.message);
  }

  end() {
    talks.delete(this.id);
    this.say("end");
  }
}

function queue(name) {
  const options = { lease, maxAttempts: 1000, partitions: Number(name.split("#")[1] ?? 1) };
  if (!queues.has(name)) queues.set(name, client.queue(name, options));
  return queues.get(name);
}

function lock(mode, name, options) {
  const [weight, permits] = mode.split("/").map(Number);
  if (permits) return client.semaphore(name, { ...options, permits, weight });
  if (mode === "multi") return client.multiLock(name.split(","), options);
  return mode === "mutex" ? client.lock(name, options) : client.rwlock(name, options)[mode]();
}

function transact(talk, owner, keys) {
  return owner.transaction(async (read, write) => {
    const values = [];
    for (const key of keys) values.push(await read.get(key));
    talk.say("read", ...values);
    for (const [name, ...args] of (await talk.hear()).slice(1).map((word) => word.split(","))) {
      if (name === "send") write.send(queue(args[0]), args[1]);
      else write.call(name, ...args);
    }
  });
}

function settle(message, verdict) {
  if (verdict === "retry") return message.retry(RETRY_DELAY);
  return verdict === "dead" ? message.deadLetter() : message[verdict]();
}

/** Takes orders for a guard or for messages, and returns the verdict to leave with. */
async function obey(talk, held) {
  for (;;) {
    const [order, ...args] = await talk.hear();
    try {
      if (order === "leave") return args[0];
      if (order === "transact") await transact(talk, held[0], args);
      if (order === "release") await held[0].release();
      if (order === "settle") await settle(held[args[0]], args[1]);
      talk.say("ok", order === "held" ? Number(held[0].held) : "");
    } catch (error) {
      talk.report(error);
    }
  }
}

function fate(reply) {
  if (reply instanceof RedkitError) return reply instanceof OutcomeUnknown ? "?" : "-";
  return reply;
}

const calls = {
  async lock(talk, [mode, names, wait, holder], signal) {
    const guard = await lock(mode, names, { lease, holder }).acquire({ wait: +wait, signal });
    talk.say("ok", ...names.split(",").map((name) => guard.fences[name]));
    await obey(talk, [guard]);
  },

  async send(talk, [name, group, dedupeKey, delay, priority, ...bodies], signal) {
    const given = Object.entries({ group, dedupeKey, delay: +delay, priority: +priority });
    const options = Object.fromEntries(given.filter(([, value]) => value && value !== "-"));
    if (bodies.length === 1) await queue(name).send(bodies[0], { ...options, signal });
    else await queue(name).sendMany(bodies, { ...options, signal });
    talk.say("ok");
  },

  async receive(talk, [name, wait], signal) {
    const message = await queue(name).receive({ wait: +wait, signal });
    talk.say("ok", message?.data);
    if (message) await obey(talk, [message]);
  },

  async consume(talk, [name, ...sizes]) {
    const handle = async (messages) => {
      const job = new Talk(`j${jobs++}`);
      talk.say("job", job.id, ...messages.map((message) => message.data));
      const verdict = await obey(job, messages);
      job.end();
      if (verdict === "rollback") throw new Rollback();
      if (verdict === "retry") throw new Retry(RETRY_DELAY);
      if (verdict === "dead") throw new DeadLetter("told to");
    };
    const [concurrency, batchSize] = sizes.map(Number);
    const worker = batchSize
      ? queue(name).consumeBatch(handle, { concurrency, batchSize })
      : queue(name).consume((message) => handle([message]), { concurrency });
    await talk.hear();
    await worker.stop({ timeout: lease });
    talk.say("ok");
  },

  async commands(talk, words, signal) {
    const [lines, pipeline] = [words.map((word) => word.split(",")), client.pipeline()];
    for (const line of lines) pipeline.call(...line);
    const sent = lines.length > 1 ? pipeline.execute({ signal }) : client.call(...lines[0]);
    const replies = await sent.catch((error) => error.replies ?? Promise.reject(error));
    talk.say("ok", ...[replies].flat().map(fate));
  },

  async transact(talk, keys) {
    await transact(talk, client, keys);
    talk.say("ok");
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [verb, id, ...words] = line.trim().split(/ +/);
  const talk = verb === "open" ? new Talk(id) : talks.get(id);
  if (!talk) process.stdout.write(`${id} end\n`);
  else if (verb === "tell") talk.tell(words);
  else if (verb === "cancel") talk.cancel.abort();
  else {
    calls[words[0]](talk, words.slice(1), talk.cancel.signal)
      .catch((error) => talk.report(error))
      .finally(() => talk.end());
  }
}
process.exit();
