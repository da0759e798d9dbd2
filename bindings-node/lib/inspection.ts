/** One who holds a lock or waits for it. Of a holder that is not redkit, only `expiresIn` is known. */
export interface Party {
  label?: string;
  host?: string;
  process?: number;
  /** When it got the lock or began to wait, by the server's clock. */
  since?: Date;
  weight: number;
  /** Whether others may hold the lock beside it. */
  shared: boolean;
  /** What is left of a holder's lease, in ms. */
  expiresIn?: number;
  revoked: boolean;
}

/** A lock at one instant. It has no `kind` while nobody holds it. */
export interface LockState {
  kind?: "mutex" | "read-write" | "semaphore";
  permits?: number;
  holders: Party[];
  waiters: Party[];
}

type RawParty = Omit<Party, "since"> & { since?: number };

/** As the addon gives it. */
export type RawLockState = Omit<LockState, "holders" | "waiters"> &
  Record<"holders" | "waiters", RawParty[]>;

function party({ since, ...rest }: RawParty): Party {
  return { ...rest, ...(since && { since: new Date(since) }) };
}

/** @internal */
export function lockState(state: RawLockState): LockState {
  return { ...state, holders: state.holders.map(party), waiters: state.waiters.map(party) };
}
