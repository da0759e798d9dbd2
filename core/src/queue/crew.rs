//! Starting and ending a tray's consumers, one for each partition.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::consumer::Consumer;
use super::feed::Feed;
use super::tray::{Lanes, Phase, Tray};
use super::{Spec, dead};
use crate::monitor::Kind;
use crate::session::Session;
use crate::{Error, Result, sleep_until};

/// How long after a stop's limit the server still gets to take the messages back.
const STOP_OVERRUN: Duration = Duration::from_secs(1);
/// How often a tray looks whether a partitioned queue can be closed.
const TIDY_PAUSE: Duration = Duration::from_secs(10);

pub fn start(session: Arc<Session>, partitions: &[Arc<Spec>], lanes: Option<Lanes>) -> Result<Arc<Tray>> {
    session.keeper.start()?;
    let tray = Arc::new(Tray::new(session, partitions[0].clone(), lanes));
    cover(&tray, partitions);
    Ok(tray)
}

/// Starts a consumer for each of the partitions that has none.
pub fn cover(tray: &Arc<Tray>, partitions: &[Arc<Spec>]) {
    let (keeper, mut state) = (&tray.session.keeper, tray.state());
    // Handlers may still call `receive` while a closing client waits for them.
    let tasks = if tray.lanes.is_some() { &keeper.workers } else { &keeper.holdings };
    let mut members = Vec::new();
    for spec in partitions {
        if !state.feeds.iter().any(|feed| feed.spec.keys.name.key == spec.keys.name.key) {
            members
                .push((Member { tray: tray.clone(), feed: state.feeds.len(), result: None }, spec.clone()));
            state.feeds.push(Feed::new(spec.clone()));
        }
    }
    drop(state);
    members.into_iter().for_each(|(member, spec)| keeper.spawn(tasks.track_future(member.serve(spec))));
}

struct Member {
    tray: Arc<Tray>,
    feed: usize,
    result: Option<Result<()>>,
}

impl Member {
    async fn serve(mut self, spec: Arc<Spec>) {
        let (tray, name) = (self.tray.clone(), spec.name());
        let mut consumer = Consumer::new(tray.clone(), self.feed);
        let result = tokio::select! {
            result = consumer.run() => result.map_err(|error| error.during("consume queue", name)),
            () = out_of_time(&tray, self.feed) => Ok(()),
            () = dead::enforce_retention(&tray.session.deliveries, &spec), if tray.lanes.is_some() => Ok(()),
            () = tidy_when_idle(&tray), if self.feed == 0 => Ok(()),
            () = tray.watch_jobs(), if self.feed == 0 => Ok(()),
        };
        if result.is_ok() && consumer.holds_messages() {
            let message = format!(
                "a consumer of queue {name:?} stopped unheard; its messages return when its lease ends"
            );
            tray.session.monitor.report(Kind::LeaseLost, name, message);
        }
        let is_last_of_several = {
            let feeds = &tray.state().feeds;
            feeds.len() > 1 && feeds.iter().filter(|feed| !feed.ended).count() == 1
        };
        if is_last_of_several {
            let _ = timeout(STOP_OVERRUN, tray.home.close_if_drained(&tray.session.deliveries)).await;
        }
        self.result = Some(result);
    }
}

/// However the task ends, even by a panic, nobody is left waiting for it.
impl Drop for Member {
    fn drop(&mut self) {
        let result = self.result.take().inspect(|result| {
            if let (Err(error), None) = (result, &self.tray.state().failure) {
                self.tray.session.monitor.report_later(Kind::WorkerFailed, self.tray.home.name(), error);
            }
        });
        let mut state = self.tray.state();
        state.failure = state.failure.take().or(result.unwrap_or_else(|| Err(Error::closed())).err());
        let feed = &mut state.feeds[self.feed];
        feed.ended = true;
        feed.lease.lose();
        feed.settled.clear();
        if state.feeds.iter().all(|feed| feed.ended) {
            state.phase = Phase::Stopped(state.failure.clone().map_or(Ok(()), Err));
        }
        drop(state);
        self.tray.stop(None);
    }
}

async fn tidy_when_idle(tray: &Tray) {
    let mut watching = None;
    loop {
        let last_delivery = {
            let feeds = &tray.state().feeds;
            feeds.iter().map(|feed| feed.ready_since).max().filter(|_| feeds.len() > 1)
        };
        if std::mem::replace(&mut watching, last_delivery) == last_delivery && last_delivery.is_some() {
            // A failure here is one that the consumers report too.
            let _ = tray.home.close_if_drained(&tray.session.deliveries).await;
        }
        sleep(TIDY_PAUSE).await;
    }
}

/// Passes a closing client's stop on, and resolves when a stop has waited for the server long enough.
async fn out_of_time(tray: &Tray, feed: usize) {
    let mut stop_workers_by = tray.session.stop_workers_by.subscribe();
    let closing = async {
        if tray.lanes.is_some() {
            let by = stop_workers_by.wait_for(Option::is_some).await.map(|by| *by);
            tray.stop(by.unwrap_or_default());
        }
        tray.session.closed.cancelled().await;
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
        tray.state().feeds[feed].lease.lose();
        sleep(STOP_OVERRUN).await;
    };
    tokio::select! {
        () = closing => {}
        () = overrun => {}
    }
}
