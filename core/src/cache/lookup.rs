//! One call's way from its keys to their values: read, claim what is missing, load that, and wait for the rest.
//! It never waits while it has claims, so calls with keys in common cannot deadlock.

use std::collections::HashMap;

use bytes::Bytes;
use tokio::time::Instant;

use super::claims::{Claimed, Claims};
use super::entry::{Entry, HEADER_BYTES};
use super::{Cache, Place, SLICE};
use crate::session::Session;
use crate::{Body, Command, Error, ErrorKind, Reply, Result, command, limits, sleep_until};

pub enum Step {
    /// A value or none for each key.
    Done(Vec<Option<Body>>),
    Load(Box<Load>),
}

/// Keys that the caller is to load. Dropping it lets another do that.
pub struct Load {
    lookup: Lookup,
    claims: Claims,
    /// Each key's position, and its claim.
    ours: Vec<(usize, Bytes)>,
}

pub struct Lookup {
    cache: Cache,
    keys: Command,
    values: Vec<Option<Body>>,
    /// The keys that have no answer yet.
    pending: Vec<(usize, Place)>,
    /// Each repeated key's position, and that of the first like it.
    repeats: Vec<(usize, usize)>,
    give_up: Option<Instant>,
}

/// A key that was read and has no fresh entry.
struct Miss {
    position: usize,
    place: Place,
    header: Bytes,
    is_stale: bool,
}

impl Lookup {
    pub async fn start(cache: &Cache, keys: Command) -> Result<Step> {
        let (mut pending, mut repeats, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
        for (position, key) in keys.args().enumerate() {
            match if keys.len() > 1 { *seen.entry(key).or_insert(position) } else { position } {
                first if first < position => repeats.push((position, first)),
                _ => pending.push((position, cache.place(key)?)),
            }
        }
        let (values, give_up) = (vec![None; keys.len()], cache.0.options.wait.and_then(limits::end_of));
        Self { cache: cache.clone(), keys, values, pending, repeats, give_up }.advance().await
    }

    async fn advance(mut self) -> Result<Step> {
        let cache = self.cache.clone();
        let failed = |error: Error| error.without_effect().during("get from cache", cache.name());
        while !self.pending.is_empty() {
            let misses = self.read().await.map_err(failed)?;
            // Boxed, or the rare case would set the size of every call's future.
            if !misses.is_empty()
                && let Some((claims, ours)) = Box::pin(self.claim_or_wait(misses)).await.map_err(failed)?
            {
                return Ok(Step::Load(Box::new(Load { lookup: self, claims, ours })));
            }
        }
        for (position, first) in self.repeats {
            self.values[position] = self.values[first].clone();
        }
        if let Some(integers) = cache.0.options.integers {
            self.values
                .iter()
                .flatten()
                .try_for_each(|value| value.check_numbers(integers))
                .map_err(failed)?;
        }
        Ok(Step::Done(self.values))
    }

    async fn fetch(&self, session: &Session) -> Result<Vec<Reply>> {
        if let [(_, only)] = &self.pending[..] {
            let read = Command::new("GET").arg(&only.key);
            let reply = session.calls.read(only.slot, (&read).into()).await?;
            return reply.into_iter().map(Reply::into_result).collect();
        }
        let mut replies = Vec::with_capacity(self.pending.len());
        for slice in self.pending.chunks(SLICE) {
            let read = slice.iter().fold(Command::new("MGET"), |read, (_, place)| read.arg(&place.key));
            let reply = Box::pin(command::call(session, read)).await?;
            replies
                .extend_from_slice(reply.parse(|_| reply.as_array().filter(|all| all.len() == slice.len()))?);
        }
        Ok(replies)
    }

    /// Takes the values that the pending keys have, stale ones too.
    async fn read(&mut self) -> Result<Vec<Miss>> {
        let (session, mut misses) = (self.cache.0.client.session()?, Vec::new());
        for (reply, (position, place)) in
            self.fetch(&session).await?.into_iter().zip(std::mem::take(&mut self.pending))
        {
            let stored = reply.as_bytes().cloned().unwrap_or_default();
            let (stale_at, value) =
                Entry::decode(stored.clone()).map(|entry| (entry.stale_at, entry.value)).unzip();
            self.values[position] = value.flatten();
            let is_fresh = match stale_at {
                Some(at @ 1..) => session.calls.recent_survey(place.slot).await?.server_now() < at,
                never_stale => never_stale.is_some(),
            };
            if !is_fresh {
                let header = stored.slice(..stored.len().min(HEADER_BYTES));
                misses.push(Miss { position, place, header, is_stale: stale_at.is_some() });
            }
        }
        Ok(misses)
    }

    /// Leaves out the keys that the filter has never had. One that is gone from the server rules out nothing.
    async fn rule_out(&self, misses: &mut Vec<Miss>) -> Result<()> {
        if let Some(bloom) = &self.cache.0.options.bloom {
            let keys: Vec<_> = self.keys.args().collect();
            let missing: Vec<_> = misses.iter().map(|miss| keys[miss.position]).collect();
            let mut may_exist = bloom.test(&missing, true).await?.into_iter();
            misses.retain(|miss| may_exist.next().unwrap_or(true) || miss.is_stale);
        }
        Ok(())
    }

    async fn claim_or_wait(
        &mut self,
        mut misses: Vec<Miss>,
    ) -> Result<Option<(Claims, Vec<(usize, Bytes)>)>> {
        self.rule_out(&mut misses).await?;
        let wanted = misses.iter().map(|miss| (miss.place.clone(), miss.header.clone())).collect();
        let (claims, answers) = Claims::take(&self.cache, wanted).await?;
        let (mut ours, mut awaited) = (Vec::new(), None);
        for (Miss { position, place, is_stale, .. }, answer) in misses.into_iter().zip(answers) {
            match answer {
                Claimed::Ours(claim) => ours.push((position, claim)),
                Claimed::Theirs(_) if is_stale => {}
                Claimed::Theirs(claim) => {
                    awaited.get_or_insert_with(|| (place.clone(), claim));
                    self.pending.push((position, place));
                }
                Claimed::Changed => self.pending.push((position, place)),
            }
        }
        if !ours.is_empty() {
            return Ok(Some((claims, ours)));
        }
        if let Some((place, claim)) = awaited {
            let session = self.cache.0.client.session()?;
            tokio::select! {
                () = session.loads.wait(&session, &place, claim) => {}
                () = sleep_until(self.give_up) => {
                    let wait = self.cache.0.options.wait.unwrap_or_default();
                    return Err(Error::new(ErrorKind::LockTimeout, format!("another caller was still loading after {wait:?}")));
                }
            }
        }
        Ok(None)
    }
}

impl Load {
    /// Which of the call's keys to load.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.ours.iter().map(|&(position, _)| position)
    }

    /// Takes the keys that the loader found, and their values. Any that it was not asked for is left alone.
    pub async fn finish(self: Box<Self>, keys: Command, values: Vec<Body>) -> Result<Step> {
        let Self { mut lookup, claims, ours } = *self;
        let sized = values.iter().try_for_each(Body::check_size);
        sized.map_err(|error| error.during("store in cache", lookup.cache.name()))?;
        let (mut found, all): (HashMap<_, _>, Vec<_>) =
            (keys.args().zip(values).collect(), lookup.keys.args().collect());
        let mut loaded = Vec::with_capacity(ours.len());
        for (position, claim) in ours {
            let value = found.remove(all[position]);
            lookup.values[position] = value.clone();
            loaded.push((claim, value));
        }
        claims.store(&loaded).await;
        lookup.advance().await
    }
}
