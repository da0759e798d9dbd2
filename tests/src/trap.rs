use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// What to do to the first request that a trap catches.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The server runs it, and the connection closes instead of carrying the reply.
    LoseReply,
    /// The server runs it, and its reply waits for [`Trap::release`].
    DelayReply,
    /// The connection closes, and the request reaches the server only on [`Trap::release`].
    DelayRequest,
    /// It is swallowed, and the connection stays open and says nothing more.
    Silence,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Stage {
    Armed,
    Sprung,
    Released,
    Done,
}

pub struct Trap {
    pub(crate) needle: Vec<u8>,
    pub(crate) fault: Fault,
    /// It was set for one known request, so catching one that did not run is a mistake in the test.
    pub(crate) exact: bool,
    stage: Mutex<Stage>,
    moved: Condvar,
}

impl Trap {
    pub(crate) fn new(needle: &str, fault: Fault, exact: bool) -> Self {
        Self { needle: needle.into(), fault, exact, stage: Mutex::new(Stage::Armed), moved: Condvar::new() }
    }

    pub(crate) fn advance(&self, to: Stage) {
        let mut stage = self.stage.lock().unwrap();
        *stage = if to > *stage { to } else { *stage };
        self.moved.notify_all();
    }

    pub(crate) fn has_reached(&self, stage: Stage) -> bool {
        *self.stage.lock().unwrap() >= stage
    }

    pub(crate) fn reaches(&self, stage: Stage) -> bool {
        let current = self.stage.lock().unwrap();
        !self
            .moved
            .wait_timeout_while(current, Duration::from_secs(60), |at| *at < stage)
            .unwrap()
            .1
            .timed_out()
    }

    pub fn has_sprung(&self) -> bool {
        self.has_reached(Stage::Sprung)
    }

    /// Lets through what was delayed, or disarms it if it has caught nothing.
    pub fn lift(&self) {
        self.advance(Stage::Released);
    }

    /// Lets through what was delayed, and waits until it has arrived.
    pub fn release(&self) {
        assert!(self.has_sprung(), "the trap caught nothing");
        self.advance(Stage::Released);
        assert!(self.reaches(Stage::Done));
    }
}
