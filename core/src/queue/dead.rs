//! Dead letters: a stream of the messages that were given up on, oldest first.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::snapshot::{self, MAX_PAGE, Stored, envelope_of};
use super::{Death, Queue, Snapshot, Spec};
use crate::connection::{Router, script};
use crate::pack::List;
use crate::{Command, Error, Reply, Result, limits};

script!(REVISIT = "lua/store.lua", "lua/finish.lua", "lua/revisit.lua");

const SLICE: usize = 256;
const MAX_RETENTION_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Redrive,
    Delete,
}

/// A letter's place among all the partitions': its stream entry's id, and then its partition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    millis: u64,
    sequence: u64,
    partition: u64,
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let numbers: Vec<_> = text.split('-').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        match numbers[..] {
            [millis, sequence] => Some(Self { millis, sequence, partition: 0 }),
            [millis, sequence, partition] => Some(Self { millis, sequence, partition }),
            _ => None,
        }
    }

    /// Where a partition's letters go on from, as `XRANGE` takes it.
    fn resume(self, spec: &Spec) -> String {
        let exclusive = if spec.index as u64 <= self.partition { "(" } else { "" };
        format!("{exclusive}{}-{}", self.millis, self.sequence)
    }
}

/// `command` is `XRANGE` or `XREVRANGE`.
async fn read(
    router: &Router,
    spec: &Spec,
    command: &str,
    range: [&str; 2],
    count: usize,
) -> Result<Vec<(Bytes, Death)>> {
    let command =
        Command::new(command).arg(&spec.keys.dead).arg(range[0]).arg(range[1]).arg("COUNT").int(count);
    let letter = |entry: &Reply| {
        let [cursor, fields] = entry.as_array()? else { return None };
        let [_, element, _, error] = fields.as_array()? else { return None };
        let cursor = cursor.as_str()?.to_owned();
        let at = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(Cursor::parse(&cursor)?.millis))?;
        Some((element.as_bytes()?.clone(), Death { error: error.as_str()?.into(), at, cursor }))
    };
    router
        .query(spec.keys.name.slot, &command)
        .await?
        .parse(|reply| reply.as_array()?.iter().map(letter).collect())
}

/// Deals with every letter up to `last`, a slice at a time, and returns how many there were.
async fn revisit(router: &Router, spec: &Spec, last: &str, fate: Fate) -> Result<u64> {
    let (keys, mut total, mut first) = (&spec.keys, 0, "-".to_owned());
    loop {
        let letters = read(router, spec, "XRANGE", [&first, last], SLICE).await?;
        let Some((_, newest)) = letters.last() else { return Ok(total) };
        first = format!("({}", newest.cursor);
        let (mut list, mut bodies) = (List::default(), Vec::new());
        for (element, death) in &letters {
            let mut letter = List::default();
            letter.bytes(&death.cursor);
            match envelope_of(element) {
                Some(mut envelope) if fate == Fate::Redrive => {
                    (envelope.attempts, envelope.rollbacks, envelope.crashes) = (0, 0, 0);
                    // Its dedupe key was given up at its death, and may be another message's now.
                    if envelope.dedupe_key().is_some() {
                        envelope.labels_mut().dedupe_key = None;
                    }
                    letter.bytes(envelope.encode()).bytes(envelope.group().unwrap_or_default()).int(0)
                }
                None if fate == Fate::Redrive => letter.bytes(element).bytes("").int(0),
                envelope => {
                    let body = envelope.and_then(|envelope| envelope.body_place());
                    let key = body.map(|(batch, _)| keys.bodies(batch));
                    letter.bytes("").bytes("").key(&mut bodies, key).int(body.map_or(0, |(_, field)| field))
                }
            };
            list.list(&letter);
        }
        let list = list.encode();
        let invoke = || keys.invoke(&REVISIT, &[&keys.dead], &bodies).arg(&list).flag(fate == Fate::Redrive);
        let answer = router.run_idempotent(keys.name.slot, Duration::MAX, invoke).await?;
        total += if answer.repeated { letters.len() as u64 } else { answer.value.parse(Reply::as_count)? };
    }
}

/// Deletes dead letters as they pass the queue's retention, for ever.
pub async fn enforce_retention(router: &Router, spec: &Spec) {
    let Some(retention) = spec.options.dead_retention else { return std::future::pending().await };
    loop {
        // A failure here is one that the consumer reports too.
        if let Ok(survey) = router.recent_survey(spec.keys.name.slot).await {
            let cutoff = survey.server_now().saturating_sub(retention.as_millis() as u64);
            let _ = revisit(router, spec, &cutoff.to_string(), Fate::Delete).await;
        }
        tokio::time::sleep((retention / 4).min(MAX_RETENTION_PAUSE)).await;
    }
}

impl Queue {
    /// Up to `limit` dead letters, oldest first, from just after a [`Death::cursor`]. A page of very large
    /// bodies ends early, so read on until one is empty.
    pub async fn dead_letters(&self, limit: usize, after: Option<&str>) -> Result<Vec<Snapshot>> {
        self.doing("list dead letters of queue", async {
            limits::count("limit", limit, MAX_PAGE)?;
            let wrong = |text| Error::invalid(format!("after must be a dead letter's cursor, not {text:?}"));
            let after = after.map(|text| Cursor::parse(text).ok_or_else(|| wrong(text))).transpose()?;
            let router = &self.0.client.session()?.calls;
            let letters_of = |spec: Arc<Spec>| async move {
                let first = after.map_or("-".into(), |after| after.resume(&spec));
                let letters = read(router, &spec, "XRANGE", [&first, "+"], limit).await?;
                let stored = letters.into_iter().map(|(element, mut death)| {
                    death.cursor.extend((spec.index > 0).then(|| format!("-{}", spec.index)));
                    Stored { spec: spec.clone(), element, death: Some(death) }
                });
                Ok(stored.collect::<Vec<_>>())
            };
            let mut letters: Vec<_> =
                self.on_each_partition(letters_of).await?.into_iter().flatten().collect();
            letters.sort_by_cached_key(|letter| Cursor::parse(&letter.death.as_ref()?.cursor));
            letters.truncate(limit);
            snapshot::page(router, letters).await
        })
        .await
    }

    /// Queues the dead letters again, with all their attempts restored, and returns how many.
    pub async fn redrive(&self) -> Result<u64> {
        self.doing("redrive queue", self.revisit_all(Fate::Redrive)).await
    }

    /// Deletes the dead letters, and returns how many.
    pub async fn purge_dead(&self) -> Result<u64> {
        self.doing("purge dead letters of queue", self.revisit_all(Fate::Delete)).await
    }

    /// Leaves alone what dies meanwhile, or a redrive beside a failing worker would never end.
    async fn revisit_all(&self, fate: Fate) -> Result<u64> {
        let router = &self.0.client.session()?.calls;
        let revisit_one = |spec: Arc<Spec>| async move {
            match read(router, &spec, "XREVRANGE", ["+", "-"], 1).await?.first() {
                Some((_, newest)) => revisit(router, &spec, &newest.cursor, fate).await,
                None => Ok(0),
            }
        };
        let total = self.on_each_partition(revisit_one).await?.into_iter().sum();
        if fate == Fate::Delete {
            self.home().close_if_drained(router).await?;
        }
        Ok(total)
    }
}
