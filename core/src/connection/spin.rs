//! Watching for a reply without going to sleep.
//!
//! With the server on the same machine, putting a thread to sleep and waking it takes as long as the rest
//! of the round trip, and about as much CPU. So a caller keeps polling for a moment first. Where replies
//! come later than that, as over a network or on a busy machine, it soon stops trying.

use std::task::Context;
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_micros(70);
/// A batch may take this much longer for each call in it, up to a point.
const PER_CALL: Duration = Duration::from_micros(5);
const MAX_CALLS: usize = 64;
/// At worst, one call in this many spins in vain.
const MAX_SKIP: u32 = 1024;

#[derive(Default)]
pub struct Spin {
    until: Option<Instant>,
    /// Doubles with each miss and halves with each hit.
    penalty: u32,
    skip: u32,
}

impl Spin {
    /// These many calls have left on an idle connection.
    pub fn start(&mut self, calls: usize) {
        self.until =
            (self.skip == 0).then(|| Instant::now() + LIMIT + PER_CALL * calls.min(MAX_CALLS) as u32);
        self.skip = self.skip.saturating_sub(1);
    }

    /// Has the task polled again soon if a reply is still `awaited` and may be about to come, and says so.
    pub fn poll(&mut self, cx: &mut Context<'_>, awaited: bool) -> bool {
        let Some(until) = self.until else { return false };
        let missed = Instant::now() >= until;
        if awaited && !missed {
            // Other tasks run meanwhile, and the runtime checks its sockets without blocking.
            let _ = std::pin::pin!(tokio::task::yield_now()).poll(cx);
            return true;
        }
        self.penalty = if missed { (self.penalty * 2 + 1).min(MAX_SKIP) } else { self.penalty / 2 };
        (self.until, self.skip) = (None, if missed { self.penalty / 2 } else { 0 });
        false
    }
}
