use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::seam::{self, Owner, op};

use crate::commands::Transaction;
use crate::convert::{Options, duration, millis, throw};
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

type Owners = Option<Vec<i64>>;

fn numbers(owners: Owners) -> Vec<u64> {
    owners.into_iter().flatten().map(i64::unsigned_abs).collect()
}

#[napi]
impl Lock {
    #[napi(getter)]
    pub fn name(&self) -> &str {
        self.lock.name()
    }

    #[napi(getter)]
    pub fn reentrant(&self) -> bool {
        seam::is_reentrant(&self.lock)
    }

    #[napi(catch_unwind)]
    pub fn acquire(
        &self,
        inbox: &mut Inbox,
        wait: Option<Unknown<'_>>,
        owners: Owners,
    ) -> Result<u32, String> {
        Ok(inbox.submit(op::acquire(&self.lock, duration("wait", wait)?, &numbers(owners))))
    }

    #[napi(catch_unwind)]
    pub fn try_acquire(&self, inbox: &mut Inbox, owners: Owners) -> u32 {
        inbox.submit(op::try_acquire(&self.lock, &numbers(owners)))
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

    #[napi(getter)]
    pub fn fences(&self) -> Vec<(&str, f64)> {
        self.guard.fences().map(|(name, fence)| (name, fence as f64)).collect()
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

#[napi(object, object_from_js = false)]
pub struct Party {
    pub label: Option<String>,
    pub host: Option<String>,
    pub process: Option<u32>,
    pub since: Option<f64>,
    pub weight: f64,
    pub shared: bool,
    pub expires_in: Option<f64>,
    pub revoked: bool,
}

#[napi(object, object_from_js = false)]
pub struct LockState {
    pub kind: Option<String>,
    pub permits: Option<f64>,
    pub holders: Vec<Party>,
    pub waiters: Vec<Party>,
}

impl From<redkit::Party> for Party {
    fn from(party: redkit::Party) -> Self {
        let redkit::Party { label, host, process, since, weight, shared, expires_in, revoked, .. } = party;
        let (since, expires_in) = (since.map(millis), expires_in.map(|left| left.as_millis() as f64));
        Self { label, host, process, since, weight: weight as f64, shared, expires_in, revoked }
    }
}

impl From<redkit::LockState> for LockState {
    fn from(state: redkit::LockState) -> Self {
        let (kind, permits) =
            (state.kind.map(|kind| kind.to_string()), state.permits().map(|count| count as f64));
        let [holders, waiters] =
            [state.holders, state.waiters].map(|all| all.into_iter().map(Party::from).collect());
        Self { kind, permits, holders, waiters }
    }
}
