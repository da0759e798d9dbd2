import { AsyncLocalStorage } from "node:async_hooks";

import { calling, InvalidArgument, LockLost } from "./errors.js";
import type * as native from "./native.js";
import { type Cancellable, lossSignal, run } from "./run.js";
import { type Body, transact, type TransactionOptions } from "./transaction.js";
import { describe, only } from "./values.js";

/** Durations are in milliseconds. */
export interface LockOptions {
  /** How long the lock outlives a holder that dies. A live one renews it. Default: 30 000. */
  lease?: number;
  /** How long to wait before `LockTimeout`. Default: until it is won. */
  wait?: number;
  /** The lock is lost after this long, even by a live holder. */
  maxHold?: number;
  /** A label for operators. */
  holder?: string;
  /** Code inside its `run` may take it again. */
  reentrant?: boolean;
}

export interface SemaphoreOptions extends LockOptions {
  /** All who use the semaphore must agree on it. */
  permits: number;
  /** How many permits each acquire takes. Default: 1. */
  weight?: number;
}

export interface AcquireOptions extends Cancellable {
  /** Overrides the lock's own `wait`. */
  wait?: number;
}

/** A number for each `run` of a re-entrant lock that the caller is inside. It costs nothing until one is used. */
const enclosing = new AsyncLocalStorage<number[]>();
let lastOwner = 0;

/** Proof of holding a lock. Keep it: one that is garbage-collected releases the lock. */
export class Guard {
  readonly #native: native.Guard;
  #signal: AbortSignal | undefined;

  /** @internal */
  constructor(guard: native.Guard) {
    this.#native = guard;
  }

  /** A number that is larger with every grant of this lock. */
  get fence(): number {
    return this.#native.fence;
  }

  /** Each of the lock's names, and its fence. */
  get fences(): Record<string, number> {
    return Object.fromEntries(this.#native.fences);
  }

  /** False as soon as the lease can no longer be trusted. It costs no round trip. */
  get held(): boolean {
    return this.#native.held;
  }

  /** Aborts with `LockLost` when the lock is lost. */
  get signal(): AbortSignal {
    return (this.#signal ??= lossSignal(
      this.held,
      (inbox) => this.#native.ended(inbox),
      () => this.#loss(),
    ));
  }

  /** Has `callback` run if the lock is lost, or already has been. */
  onLost(callback: (loss: LockLost) => unknown): void {
    if (typeof callback !== "function")
      throw new InvalidArgument(`onLost takes a function, not ${describe(callback)}`);
    void run((inbox) => this.#native.ended(inbox), undefined, false).then(
      (lost) => lost && callback(this.#loss() as LockLost),
    );
  }

  #loss(): unknown {
    try {
      return this.check();
    } catch (loss) {
      return loss;
    }
  }

  /** Throws `LockLost` unless the lock is held. */
  check(): void {
    calling(() => this.#native.check());
  }

  /** Like `Client.transaction`, but it commits only while the lock is held. */
  transaction<R>(body: Body<R>, options?: TransactionOptions): Promise<R> {
    return transact(this.#native, body, options);
  }

  /** Rejects with `LockLost` if the lock was not held up to now. A second call does nothing. */
  release(): Promise<void> {
    return run((inbox) => this.#native.release(inbox));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }
}

/** A named lock of any kind. Tasks that share one `Lock` contend as any others do. */
export class Lock {
  readonly #native: native.Lock;
  readonly #reentrant: boolean;

  /** @internal */
  constructor(lock: native.Lock) {
    this.#native = lock;
    this.#reentrant = lock.reentrant;
  }

  /** The lock's key, namespace included. */
  get name(): string {
    return this.#native.name;
  }

  #owners(): number[] | undefined {
    return this.#reentrant ? [...(enclosing.getStore() ?? []), ++lastOwner] : undefined;
  }

  /** Waits in line, and rejects with `LockTimeout` after `wait`. */
  acquire(options?: AcquireOptions): Promise<Guard> {
    return this.#acquire(this.#owners(), options);
  }

  async #acquire(
    owners: number[] | undefined,
    options: AcquireOptions | undefined,
  ): Promise<Guard> {
    const { wait, signal } = only(options, "wait", "signal");
    return new Guard(await run((inbox) => this.#native.acquire(inbox, wait, owners), signal));
  }

  /** Takes the lock if it is free and nobody is waiting. */
  async tryAcquire(options?: Cancellable): Promise<Guard | null> {
    const guard = await run(
      (inbox) => this.#native.tryAcquire(inbox, this.#owners()),
      only(options, "signal").signal,
    );
    return guard ? new Guard(guard) : null;
  }

  /** Runs `body` under the lock. It rejects with `LockLost` if the lease did not cover a body that succeeded. */
  async run<T>(body: (guard: Guard) => T | PromiseLike<T>, options?: AcquireOptions): Promise<T> {
    if (typeof body !== "function")
      throw new InvalidArgument(`run takes a function, not ${describe(body)}`);
    const owners = this.#owners();
    const guard = await this.#acquire(owners, options);
    let result: T;
    try {
      result = await (owners ? enclosing.run(owners, body, guard) : body(guard));
    } catch (error) {
      await guard
        .release()
        .catch((loss: unknown) => loss instanceof LockLost || Promise.reject(loss));
      throw error;
    }
    await guard.release();
    return result;
  }
}

/** One writer or any number of readers, served in the order that they came. */
export class RwLock {
  readonly #read: Lock;
  readonly #write: Lock;

  /** @internal */
  constructor([read, write]: [native.Lock, native.Lock]) {
    this.#read = new Lock(read);
    this.#write = new Lock(write);
  }

  /** The lock that readers share. */
  read(): Lock {
    return this.#read;
  }

  /** The lock that a writer has alone. */
  write(): Lock {
    return this.#write;
  }
}
