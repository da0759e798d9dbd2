//! Keeps held locks alive, on the keeper.
//!
//! Most locks are released long before their first renewal. Until then they only sit in a map, so
//! taking one wakes no other thread.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::LockOwner;
use super::scripts::{Contender, Renewed};
use super::ticket::{Grant, Ticket};
use crate::lease::{Lease, Moment};
use crate::monitor::Kind;
use crate::session::Session;
use crate::{Error, ErrorKind, locked, sleep_until};

const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// A held lock, shared by its guards and the keeper.
pub struct Hold {
    pub(super) contender: Arc<Contender>,
    pub(super) lease: Lease,
    pub(super) fence: u64,
    pub(super) owner: OnceLock<LockOwner>,
    guards: AtomicUsize,
    logged: AtomicBool,
    /// Taken by whoever ends the hold.
    ticket: Mutex<Option<Ticket>>,
    began: Moment,
    first_renewal: Instant,
    why_lost: OnceLock<&'static str>,
}

impl Hold {
    pub const TAKEN: &str = "its key was deleted or overwritten on the server";
    const EXPIRED: &str = "its lease ran out before it could be renewed";
    const TOO_LONG: &str = "it was held for max_hold";
    const REVOKED: &str = "it was revoked";
    const CLOSED: &str = "the client was closed";

    pub(super) fn start(ticket: Ticket, grant: &Grant) -> Arc<Self> {
        // The keeper must have it by the time that it is due to be reported.
        let unwatched = (grant.left() / 3).min(ticket.contender.session.warn_after);
        let hold = Arc::new(Self {
            contender: ticket.contender.clone(),
            lease: Lease::new(grant.since, grant.ttl),
            ticket: Mutex::new(Some(ticket)),
            began: Moment::now(),
            first_renewal: Instant::now() + unwatched,
            why_lost: OnceLock::new(),
            fence: grant.fence,
            owner: OnceLock::new(),
            guards: AtomicUsize::new(1),
            logged: AtomicBool::new(false),
        });
        hold.session().monitor.tallies.locks_acquired.add(1);
        hold.session().holds.add(&hold);
        hold
    }

    fn session(&self) -> &Session {
        &self.contender.session
    }

    fn key(&self) -> (Instant, u64) {
        (self.first_renewal, self.contender.number)
    }

    pub(super) fn name(&self) -> &str {
        &self.contender.spec.name.key
    }

    /// Fails once the last guard has gone.
    pub(super) fn add_guard(&self) -> bool {
        self.guards
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |count| (count > 0).then_some(count + 1))
            .is_ok()
    }

    /// Returns how long the lease had left, unless it was lost, and for the last guard, the ticket to give up.
    pub(super) fn remove_guard(&self) -> (Option<Duration>, Option<Ticket>) {
        if self.guards.fetch_sub(1, Ordering::SeqCst) > 1 {
            return (self.lease.held().then(|| self.lease.remaining()), None);
        }
        self.contender.session.owned.forget(self);
        // In this order: the lock must not say `held` once its release can be on the way.
        let (left, ticket) = (self.lease.release(), self.take_ticket());
        if left.is_none() && ticket.is_some() {
            self.report_loss(self.why_lost.get().unwrap_or(&Self::EXPIRED));
        }
        (left, ticket)
    }

    fn take_ticket(&self) -> Option<Ticket> {
        let ticket = locked(&self.ticket).take()?;
        locked(&self.contender.session.holds.schedule.state).due.remove(&self.key());
        Some(ticket)
    }

    /// Why the lock is no longer held.
    pub(super) fn loss(&self) -> Error {
        let why = if self.contender.session.origin.is_inherited() {
            "it belongs to the parent process"
        } else if self.lease.was_lost() {
            self.why_lost.get().unwrap_or(&Self::EXPIRED)
        } else {
            "it has been released"
        };
        Error::new(ErrorKind::LockLost, why)
    }

    /// What is left of the server's lease is the holder's time to stop, so the lock stays until the guard goes.
    pub(super) fn give_up(&self, why: &'static str) {
        self.why_lost.get_or_init(|| why);
        self.lease.lose();
        if why == Self::CLOSED {
            self.take_ticket();
        } else {
            self.report_loss(why);
        }
    }

    /// The keeper, a commit and the release can each be the first to find out.
    pub(super) fn report_loss(&self, why: &str) {
        if !self.logged.swap(true, Ordering::Relaxed) {
            let (monitor, name) = (&self.session().monitor, self.name());
            monitor.tallies.locks_lost.add(1);
            monitor.report(Kind::LockLost, name, format_args!("lock {name:?} was lost: {why}"));
        }
    }

    /// It never resolves.
    async fn report_if_held_long(&self) -> &'static str {
        let (limit, name) = (self.session().warn_after, self.name());
        sleep(limit.saturating_sub(self.began.elapsed())).await;
        let message = format!("lock {name:?} has been held for over {limit:?}");
        self.session().monitor.report(Kind::LockHeldLong, name, message);
        std::future::pending().await
    }

    async fn keep(self: Arc<Self>) {
        let why = tokio::select! {
            biased;
            () = self.lease.ended() => Self::EXPIRED,
            () = self.contender.session.closed.cancelled() => Self::CLOSED,
            why = self.renew_until_refused() => why,
            never = self.report_if_held_long() => never,
        };
        locked(&self.session().holds.schedule.state).renewing.remove(&self.contender.number);
        // After a release the ticket is the guard's to surrender.
        if self.lease.held() || self.lease.was_lost() {
            self.give_up(self.why_lost.get().unwrap_or(&why));
        }
    }

    async fn renew_until_refused(&self) -> &'static str {
        let spec = &self.contender.spec;
        loop {
            let sent = Moment::now();
            let ttl = spec.ttl(sent - self.began).max(Duration::from_millis(1));
            match self.contender.renew(ttl, self.lease.remaining()).await {
                Ok(Renewed::Extended) => {
                    self.lease.extend(sent, ttl);
                    if spec
                        .options
                        .max_hold
                        .is_some_and(|bound| bound - bound.min(sent - self.began) <= spec.options.lease)
                    {
                        self.why_lost.get_or_init(|| Self::TOO_LONG);
                        return std::future::pending().await;
                    }
                    sleep((ttl / 3).saturating_sub(sent.elapsed())).await;
                }
                Ok(Renewed::Revoked) => return Self::REVOKED,
                Ok(Renewed::Gone) => return Self::TAKEN,
                Err(_) => sleep(RETRY_PAUSE.max(self.lease.remaining() / 20)).await,
            }
        }
    }
}

/// A session's holds.
pub struct Holds {
    schedule: Arc<Schedule>,
    started: Once,
}

impl Default for Holds {
    fn default() -> Self {
        Self { schedule: Arc::default(), started: Once::new() }
    }
}

#[derive(Default)]
struct Schedule {
    state: Mutex<State>,
    earlier: Notify,
}

#[derive(Default)]
struct State {
    /// Those that have not been renewed yet.
    due: BTreeMap<(Instant, u64), Arc<Hold>>,
    renewing: HashMap<u64, Arc<Hold>>,
    /// When the keeper will next look.
    wake_at: Option<Instant>,
    closed: bool,
}

impl Holds {
    fn add(&self, hold: &Arc<Hold>) {
        self.started.call_once(|| hold.contender.session.keeper.spawn(self.schedule.clone().run()));
        let mut state = locked(&self.schedule.state);
        if state.closed {
            drop(state);
            return hold.give_up(Hold::CLOSED);
        }
        state.due.insert(hold.key(), hold.clone());
        if state.wake_at.is_none_or(|at| hold.first_renewal < at) {
            state.wake_at = Some(hold.first_renewal);
            self.schedule.earlier.notify_one();
        }
    }

    /// Has the live holds of a name lose it, and frees it on the server. Returns how many there were.
    #[cfg(feature = "seam")]
    pub async fn forfeit(&self, name: &str) -> crate::Result<usize> {
        let named = |hold: &&Arc<Hold>| hold.contender.spec.name.as_given() == name && hold.lease.held();
        let holds: Vec<_> = {
            let state = locked(&self.schedule.state);
            state.due.values().chain(state.renewing.values()).filter(named).cloned().collect()
        };
        holds.iter().for_each(|hold| hold.give_up("a test took it away"));
        for hold in &holds {
            if let Some(ticket) = hold.take_ticket() {
                ticket.surrender(&hold.session().calls).await?;
            }
        }
        Ok(holds.len())
    }

    pub fn give_up_all(&self) {
        let due = {
            let mut state = locked(&self.schedule.state);
            state.closed = true;
            // Their own tasks give those up.
            state.renewing.clear();
            std::mem::take(&mut state.due)
        };
        due.values().for_each(|hold| hold.give_up(Hold::CLOSED));
    }
}

impl Schedule {
    async fn run(self: Arc<Self>) {
        loop {
            tokio::select! {
                () = sleep_until(self.start_due_renewals()) => {}
                () = self.earlier.notified() => {}
            }
        }
    }

    /// Returns when to look again.
    fn start_due_renewals(&self) -> Option<Instant> {
        let (mut state, now) = (locked(&self.state), Instant::now());
        while let Some(hold) =
            state.due.first_entry().filter(|first| first.key().0 <= now).map(|due| due.remove())
        {
            state.renewing.insert(hold.contender.number, hold.clone());
            let keeper = &hold.contender.session.keeper;
            keeper.spawn(keeper.holdings.track_future(hold.clone().keep()));
        }
        // Keep an alarm whose hold is gone: later holds then need not set one of their own.
        let next = state.due.keys().next().map(|&(at, _)| at);
        state.wake_at = [next, state.wake_at.filter(|&at| at > now)].into_iter().flatten().min();
        state.wake_at
    }
}
