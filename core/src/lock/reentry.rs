//! Letting an owner take again what it holds. The server sees one hold, which ends with the last guard.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::renewal::Hold;
use super::{Guard, Lock, Spec};
use crate::{Error, Result, locked};

/// Whoever may enter a lock again: see [`Lock::reentrant`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LockOwner(pub(crate) u64);

impl LockOwner {
    /// One that is like no other.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Lock {
    /// The same lock for `owner`, who gets another guard at once for what it already holds through this client.
    /// A writer may enter as a reader, and a holder of permits with no more than it has.
    pub fn reentrant(&self, owner: LockOwner) -> Self {
        self.reentrant_within(vec![owner])
    }

    /// It enters what any of `owners` holds. What it has to acquire belongs to the last.
    pub(crate) fn reentrant_within(&self, owners: Vec<LockOwner>) -> Self {
        Self { owners, ..self.clone() }
    }
}

/// The holds that have an owner.
#[derive(Default)]
pub struct Owned(Mutex<HashMap<(LockOwner, String), Weak<Hold>>>);

impl Owned {
    pub(super) fn reenter(&self, owners: &[LockOwner], wanted: &Spec) -> Result<Option<Guard>> {
        let find = |&owner| locked(&self.0).get(&(owner, wanted.name.key.clone()))?.upgrade();
        let Some(guard) = owners.iter().filter_map(find).find_map(Guard::again) else { return Ok(None) };
        let held = &guard.first().contender.spec;
        if held.kind != wanted.kind {
            Err(wanted.kind.clash(held.kind))
        } else if held.weight < wanted.weight {
            Err(Error::invalid("its owner holds a smaller share of it, and waiting for more could deadlock"))
        } else {
            guard.check().map(|()| Some(guard))
        }
    }

    pub(super) fn note(&self, owners: &[LockOwner], guard: &Guard) {
        if let Some(&owner) = owners.last() {
            guard.first().owner.get_or_init(|| owner);
            locked(&self.0).insert((owner, guard.name().into()), Arc::downgrade(guard.first()));
        }
    }

    pub(super) fn forget(&self, hold: &Hold) {
        if let Some(&owner) = hold.owner.get() {
            let (mut owned, key) = (locked(&self.0), (owner, hold.name().to_owned()));
            if owned.get(&key).is_some_and(|known| std::ptr::eq(known.as_ptr(), hold)) {
                owned.remove(&key);
            }
        }
    }
}
