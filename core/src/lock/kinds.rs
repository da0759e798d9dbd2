//! Making a lock of each kind.

use std::sync::Arc;

use super::{Lock, LockKind, LockOptions, Spec};
use crate::{Client, Result, limits};

const MAX_NAMES: usize = 1000;

/// One writer or any number of readers, served in the order that they came, so neither side starves.
#[derive(Clone, Debug)]
pub struct RwLock {
    read: Lock,
}

impl RwLock {
    /// The lock that readers share.
    pub fn read(&self) -> Lock {
        self.read.clone()
    }

    /// The lock that a writer has alone.
    pub fn write(&self) -> Lock {
        let reader = &*self.read.specs[0];
        let writer = Spec { weight: reader.kind.permits().unwrap_or(1), ..reader.clone() };
        Lock { specs: Arc::new([Arc::new(writer)]), ..self.read() }
    }
}

impl Client {
    fn spec(&self, name: &str, kind: LockKind, options: LockOptions) -> Result<Arc<Spec>> {
        Spec::new(self.namespace().name("a lock's name", name)?, kind, options).map(Arc::new)
    }

    fn lock_over(&self, specs: impl Into<Arc<[Arc<Spec>]>>) -> Lock {
        Lock { client: self.clone(), specs: specs.into(), owners: Vec::new() }
    }

    /// The mutex whose key is `name`, with default options.
    pub fn lock(&self, name: &str) -> Result<Lock> {
        self.lock_with(name, LockOptions::default())
    }

    /// The mutex whose key is `name`.
    pub fn lock_with(&self, name: &str, options: LockOptions) -> Result<Lock> {
        Ok(self.lock_over([self.spec(name, LockKind::Mutex, options)?]))
    }

    /// The read-write lock whose key is `name`, with default options.
    pub fn rwlock(&self, name: &str) -> Result<RwLock> {
        self.rwlock_with(name, LockOptions::default())
    }

    /// The read-write lock whose key is `name`.
    pub fn rwlock_with(&self, name: &str, options: LockOptions) -> Result<RwLock> {
        Ok(RwLock { read: self.lock_over([self.spec(name, LockKind::ReadWrite, options)?]) })
    }

    /// The semaphore whose key is `name`, with default options.
    pub fn semaphore(&self, name: &str, permits: usize) -> Result<Lock> {
        self.semaphore_with(name, permits, LockOptions::default())
    }

    /// The semaphore whose key is `name`. Each acquire takes [`LockOptions::weight`] of its `permits`.
    pub fn semaphore_with(&self, name: &str, permits: usize, options: LockOptions) -> Result<Lock> {
        Ok(self.lock_over([self.spec(name, LockKind::Semaphore(permits as u64), options)?]))
    }

    /// The mutexes of all these names as one, with default options.
    pub fn multi_lock(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Lock> {
        self.multi_lock_with(names, LockOptions::default())
    }

    /// The mutexes of all these names as one. Their order does not matter, and such locks cannot deadlock
    /// each other.
    pub fn multi_lock_with(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        options: LockOptions,
    ) -> Result<Lock> {
        let names: Vec<_> = names.into_iter().collect();
        limits::count("the number of names", names.len(), MAX_NAMES)?;
        let specs = names.iter().map(|name| self.spec(name.as_ref(), LockKind::Mutex, options.clone()));
        let mut specs = specs.collect::<Result<Vec<_>>>()?;
        specs.sort_by(|first, second| first.name.key.cmp(&second.name.key));
        specs.dedup_by(|first, second| first.name.key == second.name.key);
        Ok(self.lock_over(specs))
    }
}
