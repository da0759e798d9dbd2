//! Whatever one acquire may have on the server, be it the lock, a place in line or a request on its
//! way. Dropping a ticket gives all that up, which is what makes every step safe to cancel.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Spec;
use super::scripts::{Acquired, Contender};
use super::wakeup::HandOff;
use crate::Result;
use crate::connection::{Answer, Router};
use crate::lease::Moment;
use crate::monitor::Kind;
use crate::session::Session;

/// A third of the time after which `line.lua` takes a waiter for dead.
const HEARTBEAT: Duration = Duration::from_secs(1);
const RELEASE_PAUSE: Duration = Duration::from_millis(100);

pub struct Ticket {
    pub contender: Arc<Contender>,
    /// The server may have the lock or a place in line under this ticket.
    open: bool,
    /// A request went unanswered, and may still arrive.
    stray_request: bool,
    beat: u64,
    beat_sent: Moment,
    place: u64,
}

pub struct Grant {
    pub fence: u64,
    /// The server's countdown of `ttl` began no earlier than this.
    pub since: Moment,
    pub ttl: Duration,
}

pub enum Standing {
    Granted(Grant),
    Busy,
    Waiting { ask_again_in: Duration },
}

impl Ticket {
    pub fn new(session: Arc<Session>, spec: Arc<Spec>) -> Self {
        let contender = Arc::new(Contender::new(session, spec));
        Self { contender, open: false, stray_request: false, beat: 0, beat_sent: Moment::now(), place: 0 }
    }

    pub fn number(&self) -> u64 {
        self.contender.number
    }

    /// Asks for the lock, and if `join`, for a place in line. A grant that spent most of its lease on the way
    /// is asked for again, which renews it.
    pub async fn ask(&mut self, router: &Arc<Router>, join: bool) -> Result<Standing> {
        let mut tries_left = 3;
        loop {
            tries_left -= 1;
            match self.ask_once(router, join).await? {
                Standing::Granted(grant) if tries_left > 0 && grant.left() < grant.ttl / 2 => {}
                standing => return Ok(standing),
            }
        }
    }

    async fn ask_once(&mut self, router: &Arc<Router>, join: bool) -> Result<Standing> {
        let was_open = std::mem::replace(&mut self.open, true);
        let had_stray = std::mem::replace(&mut self.stray_request, true);
        self.beat += u64::from(join);
        self.beat_sent = Moment::now();
        let answer = self.contender.acquire(router, self.beat, self.place).await;
        let Answer { value, repeated } = answer.inspect_err(|error| {
            if error.kind() != crate::ErrorKind::OutcomeUnknown {
                (self.open, self.stray_request) = (was_open, had_stray);
            }
        })?;
        self.stray_request = had_stray || repeated;
        Ok(match value {
            Acquired::Granted { fence } => Standing::Granted(Grant {
                fence,
                since: self.beat_sent,
                ttl: self.contender.spec.ttl(Duration::ZERO),
            }),
            Acquired::Busy => {
                self.open = self.stray_request;
                Standing::Busy
            }
            Acquired::InLine { place, free_in } => {
                self.place = place;
                let free_in = free_in.map_or(HEARTBEAT, |free_in| free_in + Duration::from_millis(1));
                Standing::Waiting { ask_again_in: free_in.min(HEARTBEAT) }
            }
        })
    }

    /// Takes a hand-off at its word if it answers the last heartbeat, leaves time to renew, and has no
    /// replicas to reach first.
    pub fn accept(&self, hand_off: HandOff) -> Option<Grant> {
        let grant = Grant { fence: hand_off.fence, since: self.beat_sent, ttl: hand_off.good_for };
        let enough = self.contender.spec.ttl(Duration::ZERO).min(HEARTBEAT * 2) * 3 / 4;
        let unconfirmed = self.contender.session.endpoint.may_await_replicas(self.contender.spec.name.slot);
        (hand_off.beat == self.beat && !unconfirmed && grant.left() >= enough).then_some(grant)
    }

    /// Gives everything up now, and says whether the lock was held. On failure the keeper takes over.
    pub async fn surrender(mut self, router: &Arc<Router>) -> Result<Answer<bool>> {
        let answer = self.contender.release(router, self.stray_request).await?;
        self.open = false;
        Ok(answer)
    }
}

impl Grant {
    pub fn left(&self) -> Duration {
        self.ttl.saturating_sub(self.since.elapsed())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.open {
            return;
        }
        let (contender, bury) = (self.contender.clone(), self.stray_request);
        let keeper = &self.contender.session.keeper;
        keeper.spawn(keeper.cleanups.track_future(async move {
            let Contender { session, spec, .. } = &*contender;
            let expired = Instant::now() + spec.options.lease;
            while let Err(error) = contender.release(&session.upkeep, bury).await {
                if !error.is_outage() || Instant::now() >= expired {
                    let message = format!("lock {:?} is left to expire: {error}", spec.name.key);
                    return session.monitor.report(Kind::LockAbandoned, &spec.name.key, message);
                }
                sleep(RELEASE_PAUSE).await;
            }
        }));
    }
}
