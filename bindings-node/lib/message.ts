import { LockLost } from "./errors.js";
import type * as native from "./native.js";
import { lossSignal, run } from "./run.js";
import { type Body, transact, type TransactionOptions } from "./transaction.js";
import { untagged } from "./values.js";

const UNREAD = Symbol();

/** One delivery of a message. Settling one that is no longer held rejects with `LockLost`. */
export class Message<T = unknown> {
  readonly #native: native.Message;
  #data: T | typeof UNREAD = UNREAD;
  #signal: AbortSignal | undefined;

  /** @internal */
  constructor(message: native.Message) {
    this.#native = message;
  }

  /** A buffer, a string or a JSON value, as it was sent. */
  get data(): T {
    if (this.#data === UNREAD) this.#data = untagged<T>(this.#native.content());
    return this.#data as T;
  }

  get id(): string {
    return this.#native.id;
  }

  /** Which attempt this is, from 1. */
  get attempt(): number {
    return this.#native.attempt;
  }

  get rollbacks(): number {
    return this.#native.rollbacks;
  }

  get group(): string | undefined {
    return this.#native.group ?? undefined;
  }

  get headers(): Record<string, string> {
    return Object.fromEntries(this.#native.headers);
  }

  /** False once it is settled, or its handler should give up: it will be delivered again. */
  get held(): boolean {
    return this.#native.held;
  }

  /** Aborts on a lost lease, a time limit, or a stop that ran out of time. */
  get signal(): AbortSignal {
    return (this.#signal ??= lossSignal(
      this.held,
      (inbox) => this.#native.ended(inbox),
      () => new LockLost(`message ${this.id} is no longer held`),
    ));
  }

  /** @internal */
  settle(verdict: native.Verdict): Promise<void> {
    return run((inbox) => this.#native.settle(inbox, verdict));
  }

  /** Marks it done. */
  ack(): Promise<void> {
    return this.settle(undefined);
  }

  /** Like `Client.transaction`, but it acks in the same commit, so its writes apply once. */
  transaction<R>(body: Body<R>, options?: TransactionOptions): Promise<R> {
    return transact(this.#native, body, options);
  }

  /** Puts it back at the head of the queue. No attempt is spent. */
  rollback(): Promise<void> {
    return this.settle(["rollback", undefined]);
  }

  /** Has it delivered again after `delay` ms, or the queue's backoff. It spends an attempt. */
  retry(delay?: number | { delay?: number }): Promise<void> {
    return this.settle(["retry", typeof delay === "object" ? delay?.delay : delay]);
  }

  /** Moves it to the dead letters. */
  deadLetter(reason?: string): Promise<void> {
    return this.settle(["dead", reason]);
  }
}
