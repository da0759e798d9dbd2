// Aids for testing code that uses redkit: `import { LocalServer } from "redkit/testing"`.

import type { Client } from "./client.js";
import { calling, InvalidArgument } from "./errors.js";
import { deliver } from "./events.js";
import { judge } from "./handlers.js";
import type { Message } from "./message.js";
import { addon, type LocalServer as Native, type Verdict } from "./native.js";
import type { Queue } from "./queue.js";
import { run } from "./run.js";
import { describe, only } from "./values.js";

// Keeps a server whose caller has kept only its URL.
const running = new Set<Native>();

/** A real server on a free loopback port. It saves nothing, and ends with this process. */
export class LocalServer {
  readonly #native: Native;
  readonly url: string;
  readonly port: number;
  /** Its Unix socket, except on Windows. */
  readonly socket: string | undefined;
  readonly pid: number;

  /** Starts `program`, or else `redis-server` or `valkey-server`, and blocks until it listens. */
  constructor(options?: { program?: string; args?: string[] }) {
    const { program, args = [] } = only(options, "program", "args");
    if (!Array.isArray(args) || [program ?? "", ...args].some((it) => typeof it !== "string"))
      throw new InvalidArgument("program must be a string, and args an array of strings");
    const server = calling(() => new addon.LocalServer(program, args));
    this.#native = server;
    this.url = server.url;
    this.port = server.port;
    this.socket = server.socket ?? undefined;
    this.pid = server.pid;
    running.add(server);
  }

  /** Kills it, and deletes its folder. A second call does nothing. */
  stop(): void {
    this.#native.stop();
    running.delete(this.#native);
  }

  [Symbol.dispose](): void {
    this.stop();
  }
}

/**
 * Calls `handler` until no message is ready, and resolves to how often. Outcomes are as in a worker,
 * but it rejects with a handler's error, and if messages remain after `limit` calls, 10 000 by default.
 */
export async function drain<T>(
  queue: Queue<T>,
  handler: (message: Message<T>) => unknown,
  options?: { limit?: number },
): Promise<number> {
  const { limit = 10_000 } = only(options, "limit");
  if (typeof handler !== "function")
    throw new InvalidArgument(`a handler must be a function, not ${describe(handler)}`);
  for (let count = 0; count < limit; count++) {
    const message = await queue.receive({ wait: 0 });
    if (!message) return count;
    let verdict: Verdict, thrown: unknown;
    try {
      await handler(message);
    } catch (error) {
      verdict = judge((thrown = error));
    }
    if (message.held) await message.settle(verdict);
    if (verdict?.[0] === "error") throw thrown;
  }
  if ((await queue.stats()).ready === 0) return limit;
  throw new Error(
    `queue ${JSON.stringify(queue.name)} still has messages after ${limit} deliveries`,
  );
}

/** Takes the lock of this name from the client's guards, as if its lease had run out. */
export async function loseLock(client: Client, name: string): Promise<void> {
  await run((inbox) => client.native.loseLock(inbox, name));
  // So that the guards' signals have aborted.
  await run(addon.afterWaits);
  deliver();
}
