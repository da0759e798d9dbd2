use std::sync::Arc;

use super::renewal::Hold;
use super::ticket::{Grant, Ticket};
use crate::connection::Answer;
use crate::lease::Moment;
use crate::session::Session;
use crate::transaction::Condition;
use crate::{Error, ErrorKind, Result};

/// Proof of holding a lock. It belongs to no thread or task. Dropping it releases the lock in the
/// background; [`Guard::release`] waits for that, and reports a loss.
#[must_use = "dropping the guard releases the lock"]
pub struct Guard {
    hold: Arc<Hold>,
    fence: u64,
}

impl Guard {
    pub(super) fn new(ticket: Ticket, grant: Grant) -> Self {
        Self { fence: grant.fence, hold: Hold::start(ticket, &grant) }
    }

    /// The lock's key, namespace included.
    pub fn name(&self) -> &str {
        &self.hold.contender.spec.name.key
    }

    /// A number that is larger with every grant of this lock, and below 2^53. A store that refuses
    /// writes with a smaller fence than it has seen is safe even from a holder that was paused.
    pub fn fence(&self) -> u64 {
        self.fence
    }

    /// False as soon as the lease can no longer be trusted, and from then on. It costs no round trip.
    pub fn held(&self) -> bool {
        !self.is_inherited() && self.hold.lease.held()
    }

    /// Fails with [`ErrorKind::LockLost`] unless the lock is held.
    pub fn check(&self) -> Result<()> {
        if self.held() { Ok(()) } else { Err(self.hold.loss().during("check lock", self.name())) }
    }

    /// Resolves when the guard stops holding: true if the lock was lost, false if it was released.
    pub fn ended(&self) -> impl Future<Output = bool> + Send + use<> {
        let hold = (!self.is_inherited()).then(|| self.hold.clone());
        async move {
            let Some(hold) = hold else { return true };
            hold.lease.ended().await;
            hold.lease.was_lost()
        }
    }

    /// Releases the lock. It takes effect even if the future is dropped, and a second call does nothing.
    ///
    /// It fails only with [`ErrorKind::LockLost`], if the lock was not held up to this call. When the
    /// server cannot be reached the work was still protected, so the release goes on in the background.
    pub fn release(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let releasing = (!self.is_inherited()).then(|| {
            let first = self.hold.claim_report();
            let safe_until = self.hold.lease.release().map(|left| Moment::now() + left);
            (self.hold.clone(), first, safe_until, self.hold.take_ticket())
        });
        async move {
            let Some((hold, true, safe_until, ticket)) = releasing else { return Ok(()) };
            let lost = |error: Error| Err(error.during("release lock", &hold.contender.spec.name.key));
            let (Some(safe_until), Some(ticket)) = (safe_until, ticket) else { return lost(hold.loss()) };
            match ticket.surrender(&hold.contender.session.calls).await {
                // A repeated or slow release can find the key gone with nothing wrong.
                Ok(Answer { value: false, repeated: false }) if Moment::now() < safe_until => {
                    lost(Error::new(ErrorKind::LockLost, Hold::TAKEN))
                }
                _ => Ok(()),
            }
        }
    }

    pub(crate) fn commit_condition(&self) -> Result<(Arc<Session>, Condition)> {
        self.check()?;
        Ok((self.hold.contender.session.clone(), Condition::Guard(self.hold.clone())))
    }

    /// A forked child has a copy of the guard, but the lock is still the parent's.
    fn is_inherited(&self) -> bool {
        self.hold.contender.session.origin.is_inherited()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.is_inherited() {
            return std::mem::forget(self.hold.clone());
        }
        self.hold.lease.release();
        self.hold.take_ticket();
    }
}

impl std::fmt::Debug for Guard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Guard({:?}, fence {})", self.name(), self.fence)
    }
}
