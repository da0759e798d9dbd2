//! Merges a client's concurrent acquires, or releases, into one script call: those of one shared lock, or those
//! of any mutexes that one script can reach. Nothing waits for a timer: a batch takes whoever comes before its
//! task runs.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tokio::runtime;
use tokio::sync::oneshot;

use super::scripts::{Change, Contender};
use super::{LockKind, Spec};
use crate::connection::{Answer, Router};
use crate::{Error, ErrorKind, Reply, Result, locked};

const MAX_BATCH: usize = 64;
/// A caller looks only among this many of the latest batches.
const RECENT: usize = 8;

struct Member {
    contender: Arc<Contender>,
    standing: [u64; 2],
    /// `None` if the batch was refused, which may be for another member's sake.
    answer: oneshot::Sender<Option<Result<Answer<Reply>>>>,
}

struct Batch {
    /// Each has its own connections.
    runtime: runtime::Id,
    change: Change,
    spec: Arc<Spec>,
    /// Empty once its task has taken them.
    members: Mutex<Vec<Member>>,
}

#[derive(Default)]
pub struct Merges {
    recent: Mutex<VecDeque<Arc<Batch>>>,
    under_way: AtomicUsize,
    /// The last batch had several members, so even the first to call now can expect company.
    was_crowded: AtomicBool,
    /// The server has slots although it is no Cluster, as some hosted ones do.
    keeps_to_slots: AtomicBool,
}

struct UnderWay<'a>(&'a AtomicUsize);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// One party's part of a script's answer. What is no list is for all of them.
fn part_of(answer: &Answer<Reply>, place: usize) -> Result<Answer<Reply>> {
    let value =
        answer.value.parse(|all| all.as_array().map_or(Some(all), |each| each.get(place)).cloned())?;
    Ok(Answer { value, repeated: answer.repeated })
}

impl Merges {
    /// Makes a change for one contender, and returns its own answer.
    pub(super) async fn make(
        &self,
        router: &Arc<Router>,
        change: Change,
        contender: &Arc<Contender>,
        standing: [u64; 2],
    ) -> Result<Answer<Reply>> {
        let (others, _under_way) = (self.under_way.fetch_add(1, Relaxed), UnderWay(&self.under_way));
        let has_company = others > 0 || self.was_crowded.load(Relaxed);
        if has_company {
            let (answer, answered) = oneshot::channel();
            if let Some(batch) = self.place(change, Member { contender: contender.clone(), standing, answer })
            {
                tokio::spawn(batch.run(router.clone()));
            }
            if let Some(result) = answered.await.unwrap_or_else(|_| Some(Err(Error::runtime_gone()))) {
                return result;
            }
        }
        let party = || std::iter::once((&**contender, standing));
        // Boxed, or every caller's future would have its size.
        let alone = Box::pin(change.run(router, &contender.session, &contender.spec, party)).await;
        match alone.and_then(|answer| part_of(&answer, 0)) {
            // The refused batch may have got as far as this party.
            Ok(answer) => Ok(Answer { repeated: answer.repeated || has_company, ..answer }),
            Err(error) if has_company && error.is_outage() => Err(error.with_kind(ErrorKind::OutcomeUnknown)),
            Err(error) => Err(error),
        }
    }

    /// Returns the member's batch, if that is new.
    fn place(&self, change: Change, member: Member) -> Option<Arc<Batch>> {
        let Contender { session, spec, .. } = &*member.contender;
        let (runtime, mut recent) = (runtime::Handle::current().id(), locked(&self.recent));
        let is_within_reach = |other: &Spec| match spec.kind {
            LockKind::Mutex if other.name.slot == spec.name.slot => true,
            LockKind::Mutex => !session.endpoint.is_cluster() && !self.keeps_to_slots.load(Relaxed),
            _ => other.name.key == spec.name.key,
        };
        let alike = |batch: &&Arc<Batch>| {
            (batch.runtime, batch.change) == (runtime, change)
                && batch.spec.asks_like(spec)
                && is_within_reach(&batch.spec)
        };
        // An acquire must not overtake a release, which may be of its own lock.
        let may_pass = |batch: &&Arc<Batch>| change != Change::Acquire || batch.change == change;
        if let Some(mut members) =
            recent.iter().take_while(may_pass).find(alike).map(|it| locked(&it.members))
            && (1..MAX_BATCH).contains(&members.len())
        {
            members.push(member);
            return None;
        }
        let batch =
            Arc::new(Batch { runtime, change, spec: spec.clone(), members: Mutex::new(vec![member]) });
        recent.truncate(RECENT - 1);
        recent.push_front(batch.clone());
        Some(batch)
    }
}

impl Batch {
    async fn run(self: Arc<Self>, router: Arc<Router>) {
        let members = std::mem::take(&mut *locked(&self.members));
        let session = members[0].contender.session.clone();
        session.merges.was_crowded.store(members.len() > 1, Relaxed);
        // A copy gets a deadline of its own, so it must leave out those who have given up and been buried.
        let (shared, asked) = (&members, Mutex::new(Vec::new()));
        let parties = || {
            let waiting: Vec<_> =
                (0..shared.len()).filter(|&index| !shared[index].answer.is_closed()).collect();
            locked(&asked).clone_from(&waiting);
            waiting.into_iter().map(|index| (&*shared[index].contender, shared[index].standing))
        };
        let result = self.change.run(&router, &session, &self.spec, parties).await;
        let refusal = result.as_ref().err().filter(|error| !error.is_outage() && members.len() > 1);
        if refusal.is_some_and(|error| error.server_code() == Some("CROSSSLOT")) {
            session.merges.keeps_to_slots.store(true, Relaxed);
        }
        let asked = asked.into_inner().unwrap_or_default();
        for (index, member) in members.into_iter().enumerate() {
            let own = |answer| part_of(answer, asked.binary_search(&index).unwrap_or(usize::MAX));
            let _ = member
                .answer
                .send(refusal.is_none().then(|| result.as_ref().map_err(Error::clone).and_then(own)));
        }
    }
}
