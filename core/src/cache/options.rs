use std::time::Duration;

use crate::queue::Integers;
use crate::{Bloom, Error, Result, limits};

/// Settings for a [`Cache`](super::Cache).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheOptions {
    /// The longest that a value counts as fresh. Default: 5 minutes.
    pub ttl: Duration,
    /// Each value's time is cut by up to this part, at random, so that many do not expire together. Default: 0.1.
    pub jitter: f64,
    /// For this long after its time, a value is still given to others while one caller reloads it. Default: zero.
    pub stale: Duration,
    /// How long it is remembered that a key has no value, but never past `ttl`. Default: 5 s.
    pub miss_ttl: Duration,
    /// How long a caller waits for another's load. Default: until that ends.
    pub wait: Option<Duration>,
    /// After this long a load counts as hung, and another caller takes over. Default: 1 minute.
    pub max_load: Duration,
    /// Has all the keys that exist. No other is loaded.
    pub bloom: Option<Bloom>,
    /// Set by a binding whose language parses JSON numbers for its callers.
    pub(crate) integers: Option<Integers>,
}

impl Default for CacheOptions {
    fn default() -> Self {
        Self {
            ttl: Duration::from_secs(300),
            jitter: 0.1,
            stale: Duration::ZERO,
            miss_ttl: Duration::from_secs(5),
            wait: None,
            max_load: Duration::from_secs(60),
            bloom: None,
            integers: None,
        }
    }
}

#[expect(missing_docs, reason = "each sets the field of its name")]
impl CacheOptions {
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl, ..self }
    }

    pub fn jitter(self, jitter: f64) -> Self {
        Self { jitter, ..self }
    }

    pub fn stale(self, stale: Duration) -> Self {
        Self { stale, ..self }
    }

    pub fn miss_ttl(self, miss_ttl: Duration) -> Self {
        Self { miss_ttl, ..self }
    }

    pub fn wait(self, wait: Duration) -> Self {
        Self { wait: Some(wait), ..self }
    }

    pub fn max_load(self, max_load: Duration) -> Self {
        Self { max_load, ..self }
    }

    pub fn bloom(self, bloom: Bloom) -> Self {
        Self { bloom: Some(bloom), ..self }
    }
}

impl CacheOptions {
    pub(super) fn check(&self) -> Result<()> {
        limits::duration("ttl", self.ttl, Duration::from_millis(1))?;
        limits::duration("stale", self.stale, Duration::ZERO)?;
        limits::duration("max_load", self.max_load, limits::MIN_LEASE)?;
        if !(0.0..1.0).contains(&self.jitter) {
            return Err(Error::invalid(format!("jitter must be from 0 to below 1, not {}", self.jitter)));
        }
        Ok(())
    }

    /// How long a new entry is fresh, and how long it is then stale, in milliseconds.
    pub(super) fn lifetime(&self, has_value: bool) -> (u64, u64) {
        let (ttl, stale) =
            if has_value { (self.ttl, self.stale) } else { (self.miss_ttl.min(self.ttl), Duration::ZERO) };
        let jittered = ttl.mul_f64(1.0 - self.jitter * fastrand::f64());
        (jittered.as_micros().div_ceil(1000) as u64, stale.as_millis() as u64)
    }
}
