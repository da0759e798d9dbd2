// Takes the core's events to each client's emitter.

import { EventEmitter } from "node:events";

import { addon, type Journal } from "./native.js";

export type EventKind =
  | "lockLost"
  | "lockHeldLong"
  | "lockAbandoned"
  | "handlerFailed"
  | "messageHeldLong"
  | "messageRolledBack"
  | "messagesDead"
  | "leaseLost"
  | "workerRetrying"
  | "workerFailed"
  | "cacheNotStored"
  | "reconnected"
  | "serverUnsafe"
  | "eventsDropped";

/** Something that an operator should know. */
export interface ClientEvent {
  kind: EventKind;
  /** The lock, queue, cache or server that it is about. */
  name: string;
  /** One sentence for a log. */
  message: string;
  /** For `handlerFailed`, what the handler threw. */
  error?: unknown;
}

/** Emits each event under its kind, and as `"event"`. What nobody listens to goes to `console.error`. */
export type Events = EventEmitter<Record<EventKind | "event", [ClientEvent]>>;

/** What a client has done so far. Each only grows. */
export interface Counters {
  locksAcquired: number;
  locksLost: number;
  messagesSent: number;
  messagesReceived: number;
  messagesAcked: number;
  messagesDead: number;
  handlerErrors: number;
  reconnects: number;
  eventsDropped: number;
}

// A client's locks and workers can outlive it, so its listeners stay until it is closed.
const emitters = new Map<number, Events>();
let journal: Journal | undefined;
let lastClient = 0;

/** @internal */
export function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** @internal Where a new client's events go, and its number. */
export function outlet(): [Journal, number] {
  return [(journal ??= new addon.Journal(deliver)), ++lastClient];
}

/** @internal */
export function newEmitter(client: number): Events {
  const emitter: Events = new EventEmitter();
  emitters.set(client, emitter);
  return emitter;
}

/** @internal */
export function retire(client: number): void {
  deliver();
  emitters.delete(client);
}

/** @internal */
export function emit(client: number, event: ClientEvent): void {
  const emitter = emitters.get(client);
  try {
    if ([emitter?.emit(event.kind, event), emitter?.emit("event", event)].includes(true)) return;
    console.error("redkit: %s", event.message, ...("error" in event ? [event.error] : []));
  } catch (fault) {
    // Uncaught, as from any emitter, but not in the middle of a worker's loop.
    process.nextTick(() => {
      throw fault;
    });
  }
}

/** @internal */
export function deliver(): void {
  // Taken first, or a slow listener could keep the loop here for as long as events come.
  const taken = [];
  for (let event; (event = journal?.take());) taken.push(event);
  for (const [client, kind, name, message] of taken)
    emit(client, { kind: camelCase(kind) as EventKind, name, message });
}
