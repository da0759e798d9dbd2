use std::mem::MaybeUninit;

use redkit::seam::op;
use redkit::{Guard, Lock};

use crate::client::redkit_client;
use crate::error::{free, guarded, redkit_code};
use crate::input::{given, optional_duration, output, redkit_options, redkit_str};
use crate::run::{Runner, redkit_cancel};

/// A named mutex.
pub struct redkit_lock {
    lock: Lock,
    runner: Runner,
}

/// Proof of holding a lock. It belongs to no thread.
pub struct redkit_guard {
    pub(crate) guard: Guard,
    pub(crate) runner: Runner,
}

/// The lock whose key is `name`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lock_new(
    client: Option<&redkit_client>,
    name: redkit_str,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_lock>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let lock = client.lock_with(name.text("a lock's name")?, options.settings()?.lock()?)?;
        output(out, || Ok(Box::new(redkit_lock { lock, runner: runner.clone() })))
    })
}

/// Waits in line. A null `wait` means the lock's own, and so by default until it is won.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lock_acquire(
    lock: Option<&redkit_lock>,
    wait: Option<&f64>,
    cancel: Option<&redkit_cancel>,
    out: Option<&mut MaybeUninit<Box<redkit_guard>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_lock { lock, runner } = given("lock", lock)?;
        let acquire = op::acquire(lock, optional_duration("wait", wait)?);
        output(out, || {
            Ok(Box::new(redkit_guard { guard: runner.value(acquire, cancel)?, runner: runner.clone() }))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_lock_free(lock: Option<Box<redkit_lock>>) {
    free(lock);
}

/// A number that is larger with every grant of this lock.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_fence(guard: Option<&redkit_guard>) -> u64 {
    guard.map_or(0, |guard| guard.guard.fence())
}

/// False as soon as the lease can no longer be trusted. It costs no round trip.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_held(guard: Option<&redkit_guard>) -> bool {
    guard.is_some_and(|guard| guard.guard.held())
}

/// REDKIT_LOCK_LOST, with the reason, unless the lock is held.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_check(guard: Option<&redkit_guard>) -> redkit_code {
    guarded(|| Ok(given("guard", guard)?.guard.check()?))
}

/// REDKIT_LOCK_LOST if the lock was not held up to now. A second call does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_release(guard: Option<&redkit_guard>) -> redkit_code {
    guarded(|| {
        let redkit_guard { guard, runner } = given("guard", guard)?;
        runner.finish(op::release(guard))
    })
}

/// Releases the lock if it is still held, and waits for that.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_free(guard: Option<Box<redkit_guard>>) {
    if redkit_guard_held(guard.as_deref()) {
        redkit_guard_release(guard.as_deref());
    }
    free(guard);
}
