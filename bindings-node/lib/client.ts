import { calling, InvalidArgument } from "./errors.js";
import { inHandler } from "./handlers.js";
import { Lock, type LockOptions } from "./lock.js";
import { addon, type Client as Native, type Content } from "./native.js";
import { tidyAtExit } from "./process.js";
import { Queue, type QueueOptions } from "./queue.js";
import { run } from "./run.js";
import { describe, entries, only, rawContent } from "./values.js";

export interface ClientOptions {
  /** Goes in front of every lock's and queue's name. */
  namespace?: string;
  /** How long a call tries to reach the server, or bears its silence, in ms. Default: 5000. */
  timeout?: number;
  /** Use locks and queues even where the server may evict their keys. */
  allowEviction?: boolean;
}

export type Argument = string | number | bigint | Uint8Array;
/** An integer that a number cannot hold exactly comes as a bigint. */
export type Reply<Text = string> = null | number | bigint | Text | Error | Reply<Text>[];

function argument(value: unknown, position: number): Content {
  const numeric = typeof value === "bigint" || (typeof value === "number" && !Number.isNaN(value));
  const content = numeric ? `${value}` : rawContent(value);
  if (content !== undefined) return content;
  throw new InvalidArgument(
    `a command's argument ${position} must be a string, bytes or a number, not ${describe(value)}`,
  );
}

/** A handle on one server. An idle one does not keep the process alive. */
export class Client {
  readonly #native: Native;

  /** Connects on first use, to `url` or else to `$REDIS_URL`. */
  constructor(url?: string, options?: ClientOptions) {
    if (url !== undefined && typeof url !== "string") {
      throw new InvalidArgument(`the URL must be a string, not ${describe(url)}`);
    }
    // A worker thread's `process.env` is not the one that the core sees.
    this.#native = calling(() => new addon.Client(url ?? process.env.REDIS_URL, entries(options)));
    tidyAtExit(this.#native);
  }

  /** Connects now, to find a wrong address or password early. */
  async connect(): Promise<this> {
    await run((inbox) => this.#native.connect(inbox));
    return this;
  }

  /** Runs any command, once. Strings in the reply are decoded as UTF-8. */
  call(...args: [string, ...Argument[]]): Promise<Reply> {
    return run((inbox) => this.#native.call(inbox, args.map(argument), false)) as Promise<Reply>;
  }

  /** Like `call`, with the reply's strings as buffers. */
  callBuffer(...args: [string, ...Argument[]]): Promise<Reply<Buffer>> {
    return run((inbox) => this.#native.call(inbox, args.map(argument), true)) as Promise<
      Reply<Buffer>
    >;
  }

  /** The lock whose key is `name`. */
  lock(name: string, options?: LockOptions): Lock {
    return new Lock(calling(() => this.#native.lock(name, entries(options))));
  }

  /** The queue whose list of ready messages is `name`. */
  queue<T = unknown>(name: string, options?: QueueOptions): Queue<T> {
    return new Queue(calling(() => this.#native.queue(name, entries(options))));
  }

  /** Stops workers as `Worker.stop` does, releases guards, and disconnects. */
  async close(options?: { timeout?: number }): Promise<void> {
    const { timeout } = only(options, "timeout");
    const closing = run((inbox) => this.#native.close(inbox, timeout));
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
