// The addon. A method that takes the inbox starts an operation, and returns its id.

import type { RawLockState } from "./inspection.js";
import { loadAddon } from "./load.js";

export type Id<T> = number & { readonly yields?: T };
export type Entries = [string, unknown][] | undefined;
export type Content = string | Uint8Array;
/** A command's arguments: a list, or strings joined with NULs. */
export type Args = Content[] | string;
export type Tagged = string | Buffer | [json: string];
export type Verdict = [kind: "rollback" | "retry" | "dead" | "error", detail: unknown] | undefined;

export interface Inbox {
  drain(makeError: (fault: unknown) => unknown): unknown[];
  cancel(id: number): void;
  panic(): Id<void>;
}

export interface Client {
  connect(inbox: Inbox): Id<void>;
  setCredentials(user: string | undefined, password: string): void;
  call(inbox: Inbox, args: Args, buffers: boolean): Id<unknown>;
  pipeline(atomic: boolean): Pipeline;
  transaction(options: Entries): Transaction;
  scan(head: Content[], pattern: Content[], options: Entries): Scan;
  deleteMany(inbox: Inbox, keys: Content[]): Id<number>;
  deleteMatching(inbox: Inbox, pattern: Content): Id<number>;
  subscribe(
    inbox: Inbox,
    channels: Content[],
    patterns: Content[],
    options: Entries,
  ): Id<Subscription>;
  lock(name: string, options: Entries): Lock;
  rwlock(name: string, options: Entries): [read: Lock, write: Lock];
  semaphore(name: string, options: Entries): Lock;
  multiLock(names: string[], options: Entries): Lock;
  inspectLock(inbox: Inbox, name: string): Id<RawLockState>;
  revokeLock(inbox: Inbox, name: string): Id<number>;
  loseLock(inbox: Inbox, name: string): Id<void>;
  counters(): [string, number][];
  cache(name: string, bloom: Bloom | undefined, options: Entries): Cache;
  bloom(name: string, options: Entries): Bloom;
  rateLimiter(name: string, options: Entries): RateLimiter;
  queue(name: string, options: Entries): Queue;
  close(inbox: Inbox, timeout: number | undefined): Id<void>;
  exit(): void;
}

export interface Pipeline {
  /** These two return whether it is full. */
  push(args: Args): boolean;
  pushJoined(commands: string): boolean;
  reset(): void;
  execute(inbox: Inbox, strict: boolean, buffers: boolean): Id<unknown[]>;
  load(inbox: Inbox, loaded: number): Id<void>;
}

export interface Transaction {
  read(inbox: Inbox, args: Args, buffers: boolean): Id<unknown>;
  write(args: Args): void;
  send(queue: Queue, content: Content, json: boolean, options: Entries): void;
  conclude(inbox: Inbox, succeeded: boolean): Id<boolean>;
  abandon(): void;
}

export interface Scan {
  nextPage(inbox: Inbox): Id<string[] | undefined>;
}

export interface Subscription {
  /** Empty for a gap. */
  take(): [] | [channel: Buffer, data: Buffer, pattern?: Buffer] | null;
  ready(inbox: Inbox, wait: number | undefined): Id<boolean>;
  close(): void;
}

export interface Lock {
  readonly name: string;
  readonly reentrant: boolean;
  acquire(inbox: Inbox, wait: number | undefined, owners: number[] | undefined): Id<Guard>;
  tryAcquire(inbox: Inbox, owners: number[] | undefined): Id<Guard | undefined>;
}

export interface Guard {
  readonly fence: number;
  readonly fences: [string, number][];
  readonly held: boolean;
  check(): void;
  transaction(options: Entries): Transaction;
  ended(inbox: Inbox): Id<boolean>;
  release(inbox: Inbox): Id<void>;
}

export type Step = (Tagged | null)[] | Load;

export interface Cache {
  lookUp(inbox: Inbox, keys: Args): Id<Step>;
  invalidate(inbox: Inbox, keys: Args): Id<void>;
}

export interface Load {
  readonly positions: number[];
  finish(inbox: Inbox, keys: Args, values: [Content, json: boolean][]): Id<Step>;
  abandon(): void;
}

export interface Bloom {
  add(inbox: Inbox, items: Args): Id<number>;
  contains(inbox: Inbox, items: Args): Id<boolean[]>;
  clear(inbox: Inbox): Id<void>;
}

export interface RateLimiter {
  /** Yields what remains if it is allowed. */
  tryAcquire(
    inbox: Inbox,
    key: Args,
    cost: number | undefined,
  ): Id<number | [retryAfter: number, remaining: number]>;
  acquire(inbox: Inbox, key: Args, cost: number | undefined, wait: number | undefined): Id<void>;
}

export interface Snapshot {
  id?: string;
  content: string | Buffer;
  json: boolean;
  attempts: number;
  priority: number;
  group?: string;
  headers: [string, string][];
  sentAt?: number;
  error?: string;
  diedAt?: number;
  cursor?: string;
}

export interface Queue {
  readonly name: string;
  send(inbox: Inbox, content: Content, json: boolean, options: Entries): Id<string>;
  /** Yields the ids joined into one string. */
  sendMany(
    inbox: Inbox,
    contents: Content[],
    json: Uint8Array,
    shared: Entries,
    own: [number, Entries][],
  ): Id<string>;
  receive(inbox: Inbox, wait: number | undefined): Id<Message | undefined>;
  consume(options: Entries, batches: boolean): Worker;
  stats(
    inbox: Inbox,
  ): Id<{ ready: number; active: number; delayed: number; dead: number; paused: boolean }>;
  peek(inbox: Inbox, limit: number | undefined): Id<Snapshot[]>;
  pause(inbox: Inbox): Id<void>;
  resume(inbox: Inbox): Id<void>;
  purge(inbox: Inbox): Id<number>;
  cancel(inbox: Inbox, id: string): Id<boolean>;
  deadLetters(inbox: Inbox, limit: number | undefined, after: string | undefined): Id<Snapshot[]>;
  redrive(inbox: Inbox): Id<number>;
  purgeDead(inbox: Inbox): Id<number>;
}

export interface Message {
  readonly id: string;
  readonly attempt: number;
  readonly rollbacks: number;
  readonly group: string | null;
  readonly headers: [string, string][];
  readonly held: boolean;
  content(): Tagged;
  transaction(options: Entries): Transaction;
  ended(inbox: Inbox): Id<boolean>;
  settle(inbox: Inbox, verdict: Verdict): Id<void>;
}

export type Job = Message | Message[];

export interface Worker {
  ready(inbox: Inbox): Id<boolean>;
  start(): [lane: number, job: Job] | null;
  advance(lane: number, verdict: Verdict): Job | null;
  stop(inbox: Inbox, timeout: number | undefined): Id<void>;
  wait(inbox: Inbox): Id<void>;
  health(): {
    healthy: boolean;
    state: "running" | "failing" | "stuck" | "stopping" | "stopped";
    busy: number;
    longest: number;
    error?: [code: string, message: string];
  };
}

export interface Journal {
  take(): [client: number, kind: string, name: string, message: string] | null;
}

export interface LocalServer {
  readonly url: string;
  readonly port: number;
  readonly socket: string | null;
  readonly pid: number;
  stop(): void;
}

export const addon: {
  Inbox: new (wake: () => void) => Inbox;
  Client: new (
    url: string | undefined,
    options: Entries,
    journal: Journal,
    number: number,
  ) => Client;
  Journal: new (wake: () => void) => Journal;
  LocalServer: new (program: string | undefined, args: string[]) => LocalServer;
  afterWaits(inbox: Inbox): Id<void>;
  command(args: string[]): number;
} = loadAddon();
