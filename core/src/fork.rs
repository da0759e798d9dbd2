//! State that a forked child must neither use nor drop.
//!
//! The child shares the parent's sockets and poller and has none of its threads. Dropping inherited
//! state would deregister the parent's sockets, so the child leaks it and starts afresh.

use std::sync::Arc;

use arc_swap::ArcSwapOption;

use crate::Result;

/// The process that made something. A handler counts forks, as asking for the process's id is a system call.
#[derive(Clone, Debug)]
pub struct Origin(forkguard::Guard);

impl Origin {
    pub fn here() -> Self {
        Self(forkguard::new())
    }

    pub fn is_inherited(&self) -> bool {
        self.0.clone().detected_fork()
    }
}

/// A value that each process makes for itself on first use.
///
/// It takes no lock, since a child can inherit a lock that no thread of its own will ever release.
pub struct PerProcess<T>(ArcSwapOption<(Origin, Arc<T>)>);

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self(ArcSwapOption::empty())
    }
}

impl<T> PerProcess<T> {
    pub fn get(&self) -> Option<Arc<T>> {
        self.0.load().as_deref().filter(|(origin, _)| !origin.is_inherited()).map(|(_, value)| value.clone())
    }

    pub fn get_or_make(&self, make: impl Fn() -> Result<Arc<T>>) -> Result<Arc<T>> {
        loop {
            let seen = self.0.load();
            match seen.as_deref() {
                Some((origin, value)) if !origin.is_inherited() => return Ok(value.clone()),
                inherited => std::mem::forget(inherited.cloned()),
            }
            self.0.compare_and_swap(&*seen, Some(Arc::new((Origin::here(), make()?))));
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        std::mem::forget(self.0.swap(None).filter(|slot| slot.0.is_inherited()));
    }
}
