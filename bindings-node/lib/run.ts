// Turns the core's operations into promises.

import { setImmediate, setInterval } from "node:timers";

import { fromNative } from "./errors.js";
import { addon, type Id, type Inbox } from "./native.js";

export interface Cancellable {
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

interface Waiter {
  resolve(value: never): void;
  reject(reason: unknown): void;
  keepsAlive: boolean;
}

const waiters = new Map<number, Waiter>();
let inbox: Inbox | undefined;

// The process stays alive while a call is awaited, and not for an idle client.
const anchor = setInterval(() => {}, 2 ** 30).unref();
let awaited = 0;
let drainDue = false;

function remove(id: number): Waiter | undefined {
  const waiter = waiters.get(id);
  waiters.delete(id);
  if (waiter?.keepsAlive && --awaited === 0) anchor.unref();
  return waiter;
}

function drain(): void {
  drainDue = false;
  const finished = inbox!.drain(fromNative);
  if (finished.length % 2 === 1) drainSoon();
  for (let index = 0; index + 1 < finished.length; index += 2) {
    const id = finished[index] as number;
    if (id >= 0) remove(id)?.resolve(finished[index + 1] as never);
    else remove(-1 - id)?.reject(finished[index + 1]);
  }
}

/**
 * Calls made in one turn of the loop start together at its end. A wake-up waits for that too, as Node would
 * serve one after another without letting the loop turn.
 */
function drainSoon(): void {
  if (!drainDue) setImmediate(drain);
  drainDue = true;
}

function cancelOnAbort(id: number, waiter: Waiter, signal: AbortSignal): Waiter {
  const abort = (): void => {
    inbox!.cancel(id);
    remove(id)?.reject(signal.reason);
  };
  const finishing = (settle: (value: never) => void) => (value: unknown) => {
    signal.removeEventListener("abort", abort);
    settle(value as never);
  };
  signal.addEventListener("abort", abort);
  return { ...waiter, resolve: finishing(waiter.resolve), reject: finishing(waiter.reject) };
}

/** @internal */
export function run<T>(
  start: (inbox: Inbox) => Id<T>,
  signal?: AbortSignal,
  keepsAlive = true,
): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    try {
      const id = start((inbox ??= new addon.Inbox(drainSoon)));
      drainSoon();
      const waiter = { resolve, reject, keepsAlive };
      waiters.set(id, signal ? cancelOnAbort(id, waiter, signal) : waiter);
      if (keepsAlive && awaited++ === 0) anchor.ref();
    } catch (error) {
      reject(fromNative(error));
    }
  });
}

/** @internal A signal that aborts when `ended` yields true. */
export function lossSignal(
  held: boolean,
  ended: (inbox: Inbox) => Id<boolean>,
  reason: () => unknown,
): AbortSignal {
  if (!held) return AbortSignal.abort(reason());
  const controller = new AbortController();
  void run(ended, undefined, false).then((lost) => lost && controller.abort(reason()));
  return controller.signal;
}
