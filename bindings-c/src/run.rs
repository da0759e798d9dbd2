//! Waiting for operations, and cancelling the wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redkit::seam::{Blocking, Op, Output};

use crate::error::{Fault, Result, free};

/// Once fired, it ends every call that is given it within 50 ms, with REDKIT_CANCELLED.
#[derive(Default)]
pub struct redkit_cancel(AtomicBool);

#[unsafe(no_mangle)]
pub extern "C" fn redkit_cancel_new() -> Box<redkit_cancel> {
    Box::default()
}

/// Safe to call from a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_cancel_fire(cancel: Option<&redkit_cancel>) {
    cancel.inspect(|cancel| cancel.0.store(true, Ordering::Relaxed));
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_cancel_free(cancel: Option<Box<redkit_cancel>>) {
    free(cancel);
}

/// Shared by a client and every handle that came from it.
#[derive(Clone, Default)]
pub struct Runner(Arc<Blocking>);

impl Runner {
    pub fn run(&self, op: Op, cancel: Option<&redkit_cancel>) -> Result<Output> {
        let check = || {
            if cancel.is_some_and(|cancel| cancel.0.load(Ordering::Relaxed)) {
                Err(Fault::Cancelled)
            } else {
                Ok(())
            }
        };
        check()?;
        Ok(self.0.wait(op, check)??)
    }

    /// Runs an operation whose output is of a known kind, or nothing.
    pub fn get<T: TryFrom<Output>>(&self, op: Op, cancel: Option<&redkit_cancel>) -> Result<Option<T>> {
        Ok(self.run(op, cancel)?.try_into().ok())
    }

    pub fn value<T: TryFrom<Output>>(&self, op: Op, cancel: Option<&redkit_cancel>) -> Result<T> {
        Ok(self.get(op, cancel)?.expect("the operation yields this kind of output"))
    }

    pub fn finish(&self, op: Op) -> Result<()> {
        self.run(op, None).map(drop)
    }
}
