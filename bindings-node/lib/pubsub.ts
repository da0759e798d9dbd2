import type { Argument } from "./command.js";
import { Closed } from "./errors.js";
import type * as native from "./native.js";
import { type Cancellable, run } from "./run.js";
import { only } from "./values.js";

export interface SubscribeOptions {
  /** Channels by glob, such as `news.*`. */
  patterns?: Argument | Iterable<Argument>;
  /** How many messages wait for a slow reader before the oldest are dropped. Default: 10 000. */
  buffer?: number;
}

/** A message that was published to a channel. */
export interface Published {
  type: "message";
  channel: string;
  /** Decoded as UTF-8. */
  data: string;
  buffer: Buffer;
  /** The pattern that the channel matched, if it was not subscribed to by name. */
  pattern: string | undefined;
}

/** Messages may have been missed here. The subscription is in place again. */
export interface Gap {
  type: "gap";
}

/** Messages from channels. It subscribes again after a reconnect, and then gives a gap. */
export class Subscription {
  readonly #native: native.Subscription;

  /** @internal */
  constructor(subscription: native.Subscription) {
    this.#native = subscription;
  }

  /** The next event, or null after `wait` ms. It rejects with `Unavailable` during a long outage. */
  async receive(options?: { wait?: number } & Cancellable): Promise<Published | Gap | null> {
    const { wait, signal } = only(options, "wait", "signal");
    let parts;
    while (!(parts = this.#native.take())) {
      if (!(await run((inbox) => this.#native.ready(inbox, wait), signal))) return null;
    }
    if (parts.length === 0) return { type: "gap" };
    const [channel, buffer, pattern] = parts;
    return {
      type: "message",
      channel: `${channel}`,
      data: `${buffer}`,
      buffer,
      pattern: pattern?.toString(),
    };
  }

  /** Yields events until it is closed. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Published | Gap> {
    try {
      for (let event; (event = await this.receive());) yield event;
    } catch (error) {
      if (!(error instanceof Closed)) throw error;
    }
  }

  close(): void {
    this.#native.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
