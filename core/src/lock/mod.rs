//! Fair locks whose leases renew themselves: a mutex, a read-write lock, a semaphore, and several mutexes as one.
//!
//! An acquire takes a `ticket` and asks once. If the lock is busy it becomes a `waiter` in a line on
//! the server, until a release hands it the lock and sends a `wakeup`. The `guard` that it gets is
//! kept alive by `renewal`. The kinds differ only in the record of who holds: see `lua/sole.lua`.

mod guard;
mod inspect;
mod kinds;
mod merge;
mod options;
mod reentry;
mod renewal;
mod scripts;
mod ticket;
mod waiter;
mod wakeup;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
pub use guard::{Guard, Tenure};
pub use inspect::{LockState, Party};
pub use kinds::RwLock;
pub use merge::Merges;
use options::Spec;
pub use options::{LockKind, LockOptions};
pub use reentry::{LockOwner, Owned};
pub use renewal::Holds;
pub(crate) use scripts::proof_lua;
use ticket::{Standing, Ticket};
use tokio::time::Instant;
pub use wakeup::Wakeups;

use crate::connection::Keeps;
use crate::session::Session;
use crate::{Client, Error, ErrorKind, Result, limits};

/// A named lock of any kind. Each acquire stands on its own, so tasks that share one `Lock` contend as any others.
#[derive(Clone, Debug)]
pub struct Lock {
    client: Client,
    /// In order of their keys.
    specs: Arc<[Arc<Spec>]>,
    /// Empty unless it is re-entrant.
    owners: Vec<LockOwner>,
}

/// When an acquire stops waiting.
#[derive(Clone, Copy)]
enum Patience {
    None,
    Until(Option<Instant>),
}

impl Lock {
    /// The lock's key, namespace included. Of several, the first in order.
    pub fn name(&self) -> &str {
        &self.specs[0].name.key
    }

    pub(crate) fn options(&self) -> &LockOptions {
        &self.specs[0].options
    }

    /// Waits in line for as long as [`LockOptions::wait`] allows. Dropping the future leaves the line.
    pub async fn acquire(&self) -> Result<Guard> {
        self.acquire_within(self.options().wait.unwrap_or(Duration::MAX)).await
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
        let doing = match self.specs.len() {
            1 => "acquire lock".into(),
            count => format!("acquire {count} locks, from"),
        };
        error.without_effect().during(&doing, self.name())
    }

    async fn contend(&self, wait: Duration) -> Result<Option<Guard>> {
        let patience = if wait.is_zero() { Patience::None } else { Patience::Until(limits::end_of(wait)) };
        let session = self.client.session()?;
        match &*self.specs {
            [only] => self.contend_for(&session, only, patience).await,
            _ => Box::pin(self.contend_for_all(&session, patience)).await,
        }
    }

    async fn contend_for(
        &self,
        session: &Arc<Session>,
        spec: &Arc<Spec>,
        patience: Patience,
    ) -> Result<Option<Guard>> {
        if let Some(again) = session.owned.reenter(&self.owners, spec)? {
            return Ok(Some(again));
        }
        session.calls.refuse_eviction(spec.name.slot, Keeps::ExpiringKeys).await?;
        session.keeper.start()?;
        let mut ticket = Ticket::new(session.clone(), spec.clone());
        // Listen first: a hand-off can overtake the reply that tells us to wait for it.
        let waiting = match patience {
            Patience::None => None,
            Patience::Until(give_up) => Some((session.wakeups.mailbox(ticket.number()), give_up)),
        };
        let won = match (ticket.ask(&session.calls, waiting.is_some()).await?, waiting) {
            (Standing::Granted(grant), _) => Some(Guard::new(ticket, grant)),
            (Standing::Waiting { ask_again_in }, Some((mailbox, give_up))) => {
                waiter::wait(ticket, mailbox, ask_again_in, give_up).await?
            }
            _ => None,
        };
        Ok(won.inspect(|guard| session.owned.note(&self.owners, guard)))
    }

    /// Waits for a name only while it holds none that comes later in order, so no two can wait for each other.
    async fn contend_for_all(&self, session: &Arc<Session>, patience: Patience) -> Result<Option<Guard>> {
        let mut held = Vec::<Guard>::new();
        loop {
            let tries =
                self.specs[held.len()..].iter().map(|spec| self.contend_for(session, spec, Patience::None));
            let mut won = try_join_all(tries).await?.into_iter();
            held.extend(won.by_ref().map_while(|guard| guard));
            give_back(won.flatten()).await;
            for spec in &self.specs[held.len()..] {
                let won = match patience {
                    Patience::None => None,
                    Patience::Until(_) => self.contend_for(session, spec, patience).await?,
                };
                let Some(guard) = won else {
                    give_back(held).await;
                    return Ok(None);
                };
                held.push(guard);
            }
            // One may have been lost while it waited for the others.
            match held.iter().position(|guard| !guard.held()) {
                Some(lost) => give_back(held.split_off(lost)).await,
                None => return Ok(Some(Guard::joined(&held))),
            }
        }
    }
}

/// Waits for the releases, or the caller's next try could queue behind them.
async fn give_back(guards: impl IntoIterator<Item = Guard>) {
    join_all(guards.into_iter().map(|guard| guard.release())).await;
}
