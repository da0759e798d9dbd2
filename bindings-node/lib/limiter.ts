import { type Argument, keyList } from "./command.js";
import type * as native from "./native.js";
import { type Cancellable, run } from "./run.js";
import { only } from "./values.js";

export interface RateOptions {
  /** How many units each key gains in a period, at an even pace. */
  limit: number;
  /** The period, in ms. Default: 1000. */
  per?: number;
  /** How many units a key can save up, and spend at once. Default: `limit`. */
  burst?: number;
}

export interface CostOptions extends Cancellable {
  /** How many units to spend. Default: 1. */
  cost?: number;
}

export interface Admission {
  allowed: boolean;
  /** If it is not allowed: in how many ms it could be. */
  retryAfter: number;
  /** How many more units the key could spend now. */
  remaining: number;
}

/** In any stretch of time, it admits for each key at most the burst and what the rate adds. */
export class RateLimiter {
  readonly #native: native.RateLimiter;

  /** @internal */
  constructor(limiter: native.RateLimiter) {
    this.#native = limiter;
  }

  /** Spends a key's units if it has them now. */
  async tryAcquire(key: Argument = "", options?: CostOptions): Promise<Admission> {
    const { cost, signal } = only(options, "cost", "signal");
    const answer = await run(
      (inbox) => this.#native.tryAcquire(inbox, keyList([key]), cost),
      signal,
    );
    return typeof answer === "number"
      ? { allowed: true, retryAfter: 0, remaining: answer }
      : { allowed: false, retryAfter: answer[0], remaining: answer[1] };
  }

  /** Waits for its turn. It rejects with `LockTimeout` as soon as that is known to be past `wait` ms. */
  async acquire(key: Argument = "", options?: CostOptions & { wait?: number }): Promise<void> {
    const { cost, wait, signal } = only(options, "cost", "wait", "signal");
    return run((inbox) => this.#native.acquire(inbox, keyList([key]), cost, wait), signal);
  }
}
