//! Bounds on what callers pass in.

use std::time::Duration;

use crate::{Error, Result};

const MAX_NAME_BYTES: usize = 64 * 1024;
pub const MAX_BODY_BYTES: usize = 128 * 1024 * 1024;
pub const MAX_CONCURRENCY: usize = 10_000;
pub const MIN_LEASE: Duration = Duration::from_millis(100);
pub const MIN_TIMEOUT: Duration = Duration::from_millis(50);
/// A hundred years: far enough for any use, near enough that sums of times cannot overflow.
pub const MAX_DURATION: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub fn duration(what: &str, value: Duration, least: Duration) -> Result<Duration> {
    if value < least {
        Err(Error::invalid(format!("{what} must be at least {least:?}, not {value:?}")))
    } else if value > MAX_DURATION {
        Err(Error::invalid(format!("{what} must be at most 100 years, not {value:?}")))
    } else {
        Ok(value)
    }
}

pub fn count(what: &str, value: usize, most: usize) -> Result<usize> {
    if (1..=most).contains(&value) {
        Ok(value)
    } else {
        Err(Error::invalid(format!("{what} must be from 1 to {most}, not {value}")))
    }
}

pub fn name(what: &str, value: &str) -> Result<()> {
    match value.len() {
        0 => Err(Error::invalid(format!("{what} must not be empty"))),
        1..=MAX_NAME_BYTES => Ok(()),
        long => Err(Error::invalid(format!("{what} must be at most {MAX_NAME_BYTES} bytes, not {long}"))),
    }
}

pub fn key(value: &[u8]) -> Result<()> {
    match value.len() {
        0..=MAX_NAME_BYTES => Ok(()),
        long => Err(Error::invalid(format!("a key must be at most {MAX_NAME_BYTES} bytes, not {long}"))),
    }
}

/// When a wait that starts now ends, or `None` if it is too long ever to end.
pub fn end_of(wait: Duration) -> Option<tokio::time::Instant> {
    (wait <= MAX_DURATION).then(|| tokio::time::Instant::now() + wait)
}
