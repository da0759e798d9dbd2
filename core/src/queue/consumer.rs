//! The task on the keeper that serves one feed: it decides when to go to the server, and what to do with
//! the answer.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::changes::{Outcome, SUSPECT_AFTER};
use super::courier::{Courier, Haul, Left, Order, Trip};
use super::feed::{Delivery, Feed, Settlement};
use super::holdings::Place;
use super::marker::Marker;
use super::pace::{BYTES_AHEAD, weight};
use super::snapshot::{fetch_bodies, prefix_within};
use super::tray::{Phase, Tray};
use super::{crew, recovery};
use crate::connection::Keeps;
use crate::lease::{Lease, Moment};
use crate::monitor::Kind;
use crate::session::Session;
use crate::{Error, Result, sleep_until};

/// How often an idle consumer looks for what sends no wake-up: bare pushes and dead consumers.
const POLL: Duration = Duration::from_millis(900);
/// Messages claimed ahead that have waited this long go back for other workers.
const STALE: Duration = Duration::from_millis(100);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub struct Consumer {
    session: Arc<Session>,
    tray: Arc<Tray>,
    feed: usize,
    courier: Courier,
    renew_at: Option<Instant>,
    /// When to ask again though the server had nothing left.
    poll_at: Instant,
    recover_after: Instant,
    marker: Marker,
    /// The server has answered once, so a later refusal is worth waiting out.
    started: bool,
}

enum Step {
    Exchange(Order, Vec<Settlement>),
    Rest { until: Option<Instant>, hungry: bool },
    Done,
}

impl Consumer {
    pub fn new(tray: Arc<Tray>, feed: usize) -> Self {
        let (session, spec) = (tray.session.clone(), tray.state().feeds[feed].spec.clone());
        Self {
            courier: Courier::new(session.clone(), spec),
            session,
            tray,
            feed,
            renew_at: None,
            poll_at: Instant::now(),
            recover_after: Instant::now(),
            marker: Marker::default(),
            started: false,
        }
    }

    pub fn holds_messages(&self) -> bool {
        self.courier.is_on_record()
    }

    pub async fn run(&mut self) -> Result<()> {
        let (tray, feed) = (self.tray.clone(), self.feed);
        let attention = tray.state().feeds[feed].attention.clone();
        loop {
            let step = self.plan();
            tray.rouse_others();
            match step {
                Step::Done => return Ok(()),
                Step::Exchange(order, settled) => {
                    let has_company = self.courier.spec.count > 1;
                    tokio::select! {
                        biased;
                        going_on = self.exchange(order, settled) => if !going_on? { return Ok(()) },
                        () = make_way_if_slow(&tray, feed), if has_company => {}
                    }
                }
                Step::Rest { until, hungry } => {
                    if hungry {
                        self.marker.watch(&self.session, &self.courier.spec);
                    }
                    tokio::select! {
                        () = attention.notified() => {}
                        () = sleep_until(until) => {}
                        () = self.marker.ended() => {
                            // Go even with no appetite, to pass the wake-up on.
                            let feed = &mut tray.state().feeds[feed];
                            (feed.left, feed.flush_at) = (Left::More, Some(Instant::now()));
                        }
                    }
                }
            }
        }
    }

    fn plan(&mut self) -> Step {
        let (tray, own, now) = (&self.tray, self.feed, Instant::now());
        let state = &mut *tray.state();
        state.feeds[own].asking = None;
        let stop_by = if let Phase::Stopping(by) = state.phase { Some(by) } else { None };
        // What another feed has only asked for must not displace what is here.
        let room = tray.room(state).saturating_sub(state.sum_beside(own, Feed::deliverable));
        let stale_at =
            state.feeds[own].ready_since + if tray.lanes.is_some() { STALE } else { Duration::ZERO };
        if std::mem::take(&mut state.feeds[own].rewind) || stop_by.is_some() {
            state.give_back(own, 0);
        } else if now >= stale_at {
            state.give_back(own, room);
        }
        let overdue = stop_by.flatten().is_some_and(|by| now >= by);
        let feed = &mut state.feeds[own];
        if overdue {
            // Signals the handlers that overran the stop, and gives back their messages.
            feed.lease.lose();
            feed.settled.extend(self.courier.holdings.places().map(Settlement::give_back));
        }
        if stop_by.is_some() && (overdue || state.busy == 0) {
            if !self.courier.is_on_record() {
                return Step::Done;
            }
            feed.flush_at = Some(now);
        }
        if feed.left == Left::Nothing && now >= self.poll_at {
            feed.left = Left::More;
        }

        state.claim_after.take_if(|after| now >= *after);
        let (appetite, turn) = (tray.appetite(state, own), state.turn());
        let idle = room > 0 && state.feeds[own].ready.len() + state.sum_beside(own, Feed::supply) == 0;
        let has_company = state.feeds.len() > 1;
        let feed = &mut state.feeds[own];
        let claims = appetite > 0 && turn == Some(own);
        let go_at = [claims.then_some(now), feed.flush_at, self.renew_at].into_iter().flatten().min();
        if go_at.is_some_and(|at| at <= now) {
            let want = if turn.is_none_or(|turn| turn == own) { appetite } else { 0 };
            if want > 0 {
                state.claims_begun += 1;
                feed.last_claim = state.claims_begun;
            }
            (feed.flush_at, feed.asking, feed.polls_begun) = (None, Some(want), feed.polls_begun + 1);
            let order = Order { want, idle, ignore_expired: now < self.recover_after, unhindered: false };
            return Step::Exchange(order, std::mem::take(&mut feed.settled));
        }
        let (stale_at, is_empty) =
            ((feed.ready.len() > room).then_some(stale_at), feed.left == Left::Nothing);
        let poll_at = is_empty.then_some(self.poll_at);
        let until = [go_at, poll_at, stale_at, state.claim_after, stop_by.flatten().filter(|_| !overdue)];
        // The others may leave it no appetite for a long time, and it must still get its turn.
        let hungry =
            is_empty && (appetite > 0 || (has_company && (tray.lanes.is_some() || state.takers > 0)));
        Step::Rest { until: until.into_iter().flatten().min(), hungry }
    }

    /// Makes one exchange, however long the server is away. Returns false if a stop cannot wait for that.
    async fn exchange(&mut self, order: Order, mut settled: Vec<Settlement>) -> Result<bool> {
        // Stable, so that of two outcomes for one message the first counts.
        settled.sort_by_key(|settlement| settlement.place);
        let mut confirms: Vec<oneshot::Sender<bool>> = Vec::new();
        for Settlement { place, outcome, confirm } in settled {
            match (self.courier.settle(place, &outcome), confirm) {
                (true, confirm) => confirms.extend(confirm),
                (false, confirm) => confirm.into_iter().for_each(|confirm| _ = confirm.send(false)),
            }
        }
        let (mut trip, mut failures) = (self.courier.prepare(order), 0_u32);
        let poll = self.tray.state().feeds[self.feed].polls_begun;
        loop {
            let sent = Moment::now();
            let error = match self.travel(&mut trip).await {
                Ok(haul) => {
                    self.started = true;
                    confirms.into_iter().for_each(|confirm| _ = confirm.send(haul.is_some()));
                    match haul {
                        Some(haul) => {
                            self.follow_count(haul.partitions)?;
                            self.unload(haul, order, poll, sent).await
                        }
                        None => self.start_afresh(),
                    }
                    return Ok(true);
                }
                Err(error) => error,
            };
            if self.tray.lanes.is_some() && !self.started && !error.is_outage() {
                return Err(error);
            }
            failures += 1;
            let owes_server = self.courier.is_on_record() || trip.uncertain;
            let worth_logging = failures.is_power_of_two() && (self.tray.lanes.is_some() || owes_server);
            if worth_logging {
                self.log_retry("consume queue", error.clone());
            }
            if self.report(error) {
                return Ok(false);
            } else if self.tray.lanes.is_none() && !owes_server {
                return Ok(true);
            }
            sleep(RETRY_PAUSE * failures.min(5)).await;
        }
    }

    async fn travel(&mut self, trip: &mut Trip) -> Result<Option<Haul>> {
        let router = &self.session.deliveries;
        if !self.started {
            router.refuse_eviction(self.courier.spec.keys.name.slot, Keeps::LastingKeys).await?;
        }
        // A silent connection must be replaced while there is still lease left to renew.
        let lease = self.courier.spec.options.lease;
        let budget = if self.courier.is_on_record() && !trip.uncertain { lease / 2 } else { Duration::MAX };
        self.courier.run(router, trip, budget).await
    }

    /// Tells waiting receivers of a failure. Returns true if a stop has nothing else to wait for.
    fn report(&mut self, error: Error) -> bool {
        let mut state = self.tray.state();
        let feed = &mut state.feeds[self.feed];
        feed.polls_begun += 1;
        feed.trouble = Some(error.clone());
        feed.fruitless = (feed.polls_begun, Some(error));
        if self.tray.lanes.is_none() {
            (feed.left, self.poll_at) = (Left::Nothing, Instant::now() + POLL);
        }
        self.tray.arrivals.notify_waiters();
        matches!(state.phase, Phase::Stopping(_)) && state.busy == 0
    }

    fn log_retry(&self, doing: &str, error: Error) {
        let queue = self.courier.spec.name();
        let message = format!("{}; trying again", error.during(doing, queue));
        self.session.monitor.report(Kind::WorkerRetrying, queue, message);
    }

    /// Takes on the partitions that senders have opened, whatever this queue's options say.
    fn follow_count(&mut self, count: usize) -> Result<()> {
        if self.feed == 0 && count > 1 && count != self.courier.spec.count {
            let partitions = self.courier.spec.resplit(count)?;
            self.courier.spec = partitions[0].clone();
            crew::cover(&self.tray, &partitions);
        }
        Ok(())
    }

    fn start_afresh(&mut self) {
        let queue = self.courier.spec.name();
        let message = format_args!("a consumer of queue {queue:?} lost its lease; its messages go to others");
        self.session.monitor.report(Kind::LeaseLost, queue, message);
        self.renew_at = None;
        let state = &mut *self.tray.state();
        let feed = &mut state.feeds[self.feed];
        feed.lease.lose();
        state.suspect.take_if(|suspect| feed.ready.iter().any(|delivery| delivery.place == *suspect));
        feed.ready.clear();
        feed.trouble = None;
        feed.left = Left::More;
    }

    async fn unload(&mut self, haul: Haul, order: Order, poll: u64, sent: Moment) {
        let (lease, now) = (self.courier.spec.options.lease, Instant::now());
        self.renew_at = self.courier.is_on_record().then(|| now + (lease / 3).saturating_sub(sent.elapsed()));
        self.poll_at = now + haul.next_in.map_or(POLL, |next_in| next_in.min(POLL));
        {
            let feed = &mut self.tray.state().feeds[self.feed];
            feed.trouble = None;
            if !feed.lease.extend(sent, lease) {
                feed.lease = Arc::new(Lease::new(sent, lease));
                feed.token = self.courier.holdings.token.as_str().into();
            }
        }
        let mut left = haul.left;
        if let Some(token) = haul.expired {
            left = Left::More;
            if let Err(error) = recovery::recover(&self.session, &self.courier.spec, token).await {
                self.log_retry("recover messages of queue", error);
                self.recover_after = Instant::now() + POLL;
            }
        }
        let (deliveries, rejects, bytes) = self.open(&haul.places).await;

        let state = &mut *self.tray.state();
        let complete = order.want > 0 && (self.tray.lanes.is_some() || self.tray.room(state) <= order.want);
        let feed = &mut state.feeds[self.feed];
        // Whoever came, or settled, during the exchange has yet to be answered.
        let answered = left == Left::Nothing && rejects.is_empty() && feed.flush_at.is_none_or(|at| at > now);
        feed.left = if left == Left::Nothing && !(answered && complete) { Left::More } else { left };
        if left == Left::Nothing && rejects.is_empty() && order.want > 0 {
            feed.fruitless = (poll, None);
        }
        if !rejects.is_empty() {
            feed.flush_at = Some(now);
        }
        feed.settled.extend(rejects);
        state.pace.claimed(haul.places.len(), bytes);
        let suspect = deliveries.iter().find(|delivery| delivery.envelope.crashes >= SUSPECT_AFTER);
        state.suspect =
            state.suspect.or(suspect.filter(|_| self.tray.lanes.is_some()).map(|delivery| delivery.place));
        if !deliveries.is_empty() {
            feed.ready_since = Instant::now();
        }
        feed.ready.extend(deliveries);
        feed.asking = Some(0);
        match self.tray.lanes {
            Some(_) => (0..feed.ready.len().min(state.takers)).for_each(|_| self.tray.arrivals.notify_one()),
            None => self.tray.arrivals.notify_waiters(),
        }
    }

    /// Reads a batch and fetches its large bodies. Returns what can be delivered, the outcomes of the
    /// rest, and the weight of the whole.
    async fn open(&self, places: &[Place]) -> (Vec<Delivery>, Vec<Settlement>, usize) {
        let (mut deliveries, mut rejects) = (Vec::with_capacity(places.len()), Vec::new());
        let mut reject = |place, outcome| rejects.push(Settlement { place, outcome, confirm: None });
        for &place in places {
            match self.courier.holdings.envelope(place).expect("it was just claimed") {
                Ok(envelope) => deliveries.push(Delivery { place, envelope }),
                Err(why) => reject(place, Outcome::Dead { error: why.into() }),
            }
        }
        let bytes =
            deliveries.iter().map(|delivery| weight(&delivery.envelope)).fold(0, usize::saturating_add);
        let fitting = prefix_within(deliveries.iter().map(|delivery| delivery.envelope.size()), BYTES_AHEAD);
        deliveries.drain(fitting..).for_each(|surplus| reject(surplus.place, Outcome::GiveBack));

        let mut envelopes: Vec<_> = deliveries.iter_mut().map(|delivery| &mut delivery.envelope).collect();
        let fetched = fetch_bodies(&self.session.deliveries, &self.courier.spec.keys, &mut envelopes).await;
        if let Err(error) = &fetched {
            self.log_retry("fetch bodies of queue", error.clone());
            sleep(RETRY_PAUSE).await;
        }
        deliveries.retain(|Delivery { place, envelope }| {
            let outcome = if fetched.is_err() {
                Outcome::GiveBack
            } else if envelope.lacks_body() {
                Outcome::Dead { error: "its body is gone from the server".into() }
            } else if let Err(error) = envelope.body.check(self.courier.spec.options.integers) {
                Outcome::Dead { error: error.to_string() }
            } else {
                return true;
            };
            reject(*place, outcome);
            false
        });
        (deliveries, rejects, bytes)
    }
}

/// Lets the other feeds claim in place of one whose shard is slow or away. It never resolves.
async fn make_way_if_slow(tray: &Tray, feed: usize) {
    sleep(STALE).await;
    tray.state().feeds[feed].asking = Some(0);
    tray.rouse_others();
    std::future::pending().await
}
