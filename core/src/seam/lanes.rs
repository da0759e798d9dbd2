//! How hosts pull work from a worker's lanes.

use std::time::{Duration, Instant};

use futures_util::FutureExt;

use super::op::{Needs, op};
use super::{Lane, Op};
use crate::{Failure, Message, Result};

/// How long handlers may follow each other before the event loop gets a turn.
const TURN: Duration = Duration::from_millis(4);

/// Blocks a thread until its lane has work. Empty once the worker is stopping.
pub fn next_job(lane: &mut Lane) -> &[Message] {
    while lane.take().is_empty() {
        if !pollster::block_on(lane.ready()) {
            return &[];
        }
    }
    lane.job()
}

/// All of a worker's lanes, for an event loop. One task waits until `ready` and calls `start` while it
/// yields work. Each piece of work calls `finish` until that yields no more.
pub struct LoopLanes {
    lanes: Vec<Lane>,
    free: Vec<usize>,
    turn_ends: Instant,
}

impl LoopLanes {
    /// Takes the lanes of [`start_worker`](super::start_worker).
    pub fn new(lanes: Vec<Lane>) -> Self {
        Self { free: (0..lanes.len()).collect(), lanes, turn_ends: Instant::now() }
    }

    /// Yields false once the worker is stopping.
    pub fn ready(&self) -> Op {
        Op { needs: Needs::NoRuntime, ..op(self.lanes[0].ready().map(Ok)) }
    }

    /// Starts work on a free lane, and says which.
    pub fn start(&mut self) -> Option<(usize, &[Message])> {
        let index = *self.free.last()?;
        let job = Some(self.lanes[index].take()).filter(|job| !job.is_empty())?;
        self.free.pop();
        self.turn_ends = Instant::now() + TURN;
        Some((index, job))
    }

    /// Ends a lane's work, and returns its next, if any.
    pub fn finish(&mut self, index: usize, result: Result<(), Failure>) -> &[Message] {
        let lane = &mut self.lanes[index];
        lane.finish(result);
        if Instant::now() < self.turn_ends && !lane.take().is_empty() {
            return lane.job();
        }
        self.free.push(index);
        lane.stand_by();
        &[]
    }

    /// Gives a lane's work back, and frees the lane.
    pub fn abandon(&mut self, index: usize) {
        self.lanes[index].abandon();
        self.free.push(index);
    }
}
