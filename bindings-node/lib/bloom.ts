import { type Argument, keyList, listed } from "./command.js";
import type * as native from "./native.js";
import { run } from "./run.js";

/** All who use a filter must agree on these. */
export interface BloomOptions {
  /** How many items it is sized for. */
  capacity: number;
  /** With that many in it, it wrongly says yes to this part of the others. Default: 0.01. */
  errorRate?: number;
}

/** A set that can say only "no" or "probably". It never says no to an item that was added. */
export class Bloom {
  /** @internal */
  readonly native: native.Bloom;

  /** @internal */
  constructor(bloom: native.Bloom) {
    this.native = bloom;
  }

  /** Resolves to true if the item was certainly new. */
  async add(item: Argument): Promise<boolean> {
    return (await this.addMany([item])) === 1;
  }

  /** Resolves to how many were certainly new. */
  addMany(items: Iterable<Argument>): Promise<number> {
    return run((inbox) => this.native.add(inbox, keyList(listed(items))));
  }

  async contains(item: Argument): Promise<boolean> {
    return (await this.containsMany([item]))[0]!;
  }

  containsMany(items: Iterable<Argument>): Promise<boolean[]> {
    return run((inbox) => this.native.contains(inbox, keyList(listed(items))));
  }

  /** Deletes the filter, whatever its shape. */
  clear(): Promise<void> {
    return run((inbox) => this.native.clear(inbox));
  }
}
