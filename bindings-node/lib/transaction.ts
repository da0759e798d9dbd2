import { Awaiting, dispatch, Gathering, packed, type Shape, shaped } from "./command.js";
import { calling, InvalidArgument } from "./errors.js";
import type * as native from "./native.js";
import type { Queue, SendOptions } from "./queue.js";
import { type Cancellable, run } from "./run.js";
import { describe, entries, rawContent, toJson } from "./values.js";

export interface TransactionOptions extends Cancellable {
  /** How often the function may run before `Conflict`. Default: 1000. */
  maxAttempts?: number;
  /** No attempt starts after this long, in ms. Default: 30 000. */
  timeout?: number;
}

/** A transaction's reads. Every key that they touch is watched. */
export class Reads extends Awaiting {
  readonly #native: native.Transaction;
  readonly #signal: AbortSignal | undefined;

  /** @internal */
  constructor(transaction: native.Transaction, signal: AbortSignal | undefined) {
    super();
    this.#native = transaction;
    this.#signal = signal;
  }

  /** @internal */
  [dispatch](args: () => native.Content[], shape: Shape): Promise<unknown> {
    return shaped(
      run((inbox) => this.#native.read(inbox, packed(args()), shape.buffers), this.#signal),
      shape,
    );
  }
}

/** A transaction's writes. They are sent when its function ends, and its reads do not see them. */
export class Writes extends Gathering {
  readonly #native: native.Transaction;

  /** @internal */
  constructor(transaction: native.Transaction) {
    super();
    this.#native = transaction;
  }

  /** @internal */
  [dispatch](args: () => native.Content[]): this {
    calling(() => this.#native.write(packed(args())));
    return this;
  }

  /** Adds a message that is sent if, and only if, the transaction commits. */
  send<T>(queue: Queue<T>, data: T, options?: SendOptions): this {
    if (!queue?.native) throw new InvalidArgument(`send takes a queue, not ${describe(queue)}`);
    const raw = rawContent(data);
    calling(() =>
      this.#native.send(queue.native, raw ?? toJson(data), raw === undefined, entries(options)),
    );
    return this;
  }
}

export type Body<T> = (read: Reads, write: Writes) => T | PromiseLike<T>;

/** @internal */
export async function transact<T>(
  owner: Pick<native.Client, "transaction">,
  body: Body<T>,
  options: TransactionOptions | undefined,
): Promise<T> {
  const transaction = calling(() => owner.transaction(entries(options)));
  const [read, write] = [new Reads(transaction, options?.signal), new Writes(transaction)];
  const stands = (succeeded: boolean): Promise<boolean> =>
    run((inbox) => transaction.conclude(inbox, succeeded), options?.signal);
  try {
    for (;;) {
      let result: T;
      try {
        result = await body(read, write);
      } catch (error) {
        if (await stands(false)) throw error;
        continue;
      }
      if (await stands(true)) return result;
    }
  } finally {
    transaction.abandon();
  }
}
