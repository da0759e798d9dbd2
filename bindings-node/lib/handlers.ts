// What a handler throws, and what the core is told about it.

import { inspect } from "node:util";

import type { Verdict } from "./native.js";

/** Puts the message back at the head of the queue. No attempt is spent. */
export class Rollback extends Error {
  override name = "Rollback";
}

/** Has the message delivered again after `delay` ms, or the queue's backoff. It spends an attempt. */
export class Retry extends Error {
  override name = "Retry";
  readonly delay: number | undefined;

  constructor(delay?: number | { delay?: number }) {
    super("a retry was asked for");
    this.delay = typeof delay === "object" ? delay?.delay : delay;
  }
}

/** Moves the message to the dead letters now, with this error's message as the reason. */
export class DeadLetter extends Error {
  override name = "DeadLetter";
}

/** @internal */
export function judge(error: unknown): Verdict {
  if (error instanceof Rollback || error === Rollback) return ["rollback", undefined];
  if (error instanceof Retry) return ["retry", error.delay];
  if (error instanceof DeadLetter) return ["dead", error.message];
  return ["error", error instanceof Error ? `${error.name}: ${error.message}` : inspect(error)];
}

/**
 * @internal Whether a handler is waiting for the caller, which must then not wait for that handler.
 *
 * V8's async stack trace shows who awaits whom. `AsyncLocalStorage` would slow every promise in the
 * process, and would also count work that a handler started and left behind.
 */
export async function inHandler(): Promise<boolean> {
  // The chain of awaits is complete only once the caller has returned its promise.
  await Promise.resolve();
  const { stackTraceLimit, prepareStackTrace } = Error;
  try {
    Error.stackTraceLimit = Infinity;
    Error.prepareStackTrace = (_, frames) =>
      frames.some((frame) => frame.getFunctionName() === "runRedkitHandlers");
    return new Error().stack as unknown as boolean;
  } finally {
    Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  }
}
