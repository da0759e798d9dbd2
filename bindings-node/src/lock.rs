use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::seam::{self, Owner, op};

use crate::commands::Transaction;
use crate::convert::{Options, duration, throw};
use crate::inbox::Inbox;

#[napi]
pub struct Lock {
    lock: redkit::Lock,
}

impl From<redkit::Lock> for Lock {
    fn from(lock: redkit::Lock) -> Self {
        Self { lock }
    }
}

#[napi]
impl Lock {
    #[napi(getter)]
    pub fn name(&self) -> &str {
        self.lock.name()
    }

    #[napi(catch_unwind)]
    pub fn acquire(&self, inbox: &mut Inbox, wait: Option<Unknown<'_>>) -> Result<u32, String> {
        Ok(inbox.submit(op::acquire(&self.lock, duration("wait", wait)?)))
    }

    #[napi(catch_unwind)]
    pub fn try_acquire(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::try_acquire(&self.lock))
    }
}

#[napi]
pub struct Guard {
    guard: redkit::Guard,
}

impl From<redkit::Guard> for Guard {
    fn from(guard: redkit::Guard) -> Self {
        Self { guard }
    }
}

#[napi]
impl Guard {
    #[napi(getter)]
    pub fn fence(&self) -> f64 {
        self.guard.fence() as f64
    }

    #[napi(getter, catch_unwind)]
    pub fn held(&self) -> bool {
        self.guard.held()
    }

    #[napi(catch_unwind)]
    pub fn check(&self) -> Result<(), String> {
        self.guard.check().map_err(throw)
    }

    #[napi(catch_unwind)]
    pub fn transaction(&self, options: Options<'_>) -> Result<Transaction, String> {
        Transaction::start(Owner::Guard(&self.guard), options)
    }

    #[napi(catch_unwind)]
    pub fn ended(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::guard_ended(&self.guard))
    }

    #[napi(catch_unwind)]
    pub fn release(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::release(&self.guard))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        seam::warn_if_held(&self.guard);
    }
}
