//! A rate limiter on the server's clock.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::connection::{Keeps, Slot, script};
use crate::keys::Family;
use crate::{Arg, Client, Command, Error, ErrorKind, Reply, Result, limits};

script!(ADMIT = "admit.lua");

const MAX_UNITS: usize = 1_000_000_000_000;
/// A waiter books its turn once that is this near. Booking keeps waiters in order and costs one round trip,
/// and the bound limits what callers that give up can waste.
const HORIZON: Duration = Duration::from_secs(1);

/// Settings for a [`RateLimiter`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RateOptions {
    /// How many units each key gains in a period, at an even pace.
    pub limit: usize,
    /// The period.
    pub per: Duration,
    /// How many units a key can save up, and spend at once. Default: `limit`.
    pub burst: usize,
}

impl RateOptions {
    /// `limit` units every `per`.
    pub fn new(limit: usize, per: Duration) -> Self {
        Self { limit, per, burst: limit }
    }

    /// Sets the field of its name.
    pub fn burst(self, burst: usize) -> Self {
        Self { burst, ..self }
    }
}

/// A rate limiter's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "it may be a refusal"]
pub struct Admission {
    /// Whether the call may go ahead.
    pub allowed: bool,
    /// If not, how soon the same call could.
    pub retry_after: Duration,
    /// How many more units the key could spend now.
    pub remaining: u64,
}

/// In any stretch of time, it admits for each key at most the burst plus what the rate adds in that time.
#[derive(Clone, Debug)]
pub struct RateLimiter(Arc<Spec>);

#[derive(Debug)]
struct Spec {
    client: Client,
    keys: Family,
    burst: usize,
    micros_per_unit: f64,
}

impl Client {
    /// The rate limiter of this name.
    pub fn rate_limiter(
        &self,
        name: &str,
        RateOptions { limit, per, burst }: RateOptions,
    ) -> Result<RateLimiter> {
        let keys = self.namespace().family("rate", "a rate limiter's name", name)?;
        limits::count("limit", limit, MAX_UNITS)?;
        limits::count("burst", burst, MAX_UNITS)?;
        let interval = limits::duration("per", per, Duration::from_millis(1))?.as_secs_f64() / limit as f64;
        if interval * burst as f64 > limits::MAX_DURATION.as_secs_f64() {
            return Err(Error::invalid("a burst must take at most 100 years to save up"));
        }
        Ok(RateLimiter(Arc::new(Spec { client: self.clone(), keys, burst, micros_per_unit: interval * 1e6 })))
    }
}

impl RateLimiter {
    /// Spends one unit of a key's if it has one now.
    pub async fn try_acquire(&self, key: impl Arg) -> Result<Admission> {
        self.try_acquire_many(key, 1).await
    }

    /// Spends `cost` units of a key's if it has them now, and otherwise none.
    pub async fn try_acquire_many(&self, key: impl Arg, cost: usize) -> Result<Admission> {
        self.ask(&self.key(key)?, cost, Duration::ZERO).await
    }

    /// Waits until a key has a unit, and spends it.
    pub async fn acquire(&self, key: impl Arg) -> Result<()> {
        self.acquire_within(key, 1, Duration::MAX).await
    }

    /// Waits until a key has `cost` units, and spends them. It fails with [`ErrorKind::LockTimeout`] as soon
    /// as that is known to take longer than `wait`.
    pub async fn acquire_within(&self, key: impl Arg, cost: usize, wait: Duration) -> Result<()> {
        let (key, started) = (self.key(key)?, Instant::now());
        loop {
            let left = wait.saturating_sub(started.elapsed());
            let Admission { allowed, retry_after: turn, .. } =
                self.ask(&key, cost, left.min(HORIZON)).await?;
            if allowed && turn.is_zero() {
                return Ok(());
            } else if turn > left {
                let why = format!("its turn is {turn:?} away, which is past the wait of {wait:?}");
                return Err(self.failed(Error::new(ErrorKind::LockTimeout, why)));
            }
            // Each looks again at a moment of its own before its turn, so a crowd does not come all at once.
            let pause = if allowed { turn } else { turn.saturating_sub(HORIZON.mul_f64(fastrand::f64())) };
            let session = self.0.client.session()?;
            session
                .closed
                .run_until_cancelled(sleep(pause))
                .await
                .ok_or_else(|| self.failed(Error::closed()))?;
            if allowed {
                return Ok(());
            }
        }
    }

    fn key(&self, key: impl Arg) -> Result<String> {
        self.0.keys.member(Command::default().value(key).args().next().unwrap_or_default())
    }

    fn failed(&self, error: Error) -> Error {
        error.without_effect().during("acquire from rate limiter", self.0.keys.name())
    }

    async fn ask(&self, key: &str, cost: usize, booking: Duration) -> Result<Admission> {
        let Spec { client, burst, micros_per_unit, .. } = &*self.0;
        let asking = async {
            limits::count("cost, which must fit in the burst,", cost, *burst)?;
            let (session, slot) = (client.session()?, Slot::of(key.as_bytes()));
            session.calls.refuse_eviction(slot, Keeps::ExpiringKeys).await?;
            let terms = [*micros_per_unit, *burst as f64, cost as f64, booking.as_micros() as f64]
                .map(f64::to_be_bytes);
            let invoke = || ADMIT.keys([key]).arg(terms.as_flattened());
            session.calls.run_idempotent(slot, Duration::MAX, invoke).await?.value.parse(|reply| {
                if let Reply::Int(_) = reply {
                    return Some(Admission {
                        allowed: true,
                        retry_after: Duration::ZERO,
                        remaining: reply.as_count()?,
                    });
                }
                let [allowed, turn, remaining] = reply.as_array()? else { return None };
                Some(Admission {
                    allowed: *allowed == Reply::Int(1),
                    retry_after: Duration::from_micros(turn.as_count()?),
                    remaining: remaining.as_count()?,
                })
            })
        };
        asking.await.map_err(|error| self.failed(error))
    }
}
