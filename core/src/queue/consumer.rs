//! The task on the keeper that decides when to go to the server, and what to do with its answer.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::changes::{Outcome, SUSPECT_AFTER};
use super::courier::{Courier, Haul, Left, Order, Trip};
use super::holdings::Place;
use super::marker::Marker;
use super::pace::{BYTES_AHEAD, weight};
use super::snapshot::{fetch_bodies, prefix_within};
use super::tray::{Delivery, Lanes, Phase, Settlement, State, Tray};
use super::{Spec, dead, recovery};
use crate::connection::Keeps;
use crate::lease::{Lease, Moment};
use crate::session::Session;
use crate::{Error, Result, sleep_until};

/// How often an idle consumer looks for what sends no wake-up: bare pushes and dead consumers.
const POLL: Duration = Duration::from_millis(900);
/// Messages claimed ahead that have waited this long go back for other workers.
const STALE: Duration = Duration::from_millis(100);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// How long after a stop's limit the server still gets to take the messages back.
const STOP_OVERRUN: Duration = Duration::from_secs(1);

pub fn start(session: Arc<Session>, spec: Arc<Spec>, lanes: Option<Lanes>) -> Result<Arc<Tray>> {
    let keeper = &session.keeper;
    keeper.start()?;
    let tray = Arc::new(Tray::new(session.clone(), spec.clone(), lanes));
    let consumer = Consumer {
        courier: Courier::new(session.clone(), spec),
        session: session.clone(),
        tray: tray.clone(),
        renew_at: None,
        poll_at: Instant::now(),
        recover_after: Instant::now(),
        marker: Marker::default(),
        started: false,
    };
    // Handlers may still call `receive` while a closing client waits for them.
    let tasks = if lanes.is_some() { &keeper.workers } else { &keeper.holdings };
    keeper.spawn(tasks.track_future(consumer.supervise()));
    Ok(tray)
}

struct Consumer {
    session: Arc<Session>,
    tray: Arc<Tray>,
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

/// However the task ends, even by a panic, nobody is left waiting for it.
impl Drop for Consumer {
    fn drop(&mut self) {
        let mut state = self.tray.state();
        if !matches!(state.phase, Phase::Stopped(_)) {
            state.phase = Phase::Stopped(Err(Error::closed()));
        }
        state.lease.lose();
        state.settled.clear();
        drop(state);
        self.tray.announce_phase();
    }
}

impl Consumer {
    async fn supervise(mut self) {
        let (session, tray) = (self.session.clone(), self.tray.clone());
        let result = tokio::select! {
            result = self.run() => result,
            () = out_of_time(&session, &tray) => Ok(()),
            () = dead::enforce_retention(&session.deliveries, &tray.spec), if tray.lanes.is_some() => Ok(()),
        };
        let name = tray.spec.name();
        let result = result.map_err(|error| error.during("consume queue", name));
        match &result {
            Err(error) => tracing::error!("{error}"),
            Ok(()) if self.courier.is_on_record() => {
                tracing::warn!(
                    "a consumer of queue {name:?} stopped unheard; its messages return when its lease ends"
                );
            }
            Ok(()) => {}
        }
        tray.state().phase = Phase::Stopped(result);
    }

    async fn run(&mut self) -> Result<()> {
        loop {
            match self.plan() {
                Step::Done => return Ok(()),
                Step::Exchange(order, settled) => {
                    if !self.exchange(order, settled).await? {
                        return Ok(());
                    }
                }
                Step::Rest { until, hungry } => {
                    if hungry {
                        self.marker.watch(&self.session, &self.tray.spec);
                    }
                    tokio::select! {
                        () = self.tray.attention.notified() => {}
                        () = sleep_until(until) => {}
                        () = self.marker.ended() => {
                            // Go even with no appetite, to pass the wake-up on.
                            let mut state = self.tray.state();
                            (state.left, state.flush_at) = (Left::More, Some(Instant::now()));
                        }
                    }
                }
            }
        }
    }

    fn plan(&mut self) -> Step {
        let (tray, now) = (&self.tray, Instant::now());
        let mut state = tray.state();
        let stop_by = if let Phase::Stopping(by) = state.phase { Some(by) } else { None };
        let room = tray.room(&state);
        let stale_at = state.ready_since + if tray.lanes.is_some() { STALE } else { Duration::ZERO };
        if std::mem::take(&mut state.rewind) || stop_by.is_some() {
            state.give_back(0);
        } else if now >= stale_at {
            state.give_back(room);
        }
        let overdue = stop_by.flatten().is_some_and(|by| now >= by);
        if overdue {
            self.interrupt(&mut state);
        }
        if stop_by.is_some() && (overdue || state.busy == 0) {
            if !self.courier.is_on_record() {
                return Step::Done;
            }
            state.flush_at = Some(now);
        }

        state.claim_after.take_if(|after| now >= *after);
        let want = tray.appetite(&state);
        let claim_at = (want > 0).then_some(if state.left == Left::Nothing { self.poll_at } else { now });
        let go_at = [claim_at, state.flush_at, self.renew_at].into_iter().flatten().min();
        if go_at.is_some_and(|at| at <= now) {
            (state.flush_at, state.polls_begun) = (None, state.polls_begun + 1);
            let idle = state.ready.is_empty() && room > 0;
            let order = Order { want, idle, ignore_expired: now < self.recover_after, unhindered: false };
            return Step::Exchange(order, std::mem::take(&mut state.settled));
        }
        let stale_at = (state.ready.len() > room).then_some(stale_at);
        let until = [go_at, stale_at, state.claim_after, stop_by.flatten().filter(|_| !overdue)];
        Step::Rest { until: until.into_iter().flatten().min(), hungry: want > 0 }
    }

    /// Signals the handlers that overran a stop, and gives back their messages.
    fn interrupt(&self, state: &mut State) {
        state.lease.lose();
        let all = self.courier.holdings.places();
        state.settled.extend(all.map(|place| Settlement {
            place,
            outcome: Outcome::GiveBack,
            confirm: None,
        }));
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
        let poll = self.tray.state().polls_begun;
        loop {
            let sent = Moment::now();
            let error = match self.travel(&mut trip).await {
                Ok(haul) => {
                    self.started = true;
                    confirms.into_iter().for_each(|confirm| _ = confirm.send(haul.is_some()));
                    match haul {
                        Some(haul) => self.unload(haul, order, poll, sent).await,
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
                tracing::warn!(
                    "{}; trying again",
                    error.clone().during("consume queue", self.tray.spec.name())
                );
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
            router.refuse_eviction(self.tray.spec.keys.name.slot, Keeps::LastingKeys).await?;
        }
        // A silent connection must be replaced while there is still lease left to renew.
        let lease = self.tray.spec.options.lease;
        let budget = if self.courier.is_on_record() && !trip.uncertain { lease / 2 } else { Duration::MAX };
        self.courier.run(router, trip, budget).await
    }

    /// Tells waiting receivers of a failure. Returns true if a stop has nothing else to wait for.
    fn report(&self, error: Error) -> bool {
        let mut state = self.tray.state();
        state.polls_begun += 1;
        state.fruitless = (state.polls_begun, Some(error));
        if self.tray.lanes.is_none() {
            state.left = Left::Nothing;
        }
        self.tray.arrivals.notify_waiters();
        matches!(state.phase, Phase::Stopping(_)) && state.busy == 0
    }

    fn start_afresh(&mut self) {
        tracing::warn!(
            "a consumer of queue {:?} lost its lease; its messages go to others",
            self.tray.spec.name()
        );
        self.renew_at = None;
        let mut state = self.tray.state();
        state.lease.lose();
        state.ready.clear();
        (state.left, state.suspect) = (Left::More, None);
    }

    async fn unload(&mut self, haul: Haul, order: Order, poll: u64, sent: Moment) {
        let (lease, now) = (self.tray.spec.options.lease, Instant::now());
        self.renew_at = self.courier.is_on_record().then(|| now + (lease / 3).saturating_sub(sent.elapsed()));
        self.poll_at = now + haul.next_in.map_or(POLL, |next_in| next_in.min(POLL));
        {
            let mut state = self.tray.state();
            if !state.lease.extend(sent, lease) {
                state.lease = Arc::new(Lease::new(sent, lease));
                state.token = self.courier.holdings.token.as_str().into();
            }
        }
        let mut left = haul.left;
        if let Some(token) = haul.expired {
            left = Left::More;
            if let Err(error) = recovery::recover(&self.session.deliveries, &self.tray.spec, token).await {
                tracing::warn!("{}", error.during("recover messages of queue", self.tray.spec.name()));
                self.recover_after = Instant::now() + POLL;
            }
        }
        let (deliveries, rejects, bytes) = self.open(&haul.places).await;

        let mut state = self.tray.state();
        // Whoever came, or settled, during the exchange has yet to be answered.
        let answered =
            left == Left::Nothing && rejects.is_empty() && state.flush_at.is_none_or(|at| at > now);
        let complete = order.want > 0 && (self.tray.lanes.is_some() || self.tray.room(&state) <= order.want);
        state.left = if left == Left::Nothing && !(answered && complete) { Left::More } else { left };
        if left == Left::Nothing && rejects.is_empty() && order.want > 0 {
            state.fruitless = (poll, None);
        }
        if !rejects.is_empty() {
            state.flush_at = Some(now);
        }
        state.settled.extend(rejects);
        state.pace.claimed(haul.places.len(), bytes);
        let suspect = deliveries.iter().find(|delivery| delivery.envelope.crashes >= SUSPECT_AFTER);
        state.suspect =
            state.suspect.or(suspect.filter(|_| self.tray.lanes.is_some()).map(|delivery| delivery.place));
        if !deliveries.is_empty() {
            state.ready_since = Instant::now();
        }
        state.ready.extend(deliveries);
        match self.tray.lanes {
            Some(_) => (0..state.ready.len().min(state.takers)).for_each(|_| self.tray.arrivals.notify_one()),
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
        let fetched = fetch_bodies(&self.session.deliveries, &self.tray.spec.keys, &mut envelopes).await;
        if let Err(error) = &fetched {
            tracing::warn!("{}", error.clone().during("fetch bodies of queue", self.tray.spec.name()));
            sleep(RETRY_PAUSE).await;
        }
        deliveries.retain(|Delivery { place, envelope }| {
            let outcome = if fetched.is_err() {
                Outcome::GiveBack
            } else if envelope.lacks_body() {
                Outcome::Dead { error: "its body is gone from the server".into() }
            } else if let Err(error) = envelope.body.check(self.tray.spec.options.integers) {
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

/// Passes a closing client's stop on, and resolves when a stop has waited for the server long enough.
async fn out_of_time(session: &Session, tray: &Tray) {
    let mut stop_workers_by = session.stop_workers_by.subscribe();
    let closing = async {
        if tray.lanes.is_some() {
            let by = stop_workers_by.wait_for(Option::is_some).await.map(|by| *by);
            tray.stop(by.unwrap_or_default());
        }
        session.closed.cancelled().await;
        tray.stop(Some(Instant::now()));
        std::future::pending().await
    };
    let overrun = async {
        let mut limit = None;
        loop {
            let changed = |phase: &Phase| {
                if let Phase::Stopping(by) = *phase { (by != limit).then_some(by) } else { None }
            };
            tokio::select! {
                earlier = tray.await_phase(changed) => limit = earlier,
                () = sleep_until(limit) => break,
            }
        }
        // The consumer may be stuck on the server, and the handlers must hear on time.
        tray.state().lease.lose();
        sleep(STOP_OVERRUN).await;
    };
    tokio::select! {
        () = closing => {}
        () = overrun => {}
    }
}
