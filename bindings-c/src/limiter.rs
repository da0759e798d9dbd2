use std::mem::MaybeUninit;

use redkit::seam::op;
use redkit::{Admission, Command, RateLimiter};

use crate::client::redkit_client;
use crate::error::{free, guarded, redkit_code};
use crate::input::{given, optional_duration, output, redkit_options, redkit_str};
use crate::run::{Runner, redkit_cancel};

/// In any stretch of time, it admits for each key at most the burst and what the rate adds.
pub struct redkit_limiter {
    limiter: RateLimiter,
    runner: Runner,
}

#[repr(C)]
pub struct redkit_admission {
    pub allowed: bool,
    /// If it is not allowed: how soon it could be.
    pub retry_after: f64,
    /// How many more units the key could spend now.
    pub remaining: u64,
}

/// Its options are `limit`, which it must have, `per` and `burst`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_limiter_new(
    client: Option<&redkit_client>,
    name: redkit_str,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_limiter>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let limiter =
            client.rate_limiter(name.text("a rate limiter's name")?, options.settings()?.rate()?)?;
        output(out, || Ok(Box::new(redkit_limiter { limiter, runner: runner.clone() })))
    })
}

/// Spends `cost` of a key's units if it has them now.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_limiter_try_acquire(
    limiter: Option<&redkit_limiter>,
    key: redkit_str,
    cost: usize,
    out: Option<&mut MaybeUninit<redkit_admission>>,
) -> redkit_code {
    guarded(|| {
        let redkit_limiter { limiter, runner } = given("limiter", limiter)?;
        output(out, || {
            let ask = op::try_admit(limiter, Command::new(key.bytes("key")?), Some(cost));
            let Admission { allowed, retry_after, remaining, .. } = runner.value(ask, None)?;
            Ok(redkit_admission { allowed, retry_after: retry_after.as_secs_f64() * 1000.0, remaining })
        })
    })
}

/// Waits for its turn. REDKIT_LOCK_TIMEOUT as soon as that is known to be past `wait`, unless that is null.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_limiter_acquire(
    limiter: Option<&redkit_limiter>,
    key: redkit_str,
    cost: usize,
    wait: Option<&f64>,
    cancel: Option<&redkit_cancel>,
) -> redkit_code {
    guarded(|| {
        let redkit_limiter { limiter, runner } = given("limiter", limiter)?;
        let ask =
            op::admit(limiter, Command::new(key.bytes("key")?), Some(cost), optional_duration("wait", wait)?);
        runner.run(ask, cancel).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_limiter_free(limiter: Option<Box<redkit_limiter>>) {
    free(limiter);
}
