import type { Bloom } from "./bloom.js";
import { type Argument, keyList, listed } from "./command.js";
import { InvalidArgument } from "./errors.js";
import type * as native from "./native.js";
import { type Cancellable, run } from "./run.js";
import { describe, only, rawContent, toJson, untagged } from "./values.js";

/** Durations are in milliseconds. */
export interface CacheOptions {
  /** The longest that a value counts as fresh. Default: 300 000. */
  ttl?: number;
  /** Each value's time is cut by up to this part, at random. Default: 0.1. */
  jitter?: number;
  /** For this long after its time, others get a value while one caller reloads it. Default: 0. */
  stale?: number;
  /** How long it is remembered that a key has no value. Default: 5000. */
  missTtl?: number;
  /** How long to wait for another's load before `LockTimeout`. Default: until that ends. */
  wait?: number;
  /** After this long a load counts as hung, and another caller takes over. Default: 60 000. */
  maxLoad?: number;
  /** Has all the keys that exist. No other is loaded. */
  bloom?: Bloom;
}

type Maybe<T> = T | null | undefined;
type Eventually<T> = T | PromiseLike<T>;
/** Keys with their values. */
export type Loaded<K, T> = Map<K, Maybe<T>> | Record<string, Maybe<T>>;

function pairsOf(loaded: unknown): [unknown, unknown][] {
  if (loaded instanceof Map) return [...loaded];
  if (typeof loaded === "object" && loaded && !(Symbol.iterator in loaded))
    return Object.entries(loaded);
  throw new InvalidArgument(
    `the loader must give a Map or an object of keys and values, not ${describe(loaded)}`,
  );
}

function finish(load: native.Load, inbox: native.Inbox, loaded: unknown): native.Id<native.Step> {
  const found = pairsOf(loaded).filter(([, value]) => value !== undefined && value !== null);
  const values = found.map(([, value]): [native.Content, boolean] => {
    const raw = rawContent(value);
    return [raw ?? toJson(value), raw === undefined];
  });
  return load.finish(inbox, keyList(found.map(([key]) => key)), values);
}

/** Runs the loader for as long as the core has keys for it. */
async function loading<K>(
  step: native.Step,
  keys: K[],
  loader: (keys: K[]) => unknown,
  signal: AbortSignal | undefined,
): Promise<(native.Tagged | null)[]> {
  while (!Array.isArray(step)) {
    const load = step;
    try {
      const loaded = await loader(load.positions.map((position) => keys[position]!));
      step = await run((inbox) => finish(load, inbox, loaded), signal);
    } finally {
      load.abandon();
    }
  }
  return step;
}

/** Loads each key once, however many callers in however many processes miss it together. */
export class Cache<T = unknown> {
  readonly #native: native.Cache;

  /** @internal */
  constructor(cache: native.Cache) {
    this.#native = cache;
  }

  #lookUp(
    keys: unknown[],
    loader: unknown,
    options: Cancellable | undefined,
  ): Promise<native.Step> {
    if (typeof loader !== "function")
      throw new InvalidArgument(`a loader must be a function, not ${describe(loader)}`);
    return run(
      (inbox) => this.#native.lookUp(inbox, keyList(keys)),
      only(options, "signal").signal,
    );
  }

  /** The key's value. `loader` gives bytes, a string, JSON, or null if there is none. */
  async get<K extends Argument>(
    key: K,
    loader: (key: K) => Eventually<Maybe<T>>,
    options?: Cancellable,
  ): Promise<T | null> {
    const step = await this.#lookUp([key], loader, options);
    const [value = null] = Array.isArray(step)
      ? step
      : await loading(
          step,
          [key],
          async () => new Map([[key, await loader(key)]]),
          options?.signal,
        );
    return value === null ? null : untagged(value);
  }

  /** The values of the keys that have one. `loader` leaves out what does not exist. */
  async getMany<K extends Argument>(
    keys: Iterable<K>,
    loader: (keys: K[]) => Eventually<Loaded<K, T>>,
    options?: Cancellable,
  ): Promise<Map<K, T>> {
    const asked = listed(keys);
    const values = await loading(
      await this.#lookUp(asked, loader, options),
      asked,
      loader,
      options?.signal,
    );
    const found = new Map<K, T>();
    values.forEach(
      (value, position) => value === null || found.set(asked[position]!, untagged(value)),
    );
    return found;
  }

  /** Forgets a key. A load that began earlier cannot store its value. */
  invalidate(key: Argument): Promise<void> {
    return this.invalidateMany([key]);
  }

  invalidateMany(keys: Iterable<Argument>): Promise<void> {
    return run((inbox) => this.#native.invalidate(inbox, keyList(listed(keys))));
  }
}
