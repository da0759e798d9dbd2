//! What an inbox's runtime runs: single operations, and bursts of them.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{AbortHandle, Abortable, BoxFuture, abortable};

use super::burst::Burst;
use super::op::unpanicking;
use super::{Op, Output};
use crate::Result;

/// Dropping it stops the job.
pub struct Stop(AbortHandle);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// A burst goes on for as long as any of its calls is wanted.
pub enum Tether {
    Own { _stop: Stop },
    Shared { _stop: Arc<Stop> },
}

type Outcomes = Result<Vec<Result<Output>>>;

pub enum Job {
    One(u32, Abortable<Op>),
    Burst(Vec<u32>, Abortable<BoxFuture<'static, Outcomes>>),
}

pub enum Finished {
    One(u32, Result<Output>),
    Burst(Vec<u32>, Outcomes),
}

pub fn tethered(op: Op) -> (Abortable<Op>, Tether) {
    let (op, abort) = abortable(op);
    (op, Tether::Own { _stop: Stop(abort) })
}

/// Makes jobs of operations, in their order, and gives each one's tether to `keep`.
pub fn jobs_of(ops: Vec<(u32, Op)>, mut keep: impl FnMut(u32, Tether)) -> Vec<Job> {
    let (mut jobs, mut ops) = (Vec::new(), ops.into_iter().peekable());
    while let Some((first, op)) = ops.next() {
        let burst = ops.peek().and_then(|(_, second)| Burst::of(&op).filter(|burst| burst.takes(second)));
        let Some(mut burst) = burst else {
            let (op, tether) = tethered(op);
            keep(first, tether);
            jobs.push(Job::One(first, op));
            continue;
        };
        let mut ids = vec![first];
        burst.add(op);
        while let Some((id, op)) = ops.next_if(|(_, op)| burst.takes(op)) {
            ids.push(id);
            burst.add(op);
        }
        let (run, abort) = abortable(unpanicking(burst.run()).boxed());
        let stop = Arc::new(Stop(abort));
        ids.iter().for_each(|&id| keep(id, Tether::Shared { _stop: stop.clone() }));
        jobs.push(Job::Burst(ids, run));
    }
    jobs
}

impl Job {
    /// Yields nothing if it was stopped.
    pub fn run(self) -> impl Future<Output = Option<Finished>> + Unpin {
        match self {
            Self::One(id, op) => op.map(move |ran| Some(Finished::One(id, ran.ok()?))).left_future(),
            Self::Burst(ids, run) => run.map(|ran| Some(Finished::Burst(ids, ran.ok()?))).right_future(),
        }
    }
}

impl Finished {
    pub fn add_to(self, results: &mut Vec<(u32, Result<Output>)>) {
        match self {
            Self::One(id, result) => results.push((id, result)),
            Self::Burst(ids, Ok(each)) => results.extend(ids.into_iter().zip(each)),
            Self::Burst(ids, Err(error)) => {
                results.extend(ids.into_iter().map(|id| (id, Err(error.clone()))))
            }
        }
    }
}
