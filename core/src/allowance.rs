//! Bounds what waits for a server that is slow or away.
//!
//! A caller that awaits its calls is held back by them. One that does not can only be refused: were its
//! calls made to wait, they would keep their data all the same.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use crate::{Error, ErrorKind, Result};

pub const MAX_WAITING_BYTES: usize = 256 << 20;
/// So many calls may always wait, whatever their size.
const FREE_CALLS: usize = 100;
/// Stands for a call's task, promise and bookkeeping.
const CALL_OVERHEAD: usize = 1024;

#[derive(Default)]
pub struct Allowance(Arc<Waiting>);

#[derive(Default)]
struct Waiting {
    bytes: AtomicUsize,
    gate: AtomicU8,
}

const OPEN: u8 = 0;
const CLOSING: u8 = 1;
const CLOSED: u8 = 2;

impl Waiting {
    fn shift(&self, from: u8, to: u8) -> bool {
        self.gate.compare_exchange(from, to, Relaxed, Relaxed).is_ok()
    }
}

/// One call's part of an allowance, until it is dropped.
pub struct Share {
    waiting: Arc<Waiting>,
    bytes: usize,
}

pub fn weight(bytes: usize) -> usize {
    bytes + CALL_OVERHEAD
}

impl Allowance {
    pub fn admit(&self, bytes: usize) -> Result<Share> {
        let (waiting, bytes) = (&self.0, weight(bytes));
        if waiting.bytes.load(Relaxed) <= MAX_WAITING_BYTES {
            waiting.gate.store(OPEN, Relaxed);
        } else if waiting.shift(OPEN, CLOSING) {
            // This runs after the tasks that are ready now. They are in memory already and the server has had
            // no chance at them, so a burst such as one `Promise.all` is not cut short.
            let waiting = waiting.clone();
            tokio::spawn(async move { waiting.shift(CLOSING, CLOSED) });
        } else if waiting.gate.load(Relaxed) == CLOSED && Arc::strong_count(waiting) > FREE_CALLS {
            let limit = MAX_WAITING_BYTES >> 20;
            let why =
                format!("over {limit} MB of earlier calls are waiting for the server; await them first");
            return Err(Error::new(ErrorKind::Unavailable, why));
        }
        waiting.bytes.fetch_add(bytes, Relaxed);
        Ok(Share { waiting: waiting.clone(), bytes })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.waiting.bytes.fetch_sub(self.bytes, Relaxed);
    }
}
