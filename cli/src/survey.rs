//! The state of many queues and locks at once.

use std::cmp::Reverse;
use std::time::{Duration, Instant, SystemTime};

use futures_util::{StreamExt, stream};
use redkit::{Activity, Client, LockState, Party, Result};

const AT_ONCE: usize = 64;
/// A search walks all the keys, so it is followed by a rest this many times as long.
const REST: u32 = 20;

#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct Names {
    /// Look only at this queue, and do not search the keys; can be repeated
    #[arg(long = "queue", value_name = "NAME")]
    queues: Vec<String>,
    /// Look only at this lock, and do not search the keys; can be repeated
    #[arg(long = "lock", value_name = "NAME")]
    pub locks: Vec<String>,
}

pub struct Survey {
    pub queues: Vec<(String, Activity)>,
    pub locks: Vec<(String, LockState)>,
}

/// Looks again and again at the names that were given, or if there are none, at all that are in use.
pub struct Watch {
    client: Client,
    names: Names,
    /// `None` if the names were given.
    search_at: Option<Instant>,
}

impl Watch {
    pub fn new(client: &Client, names: &Names) -> Self {
        let search_at = (*names == Names::default()).then(Instant::now);
        Self { client: client.clone(), names: names.clone(), search_at }
    }

    pub async fn look(&mut self) -> Result<Survey> {
        let (client, started) = (&self.client, Instant::now());
        if self.search_at.is_some_and(|at| at <= started) {
            let (queues, locks) = tokio::try_join!(client.queue_names(), client.lock_names())?;
            self.names = Names { queues, locks };
            self.search_at = Some(Instant::now() + started.elapsed() * REST);
        }
        let (queues, mut locks) =
            tokio::try_join!(queues(client, &self.names.queues), locks(client, &self.names.locks))?;
        locks.retain(|(_, lock)| self.search_at.is_none() || is_in_use(lock));
        Ok(Survey { queues, locks })
    }
}

/// In order of name. One whose key holds something else is left out, so that it does not hide the rest.
async fn each<T>(names: &[String], look: impl AsyncFn(&str) -> Result<T>) -> Result<Vec<(String, T)>> {
    let mut names = names.to_vec();
    names.sort();
    names.dedup();
    let mut results = stream::iter(&names).map(|name| look(name)).buffered(AT_ONCE).zip(stream::iter(&names));
    let mut found = Vec::new();
    while let Some((result, name)) = results.next().await {
        match result {
            Err(error) if error.server_code() == Some("WRONGTYPE") => {
                tracing::warn!("{error}");
            }
            result => found.push((name.clone(), result?)),
        }
    }
    Ok(found)
}

pub async fn queues(client: &Client, names: &[String]) -> Result<Vec<(String, Activity)>> {
    each(names, async |name| client.queue(name)?.activity().await).await
}

/// The likeliest to be stuck come first: by waiters, then by the longest hold.
pub async fn locks(client: &Client, names: &[String]) -> Result<Vec<(String, LockState)>> {
    let mut locks = each(names, async |name| client.inspect_lock(name).await).await?;
    locks.sort_by_cached_key(|(_, lock)| (Reverse(lock.waiters.len()), Reverse(longest(&lock.holders))));
    Ok(locks)
}

/// For how long it has held, or waited.
pub fn age(party: &Party) -> Option<Duration> {
    party.since.map(|since| SystemTime::now().duration_since(since).unwrap_or_default())
}

pub fn longest(parties: &[Party]) -> Option<Duration> {
    parties.iter().filter_map(age).max()
}

pub fn is_in_use(lock: &LockState) -> bool {
    !lock.holders.is_empty() || !lock.waiters.is_empty()
}
