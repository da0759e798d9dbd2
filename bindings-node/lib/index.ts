export { Bloom, type BloomOptions } from "./bloom.js";
export { Cache, type CacheOptions, type Loaded } from "./cache.js";
export { Client, connect, type ClientOptions } from "./client.js";
export type { Argument, Reply } from "./command.js";
export type { Commands } from "./commands.js";
export {
  AuthError,
  Closed,
  Conflict,
  Internal,
  InvalidArgument,
  LockLost,
  LockTimeout,
  OutcomeUnknown,
  QueueFull,
  RedkitError,
  ServerError,
  Unavailable,
  UnsafeServer,
  type ErrorCode,
} from "./errors.js";
export type { ClientEvent, Counters, EventKind, Events } from "./events.js";
export { DeadLetter, Retry, Rollback } from "./handlers.js";
export type { LockState, Party } from "./inspection.js";
export { RateLimiter, type Admission, type CostOptions, type RateOptions } from "./limiter.js";
export {
  Guard,
  Lock,
  RwLock,
  type AcquireOptions,
  type LockOptions,
  type SemaphoreOptions,
} from "./lock.js";
export { Message } from "./message.js";
export { Pipeline } from "./pipeline.js";
export { Subscription, type Gap, type Published, type SubscribeOptions } from "./pubsub.js";
export {
  Outgoing,
  Queue,
  type ConsumeOptions,
  type QueueOptions,
  type SendOptions,
  type Snapshot,
  type Stats,
} from "./queue.js";
export type { Cancellable } from "./run.js";
export type { ScanOptions } from "./scan.js";
export { Reads, Writes, type TransactionOptions } from "./transaction.js";
export { Worker, type Health } from "./worker.js";
