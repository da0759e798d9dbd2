// Gives a class the typed commands, with ioredis's ways of passing arguments.

import { type Commands, signatures } from "./commands.js";
import { InvalidArgument, type RedkitError } from "./errors.js";
import type { Args, Content } from "./native.js";
import { describe, rawContent } from "./values.js";

export type Numeric = number | bigint | string;
export type Argument = string | number | bigint | Uint8Array;
export type Fields = Record<string, Argument> | Map<Argument, Argument>;
/** An integer that a number cannot hold exactly comes as a bigint. */
export type Reply<Text = string> = null | number | bigint | Text | RedkitError | Reply<Text>[];
export type Result<Gathers extends boolean, Self, T> = Gathers extends true ? Self : Promise<T>;

export interface Signature {
  numbers?: [position: number, name: string, kind: "integer" | "number"][];
  /** After this many arguments, an object or a map can stand for the rest. */
  fieldsAt?: number;
  toObject?: boolean;
}

/** What becomes of a reply. */
export interface Shape {
  buffers: boolean;
  toObject: boolean;
}

/** The one method that a class with commands has to supply. */
export const dispatch = Symbol("dispatch");

/** `position` is its place in a command, or -1 for a key of a cache, a filter or a limiter. */
export function argument(value: unknown, position: number): Content {
  const numeric = typeof value === "bigint" || (typeof value === "number" && !Number.isNaN(value));
  const content = numeric ? `${value}` : rawContent(value);
  if (content !== undefined) return content;
  const what = position < 0 ? "a key" : `a command's argument ${position}`;
  throw new InvalidArgument(`${what} must be a string, bytes or a number, not ${describe(value)}`);
}

export function listed<T extends Argument>(values: T | Iterable<T>): T[] {
  const several =
    typeof values === "object" && values?.[Symbol.iterator] && !ArrayBuffer.isView(values);
  return several ? [...(values as Iterable<T>)] : [values as T];
}

/** One argument or several. */
export function many(values: Argument | Iterable<Argument>): Content[] {
  return listed(values).map(argument);
}

export function keyList(keys: unknown[]): Args {
  return packed(keys.map((key) => argument(key, -1)));
}

function fieldsOf(value: unknown): unknown[] {
  if (value instanceof Map) return [...value].flat();
  return typeof value === "object" && value && !ArrayBuffer.isView(value) && !Array.isArray(value)
    ? Object.entries(value).flat()
    : [value].flat();
}

function encode(
  name: string | undefined,
  given: unknown[],
  { numbers, fieldsAt }: Signature,
): Content[] {
  const all: Content[] = name === undefined ? [] : [name];
  for (let index = 0; index < given.length; index++) {
    const value = given[index];
    const several = index === fieldsAt && index === given.length - 1 ? fieldsOf(value) : value;
    if (Array.isArray(several)) for (const one of several) all.push(argument(one, all.length));
    else all.push(argument(value, all.length));
  }
  for (const [position, parameter, kind] of numbers ?? []) {
    const text = `${all[position]}`;
    if (
      kind === "integer"
        ? !/^-?\d+$/.test(text)
        : Number.isNaN(Number(text)) && !/^[-+]?inf$/i.test(text)
    ) {
      throw new InvalidArgument(
        `${parameter} must be ${kind === "integer" ? "an" : "a"} ${kind}, not ${JSON.stringify(text.slice(0, 40))}`,
      );
    }
  }
  return all;
}

function isJoinable(content: Content): boolean {
  return typeof content === "string" && content.length < 4096 && !content.includes("\0");
}

/** One string crosses into the addon much faster than a list of them. */
export function packed(all: Content[]): Args {
  if (all.length === 0 || all.length >= 4096 || !all.every(isJoinable)) return all;
  // For a few, this is quicker than `join`.
  let joined = all[0] as string;
  for (let index = 1; index < all.length; index++) joined += `\0${all[index]}`;
  return joined;
}

export function toObject(reply: unknown): Record<string, unknown> {
  const flat = reply as unknown[];
  return Object.fromEntries(
    Array.from({ length: flat.length / 2 }, (_, n) => [`${flat[2 * n]}`, flat[2 * n + 1]]),
  );
}

export function shaped(reply: Promise<unknown>, shape: Shape): Promise<unknown> {
  return shape.toObject ? reply.then(toObject) : reply;
}

export interface AnyCommand<Gathers extends boolean> {
  /** Any command. Strings in its reply are decoded as UTF-8. */
  call(name: string, ...args: (Argument | readonly Argument[])[]): Result<Gathers, this, Reply>;
  /** Any command, with the strings in its reply as buffers. */
  callBuffer(
    name: string,
    ...args: (Argument | readonly Argument[])[]
  ): Result<Gathers, this, Reply<Buffer>>;
}

abstract class Target {
  /** Arguments come as a function, so that a method that returns a promise can reject and not throw. */
  abstract [dispatch](args: () => Content[], shape: Shape): unknown;
}

for (const [name, signature] of Object.entries({ ...signatures, call: {} as Signature })) {
  const word = name === "call" ? undefined : name.toUpperCase();
  for (const buffers of [false, true]) {
    const shape = { buffers, toObject: signature.toObject ?? false };
    Object.defineProperty(Target.prototype, buffers ? `${name}Buffer` : name, {
      configurable: true,
      writable: true,
      value(this: Target, ...given: unknown[]): unknown {
        return this[dispatch](() => encode(word, given, signature), shape);
      },
    });
  }
}

export type With<Gathers extends boolean> = abstract new () => Commands<Gathers> &
  AnyCommand<Gathers>;

/** The base of a class whose commands return promises. */
export const Awaiting = Target as unknown as With<false>;
/** The base of a class whose commands are gathered, and return the object itself. */
export const Gathering = Target as unknown as With<true>;
