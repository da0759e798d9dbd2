// The whole process's part: termination signals, and exit.

import { deliver } from "./events.js";
import type { Client } from "./native.js";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** How to stop each worker that is running. */
export const workers = new Set<() => void>();
let waits = 0;

function restore(): void {
  for (const signal of SIGNALS) process.off(signal, stopWorkers);
}

function stopWorkers(): void {
  // A second signal does what it always did, for an operator who will not wait.
  restore();
  for (const stop of workers) stop();
}

/** Has Ctrl-C and SIGTERM stop every worker, until `waiting` settles. */
export async function stoppingOnSignals(waiting: Promise<void>): Promise<void> {
  if (waits++ === 0) for (const signal of SIGNALS) process.on(signal, stopWorkers);
  try {
    await waiting;
  } finally {
    if (--waits === 0) restore();
  }
}

const clients = new Set<WeakRef<Client>>();
const collected = new FinalizationRegistry<WeakRef<Client>>((client) => clients.delete(client));

export function tidyAtExit(client: Client): void {
  const reference = new WeakRef(client);
  clients.add(reference);
  collected.register(client, reference);
}

// The wake-up for an event does not keep the loop going, so it can come too late.
process.on("beforeExit", deliver);

process.on("exit", () => {
  for (const client of clients) client.deref()?.exit();
  deliver();
});
