import { inHandler, verdict } from "./handlers.js";
import type * as native from "./native.js";
import { stoppingOnSignals, workers } from "./process.js";
import { run } from "./run.js";
import { only } from "./values.js";

type Handle = (job: native.Job) => unknown;

// `inHandler` looks for this function's name.
async function runRedkitHandlers(
  worker: native.Worker,
  queue: string,
  handle: Handle,
  [lane, first]: [number, native.Job],
): Promise<void> {
  for (let job: native.Job | null = first; job;) {
    let outcome: native.Verdict;
    try {
      await handle(job);
    } catch (error) {
      outcome = verdict(error, queue, (Array.isArray(job) ? job[0]! : job).id);
    }
    job = worker.advance(lane, outcome);
  }
}

/** Runs a handler until it is stopped, and keeps the process alive meanwhile. */
export class Worker {
  readonly #native: native.Worker;

  /** @internal */
  constructor(worker: native.Worker, queue: string, handle: Handle) {
    this.#native = worker;
    void this.#dispatch(queue, handle);
  }

  async #dispatch(queue: string, handle: Handle): Promise<void> {
    const worker = this.#native;
    // The core logs why a worker failed, and `wait` rejects with it.
    const stop = (): void => void this.stop().catch(() => {});
    workers.add(stop);
    while (await run((inbox) => worker.ready(inbox))) {
      for (let started; (started = worker.start());)
        void runRedkitHandlers(worker, queue, handle, started);
    }
    workers.delete(stop);
  }

  /**
   * Finishes what has started and gives back the rest, with no attempt spent.
   *
   * After `timeout` ms, 25 000 by default, running messages are signalled and go back too. Awaited by a
   * handler, it resolves at once.
   */
  async stop(options?: number | { timeout?: number }): Promise<void> {
    const timeout = typeof options === "number" ? options : only(options, "timeout").timeout;
    const stopping = run((inbox) => this.#native.stop(inbox, timeout));
    if (!(await inHandler())) await stopping;
  }

  /** Waits until it has stopped. Meanwhile Ctrl-C and SIGTERM stop every worker cleanly. */
  wait(): Promise<void> {
    return stoppingOnSignals(run((inbox) => this.#native.wait(inbox)));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }
}
