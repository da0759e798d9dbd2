use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::survey::Survey;
use super::url::Address;
use crate::locked;

/// A primary. After a failover it is the same node at another address, so calls that were waiting for it
/// keep their order.
pub struct Node {
    address: Mutex<Address>,
    /// Grows whenever the sockets that are open to it should be replaced.
    epoch: AtomicU64,
    pub(super) survey: Mutex<Option<Survey>>,
    pub(super) surveying: tokio::sync::Mutex<()>,
    /// The last attempt to connect has not succeeded.
    pub(super) troubled: AtomicBool,
}

impl Node {
    pub fn new(address: Address) -> Self {
        Self {
            address: Mutex::new(address),
            epoch: AtomicU64::new(0),
            survey: Mutex::new(None),
            surveying: tokio::sync::Mutex::new(()),
            troubled: AtomicBool::new(false),
        }
    }

    pub fn address(&self) -> Address {
        locked(&self.address).clone()
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::SeqCst)
    }

    pub fn move_to(&self, address: Address) {
        if std::mem::replace(&mut *locked(&self.address), address.clone()) != address {
            self.reconnect();
        }
    }

    pub fn reconnect(&self) {
        self.epoch.fetch_add(1, Ordering::SeqCst);
        locked(&self.survey).take();
    }
}
