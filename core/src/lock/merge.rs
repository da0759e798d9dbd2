//! Merges concurrent acquires, or releases, of one shared lock into one script call. Nothing waits for a timer:
//! a batch takes whoever comes before its task runs.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::runtime;
use tokio::sync::oneshot;

use super::Spec;
use super::scripts::{Change, Contender};
use crate::connection::{Answer, Router};
use crate::{Error, Reply, Result, locked};

const MAX_BATCH: usize = 64;
/// A caller looks only among this many of the latest batches.
const RECENT: usize = 8;

struct Member {
    contender: Arc<Contender>,
    standing: [u64; 2],
    answer: oneshot::Sender<Result<Answer<Reply>>>,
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
pub struct Merges(Mutex<VecDeque<Arc<Batch>>>);

impl Merges {
    pub(super) async fn join(
        &self,
        router: &Arc<Router>,
        change: Change,
        contender: &Arc<Contender>,
        standing: [u64; 2],
    ) -> Result<Answer<Reply>> {
        let (answer, answered) = oneshot::channel();
        if let Some(batch) = self.place(change, Member { contender: contender.clone(), standing, answer }) {
            tokio::spawn(batch.run(router.clone()));
        }
        answered.await.unwrap_or_else(|_| Err(Error::runtime_gone()))
    }

    /// Returns the member's batch, if that is new.
    fn place(&self, change: Change, member: Member) -> Option<Arc<Batch>> {
        let (runtime, spec, mut recent) =
            (runtime::Handle::current().id(), &member.contender.spec, locked(&self.0));
        let alike = |batch: &&Arc<Batch>| {
            (batch.runtime, batch.change) == (runtime, change) && batch.spec.asks_like(spec)
        };
        if let Some(mut members) = recent.iter().find(alike).map(|batch| locked(&batch.members))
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
        // A copy gets a deadline of its own, so it must leave out those who have given up and been buried.
        let (shared, asked) = (&members, Mutex::new(Vec::new()));
        let parties = || {
            let waiting: Vec<_> =
                (0..shared.len()).filter(|&index| !shared[index].answer.is_closed()).collect();
            locked(&asked).clone_from(&waiting);
            waiting.into_iter().map(|index| (&*shared[index].contender, shared[index].standing))
        };
        let result = self.change.run(&router, &session, &self.spec, parties).await;
        let asked = asked.into_inner().unwrap_or_default();
        for (index, member) in members.into_iter().enumerate() {
            let own = |answer: &Answer<Reply>| {
                let value =
                    answer.value.parse(|all| all.as_array()?.get(asked.binary_search(&index).ok()?).cloned());
                value.map(|value| Answer { value, repeated: answer.repeated })
            };
            let _ = member.answer.send(result.as_ref().map_err(Error::clone).and_then(own));
        }
    }
}
