export { Client, connect, type Argument, type ClientOptions, type Reply } from "./client.js";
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
export { DeadLetter, Retry, Rollback } from "./handlers.js";
export { Guard, Lock, type AcquireOptions, type LockOptions } from "./lock.js";
export { Message } from "./message.js";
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
export { Worker } from "./worker.js";
