use std::mem::MaybeUninit;

use redkit::seam::{self, Settings, op};
use redkit::{Client, Guard, Lock};

use crate::client::redkit_client;
use crate::error::{Result, free, guarded, redkit_code};
use crate::input::{given, optional_duration, output, redkit_args, redkit_options, redkit_str};
use crate::run::{Runner, redkit_cancel};

/// A named lock of any kind.
pub struct redkit_lock {
    pub(crate) lock: Lock,
    pub(crate) runner: Runner,
}

/// Proof of holding a lock. It belongs to no thread.
pub struct redkit_guard {
    pub(crate) guard: Guard,
    pub(crate) runner: Runner,
}

const NAME: &str = "a lock's name";

fn new_lock(
    client: Option<&redkit_client>,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_lock>>>,
    make: impl FnOnce(&Client, Settings) -> Result<Lock>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        output(out, || {
            Ok(Box::new(redkit_lock { lock: make(client, options.settings()?)?, runner: runner.clone() }))
        })
    })
}

/// The mutex whose key is `name`. With the option `reentrant`, a lock of any kind can be taken again by the
/// thread that took it.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_lock_new(
    client: Option<&redkit_client>,
    name: redkit_str,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_lock>>>,
) -> redkit_code {
    new_lock(client, options, out, |client, given| Ok(client.lock_with(name.text(NAME)?, given.lock()?)?))
}

/// One side of the read-write lock whose key is `name`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_rwlock_new(
    client: Option<&redkit_client>,
    name: redkit_str,
    write: bool,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_lock>>>,
) -> redkit_code {
    new_lock(client, options, out, |client, given| {
        let lock = client.rwlock_with(name.text(NAME)?, given.lock()?)?;
        Ok(if write { lock.write() } else { lock.read() })
    })
}

/// The semaphore whose key is `name`. Its options are a lock's, `permits`, which it must have, and `weight`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_semaphore_new(
    client: Option<&redkit_client>,
    name: redkit_str,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_lock>>>,
) -> redkit_code {
    new_lock(client, options, out, |client, given| Ok(seam::semaphore(client, name.text(NAME)?, given)?))
}

/// The mutexes of all these names as one. Such locks cannot deadlock each other.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_multi_lock_new(
    client: Option<&redkit_client>,
    names: redkit_args,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_lock>>>,
) -> redkit_code {
    new_lock(client, options, out, |client, given| {
        Ok(client.multi_lock_with(names.texts(NAME)?, given.lock()?)?)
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
        let acquire = op::acquire(lock, optional_duration("wait", wait)?, &[]);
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

/// The fence of one of the lock's names, or 0 if it has no such name.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_fence_of(guard: Option<&redkit_guard>, name: redkit_str) -> u64 {
    let is_it = |&(known, _): &(&str, u64)| name.text(NAME).is_ok_and(|name| name == known);
    guard.and_then(|guard| guard.guard.fences().find(is_it)).map_or(0, |(_, fence)| fence)
}

/// Waits until it is no longer held, and writes true if it was lost, or false if it was released. Another
/// thread may release it meanwhile, but not free it.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_guard_wait_ended(
    guard: Option<&redkit_guard>,
    cancel: Option<&redkit_cancel>,
    out: Option<&mut MaybeUninit<bool>>,
) -> redkit_code {
    // On the client's runner it would drive the I/O of every other call for as long as it waits.
    guarded(|| {
        output(out, || Runner::default().value(op::guard_ended(&given("guard", guard)?.guard), cancel))
    })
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
