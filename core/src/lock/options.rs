//! What a caller asks for: the kind of lock, its share of it, and its settings.

use std::time::Duration;

use crate::keys::Name;
use crate::{Error, Result, limits};

const MAX_PERMITS: usize = 1_000_000_000;
/// A read-write lock is a semaphore of this many permits, of which a reader takes one and a writer all.
const READ_WRITE_PERMITS: u64 = 1 << 32;

/// Settings for a [`Lock`](super::Lock).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LockOptions {
    /// How long the lock outlives a holder that dies. A live holder renews it. Default: 30 s.
    pub lease: Duration,
    /// How long [`Lock::acquire`](super::Lock::acquire) waits. Default: until it wins.
    pub wait: Option<Duration>,
    /// The lock is lost after this long, even by a live holder. Default: no bound.
    pub max_hold: Option<Duration>,
    /// A label for operators, stored at the end of the holder's record.
    pub holder: Option<String>,
    /// For a semaphore: how many permits each acquire takes. Default: 1.
    pub weight: usize,
    /// Set by a binding, which then says who the owner of each acquire is.
    #[cfg_attr(not(feature = "seam"), expect(dead_code))]
    pub(crate) reentrant: bool,
}

impl Default for LockOptions {
    fn default() -> Self {
        Self {
            lease: Duration::from_secs(30),
            wait: None,
            max_hold: None,
            holder: None,
            weight: 1,
            reentrant: false,
        }
    }
}

#[expect(missing_docs, reason = "each sets the field of its name")]
impl LockOptions {
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    pub fn wait(self, wait: Duration) -> Self {
        Self { wait: Some(wait), ..self }
    }

    pub fn max_hold(self, max_hold: Duration) -> Self {
        Self { max_hold: Some(max_hold), ..self }
    }

    pub fn holder(self, holder: impl Into<String>) -> Self {
        Self { holder: Some(holder.into()), ..self }
    }

    pub fn weight(self, weight: usize) -> Self {
        Self { weight, ..self }
    }
}

/// What a name is held as. All who use it at one time must agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    /// One holder.
    Mutex,
    /// One writer, or any number of readers.
    ReadWrite,
    /// Holders whose weights add up to at most this many permits.
    Semaphore(u64),
}

impl LockKind {
    /// From the number of permits that the server has, where a mutex has none.
    pub(super) fn stored(permits: u64) -> Self {
        match permits {
            0 => Self::Mutex,
            READ_WRITE_PERMITS => Self::ReadWrite,
            permits => Self::Semaphore(permits),
        }
    }

    pub(super) fn permits(self) -> Option<u64> {
        match self {
            Self::Mutex => None,
            Self::ReadWrite => Some(READ_WRITE_PERMITS),
            Self::Semaphore(permits) => Some(permits),
        }
    }

    /// The error for a caller that wants a name as this kind, while it is `held` as another.
    pub(super) fn clash(self, held: Self) -> Error {
        let [held, wanted] = [held, self].map(|kind| match kind {
            Self::Semaphore(permits) => format!("{kind} of {permits} permits"),
            Self::ReadWrite => format!("{kind} lock"),
            Self::Mutex => kind.to_string(),
        });
        Error::invalid(format!("it is held as a {held}, and so cannot be taken as a {wanted}"))
    }
}

impl std::fmt::Display for LockKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Mutex => "mutex",
            Self::ReadWrite => "read-write",
            Self::Semaphore(_) => "semaphore",
        })
    }
}

/// One name's part in a lock.
#[derive(Clone, Debug)]
pub struct Spec {
    pub name: Name,
    pub kind: LockKind,
    pub weight: u64,
    pub options: LockOptions,
}

impl Spec {
    pub fn new(name: Name, kind: LockKind, options: LockOptions) -> Result<Self> {
        limits::duration("lease", options.lease, limits::MIN_LEASE)?;
        options.max_hold.map(|bound| limits::duration("max_hold", bound, limits::MIN_LEASE)).transpose()?;
        options.holder.as_deref().map(|label| limits::name("holder", label)).transpose()?;
        if let LockKind::Semaphore(permits) = kind {
            limits::count(
                "weight",
                options.weight,
                limits::count("permits", permits as usize, MAX_PERMITS)?,
            )?;
        } else if options.weight != 1 {
            return Err(Error::invalid("only a semaphore has a weight"));
        }
        Ok(Self { name, kind, weight: options.weight as u64, options })
    }

    /// Whether both are on the same terms, whatever their names.
    pub fn asks_like(&self, other: &Self) -> bool {
        let terms = |spec: &Self| (spec.kind, spec.weight, spec.options.lease, spec.options.max_hold);
        terms(self) == terms(other) && self.options.holder == other.options.holder
    }

    /// The time to live of a grant or renewal made `held_for` into a hold, in whole milliseconds.
    pub fn ttl(&self, held_for: Duration) -> Duration {
        let allowed =
            self.options.max_hold.map_or(Duration::MAX, |max_hold| max_hold.saturating_sub(held_for));
        Duration::from_millis(self.options.lease.min(allowed).as_millis() as u64)
    }
}
