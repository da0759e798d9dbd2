//! For operators: who holds a lock and who waits.

use std::mem::MaybeUninit;

use redkit::seam::op;
use redkit::{LockKind, LockState};

use crate::client::redkit_client;
use crate::error::{free, guarded, redkit_code};
use crate::input::{given, output, redkit_str};
use crate::message::millis;

/// A lock at one instant.
pub struct redkit_lock_state(LockState);

/// What a name is held as.
#[repr(C)]
pub enum redkit_lock_kind {
    RedkitLockFree = 0,
    RedkitLockMutex,
    RedkitLockReadWrite,
    RedkitLockSemaphore,
}

#[repr(C)]
pub struct redkit_lock_summary {
    pub kind: redkit_lock_kind,
    /// For a semaphore.
    pub permits: u64,
    pub holders: usize,
    pub waiters: usize,
}

/// One who holds a lock or waits for it. What is not known is empty or 0. It is valid as long as its state.
#[repr(C)]
pub struct redkit_party {
    pub label: redkit_str,
    pub host: redkit_str,
    pub process: u32,
    /// When it got the lock or began to wait, in milliseconds since 1970.
    pub since: u64,
    pub weight: u64,
    /// Whether others may hold the lock beside it.
    pub shared: bool,
    /// What is left of a holder's lease.
    pub expires_in: u64,
    pub revoked: bool,
}

/// Who holds the lock of this name, whatever its kind, and who waits for it.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_inspect_lock(
    client: Option<&redkit_client>,
    name: redkit_str,
    out: Option<&mut MaybeUninit<Box<redkit_lock_state>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let inspect = op::inspect_lock(client, name.text("a lock's name")?.into());
        output(out, || Ok(Box::new(redkit_lock_state(runner.value(inspect, None)?))))
    })
}

/// Stops its holders from renewing, and writes how many. Their leases then run out.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_revoke_lock(
    client: Option<&redkit_client>,
    name: redkit_str,
    out: Option<&mut MaybeUninit<u64>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        output(out, || runner.value(op::revoke_lock(client, name.text("a lock's name")?.into()), None))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_lock_state_summary(state: Option<&redkit_lock_state>) -> redkit_lock_summary {
    let free = LockState::default();
    let state = state.map_or(&free, |state| &state.0);
    let kind = match state.kind {
        None => redkit_lock_kind::RedkitLockFree,
        Some(LockKind::Mutex) => redkit_lock_kind::RedkitLockMutex,
        Some(LockKind::ReadWrite) => redkit_lock_kind::RedkitLockReadWrite,
        Some(LockKind::Semaphore(_)) => redkit_lock_kind::RedkitLockSemaphore,
    };
    redkit_lock_summary {
        kind,
        permits: state.permits().unwrap_or(0),
        holders: state.holders.len(),
        waiters: state.waiters.len(),
    }
}

/// Writes the party at `index`, counting the holders and then the waiters, or returns false if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lock_state_party(
    state: Option<&redkit_lock_state>,
    index: usize,
    out: Option<&mut MaybeUninit<redkit_party>>,
) -> bool {
    let party = state.and_then(|state| state.0.holders.iter().chain(&state.0.waiters).nth(index));
    let Some((party, out)) = party.zip(out) else { return false };
    out.write(redkit_party {
        label: redkit_str::of(party.label.as_deref().unwrap_or_default()),
        host: redkit_str::of(party.host.as_deref().unwrap_or_default()),
        process: party.process.unwrap_or(0),
        since: millis(party.since),
        weight: party.weight,
        shared: party.shared,
        expires_in: party.expires_in.unwrap_or_default().as_millis() as u64,
        revoked: party.revoked,
    });
    true
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_lock_state_free(state: Option<Box<redkit_lock_state>>) {
    free(state);
}
