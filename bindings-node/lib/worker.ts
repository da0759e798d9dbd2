import { fromNative, type RedkitError } from "./errors.js";
import { emit } from "./events.js";
import { inHandler, judge } from "./handlers.js";
import type * as native from "./native.js";
import { stoppingOnSignals, workers } from "./process.js";
import { run } from "./run.js";
import { only } from "./values.js";

type Handle = (job: native.Job) => unknown;

type Judge = (error: unknown, job: native.Job) => native.Verdict;

/** A worker at one instant. */
export interface Health {
  /** Whether its state is "running". */
  healthy: boolean;
  state: "running" | "failing" | "stuck" | "stopping" | "stopped";
  /** How many handlers are running. */
  busy: number;
  /** How long the oldest of them has run, in ms. */
  longest: number;
  /** Why it is failing, or why it stopped by itself. */
  error?: RedkitError;
}

/** Reports an error here, where the error itself is. */
function reporting(client: number, queue: string): Judge {
  return (error, job) => {
    const verdict = judge(error);
    if (verdict?.[0] === "error") {
      const { id } = Array.isArray(job) ? job[0]! : job;
      const message = `the handler failed on message ${id} of queue ${JSON.stringify(queue)}`;
      emit(client, { kind: "handlerFailed", name: queue, message, error });
    }
    return verdict;
  };
}

// `inHandler` looks for this function's name.
async function runRedkitHandlers(
  worker: native.Worker,
  verdict: Judge,
  handle: Handle,
  [lane, first]: [number, native.Job],
): Promise<void> {
  for (let job: native.Job | null = first; job;) {
    let outcome: native.Verdict;
    try {
      await handle(job);
    } catch (error) {
      outcome = verdict(error, job);
    }
    job = worker.advance(lane, outcome);
  }
}

/** Runs a handler until it is stopped, and keeps the process alive meanwhile. */
export class Worker {
  readonly #native: native.Worker;

  /** @internal */
  constructor(worker: native.Worker, client: number, queue: string, handle: Handle) {
    this.#native = worker;
    void this.#dispatch(reporting(client, queue), handle);
  }

  async #dispatch(verdict: Judge, handle: Handle): Promise<void> {
    const worker = this.#native;
    // The core logs why a worker failed, and `wait` rejects with it.
    const stop = (): void => void this.stop().catch(() => {});
    workers.add(stop);
    while (await run((inbox) => worker.ready(inbox))) {
      for (let started; (started = worker.start());)
        void runRedkitHandlers(worker, verdict, handle, started);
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

  /** How it is getting on, for a health check. It costs no round trip. */
  health(): Health {
    const { error, ...rest } = this.#native.health();
    if (!error) return rest;
    return { ...rest, error: fromNative({ code: error[0], message: error[1] }) as RedkitError };
  }

  /** Waits until it has stopped. Meanwhile Ctrl-C and SIGTERM stop every worker cleanly. */
  wait(): Promise<void> {
    return stoppingOnSignals(run((inbox) => this.#native.wait(inbox)));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }
}
