//! A loader's claims on its keys: taken together, kept alive while it runs, and given up if it is dropped.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{join_all, try_join_all};
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::entry::Entry;
use super::{Cache, Place, SLICE};
use crate::connection::script;
use crate::monitor::Kind;
use crate::session::Session;
use crate::{Body, Command, Result};

script!(CLAIM = "claim.lua");
script!(KEEP = "keep.lua");
script!(STORE = "store.lua");

/// How long a loader that was killed holds up the others.
const LEASE: Duration = Duration::from_secs(3);

pub enum Claimed {
    /// With the claim as it was granted.
    Ours(Bytes),
    Theirs(Bytes),
    /// The entry is no longer the one that was read.
    Changed,
}

pub struct Claims {
    cache: Cache,
    session: Arc<Session>,
    token: String,
    /// Those that the server may have under the token.
    open: Vec<Place>,
    renewal: Option<DropGuard>,
}

async fn keep(session: &Session, token: &str, places: &[Place], lease: Duration) {
    let keep_one = async |place: &Place| {
        let invoke = || KEEP.keys([place.claim()]).arg(token).millis(lease);
        // A claim that cannot be kept runs out, and one that cannot be ended does too.
        let _ = session.upkeep.run_idempotent(place.slot, LEASE, invoke).await;
    };
    for slice in places.chunks(SLICE) {
        join_all(slice.iter().map(keep_one)).await;
    }
}

impl Claims {
    /// Each place comes with the header that was read there.
    pub async fn take(cache: &Cache, wanted: Vec<(Place, Bytes)>) -> Result<(Self, Vec<Claimed>)> {
        let session = cache.0.client.session()?;
        session.keeper.start()?;
        let (token, lease) = (session.id_for(session.next_number()), LEASE.min(cache.0.options.max_load));
        let open = wanted.iter().map(|(place, _)| place.clone()).collect();
        let mut claims = Self { cache: cache.clone(), session, token, open, renewal: None };
        let Self { session, token, .. } = &claims;
        let claim = async |(place, header): &(Place, Bytes)| {
            let invoke = || CLAIM.keys([&place.key, &place.claim()]).arg(header).arg(token).millis(lease);
            let reply = session.calls.run_idempotent(place.slot, Duration::MAX, invoke).await?.value;
            Ok(match reply.as_bytes().cloned() {
                Some(claim) if claim.split(|&byte| byte == b' ').next() == Some(token.as_bytes()) => {
                    Claimed::Ours(claim)
                }
                Some(claim) => Claimed::Theirs(claim),
                None => Claimed::Changed,
            })
        };
        let mut answers = Vec::with_capacity(wanted.len());
        for slice in wanted.chunks(SLICE) {
            answers
                .extend(try_join_all(slice.iter().map(&claim)).await.map_err(crate::Error::without_effect)?);
        }
        let mut ours = answers.iter().map(|answer| matches!(answer, Claimed::Ours(_)));
        claims.open.retain(|_| ours.next().unwrap_or_default());
        claims.renewal = (!claims.open.is_empty()).then(|| claims.renew());
        Ok((claims, answers))
    }

    fn renew(&self) -> DropGuard {
        let (cache, session) = (self.cache.clone(), self.session.clone());
        let (token, places, stop) = (self.token.clone(), self.open.clone(), CancellationToken::new());
        let (max_load, started) = (cache.0.options.max_load, Instant::now());
        self.session.keeper.spawn(stop.clone().run_until_cancelled_owned(async move {
            while started.elapsed() + LEASE / 3 < max_load {
                sleep(LEASE / 3).await;
                keep(&session, &token, &places, LEASE.min(max_load.saturating_sub(started.elapsed()))).await;
            }
            sleep(max_load.saturating_sub(started.elapsed())).await;
            let message = format!(
                "a loader of cache {:?} has run for its max_load of {max_load:?}, so what it loads will not be stored",
                cache.name()
            );
            session.monitor.report(Kind::CacheNotStored, cache.name(), message);
        }).map(drop));
        stop.drop_guard()
    }

    /// Takes a granted claim and a value for each key that is ours. The caller has its values whatever becomes
    /// of this, so a failure is only logged.
    pub async fn store(mut self, loaded: &[(Bytes, Option<Body>)]) {
        let all: Vec<_> = self.open.iter().zip(loaded).collect();
        let mut clean = true;
        for slice in all.chunks(SLICE) {
            let stores = slice.iter().map(|(place, (claim, value))| self.store_one(place, claim, value));
            match try_join_all(stores).await {
                Ok(stored) => clean &= !stored.contains(&false),
                Err(error) => {
                    let name = self.cache.name();
                    return self.session.monitor.report(
                        Kind::CacheNotStored,
                        name,
                        error.during("store in cache", name),
                    );
                }
            }
        }
        if clean {
            std::mem::take(&mut self.open).iter().for_each(|place| self.session.loads.ended(place));
        }
    }

    async fn store_one(&self, place: &Place, claim: &Bytes, value: &Option<Body>) -> Result<bool> {
        let (calls, (fresh, stale)) = (&self.session.calls, self.cache.0.options.lifetime(value.is_some()));
        let stale_at =
            if stale > 0 { calls.recent_survey(place.slot).await?.server_now() + fresh } else { 0 };
        let (entry, mut encoded) = (Entry { value: value.clone(), stale_at }, Command::default());
        let (header, body) = entry.encode();
        encoded.push_joined(&header, body);
        let invoke =
            || STORE.keys([&place.key, &place.claim()]).arg(claim).int(fresh + stale).then_args(&encoded);
        Ok(calls.run_idempotent(place.slot, Duration::MAX, invoke).await?.value.as_int() == Some(1))
    }
}

impl Drop for Claims {
    fn drop(&mut self) {
        if self.session.origin.is_inherited() {
            return std::mem::forget((self.session.clone(), self.renewal.take()));
        } else if self.open.is_empty() {
            return;
        }
        let (session, token, places) =
            (self.session.clone(), std::mem::take(&mut self.token), std::mem::take(&mut self.open));
        let keeper = &self.session.keeper;
        keeper.spawn(keeper.cleanups.track_future(async move {
            keep(&session, &token, &places, Duration::ZERO).await;
            places.iter().for_each(|place| session.loads.ended(place));
        }));
    }
}
