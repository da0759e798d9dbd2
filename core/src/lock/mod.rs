//! A fair mutex whose lease renews itself.
//!
//! An acquire takes a `ticket` and asks once. If the lock is busy it becomes a `waiter` in a line on
//! the server, until a release hands it the lock and sends a `wakeup`. The `guard` that it gets is
//! kept alive by `renewal`.

mod guard;
mod renewal;
mod scripts;
mod ticket;
mod waiter;
mod wakeup;

use std::sync::Arc;
use std::time::Duration;

pub use guard::Guard;
pub use renewal::{Hold, Holds};
use ticket::{Standing, Ticket};
pub use wakeup::Wakeups;

use crate::connection::Keeps;
use crate::keys::Name;
use crate::{Client, Error, ErrorKind, Result, limits};

/// Settings for a [`Lock`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LockOptions {
    /// How long the lock outlives a holder that dies. A live holder renews it. Default: 30 s.
    pub lease: Duration,
    /// How long [`Lock::acquire`] waits. Default: until it wins.
    pub wait: Option<Duration>,
    /// The lock is lost after this long, even by a live holder. Default: no bound.
    pub max_hold: Option<Duration>,
    /// A label for operators, stored at the end of the key's value.
    pub holder: Option<String>,
}

impl Default for LockOptions {
    fn default() -> Self {
        Self { lease: Duration::from_secs(30), wait: None, max_hold: None, holder: None }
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
}

/// A named mutex. Each acquire stands on its own, so tasks that share one `Lock` exclude each other.
#[derive(Clone, Debug)]
pub struct Lock {
    client: Client,
    spec: Arc<Spec>,
}

#[derive(Debug)]
struct Spec {
    name: Name,
    options: LockOptions,
}

impl Spec {
    /// The time to live of a grant or renewal made `held_for` into a hold, in whole milliseconds.
    fn ttl(&self, held_for: Duration) -> Duration {
        let allowed =
            self.options.max_hold.map_or(Duration::MAX, |max_hold| max_hold.saturating_sub(held_for));
        Duration::from_millis(self.options.lease.min(allowed).as_millis() as u64)
    }
}

impl Lock {
    pub(crate) fn new(client: Client, name: Name, options: LockOptions) -> Result<Self> {
        limits::duration("lease", options.lease, limits::MIN_LEASE)?;
        options.max_hold.map(|bound| limits::duration("max_hold", bound, limits::MIN_LEASE)).transpose()?;
        options.holder.as_deref().map(|label| limits::name("holder", label)).transpose()?;
        Ok(Self { client, spec: Arc::new(Spec { name, options }) })
    }

    /// The lock's key, namespace included.
    pub fn name(&self) -> &str {
        &self.spec.name.key
    }

    /// Waits in line for as long as [`LockOptions::wait`] allows. Dropping the future leaves the line.
    pub async fn acquire(&self) -> Result<Guard> {
        self.acquire_within(self.spec.options.wait.unwrap_or(Duration::MAX)).await
    }

    /// Waits in line for at most `wait`, then fails with [`ErrorKind::LockTimeout`].
    pub async fn acquire_within(&self, wait: Duration) -> Result<Guard> {
        let busy = || Error::new(ErrorKind::LockTimeout, format!("it was still busy after {wait:?}"));
        self.contend(wait).await.and_then(|won| won.ok_or_else(busy)).map_err(|error| self.failed(error))
    }

    /// Takes the lock if it is free and nobody is waiting.
    pub async fn try_acquire(&self) -> Result<Option<Guard>> {
        self.contend(Duration::ZERO).await.map_err(|error| self.failed(error))
    }

    /// An attempt with no reply is withdrawn by its ticket, so the caller can always try again.
    fn failed(&self, error: Error) -> Error {
        error.without_effect().during("acquire lock", self.name())
    }

    async fn contend(&self, wait: Duration) -> Result<Option<Guard>> {
        let give_up = limits::end_of(wait);
        let session = self.client.session()?;
        session.calls.refuse_eviction(self.spec.name.slot, Keeps::ExpiringKeys).await?;
        session.keeper.start()?;
        let mut ticket = Ticket::new(session.clone(), self.spec.clone());
        // Listen first: a hand-off can overtake the reply that tells us to wait for it.
        let mailbox = (!wait.is_zero()).then(|| session.wakeups.mailbox(ticket.number()));
        match (ticket.ask(&session.calls, mailbox.is_some()).await?, mailbox) {
            (Standing::Granted(grant), _) => Ok(Some(Guard::new(ticket, grant))),
            (Standing::Waiting { ask_again_in }, Some(mailbox)) => {
                waiter::wait(ticket, mailbox, ask_again_in, give_up).await
            }
            _ => Ok(None),
        }
    }
}
