import { dispatch, Gathering, packed, type Shape, toObject } from "./command.js";
import { RedkitError } from "./errors.js";
import type * as native from "./native.js";
import { type Cancellable, run } from "./run.js";
import { only } from "./values.js";

// Commands cross into the addon once there are this many, or they are this long.
const JOINED_COUNT = 250;
const JOINED_LENGTH = 16_384;

function decoded(reply: unknown): unknown {
  return Array.isArray(reply)
    ? reply.map(decoded)
    : Buffer.isBuffer(reply)
      ? reply.toString()
      : reply;
}

function reshape(replies: unknown[], shapes: Map<number, Shape>, buffers: boolean): unknown[] {
  if (shapes.size === 0) return replies;
  return replies.map((raw, position) => {
    const shape = shapes.get(position);
    const reply = buffers && !shape?.buffers ? decoded(raw) : raw;
    return shape?.toObject && Array.isArray(reply) ? toObject(reply) : reply;
  });
}

/** Commands that are gathered, and then sent together. */
export class Pipeline extends Gathering {
  readonly #native: native.Pipeline;
  /** For the few commands whose replies are not just strings. */
  #shapes = new Map<number, Shape>();
  #length = 0;
  /** Commands that have yet to cross into the addon, as one crossing costs more than a command. */
  #joined = "";
  #isFull = false;

  /** @internal */
  constructor(pipeline: native.Pipeline) {
    super();
    this.#native = pipeline;
  }

  /** @internal */
  [dispatch](args: () => native.Content[], shape: Shape): this {
    const all = args();
    const command = packed(all);
    if (typeof command === "string") {
      this.#joined += `${all.length}\0${command}\0`;
    } else {
      this.#flush();
      this.#isFull = this.#native.push(command);
    }
    if (shape.buffers || shape.toObject) this.#shapes.set(this.#length, shape);
    if (++this.#length % JOINED_COUNT === 0 || this.#joined.length >= JOINED_LENGTH) this.#flush();
    return this;
  }

  #flush(): void {
    if (this.#joined) this.#isFull = this.#native.pushJoined(this.#joined);
    this.#joined = "";
  }

  #forget(): void {
    [this.#shapes, this.#length, this.#joined, this.#isFull] = [new Map(), 0, "", false];
  }

  /** Leaves all the commands with the addon, and returns their shapes. */
  #handOver(): Map<number, Shape> {
    const shapes = this.#shapes;
    this.#flush();
    this.#forget();
    return shapes;
  }

  get length(): number {
    return this.#length;
  }

  /** Discards the commands. */
  reset(): void {
    this.#forget();
    this.#native.reset();
  }

  /**
   * Sends the commands and resolves to their replies, in order. The pipeline is then empty.
   *
   * An error has every reply in `replies`. With `raiseOnError: false`, that of a command that ran only
   * stands in the list.
   */
  async execute(options?: { raiseOnError?: boolean } & Cancellable): Promise<unknown[]> {
    const { raiseOnError = true, signal } = only(options, "raiseOnError", "signal");
    signal?.throwIfAborted();
    const shapes = this.#handOver();
    const buffers = [...shapes.values()].some((shape) => shape.buffers);
    try {
      return reshape(
        await run((inbox) => this.#native.execute(inbox, raiseOnError, buffers), signal),
        shapes,
        buffers,
      );
    } catch (error) {
      if (error instanceof RedkitError && error.replies)
        error.replies = reshape(error.replies, shapes, buffers);
      throw error;
    }
  }

  /** @internal */
  async load<T>(
    items: Iterable<T> | AsyncIterable<T>,
    add: (pipeline: this, item: T) => unknown,
    progress?: (loaded: number) => unknown,
  ): Promise<number> {
    let [loaded, added] = [0, 0];
    const flush = async (): Promise<void> => {
      this.#handOver();
      await run((inbox) => this.#native.load(inbox, loaded));
      loaded = added;
      progress?.(loaded);
    };
    for await (const item of items) {
      add(this, item);
      added++;
      if (this.#isFull) await flush();
    }
    if (added > loaded) await flush();
    return loaded;
  }
}
