// Checks what callers pass, so that nothing is changed silently on its way to the addon.

import { types } from "node:util";

import { InvalidArgument } from "./errors.js";
import type { Content, Entries, Tagged } from "./native.js";

export function describe(value: unknown): string {
  if (typeof value === "object" && value !== null)
    return `this ${value.constructor?.name ?? "object"}`;
  return value === null || value === undefined || typeof value === "number"
    ? `${value}`
    : `this ${typeof value}`;
}

function pairsOf(mapping: object): unknown {
  if (types.isDate(mapping)) return mapping;
  return Symbol.iterator in mapping ? [...(mapping as Iterable<unknown>)] : Object.entries(mapping);
}

/** The options that the core reads, which are all but `signal`. */
export function entries(options: object | undefined): Entries {
  if (options === undefined) return undefined;
  if (typeof options !== "object" || options === null) {
    throw new InvalidArgument(`options must be an object, not ${describe(options)}`);
  }
  return Object.entries(options)
    .filter(([name, value]) => value !== undefined && value !== null && name !== "signal")
    .map(([name, value]) => [name, typeof value === "object" ? pairsOf(value) : value]);
}

/** Refuses any option but those named, for calls whose options the core does not read by name. */
export function only<T extends object>(
  options: T | undefined,
  ...names: (keyof T & string)[]
): Partial<T> {
  const unknown = entries(options)?.find(([name]) => !(names as string[]).includes(name));
  if (unknown) {
    throw new InvalidArgument(
      `unknown option ${JSON.stringify(unknown[0])}; the options are ${names.join(", ")}`,
    );
  }
  return options ?? {};
}

/** Text or bytes as they cross to the addon, or undefined for anything else. */
export function rawContent(value: unknown): Content | undefined {
  if (typeof value === "string") {
    if (!value.isWellFormed())
      throw new InvalidArgument("a string with a lone surrogate has no UTF-8 form");
    return value;
  }
  if (ArrayBuffer.isView(value))
    return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return types.isAnyArrayBuffer(value) ? new Uint8Array(value) : undefined;
}

export function untagged<T>(content: Tagged): T {
  return Array.isArray(content) ? JSON.parse(content[0]) : (content as T);
}

/** What `JSON.stringify` would turn into `null` or `{}` without a word. */
function findLoss(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : `${value}`;
  if (typeof value !== "object" || value === null || "toJSON" in value) return undefined;
  const plain = Array.isArray(value) || value.constructor === Object;
  if (!plain && (Symbol.iterator in value || "then" in value || value instanceof Error))
    return describe(value);
  for (const item of Array.isArray(value) ? value : Object.values(value)) {
    const loss = findLoss(item);
    if (loss) return loss;
  }
  return undefined;
}

export function toJson(value: unknown): string {
  let json: string | undefined, loss: string | undefined;
  try {
    json = JSON.stringify(value);
    loss = json === undefined ? describe(value) : findLoss(value);
  } catch (cause) {
    throw new InvalidArgument(
      `a message or a cached value must be bytes, a string or JSON: ${cause}`,
      { cause },
    );
  }
  if (loss)
    throw new InvalidArgument(
      `a message or a cached value must be bytes, a string or JSON, which cannot hold ${loss}`,
    );
  return json;
}
