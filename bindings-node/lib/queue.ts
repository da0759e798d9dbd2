import { calling, InvalidArgument } from "./errors.js";
import { Message } from "./message.js";
import type * as native from "./native.js";
import { type Cancellable, run } from "./run.js";
import { describe, entries, only, rawContent, toJson } from "./values.js";
import { Worker } from "./worker.js";

const ID_LENGTH = 26;

/** Durations are in milliseconds. All but `maxLength` and `partitions` act where messages are consumed. */
export interface QueueOptions {
  /** How long messages stay with a consumer that has died. Default: 30 000. */
  lease?: number;
  /** A message is dead after this many failed attempts. Default: 10. */
  maxAttempts?: number;
  /** The delay before the first retry, which doubles each time. Default: 1000. */
  backoff?: number;
  /** The longest delay between retries. Default: 600 000. */
  maxBackoff?: number;
  /** A message is dead when it is rolled back more often than this. */
  maxRollbacks?: number;
  /** Sends fail or wait while this many messages are waiting. */
  maxLength?: number;
  /** At most this many deliveries in any `ratePeriod`, over all consumers that set it. */
  rateLimit?: number;
  /** Default: 1000. */
  ratePeriod?: number;
  /** Workers delete dead letters older than this. Default: they are kept. */
  deadRetention?: number;
  /** Spreads it over this many slots of a Cluster. Senders must agree on it. Default: 1. */
  partitions?: number;
}

/** Durations are in milliseconds. */
export interface SendOptions {
  delay?: number;
  /** Deliver it no sooner than this, by the server's clock. */
  at?: Date | number;
  /** From 0, the default, to 9. Higher goes first. */
  priority?: number;
  /** One group's messages run one at a time, in the order they were sent. */
  group?: string;
  /** While a message with this key is waiting or running, another send returns that one's id. */
  dedupeKey?: string;
  /** The key also holds for this long after the send, even if the message is done. */
  dedupeWindow?: number;
  headers?: Record<string, string>;
  /** How long to wait for room in a full queue before `QueueFull`. Default: not at all. */
  wait?: number;
}

export interface ConsumeOptions {
  /** How many handlers run at once. Default: 1, which keeps the queue's order. */
  concurrency?: number;
  /** A handler that runs for longer, in ms, is signalled, and its attempt has failed. */
  timeLimit?: number;
}

/** How many messages a queue has in each state. */
export interface Stats {
  ready: number;
  active: number;
  delayed: number;
  dead: number;
  paused: boolean;
}

/** A copy of a message that is waiting or dead. The last three fields are for dead ones. */
export interface Snapshot<T = unknown> {
  id?: string;
  /** A buffer if it cannot be read as what it was sent as. */
  data: T | Buffer;
  attempts: number;
  priority: number;
  group?: string;
  headers: Record<string, string>;
  sentAt?: Date;
  error?: string;
  diedAt?: Date;
  /** Pass it to `deadLetters` as `after`, for the next page. */
  cursor?: string;
}

function snapshot<T>({
  content,
  json,
  headers,
  sentAt,
  diedAt,
  ...rest
}: native.Snapshot): Snapshot<T> {
  return {
    ...rest,
    data: json ? JSON.parse(content as string) : content,
    headers: Object.fromEntries(headers),
    ...(sentAt && { sentAt: new Date(sentAt) }),
    ...(diedAt && { diedAt: new Date(diedAt) }),
  };
}

/** A message with options of its own, for `sendMany`. */
export class Outgoing<T> {
  constructor(
    readonly data: T,
    readonly options: SendOptions,
  ) {}
}

/** A named queue that delivers each message until it is acked or dead. */
export class Queue<T = unknown> {
  readonly #native: native.Queue;
  readonly #client: number;

  /** @internal */
  constructor(queue: native.Queue, client: number) {
    this.#native = queue;
    this.#client = client;
  }

  /** The key of the queue's list of ready messages, namespace included. */
  get name(): string {
    return this.#native.name;
  }

  /** @internal */
  get native(): native.Queue {
    return this.#native;
  }

  /** Sends bytes, a string or a JSON value, and resolves to its id once the server has it. */
  send(data: T, options?: SendOptions & Cancellable): Promise<string> {
    return run((inbox) => {
      if (data instanceof Outgoing)
        throw new InvalidArgument("Outgoing is for sendMany; send takes options itself");
      const raw = rawContent(data);
      return this.#native.send(inbox, raw ?? toJson(data), raw === undefined, entries(options));
    }, options?.signal);
  }

  /** Sends messages in order. The options go to each item that is not an `Outgoing`. */
  async sendMany(
    items: Iterable<T | Outgoing<T>>,
    options?: SendOptions & Cancellable,
  ): Promise<string[]> {
    if (typeof items !== "object" || !items?.[Symbol.iterator] || ArrayBuffer.isView(items)) {
      throw new InvalidArgument(
        `sendMany takes an iterable of messages, not ${describe(items)}; use send for one`,
      );
    }
    const all = [...items];
    const json = new Uint8Array(all.length);
    const own: [number, native.Entries][] = [];
    const contents = all.map((item, position) => {
      if (item instanceof Outgoing) own.push([position, entries(item.options)]);
      const data = item instanceof Outgoing ? item.data : item;
      return rawContent(data) ?? ((json[position] = 1), toJson(data));
    });
    const ids = await run(
      (inbox) => this.#native.sendMany(inbox, contents, json, entries(options), own),
      options?.signal,
    );
    return contents.map((_, position) =>
      ids.slice(position * ID_LENGTH, (position + 1) * ID_LENGTH),
    );
  }

  /** Starts calling `handler`. A message is done when it returns or resolves. */
  consume(handler: (message: Message<T>) => unknown, options?: ConsumeOptions): Worker {
    return this.#start(handler, options, false, (job) => new Message<T>(job as native.Message));
  }

  /** Like `consume`, with arrays of up to `batchSize` (100). What the handler does not settle gets its outcome. */
  consumeBatch(
    handler: (messages: Message<T>[]) => unknown,
    options?: ConsumeOptions & { batchSize?: number },
  ): Worker {
    return this.#start(handler, options, true, (job) =>
      (job as native.Message[]).map((one) => new Message<T>(one)),
    );
  }

  #start<J>(
    handler: (job: J) => unknown,
    options: object | undefined,
    batches: boolean,
    wrap: (job: native.Job) => J,
  ): Worker {
    if (typeof handler !== "function")
      throw new InvalidArgument(`a handler must be a function, not ${describe(handler)}`);
    const worker = calling(() => this.#native.consume(entries(options), batches));
    return new Worker(worker, this.#client, this.name, (job) => handler(wrap(job)));
  }

  /** Takes the next message, or resolves to null after `wait` ms. Settle it, or it comes again. */
  async receive(options?: { wait?: number } & Cancellable): Promise<Message<T> | null> {
    const { wait, signal } = only(options, "wait", "signal");
    const message = await run((inbox) => this.#native.receive(inbox, wait), signal);
    return message ? new Message(message) : null;
  }

  stats(): Promise<Stats> {
    return run((inbox) => this.#native.stats(inbox));
  }

  /** Copies of the messages that are next to be delivered, 10 by default. */
  async peek(limit?: number): Promise<Snapshot<T>[]> {
    return (await run((inbox) => this.#native.peek(inbox, limit))).map(snapshot<T>);
  }

  /** Stops deliveries to every consumer, until `resume`. */
  pause(): Promise<void> {
    return run((inbox) => this.#native.pause(inbox));
  }

  resume(): Promise<void> {
    return run((inbox) => this.#native.resume(inbox));
  }

  /** Removes a message that is delayed or behind others of its group, and says if it was. */
  cancel(id: string): Promise<boolean> {
    return run((inbox) => this.#native.cancel(inbox, id));
  }

  /** Deletes the messages that are waiting or delayed, and resolves to how many. */
  purge(): Promise<number> {
    return run((inbox) => this.#native.purge(inbox));
  }

  /** A page of dead letters, 100 by default, oldest first, from just after a `cursor`. */
  async deadLetters(options?: {
    limit?: number;
    after?: string | undefined;
  }): Promise<Snapshot<T>[]> {
    const { limit, after } = only(options, "limit", "after");
    return (await run((inbox) => this.#native.deadLetters(inbox, limit, after))).map(snapshot<T>);
  }

  /** Queues the dead letters again, with their attempts restored, and resolves to how many. */
  redrive(): Promise<number> {
    return run((inbox) => this.#native.redrive(inbox));
  }

  /** Deletes the dead letters, and resolves to how many. */
  purgeDead(): Promise<number> {
    return run((inbox) => this.#native.purgeDead(inbox));
  }
}
