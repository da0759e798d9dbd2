export type ErrorCode = keyof typeof kinds;

/** The base of redkit's errors. Each says what was being done, to which name, and why it failed. */
export class RedkitError extends Error {
  /** The name of the error's class. */
  readonly code: ErrorCode;
  /** How many of the first messages of a `sendMany`, or items of a `bulkLoad`, went in. */
  declare sent?: number;
  /** For a pipeline or a transaction applied in part: a reply, or an error, for every command. */
  declare replies?: unknown[];

  constructor(message?: string, options?: ErrorOptions) {
    super(message, options);
    this.name = this.code = new.target.name as ErrorCode;
  }
}

/** The lock stayed busy for the whole wait. */
export class LockTimeout extends RedkitError {}
/** The lease on a lock or a message ended before its holder was done. */
export class LockLost extends RedkitError {}
/** The server could not be reached and the call had no effect: it is safe to repeat. */
export class Unavailable extends RedkitError {}
/** The request was sent and no reply came: it may have been applied. */
export class OutcomeUnknown extends RedkitError {}
/** The server refused the credentials. */
export class AuthError extends RedkitError {}
/** The server replied with an error. */
export class ServerError extends RedkitError {
  /** Its first word, such as `WRONGTYPE`. */
  declare serverCode?: string;
}
/** A transaction ran out of retries. */
export class Conflict extends RedkitError {}
/** The queue has reached its `maxLength`. */
export class QueueFull extends RedkitError {}
/** The server may evict the keys that the call depends on. */
export class UnsafeServer extends RedkitError {}
/** An argument is wrong, and nothing was sent. */
export class InvalidArgument extends RedkitError {}
/** The client is closed. */
export class Closed extends RedkitError {}
/** A fault in redkit, or the system refused it a thread or a descriptor. */
export class Internal extends RedkitError {}

const kinds = {
  LockTimeout,
  LockLost,
  Unavailable,
  OutcomeUnknown,
  AuthError,
  ServerError,
  Conflict,
  QueueFull,
  UnsafeServer,
  InvalidArgument,
  Closed,
  Internal,
};

/** @internal */
export function fromNative(fault: unknown): unknown {
  const { code, message, ...details } = fault as { code?: string; message: string };
  if (fault instanceof RedkitError || code === undefined) return fault;
  return Object.assign(new (kinds[code as ErrorCode] ?? Internal)(message), details);
}

/** @internal Calls the addon, and gives what it throws its proper class. */
export function calling<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw fromNative(error);
  }
}
