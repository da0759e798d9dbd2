import { Bloom, type BloomOptions } from "./bloom.js";
import { Cache, type CacheOptions } from "./cache.js";
import {
  argument,
  type Argument,
  Awaiting,
  dispatch,
  listed,
  many,
  packed,
  type Shape,
  shaped,
} from "./command.js";
import { calling, InvalidArgument } from "./errors.js";
import { camelCase, type Counters, type Events, newEmitter, outlet, retire } from "./events.js";
import { inHandler } from "./handlers.js";
import { type LockState, lockState } from "./inspection.js";
import { RateLimiter, type RateOptions } from "./limiter.js";
import { Lock, type LockOptions, RwLock, type SemaphoreOptions } from "./lock.js";
import { addon, type Client as Native, type Content } from "./native.js";
import { Pipeline } from "./pipeline.js";
import { tidyAtExit } from "./process.js";
import { type SubscribeOptions, Subscription } from "./pubsub.js";
import { Queue, type QueueOptions } from "./queue.js";
import { run } from "./run.js";
import { scanItems, type ScanOptions, scanPairs } from "./scan.js";
import { type Body, transact, type TransactionOptions } from "./transaction.js";
import { describe, entries, only } from "./values.js";

export interface ClientOptions {
  /** Goes in front of the name of every lock, queue, cache, filter and limiter. */
  namespace?: string;
  /** How long a call tries to reach the server, or bears its silence, in ms. Default: 5000. */
  timeout?: number;
  /** Use locks and queues even where the server may evict their keys. */
  allowEviction?: boolean;
  /** How many blocking commands, long pipelines and transactions can run at once. Default: 128. */
  poolSize?: number;
  /** How many of their connections stay open when idle. Default: 32. */
  poolIdle?: number;
  /** How long one waits for a free connection, in ms. Default: 5000. */
  poolWait?: number;
  /** How many replicas must have a write. Default: all with Sentinel or Cluster, else one if any. */
  replicas?: number;
  /** A lock or a message that is held for this long, in ms, is reported. Default: 600 000. */
  warnAfter?: number;
}

/** A handle on one server. An idle one does not keep the process alive. */
export class Client extends Awaiting {
  readonly #native: Native;
  readonly #number: number;
  #events: Events | undefined;

  /** Connects on first use, to `url` or else to `$REDIS_URL`. */
  constructor(url?: string, options?: ClientOptions) {
    super();
    if (url !== undefined && typeof url !== "string") {
      throw new InvalidArgument(`the URL must be a string, not ${describe(url)}`);
    }
    const [journal, number] = outlet();
    this.#number = number;
    // A worker thread's `process.env` is not the one that the core sees.
    this.#native = calling(
      () => new addon.Client(url ?? process.env.REDIS_URL, entries(options), journal, number),
    );
    tidyAtExit(this.#native);
  }

  /** @internal */
  get native(): Native {
    return this.#native;
  }

  /** Where a lost lock, a handler's error and the like are emitted, until the client is closed. */
  get events(): Events {
    return (this.#events ??= newEmitter(this.#number));
  }

  /** What it has done so far. It costs no round trip. */
  counters(): Counters {
    const named = this.#native.counters().map(([name, count]) => [camelCase(name), count]);
    return Object.fromEntries(named);
  }

  /** Connects now, to find a wrong address or password early. */
  async connect(): Promise<this> {
    await run((inbox) => this.#native.connect(inbox));
    return this;
  }

  /** Replaces the URL's credentials. Held locks and running workers carry on. */
  setCredentials(user: string | undefined, password: string): void {
    if (typeof (user ?? "") !== "string" || typeof password !== "string") {
      throw new InvalidArgument("the user and the password must be strings");
    }
    this.#native.setCredentials(user, password);
  }

  /** @internal */
  [dispatch](args: () => Content[], shape: Shape): Promise<unknown> {
    return shaped(
      run((inbox) => this.#native.call(inbox, packed(args()), shape.buffers)),
      shape,
    );
  }

  /** Gathers commands to send together. With `atomic`, they run as one step. */
  pipeline(options?: { atomic?: boolean }): Pipeline {
    return new Pipeline(this.#native.pipeline(Boolean(only(options, "atomic").atomic)));
  }

  /**
   * Has `add` put each item's commands on a pipeline, which is sent whenever it is full. `progress` gets
   * the number of items loaded so far, and the result is the total.
   */
  bulkLoad<T>(
    items: Iterable<T> | AsyncIterable<T>,
    add: (pipeline: Pipeline, item: T) => unknown,
    progress?: (loaded: number) => unknown,
  ): Promise<number> {
    return this.pipeline().load(items, add, progress);
  }

  /** Runs `body`, again if what it read has changed, and commits its writes. */
  transaction<T>(body: Body<T>, options?: TransactionOptions): Promise<T> {
    return transact(this.#native, body, options);
  }

  /** Deletes any number of keys, in slices, and resolves to how many existed. */
  deleteMany(keys: Iterable<Argument>): Promise<number> {
    return run((inbox) => this.#native.deleteMany(inbox, many(keys)));
  }

  /** Deletes the keys that match a glob, without holding up the server. */
  deleteMatching(pattern: Argument): Promise<number> {
    return run((inbox) => this.#native.deleteMatching(inbox, argument(pattern, 0)));
  }

  /** Walks the keys. As with the server's own scans, an item may come more than once. */
  scanIterator(options?: ScanOptions & { type?: string }): AsyncIterableIterator<string> {
    return scanItems(this.#native, ["SCAN"], options);
  }

  sscanIterator(key: Argument, options?: ScanOptions): AsyncIterableIterator<string> {
    return scanItems(this.#native, ["SSCAN", key], options);
  }

  hscanIterator(
    key: Argument,
    options?: ScanOptions,
  ): AsyncIterableIterator<[field: string, value: string]> {
    return scanPairs(this.#native, ["HSCAN", key], options);
  }

  zscanIterator(
    key: Argument,
    options?: ScanOptions,
  ): AsyncIterableIterator<[member: string, score: string]> {
    return scanPairs(this.#native, ["ZSCAN", key], options);
  }

  /** Subscribes, and resolves once the server has confirmed it. */
  async subscribe(
    channels: Argument | Iterable<Argument>,
    options?: SubscribeOptions,
  ): Promise<Subscription> {
    const { patterns = [], ...rest } = options ?? {};
    return new Subscription(
      await run((inbox) =>
        this.#native.subscribe(inbox, many(channels), many(patterns), entries(rest)),
      ),
    );
  }

  /** The mutex whose key is `name`. */
  lock(name: string, options?: LockOptions): Lock {
    return new Lock(calling(() => this.#native.lock(name, entries(options))));
  }

  /** The read-write lock whose key is `name`. */
  rwlock(name: string, options?: LockOptions): RwLock {
    return new RwLock(calling(() => this.#native.rwlock(name, entries(options))));
  }

  /** The semaphore whose key is `name`. */
  semaphore(name: string, options: SemaphoreOptions): Lock {
    return new Lock(calling(() => this.#native.semaphore(name, entries(options))));
  }

  /** The mutexes of all these names as one. Such locks cannot deadlock each other. */
  multiLock(names: Iterable<string>, options?: LockOptions): Lock {
    return new Lock(calling(() => this.#native.multiLock(listed(names), entries(options))));
  }

  /** Who holds the lock of this name, whatever its kind, and who waits for it. */
  async inspectLock(name: string): Promise<LockState> {
    return lockState(await run((inbox) => this.#native.inspectLock(inbox, name)));
  }

  /** Stops its holders from renewing, and resolves to how many. Their leases then run out. */
  revokeLock(name: string): Promise<number> {
    return run((inbox) => this.#native.revokeLock(inbox, name));
  }

  cache<T = unknown>(name: string, options?: CacheOptions): Cache<T> {
    const bloom = options?.bloom ?? undefined;
    if (bloom !== undefined && !(bloom instanceof Bloom)) {
      throw new InvalidArgument(`bloom must be a Bloom filter, not ${describe(bloom)}`);
    }
    const rest = entries(options)?.filter(([option]) => option !== "bloom");
    return new Cache(calling(() => this.#native.cache(name, bloom?.native, rest)));
  }

  bloom(name: string, options: BloomOptions): Bloom {
    return new Bloom(calling(() => this.#native.bloom(name, entries(options))));
  }

  rateLimiter(name: string, options: RateOptions): RateLimiter {
    return new RateLimiter(calling(() => this.#native.rateLimiter(name, entries(options))));
  }

  /** The queue whose list of ready messages is `name`. */
  queue<T = unknown>(name: string, options?: QueueOptions): Queue<T> {
    return new Queue(
      calling(() => this.#native.queue(name, entries(options))),
      this.#number,
    );
  }

  /** Stops workers as `Worker.stop` does, releases guards, and disconnects. */
  async close(options?: { timeout?: number }): Promise<void> {
    const { timeout } = only(options, "timeout");
    const closing = run((inbox) => this.#native.close(inbox, timeout)).then(() =>
      retire(this.#number),
    );
    if (!(await inHandler())) await closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/** Connects to `url`, or else to `$REDIS_URL`, and checks that the server answers. */
export async function connect(url?: string, options?: ClientOptions): Promise<Client> {
  return new Client(url, options).connect();
}
