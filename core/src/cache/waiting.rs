//! Waiting for another's load. However many of a client's callers wait for a key, one task on the keeper
//! watches its claim. They then read the entry themselves, so none gets a value from before an invalidation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Place;
use crate::session::Session;
use crate::{Command, locked};

const MAX_PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Loads(Mutex<HashMap<String, Arc<CancellationToken>>>);

impl Loads {
    /// Returns when it is worth looking again.
    pub(super) async fn wait(&self, session: &Arc<Session>, place: &Place, claim: Bytes) {
        let ended = Arc::clone(locked(&self.0).entry(place.key.clone()).or_insert_with(|| {
            let ended = Arc::new(session.closed.child_token());
            session.keeper.spawn(watch(session.clone(), place.clone(), claim, ended.clone()));
            ended
        }));
        ended.cancelled().await;
    }

    pub(super) fn ended(&self, place: &Place) {
        locked(&self.0).remove(&place.key).inspect(|ended| ended.cancel());
    }
}

async fn watch(session: Arc<Session>, place: Place, claim: Bytes, ended: Arc<CancellationToken>) {
    let (read, started) = (Command::new("GET").arg(place.claim()), Instant::now());
    let polling = async {
        loop {
            // So a waiter is late by at most a tenth of the load's time.
            sleep((started.elapsed() / 10).clamp(Duration::from_millis(1), MAX_PAUSE)).await;
            let (seen, is_awaited) =
                (session.upkeep.query(place.slot, &read).await, Arc::strong_count(&ended) > 2);
            if !is_awaited || !seen.is_ok_and(|seen| seen.as_bytes() == Some(&claim)) {
                return session.loads.ended(&place);
            }
        }
    };
    ended.run_until_cancelled(polling).await;
}
