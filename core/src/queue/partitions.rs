//! One name spread over several slots. Each partition is a whole queue, and the first, the home, has the
//! name's own keys. So a plain queue is one of a single partition.
//!
//! A partition takes sends only while it is open under the sender's count. The home is opened first and
//! closed last, so it has the count for as long as any partition has a message.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;

use super::keys::Keys;
use super::{Outgoing, Queue, QueueOptions};
use crate::connection::{Durability, Router, script};
use crate::keys::Name;
use crate::session::Session;
use crate::{Command, Error, Reply, Result, limits};

script!(OPEN = "lua/store.lua", "lua/open.lua");
script!(CLOSE = "lua/store.lua", "lua/close.lua");

const MAX_PARTITIONS: usize = 128;

/// One partition of a queue.
pub struct Spec {
    pub keys: Keys,
    pub options: QueueOptions,
    queue: Name,
    pub index: usize,
    pub count: usize,
}

pub type Partitions = Arc<[Arc<Spec>]>;

pub fn split(queue: &Name, options: &QueueOptions, count: usize) -> Result<Partitions> {
    limits::count("partitions", count, MAX_PARTITIONS)?;
    let shared = [("max_length", options.max_length), ("rate_limit", options.rate_limit.map(|rate| rate.0))];
    if let Some((option, _)) = shared.iter().find(|(_, total)| total.is_some_and(|total| total < count)) {
        return Err(Error::invalid(format!(
            "{option} is shared out among {count} partitions, so it must be at least {count}"
        )));
    }
    let partition = |index| {
        let keys = Keys::new(if index == 0 { queue.clone() } else { queue.partition(index, count) });
        Arc::new(Spec { keys, options: options.clone(), queue: queue.clone(), index, count })
    };
    Ok((0..count).map(partition).collect())
}

impl Spec {
    /// The whole queue's name.
    pub fn name(&self) -> &str {
        &self.queue.key
    }

    pub fn resplit(&self, count: usize) -> Result<Partitions> {
        split(&self.queue, &self.options, count)
    }

    /// This partition's part of a limit on the whole queue.
    pub fn share(&self, total: usize) -> usize {
        (total + self.count - 1 - self.index) / self.count
    }

    /// Zero for no bound.
    pub fn max_length(&self) -> usize {
        self.options.max_length.map_or(0, |total| self.share(total))
    }

    /// Returns the count in use, and whether this is paused.
    async fn open_one(&self, session: &Session, pause: Option<bool>) -> Result<(usize, bool)> {
        let stamp = session.id_for(session.next_number());
        let answer = session.calls.run_once(self.keys.name.slot, Duration::MAX, |attempt| {
            let invocation = self.keys.invoke(&OPEN, &[&self.keys.paused], &[]).int(attempt.deadline);
            let invocation = invocation.int(self.count).arg(&stamp).kept_by(Durability::Replicas);
            pause.into_iter().fold(invocation, |invocation, pause| invocation.flag(pause))
        });
        answer.await?.value.parse(|reply| {
            let [count, paused] = reply.as_array()? else { return None };
            Some((count.as_count()? as usize, paused.as_count()? == 1))
        })
    }

    async fn open_home(&self, session: &Session) -> Result<bool> {
        match self.open_one(session, None).await? {
            (stored, paused) if stored == self.count => Ok(paused),
            (stored, _) => Err(self.disagreement(stored)),
        }
    }

    fn disagreement(&self, stored: usize) -> Error {
        Error::invalid(match stored {
            1 => "it has groups waiting, which splitting it would put out of order; drain it first".into(),
            _ => format!(
                "it has {stored} partitions, not {}; set the partitions option to {stored}, or drain it first",
                self.count
            ),
        })
    }

    /// For a sender whose count the partition has refused. It fails if the queue is in use under another.
    pub async fn open(&self, session: &Session) -> Result<()> {
        let partitions = self.resplit(self.count)?;
        let opening = async {
            if self.count == 1 {
                let (stored, _) = self.stored_count(&session.calls).await?;
                return if stored > 1 { Err(self.disagreement(stored)) } else { Ok(()) };
            }
            let (home, mut settled) = (&partitions[0], None);
            // The second visit to the home foils a closing that began meanwhile, and shows a pause that did.
            loop {
                let paused = Some(home.open_home(session).await?);
                if std::mem::replace(&mut settled, paused) == paused {
                    return Ok(());
                } else if self.index > 0 {
                    self.open_one(session, paused).await?;
                }
            }
        };
        opening.await.map_err(Error::without_effect)
    }

    /// The count under which it is open, and the value that says so.
    async fn stored_count(&self, router: &Router) -> Result<(usize, Reply)> {
        let stored =
            router.query(self.keys.name.slot, &Command::new("GET").arg(&self.keys.partitions)).await?;
        let count = stored.parse(|stored| stored.as_str().unwrap_or("1").split(' ').next()?.parse().ok())?;
        Ok((count, stored))
    }

    async fn close_one(&self, router: &Router, unchanged: Option<&str>) -> Result<bool> {
        let keys = &self.keys;
        let invoke = || {
            let invocation = keys.invoke(&CLOSE, &[&keys.leases, &keys.dead, &keys.paused], &[]);
            unchanged.into_iter().fold(invocation, |invocation, value| invocation.arg(value))
        };
        Ok(router.run_idempotent(keys.name.slot, Duration::MAX, invoke).await?.value == Reply::Int(1))
    }

    /// Removes the last keys of a queue that holds nothing. Call it on the home.
    pub async fn close_if_drained(&self, router: &Router) -> Result<()> {
        let (count, stored) = self.stored_count(router).await?;
        let others = self.resplit(count)?;
        let closed = try_join_all(others[1..].iter().map(|spec| spec.close_one(router, None))).await?;
        if count > 1 && closed.into_iter().all(|closed| closed) {
            self.close_one(router, stored.as_str()).await?;
        }
        Ok(())
    }
}

impl Queue {
    /// The partitions that the server has in use under this count, or else those that the options state.
    pub(super) fn partitions_under(&self, stored: usize) -> Result<Partitions> {
        match stored {
            count if count == 1 || count == self.0.partitions.len() => Ok(self.0.partitions.clone()),
            count => self.home().resplit(count),
        }
    }

    /// Runs `work` on every partition in use. The home's part goes out with the question of how many there are.
    pub(super) async fn on_each_partition<T, F>(&self, work: impl Fn(Arc<Spec>) -> F) -> Result<Vec<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let session = self.0.client.session()?;
        let (home, stored) =
            tokio::join!(work(self.home().clone()), self.home().stored_count(&session.calls));
        let mut results = vec![home?];
        results.extend(try_join_all(self.partitions_under(stored?.0)?[1..].iter().cloned().map(work)).await?);
        Ok(results)
    }
}

impl Outgoing {
    /// The partition that it must go to, if its group or its dedupe key ties it to one. The hash is part of
    /// the stored format.
    pub(super) fn partition(&self, count: usize) -> Option<usize> {
        let options = self.options.as_deref()?;
        let tie = options.group.as_ref().or(options.dedupe_key.as_ref())?;
        Some((xxhash_rust::xxh3::xxh3_64(tie.as_bytes()) % count as u64) as usize)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::SendOptions;
    use crate::keys::Namespace;

    fn partitions(name: &str, count: usize) -> Partitions {
        let name = Namespace::new("shop:".into()).unwrap().name("name", name).unwrap();
        split(&name, &QueueOptions::default(), count).unwrap()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn shares_add_up_to_the_limit(count in 1..=MAX_PARTITIONS, total in MAX_PARTITIONS..5000) {
            prop_assert_eq!(partitions("q", count).iter().map(|spec| spec.share(total)).sum::<usize>(), total);
        }
    }

    /// These are where users' messages are.
    #[test]
    fn keys_and_groups_stay_where_they_are() {
        let keys = partitions("q", 3).iter().map(|spec| spec.keys.dead.clone()).collect::<Vec<_>>();
        assert_eq!(
            keys,
            [
                "shop:redkit:{shop:q}:dead",
                "shop:redkit:{1090}shop:q:1/3/dead",
                "shop:redkit:{15429}shop:q:2/3/dead"
            ]
        );
        let place = |group| Outgoing::new("", SendOptions::default().group(group)).partition(100);
        assert_eq!(["a", "user:1"].map(place), [Some(19), Some(65)]);
    }
}
