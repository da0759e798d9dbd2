use std::sync::{Arc, OnceLock};

use futures_util::future::{join_all, select_all};
use tokio::sync::Notify;

use super::renewal::Hold;
use super::ticket::{Grant, Ticket};
use crate::connection::Answer;
use crate::lease::Moment;
use crate::pack::List;
use crate::session::Session;
use crate::transaction::Condition;
use crate::{Error, ErrorKind, Result};

/// Proof of holding a lock. It belongs to no thread or task. Dropping it releases the lock in the
/// background; [`Guard::release`] waits for that, and reports a loss.
#[must_use = "dropping the guard releases the lock"]
pub struct Guard(Arc<Tenure>);

/// One guard's use of its holds. It has several for a lock over several names, and shares them on re-entry.
pub struct Tenure {
    holds: Vec<Arc<Hold>>,
    /// Set by the release, to whether it had been lost before.
    over: OnceLock<bool>,
    ending: Notify,
}

impl Guard {
    fn over(holds: Vec<Arc<Hold>>) -> Self {
        Self(Arc::new(Tenure { holds, over: OnceLock::new(), ending: Notify::new() }))
    }

    pub(super) fn new(ticket: Ticket, grant: Grant) -> Self {
        Self::over(vec![Hold::start(ticket, &grant)])
    }

    /// Another guard of a hold, unless its last has gone.
    pub(super) fn again(hold: Arc<Hold>) -> Option<Self> {
        hold.add_guard().then(|| Self::over(vec![hold]))
    }

    pub(super) fn joined(guards: &[Self]) -> Self {
        Self::over(guards.iter().map(Self::first).filter(|hold| hold.add_guard()).cloned().collect())
    }

    pub(super) fn first(&self) -> &Arc<Hold> {
        &self.0.holds[0]
    }

    /// The lock's key, namespace included. Of several, the first in order.
    pub fn name(&self) -> &str {
        self.first().name()
    }

    /// A number that is larger with every grant of this lock, and below 2^53. A store that refuses
    /// writes with a smaller fence than it has seen is safe even from a holder that was paused.
    ///
    /// Over several names, it is that of the first in order.
    pub fn fence(&self) -> u64 {
        self.first().fence
    }

    /// Each of the lock's names, without the namespace, and its fence.
    pub fn fences(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.holds.iter().map(|hold| (hold.contender.spec.name.as_given(), hold.fence))
    }

    /// False as soon as the lease can no longer be trusted, and from then on. It costs no round trip.
    pub fn held(&self) -> bool {
        !self.0.is_inherited() && self.0.over.get().is_none() && self.0.lapsed().is_none()
    }

    /// Fails with [`ErrorKind::LockLost`] unless the lock is held.
    pub fn check(&self) -> Result<()> {
        if self.held() { Ok(()) } else { Err(self.0.loss("check lock")) }
    }

    /// Resolves when the guard stops holding: true if the lock was lost, false if it was released.
    pub fn ended(&self) -> impl Future<Output = bool> + Send + use<> {
        let tenure = (!self.0.is_inherited()).then(|| self.0.clone());
        async move {
            let Some(tenure) = tenure else { return true };
            let ending = tenure.ending.notified();
            if tenure.over.get().is_none() {
                tokio::select! {
                    () = ending => {}
                    _ = select_all(tenure.holds.iter().map(|hold| Box::pin(hold.lease.ended()))) => {}
                }
            }
            tenure.over.get().copied().unwrap_or(true)
        }
    }

    /// Has `callback` run, on a thread of its own, if the lock is lost or already has been.
    pub fn on_lost(&self, callback: impl FnOnce() + Send + 'static) {
        if !self.held() {
            return drop((self.0.over.get() != Some(&false)).then(|| std::thread::spawn(callback)));
        }
        let (ended, keeper) = (self.ended(), &self.0.session().keeper);
        keeper.spawn(keeper.holdings.track_future(async move {
            if ended.await {
                std::thread::spawn(callback);
            }
        }));
    }

    /// Releases the lock. It takes effect even if the future is dropped, and a second call does nothing.
    ///
    /// It fails only with [`ErrorKind::LockLost`], if the lock was not held up to this call. When the
    /// server cannot be reached the work was still protected, so the release goes on in the background.
    pub fn release(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let mut partings = self.0.end();
        async move {
            if partings.len() > 1 {
                return join_all(partings.into_iter().map(|one| Box::pin(one.finish())))
                    .await
                    .into_iter()
                    .collect();
            }
            let Some(only) = partings.pop() else { return Ok(()) };
            only.finish().await
        }
    }

    #[cfg(feature = "seam")]
    pub(crate) fn monitor(&self) -> &crate::monitor::Monitor {
        &self.0.session().monitor
    }

    pub(crate) fn commit_condition(&self) -> Result<(Arc<Session>, Condition)> {
        self.check()?;
        Ok((self.0.session().clone(), Condition::Guard(self.0.clone())))
    }
}

impl Tenure {
    fn session(&self) -> &Arc<Session> {
        &self.holds[0].contender.session
    }

    /// A forked child has a copy of the guard, but the lock is still the parent's.
    fn is_inherited(&self) -> bool {
        self.session().origin.is_inherited()
    }

    fn lapsed(&self) -> Option<&Arc<Hold>> {
        self.holds.iter().find(|hold| !hold.lease.held())
    }

    fn loss(&self, doing: &str) -> Error {
        let lost = |hold: &&Arc<Hold>| !self.is_inherited() && hold.lease.was_lost();
        let hold = self.holds.iter().find(lost).unwrap_or(&self.holds[0]);
        hold.loss().during(doing, hold.name())
    }

    /// Empty for all but the first call.
    fn end(&self) -> Vec<Parting> {
        if self.is_inherited() || self.over.set(self.lapsed().is_some()).is_err() {
            return Vec::new();
        }
        self.ending.notify_waiters();
        let part = |hold: &Arc<Hold>| {
            let (left, ticket) = hold.remove_guard();
            Parting { hold: hold.clone(), safe_until: left.map(|left| Moment::now() + left), ticket }
        };
        self.holds.iter().map(part).collect()
    }

    /// Each lock's key, and the arguments after it that `proof.lua` takes.
    pub fn proofs(&self) -> Result<impl Iterator<Item = (&str, List)>> {
        if self.over.get().is_some() || self.lapsed().is_some() {
            return Err(self.loss("lock"));
        }
        Ok(self.holds.iter().map(|hold| (hold.name(), hold.contender.proof())))
    }

    /// A key in the lock's slot that does not exist. A script that names it cannot run while the slot moves.
    pub fn absent_key(&self) -> String {
        self.holds[0].contender.tombstone()
    }

    /// Notes that the server has denied one of the proofs.
    pub fn refuted(&self, position: usize) -> Error {
        let hold = self.holds.get(position).unwrap_or(&self.holds[0]);
        if hold.lease.held() {
            hold.give_up(Hold::TAKEN);
        }
        hold.loss().during("lock", hold.name())
    }
}

/// A hold that a guard has let go of. Dropping it leaves the rest to the keeper.
struct Parting {
    hold: Arc<Hold>,
    /// `None` if it had been lost.
    safe_until: Option<Moment>,
    /// `None` while another guard has the hold.
    ticket: Option<Ticket>,
}

impl Parting {
    async fn finish(self) -> Result<()> {
        let Self { hold, safe_until, ticket } = self;
        let lost = |error: Error| Err(error.during("release lock", hold.name()));
        let Some(safe_until) = safe_until else { return lost(hold.loss()) };
        let Some(ticket) = ticket else { return Ok(()) };
        match ticket.surrender(&hold.contender.session.calls).await {
            // A repeated or slow release can find the key gone with nothing wrong.
            Ok(Answer { value: false, repeated: false }) if Moment::now() < safe_until => {
                hold.report_loss(Hold::TAKEN);
                lost(Error::new(ErrorKind::LockLost, Hold::TAKEN))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.0.is_inherited() {
            return std::mem::forget(self.0.clone());
        }
        if self.0.over.get().is_none() {
            self.0.end();
        }
    }
}

impl std::fmt::Debug for Guard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Guard({:?}, fence {})", self.name(), self.fence())
    }
}
